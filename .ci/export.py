"""Export the notebooks to zsl_nb/, and copy the guide and the experiments into it as package data.

--copies  only makes the copies
--check   changes nothing, and fails if zsl_nb/ is not what an export would give
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LINK = re.compile(r"\[([^\]\n]*)\]\(([\w./-]+)(#[^)]*)?\)")  # to a file of this repository


def linked_files(page):
    cells = json.loads(page.read_text(encoding="utf-8"))["cells"]
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return {(page.parent / link[2]).resolve() for link in LINK.finditer(prose)}


def workspace_copy(page, shipped, runnable):
    """A notebook as a workspace gets it: no outputs, no dead link, and code that cannot run there shown as text."""
    notebook = json.loads(page.read_text(encoding="utf-8"))
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            text = LINK.sub(lambda link: link[0] if (page.parent / link[2]).resolve() in shipped else link[1], text)
        elif runnable and "#| eval: false" not in text:
            cell.update(outputs=[], execution_count=None)
        else:
            pictures = [data["image/png"] for out in cell["outputs"] if "image/png" in (data := out.get("data", {}))]
            del cell["outputs"], cell["execution_count"]
            code = re.sub(r"(?m)^#\|.*\n?", "", text).strip()
            cell["cell_type"], text = "markdown", code and f"```python\n{code}\n```"
            for number, picture in enumerate(pictures):
                cell.setdefault("attachments", {})[f"{number}.png"] = {"image/png": picture}
                text += f"\n\n![](attachment:{number}.png)"
        cell["source"] = text.splitlines(keepends=True)
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["source"]]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def copy_notebooks(root):
    """Copy the guide and the experiments, and for reading, the source notebooks that they link to."""
    nbs, target = (root / "nbs").resolve(), root / "zsl_nb" / "assets" / "notebooks"
    shutil.rmtree(target, ignore_errors=True)
    for folder in ("guide", "experiments"):
        shutil.copytree(nbs / folder, target / folder, ignore=shutil.ignore_patterns(".*", "runs"))
    manual = {nbs / path.relative_to(target) for path in target.rglob("*") if path.is_file()}
    linked = {path for page in manual if page.suffix == ".ipynb" for path in linked_files(page)}
    shipped = manual | {path for path in linked if path.suffix == ".ipynb" and path.is_file() and nbs in path.parents}
    for page in (path for path in shipped if path.suffix == ".ipynb"):
        (copy := target / page.relative_to(nbs)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(workspace_copy(page, shipped, page in manual), encoding="utf-8", newline="\n")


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
