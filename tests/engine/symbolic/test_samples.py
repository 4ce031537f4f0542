"""Cells in several independent samples, and categories that were never seen."""

from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import comb, sqrt

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from engine.studies.accuracy.model_truth import preparing
from engine.studies.accuracy.rounded import rounded_data
from engine.studies.iteration.algorithm import RunSettings
from engine.studies.iteration.model import ModelAlgorithm
from engine.symbolic.algebra.build import numeric_model
from engine.symbolic.model_file import model_text, parse_model
from engine.symbolic.numeric.block import apportioned
from engine.symbolic.script.writer import python_script
from engine.symbolic.spec import CheckSpec, ModelError
from engine.symbolic.steps.checks import check_formula
from engine.work import finish
from tests.engine.symbolic.audit import faults, run_script
from tests.engine.symbolic.hard_models import sampled, sampled_case
from tests.engine.symbolic.shared import derived, exactly, statuses
from tests.engine.symbolic.typed_models import cells

# Families of five children, found only if one is an albino.
ALBINISM = cells(
    {"p": 0.5},
    *(
        (count, f"{comb(5, k)}*p^{k}*(1-p)^{5 - k}")
        for k, count in enumerate(["unknown", 25, 23, 10, 1, 1])
    ),
)
RECAPTURE = parse_model("""
    parameters = { p = { start = 0.5 }, q = { start = 0.5 } }
    cells = { both = "p*q", first = "p*(1-q)", second = "(1-p)*q", neither = "(1-p)*(1-q)" }
    [observed]
    twice = { cells = ["both"], count = 30 }
    first_only = { cells = ["first"], count = 70 }
    second_only = { cells = ["second"], count = 45 }
    missed = { cells = ["neither"], count = "unknown" }
""")
# One sample sees p itself, and the other sees half of it added to a quarter.
POOLED = sampled(
    {"p": 0.5},
    direct=[(12, "p"), (28, "1-p")],
    mixed=[(27, "1/4", "p/2"), (33, "3/4-p/2")],
)


def two_tests():
    """Mantoux and Tine tests in a school and a sanatorium (Hui & Walter 1980)."""

    def population(ill, counts):
        results = product([("s", "(1-c)"), ("(1-s)", "c")], [("t", "(1-d)"), ("(1-t)", "d")])
        return [
            (count, f"{ill}*{first[0]}*{second[0]}", f"(1-{ill})*{first[1]}*{second[1]}")
            for count, (first, second) in zip(counts, results, strict=True)
        ]

    return sampled(
        {"u": 0.1, "v": 0.6, **dict.fromkeys("stcd", 0.9)},
        school=population("u", [14, 4, 9, 528]),
        sanatorium=population("v", [887, 31, 37, 367]),
    )


def test_a_truncated_binomial_has_its_estimate_and_error_and_is_proved():
    p = brentq(lambda p: 5 * p / (1 - (1 - p) ** 5) - 110 / 60, 0.01, 0.9, xtol=1e-15)
    q, seen = 1 - p, 1 - (1 - p) ** 5
    information = 60 * 5 * (seen - 5 * p * q**4) / (p * q * seen**2)
    height = np.log(binom.pmf(range(1, 6), 5, p) / seen) @ [25, 23, 10, 1, 1]
    derivation = derived(ALBINISM)
    found = derivation.findings
    assert found.estimate == pytest.approx([p], 1e-12) and round(p, 4) == 0.3088
    assert found.standard_errors == pytest.approx([information**-0.5], 1e-9)
    assert found.log_likelihood == pytest.approx(height, 1e-12)
    for key in ("m-step", "fixed-points", "estimate"):
        assert statuses(derivation, key)[0] == "proved"


def test_two_lists_give_petersens_estimate():
    found = derived(RECAPTURE).findings
    assert found.estimate == pytest.approx([30 / 75, 30 / 100], 1e-12)
    assert found.standard_errors == pytest.approx([sqrt(0.24 / 75), sqrt(0.21 / 100)], 1e-9)
    missed = numeric_model(RECAPTURE).problem().e_step(np.array(found.estimate))[-1]
    assert 145 + missed == pytest.approx(100 * 75 / 30)
    assert "proved" in statuses(derived(RECAPTURE), "estimate")
    assert exactly(found.em_map[0], p=Fraction(1, 2), q=Fraction(1, 2)) == Fraction(75, 145)


@pytest.mark.slow
def test_two_populations_give_the_published_error_rates():
    spec = two_tests()
    found = derived(spec).findings
    assert found.estimate == pytest.approx(
        [0.0268, 0.7168, 0.9661, 0.9688, 0.9933, 0.9841], abs=6e-5
    )
    assert found.standard_errors == pytest.approx(
        [0.0071, 0.0128, 0.0069, 0.0062, 0.0038, 0.0056], abs=6e-5
    )
    assert found.log_likelihood == pytest.approx(-1207.616749, abs=1e-6)
    school = replace(spec, cells=spec.cells[:8], observed=spec.observed[:4])
    school = replace(school, parameters=(spec.parameters[0], *spec.parameters[2:]))
    assert found.identifiable and derived(school).findings.identifiable is False


