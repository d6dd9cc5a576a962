"""Clicks in real JupyterLab, and what they change."""

import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pandas as pd
import pytest
from lab_driver import CHROMIUM, Notebook, browser_page, lab_server
from playwright.sync_api import expect

from zsl_nb.figures.confusion import class_order, worst_pairs

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium on PATH"),
]
MARKUP = "<b>$x$</b><img src=x>"
SETUP = f"""
import numpy as np, zsl_nb as zsl
hangul = zsl.load("hangul")
names = {{hangul.unseen_classes[0]: {MARKUP!r}, hangul.seen_classes[90]: "062.Herring_Gull"}}
y = np.array([names.get(label, label) for label in hangul.y])
classes = hangul.classes.rename(index=names)
data = zsl.Dataset(hangul.X, y, classes, splits=hangul.splits, image_shape=hangul.image_shape)
report = zsl.evaluate(zsl.KernelPrototypes(shrinkage=1, width=2, ridge=0.1, folds=1), data, progress=False)
"""
LIVE = """
import pathlib, time
class Patient(zsl.KernelPrototypes):
    def learn(self, task):
        task.report(1, 2, {"patience": 1.0})
        task.report(2, 2, {"patience": 2.0, "a user's loss": 1.0})
        while not pathlib.Path("go on").exists():
            time.sleep(0.05)
        super().learn(task)
fitted = zsl.explore.training(Patient(shrinkage=1, width=2, ridge=0.1, blend=0, calibrate=False), data)
"""
RECORD = """
from zsl_nb.runs.records import record_run
for each in hangul, hangul.replace(X=hangul.X**2):
    record_run(report.model.clone(), each, "saved", progress=False)
"""
COMPOSER = """
generator = zsl.TFGNSCS(steps=5, components=32, gamma=0.01, eta=0, transfer="ridge", calibrate=False)
zsl.explore.features(generator.fit(*hangul.training_data(), progress=False), hangul)
"""
# As on a very busy machine, anywidget's deadline for loading a script has always passed.
BUSY = """const timeout = AbortSignal.timeout;
AbortSignal.timeout = delay => delay === 2000 ? {addEventListener: (_, giveUp) => giveUp()} : timeout(delay);"""
VIEW = "plot => [plot._fullLayout.dragmode, plot._fullLayout.xaxis.range.map(end => end.toFixed(3))]"
CELLS = {
    "setup": SETUP,
    "graph": "graph = zsl.explore.graph(report)\ngraph",
    "confusion": "zsl.explore.confusion(report)",
    "tradeoff": "zsl.explore.tradeoff(report)",
    "pair": "zsl.explore.confusion(report, report.at(2))",
    "selected": "print(graph.selection.label)",
    "followers": "print(len(graph.selection.followers))",
    "clear": "graph.select()",
    "break": "graph.edges_of = lambda *arguments: {}['<i>no edges</i>']",
    "live": LIVE,
    "runs": "zsl.explore.runs('saved')",
    "record": RECORD,
    "review": "review = zsl.explore.review(report, labels='labels.csv')\nreview",
    "composer": COMPOSER,
}


