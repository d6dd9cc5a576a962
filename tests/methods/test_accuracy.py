"""Each method reaches its mark on noisy data, and misses it when its main part is taken away."""

import pytest
import torch

import zsl_nb as zsl
from zsl_nb.components.linear.statistics import Spectrum
from zsl_nb.data.synthetic import synthetic

UNTRAINED = {"learning_rate": 1e-9}
CASES = {  # the ZSL top-1 to reach among 12 classes, and the settings that break the method
    "TFGNSCS": (85, {"steps": 1}),
    "FCLSWGAN": (75, {"steps": 1}),
    "TFVAEGAN": (48, {"steps": 1}),
    "DCCA": (80, UNTRAINED),
    "CCA": (90, {"dimension": 3}),
    "ESZSL": (83, None),
    "SJE": (76, UNTRAINED),
    "LatEm": (70, UNTRAINED),
    "DAP": (76, UNTRAINED),
    "IAP": (57, UNTRAINED),
    "NaiveBayes": (60, {"temperature": 1e12}),
    "LinearMap": (79, None),
    "KernelPrototypes": (91, {"width": 0.01}),
    "DeepPrototypes": (77, {"hidden": 3}),
    "CNZSL": (65, UNTRAINED),
    "VCL": (68, UNTRAINED),
    "Auto": (92, None),
}


@pytest.fixture(scope="module")
def noisy():
    data = synthetic(classes=60, samples=3000, noise=1.2)
    mixing = torch.randn(32, 32, generator=torch.Generator().manual_seed(0)) / 8 + torch.eye(32)
    return data.replace(X=data.X @ mixing.numpy())  # correlated noise, which takes a covariance to undo


@pytest.mark.parametrize("name", zsl.METHODS)
def test_a_method_reaches_its_mark_and_a_broken_one_does_not(name, quick, noisy, monkeypatch):
    mark, breaking = CASES[name]
    whole = zsl.evaluate(quick(name), noisy)
    if breaking is None:  # the closed forms lose their covariances
        monkeypatch.setattr(Spectrum, "shifted", lambda self, ridge: self.values.flip(0) + 1e-3)
    broken = zsl.evaluate(quick(name, **breaking or {}), noisy)
    assert broken.zsl < mark < whole.zsl < 99 and mark / 2 < whole.H
