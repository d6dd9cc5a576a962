"""Auto is not behind the obvious baseline on data that has one."""

import numpy as np
import pandas as pd
import pytest

import zsl_nb as zsl
from zsl_nb.evaluation.metrics import per_class_top1
from zsl_nb.runs.estimate import describe_estimate


@pytest.fixture(scope="module")
def shared():
    rng, y = np.random.default_rng(0), np.repeat(np.arange(40), 16)
    classes = rng.normal(size=(40, 96))
    X = (classes + 1.5 * rng.normal(size=classes.shape))[y] + 1.5 + 2 * rng.normal(size=(len(y), 96))
    return zsl.Dataset(X, y, classes, hold_out=range(16))


def cosine_top1(data):
    X, y, classes = (
        data.X[data.splits.test_unseen],
        data.y[data.splits.test_unseen],
        data.classes.loc[data.unseen_classes],
    )
    return per_class_top1(y, classes.index[(X @ classes.T.to_numpy() / np.linalg.norm(classes, axis=1)).argmax(1)])


def test_a_shared_space_is_where_it_starts(shared):
    report = zsl.evaluate(zsl.Auto(), shared)
    assert report.zsl > cosine_top1(shared) - 1 > zsl.evaluate(zsl.KernelPrototypes(), shared).zsl + 10
    assert "untrained cosine" in describe_estimate(report.model)


def test_equal_widths_alone_are_no_shared_space(shared):
    turned = shared.replace(X=shared.X @ np.linalg.qr(np.random.default_rng(1).normal(size=(96, 96)))[0])
    assert "untrained cosine" not in zsl.Auto(folds=1).fit(*turned.training_data()).members_


def test_with_no_samples_it_is_the_prior_and_can_learn(shared, tmp_path):
    zsl.Auto().fit(shared.X[:0], [], shared.classes.loc[shared.unseen_classes]).save(tmp_path / "model.zsl")
    model, rows = zsl.load_model(tmp_path / "model.zsl"), shared.splits.test_unseen
    X, y = shared.X[rows], shared.y[rows]
    assert 100 * (before := model.score(X, y)) == pytest.approx(cosine_top1(shared))
    assert model.adapt(X).score(X, y) > before and np.isfinite(model.novelty(X)).all()
    assert model.add_samples(X[::8], y[::8]).score(X[1::2], y[1::2]) > before + 0.1
    with pytest.raises(ValueError, match="at least two classes"):
        zsl.Auto().fit(shared.X[:0, :5], [], shared.classes)


def test_classes_that_differ_only_in_spread():
    rng, y = np.random.default_rng(0), np.repeat(np.arange(24), 60)
    classes = pd.DataFrame([[int(bit) for bit in f"{number:06b}"] for number in rng.permutation(63)[:24] + 1])
    X = np.tile(1 + 2 * classes.to_numpy()[y], 3) * rng.normal(size=(len(y), 18)) * np.logspace(-1, 2, 18)
    data = zsl.Dataset(X, y, classes)
    auto, baseline, linear = (zsl.evaluate(method(), data).zsl for method in (zsl.Auto, zsl.NaiveBayes, zsl.CCA))
    assert auto > baseline - 2 and auto > linear + 40
