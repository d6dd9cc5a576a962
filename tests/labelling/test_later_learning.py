"""Novelty, adaptation, suggestions and added samples, from files and on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl_nb as zsl
from zsl_nb.cli.main import main
from zsl_nb.labelling.predictions import add_labelled_samples

RNG = np.random.default_rng(0)
A = pd.DataFrame(RNG.random((16, 5)), [f"bird {letter}" for letter in "abcdefghijklmnop"])
Y = np.repeat(A.index.to_numpy(str), 8)
X = pd.DataFrame(A.loc[Y].to_numpy() @ RNG.normal(size=(5, 8)) + RNG.normal(0, 0.3, (128, 8)), columns=[*"stuvwxzq"])
X = X.astype(np.float32)
NEW, TRUTH = X[96:].reset_index(drop=True), Y[96:]


@pytest.fixture(scope="module")
def fitted():
    return zsl.ESZSL().fit(X[:96], Y[:96], A)


@pytest.fixture(autouse=True)
def model(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted.save("m.zsl")
    NEW.iloc[:, ::-1].to_csv("new.csv", index=False)
    np.save("new.npy", NEW)
    return zsl.load_model("m.zsl")


def predicted(*words):
    assert main(["predict", *words, "--csv", "out.csv"]) == 0
    return pd.read_csv("out.csv")


def test_samples_that_fit_no_class_are_marked_and_counted(capsys):
    np.save("mixed.npy", np.vstack([X[:3], X.iloc[:2, ::-1]]))
    table = predicted("m.zsl", "mixed.npy")
    assert table.columns[-1] == "novel" and table["novel"].tolist() == [False] * 3 + [True] * 2
    errors = capsys.readouterr().err
    assert "2 of 5" in errors and "transductive" not in errors


def test_only_adapt_is_transductive(model, capsys):
    among = model.unseen_classes_
    plain, adapted = (predicted("m.zsl", "new.csv", "--unseen", *more)["probability"] for more in ([], ["--adapt"]))
    assert np.allclose(plain, model.predict_proba(NEW, among).max(1), atol=1e-4)
    assert np.allclose(adapted, model.adapt(NEW, among).predict_proba(NEW, among).max(1), atol=1e-4)
    assert not np.allclose(plain, adapted, atol=1e-3) and capsys.readouterr().err.count("transductive") == 1


@pytest.mark.parametrize("file", ["new.csv", "new.npy"])
def test_suggested_rows_come_back_as_labels(model, capsys, file):
    asked, rows = predicted("m.zsl", file, "--suggest", "5"), model.suggest(NEW, 5)
    assert asked["file"].tolist() == [f"{file}:{row + 2 * (file == 'new.csv')}" for row in rows]
    asked.assign(label=TRUTH[rows])[::-1].to_csv("answers.csv", index=False)
    assert main(["add-samples", "m.zsl", file, "--labels", "answers.csv", "--out", "n.zsl"]) == 0
    assert "Added 5 labelled samples" in capsys.readouterr().out
    expected = model.add_samples(NEW.iloc[rows], TRUTH[rows]).predict_proba(NEW)
    assert np.allclose(zsl.load_model("n.zsl").predict_proba(NEW), expected, atol=1e-4)
    pd.read_csv("answers.csv")[["label", "file"]].rename(columns=str.title).to_csv("edited.csv", index=False)
    assert np.allclose(
        add_labelled_samples(zsl.load_model("m.zsl"), file, "edited.csv").predict_proba(NEW), expected, atol=1e-4
    )
    np.save("other.npy", NEW[:5])
    with pytest.raises(ValueError, match="names no row of other.npy"):
        add_labelled_samples(model, "other.npy", "answers.csv")


def test_added_samples_come_in_the_forms_that_fit_takes(model):
    NEW.assign(label=np.char.upper(TRUTH), weight=0.5).iloc[:, ::-1].to_csv("labelled.csv")
    np.savetxt("numbers.txt", A.index.get_indexer(TRUTH) + 1, "%d")
    Path("names.txt").write_text("".join(f"{number} {name}\n" for number, name in enumerate(A.index, 1)))
    for part, features in (("train", NEW), ("test", -NEW)):
        Path("split", part).mkdir(parents=True)
        for name in set(TRUTH):
            np.save(f"split/{part}/{name}.npy", features[name == TRUTH])
    expected = model.add_samples(NEW, TRUTH).predict_proba(NEW)
    for files, names in ((["labelled.csv"], None), (["new.npy", "numbers.txt"], "names.txt"), (["split"], None)):
        taught = add_labelled_samples(zsl.load_model("m.zsl"), *files, class_names=names)
        assert np.allclose(taught.predict_proba(NEW), expected, atol=1e-4)


def test_bad_requests_lose_nothing(capsys):
    NEW.assign(label="bird zz").to_csv("wrong.csv")
    for line, cause in {
        "add-samples m.zsl wrong.csv --out n.zsl": "'bird zz'",
        "add-samples m.zsl new.npy --out n.zsl": "holds no labels",
        "add-samples m.zsl wrong.csv --out m.zsl": "is an input",
        "predict m.zsl new.csv --suggest 0": "1 or more",
    }.items():
        assert main(line.split()) == 1 and cause in capsys.readouterr().err
    assert not Path("n.zsl").exists()


def test_a_model_of_the_first_format_predicts_as_before(capsys):
    old = str(Path(__file__).parents[1] / "fixtures/format_1/eszsl.zsl")
    np.save("x.npy", np.ones((2, len(zsl.load_model(old).feature_map_.shift))))
    assert "novel" not in predicted(old, "x.npy") and not capsys.readouterr().err
    for words in (["predict", old, "x.npy", "--adapt"], ["add-samples", old, "x.npy", "--out=n.zsl"]):
        assert main(words) == 1 and "Fit it again" in capsys.readouterr().err
