"""Learning after the fit, on classes that their descriptions place only roughly."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zsl_nb as zsl
from zsl_nb.data.synthetic import synthetic


@pytest.fixture(scope="module")
def data():
    base = synthetic(classes=60, samples=4800, features=48, noise=1.5)
    return base.replace(X=base.X + 0.9 * np.random.default_rng(1).normal(size=(60, 48))[base.y])


@pytest.fixture(scope="module")
def model(data):
    return zsl.KernelPrototypes().fit(*data.training_data())


@pytest.fixture(scope="module")
def unseen(data):
    rows = np.random.default_rng(0).permutation(data.splits.test_unseen)
    return data.X[rows], data.y[rows], data.unseen_classes


def test_adapting_gains_is_labelled_and_leaves_the_model_alone(data, model):
    plain, adapted = zsl.score(model, data), zsl.evaluate(model.clone(), data, transductive=True)
    assert adapted.zsl > plain.zsl + 10 and adapted.H > plain.H + 8
    assert "transductive" in repr(adapted) and zsl.score(adapted.model, data).transductive and not plain.transductive
    model.adapt(data.X)
    assert zsl.score(model, data).metrics() == plain.metrics()


POOLS = {
    "none": lambda y, rank: [],
    "one sample": lambda y, rank: [0],
    "twenty": lambda y, rank: np.arange(20),
    "one class": lambda y, rank: np.flatnonzero(rank == 0),
    "three classes": lambda y, rank: np.flatnonzero(rank < 3),
    "skewed": lambda y, rank: np.flatnonzero(np.random.default_rng(0).random(len(y)) < 0.75**rank),
}


@pytest.mark.parametrize("pool", POOLS)
def test_an_adverse_pool_does_no_harm(model, unseen, pool):
    X, y, among = unseen
    rows = POOLS[pool](y, np.searchsorted(among, y))
    adapted, judged = model.adapt(X[rows], among), rows if len(rows) > 20 else slice(None)
    assert adapted.score(X[judged], y[judged], among) >= model.score(X[judged], y[judged], among) - 0.01


def test_adapting_again_does_not_count_the_pool_twice(model, unseen):
    once = model.adapt(unseen[0])
    assert_allclose(once.adapt(unseen[0]).predict_proba(unseen[0]), once.predict_proba(unseen[0]), atol=1e-5)


def test_one_label_and_the_description_beat_either_alone(model, unseen):
    X, y, among = unseen
    first = np.unique(y, return_index=True)[1]
    rest = np.setdiff1d(np.arange(len(y)), first)
    alone = (among[np.linalg.norm(X[rest, None] - X[first], axis=2).argmin(1)] == y[rest]).mean()
    taught = copy.copy(model)
    assert taught.add_samples(X[first], y[first]) is taught
    assert taught.score(X[rest], y[rest], among) > max(alone, model.score(X[rest], y[rest], among)) + 0.03


def test_suggested_labels_beat_random_ones(model, unseen):
    X, y, among = unseen

    def after(rows):
        return copy.copy(model).add_samples(X[rows], y[rows]).score(X[480:], y[480:], among)

    at_random = np.mean([after(np.random.default_rng(seed).permutation(480)[:24]) for seed in range(5)])
    assert after(model.suggest(X[:480], 24)) > at_random + 0.02
    assert sorted(model.suggest(X[:5], 9)) == [0, 1, 2, 3, 4] and not len(model.suggest(X, 0))


@pytest.mark.parametrize("name", zsl.METHODS)
def test_every_method_keeps_learning_through_a_file_and_new_classes(name, quick, toy, tmp_path):
    rows, new = toy.splits.test_unseen, {99: toy.classes.iloc[:2].sum()}
    plain = quick(name).fit(*toy.training_data())
    taught = plain.adapt(toy.X[rows]).add_samples(toy.X[rows[:12]], toy.y[rows[:12]])
    taught.save(tmp_path / "model.zsl")
    loaded = zsl.load_model(tmp_path / "model.zsl")
    assert_allclose(loaded.predict_proba(toy.X), taught.predict_proba(toy.X), atol=1e-4)
    assert_allclose(loaded.novelty(toy.X), taught.novelty(toy.X), atol=1e-3)
    assert loaded.add_classes(new).score(toy.X[rows[12:]], toy.y[rows[12:]]) > 0.6
    assert plain.explain(toy.X[rows[0]])["support"].abs().max() > 0


def test_strangers_are_novel_and_unseen_classes_are_not():
    data, strangers = synthetic(features=96, noise=0.8), synthetic(features=96, noise=0.8, seed=1).X
    model, unseen = zsl.KernelPrototypes().fit(*data.training_data()), data.X[data.splits.test_unseen]
    assert (model.novelty(strangers) > model.novelty_threshold_).mean() > 0.9
    assert (model.novelty(unseen) > model.novelty_threshold_).mean() < 0.08


def test_the_first_attribute_of_an_explanation_moves_the_score_most(data, model, unseen):
    for x in unseen[0][:3]:
        table = model.explain(x, among=unseen[2])
        best, second = (data.classes.loc[table.attrs[key]] for key in ("best", "runner_up"))
        differing = best.index[best != second]
        changed = pd.DataFrame([best.mask(best.index == name, second) for name in differing], 100 + differing)
        grown = copy.copy(model).add_classes(changed)
        own, *others = grown.decision_function([x], among=[table.attrs["best"], *changed.index])[0]
        assert differing[np.abs(own - np.array(others)).argmax()] == table.index[0]
        assert_allclose(own - np.array(others), table["support"][differing], atol=1e-3)


def test_bad_labels_lose_nothing(model, unseen):
    before = model.predict_proba(unseen[0])
    with pytest.raises(ValueError, match="no class embedding: 99"):
        model.add_samples(unseen[0][:2], [unseen[1][0], 99])
    assert_array_equal(model.predict_proba(unseen[0]), before)


def test_a_model_of_format_1_says_what_it_lacks():
    old = zsl.load_model(Path(__file__).parents[1] / "fixtures" / "format_1" / "eszsl.zsl")
    X = np.ones((2, len(old.feature_map_.shift)))
    for call in (old.adapt, old.novelty, lambda X: old.suggest(X, 1), lambda X: old.add_samples(X, [0, 0])):
        with pytest.raises(ValueError, match="Fit it again"):
            call(X)
    assert len(old.explain(X[0])) == old.class_embeddings_.shape[1]
