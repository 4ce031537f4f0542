"""The accuracy study of typed models, against brute force and closed forms."""

import csv
import math
import multiprocessing
import threading
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import binom, chi2, multinomial

from engine.em.driver import run_em
from engine.studies.accuracy import sentences, study
from engine.studies.accuracy.error_sources import comparing_errors, measuring_convergence
from engine.studies.accuracy.export import write_csv
from engine.studies.accuracy.records import Plan
from engine.studies.accuracy.rounded import rounded_data, sweep_rounded
from engine.work import finish, processes
from engine.work.processes import ProcessPool
from tests.engine.studies.accuracy_models import at_truth, sampled, subject
from tests.engine.studies.test_accuracy_command import moon_iterate

pytestmark = pytest.mark.slow
ALONE = ProcessPool(__name__, 1)


def default_plan(name):
    return next(filter(None, study.study(subject(name), workers=1))).plan


def abo_chances(p, q):
    r = 1 - p - q
    return np.array([p * p + 2 * p * r, q * q + 2 * q * r, r * r, 2 * p * q])


def gene_counting(counts):
    """ABO's EM as the textbooks write it, on rows of counts."""
    (a, b, _, ab), n = counts.T, counts.sum(1)
    p = q = np.full(len(counts), 1 / 3)
    for _ in range(3000):
        r = np.maximum(1 - p - q, 1e-300)
        p, q = ((own + ab + own * f / (f + 2 * r)) / (2 * n) for own, f in ((a, p), (b, q)))
    return np.column_stack([p, q])


def test_enumeration_equals_brute_force():
    n, truth = 7, np.array([0.3, 0.2])
    counts = np.array([c for c in product(range(n + 1), repeat=4) if sum(c) == n])
    chances, errors = multinomial.pmf(counts, n, abo_chances(*truth)), gene_counting(counts) - truth
    found = sampled("abo", ("0.3", "0.2"), [n])
    assert found.exact.all() and not found.rmse_margin.any()
    # The textbook loop is still 1e-4 from the few limits that it nears sublinearly.
    assert found.bias[0] == pytest.approx(chances @ errors, abs=5e-6)
    assert found.rmse[0] == pytest.approx(np.sqrt(chances @ errors**2), abs=5e-6)


@pytest.mark.parametrize("n", [1, 12, 150])
def test_every_set_has_its_multinomial_probability(n):
    truth, _ = at_truth("abo", "0.3", "0.01")
    tallies, weights = truth.outcomes.every_set(n)
    assert len(np.unique(tallies, axis=0)) == len(tallies) <= 2 * truth.outcomes.likely_sets(n)
    assert weights == pytest.approx(multinomial.pmf(tallies, n, abo_chances(0.3, 0.01)), rel=1e-9)


def test_monte_carlo_agrees_with_the_bound_and_its_bands_tighten():
    few, many = (sampled("abo", ("0.3", "0.2"), [5000], samples) for samples in (400, 10_000))
    at, step = np.array([0.3, 0.2]), 1e-6 * np.eye(2)
    slopes = np.array([abo_chances(*at + h) - abo_chances(*at - h) for h in step]) / 2e-6
    bound = np.sqrt(np.linalg.inv(slopes / abo_chances(*at) @ slopes.T).diagonal() / 5000)
    assert not many.exact.any() and many.samples[0] == 10_000
    assert many.bound[0] == pytest.approx(bound, rel=1e-6)
    assert (abs(many.rmse - bound) < 1.7 * many.rmse_margin).all()
    assert (abs(many.coverage - 0.95) < 1.7 * many.coverage_margin).all()
    assert many.rmse_margin[0] == pytest.approx(1.96 * bound / math.sqrt(20_000), rel=0.1)
    assert few.bias_margin / many.bias_margin == pytest.approx(5, rel=0.15)


def test_a_normal_sample_has_its_known_moments():
    n, found = 8, sampled("normal", ("1000000", "2"), [8], 4000)
    mean_root = chi2.expect(np.sqrt, (n - 1,)) / math.sqrt(n)
    assert (abs(found.bias[0] - [0, 2 * mean_root - 2]) < 1.7 * found.bias_margin[0]).all()
    assert abs(found.rmse[0, 0] - 2 / math.sqrt(n)) < 1.7 * found.rmse_margin[0, 0]
    assert found.bound[0] == pytest.approx([2 / math.sqrt(n), 2 / math.sqrt(2 * n)], rel=1e-6)


def test_degenerate_fits_are_counted_not_averaged():
    found = sampled("normal", ("1000000", "2"), [1, 5], 50)
    assert found.failed.tolist() == [1, 0] and np.isnan(found.rmse[0]).all()
    assert "100% of fits degenerated" in sentences.sampling_caveats(found)[0]


