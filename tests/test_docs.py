"""Links lead somewhere, the site lists every guide page, lessons keep their pictures, and notebooks stay small."""

import inspect
import json
import re
import runpy
from pathlib import Path

import zsl_nb as zsl
from zsl_nb.core.workspace import init_workspace

ROOT = Path(__file__).parents[1]
NOTEBOOKS = [path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]


def cells(path, kind):
    return [cell for cell in json.loads(path.read_text("utf-8"))["cells"] if cell["cell_type"] == kind]


def prose(path):
    if path.suffix != ".ipynb":
        return path.read_text("utf-8")
    return "\n".join("".join(cell["source"]) for cell in cells(path, "markdown"))


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(text, folder):
    "The links and images that lead to no file, or to no heading in it."
    text = re.sub(r"(?s)```.*?```|`.*?`|\$.*?\$", "", text)
    return [
        target + mark + anchor
        for target, mark, anchor in re.findall(r"\]\((?!\w+:)([^)#]+)(#?)([^)]*)\)", text)
        if not (folder / target).exists() or (anchor and anchor not in anchors(folder / target))
    ]


def test_links_lead_to_files_and_headings():
    text = "[a](README.md#guide), [b](absent.md), [c](README.md#absent), ![d](no image.png) and `e[0](f)`"
    assert broken_links(text, ROOT) == ["absent.md", "README.md#absent", "no image.png"]
    for path in [*NOTEBOOKS, *ROOT.glob("*.md"), ROOT / "data" / "README.md"]:
        assert not broken_links(prose(path), path.parent), path


def test_a_workspace_has_every_heading_and_picture_that_it_links_to(tmp_path):
    init_workspace(tmp_path)
    for path in tmp_path.rglob("*.ipynb"):
        assert not broken_links(prose(path), path.parent), path
        for cell in cells(path, "markdown"):
            shown = re.findall(r"\(attachment:(.*?)\)", "".join(cell["source"]))
            assert shown == list(cell.get("attachments", {})), path


def test_api_reference_has_every_public_name(capsys):
    runpy.run_path(str(ROOT / "nbs" / "api.qmd.py"))
    page = capsys.readouterr().out
    assert all(f"### {name}\n" in page for name in zsl.__all__)
    assert all(f"### explore.{name}\n" in page for name in zsl.explore.__all__)
    members = inspect.getmembers(zsl.Estimator, lambda member: callable(member) or isinstance(member, property))
    assert not [name for name, _ in members if name[0] != "_" and f"### model.{name}\n" not in page]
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


def test_no_notebook_holds_a_saved_widget():
    "It shows as its text alone, since its state is not saved."
    assert not [path.name for path in NOTEBOOKS if "application/vnd.jupyter.widget-view" in path.read_text("utf-8")]


def test_only_source_notebooks_need_matplotlib():
    shipped = [path for path in (ROOT / "zsl_nb").rglob("*") if path.suffix in (".py", ".ipynb")]
    for path in shipped:
        code = path.read_text("utf-8") if path.suffix == ".py" else str(cells(path, "code"))
        assert "matplotlib" not in code, path


def test_notebooks_are_small():
    assert not [path.name for path in NOTEBOOKS if path.stat().st_size > 150_000]
