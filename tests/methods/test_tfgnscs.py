import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import zsl_nb as zsl
from zsl_nb.components.gan.checkpoint import Checkpoint
from zsl_nb.components.gan.networks import AnchoredGenerator, Critic
from zsl_nb.data.synthetic import synthetic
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


@pytest.mark.parametrize(("steps", "resemble"), [(150, True), (1, False)])
def test_samples_resemble_the_real_class(quick, toy, steps, resemble):
    model = quick("TFGNSCS", steps=steps, hidden=64, calibrate=False).fit(*toy.training_data())
    errors, spreads = [], []
    for label in (toy.seen_classes[0], *toy.unseen_classes):
        samples, real = model.sample(label, 200), toy.X[toy.y == label]
        errors.append(np.linalg.norm(samples.mean(0) - real.mean(0)) / np.linalg.norm(real.mean(0)))
        spreads.append(samples.std(0).mean() / real.std(0).mean())
    assert (max(errors) < 0.5 and min(spreads) > 0.7 and max(spreads) < 1.4) == resemble
    assert_allclose(model.generate(toy.classes.loc[label], 200), samples, atol=1e-3)


def test_the_transfer_loss_alone_teaches_unseen_classes_through_the_models_graph(quick):
    data, silent = synthetic(noise=1.0), {"losses": {"adversarial": (0, print)}, "beta": 0, "eta": 0}
    model = quick("TFGNSCS", **silent, similarity="cosine", neighbours=3).fit(*data.training_data())
    assert list(model.history_)[2:] == ["L_TRA1"] and zsl.score(model, data).zsl > 50
    attributes = data.classes.div(np.linalg.norm(data.classes, axis=1), axis=0)
    cosines = attributes.loc[model.seen_classes_] @ attributes.loc[model.unseen_classes_].T
    expected = cosines.where(cosines >= cosines.apply(lambda column: column.nlargest(3).min()) - 1e-5, 0)
    assert_allclose(model.graph_.W_su, expected, atol=1e-5)
    assert model.transfer_.operator.shape == expected.shape


def test_an_anchored_generator_needs_no_training(quick, toy):
    report = zsl.evaluate(quick("TFGNSCS", anchor=True, steps=1), toy)
    assert type(report.model.generator_) is AnchoredGenerator and report.zsl > 95


def test_tuning_fclswgan_leaves_it_fclswgan(quick, toy):
    tuning = zsl.tune(quick("FCLSWGAN", steps=5), toy)
    assert (tuning.best.gamma, tuning.best.eta) == (0, 0) and set(tuning.trials) >= {"beta"}


class Deep(torch.nn.Module):
    def __init__(self, inputs, attributes, outputs=1):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(inputs + attributes, 64),
            torch.nn.LayerNorm(64),
            torch.nn.GELU(),
            torch.nn.Linear(64, outputs),
        )

    def forward(self, x, c):
        return self.layers(torch.cat([x, c], 1))


def matching(batch):
    return (batch.fake - batch.real).square().sum(1).mean()


def test_own_networks_and_losses_train_are_reported_and_are_stored(quick, toy, tmp_path):
    events, parts = [], {"generator": Deep, "critic": Deep, "losses": {"matching": (1.0, matching)}}
    report = zsl.evaluate(quick("FCLSWGAN", **parts), toy, progress=events.append)
    history = report.model.history_["matching"]
    assert report.zsl > 85 and history.iloc[-1] < history.iloc[0] / 2 and "matching" in events[-1].losses
    report.model.save(tmp_path / "model.zsl")
    loaded = zsl.load_model(tmp_path / "model.zsl")
    assert type(loaded.generator_) is Deep and (loaded.sample(0, 3) == report.model.sample(0, 3)).all()
    assert loaded.add_classes(pd.DataFrame([np.ones(16)], [99])).predict(toy.X[:2]).shape == (2,)
    with pytest.raises(ValueError, match="only the name of Deep"):
        loaded.fit(*toy.training_data())


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"generator": lambda noise, attributes, features: Deep(noise, attributes, 3)}, "must give 32 features"),
        ({"critic": lambda *sizes: Critic}, "must be a torch.nn.Module"),
        ({"losses": {"each": (1.0, lambda batch: batch.fake.sum(1))}}, "'each' must give a tensor of one number"),
        ({"losses": matching}, "a weight and a function"),
    ],
)
def test_bad_parts_are_named(quick, toy, parts, message):
    with pytest.raises(ValueError, match=message):
        quick("TFGNSCS", **parts).fit(*toy.training_data())
