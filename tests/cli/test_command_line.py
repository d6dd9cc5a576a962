import json
import os
import subprocess
import sys

import pytest

import zsl_nb as zsl
from zsl_nb.cli.main import main
from zsl_nb.runs.records import load_runs
from zsl_nb.runs.summaries import summary_table


@pytest.fixture
def folder(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return str(zsl.write_xlsa17(toy, tmp_path / "toy"))


def test_run_prints_and_writes_what_python_measures(folder, tmp_path, capsys):
    assert main(["run", folder, "--seeds", "2", "--set", "steps=5", "hidden=8", "--out", "out"]) == 0
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    reports = [zsl.evaluate(zsl.TFGNSCS(steps=5, hidden=8, seed=seed), zsl.load(folder)) for seed in (0, 1)]
    for name in ("zsl", "unseen", "seen", "H"):
        assert metrics[name] == pytest.approx(sum(getattr(report, name) for report in reports) / 2)
    assert f"H {metrics['H']:.1f}" in capsys.readouterr().out


def test_transductive_runs_are_marked_and_kept_apart(folder, tmp_path, capsys):
    command = ["run", folder, "--method", "eszsl", "--out"]
    assert main([*command, "a"]) == 0 and "transductive" not in capsys.readouterr().out.replace(str(tmp_path), "")
    assert main([*command, "a", "--transductive"]) == 1 and "another job" in capsys.readouterr().err
    assert main([*command, "b", "--transductive"]) == 0 and "transductive ZSL top-1" in capsys.readouterr().out
    metrics = json.loads((tmp_path / "b" / "metrics.json").read_text())
    report = zsl.evaluate(zsl.ESZSL(), zsl.load(folder), transductive=True)
    assert metrics["transductive"] and metrics["H"] == pytest.approx(report.H)
    with pytest.raises(ValueError, match="not comparable"):
        summary_table(load_runs(tmp_path).assign(setup="eszsl", outcome=""))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "dca"], "nearest: 'dcca'"),
        (["--set", "steps=many"], "steps must be"),
        (["--seeds", "0"], "count from 1"),
        (["--embedding", "sent"], "from 'att'"),
        (["--set", "device=gpu"], "not on this machine"),
        (["--schedule", "APY"], "No schedule"),
    ],
)
def test_errors_are_one_line(arguments, message, folder, capsys):
    assert main(["run", folder, *arguments]) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1


def test_own_method_by_module(folder, tmp_path):
    (tmp_path / "mine.py").write_text("import zsl_nb as zsl\n\nclass Stiff(zsl.ESZSL):\n    feature_ridge = 50.0\n")
    script = "import sys, zsl_nb.cli.main as cli; sys.exit(cli.main())"
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, "run", folder, "--method", "mine:Stiff"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    (record,) = (tmp_path / "runs").glob("*/run.json")
    assert json.loads(record.read_text())["chosen"]["feature_ridge"] == 50


def test_speed_runs_every_interface_and_leaves_nothing(folder, tmp_path, capsys):
    assert main(["speed", "toy", "--parts", "interfaces", "explorers"]) == 0
    printed = capsys.readouterr().out
    assert all(job in printed for job in ("import zsl_nb", "by zsl-nb run", "by papermill", "explorers, confusion"))
    assert [path.name for path in tmp_path.iterdir()] == ["toy"]


def test_names_reach_a_pipe_whatever_its_code_page(toy, tmp_path):
    zsl.write_xlsa17(toy, tmp_path / "한글")
    script = "import sys, zsl_nb.cli.main as cli; sys.exit(cli.main())"
    command = [sys.executable, "-c", script, "run", "한글", "--method", "eszsl"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Dataset 한글" in printed.decode()
