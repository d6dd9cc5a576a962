"""The review without a browser: every kind of sample, the file of labels, and what the model learns."""

import copy
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl_nb as zsl
from zsl_nb.data.synthetic import synthetic
from zsl_nb.labelling import pool
from zsl_nb.labelling.pages import NOVEL
from zsl_nb.labelling.review import NO_CLASS, OPEN

QUICK = {"shrinkage": 1, "width": 2, "ridge": 0.1, "folds": 1}
NAMES = np.array(["007", "=1+1", "<i>x", 'a, "b"', "NA", "é", *(f"class {number}" for number in range(34))])


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def report():
    made = synthetic(classes=40, samples=1200, noise=3.0)
    data = zsl.Dataset(made.X, NAMES[made.y], made.classes.set_axis(NAMES), splits=made.splits)
    return zsl.evaluate(zsl.KernelPrototypes(**QUICK), data, progress=False)


@pytest.fixture
def photos(tmp_path):
    folder = zsl.write_example(tmp_path / "example")
    data = zsl.read_dataset(folder / "images", folder / "classes.csv", backbone="pixels", progress=False)
    return zsl.KernelPrototypes(**QUICK).fit(data, progress=False), folder


def act(explorer, **event):
    explorer.board.receive(**event)
    assert explorer.error.value == "" and "<i>" not in explorer.board.channel.content


def label(explorer, rows, labels):
    for row, answer in zip(rows, explorer.review.positions(labels), strict=True):
        act(explorer, answer=[[row], answer])


def test_corrections_teach_a_copy_of_the_model(report):
    before, explorer = pickle.dumps(report.model), zsl.explore.review(report)
    truth, guessed = report.data.y[report.rows], explorer.table()["label"]
    told = np.flatnonzero(np.isin(truth, report.data.unseen_classes))[::3]
    for name in report.data.unseen_classes:
        act(explorer, answer=[told[truth[told] == name].tolist(), *explorer.review.positions([name])])
    table = explorer.table()
    rest = table["status"] != "labelled"
    X = report.data.X[report.rows]
    taught = copy.copy(report.model).add_samples(X[told], truth[told])
    assert table["label"][rest].tolist() == taught.predict(X[rest]).tolist() != guessed[rest].tolist()
    assert pickle.dumps(report.model) == before and not set(told) & set(explorer.pages.rows)


def test_undo_and_a_changed_answer_leave_no_trace(report):
    explorer, direct = zsl.explore.review(report), zsl.explore.review(report, labels="direct.csv")
    start = explorer.table()
    label(explorer, [3, 3], NAMES[:2])
    label(direct, [3], NAMES[1:2])
    pd.testing.assert_frame_equal(explorer.table(), direct.table())
    explorer.adapt.click()
    assert "adapted" in explorer.board.channel.content and not explorer.table().equals(direct.table())
    for _ in range(4):
        act(explorer, undo=True)
    pd.testing.assert_frame_equal(explorer.table(), start, atol=1e-5)
    assert pd.read_csv(explorer.review.files[0].path).empty and "nothing to undo" in explorer.news


def test_labels_of_features_survive_a_restart_and_fit_reads_them(report, tmp_path):
    X = report.data.X[report.rows]
    explorer = zsl.explore.review(report.model, X, "labels.csv")
    label(explorer, range(12), np.tile(NAMES[:6], 2))
    act(explorer, answer=[[20], NO_CLASS])
    again = zsl.explore.review(report.model, X[::-1], "labels.csv")
    pd.testing.assert_frame_equal(
        again.table()[::-1].drop(columns="file").reset_index(drop=True),
        explorer.table().drop(columns="file"),
        atol=1e-4,
    )
    read = zsl.read_dataset("labels.csv", write_classes(report), progress=False)
    assert read.y.tolist() == np.tile(NAMES[:6], 2).tolist() and np.array_equal(read.X, X[:12].astype(np.float32))


def write_classes(report):
    table = report.data.classes.add_prefix("trait ").rename_axis("class").reset_index()
    table.to_csv("classes.csv", index=False)
    return "classes.csv"


def test_labels_of_photos_move_with_their_folder_and_fit_reads_them(photos, tmp_path):
    model, folder = photos
    explorer, labels = zsl.explore.review(model, folder / "new"), np.tile(model.classes_[:2], 2)
    assert explorer.board.channel.content.count("<img") == len(explorer.pages.rows) + 1
    label(explorer, range(4), labels)
    moved = shutil.move(folder / "new", tmp_path / "moved")
    files = sorted(moved.glob("*.png"))
    few = zsl.explore.review(model, files[2:])
    assert few.table()["label"][:2].tolist() == labels[2:].tolist() and (few.review.answers != OPEN).sum() == 2
    label(few, [2], labels[:1])
    read = zsl.read_dataset(moved / "reviewed.csv", folder / "classes.csv", backbone="pixels", progress=False)
    assert read.y.tolist() == [*labels, labels[0]] and list(read.images) == list(map(str, files[:5]))


