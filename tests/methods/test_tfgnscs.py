import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zsl_nb as zsl
from zsl_nb.components.gan.checkpoint import Checkpoint
from zsl_nb.runs.recipes import VARIANTS

SMALL_PAPER = {
    "preset": "paper",
    "hidden": 64,
    "learning_rate": 3e-3,
    "generated": 300,
    "generated_zsl": 100,
    "device": "cpu",
}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_paper_structure_learns_signed_features(precision, toy):
    events = []
    estimator = zsl.TFGNSCS(
        **SMALL_PAPER, steps=200, critic_steps=2, scaling="none", eta=0.1, beta=1, precision=precision
    )
    report = zsl.evaluate(estimator, toy, progress=events.append)
    assert report.zsl > 40  # chance is 17
    assert {event.stage for event in events} == {"training"} and report.model.calibration_.offset == 0
    assert report.model.history_.shape == (200, 6) and report.model.sample(0, 50).min() < 0


def test_each_variant_trains_another_generator(toy):
    samples = {
        zsl.TFGNSCS(**SMALL_PAPER | settings, steps=5, softmax_epochs=1).fit(*toy.training_data()).sample(0).tobytes()
        for settings in VARIANTS.values()
    }
    assert len(samples) == len(VARIANTS)


def test_fclswgan_is_tfgnscs_without_transfer(quick, toy):
    models = quick("FCLSWGAN"), quick("TFGNSCS", gamma=0, eta=0)
    assert_array_equal(*(model.fit(*toy.training_data()).decision_function(toy.X) for model in models))


def test_printed_equation_5_diverges_and_says_why(toy):
    estimator = zsl.TFGNSCS(**SMALL_PAPER | {"learning_rate": 0.05}, steps=2000, eta_in_critic=True)
    with pytest.raises(zsl.Diverged, match="L_TRA2 has no bound"):
        estimator.fit(*toy.training_data())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_interrupted_training_resumes_exactly(precision, quick, toy, tmp_path, monkeypatch):
    def interrupt(event):
        if (event.stage, event.step) == ("training", 20):
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "interval", 0)
    model, events = quick("TFGNSCS", steps=40, precision=precision, calibrate=False), []
    with pytest.raises(KeyboardInterrupt):
        model.fit(*toy.training_data(), progress=interrupt, checkpoints=tmp_path)
    model.fit(*toy.training_data(), progress=events.append, checkpoints=tmp_path)
    undisturbed = model.clone().fit(*toy.training_data())
    assert [event.step for event in events if event.stage == "training"] == [30, 40]
    assert_array_equal(model.decision_function(toy.X), undisturbed.decision_function(toy.X))
    assert model.history_.equals(undisturbed.history_) and not list(tmp_path.iterdir())


def test_classifiers_retrain_from_the_same_generator(quick, toy):
    X, y, classes = toy.training_data()
    model = quick("TFGNSCS").fit(X, y, classes)
    scores = model.decision_function(X)
    assert not np.allclose(model.with_generated(1, X, y).decision_function(X), scores, atol=1e-2)
    assert_allclose(model.with_generated(200, X, y).decision_function(X), scores, atol=1e-3)


def test_samples_resemble_the_real_class(quick, toy):
    model = quick("TFGNSCS", steps=300, hidden=64, calibrate=False).fit(*toy.training_data())
    means = np.array([toy.X[toy.y == label].mean(0) for label in toy.class_names])
    for label in (toy.seen_classes[0], *toy.unseen_classes):
        samples = model.sample(label, 200)
        assert np.linalg.norm(means - samples.mean(0), axis=1).argmin() == label
        assert 0.4 < samples.std(0).mean() / toy.X[toy.y == label].std(0).mean() < 2.5
    assert_allclose(model.generate(toy.classes.loc[label], 200), samples, atol=1e-3)
