import numpy as np
import pytest
from scipy.stats import norm

from engine.plots.cutoffs import Marginal, cutoffs


def test_equal_spreads_part_where_the_textbook_says():
    marginal = Marginal(np.array([0.8, 0.2]), np.array([10.0, 16.0]), np.array([2.0, 2.0]))
    (cut,), error = cutoffs(marginal, -100, 100)
    value = 13 + 4 * np.log(4) / 6
    assert (cut.value, cut.below, cut.above) == (pytest.approx(value), 0, 1)
    assert (cut.rises, cut.falls) == pytest.approx((norm.sf(value, 10, 2), norm.cdf(value, 16, 2)))
    assert error == pytest.approx(0.8 * cut.rises + 0.2 * cut.falls)


def test_identical_components_have_no_cutoff():
    assert cutoffs(Marginal(np.array([0.7, 0.3]), np.zeros(2), np.ones(2)), -9, 9) == (
        [],
        pytest.approx(0.3),
    )


@pytest.mark.parametrize("seed", range(12))
def test_cutoffs_and_errors_agree_with_a_fine_grid_in_any_units(seed):
    rng = np.random.default_rng(seed)
    k, unit, offset = rng.integers(2, 7), 10.0 ** rng.integers(-9, 9), rng.integers(10**6)
    weights, means, deviations = rng.dirichlet([3] * k), rng.normal(0, 4, k), rng.uniform(0.3, 3, k)
    xs, step = np.linspace(-40, 40, 80_001, retstep=True)
    densities = weights[:, None] * norm.pdf(xs, means[:, None], deviations[:, None])
    winners = norm.logpdf(xs, means[:, None], deviations[:, None]) + np.log(weights)[:, None]
    changes = np.flatnonzero(np.diff(winners.argmax(axis=0)))
    marginal = Marginal(weights, (means + offset) * unit, deviations * unit)
    found, error = cutoffs(marginal, (offset - 40) * unit, (offset + 40) * unit)
    assert [cut.value / unit - offset for cut in found] == pytest.approx(xs[changes], abs=2 * step)
    assert error == pytest.approx(1 - densities.max(axis=0).sum() * step, abs=1e-5)
