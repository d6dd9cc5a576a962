"""Each experiment notebook under plain papermill, on a tiny dataset."""

import json
import shutil
from pathlib import Path

import numpy as np
import papermill
import pytest

import zsl_nb as zsl
from zsl_nb.cli.main import main
from zsl_nb.data.synthetic import synthetic
from zsl_nb.runs import reproduce
from zsl_nb.runs.experiment_data import experiment_data
from zsl_nb.runs.published import STANDARD_AWA_TEST_CLASSES, published_figures
from zsl_nb.runs.records import load_runs

NOTEBOOKS = Path(__file__).parents[2] / "nbs" / "experiments"
GAN, DCCA = '{"steps": 3, "hidden": 8}', {"width": 8, "dimension": 4, "r1": 1, "r2": "1e-1", "epochs": 1}
CASES = {
    "benchmark": {"method": "kernelprototypes", "settings": '{"folds": 1}', "seeds": 2},
    "comparison": {"methods": "eszsl, dcca", "settings": {"DCCA": DCCA}, "splits": 2},
    "ablation": {"settings": GAN, "seeds": "2"},
    "transfer_operators": {"settings": GAN, "splits": 2},
    "generated_features": {"settings": GAN, "counts": "[1, 10]"},
    "few_labels": {"method": "kernelprototypes", "counts": [0, 2], "seeds": 2},
    "dcca_against_cca": {"settings": DCCA, "seeds": 2},
    "dcca_sensitivity": {"settings": DCCA, "grid": {"dimension": [2, 4], "r1": [0.1, 1]}},
}


@pytest.fixture
def run(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("PLOTLY_RENDERER", "plotly_mimetype")
    common = {"dataset": str(zsl.write_xlsa17(toy, tmp_path / "toy")), "out": str(tmp_path / "out")}
    return lambda name, parameters: papermill.execute_notebook(
        NOTEBOOKS / f"{name}.ipynb", tmp_path / "out.ipynb", common | parameters, progress_bar=False
    )


@pytest.mark.parametrize("name", sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")))
def test_notebook_leaves_a_report_and_tables(name, run, tmp_path):
    run(name, CASES[name])
    (folder,) = (tmp_path / "out" / "reports").iterdir()
    assert {"report.html", "results.csv", "results.md", "results.tex"} <= {path.name for path in folder.iterdir()}
    assert "nan" not in (folder / "results.md").read_text("utf-8").lower()
    if name == "benchmark":
        assert json.loads((tmp_path / "out" / "metrics.json").read_text())["zsl"] > 70


def test_a_transductive_benchmark_says_so(run, tmp_path):
    run("benchmark", {"method": "eszsl", "transductive": "true"})
    assert all("transductive" in file.read_text("utf-8") for file in tmp_path.glob("out/reports/*/results.*"))
    assert load_runs(tmp_path / "out")["transductive"].tolist() == [True]


def test_misspelt_parameter_is_an_error(run):
    with pytest.raises(papermill.PapermillExecutionError, match="nearest: 'seeds'"):
        run("benchmark", {"seed": 3})


def test_a_failed_run_keeps_the_earlier_report(run, tmp_path, monkeypatch, capfd):
    source = "import os, zsl_nb\nclass Mine(zsl_nb.ESZSL):\n    def learn(self, task):\n"
    (tmp_path / "MyMethods.py").write_text(
        source + "        assert 'FAIL' not in os.environ\n        super().learn(task)\n"
    )
    monkeypatch.chdir(tmp_path)
    parameters = {"methods": ["MyMethods:Mine"], "settings": {"MyMethods:Mine": {"folds": 1}}}
    run("comparison", parameters)
    (report,) = (tmp_path / "out" / "reports").glob("*/report.html")
    before = report.read_bytes()
    assert str(report) in capfd.readouterr().out and b"harmonic mean" in before

    shutil.rmtree(next((tmp_path / "out").glob("toy-mine-*")))
    monkeypatch.setenv("FAIL", "1")
    with pytest.raises(papermill.PapermillExecutionError):
        run("comparison", parameters)
    assert report.read_bytes() == before and [path.name for path in (tmp_path / "out").iterdir()] == ["reports"]


def test_a_file_names_the_classes_to_hold_out(tmp_path):
    names = ["001.Sooty_Albatross", "002.Auklet", "003.Sooty_Auklet"]
    zsl.write_xlsa17(zsl.Dataset(np.eye(3), names, dict(zip(names, np.eye(3), strict=True))), tmp_path / "CUB")
    (tmp_path / "test.txt").write_text("002.Auklet\n\n003.sooty_auklet\n")
    data = experiment_data(str(tmp_path / "CUB"), split=str(tmp_path / "test.txt"))
    assert data.unseen_classes.tolist() == names[1:] and published_figures(data.name).empty


def test_word_vectors_replace_the_embedding(tmp_path):
    names = ["001.Sooty_Albatross", "002.Auklet", "003.Sooty_Auklet"]
    zsl.write_xlsa17(zsl.Dataset(np.eye(3), names, dict(zip(names, np.eye(3), strict=True))), tmp_path / "birds")
    (tmp_path / "vectors.txt").write_text("sooty 0 3\nalbatross -4 0\nauklet 4 0\n")
    classes = experiment_data(str(tmp_path / "birds"), str(tmp_path / "vectors.txt")).classes
    np.testing.assert_allclose(classes, [[-0.8, 0.6], [1, 0], [0.8, 0.6]], atol=1e-6)


def test_reproduce_runs_its_whole_plan_on_a_small_awa(tmp_path, monkeypatch):
    data = synthetic(classes=24, samples=240, features=16)
    names = np.array(STANDARD_AWA_TEST_CLASSES + [f"beast{letter}" for letter in "abcdefghijklmn"])
    zsl.write_xlsa17(zsl.Dataset(data.X, names[data.y], data.classes.set_axis(names)), tmp_path / "AWA1")
    rows = zip(names, data.classes.to_numpy(), strict=True)
    lines = [f"{word} {' '.join(map(str, row))}\n" for name, row in rows for word in name.split("+")]
    (tmp_path / "words.txt").write_text("".join(lines))
    whole_plan = reproduce.plan

    def short_plan(*arguments):
        notebooks = whole_plan(*arguments)
        for name, parameters in notebooks.values():
            if name == "comparison":
                parameters["methods"] = [*parameters["settings"]]
            if name == "generated_features":
                parameters["counts"] = [1, 10]
            for settings in parameters["settings"].values() if name == "comparison" else [parameters["settings"]]:
                settings.update({"steps": 2, "hidden": 8, "generated": 20} if "steps" in settings else DCCA)
        return notebooks

    monkeypatch.setattr(reproduce, "plan", short_plan)
    monkeypatch.setenv("PLOTLY_RENDERER", "plotly_mimetype")
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", "--word-vectors", "words.txt", "--benchmarks", "AWA1", "--seeds=1", "--out=out"]) == 0
    assert len(list(tmp_path.glob("out/reports/*/report.html"))) == 6
    assert set(load_runs("out")["dataset"]) == {"AWA1", "AWA1-standard", "AWA1-words-standard"}
