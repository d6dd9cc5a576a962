"""Ordinary data on which default settings must not give a confident wrong answer."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import zsl_nb as zsl
from zsl_nb.data.synthetic import synthetic
from zsl_nb.estimator.preparation import prepare
from zsl_nb.evaluation.folds import class_folds
from zsl_nb.runs.estimate import describe_estimate, estimate

K = zsl.KernelPrototypes


@pytest.fixture(scope="module")
def data():
    return synthetic(features=12, attributes=12, noise=0.6, seed=3)


@pytest.fixture(scope="module")
def clean(data):
    return zsl.evaluate(K(), data)


def test_column_names_last_through_datasets(data):
    table = pd.DataFrame(data.X).add_prefix("f")
    named = zsl.Dataset(table, data.y, data.classes)
    reversed_ = zsl.Dataset(table.iloc[:, ::-1], data.y, data.classes)
    models = K().fit(named), K().fit(*named.training_data()), zsl.evaluate(K(), named.resplit(seed=0)).model
    for model in models:
        assert_array_equal(model.predict(table.iloc[:, ::-1]), model.predict(table))
    assert zsl.score(model, reversed_).metrics() == zsl.score(model, named).metrics()


def test_labels_follow_their_index(data):
    keys = [f"s{row}" for row in range(len(data.y))]
    X, y = pd.DataFrame(data.X, keys), pd.Series(data.y, keys).sample(frac=1, random_state=0)
    assert_array_equal(zsl.Dataset(X, y, data.classes).y, data.y)
    assert_array_equal(K().fit(X, y, data.classes).predict(X), K().fit(X, data.y, data.classes).predict(X))


@pytest.mark.parametrize("width", [12, 600])
def test_the_units_of_features_change_nothing(width):
    data, rng = synthetic(features=width, noise=0.2 * width**0.5), np.random.default_rng(0)
    loud = rng.normal([2700, 900], [40, 90], (len(data.y), 2))
    mixed = data.replace(X=np.column_stack([data.X * 10 ** rng.uniform(-3, 0, width), loud]))
    standard = zsl.evaluate(K(scaling="standard"), mixed)
    assert zsl.evaluate(K(), mixed).metrics() == standard.metrics()
    assert standard.zsl > zsl.evaluate(K(scaling="unit"), mixed).zsl + 20


@pytest.mark.parametrize(("factors", "origins"), [([9000] * 7 + [1] * 5, 0), (1, [1990, 273] + [0] * 10)])
def test_the_units_of_attributes_change_nothing(data, clean, factors, origins):
    real = data.replace(classes=data.classes * factors + origins)
    assert abs(zsl.evaluate(K(), real).H - clean.H) < 1 < clean.H - zsl.evaluate(K(attribute_scaling="common"), real).H


def test_a_model_is_not_scored_on_its_training_samples(data, clean):
    seen = np.isin(data.y, data.seen_classes)
    for model in (K().fit(data.X[seen], data.y[seen], data.classes), clean.model):
        with pytest.raises(ValueError, match="trained on test samples"):
            zsl.score(model, data.resplit(hold_out=data.unseen_classes, seed=5))
    with pytest.warns(UserWarning, match="too high"):
        clean.model.score(*data.training_data()[:2])
    with pytest.warns(UserWarning, match="exact copies"):
        zsl.evaluate(K(), zsl.Dataset(np.tile(data.X, (2, 1)), np.tile(data.y, 2), data.classes))


def test_an_attribute_that_no_seen_class_has_is_named(data):
    X, y, classes = data.training_data()
    twin = classes.loc[[0]].rename({0: 99}).assign(striped=1)
    with pytest.warns(UserWarning, match=r"\[0, 99\] differ only in 'striped'"):
        K().fit(X, y, pd.concat([classes.assign(striped=0), twin]))


@pytest.mark.filterwarnings("ignore:These classes have identical")
def test_thousands_of_added_classes_do_not_swamp_the_seen_ones(data, clean):
    extra = pd.DataFrame(np.random.default_rng(0).random((3000, 12)), range(100, 3100))
    model, rows = K().fit(*data.training_data()).add_classes(extra), data.splits.test_seen
    assert_allclose(model.predict_proba(data.X, data.class_names), clean.model.predict_proba(data.X), atol=1e-4)
    allowed_for = model.score(data.X[rows], data.y[rows])
    model.calibration_.unseen_ratio = 0
    assert allowed_for > model.score(data.X[rows], data.y[rows]) + 0.3


@pytest.mark.parametrize("count", [2, 3, 4])
def test_few_seen_classes_give_modest_probabilities_and_use_both_sides(data, count):
    first, later = np.array_split(np.flatnonzero(data.y < count), 2)
    with pytest.warns(UserWarning, match="cannot be checked"):
        model = K().fit(data.X[first], data.y[first], data.classes)
    X, y = data.X[data.y >= count], data.y[data.y >= count]
    confidence = model.predict_proba(X, among=model.unseen_classes_).max(1).mean()
    assert confidence < model.score(X, y, among=model.unseen_classes_) + 0.15
    assert model.score(data.X[later], data.y[later]) > 0.7 and (model.predict(X) >= count).mean() > 0.4


def test_a_figure_at_chance_is_blamed_on_its_cause(data):
    (X, y, classes), rng = data.training_data(), np.random.default_rng(0)
    assert "each label belongs" in describe_estimate(K().fit(X, rng.permutation(y), classes))
    assert "descriptions carry nothing" in describe_estimate(K().fit(X, y, rng.random(classes.shape)))


def test_the_estimates_interval_holds_the_real_figure():
    data = synthetic(classes=40, samples=1600, noise=1.6)
    reports = [zsl.evaluate(K(folds=5), data.resplit(hold_out=range(k, 40, 3), seed=k)) for k in range(3)]
    for report in reports:
        expected = estimate(report.model)
        assert expected["low"] < report.zsl < expected["high"] < expected["low"] + 35
        assert expected["top1"] < report.model.validation_["zsl"] - 5  # 13 rivals, where a fold has 5


def test_uncalibrated_validation_is_the_uncalibrated_figure(data):
    class Biased(K):
        def compatibility(self, X, codes):
            return super().compatibility(X, codes) - 5 * (torch.arange(len(codes)) >= self.seen_count_)

    assert Biased().fit(*data.training_data()).validation_["H"] > 60
    assert Biased(calibrate=False).fit(*data.training_data()).validation_["H"] == 0


def test_a_diverging_trial_is_passed_over(quick, toy):
    model = quick("DCCA", optimiser="sgd")
    tuning = zsl.tune(model, toy, {"learning_rate": [0.1, 1e30]})
    assert tuning.best.learning_rate == 0.1 and tuning.trials["merit"].isna().tolist() == [False, True]
    with pytest.raises(zsl.Diverged):
        model.set_params(learning_rate=1e30).fit(*toy.training_data())


def test_a_users_class_takes_no_built_in_name_and_obeys_the_seed(toy):
    class Cca(zsl.Estimator):
        def learn(self, task):
            self.network_ = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.Dropout())

        def compatibility(self, X, embeddings):
            return X @ self.network_(embeddings).T

    first, again, other = (Cca(seed=s, folds=1).fit(*toy.training_data()).predict_proba(toy.X) for s in (1, 1, 2))
    assert (first == again).all() and (first != other).any() and type(zsl.make_method("cca")) is zsl.CCA


@pytest.mark.parametrize("name", ["ESZSL", "CCA", "LinearMap"])
def test_a_large_class_counts_as_one_class(name):
    data = synthetic(samples=6000, noise=1.2)
    X, y, classes = data.training_data()
    few = np.isin(y, data.seen_classes[:3]) | (np.arange(len(y)) < 300)
    rows = np.concatenate([np.flatnonzero(few), *[np.flatnonzero(np.isin(y, data.seen_classes[:3]))] * 9])
    skewed, even = (zsl.make_method(name).fit(X[part], y[part], classes) for part in (rows, np.arange(300)))
    assert zsl.score(skewed, data).zsl > zsl.score(even, data).zsl - 3


def test_no_group_is_split_by_a_fold(data):
    X, y, classes = data.training_data()
    for groups in (y * 10 + np.arange(len(y)) * 4 // len(y), np.arange(len(y)) * 6 // len(y)):  # runs, and people
        for fold in class_folds(prepare(K(), X, y, classes, groups), seed=0):
            assert not set(groups[fold.rows]) & set(groups[fold.task.rows]) and len(fold.y.unique()) > 20


def test_ordinary_data_raises_no_warning(data):
    with warnings.catch_warnings(action="error"):
        zsl.evaluate(K(), data)
