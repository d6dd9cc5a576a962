"""The defaults on real data, against the obvious baselines. Needs ../shared."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl_nb as zsl

pytestmark = pytest.mark.realdata
SHARED = Path(__file__).parents[2] / "shared"


def test_tfgnscs_owes_its_accuracy_to_training():
    data = zsl.load(SHARED / "benchmarks" / "FLO")
    trained, untrained = (zsl.evaluate(zsl.TFGNSCS(steps=steps), data) for steps in (None, 1))
    assert trained.zsl > 62 and trained.H > 66 and untrained.zsl < trained.zsl - 25


def test_dcca_with_fewer_classes_than_dimensions():
    "LAPACK's SVD fails to converge on one batch of this fit."
    assert zsl.evaluate(zsl.DCCA(), zsl.load(SHARED / "benchmarks" / "AWA1", "wiki2vec")).zsl > 25


def test_adapting_to_the_flowers():
    assert zsl.evaluate(zsl.Auto(), zsl.load(SHARED / "benchmarks" / "FLO"), transductive=True).zsl > 85


def test_intents_and_their_strangers(tmp_path):
    table = pd.read_csv(SHARED / "intents" / "utterances.csv.gz")
    table[["text", "label"]].to_csv(tmp_path / "texts.csv", index=False)
    every, unseen = zsl.read_dataset(tmp_path / "texts.csv"), (SHARED / "intents" / "unseen.txt").read_text().split()
    known = table[table["label"] != "oos"].reset_index()
    hidden, tested = known["label"].isin(unseen), known["part"] == "test"
    splits = zsl.Splits(*map(np.flatnonzero, (~hidden & ~tested, ~hidden & tested, hidden & tested)))
    data = zsl.Dataset(every.X[known["index"]], known["label"], every.classes.drop("oos"), splits=splits)
    report = zsl.evaluate(zsl.Auto(), data)
    strangers, familiar = (report.model.novelty(X) for X in (every.X[every.y == "oos"], data.X[splits.test_unseen]))
    print(report, "AUROC", auroc := (strangers[:, None] > familiar).mean())
    assert report.zsl > 91 and report.H > 86 and auroc > 0.92


def test_plant_faults():
    samples = pd.read_parquet(SHARED / "faults" / "samples.parquet").query("run == 'train'")
    X, y, classes = samples.iloc[:, :52], samples["label"], pd.read_csv(SHARED / "faults" / "classes.csv", index_col=0)
    scores = []
    for group in ([1, 6, 14], [4, 7, 10], [8, 11, 12], [2, 3, 5]):
        unseen = y.isin([f"fault {number:02}" for number in group])
        model = zsl.Auto().fit(X[~unseen], y[~unseen], classes)
        scores.append(model.score(X[unseen], y[unseen], among=model.unseen_classes_))
    print(np.round(scores, 3))
    assert np.mean(scores) > 0.65


def test_flowers_by_name():
    photos = zsl.read_dataset(SHARED / "flower_images")
    for seed in range(3):
        data = photos.resplit(hold_out=np.random.default_rng(seed).permutation(photos.class_names)[:17], seed=seed)
        trained, plain = zsl.evaluate(zsl.Auto(), data), zsl.score(zsl.Auto().fit(data.X[:0], [], data.classes), data)
        print(trained, plain, sep="\n")
        assert trained.zsl > plain.zsl - 1 and trained.H > plain.H + 3
