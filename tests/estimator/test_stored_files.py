"""Models and runs of every released format still open. Never regenerate a fixture: add one for a new format."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import zsl_nb as zsl
from zsl_nb.estimator.storage.model_file import FORMAT_VERSION
from zsl_nb.runs.records import load_runs

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = sorted(FIXTURES.glob("format_*/*.zsl"))
EXAMPLE = FIXTURES / "format_1" / "eszsl.zsl"


def test_each_method_has_a_fixture_of_the_current_format():
    current = {path.stem for path in MODELS if path.parent.name == f"format_{FORMAT_VERSION}"}
    assert {name.lower() for name in zsl.METHODS} <= current


@pytest.mark.filterwarnings("ignore:These classes have identical")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_stored_model_predicts_as_it_did(path):
    model = zsl.load_model(path)
    with np.load(path.with_name("expected.npz")) as expected:
        np.testing.assert_allclose(model.predict_proba(expected["X"]), expected[path.stem], atol=1e-3)
        assert np.isfinite(model.add_classes({99: np.ones(8)}).predict_proba(expected["X"])).all()


@pytest.mark.parametrize("name", ["shared", "tfvaegan"])
def test_a_model_with_parts_opens_in_a_fresh_process(name):
    script = "import sys, zsl_nb; zsl_nb.load_model(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, FIXTURES / "format_2" / f"{name}.zsl"], check=True)


def test_stored_run_loads():
    runs = load_runs(FIXTURES / "format_1")
    assert runs["method"].tolist() == ["eszsl"] and 0 < runs["H"][0] <= 100


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"zsl_nb_format": str(FORMAT_VERSION + 1)}, "newer format"),
        ({"model": json.dumps(["Popen", [["args", "true"]]])}, "not a zsl_nb model"),
        ({"model": json.dumps(["model", [["method", "this:s"]]])}, "no method"),
        ({"model": json.dumps(3)}, "not a zsl_nb model"),
    ],
)
def test_foreign_files_are_refused(header, message, tmp_path):
    with safe_open(EXAMPLE, "pt") as file:
        save_file(load_file(EXAMPLE), tmp_path / "model.zsl", file.metadata() | header)
    with pytest.raises(ValueError, match=message):
        zsl.load_model(tmp_path / "model.zsl")
    assert "this" not in sys.modules


@pytest.mark.parametrize("length", [0, 5, 500, -1])
def test_truncated_file(length, tmp_path):
    (tmp_path / "model.zsl").write_bytes(EXAMPLE.read_bytes()[:length])
    with pytest.raises(ValueError, match="truncated"):
        zsl.load_model(tmp_path / "model.zsl")


def test_no_flipped_bit_goes_unnoticed(toy, tmp_path):
    model, file = zsl.KernelPrototypes(folds=1).fit(*toy.training_data()), tmp_path / "model.zsl"
    model.save(file)
    whole, rng = file.read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(whole[:8], "little")
    for place in [*rng.integers(header, size=300), *rng.integers(header, len(whole), size=100), *range(60)]:
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :])
        with pytest.raises(ValueError, match="damaged|newer format"):
            zsl.load_model(file)


def test_a_model_replaces_only_a_model(tmp_path):
    model, file = zsl.load_model(EXAMPLE), tmp_path / "classes.csv"
    file.write_text("class,stripes")
    with pytest.raises(ValueError, match="not an earlier output"):
        model.save(file)
    assert file.read_text() == "class,stripes"
    file.write_bytes(EXAMPLE.read_bytes())
    for _ in range(8):  # the header's keys come in any order
        model.save(file)


class Gated(torch.nn.Module):
    def __init__(self, inputs, outputs, slope):
        super().__init__()
        self.slope = slope
        self.layers = torch.nn.Sequential(torch.nn.Linear(inputs, outputs), torch.nn.BatchNorm1d(outputs))

    def forward(self, x):
        return torch.nn.functional.leaky_relu(self.layers(x), self.slope)


class WithModule(zsl.Estimator):
    def learn(self, task):
        self.network_ = Gated(task.seen.shape[1], task.X.shape[1], 0.3)
        self.network_(task.seen)  # moves the running statistics
        self.network_.eval()

    def compatibility(self, X, embeddings):
        return X @ self.network_(embeddings).T


def test_a_users_module_is_stored_and_needs_its_class(toy, tmp_path):
    model = WithModule(folds=1).fit(*toy.training_data())
    model.save(tmp_path / "model.zsl")
    loaded = zsl.load_model(tmp_path / "model.zsl")
    assert loaded.network_.state_dict().keys() == model.network_.state_dict().keys()
    np.testing.assert_array_equal(loaded.decision_function(toy.X), model.decision_function(toy.X))
    script = "import sys, zsl_nb as z\nclass WithModule(z.Estimator): pass\nz.load_model(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "model.zsl"], capture_output=True, text=True)
    assert "class Gated. Define or import" in done.stderr
