"""---
title: API reference
description: Everything that `import zsl_nb as zsl` offers.
toc-depth: 3
---"""

import inspect
from collections.abc import Iterable
from typing import Any

import zsl_nb as zsl
from zsl_nb import explore
from zsl_nb._modidx import d as index
from zsl_nb.estimator.families.generative import Generative
from zsl_nb.estimator.families.shared_space import SharedSpace
from zsl_nb.runs.estimate import describe_estimate, estimate
from zsl_nb.runs.records import load_runs

ESTIMATOR = {
    "Every estimator": (
        zsl.Estimator,
        "fit predict predict_proba decision_function score add_classes add_samples adapt suggest novelty explain "
        "save get_params set_params resolved clone check_fitted get_metadata_routing classes_ novelty_threshold_",
    ),
    "TFGNSCS, FCLSWGAN and TFVAEGAN": (Generative, "sample generate with_generated"),
    "TFGNSCS": (zsl.TFGNSCS, "graph_ transfer_"),
    "DCCA, CCA, LinearMap, CNZSL and VCL": (SharedSpace, "transform prototypes"),
    "Auto": (zsl.Auto, "choices"),
    "Hooks of a new method": (
        zsl.Estimator,
        "learn compatibility encode_classes zsl_compatibility select score_descriptions order",
    ),
}
LEARNED = """## What a fit leaves

| Member | Is |
|---|---|
| `model.seen_classes_`, `model.unseen_classes_` | The labels that had samples in `fit`, and the rest |
| `model.class_embeddings_` | A DataFrame with a row per class |
| `model.settings_` | The settings in force, with the search's choice for each `"auto"` |
| `model.trials_`, `model.validation_` | A row per trial of the search, and the best one's figures on class folds |
| `model.encoders_` | The record of what made the features and embeddings |
| `model.history_` | The training losses of a generator or of DCCA |
"""


def entry(name: str, thing: Any, level: int = 3) -> None:
    """Print a heading, the signature, the docstring and a link to the notebook."""
    print(f"{'#' * level} {name}\n")
    if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        given = [
            p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values() if p.name != "self"
        ]
        print(f"```{{.python .code-overflow-wrap}}\n{name}{inspect.Signature(given)}\n```\n")
    print(inspect.getdoc(thing), "\n")
    symbols = index["syms"].get(getattr(thing, "__module__", ""), {})
    if symbols and level == 3:
        print(f"[Notebook]({next(iter(symbols.values()))[0].partition('.html')[0]}.ipynb)\n")


def section(title: str, names: Iterable[str], home: Any = zsl, prefix: str = "") -> None:
    print(f"## {title}\n")
    for name in names:
        entry(prefix + name, thing := getattr(home, name))
        if thing in (zsl.Dataset, zsl.Report):
            for member in (member for member in vars(thing) if not member.startswith("_")):
                if callable(value := vars(thing)[member]) or isinstance(value, property):
                    entry(f"{name}.{member}", value, 4)


section("Data, evaluation and models", [name for name in vars(zsl)["__all__"] if name not in zsl.METHODS])
entry("runs.records.load_runs", load_runs)
entry("runs.estimate.estimate", estimate)
entry("runs.estimate.describe_estimate", describe_estimate)
section("Methods and their settings", zsl.METHODS)
for title, (owner, names) in ESTIMATOR.items():
    section(title, names.split(), owner, "model.")
print(LEARNED)
section("Explorers", explore.__all__, explore, "explore.")
