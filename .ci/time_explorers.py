"""Time the explorers on SUN's 717 classes, in real JupyterLab and Chromium.

    python .ci/time_explorers.py SUN_FOLDER [SCREENSHOT_FOLDER]

The folder holds att_splits.mat, allclasses.txt, attributes.txt and labels.txt. The features are made up: a random map
of the attributes, with enough noise to fill the confusion matrix. Times are taken in the browser, from the command or
the mouse press to the frame after the figure has changed. The first drawing includes importing and loading plotly.

Then a review is timed: Auto on 10,000 JPEG files of 500 x 375 pixels, with 2,048 made-up features each.
"""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "explore"))
from lab_driver import Notebook, browser_page, lab_server  # noqa: E402

SETUP = """
import os, shutil, numpy as np, scipy.io, zsl_nb as zsl
os.mkdir("SUN")
for name in "att_splits.mat", "allclasses.txt", "attributes.txt", "labels.txt":
    shutil.copyfile(os.path.join({folder!r}, name), os.path.join("SUN", name))
labels, rng = np.loadtxt("SUN/labels.txt", dtype=int), np.random.default_rng(0)
attributes = scipy.io.loadmat("SUN/att_splits.mat")["att"].T
X = attributes[labels - 1] @ rng.normal(size=(102, 64)) + rng.normal(0, 1.0, (len(labels), 64))
scipy.io.savemat("SUN/made_up.mat", dict(features=X.T, labels=labels[:, None]))
report = zsl.evaluate(zsl.KernelPrototypes(shrinkage=1, width=2, ridge=0.1, folds=1), zsl.load("SUN"), progress=False)
print(report)
"""
REVIEW_SETUP = """
from PIL import Image
from zsl_nb.data.synthetic import synthetic
made, files = synthetic(100, 10_000, 2048, 85, noise=6.0), [f"photos/{row}.jpg" for row in range(10_000)]
os.mkdir("photos")
for row, file in enumerate(files):
    noise = Image.fromarray(rng.integers(256, size=(15, 20, 3), dtype=np.uint8))
    noise.resize((500, 375)).save(file) if row < 50 else os.link(files[row % 50], file)
model, photos = zsl.Auto(folds=1).fit(*made.training_data(), progress=False), made.replace(images=files)
"""
# Resolves to the seconds until the review in `output` has a new status, all its pictures, and takes keys again.
REVIEW_STOPWATCH = """output => {
    const status = () => output.querySelector(".zsl-line")?.textContent, before = status(), began = performance.now();
    window.lap = new Promise(function poll(done, fail) {
        if (performance.now() - began > 20000) return fail(new Error("The review did not change."));
        const ready = status() !== before && !output.querySelector("[aria-busy], .zsl-tile > div:empty");
        requestAnimationFrame(() => ready ? done((performance.now() - began) / 1000) : poll(done, fail));
    });
}"""
# Resolves to the seconds from `window.began` until the last plot in `output` has shown a new figure.
STOPWATCH = """output => {
    const last = () => [...output.querySelectorAll(".zsl-plot")].at(-1), before = last()?.layout;
    window.began = performance.now();
    output.addEventListener("mousedown", event => { window.began = event.timeStamp }, {capture: true, once: true});
    window.lap = new Promise(function poll(done, fail) {
        if (performance.now() - began > 20000) return fail(new Error("The figure did not change."));
        const changed = last()?.layout !== before && last().querySelector(".nsewdrag");
        const stop = () => done((performance.now() - began) / 1000);
        requestAnimationFrame(() => changed ? setTimeout(stop) : poll(done, fail));
    });
}"""
POINTS = "plot => plot._fullData.flatMap(trace => [...trace.customdata ?? []])"


def timed(notebook, output, action, *arguments, stopwatch=STOPWATCH):
    output.evaluate(stopwatch)
    action(*arguments)
    seconds = notebook.page.evaluate("window.lap")
    notebook.page.wait_for_timeout(700)  # lets linked explorers finish, and is no double click
    return seconds


def time_review(notebook, index):
    notebook.run(index)
    output = notebook.output(index + 1)
    first = timed(notebook, output, notebook.start, index + 1, stopwatch=REVIEW_STOPWATCH)
    output.locator(".zsl-tile").first.click()
    notebook.page.wait_for_timeout(700)
    laps = [timed(notebook, output, notebook.page.keyboard.press, "2", stopwatch=REVIEW_STOPWATCH) for _ in range(9)]
    print(f"review: first drawing {first:.2f} s; correction {statistics.median(laps):.2f} s", end=" ")
    print(f"(median of {len(laps)}, slowest {max(laps):.2f} s)")


def main(folder, screenshots=None):
    names = ["graph", "confusion", "tradeoff"]
    cells = [SETUP.format(folder=str(Path(folder).resolve())), *(f"zsl.explore.{name}(report)" for name in names)]
    with tempfile.TemporaryDirectory() as temporary, lab_server(Path(temporary)) as server, browser_page() as page:
        notebook = Notebook(page, server, [*cells, REVIEW_SETUP, "zsl.explore.review(model, photos)"])
        print(notebook.run(0).inner_text().strip())
        for index, name in enumerate(names, 1):
            output = notebook.output(index)
            output.scroll_into_view_if_needed()
            first, plot = timed(notebook, output, notebook.start, index), output.locator(".zsl-plot").last
            if screenshots:
                output.screenshot(path=Path(screenshots) / f"sun-{name}.png")
            points, clicks = plot.evaluate(POINTS), []
            for point in points[:: len(points) // 9][:9]:
                clicks.append(timed(notebook, output, page.mouse.click, *notebook.aim(plot, point)))
            if screenshots:
                output.screenshot(path=Path(screenshots) / f"sun-{name}-clicked.png")
            print(f"{name}: first drawing {first:.2f} s; click {statistics.median(clicks):.2f} s", end=" ")
            print(f"(median of {len(clicks)}, slowest {max(clicks):.2f} s; {len(points)} points)", flush=True)
        time_review(notebook, len(cells))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