def test_texts_are_shown_and_saved_as_text(report, monkeypatch):
    model, X = pickle.loads(pickle.dumps(report.model)), report.data.X
    model.encoders_ = {"texts": {}}
    monkeypatch.setattr(pool, "recorded_text_encoder", lambda *record: None)
    monkeypatch.setattr(pool, "sentence_vectors", lambda texts, encoder: X[[len(text) for text in texts]])
    texts = ["=cmd()", "<i>two\nlines", "=cmd()", "other"]
    explorer = zsl.explore.review(model, pd.DataFrame({"Text": texts, "stars": 1}), "labels.csv")
    assert "&lt;i&gt;two" in explorer.board.channel.content
    label(explorer, [2, 1], NAMES[:2])
    assert pd.read_csv("labels.csv", dtype=str).to_numpy().tolist() == [["'=cmd()", "'007"], [texts[1], "'=1+1"]]
    assert zsl.explore.review(model, texts, "labels.csv").table()["label"][:3].tolist() == ["007", "=1+1", "007"]


def test_novel_samples_come_first_and_can_be_set_aside():
    data, strange = synthetic(features=64), synthetic(features=64, seed=1).X[:3]
    model = zsl.KernelPrototypes(**QUICK).fit(*data.training_data())
    explorer = zsl.explore.review(model, np.vstack([strange, data.X[::10]]))
    assert next(iter(explorer.pages.shown)) == NOVEL and {0, 1, 2} <= set(explorer.pages.groups[NOVEL])
    act(explorer, answer=[[0, 1, 2], NO_CLASS])
    assert explorer.table()["status"][:3].tolist() == ["no class"] * 3 and not explorer.review.files[0].path.exists()


def test_a_model_that_cannot_learn_is_refused_at_once():
    model = zsl.load_model(Path(__file__).parents[1] / "fixtures/format_1/eszsl.zsl")
    with pytest.raises(ValueError, match="Fit it again"):
        zsl.explore.review(model, np.ones((2, len(model.feature_map_.shift))))


def test_every_view_can_be_worked_to_its_end(report):
    unseen = report.data.unseen_classes
    explorer = zsl.explore.review(report.model, report.data.X[report.data.splits.test_unseen[::9]], among=unseen)
    assert set(explorer.table()["label"]) <= set(unseen)
    for view, answer in ("labelled", OPEN), ("suggested", 0), ("labelled", OPEN), ("predicted", 1):
        explorer.view.value = view
        for event in {"move": "Up"}, {"move": "Right"}, {"page": 1}, {"page": -9}:
            act(explorer, **event)
        while explorer.pages.rows:
            act(explorer, answer=[explorer.pages.rows[:9], answer])
        assert "Nothing is left" in explorer.board.channel.content
    assert (explorer.table()["status"] == "labelled").all()


def test_a_label_that_cannot_be_saved_is_not_taken(report):
    first, second = zsl.explore.review(report), zsl.explore.review(report)
    label(first, [0], NAMES[:1])
    second.board.receive(answer=[[1], 0])
    assert "changed by something else" in second.error.value and (second.review.answers == OPEN).all()
    assert len(pd.read_csv(first.review.files[0].path)) == 1


@pytest.mark.parametrize("content", ["class,stripes\nzebra,1\n", "id,label,note\nx1,zebra,mine\n"])
def test_other_files_are_left_alone(report, tmp_path, content):
    (tmp_path / "mine.csv").write_text(content)
    with pytest.raises(ValueError, match="mine.csv"):
        zsl.explore.review(report, labels="mine.csv")
    assert (tmp_path / "mine.csv").read_text() == content


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda report: zsl.explore.review(report.model), "then the samples"),
        (lambda report: zsl.explore.review(report.data, report.model), "fitted model"),
        (lambda report: zsl.explore.review(zsl.ESZSL(), report.data), "not fitted"),
        (lambda report: zsl.explore.review(report.model, report.data.X[:, 1:]), "features"),
        (lambda report: zsl.explore.review(report.model, report.data.X[:0]), "no samples"),
        (lambda report: zsl.explore.review(report.model, "nowhere"), "nowhere"),
        (lambda report: zsl.explore.review(report, among=["unicorn"]), "unicorn"),
    ],
)
def test_bad_input_names_its_cause(report, call, cause):
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        call(report)
