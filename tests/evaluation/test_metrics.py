"""Properties of the metrics, on seeded random cases."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from zsl_nb.evaluation.metrics import Outcomes, confusion_matrix, per_class_top1

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@st.composite
def problems(draw):
    seen, unseen = draw(st.integers(1, 5)), draw(st.integers(1, 5))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    y = np.append(np.arange(seen + unseen), rng.integers(seen + unseen, size=draw(st.integers(0, 40))))
    return rng.integers(5, size=(len(y), seen + unseen)).astype(float), y, np.arange(seen + unseen) >= seen  # with ties


@seeded
@given(problems())
def test_top1_is_mean_recall_and_ignores_class_size(problem):
    scores, y, _ = problem
    predicted = scores.argmax(1)
    expected = pytest.approx(100 * recall_score(y, predicted, average="macro"))
    doubled = np.append(np.arange(len(y)), np.flatnonzero(y == 0))
    counts = confusion_matrix(y, predicted, scores.shape[1])
    assert per_class_top1(y, predicted) == expected
    assert per_class_top1(y[doubled], predicted[doubled]) == expected
    assert 100 * (counts.diagonal() / counts.sum(1)).mean() == expected


@seeded
@given(problems())
def test_curve_is_what_shifting_the_scores_gives(problem):
    scores, y, unseen = problem
    for offset, U, S in zip(*Outcomes.of(scores, y, unseen).curve(), strict=True):
        predicted = (scores + offset * unseen).argmax(1)
        expected = [per_class_top1(y[group], predicted[group]) for group in (unseen[y], ~unseen[y])]
        np.testing.assert_allclose([U, S], expected, atol=1e-9)


@seeded
@given(problems(), st.integers(-9, 9))
def test_area_ignores_calibration(problem, offset):
    scores, y, unseen = problem
    area = Outcomes.of(scores, y, unseen).area()
    assert -1e-9 <= area <= 100 + 1e-9 and Outcomes.of(3 * scores + offset * unseen, y, unseen).area() == pytest.approx(
        area
    )