@pytest.fixture(scope="module")
def report():
    exec(SETUP, names := {})
    return names["report"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    assert CHROMIUM, "CI must have chromium on PATH"
    with lab_server(tmp_path_factory.mktemp("lab")) as record:
        yield record


@pytest.fixture(scope="module")
def notebook(server):
    with browser_page() as page:
        page.add_init_script(BUSY)
        opened = Notebook(page, server, CELLS.values())
        run(opened, "setup")
        yield opened


def run(notebook, cell):
    return notebook.run(list(CELLS).index(cell))


def fresh(notebook, cell):
    "A new explorer with nothing selected, and its plot and details."
    run(notebook, "graph")
    run(notebook, "clear")
    output = run(notebook, cell)
    return output, output.locator(".zsl-plot").last, output.locator(".zsl-details")


def test_lab_opens_the_tour_on_loopback_behind_a_token(server):
    assert server["hostname"] == "localhost" and len(server["token"]) >= 32
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        opener.open(f"{server['url']}api/contents")
    with opener.open(f"{server['url']}?token={server['token']}") as page:
        assert "/lab/tree/nbs/guide/tour.ipynb" in page.url


def test_graph_click_edges_and_search(notebook, report):
    output, plot, details = fresh(notebook, "graph")
    labels, label = report.data.class_names.tolist(), report.data.unseen_classes[5]
    notebook.click(plot, labels.index(label))
    expect(details.locator("h3").first).to_have_text(label)
    expect(details).to_contain_text(f"Accuracy {report.per_class()[label]:.0f}%")
    expect(details).to_contain_text("Borrows from")
    expect(output).to_contain_text("the weights that this KernelPrototypes uses")
    expect(plot).to_contain_text("negative weight")

    output.get_by_label("Edges").select_option(index=1)
    expect(output).to_contain_text("does not use these edges")
    expect(details).not_to_contain_text("Borrows from")
    expect(plot).not_to_contain_text("negative weight")

    output.get_by_placeholder("Search").fill("Herring Gull")
    expect(details.locator("h3").first).to_have_text("062.Herring_Gull")
    output.get_by_placeholder("Search").fill("<img")
    expect(details.locator("h3").first).to_have_text(MARKUP)
    expect(plot.locator(".annotation")).to_have_text(MARKUP)
    expect(output.locator("img, b")).to_have_count(0)


def test_confusion_click_shows_samples_and_moves_the_graph(notebook, report):
    output, plot, details = fresh(notebook, "confusion")
    output.get_by_label("Task").select_option(index=1)
    expect(plot.locator(".ytick text")).to_have_count(40)
    label, predicted, count, _ = worst_pairs(report, zsl=True).iloc[0]
    order = class_order(report, zsl=True).tolist()
    notebook.click(plot, order.index(label) * len(order) + order.index(predicted))
    expect(details.locator("h3").first).to_have_text(f"{label} taken for {predicted}")
    expect(details.locator("section").first).to_contain_text(f"{count} of")
    expect(details.locator("section").first.locator("img")).to_have_count(min(count, 18))
    graph = notebook.output(1)
    graph.scroll_into_view_if_needed()
    expect(graph.locator(".zsl-details h3").last).to_have_text(f"{label} (A) against {predicted} (B)")
    expect(graph.locator(".annotation")).to_have_text(label)


def test_confusion_search_labels_the_cell(notebook):
    output, plot, details = fresh(notebook, "confusion")
    output.get_by_placeholder("Search").fill("gull herring")
    expect(details.locator("h3").first).to_have_text("062.Herring_Gull")
    expect(plot.locator(".annotation").last).to_contain_text(re.compile(r"062.Herring_Gull: \d+"))


def test_a_double_click_keeps_the_selection(notebook, report):
    output, plot, details = fresh(notebook, "graph")
    notebook.click(plot, 3)
    expect(details.locator("h3").first).to_have_text(report.data.class_names[3])
    for point in (60, 3):
        notebook.page.wait_for_timeout(600)
        notebook.page.mouse.dblclick(*notebook.aim(plot, point), delay=30)
        notebook.page.wait_for_timeout(300)
        expect(run(notebook, "selected").locator("pre")).to_have_text(report.data.class_names[3])


def test_zoom_and_the_pan_tool_survive_a_click(notebook, report):
    _, plot, details = fresh(notebook, "graph")
    whole = plot.evaluate(VIEW)
    for tool in ("Zoom in", "Pan"):
        plot.hover()
        plot.locator(f"[data-title='{tool}']").click()
    zoomed = plot.evaluate(VIEW)
    central = plot.evaluate(
        "({_fullData: [{x, y, customdata}]}) => customdata.find((_, i) => Math.hypot(x[i] - .5, y[i] - .5) < .1)"
    )
    notebook.click(plot, central)
    expect(plot.locator(".annotation")).to_have_text(report.data.class_names[central])
    assert plot.evaluate(VIEW) == zoomed and zoomed[0] == "pan" and zoomed[1] != whole[1]


@pytest.mark.parametrize("width", [900, 1366])
def test_nothing_is_cut_off_and_a_click_moves_nothing(notebook, width):
    outputs = [fresh(notebook, "graph")[0], *(run(notebook, cell) for cell in ("confusion", "tradeoff", "pair"))]
    with notebook.window(width):
        for output in outputs:
            notebook.expect_to_fit(output)
        heights = [output.bounding_box()["height"] for output in outputs]
        outputs[1].locator("select[size]").select_option(index=0)
        expect(outputs[3].locator(".zsl-details")).to_contain_text("taken for")
        assert [output.bounding_box()["height"] for output in outputs] == heights


@pytest.mark.skipif(not shutil.which("fc-list"), reason="needs fontconfig")
def test_a_missing_korean_font_is_named(notebook):
    output, plot, _ = fresh(notebook, "graph")
    expect(plot.locator(".textpoint").first).to_be_attached()
    fonts = subprocess.run(["fc-list", ":charset=d55c"], capture_output=True, check=True).stdout
    expect(output.get_by_text("fonts-noto-cjk")).to_have_count(0 if fonts else 1)


def test_zooming_names_every_class_in_view(notebook, report):
    _, plot, _ = fresh(notebook, "confusion")
    order, mouse = class_order(report).tolist(), notebook.page.mouse
    start, end = (notebook.aim(plot, place * (len(order) + 1)) for place in (20, 40))
    names = plot.locator(".ytick text").filter(has_text=re.compile("^(" + "|".join(order[25:35]) + ")$"))
    assert names.count() < 3
    mouse.move(*start)
    mouse.down()
    mouse.move(*end, steps=3)
    mouse.up()
    expect(names).to_have_count(10)
    notebook.page.wait_for_timeout(400)  # or the drag counts as a first click
    mouse.dblclick(start[0] + 300, start[1], delay=30)
    expect(plot.locator(".ytick text").first).to_have_text(order[0])


def test_tradeoff_slider_moves_figures_and_matrix(notebook, report):
    output, matrix, _ = fresh(notebook, "tradeoff")
    readout, curve = output.locator(".zsl-readout"), output.locator(".zsl-plot").first
    expect(readout).to_contain_text(f"chosen on validation{report.unseen:.1f}{report.seen:.1f}{report.H:.1f}")
    expect(matrix.locator(".nsewdrag")).to_be_attached()
    before = matrix.locator(".shapelayer").last.inner_html()

    output.locator(".noUi-base").click(position={"x": 200, "y": 2})
    expect(readout).to_contain_text("not a result to report")
    moved = report.at(float(output.locator(".widget-readout").inner_text().replace("−", "-")))
    expect(readout).to_contain_text(f"at this offset{moved.unseen:.1f}{moved.seen:.1f}{moved.H:.1f}")
    expect(curve).to_contain_text("read off the test set")
    shapes = "([plot, before]) => [...plot.querySelectorAll('.shapelayer')].at(-1).innerHTML !== before"
    notebook.page.wait_for_function(shapes, arg=[matrix.element_handle(), before])

    notebook.click(curve, 0)  # the star
    expect(readout).not_to_contain_text("at this offset")


def test_an_explorer_that_left_the_page_stops_following(notebook):
    for _ in range(2):
        expect(run(notebook, "graph").locator(".nsewdrag")).to_be_attached()
    shown = notebook.page.locator(".zsl-details").count()
    expect(run(notebook, "followers").locator("pre")).to_have_text(str(shown))


def test_an_error_in_a_callback_is_shown(notebook):
    output, plot, _ = fresh(notebook, "graph")
    run(notebook, "break")
    notebook.click(plot, 7)
    expect(output.get_by_role("alert")).to_have_text("KeyError: '<i>no edges</i>'")


def test_losses_are_drawn_while_the_fit_runs(notebook, server):
    output = notebook.start(list(CELLS).index("live"))
    try:
        expect(output.locator(".zsl-plot")).to_contain_text("a user's loss")
        expect(output).to_contain_text("Training: step 2 of 2")
    finally:
        Path(server["root_dir"], "go on").touch()
    expect(output).to_contain_text("Fitted in")


def test_runs_refresh_stay_apart_and_open_their_matrix(notebook):
    output = run(notebook, "runs")
    expect(output).to_contain_text("No runs are saved")
    run(notebook, "record")
    output.get_by_role("button", name="Refresh").click()
    expect(output.locator(".zsl-runs tr", has_text=", data ")).to_have_count(2)
    output.get_by_role("button", name="seed 0").first.click()
    output.locator("select[size]:not([multiple])").select_option(index=0)
    expect(output.locator(".zsl-details")).to_contain_text("taken for")
    with notebook.window(900):
        notebook.expect_to_fit(output)


def test_the_composer_says_how_it_drew_a_syllable_without_a_final(notebook):
    output = run(notebook, "composer")
    output.get_by_label("Final").select_option(index=0)
    expect(output.locator(".zsl-details section").first).to_contain_text("13 of 160 seen syllables have no final")
    with notebook.window(900):
        notebook.expect_to_fit(output)


def test_review_by_mouse_and_keyboard(notebook, server):
    output, keys, saved = run(notebook, "review"), notebook.page.keyboard, Path(server["root_dir"], "labels.csv")
    tiles, cells = output.locator(".zsl-tile"), notebook.page.locator(".jp-CodeCell").count()

    def answered(count):
        expect(output).to_contain_text(re.compile(rf"\b{count} of [\d,]+ reviewed"))
        expect(output.locator("[aria-busy]")).to_have_count(0)
        return pd.read_csv(saved)["label"].tolist()

    tiles.nth(1).click()
    keys.press("ArrowRight")
    expect(tiles.nth(2)).to_have_attribute("aria-current", "true")
    expect(output.locator(".zsl-choice")).to_contain_text("Why")
    expect(output.locator("[aria-busy]")).to_have_count(0)
    runner_up = output.locator(".zsl-choice button span").nth(1).inner_text()
    keys.press("2")
    assert answered(1) == [runner_up]
    keys.press("/")
    keys.type("herring")
    expect(output.locator(".zsl-choice button").first).to_contain_text("Herring")
    keys.press("Enter")
    assert answered(2) == [runner_up, "062.Herring_Gull"]
    expect(output.locator(".zsl-board")).to_be_focused()
    keys.press("u")
    assert answered(1) == [runner_up]
    output.locator(".zsl-choice button").first.click(click_count=2, delay=200)
    notebook.page.wait_for_timeout(500)
    assert len(answered(2)) == 2 and notebook.page.locator(".jp-CodeCell").count() == cells
    output.get_by_role("button", name="Adapt").click()
    expect(output).to_contain_text("predictions changed")
    with notebook.window(900):
        notebook.expect_to_fit(output)
    expect(run(notebook, "review")).to_contain_text(re.compile(r"\b2 of [\d,]+ reviewed"))
