"""The cases in which other implementations give NaN."""

import numpy as np
import pytest

import zsl_nb as zsl


@pytest.mark.parametrize("scaling", ["adaptive", "none"])
@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_scale_of_the_features_does_not_matter(factor, scaling, quick, toy):
    scaled = zsl.Dataset(toy.X * factor, toy.y, toy.classes, splits=toy.splits)
    assert zsl.evaluate(quick("DCCA", scaling=scaling), scaled).zsl > 70


@pytest.mark.parametrize("settings", [{"dimension": 64}, {"batch_size": 7}, {"r1": 0, "r2": 0}, {"top": 3}])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_degenerate_batches(preset, settings, quick, toy):
    model = quick("DCCA", preset=preset, epochs=2, **settings).fit(*toy.training_data())
    assert np.isfinite(model.predict_proba(toy.X)).all() and np.isfinite(model.history_.to_numpy()).all()


def test_closing_cca_whitens_the_training_data(quick, toy):
    X, y, classes = toy.training_data()
    model = quick("DCCA", dimension=5, r1=0, r2=0, power=0, epochs=2, feature_noise=0).fit(X, y, classes)
    np.testing.assert_allclose(np.cov(model.transform(X).T, bias=True), np.eye(5), atol=1e-2)