@pytest.mark.parametrize("spec", [ALBINISM, RECAPTURE, POOLED])
def test_the_script_and_the_file_keep_the_model(spec):
    found = derived(spec).findings
    *values, height = run_script(python_script(spec, True, found))[0][:-1]
    assert [float(line.split(" = ")[1]) for line in values] == pytest.approx(found.estimate, 1e-9)
    assert float(height.split(" = ")[1]) == pytest.approx(found.log_likelihood)
    assert parse_model(model_text(spec)) == spec


@pytest.mark.parametrize(
    ("spec", "kind", "target", "formula", "equal"),
    [
        (ALBINISM, "e-step", "x1", "n*(1-p)^5/(1-(1-p)^5)", True),
        (ALBINISM, "e-step", "x1", "n*(1-p)^5", False),
        (ALBINISM, "update", "p", "(y2+2*y3+3*y4+4*y5+5*y6)*(1-(1-p)^5)/(5*n)", True),
        (RECAPTURE, "m-step", "p", "(twice + first_only)/(n + missed)", True),
        (RECAPTURE, "m-step", "p", "(twice + first_only)/n", False),
        (POOLED, "e-step", "x4", "(n_mixed - y4)*2*p/(1+2*p)", True),
        (POOLED, "e-step", "x4", "(n - y4)*2*p/(1+2*p)", False),
    ],
)
def test_formulas_are_checked(spec, kind, target, formula, equal):
    verdict = check_formula(spec, True, CheckSpec(kind, target, formula))
    assert (verdict.equal, verdict.claim.status) == (equal, "proved")
    assert "these data" not in verdict.claim.statement


def test_iterates_are_exact_fractions():
    first, second, *_ = ModelAlgorithm(numeric_model(ALBINISM)).fractions(RunSettings())
    assert first[:2] == (Fraction(1, 2), Fraction(60, 31))
    assert second[0] == Fraction(110 * 31, 300 * 32)


def test_accuracy_keeps_each_samples_share():
    spec = sampled({"p": 0.5}, few=[(1, "p"), (2, "1-p")], many=[(2, "p"), (4, "1-p")])
    truth = finish(preparing(numeric_model(spec), ["0.3"]))
    drawn = truth.model.exact().sample(truth.point, 12, np.random.default_rng(0), 50).counts
    assert (drawn.reshape(-1, 2, 2).sum(-1) == [4, 8]).all()
    assert rounded_data(truth, np.array([30])).counts.tolist() == [[3, 7, 6, 14]]
    # Together the two samples are one binomial.
    found = finish(truth.enumerating(12, None))
    assert len(found.weights) == 5 * 9
    assert found.weights @ found.errors[:, 0] ** 2 == pytest.approx(0.21 / 12)
    assert finish(truth.looking_ahead(None)).deviations == pytest.approx([sqrt(0.21)])


def test_no_sample_shrinks_as_the_total_grows():
    n, shares = np.arange(300), np.array([0.07, 0.2, 0.4, 0.33])
    sizes = apportioned(n, shares)
    assert (sizes.sum(1) == n).all() and (np.diff(sizes, axis=0) >= 0).all()
    assert sizes[100].tolist() == apportioned(100, shares).tolist() == [7, 20, 40, 33]


def test_accuracy_counts_only_the_objects_that_are_seen():
    truth = finish(preparing(numeric_model(RECAPTURE), ["0.4", "0.3"]))
    # p is a binomial share of those on the second list, who are q/P(seen) of all.
    bound = sqrt(0.24 * 0.58 / 0.3)
    assert finish(truth.looking_ahead(None)).deviations[0] == pytest.approx(bound)
    assert rounded_data(truth, np.array([58])).counts.tolist() == [[12, 28, 18]]
    errors = finish(truth.simulating(2000, 400, None, np.random.default_rng(0))).errors
    assert errors[:, 0].std() * sqrt(2000) == pytest.approx(bound, 0.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({0: {"sample": ""}}, r"y1, sample: this is missing"),
        ({1: {"sample": "mixed"}}, "probabilities in sample direct sum to p, not 1"),
        ({0: {"count": "unknown"}, 1: {"count": "0"}}, "in sample direct is 0 or unknown"),
        ({0: {"count": "?"}, 1: {"count": "Unknown"}}, "so there are no data"),
    ],
)
def test_faults_are_named(changes, message):
    rows = (replace(row, **changes.get(i, {})) for i, row in enumerate(POOLED.observed))
    with pytest.raises(ModelError, match=message):
        numeric_model(replace(POOLED, observed=tuple(rows)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_random_samples_agree_with_direct_maximisation(seed):
    assert faults(seed, sampled_case) == []
