"""Add a PNG to each saved plotly figure that lacks one, since a git host shows only that.

It needs `chromium` on the PATH, and a Korean font for the built-in data's names.
"""

import base64
import io
import shutil
from pathlib import Path

import nbformat
from PIL import Image
from playwright.sync_api import sync_playwright
from plotly.offline import get_plotlyjs

NBS = Path(__file__).resolve().parent.parent / "nbs"
PLOTLY = "application/vnd.plotly.v1+json"


def picture(page, figure):
    """The figure as a PNG in base64, with few colours to keep the notebook small."""
    page.evaluate(
        "async ({data, layout}) => { Plotly.purge('plot'); await Plotly.newPlot('plot', data, layout) }", figure
    )
    image = Image.open(io.BytesIO(page.locator(".main-svg").first.screenshot())).convert("RGB")
    image.quantize(128, Image.Quantize.MAXCOVERAGE).save(file := io.BytesIO(), "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def add_pictures(page, path):
    notebook = nbformat.read(path, nbformat.NO_CONVERT)
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    if bare := [data for data in outputs if PLOTLY in data and "image/png" not in data]:
        for data in bare:
            data["image/png"] = picture(page, data[PLOTLY])
        nbformat.write(notebook, path)
        print(path.relative_to(NBS))


if __name__ == "__main__":
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content("<div id='plot' style='width: 760px'></div>")
        page.add_script_tag(content=get_plotlyjs())
        for path in sorted((NBS / "figures").glob("*.ipynb")):
            add_pictures(page, path)
