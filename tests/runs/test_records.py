"""A run is read back exactly when nothing that it depends on has changed, and leaves nothing when it fails."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from zsl_nb.core.identity import content_hash
from zsl_nb.runs import records
from zsl_nb.runs.records import load_runs, record_run

SOURCE = """
import functools, numpy as np, torch, zsl_nb as zsl
import helpers

SCALE, TABLE, KINDS = 2.0, np.ones(3), {"a", "b", "c"}

class Head(torch.nn.Module):
    def forward(self, x):
        return x + 1

class Base(zsl.ESZSL):
    folds = 1

    @staticmethod
    def shift(by=0.5):
        return by + len(KINDS)

class Mine(Base):
    def compatibility(self, X, codes):
        return Head()(helpers.bend(super().compatibility(X, codes))) * SCALE * TABLE[0] + self.shift()
"""


@pytest.fixture
def define(tmp_path, monkeypatch):
    def define(source=SOURCE, helper="def bend(x):\n    return x"):
        monkeypatch.setitem(sys.modules, "helpers", helpers := type(sys)("helpers"))
        exec(helper, vars(helpers))
        monkeypatch.setitem(sys.modules, "notebook_cell", cell := type(sys)("notebook_cell"))
        exec(source, vars(cell))
        return cell.Mine

    return define


@pytest.mark.parametrize(
    "edit",
    [("2.0", "3.0"), ("ones", "zeros"), ("x + 1", "x - 1"), ("0.5", "0.6"), ('"c"', '"d"'), ("* SCALE", "/ SCALE")],
)
def test_any_edit_that_a_method_reaches_changes_its_hash(define, edit):
    first = content_hash(define())
    assert content_hash(define("# a comment\n" + SOURCE)) == first != content_hash(define(SOURCE.replace(*edit)))


def test_a_users_method_resumes_until_its_helper_changes(define, toy, tmp_path):
    first = record_run(define()(), toy, tmp_path)
    assert record_run(define()(), toy, tmp_path) == first
    assert record_run(define(helper="bend = lambda x: -x")(), toy, tmp_path)["metrics"] != first["metrics"]
    assert load_runs(tmp_path)["code"].nunique() == 2


def test_the_hash_is_the_same_in_every_process(tmp_path):
    (tmp_path / "helpers.py").write_text("def bend(x):\n    return x")
    script = SOURCE + "from zsl_nb.core.identity import content_hash\nprint(content_hash(Mine))"
    printed = {
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(printed) == 1


def test_settings_that_are_code_are_recorded_by_name_and_known_by_content(quick, toy, tmp_path):
    def run(function):
        return record_run(quick("TFGNSCS", losses={"mine": (0.1, function)}), toy, tmp_path)

    def size(batch, power):
        return batch.fake.abs().pow(power).mean()

    first = run(lambda batch: size(batch, 1))
    assert first["settings"]["losses"] == first["chosen"]["losses"] and "0x" not in first["label"]
    assert first["settings"]["losses"]["mine"][1].endswith("<lambda>")
    assert run(lambda batch: size(batch, 1)) == first
    folders = {
        run(other)["folder"] for other in (lambda batch: size(batch, 2), partial(size, power=2), partial(size, power=3))
    }
    assert len(folders - {first["folder"]}) == 3


def test_the_device_and_precision_in_use_are_part_of_a_run(quick, toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, found = quick("TFGNSCS", device="auto", precision="auto"), []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(records, "pick_dtype", lambda *_, dtype=dtype: dtype)
        found.append(record_run(model, toy))
    assert [run["precision"] for run in found] == ["float32", "bfloat16"] and len(load_runs()) == 2
    (tmp_path / "settings.ini").write_text("[zsl_nb]\ndevice = cuda:99\n")
    with pytest.raises(ValueError, match="cuda:99"):
        record_run(model, toy)


DAMAGE = [b"", b"\xff\xfe", b"[1]", b'{"format": 1}', b'{"format": "x"}', b'{"format": 99}', b'{"lr": 0.1}']


def test_a_damaged_or_foreign_record_is_left_out_and_then_mended(quick, toy, tmp_path):
    good = record_run(quick("ESZSL"), toy, tmp_path)
    file = Path(record_run(quick("ESZSL", seed=1), toy, tmp_path)["folder"]) / "run.json"
    for content in [*DAMAGE, json.dumps(good | {"metrics": good["metrics"] | {"H": "high"}}).encode()]:
        file.write_bytes(content)
        with pytest.warns(UserWarning, match=file.parent.name):
            assert load_runs(tmp_path)["folder"].tolist() == [good["folder"]]
    (file.parent / "notes.txt").touch()
    record_run(quick("ESZSL", seed=1), toy, tmp_path)
    assert len(load_runs(tmp_path)) == 2 and (file.parent / "notes.txt").exists()


@pytest.mark.parametrize(("error", "left"), [(ValueError, 0), (OSError, 1)])
def test_a_failed_run_leaves_only_a_checkpoint_that_can_go_on(error, left, quick, toy, tmp_path, monkeypatch):
    def failing(*_, checkpoints, **__):
        checkpoints.mkdir()
        raise error("failed")

    with monkeypatch.context() as patch, pytest.raises(error, match="failed"):
        patch.setattr(records, "evaluate", failing)
        record_run(quick("ESZSL"), toy, tmp_path)
    assert len(list(tmp_path.iterdir())) == left
    run = record_run(quick("ESZSL"), toy, tmp_path)
    assert list(tmp_path.iterdir()) == [Path(run["folder"])]
