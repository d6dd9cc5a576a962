"""Imports point one way, and the core needs no notebook library."""

import ast
import subprocess
import sys
from pathlib import Path

import zsl_nb

ROOT = Path(zsl_nb.__file__).parent
LAYERS = {"data": 0, "components": 0, "evaluation": 1, "methods": 2, "figures": 3, "explore": 4, "runs": 4}


def test_imports_point_one_way():
    checked = 0
    for layer, rank in LAYERS.items():
        for path in (ROOT / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if (
                    isinstance(node, ast.ImportFrom)
                    and node.module
                    and (node.level == len(path.relative_to(ROOT).parts) or node.module.startswith("zsl_nb."))
                ):
                    checked += 1
                    target = node.module.removeprefix("zsl_nb.").split(".")[0]
                    assert LAYERS.get(target, 0) <= rank, f"{layer}/{path.name} imports {node.module}"
    assert checked > 50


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