def test_censoring_costs_information():
    # The example's reverse Kaplan-Meier law: of 7, 5 and 3 at risk, 1, 1 and 3 are censored.
    ends, chances = np.array([2.5, 4, 6]), np.array([1 / 8, 7 / 48, 35 / 48])
    bound = 0.2 / math.sqrt(400 * chances @ (1 - np.exp(-0.2 * ends)))
    found = sampled("censored-lifetimes", ("0.2",), [400], 500)
    assert found.bound[0, 0] == pytest.approx(bound, rel=1e-6)
    assert abs(found.rmse[0, 0] - bound) < 1.7 * found.rmse_margin[0, 0]


@pytest.mark.parametrize(
    ("name", "texts", "n"),
    [
        ("hasselblad", ("0.4", "1", "4"), 150),
        ("two-coins", ("0.8", "0.5"), 12),
        ("widows", ("0.1", "1"), 40),
        ("peppered-moths", ("0.07", "0.19"), 15),
        ("inbreeding", ("0.4", "0.1"), 25),
    ],
)
def test_batches_reach_the_limits_of_single_plain_runs(name, texts, n):
    truth, _ = at_truth(name, *texts)
    data = truth.model.problem().sample(truth.point, n, np.random.default_rng(1), 12)
    fits = finish(truth.fitting(data, None))
    for row, point in enumerate(truth.point + fits.errors):
        problem = truth.model.problem(data.select(row))
        trace = finish(run_em(problem, problem.start, step_limit=3000))
        (end,), _ = truth.relabelling.applied(trace.iterates[-1:])
        assert point == pytest.approx(end, abs=1e-7 if trace.converged else 1e-2)


@pytest.mark.parametrize("seed", range(6))
def test_rounded_counts_are_whole_and_follow_the_papers_rule(seed):
    p, q = (
        Fraction(int(k), 41 if seed % 2 else 10**13)
        for k in np.random.default_rng(seed).integers(1, 20 if seed % 2 else 5 * 10**12, 2)
    )
    truth, _ = at_truth("abo", str(p), str(q))
    n, r = np.arange(1, 300), 1 - p - q
    counts = rounded_data(truth, n).counts
    assert (counts >= 0).all() and (counts.sum(1) == n).all()
    for size, found in zip(n.tolist(), counts.tolist(), strict=True):
        aa, ao, bb, bo, oo = (round(size * c) for c in (p * p, 2 * p * r, q * q, 2 * q * r, r * r))
        if (rest := size - aa - ao - bb - bo - oo) >= 0:
            assert found == [aa + ao, bb + bo, oo, rest]


def test_rounded_estimates_are_maxima_inside_their_envelope():
    truth, outlook = at_truth("widows", "0.6", "1.1")
    n = np.arange(50, 400)
    found = finish(sweep_rounded(truth, outlook, n, None, ALONE))
    scaled = (found.estimates - [0.6, 1.1]) * n[:, None]
    assert np.array([scaled.min(0), scaled.max(0)]) == pytest.approx(
        np.array([found.low, found.high]), abs=1e-6
    )
    data = rounded_data(truth, n[-1:]).select(0)

    def loss(at):
        poisson = (
            np.exp(-at[1]) * at[1] ** data.values / [math.factorial(int(x)) for x in data.values]
        )
        return -data.counts @ np.log(at[0] * (data.values == 0) + (1 - at[0]) * poisson)

    best = minimize(loss, [0.5, 1], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-13})
    assert found.estimates[-1] == pytest.approx(best.x, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("two-coins", ("0.2", "0.8")),
        ("hasselblad", ("0.3", "6", "1")),
        ("latent", ("0.3", "0.9", "0.1")),
        ("three-rates", ("0.2", "0.3", "10", "30", "1")),
    ],
)
def test_labels_opposite_to_the_starts_are_swapped_back(name, texts):
    _, outlook = at_truth(name, *texts)
    assert outlook.unlimited == pytest.approx(outlook.truth, abs=1e-7)
    assert "Swapped labels" in outlook.notes[0]
    found = sampled(name, texts, [20_000], 200)
    assert found.swapped[0] == 1
    assert found.rmse == pytest.approx(found.bound, rel=0.2)
    assert found.coverage == pytest.approx(0.95, abs=0.06)


@pytest.mark.parametrize(("name", "texts"), [("widows", ("0.6", "1")), ("abo", ("0.2", "0.3"))])
def test_unlike_components_are_never_swapped(name, texts):
    truth, outlook = at_truth(name, *texts)
    assert not len(truth.relabelling.twins) and not outlook.notes


def test_a_ridge_has_no_bound_but_its_identified_parameter_has():
    texts = ("0.8", "0.3", "0.7")
    _, outlook = at_truth("ridge", *texts)
    assert outlook.identified.tolist() == [False, False, True]
    assert outlook.deviations == pytest.approx([np.nan, np.nan, math.sqrt(0.21)], nan_ok=True)
    assert "cannot identify a, b" in outlook.notes[0]


