"""Models and runs of every released format still open. Never regenerate a fixture: add one for a new format."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import zsl_nb as zsl
from zsl_nb.estimator.storage.model_file import FORMAT_VERSION
from zsl_nb.runs.records import load_runs

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = sorted(FIXTURES.glob("format_*/*.zsl"))
EXAMPLE = FIXTURES / "format_1" / "eszsl.zsl"


def test_each_method_and_format_has_a_fixture():
    assert {name.lower() for name in zsl.METHODS} <= {path.stem for path in MODELS}


@pytest.mark.filterwarnings("ignore:These classes have identical")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_stored_model_predicts_as_it_did(path):
    model = zsl.load_model(path)
    with np.load(path.with_name("expected.npz")) as expected:
        np.testing.assert_allclose(model.predict_proba(expected["X"]), expected[path.stem], atol=1e-3)
        assert np.isfinite(model.add_classes({99: np.ones(8)}).predict_proba(expected["X"])).all()


def test_ensemble_opens_in_a_fresh_process():
    subprocess.run(
        [sys.executable, "-c", "import sys, zsl_nb; zsl_nb.load_model(sys.argv[1])", EXAMPLE.with_stem("auto")],
        check=True,
    )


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
