"""Imports point one way, and the core needs no notebook library."""

import ast
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import zsl_nb

ROOT = Path(zsl_nb.__file__).parent
LAYERS = [
    *("core", "data", "files", "benchmarks", "encoders", "components", "evaluation", "estimator", "methods"),
    *("labelling", "figures", "runs", "explore", "speed", "cli"),
]
MODULES = [path.relative_to(ROOT) for path in ROOT.rglob("*.py") if path.parent != ROOT]


def imported_layers(source, package):
    """The layers that `source` imports from, in any form of import statement."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("zsl_nb.")} & set(LAYERS)


def test_every_form_of_import_is_noticed():
    source = "import zsl_nb.cli.main\nfrom ... import runs\ndef f():\n from ...methods.auto import Auto"
    assert imported_layers(source, "zsl_nb.components.gan") == {"cli", "runs", "methods"}


def test_imports_point_one_way():
    assert {path.parts[0] for path in MODULES} == set(LAYERS)
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "_modidx.py"}
    for path in MODULES:
        used = imported_layers((ROOT / path).read_text("utf-8"), ".".join(["zsl_nb", *path.parent.parts]))
        assert used <= set(LAYERS[: LAYERS.index(path.parts[0]) + 1]), path


def test_no_folder_has_more_than_about_a_dozen_modules():
    assert max(Counter(path.parent for path in MODULES if path.name != "__init__.py").values()) <= 13


def imported_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_package_and_help_import_nothing_heavy():
    modules = imported_after(
        "import contextlib, zsl_nb.cli.main as cli\nwith contextlib.suppress(SystemExit): cli.main(['--help'])"
    )
    assert not modules & {"numpy", "pandas", "torch"}


def test_core_needs_no_notebook_library():
    modules = imported_after(
        "import zsl_nb as zsl, zsl_nb.runs.benchmark\nzsl.load()\n[getattr(zsl, name) for name in zsl.METHODS]"
    )
    assert not modules & {"plotly", "ipywidgets", "IPython", "nbdev", "fastcore", "sklearn", "pooch"}
