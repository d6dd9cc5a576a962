"""Links lead somewhere, the site lists every guide page, and committed notebooks stay small."""

import json
import re
import runpy
from pathlib import Path

import zsl_nb as zsl

ROOT = Path(__file__).parents[1]
NOTEBOOKS = [path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]


def prose(path):
    text = path.read_text("utf-8")
    if path.suffix != ".ipynb":
        return text
    return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown")


def broken_links(text, folder):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", text)
    return [target for target in targets if not (folder / target).exists()]


def test_links_lead_to_files():
    assert broken_links("[a](README.md) and [b](absent.md#top)", ROOT) == ["absent.md"]
    for path in [*NOTEBOOKS, *ROOT.glob("*.md")]:
        assert not broken_links(prose(path), path.parent), path


def test_api_reference_has_every_public_name(capsys):
    runpy.run_path(str(ROOT / "nbs" / "api.qmd.py"))
    page = capsys.readouterr().out
    assert all(f"### {name}\n" in page for name in zsl.__all__)
    assert not broken_links(page, ROOT / "nbs") and "\nNone \n" not in page


def test_site_and_readme_list_every_guide_page():
    for path in (ROOT / "nbs" / "guide").glob("*.ipynb"):
        assert all(f"guide/{path.name}" in prose(ROOT / index) for index in ("README.md", "nbs/_quarto.yml")), path


def test_notebooks_are_small():
    assert not [path.name for path in NOTEBOOKS if path.stat().st_size > 150_000]
