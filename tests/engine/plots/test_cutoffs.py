from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.stats import norm

from engine.families.mixture import Mixture
from engine.plots.cutoffs import cutoffs


def normals(weights, means, deviations):
    return Mixture(np.array(weights), np.c_[means], np.square(deviations)[:, None, None])


def test_equal_spreads_part_where_the_textbook_says():
    (cut,), error = cutoffs(normals([0.8, 0.2], [10.0, 16], [2.0, 2]), 0)
    value = 13 + 4 * np.log(4) / 6
    assert (cut.value, cut.below, cut.above) == (pytest.approx(value, abs=1e-4), 0, 1)
    shares = (norm.sf(value, 10, 2), norm.cdf(value, 16, 2))
    assert (cut.rises, cut.falls) == pytest.approx(shares, abs=1e-5)
    assert error == pytest.approx(0.8 * cut.rises + 0.2 * cut.falls)


def test_identical_components_have_no_cutoff():
    assert cutoffs(normals([0.7, 0.3], [0.0, 0], [1.0, 1]), 0) == (
        [],
        pytest.approx(0.3, abs=0.002),
    )


def test_a_wide_group_takes_one_tail_only():
    (cut,), _ = cutoffs(normals([0.3, 0.7], [2.0, 0], [2.0, 0.4]), 0)
    assert (cut.below, cut.above) == (1, 0) and 0.5 < cut.value < 1.5


def test_groups_far_apart_are_parted_between_them_and_joined_ones_not_at_all():
    mixture = normals([0.5, 0.48, 0.02], [0.0, 5, 100], [1.0, 1, 1])
    (cut,), error = cutoffs(mixture.joined([0, 0, 1]), 0)
    assert 20 < cut.value < 85 and error < 1e-12


@pytest.mark.parametrize("seed", range(12))
def test_no_other_cutoffs_err_less_in_any_units(seed):
    rng = np.random.default_rng(seed)
    unit, offset = 10.0 ** rng.integers(-9, 9), rng.integers(10**6)
    weights, means = rng.dirichlet([3] * 3), np.sort(rng.normal(0, 4, 3))
    deviations = rng.uniform(0.3, 3, 3)
    below = weights * norm.cdf(np.linspace(-20, 20, 300)[:, None], means, deviations)
    a, b = np.array(list(combinations_with_replacement(range(300), 2))).T
    least = 1 - (below[a, 0] + below[b, 1] - below[a, 1] + weights[2] - below[b, 2]).max()
    _, error = cutoffs(normals(weights, (means + offset) * unit, deviations * unit), 0)
    assert least - 2e-3 < error < least + 5e-4
