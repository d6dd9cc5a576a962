from pathlib import Path

import pytest

import zsl_nb as zsl
from zsl_nb.data.synthetic import synthetic

# Settings for short fits.
GAN = {"steps": 50, "hidden": 32, "batch_size": 64, "learning_rate": 0.01, "averaging": 0.9, "precision": "float32"}
GAN |= {"shrinkage": 1.0, "width": 4.0, "ridge": 0.1, "doubt": 0.0}
QUICK = {
    "TFGNSCS": GAN | {"gamma": 0.3, "eta": 0.01, "similarity": "gaussian", "neighbours": "all"},
    "FCLSWGAN": GAN,
    "TFVAEGAN": GAN,
    "VCL": {"hidden": 32, "learning_rate": 3e-3, "epochs": 2},
    "DCCA": {"width": 32, "dimension": 12, "r1": 0.1, "r2": 0.1, "learning_rate": 0.01, "epochs": 6},
    "SJE": {"shrinkage": 3.0, "learning_rate": 3.0, "epochs": 4},
    "LatEm": {"shrinkage": 3.0, "learning_rate": 10.0, "maps": 2, "epochs": 4},
    "DAP": {"threshold": "table", "smoothing": 0.1},
    "IAP": {"threshold": "table", "smoothing": 0.1, "epochs": 4},
    "DeepPrototypes": {"hidden": 64},
    "CNZSL": {"hidden": 32, "sharpness": 12.0, "learning_rate": 0.01, "epochs": 4},
}


@pytest.fixture(scope="session")
def quick():
    def make(name, **settings):
        return getattr(zsl, name)(**{"folds": 1, "device": "cpu"} | QUICK.get(name, {}) | settings)

    return make


@pytest.fixture(scope="session")
def toy():
    return synthetic()


@pytest.fixture(scope="session")
def benchmarks():
    return Path(__file__).parents[2] / "shared" / "benchmarks"
