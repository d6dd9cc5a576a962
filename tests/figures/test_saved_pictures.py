"""A git host shows a saved PNG, and not plotly's JSON."""

import json
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "nbs" / "figures").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_saved_figure_has_a_png(path):
    cells = json.loads(path.read_text("utf-8"))["cells"]
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    figures = [data for data in outputs if "application/vnd.plotly.v1+json" in data]
    assert all("image/png" in data for data in figures), "Run python .ci/pictures.py"
