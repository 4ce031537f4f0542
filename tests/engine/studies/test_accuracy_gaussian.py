"""The accuracy study of Gaussian mixtures, where far-apart groups make the answers known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from engine.mixture.records import Mixture
from engine.studies.accuracy import gaussian, sentences
from engine.studies.accuracy.crew import Crew
from engine.studies.accuracy.plans import PlanError
from engine.work import finish


def pair(apart):
    """Unequal units, a large offset, and components out of canonical order."""
    means = np.array([[1e6 + 10 * apart, 0], [1e6, 0]])
    return Mixture(np.array([0.3, 0.7]), means, np.tile(np.diag([100, 1e-4]), (2, 1, 1)))


def recovery(apart, n, samples, ks=(1, 2, 3), workers=1, **settings):
    plan = replace(gaussian.default_plan(pair(apart), "EEI", 100), samples=samples, **settings)
    truth = gaussian.read_truth(pair(apart), plan.truth)
    with Crew(workers) as crew:
        return finish(gaussian.sweep_recovery(truth, "EEI", np.array(n), ks, plan, crew)), plan


def test_far_groups_are_as_good_as_labelled():
    found, plan = recovery(12, [100, 400], 60, ks=(2,))
    known = np.sqrt(np.array([0.21, (1 / 0.3 + 1 / 0.7) / 2]) / [[100], [400]])
    assert found.bound[:, :2] == pytest.approx(known)
    assert (abs(found.rmse[:, :2] - known) < 2 * found.rmse_margin[:, :2]).all()
    assert found.rmse[:, 2] == pytest.approx(1 / np.sqrt([200, 800]), rel=0.25)
    assert found.rand == pytest.approx(1) and found.best_rand == pytest.approx(1)
    for margin, basis in ((0.25, "measured"), (0.02, "extrapolated")):
        needed = gaussian.needed(found, replace(plan, margin=margin))
        assert needed.basis == basis
        assert needed.n == pytest.approx(1.96**2 / 0.3 / margin**2, rel=0.3)


def test_overlap_limits_the_rand_index_and_bic_needs_data():
    found, plan = recovery(2.5, [20, 1000], 12)
    cut = 1.25 + math.log(0.7 / 0.3) / 2.5
    table = np.array([[0.7], [0.3]]) * [norm.cdf([cut, -cut]), norm.cdf([cut - 2.5, 2.5 - cut])]
    rows, columns = (table.sum(1) ** 2).sum(), (table.sum(0) ** 2).sum()
    best = ((table**2).sum() - rows * columns) / ((rows + columns) / 2 - rows * columns)
    assert found.best_rand == pytest.approx(best, abs=0.02)
    assert found.rand[1] == pytest.approx(best, abs=0.04)
    assert found.right_k[0] < 0.7 and found.right_k[1] == 1
    # Wilson's interval for 12 of 12.
    assert found.right_k_low[1] == pytest.approx(12 / (12 + 1.96**2), abs=1e-4)
    assert sentences.choice_of_k(found, plan).endswith("from n = 1,000.")


def test_stopping_early_costs_accuracy():
    limit, start = (recovery(2.5, [3000], 4, (2,), iterations=k)[0] for k in (None, 0))
    assert start.rmse[0, 1] > 2 * limit.rmse[0, 1]


def test_workers_do_not_change_the_results():
    alone, shared = (recovery(4, [30, 60], 3, workers=workers)[0] for workers in (1, 2))
    assert np.array_equal(alone.rmse, shared.rmse) and np.array_equal(alone.rand, shared.rand)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (("0", "1; 1", "0; 0", "1; 1"), "Spread must be above 0"),
        (("1", "1; -1", "0; 0", "1; 1"), "Weights must be above 0"),
        (("1", "1; 1", "0", "1; 1"), "Mean 1 takes 2 numbers"),
        (("1", "1; 1", "0; 0", "1; x"), "Mean 2 must be a number"),
    ],
)
def test_bad_truth(truth, message):
    with pytest.raises(PlanError, match=message):
        gaussian.read_truth(pair(3), truth)


def test_sizes_past_the_limits_are_refused():
    plan = gaussian.default_plan(pair(3), "EEI", 100)
    for change in ({"first": 3}, {"last": 10**7}):
        with pytest.raises(PlanError, match="from 4 to 2,500,000"):
            finish(gaussian.study(pair(3), "EEI", replace(plan, **change)))