def test_swapped_labels_are_recognised_and_named_beside_a_large_offset():
    _, outlook = at_truth("offset", "0.3", "1000000004.5", "1000000000.5", "1")
    assert "Swapped labels (w = 0.7, a = 1000000000.5, b = 1000000004.5" in outlook.notes[0]


def test_the_weight_of_equal_components_has_no_bound():
    _, outlook = at_truth("hasselblad", "0.4894", "1.5", "1.5")
    assert np.isnan(outlook.deviations).all() and outlook.identified.tolist() == [False, True, True]


def test_equal_coins_have_no_bound():
    _, outlook = at_truth("two-coins", "0.5", "0.5")
    assert outlook.identified.all() and np.isnan(outlook.deviations).all()
    assert "next to no information" in outlook.notes[0]


def test_moons_sources_of_error_and_bits():
    truth, outlook = at_truth("moon", "1/2")
    plan = Plan(("1/2",), 10, 10, 100, 100)
    found = finish(comparing_errors(truth, outlook, plan, ALONE))
    y1 = np.arange(26, 100)
    errors = [
        [float(moon_iterate(y, 100, k)) - (y / 25 - 2) for y in y1.tolist()] for k in range(5)
    ]
    expected = np.sqrt(np.square(errors) @ binom.pmf(y1, 100, 5 / 8))
    assert found.iteration[:5, 0] == pytest.approx(expected, rel=0.1)
    assert found.rounding == pytest.approx([54 / 103 - 0.5])
    assert found.sampling == pytest.approx([math.sqrt(0.0375)])
    assert found.enough.tolist() == [3]
    convergence = finish(measuring_convergence(truth, plan))
    assert convergence.bits[10:12] == pytest.approx([23.867, 26.220], abs=1e-3)
    assert convergence.iterations[24] == 11


def test_results_depend_neither_on_workers_nor_on_other_sizes(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_BEFORE_START", 0)
    helped = []
    perform = processes.Child.run
    monkeypatch.setattr(processes.Child, "run", lambda *a: helped.append(1) or perform(*a))
    texts, n = ("0.6", "1.1"), [40, 90, 200, 500]
    truth, outlook = at_truth("widows", *texts)
    before = set(multiprocessing.active_children())
    with ProcessPool(__name__, 3) as team:
        while not helped:
            finish(sweep_rounded(truth, outlook, np.arange(50, 1500), 3, team))
        helped.clear()
        plan = Plan(texts, 40, 500, 40, 300)
        shared = finish(study.sweep_sampled(truth, outlook, np.array(n), plan, team))
    assert helped and set(multiprocessing.active_children()) == before
    alone, one = sampled("widows", texts, n, 300), sampled("widows", texts, [200], 300)
    for name in ("bias", "rmse", "coverage", "rmse_margin"):
        assert np.array_equal(getattr(shared, name), getattr(alone, name))
        assert np.array_equal(getattr(one, name)[0], getattr(alone, name)[2])
    assert not np.array_equal(one.rmse, sampled("widows", texts, [200], 300, seed=1).rmse)


def test_closing_a_study_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_BEFORE_START", 0)
    model = subject("hasselblad")
    plan = default_plan("hasselblad")
    before = set(multiprocessing.active_children()), threading.active_count()
    snapshots = study.study(model, plan, workers=3)
    next(found for found in snapshots if found and found.needed.settled)
    snapshots.close()
    assert (set(multiprocessing.active_children()), threading.active_count()) == before


def test_a_new_goal_keeps_the_sweeps_and_the_csv_holds_them_all(tmp_path):
    moon = subject("moon")
    plan = replace(default_plan("moon"), first=100, last=120)
    first = finish(study.study(moon, plan, workers=1))
    second = finish(study.study(moon, replace(plan, margin=0.1), first, workers=1))
    assert plan.truth == ("0.52",) and second.progress == 1
    assert second.rounded is first.rounded and second.sampled is first.sampled
    assert first.needed.n / second.needed.n == pytest.approx(4, rel=0.03)
    finish(write_csv(tmp_path / "all.csv", second))
    rows = list(csv.DictReader((tmp_path / "all.csv").open(encoding="utf-8")))
    assert {row["study"] for row in rows} == {"rounded", "sampled", "budget", "convergence"}
    keys = [(r["study"], r["n"], r["iterations"], r["parameter"], r["measure"]) for r in rows]
    assert len(set(keys)) == len(keys) and all(math.isfinite(float(row["value"])) for row in rows)


def test_the_default_truth_keeps_the_digits_that_matter_and_is_always_valid():
    assert float(default_plan("normal").truth[0]) == pytest.approx(1000001.375, abs=0.03)
    assert float(default_plan("all-censored").truth[0]) > 0
