"""Every method keeps its tensors on the fit's device. A pretend device enforces CUDA's rules without a GPU."""

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import zsl_nb as zsl
from zsl_nb.components.linear.kernel_ridge import fit_kernel_ridge, kernel_weights
from zsl_nb.components.linear.softmax import nearest_mean_softmax, softmax_loss
from zsl_nb.core.device import Random
from zsl_nb.estimator import preparation
from zsl_nb.evaluation.folds import Task, class_folds, with_quick_search

AWAY = torch.device("cpu", 1)


def is_away(tensor):
    return vars(tensor).get(
        "away", vars(tensor.untyped_storage()).get("away", False)
    )  # a Parameter has only the second


class PretendDevice(TorchFunctionMode):
    """Marks the tensors that are on AWAY, and refuses to mix them with others or to hand them to NumPy."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        away = any(map(is_away, tensors))
        if away and name == "device":
            return AWAY
        if away and name in ("numpy", "__array__"):
            raise TypeError("NumPy was given a tensor on the device")
        if name in ("__set__", "_has_compatible_shallow_copy_type"):  # how a module moves its parameters
            vars(args[0])["away"] = is_away(tensors[-1]) if name == "__set__" else is_away(args[0])
            return func(*args)
        if name in ("to", "cpu", "copy_"):
            away = name != "cpu" and is_away(tensors[0 if name == "copy_" else -1])
        elif away:
            indexed = name in ("__getitem__", "__setitem__") and is_away(args[0])  # its indices may be anywhere
            checked = tree_leaves(args[2:]) if indexed else tensors
            if any(isinstance(tensor, torch.Tensor) and tensor.ndim and not is_away(tensor) for tensor in checked):
                raise RuntimeError(f"{name} mixes devices")
        away = devices[0] == AWAY if devices else away
        result = func(*args, **(kwargs or {}))
        if name in ("to", "cpu") and away != is_away(args[0]):
            result = result.clone()
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor):
                tensor.away = tensor.untyped_storage().away = away
        return result


def test_the_pretend_device_has_cudas_rules():
    with PretendDevice():
        there, here = torch.ones(2, device=AWAY), torch.ones(2)
        assert (there + here.to(there.device)).cpu().numpy().tolist() == [2, 2]
        with pytest.raises(RuntimeError, match="mixes devices"):
            there + here
        with pytest.raises(TypeError, match="NumPy"):
            (2 * there).numpy()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in zsl.METHODS),
        ("DCCA", {"preset": "paper"}),
        ("TFVAEGAN", {"preset": "paper", "softmax_epochs": 1}),
        ("TFGNSCS", {"anchor": True}),
        ("TFGNSCS", {"preset": "paper", "transfer": "markov", "precision": "bfloat16", "softmax_epochs": 1}),
        ("TFGNSCS", {"transfer": "ridge", "eta_in_critic": True}),
    ],
)
def test_fit_stays_on_its_device_and_the_model_leaves_it(name, settings, quick, toy, monkeypatch, tmp_path):
    monkeypatch.setattr(preparation, "pick_device", lambda name: AWAY)
    with PretendDevice():
        model = quick(name, **settings | {"folds": 1})
        assert is_away(preparation.prepare(model.clone(), *toy.training_data()).X)
        model.fit(*toy.training_data(), checkpoints=tmp_path)
        model.add_classes({99: toy.classes.iloc[:2].sum()})
        assert not is_away(model.class_codes_) and len(model.predict(toy.X[:3])) == 3


def test_the_paths_for_thousands_of_classes_stay_on_the_device():
    with PretendDevice():
        X, y = Random(0, AWAY).normal(12_000, 4), torch.arange(1200, device=AWAY).repeat(10)
        folds = with_quick_search(class_folds(Task(X, y, X[:1200], X[:0]), seed=0))
        results = [
            folds[0].stand_ins[0].X,
            fit_kernel_ridge(X[:50], X[:50], 2, 0.1, landmarks=8)(X),
            kernel_weights(X[:50], X[:5], 2, 0.1, landmarks=8),
            softmax_loss(nearest_mean_softmax(X[:1200]), X, y, rivals=8)[None],
        ]
        assert all(map(is_away, results))
