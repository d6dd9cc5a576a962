"""Bad input raises a ValueError that names the cause, and loses nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import zsl_nb as zsl


def changed(array, index, value):
    array = np.array(array, dtype=float)
    array[index] = value
    return array


CASES = {
    "row 7": lambda X, y, c: (changed(X, (7, 2), np.nan), y, c),
    "row 9": lambda X, y, c: (changed(X, (9, 0), np.inf), y, c),
    "row 4": lambda X, y, c: (changed(X, (4, 0), 1e300), y, c),
    "575 labels": lambda X, y, c: (X, y[1:], c),
    "shape .samples, features.": lambda X, y, c: (X[:, 0], y, c),
    "real numbers": lambda X, y, c: (pd.DataFrame(X).assign(name="a"), y, c),
    "no class embedding: 99": lambda X, y, c: (X, changed(y, 0, 99), c),
    "no class embedding: '": lambda X, y, c: (X, y.astype(str), c),
    "missing value in row 3": lambda X, y, c: (X, changed(y, 3, np.nan), c),
    "integers or all strings": lambda X, y, c: (X, y + 0.5, c),
    "Duplicate class names: 0": lambda X, y, c: (X, y, pd.concat([c, c[:1]])),
    "all-zero embedding describes nothing: 5": lambda X, y, c: (X, y, changed(c, 5, 0)),
    "embedding of: 6": lambda X, y, c: (X, y, changed(c, (6, 1), np.nan)),
    "equal length": lambda X, y, c: (X, y, {0: [1, 0], 1: [1]}),
    "at least two classes": lambda X, y, c: (X, y * 0, c),
}


@pytest.fixture
def model(toy):
    return zsl.ESZSL(folds=1).fit(*toy.training_data())


@pytest.mark.parametrize("message", CASES)
def test_fit_names_the_cause_and_keeps_the_old_model(message, toy, model):
    before = model.predict_proba(toy.X)
    with pytest.raises(ValueError, match=message):
        model.fit(*CASES[message](*toy.training_data()))
    assert_array_equal(model.predict_proba(toy.X), before)


@pytest.mark.parametrize(
    "settings", [{"steps": 0}, {"steps": 1.5}, {"eta": "1e-3"}, {"eta": np.nan}, {"preset": "papr"}, {"seed": None}]
)
def test_bad_settings(settings, toy):
    with pytest.raises(ValueError, match=f"The setting {next(iter(settings))} must be"):
        zsl.TFGNSCS(**settings).fit(*toy.training_data())


def test_features_of_another_width(toy, model):
    with pytest.raises(ValueError, match="31 features, but the model was fitted on 32"):
        model.predict(toy.X[:, 1:])


def test_named_columns_are_matched_by_name(toy):
    X, y, classes = toy.training_data()
    X, classes = pd.DataFrame(X).add_prefix("x"), classes.add_prefix("a")
    whole, part = (zsl.ESZSL().fit(X, y, table) for table in (classes, classes.loc[toy.seen_classes]))
    part.add_classes(classes.loc[toy.unseen_classes].iloc[:, ::-1])
    np.testing.assert_allclose(part.predict_proba(X.iloc[:, ::-1]), whole.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(
    ("classes", "message"),
    [({0: np.ones(16)}, "already has"), ({99: np.ones(3)}, "3 attributes"), ({"x": np.ones(16)}, "all integers")],
)
def test_bad_new_classes(classes, message, model):
    with pytest.raises(ValueError, match=message):
        model.add_classes(classes)
    assert len(model.classes_) == 30


def test_identical_embeddings_are_named(toy):
    X, y, classes = toy.training_data()
    with pytest.warns(UserWarning, match=r"identical embeddings.*\[3, 4\]"):
        zsl.ESZSL().fit(X, y, changed(classes, 4, classes.loc[3]))


@pytest.mark.parametrize("method", ["DAP", "IAP"])
def test_attribute_methods_refuse_word_vectors(method, toy):
    with pytest.raises(ValueError, match="not attributes"):
        zsl.make_method(method).fit(*toy.training_data()[:2], np.random.default_rng(0).normal(size=(30, 50)))
