"""Export the notebooks to zsl_nb/, and copy the guide and the experiments into it as package data.

--copies  only makes the copies
--check   changes nothing, and fails if zsl_nb/ is not what an export would give
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def copy_notebooks(root):
    target = root / "zsl_nb" / "assets" / "notebooks"
    shutil.rmtree(target, ignore_errors=True)
    for folder in ("guide", "experiments"):
        if (root / "nbs" / folder).is_dir():
            shutil.copytree(root / "nbs" / folder, target / folder, ignore=shutil.ignore_patterns(".*", "runs"))
    for path in target.rglob("*.ipynb"):  # outputs would only make the wheel heavy
        notebook = json.loads(path.read_text(encoding="utf-8"))
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
        path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", encoding="utf-8", newline="\n")


def export(root):
    for module in (root / "zsl_nb").rglob("*.py"):  # nbdev leaves the module of a deleted notebook behind
        module.unlink()
    subprocess.run(
        [shutil.which("nbdev-export", path=Path(sys.executable).parent) or "nbdev-export"], cwd=root, check=True
    )
    copy_notebooks(root)


def contents(root):
    files = (path for path in (root / "zsl_nb").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(root): path.read_bytes() for path in files}


def check():
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary)
        for folder in ("nbs", "zsl_nb"):
            shutil.copytree(ROOT / folder, copy / folder)
        shutil.copy(ROOT / "pyproject.toml", copy)
        export(copy)
        present, fresh = contents(ROOT), contents(copy)
    if stale := sorted(str(path) for path in present.keys() | fresh.keys() if present.get(path) != fresh.get(path)):
        sys.exit("Out of sync; run python .ci/export.py:\n" + "\n".join(stale))
    print("The export is in sync.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            export(ROOT)
        case ["--copies"]:
            copy_notebooks(ROOT)
        case ["--check"]:
            check()
        case _:
            sys.exit(__doc__)
