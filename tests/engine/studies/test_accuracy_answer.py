"""The sample size that a typed model's study answers, against exact coverage at larger sizes."""

import math

import numpy as np
import pytest
from scipy.stats import binom, gamma, norm

from engine.studies.accuracy import sentences, study
from engine.studies.accuracy.guarantee import guaranteeing
from engine.studies.accuracy.records import Plan, Results
from engine.work import finish
from engine.work.processes import ProcessPool
from tests.engine.studies.accuracy_models import BLENDS, at_truth, least_for_good, subject

pytestmark = pytest.mark.slow


def goal(name, texts, iterations=None, **settings):
    plan = Plan(texts, 10, 10, 100, 500, iterations=iterations, **settings)
    truth, outlook = at_truth(name, *texts, iterations=iterations)
    needed = finish(guaranteeing(truth, outlook, plan, ProcessPool(__name__, 1)))
    results = Results(plan, truth.names, truth.fields, outlook, needed=needed)
    return needed, " ".join(sentences.answer(results))


def proportion(y, n):
    return y / n


def test_the_bounds_size_is_not_enough_for_a_proportion():
    needed, words = goal("proportion", ("1/2",), margin=0.1)
    assert (needed.by_bound, needed.basis) == (97, "exact")
    assert needed.n == least_for_good(proportion, 0.5, 0.5, 0.1, 0.95, range(1, 1000)) > 98
    assert f"n = {needed.n - 1} gives only 94." in words


@pytest.mark.parametrize("seed", range(12))
def test_every_larger_size_meets_the_goal_and_the_one_before_does_not(seed):
    random = np.random.default_rng(seed)
    p, margin = round(random.beta(0.7, 0.7), 2), round(random.uniform(0.04, 0.2), 2)
    level = (0.8, 0.9, 0.95, 0.99)[seed % 4]
    name, chance, estimate = (
        ("proportion", p, proportion),
        ("moon", (2 + p) / 4, lambda y, n: np.maximum(4 * y / n - 2, -1)),
    )[seed % 3 == 0]
    margin *= 3 if name == "moon" else 1
    needed, _ = goal(name, (str(p),), margin=margin, level=level)
    sizes = range(1, 2 * needed.n + 100)
    assert needed.n == least_for_good(estimate, chance, p, margin, level, sizes)


@pytest.mark.parametrize("seed", range(3))
def test_a_simulated_answer_for_counts_is_safe_and_near_the_least(seed):
    # Of three outcomes, c depends on one count alone, so it moves in whole jumps.
    needed, _ = goal("fast-and-slow", ("0.7", "0.2"), margin=0.012, seed=seed)
    least = least_for_good(proportion, 0.7, 0.7, 0.012, 0.95, range(5400, 6000))
    assert needed.basis == "simulated" and needed.interval[0] <= least <= needed.n < 1.12 * least


@pytest.mark.parametrize(("margin", "level"), [(0.05, 0.95), (0.1, 0.99), (0.01, 0.8)])
def test_a_simulated_answer_for_continuous_values_is_safe_and_near_the_least(margin, level):
    needed, _ = goal("lifetimes", ("0.2",), margin=margin, level=level)
    n = np.arange(1, 5000)
    ends = [gamma.cdf(n / (0.2 + side * margin), n, scale=5) for side in (-1, 1)]
    least = n[ends[0] - ends[1] < level].max() + 1
    assert needed.by_bound <= least <= needed.n < 1.2 * least


def blend_share(name, t, margin, n):
    """The likelihood is concave in the blend, so the score's sign places the estimate."""
    power, (a, b) = 1 + (name == "square"), np.transpose(BLENDS[name][1]) / 12
    p = a * t**power + b * (1 - t**power)
    y0, y1 = (np.arange(binom.ppf(1e-9, n, q), binom.isf(1e-9, n, q) + 1) for q in p[:2])
    y = np.array(np.broadcast_arrays(y0[:, None], y1, n - y0[:, None] - y1))
    chances = binom.pmf(y[0], n, p[0]) * binom.pmf(y[1], n - y[0], p[1] / (1 - p[0]))
    for side in (1, -1):
        if (end := t + side * margin) > 0:
            score = np.tensordot((a - b) / (b + (a - b) * end**power), y, 1)
            chances *= side * score <= 1e-9
    return chances.sum()


@pytest.mark.parametrize(
    ("name", "t", "margin", "level"),
    [("blend", 0, 0.3, 0.95), ("square", 0.11, 0.1, 0.9), ("square", 0.5, 0.2, 0.95)],
)
def test_where_estimates_pile_up_on_the_boundary_the_answer_still_holds(name, t, margin, level):
    n = goal(name, (str(t),), margin=margin, level=level)[0].n
    sizes = [*range(n, n + 8), *np.linspace(n, 2 * n, 8).astype(int)]
    assert min(blend_share(name, t, margin, size) for size in sizes) >= level


def test_on_the_boundary_the_size_is_searched_for():
    needed, _ = goal("moon", ("-1",))
    # Half the estimates are -1 itself, so only the upper tail misses.
    n = np.arange(1, 10_000)
    shares = binom.cdf(np.floor(n * 1.05 / 4 + 1e-9), n, 0.25)
    assert needed.by_bound is None and needed.n == n[shares < 0.95].max() + 1


def test_past_what_can_be_checked_the_answer_is_only_approximate():
    needed, words = goal("lifetimes", ("0.2",), margin=0.001)
    assert needed.by_bound == math.ceil((norm.ppf(0.975) * 200) ** 2) < needed.n
    assert "you need about n =" in words and "too large to check" in words


def test_goals_that_no_size_meets_name_their_cause():
    assert "cannot identify a" in goal("ridge", ("0.8", "0.3", "0.7"))[1]
    assert "limit does not" in goal("moon", ("1/2",), iterations=1)[1]
    for iterations in (None, 3):
        assert "never moves" in goal("stuck", ("0.7",), iterations)[1]


def test_the_steps_that_are_enough_are_so_for_the_slowest_parameter():
    plan = Plan(("0.7", "0.2"), 1000, 1000, 1000, 1000, margin=0.1)
    results = finish(study.study(subject("fast-and-slow"), plan, workers=1))
    sources = results.error_sources
    steps = sources.enough_for_all
    assert sources.enough[0] == 1 and f"after {steps} iterations" in sentences.enough_steps(results)
    y1, y2, _ = np.random.default_rng(0).multinomial(1000, [0.56, 0.14, 0.3], 4000).T
    a, limit, errors = 0.9, np.maximum(1 - 4 * y2 / (y1 + y2), 0), []
    for _ in range(steps):
        x1 = y1 * a / (a + 3)
        a = x1 / (x1 + y2)
        errors.append(np.sqrt(np.mean((a - limit) ** 2)))
    assert errors[-1] < 0.115 * sources.sampling[1] < errors[len(errors) // 2]


def test_no_number_of_steps_is_called_enough_beside_a_call_for_more():
    plan = Plan(("1/2",), 5, 5, 5, 100, iterations=2, margin=0.01)
    results = finish(study.study(subject("moon"), plan, workers=1))
    assert "limit does" in sentences.answer(results)[1] and not sentences.enough_steps(results)
