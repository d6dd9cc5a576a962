"""What keeps large inputs within memory and time. `zsl-nb speed --sizes` measures the real thing."""

import tracemalloc

import numpy as np
import pytest
import torch

import zsl_nb as zsl
from zsl_nb.components.gan.generated import GeneratedSet
from zsl_nb.components.linear.kernel_ridge import LANDMARKS
from zsl_nb.core.device import EPOCH_SAMPLES, Random
from zsl_nb.data.synthetic import synthetic
from zsl_nb.estimator.families.minibatch import train_epochs
from zsl_nb.evaluation.folds import Task, class_folds
from zsl_nb.figures.edges import model_weights
from zsl_nb.methods.generative import tfgnscs


def test_mapped_features_are_never_loaded_whole_and_give_the_same_result(tmp_path):
    data = synthetic(samples=80_000, features=512, noise=8.0)
    np.save(tmp_path / "X.npy", data.X)
    model = zsl.ESZSL(components=16, folds=1)
    expected = zsl.evaluate(model, data).metrics()

    tracemalloc.start()  # sees NumPy's arrays
    try:
        mapped = data.replace(X=np.load(tmp_path / "X.npy", mmap_mode="r"))
        report = zsl.evaluate(model, mapped)
        report.model.predict(mapped.X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert report.metrics() == expected and peak < data.X.nbytes / 3


def test_a_large_generated_set_is_drawn_as_needed():
    asked = []

    def generate(noise, y):
        asked.append(len(y))
        return torch.zeros(len(y), 2048)

    generated = GeneratedSet(generate, torch.arange(7000), 300, 8, Random(0))
    assert generated[torch.tensor([5, 2_000_000])].shape == (2, 2048) and sum(asked) == 3


def test_many_classes_need_fewer_folds():
    def folds(classes):
        y = torch.arange(classes).repeat(2)
        return len(class_folds(Task(y[:, None].float(), y, torch.ones(classes, 1), torch.ones(0, 1)), seed=0))

    assert [folds(classes) for classes in (300, 645, 1500, 5600)] == [5, 4, 2, 1]


def test_an_epoch_of_a_very_large_set_is_a_fresh_sample_of_it():
    y, weight, visited = torch.zeros(100_000, dtype=torch.long), torch.zeros(1, requires_grad=True), []

    def loss(rows):
        visited.extend(rows.tolist())
        return weight.sum()

    task = Task(y[:, None].float(), y, torch.ones(1, 1), torch.ones(0, 1))
    list(train_epochs(task, loss, torch.optim.SGD([weight], 0.1), epochs=2, batch_size=1024, seed=0))
    assert len(visited) == 2 * EPOCH_SAMPLES and len(set(visited)) > 1.5 * EPOCH_SAMPLES


def test_a_search_sees_a_thousand_classes_and_the_calibration_sees_all():
    sizes = []

    class Watched(zsl.ESZSL):
        def learn(self, task):
            sizes.append(len(task.seen))
            super().learn(task)

    report = zsl.evaluate(Watched(), synthetic(classes=2500, samples=10_000, attributes=32, noise=0.2))
    assert set(sizes[:-2]) == {800} and sizes[-2:] == [1600, 2000]
    assert len(report.model.trials_) > 2 and report.zsl > 90


@pytest.fixture(scope="module")
def thousands():
    return synthetic(classes=5500, samples=16_500, features=48, attributes=32, noise=0.5)


def test_landmarks_stand_for_thousands_of_classes_and_are_stored(thousands, tmp_path):
    report = zsl.evaluate(zsl.KernelPrototypes(width=16, ridge=0.1, shrinkage=1, blend=0.8, calibrate=False), thousands)
    assert len(report.model.prototypes_.regression.known) == LANDMARKS and report.zsl > 95
    report.model.save(tmp_path / "model.zsl")
    loaded, X = zsl.load_model(tmp_path / "model.zsl"), thousands.X[:50]
    np.testing.assert_array_equal(loaded.predict_proba(X), report.model.predict_proba(X))
    assert model_weights(loaded)["prototypes"].matrix.shape == (4400, 1100)


def test_the_generator_learns_thousands_of_classes_without_their_graph(thousands, quick, monkeypatch):
    monkeypatch.setattr(tfgnscs, "semantic_graph", None)
    model = quick("TFGNSCS", steps=150, hidden=128, similarity="auto", neighbours="auto", calibrate=False)
    report = zsl.evaluate(model.set_params(generated=10, generated_zsl=10, softmax_epochs=1), thousands)
    assert report.zsl > 80 and "L_TRA1" in report.model.history_


@pytest.mark.parametrize("name", ["KernelPrototypes", "FCLSWGAN"])
def test_seen_classes_of_a_few_noisy_samples_are_not_swamped(name, quick):
    data = synthetic(classes=400, samples=2000, features=64, attributes=24, noise=2.5)
    blended, plain = (zsl.evaluate(quick(name, **settings), data) for settings in ({}, {"blend": 0}))
    assert blended.H > plain.H + 5


def test_dcca_takes_larger_batches_of_many_classes(thousands):
    model = zsl.DCCA(epochs=1, width=8, dimension=8, calibrate=False, learning_rate=1e-3).fit(
        *thousands.training_data()
    )
    assert (model.settings_.batch_size, model.settings_.learning_rate) == (1760, 1e-3)
