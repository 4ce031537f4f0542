"""Simulated values are hidden in the way that a column's own cells suggest."""

import numpy as np
import pytest

from engine.symbolic.numeric.coarsening import coarsened
from engine.symbolic.statements.sheet import cell_ends

INF = np.inf


def shown(cells, values, rows=None):
    ends = np.transpose([cell_ends(cell) for cell in cells])
    rows = np.arange(len(values)) % len(cells) if rows is None else np.array(rows)
    random = np.random.default_rng(0)
    return np.transpose(coarsened(np.array(values, float), ends, np.ones(len(cells)), rows, random))


@pytest.mark.parametrize(
    ("cells", "values", "expected"),
    [
        (["0 to 1", "1 to 2", ">2"], [1.5, 7, -3], [[1, 2], [2, INF], [-INF, 0]]),
        (["<0", "2", "5"], [3, -1, 0.5], [[3, 3], [-INF, 0], [0.5, 0.5]]),
        (["1", "2", ">=3"], [4, 3, 1], [[3, INF], [3, INF], [1, 1]]),
        (["<10", ">14", "<18"], [12, 12, 12], [[10, INF], [-INF, 14], [-INF, 18]]),
        (["1", "", "3"], [2, 2, 2], [[2, 2], [np.nan, np.nan], [2, 2]]),
    ],
)
def test_bins_limits_inspections_and_gaps(cells, values, expected):
    assert shown(cells, values) == pytest.approx(np.array(expected, float), nan_ok=True)


def test_an_event_is_censored_at_a_later_rows_time():
    low, high = shown([">1", "2", ">3", "4", ">5"], [9] * 2000, [1] * 2000).T
    assert (high == INF).all()
    # Of the three rows still at risk at 3, one is censored there.
    assert np.mean(np.isclose(low, 3)) == pytest.approx(1 / 3, abs=0.03)
    assert np.mean(np.isclose(low, 5)) == pytest.approx(2 / 3, abs=0.03)
