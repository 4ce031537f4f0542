"""Models on which false things were once proved, and a slice of the seeded random audit."""

import math
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from engine.project.migrations.derivation import FROM_1
from engine.symbolic.gallery import NAMES, example
from engine.symbolic.model_file import read_model
from engine.symbolic.numeric.arithmetic import FLOAT64, precise
from engine.symbolic.script.writer import python_script
from engine.symbolic.steps.checks import check_formula
from engine.symbolic.steps.plan import supremum
from tests.engine.symbolic.audit import faults, run_script
from tests.engine.symbolic.hard_models import hard_case
from tests.engine.symbolic.shared import derived, statuses, step_of
from tests.engine.symbolic.typed_models import cells, mixture, two


def model(name):
    return read_model(Path(__file__).parent / "faults" / f"{name}.toml")


def printed(spec):
    return run_script(python_script(spec, True, derived(spec).findings))[0]


@pytest.mark.parametrize(
    ("name", "estimate", "height"),
    [
        ("boundary-maximum", [1], -31.9726),
        ("boundary-zero-count", [1], 0),
        ("near-tie", [0.816227766017], -1304011482616.631),
        ("disequilibrium", [0.4, 0.5, 0.2], -94.3348),
        ("disequilibrium-script", [0.3, 0.45, 0.165], -97.4570),
        ("quadratic-m-step", [0.6268214979], -205.7159),
        ("start-on-a-fixed-point", [0.7], -67.3012),
    ],
)
def test_the_estimate_is_the_highest_point(name, estimate, height):
    derivation = derived(model(name))
    assert derivation.findings.estimate == pytest.approx(estimate, abs=1e-10)
    assert derivation.findings.log_likelihood == pytest.approx(height, abs=1e-3)
    assert statuses(derivation, "estimate") == ["proved"]
    assert supremum(model(name), True) == derivation.findings.supremum
    lines = printed(model(name))
    assert [float(line.split("=")[1]) for line in lines[:-2]] == pytest.approx(estimate, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "end", "line"),
    [
        ("open-end", 0, "p -> 0.0"),
        ("maximum-at-infinity", math.inf, "r -> infinity"),
        ("odds-without-failures", math.inf, "r -> infinity"),
    ],
)
def test_a_supremum_that_is_not_attained_is_said_so(name, end, line):
    found = derived(model(name)).findings
    assert (found.supremum.kind, found.supremum.at) == ("not attained", (end,))
    assert (found.estimate, found.log_likelihood) == (None, 0)
    assert any("no maximum" in note for note in found.notes)
    lines = printed(model(name))
    assert lines[0].startswith(line)
    assert "converged" not in "".join(lines)


def test_an_unbounded_likelihood_is_said_so():
    derivation = derived(model("unbounded"))
    found = derivation.findings
    assert (found.supremum.kind, found.supremum.at[1]) == ("unbounded", math.inf)
    assert found.estimate == found.limit
    assert not any("No point" in c.statement for c in step_of(derivation, "estimate").claims)


def test_a_least_spread_bounds_the_likelihood_and_a_spike_can_win():
    starts = {"w": 0.5, "a": 1, "s": (1, "1e-6")}
    found = derived(mixture(starts, two("Normal(a, s)", "Normal(0, 2)"), [-1, 0.2, 0.9, 1.5, 6]))
    assert found.findings.supremum.kind == "attained"
    assert found.findings.estimate == pytest.approx([0.2, 6, 1e-6], 1e-5)


@pytest.mark.parametrize("offset", [0, 10**4, 10**9, 10**13])
def test_iteration_counts_do_not_depend_on_the_offset(offset):
    values = [
        f"{offset + x:.1f}" for x in (-1.2, -0.4, 0.1, 0.3, 0.9, 1.5, 2.7, 3.3, 3.9, 4.4, 5.2)
    ]
    starts = {"w": 0.5, "a": offset, "b": offset + 4, "s": 1}
    spec = mixture(starts, two("Normal(a, s)", "Normal(b, s)"), values)
    assert derived(spec).findings.iterations_for_bits == 11


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("check-coins", "A"),
        ("check-with-numbers", "DADDDA"),
        ("check-zero-only", "NNNANDD"),
    ],
)
def test_formulas_are_equal_always_for_these_data_or_never(name, verdicts):
    spec = model(name)
    for check, expected in zip(spec.checks, verdicts, strict=True):
        found = check_formula(replace(spec, checks=()), True, replace(check, title=""))
        assert found.equal == (expected != "N")
        assert ("for these data" in found.claim.statement) == (expected == "D")
        assert found.claim.status == "proved"


