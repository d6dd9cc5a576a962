"""Which runs count as one setup, and what the comparison shows."""

import pandas as pd
import pytest

from zsl_nb.explore.runs_explorer import runs_table
from zsl_nb.figures.runs import runs_figure, setup_names
from zsl_nb.runs.published import published_figures
from zsl_nb.runs.summaries import half_width

SAME = {
    "dataset": "CUB",
    "method": "eszsl",
    "settings": "",
    "fingerprint": "aaaa",
    "code": "bbbb",
    "transductive": False,
}
MEASURES = ["zsl", "unseen", "seen", "H", "ausuc", "ece", "fit_seconds"]


def three_runs(**last):
    runs = pd.DataFrame([SAME | {"seed": 0}, SAME | {"seed": 1}, SAME | {"seed": 2} | last])
    return runs.assign(**dict.fromkeys(MEASURES, [10.0, 20.0, 90.0]))


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"dataset": "FLO"}, "FLO"),
        ({"settings": "ridge=1"}, "ridge=1"),
        ({"fingerprint": "cccc"}, "data cccc"),
        ({"code": "dddd"}, "code dddd"),
        ({"transductive": True}, "transductive"),
        ({"seed": 1}, "repeat 2"),
    ],
)
def test_unlike_runs_are_never_averaged(change, word):
    runs = three_runs(**change)
    lines, figure = runs_table(runs.assign(setup=setup_names(runs))), runs_figure(runs)
    assert lines["H"].tolist() == figure.data[1].x.tolist() == [90, 15]
    assert word in lines["name"].iloc[0] and word in figure.layout.yaxis.ticktext[0]


def test_transductive_is_said_even_with_nothing_to_compare():
    for runs in three_runs(), three_runs().assign(setup="Mine"):
        assert "transductive" in runs_figure(runs.assign(transductive=True)).layout.yaxis.ticktext[0]


def test_intervals_are_those_of_the_tables():
    runs = three_runs()
    assert runs_figure(runs).data[1].error_x.array == pytest.approx([half_width(runs["zsl"])])
    by_split = runs_figure(runs.assign(setup="ESZSL", split=[0, 0, 1])).data[1]
    assert by_split.error_x.array == pytest.approx([half_width(pd.Series([15.0, 90.0]))])


def test_published_figures_stand_below_the_measured_ones():
    published = published_figures("CUB")
    figure = runs_figure(three_runs(), published, narrow=True)
    measured, others = figure.data[-2:]
    assert max(measured.y) < figure.layout.shapes[0].y0 < min(others.y) and len(others.y) == len(published)
    assert pd.Series(others.x).dropna().is_monotonic_decreasing
