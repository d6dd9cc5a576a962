"""Links lead somewhere, the site lists every guide page, lessons keep their pictures, and notebooks stay small."""

import json
import re
import runpy
from pathlib import Path

import zsl_nb as zsl

ROOT = Path(__file__).parents[1]
NOTEBOOKS = [path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]


def cells(path, kind):
    return [cell for cell in json.loads(path.read_text("utf-8"))["cells"] if cell["cell_type"] == kind]


def prose(path):
    if path.suffix != ".ipynb":
        return path.read_text("utf-8")
    return "\n".join("".join(cell["source"]) for cell in cells(path, "markdown"))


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


def test_readme_repeats_the_figures_of_the_results_page():
    results = re.sub(r" ± [\d.]+", "", prose(ROOT / "nbs" / "guide" / "results.ipynb"))
    rows = re.findall(r"(?m)^\| \w+ \| \d.*", prose(ROOT / "README.md"))
    assert rows and not [row for row in rows if row not in results]


def lessons():
    course = ROOT / "nbs" / "guide" / "course.ipynb"
    links = re.findall(r"(?m)^\| \d+ \| \[.*?\]\(\.\./(.*?)\)", prose(course))
    return ["guide/course.ipynb", *links]


def test_site_lists_the_lessons_in_the_order_of_the_course():
    section = re.search(r"section: Course\n +contents:\n((?: {10}- .*\n)+)", prose(ROOT / "nbs" / "_quarto.yml"))
    assert re.findall(r"- (.*)", section[1]) == lessons()


def test_no_lesson_loses_text_on_the_site():
    "nbdev keeps the title and the quoted line of a notebook's first cell, and drops the rest of that cell."
    for lesson in lessons():
        assert re.fullmatch(r"# .*\n\n> .*", "".join(cells(ROOT / "nbs" / lesson, "markdown")[0]["source"])), lesson


def test_every_lesson_has_its_pictures_saved_as_png():
    for lesson in lessons():
        code = cells(ROOT / "nbs" / lesson, "code")
        saved = [cell for cell in code if any("image/png" in output.get("data", {}) for output in cell["outputs"])]
        assert saved and all(cell in saved for cell in code if "plt.show()" in "".join(cell["source"])), lesson


def test_only_source_notebooks_need_matplotlib():
    shipped = [path for path in (ROOT / "zsl_nb").rglob("*") if path.suffix in (".py", ".ipynb")]
    for path in shipped:
        code = path.read_text("utf-8") if path.suffix == ".py" else str(cells(path, "code"))
        assert "matplotlib" not in code, path


def test_notebooks_are_small():
    assert not [path.name for path in NOTEBOOKS if path.stat().st_size > 150_000]
