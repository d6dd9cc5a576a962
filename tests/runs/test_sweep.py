"""Sweeps that are killed, lose workers, share a folder or run on Dask end like an undisturbed one."""

import shutil
import subprocess
import sys
import time

import distributed
import pandas as pd
import psutil
import pytest

import zsl_nb as zsl
from zsl_nb.cli.main import main
from zsl_nb.data.synthetic import synthetic
from zsl_nb.runs.records import load_runs
from zsl_nb.runs.sweep import run_sweep
from zsl_nb.runs.sweep_file import Job, read_sweep

RUNS = 6


@pytest.fixture(scope="module")
def sweep_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    zsl.write_xlsa17(synthetic(noise=2.0), folder / "toy")
    text = 'seeds = 3\ndatasets = ["toy"]\n[[methods]]\nname = "tfgnscs"\nsteps = 30\nhidden = 16\neta = [0, 1]\n'
    (folder / "sweep.toml").write_text(text)
    return folder / "sweep.toml"


def results(folder):
    return load_runs(folder).drop(columns=["fit_seconds", "folder"])


@pytest.fixture(scope="module")
def undisturbed(sweep_file):
    broken = Job(("nowhere", None, None), "cca", {})
    runs, failures = run_sweep([broken, *read_sweep(sweep_file)], sweep_file.parent / "runs", workers=1)
    assert len(runs) == RUNS and list(failures) == ["nowhere cca"]  # a failure stops nothing
    return results(sweep_file.parent / "runs")


def start(sweep_file, out):
    script = "import sys, zsl_nb.cli.main as cli; sys.exit(cli.main())"
    return psutil.Popen(
        [sys.executable, "-c", script, "sweep", sweep_file, "--out", out, "--workers", "1"], stdout=subprocess.DEVNULL
    )


def wait_for_runs(out, count):
    deadline = time.monotonic() + 200
    while len(list(out.glob("[!.]*/run.json"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_killed_sweep_resumes_and_survives_a_lost_worker(sweep_file, undisturbed, tmp_path):
    sweep = start(sweep_file, tmp_path)
    wait_for_runs(tmp_path, 1)
    children = sweep.children()
    sweep.kill()
    sweep.wait()
    deadline = time.monotonic() + 60
    while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children):
        assert time.monotonic() < deadline, "a worker outlived its sweep"
        time.sleep(0.05)
    before = load_runs(tmp_path)
    assert len(before) < RUNS

    sweep = start(sweep_file, tmp_path)
    wait_for_runs(tmp_path, len(before) + 1)
    (worker,) = [child for child in sweep.children() if "spawn_main" in " ".join(child.cmdline())]
    worker.kill()
    assert sweep.wait(200) == 0
    pd.testing.assert_frame_equal(results(tmp_path), undisturbed)
    assert set(before["fit_seconds"]) < set(load_runs(tmp_path)["fit_seconds"])  # finished runs were not repeated


def test_two_sweeps_share_a_folder(sweep_file, undisturbed, tmp_path):
    assert [sweep.wait(200) for sweep in [start(sweep_file, tmp_path), start(sweep_file, tmp_path)]] == [0, 0]
    pd.testing.assert_frame_equal(results(tmp_path), undisturbed)
    assert all(zsl.load_model(path).history_.shape[0] == 30 for path in tmp_path.glob("*/model.zsl"))


def test_dask_with_a_lost_worker(sweep_file, undisturbed, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, ThreadPoolExecutor(1) as background:
        sweep = background.submit(run_sweep, read_sweep(sweep_file), tmp_path, scheduler=cluster.scheduler_address)
        wait_for_runs(tmp_path, 1)
        psutil.Process(cluster.workers[0].pid).kill()
        assert sweep.result(200)[1] == {}
    pd.testing.assert_frame_equal(results(tmp_path), undisturbed)


def test_a_dask_worker_reads_changed_files_again(tmp_path):
    job, found = Job((str(tmp_path / "toy"), None, None), "eszsl", {"folds": 1}), []
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        for noise in (1.0, 5.0):
            shutil.rmtree(tmp_path / "toy", ignore_errors=True)
            zsl.write_xlsa17(synthetic(noise=noise), tmp_path / "toy")
            runs, _ = run_sweep([job], tmp_path / "runs", scheduler=cluster.scheduler_address)
            found.append(runs["fingerprint"][0])
    assert found[0] != found[1] == zsl.load(tmp_path / "toy").fingerprint()


def test_a_sweep_pairs_its_setups_over_class_splits(sweep_file, tmp_path, capsys):
    text = f"transductive = true\nsplits = 3\nseeds = 2\ndatasets = '{sweep_file.parent / 'toy'}'\n"
    (tmp_path / "sweep.toml").write_text(text + "methods = [{name = 'eszsl', feature_ridge = [1, 1e4], folds = 1}]")
    assert main(["sweep", str(tmp_path / "sweep.toml"), "--out", str(tmp_path), "--workers", "1"]) == 0
    means = load_runs(tmp_path).pivot_table("H", "fingerprint", "settings")
    gaps = means.filter(like="ridge=10000").squeeze(axis=1) * 2 - means.sum(axis=1)
    assert means.shape == (3, 2) and f"{gaps.mean():+.1f} ± {4.303 * gaps.sem():.1f}" in capsys.readouterr().out
    assert r"\textbf" in next(tmp_path.glob("reports/*/results.tex")).read_text()
    assert [file.read_text().count("transductive") for file in sorted(tmp_path.glob("reports/*/*.md"))] == [1, 2]
