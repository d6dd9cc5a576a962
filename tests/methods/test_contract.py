"""What every method promises."""

import random

import numpy as np
import pandas as pd
import pytest
import sklearn.base
import torch
from numpy.testing import assert_allclose, assert_array_equal

import zsl_nb as zsl
from zsl_nb.data.synthetic import synthetic


@pytest.fixture(scope="module", params=zsl.METHODS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def report(name, quick, toy):
    return zsl.evaluate(quick(name), toy, progress=False)


@pytest.fixture(scope="module")
def model(report):
    return report.model


def saved_bytes(model, folder):
    model.save(folder / "model.zsl")
    content = (folder / "model.zsl").read_bytes()
    return sorted(content[: 8 + int.from_bytes(content[:8], "little")]), content[
        8 + int.from_bytes(content[:8], "little") :
    ]


def test_is_found_by_name(name):
    assert type(zsl.make_method(name.lower())) is getattr(zsl, name)


def test_label_type_class_order_and_container_change_nothing(name, quick, toy, model):
    X, y, classes = toy.training_data()
    names = np.array([f"class {(7 * label) % 30}" for label in range(30)])  # sorts in another order
    mapping = {names[label]: classes.loc[label].to_numpy() for label in reversed(range(30))}
    other = quick(name).fit(torch.tensor(X), pd.Series(names[y]), mapping)
    assert_array_equal(other.decision_function(pd.DataFrame(toy.X), among=names), model.decision_function(toy.X))
    assert other.classes_.tolist() == sorted(names)


def test_among(toy, model):
    for among in (toy.unseen_classes[::-1], toy.seen_classes[:3], [*toy.unseen_classes[:1], *toy.seen_classes[:2]]):
        probabilities = model.predict_proba(toy.X, among=among)
        assert_allclose(probabilities.sum(1), 1, atol=1e-5)
        assert_array_equal(model.predict(toy.X, among=among), np.array(among)[probabilities.argmax(1)])
    assert model.predict(toy.X[:0]).shape == (0,)
    with pytest.raises(ValueError, match="does not know these classes: 99"):
        model.predict(toy.X, among=[0, 99])


def test_prediction_ignores_the_rest_of_the_batch(toy, model):
    assert_allclose(model.predict_proba(toy.X[:1]), model.predict_proba(toy.X)[:1], atol=1e-3)


def test_test_data_changes_nothing_in_the_model(name, quick, toy, model, tmp_path):
    X, y, rng = toy.X.copy(), toy.y.copy(), np.random.default_rng(0)
    for rows in (toy.splits.test_seen, toy.splits.test_unseen):
        X[rows], y[rows] = 100 * rng.normal(size=X[rows].shape), rng.permutation(y[rows])
    other = zsl.evaluate(quick(name), zsl.Dataset(X, y, toy.classes, splits=toy.splits)).model
    assert saved_bytes(other, tmp_path) == saved_bytes(model, tmp_path)


def test_seed_progress_and_no_side_effects(name, quick, toy, model):
    def global_state():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    (X, y, classes), events, before = toy.training_data(), [], global_state()
    estimator = quick(name, seed=1)
    settings = estimator.get_params()
    with torch.no_grad():
        assert estimator.fit(X, y, classes, progress=events.append) is estimator
    assert global_state() == before and estimator.get_params() == settings
    assert_array_equal(X, toy.training_data()[0])
    assert events and {event.stage for event in events} <= {"search", "validation", "training"}
    assert not np.array_equal(estimator.decision_function(X), model.decision_function(X))


def test_tune(name, quick, toy):
    tuning = zsl.tune(quick(name), toy, {"components": [1, 32]})
    assert tuning.best.components == 32 and set(tuning.trials["components"]) == {1, 32}


def test_clone(model):
    for clone in (model.clone(), sklearn.base.clone(model)):
        assert clone.get_params() == model.get_params()
        with pytest.raises(ValueError, match="not fitted"):
            clone.predict([[0.0]])


def test_save_and_add_classes(name, quick, toy, report, tmp_path):
    X, y, classes = toy.training_data()
    model = quick(name).fit(X, y, classes.loc[toy.seen_classes])
    model.save(tmp_path / "model.zsl")
    loaded = zsl.load_model(tmp_path / "model.zsl")
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X), atol=1e-5)
    assert loaded.trials_.shape == model.trials_.shape and loaded._repr_html_() == model._repr_html_()

    new = classes.loc[toy.unseen_classes]
    model.add_classes(new)
    loaded.add_classes(new[3:]).add_classes(new[:3])
    assert_allclose(loaded.predict_proba(toy.X), model.predict_proba(toy.X), atol=1e-4)
    later = zsl.score(loaded, toy)
    assert abs(later.H - report.H) < 5 and abs(later.unseen - report.unseen) < 8


def test_file_does_not_grow_with_the_samples(name, quick, model, tmp_path):
    larger = quick(name).fit(*synthetic(samples=2700).training_data())
    assert len(saved_bytes(larger, tmp_path)[1]) <= len(saved_bytes(model, tmp_path)[1]) + 1000


@pytest.mark.parametrize("sizes", [[1, 1], [4, 1, 3], [1] * 6, [5, 1, 5, 2, 9]])
def test_tiny_problems(name, quick, sizes, tmp_path):
    y = np.repeat(np.arange(len(sizes)), sizes)
    classes = np.eye(len(sizes) + 1)  # one unseen class, with an attribute that no seen class has
    X = np.column_stack([classes[y] + np.random.default_rng(0).normal(0, 0.1, classes[y].shape), np.ones(len(y))])
    quick(name).fit(X, y, classes).save(tmp_path / "model.zsl")
    model = zsl.load_model(tmp_path / "model.zsl")
    assert_allclose(model.predict_proba(X).sum(1), 1, atol=1e-5)
    assert_allclose(model.predict_proba(X, among=[len(sizes)]), 1)


def test_constant_features(name, quick, toy):
    X, y, classes = toy.training_data()
    assert np.isfinite(quick(name).fit(np.ones_like(X), y, classes).predict_proba(X)).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(name, quick, toy, report):
    on_gpu = zsl.evaluate(quick(name, device="cuda"), toy)
    assert abs(on_gpu.zsl - report.zsl) < 5 and abs(on_gpu.H - report.H) < 8
    assert on_gpu.model.class_codes_.device.type == "cpu"