@pytest.mark.parametrize("name", NAMES)
def test_the_gallery_keeps_its_proofs(name):
    derivation = derived(example(name))
    assert set(statuses(derivation, "m-step")) == {"proved"}
    numerical = name in ("two-coins", "hasselblad", "widows")
    assert statuses(derivation, "estimate") == ["checked numerically" if numerical else "proved"]
    if len(derivation.parameters) == 1:
        for key in ("closed-form", "limit", "rate", "bits", "fixed-points"):
            assert set(statuses(derivation, key)) == {"proved"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*range(12), 158, 288, 1755])
def test_a_random_model_has_no_fault(seed):
    assert faults(seed) == []


def test_a_corner_where_a_ratio_has_no_value_is_only_approached():
    spec = cells({"a": 0.3, "b": 0.4}, (5, "a/(a+b)*(1-a)"), (7, "b/(a+b)*(1-a)"), (0, "a"))
    top = derived(spec).findings.supremum
    assert (top.kind, top.at) == ("not attained", (0, 0))
    assert top.log_likelihood == pytest.approx(5 * math.log(5 / 12) + 7 * math.log(7 / 12))


def test_of_mirrored_maxima_on_a_curved_edge_the_limit_is_the_estimate():
    found = derived(cells({"a": 0.3, "b": 0.4}, (5, "a^2"), (7, "b^2"), (0, "1-a^2-b^2"))).findings
    assert found.estimate == found.limit == pytest.approx([(5 / 12) ** 0.5, (7 / 12) ** 0.5])


def test_a_version_1_derivation_shows_nothing_as_proved():
    claim = {"statement": "No point is higher.", "status": "proved", "evidence": "", "formulas": []}
    migrated = FROM_1["derivation.Derivation"](
        {"parameters": ["p"], "steps": [{"claims": [claim]}]}
    )
    assert migrated["outdated"]
    assert migrated["steps"][0]["claims"][0]["status"] == "not established"


@pytest.mark.slow
def test_a_run_that_only_floats_stop_has_no_limit():
    found = derived(hard_case(1376).spec).findings
    assert (found.limit, found.limit_kind) == (None, "degenerate")


def test_a_point_beside_a_corner_keeps_the_ratio_that_the_supremum_needs():
    ratio = "((1-a)/(2-a-b))"
    spec = cells(
        {"a": (0.3, 0, 1), "b": (0.4, 0, 1)},
        (5, f"{ratio}*a"),
        (7, f"(1-{ratio})*a"),
        (0, "1-a"),
    )
    top = derived(spec).findings.supremum
    a, b = map(Fraction, top.point)
    assert (top.kind, top.at) == ("not attained", (1, 1))
    assert (1 - a) / (2 - a - b) == pytest.approx(5 / 12, 1e-3)


@pytest.mark.parametrize(
    ("c", "n", "p"),
    [
        (200_000, 10**6, 0.1),
        (104_000, 10**6, 0.1),
        (48, 50, 0.01),
        (49, 50, 0.01),
        (30, 10**9, 1e-9),
    ],
)
def test_far_tails_of_counts_are_the_sums_of_their_terms(c, n, p):
    values = np.arange(c + 1, min(c + 20_000, n) + 1)
    with np.errstate(all="ignore"):
        binomial = FLOAT64.log_binomial_tail(np.array(c, float), n, p)
        poisson = FLOAT64.log_poisson_tail(np.array(c, float), n * p)
    assert binomial == pytest.approx(logsumexp(stats.binom.logpmf(values, n, p)), 1e-7)
    fine = precise()
    for end, chance in ((c, p), (n - c - 1, 1 - Fraction(str(p)))):
        tail = float(fine.log_binomial_tail(fine.number(end), n, fine.number(chance)))
        assert tail == pytest.approx(binomial if end == c else -np.exp(binomial), 1e-7, 1e-50)
    values = np.arange(c + 1, c + 20_000)
    assert poisson == pytest.approx(logsumexp(stats.poisson.logpmf(values, n * p)), 1e-7)
