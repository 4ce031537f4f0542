"""`sweep` against the first paper and against sums worked out independently."""

import csv
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom

from engine.data.selection import Selection
from engine.studies.accuracy.records import Plan
from engine.studies.accuracy.study import study
from engine.studies.saved_model import saved_model, write_model
from tests.engine.studies.accuracy_models import TEXTS, least_for_good
from tests.engine.studies.subjects import fitted_table

pytestmark = pytest.mark.slow
EQUATION_28 = [
    0.520, 0.495, 0.510, 0.524, 0.500, 0.476, 0.491, 0.505, 0.481, 0.495, 0.509,
    0.523, 0.500, 0.478, 0.491, 0.504, 0.517, 0.496, 0.508, 0.521, 0.500,
]  # fmt: skip
MOON = ("sweep", "moon", "--truth", "p=1/2")


def moon_iterate(y1, n, k):
    """The paper's closed form, corrected."""
    x3 = n - y1
    r = Fraction(x3, 3 * y1) ** k
    return 2 * (y1 - x3) * (1 - r) / (n + 2 * (y1 - x3) * r)


def paper_count(n):
    return round(Fraction(n, 4)) + round(Fraction(3 * n, 8))


def test_equation_28(command):
    found = command(*MOON, "--n", "100:120", "--iterations", 10)
    assert found["n"] == list(range(100, 121))
    assert [round(p, 3) for p in found["estimate"]["p"]] == EQUATION_28
    exact = [float(moon_iterate(paper_count(n), n, 10)) for n in found["n"]]
    assert found["estimate"]["p"] == pytest.approx(exact, abs=1e-14)
    assert found["exact_n"] == [104, 112, 120]


def test_limit_of_rounded_counts(command):
    found = command(*MOON, "--n", "1:20000")
    n, estimates = np.array(found["n"]), np.array(found["estimate"]["p"])
    limits = np.array([max(4 * paper_count(size) / size - 2, -1) for size in found["n"]])
    assert estimates == pytest.approx(limits, abs=1e-8)
    assert found["exact_n"] == list(range(8, 20001, 8))
    scaled = (n * (estimates - 0.5))[15:]
    assert scaled[16:] == pytest.approx(scaled[:-16], abs=1e-6)
    assert [found["envelope"][end]["p"] for end in ("low", "high")] == pytest.approx([-2.5, 2.5])
    assert "Exact when 8 divides n" in found["notes"][0]


def test_rmse_is_exact_and_meets_the_bound(command):
    found = command(*MOON, "--n", "100:120", "--counts", "sampled")
    formula = [math.sqrt((4 - 0.5**2) / n) for n in found["n"]]
    assert found["rmse"]["p"] == pytest.approx(formula, rel=1e-9)
    assert found["cramer_rao"]["p"] == pytest.approx(formula, rel=1e-12)
    assert found["bias"]["p"] == pytest.approx([0] * 21, abs=1e-10)
    assert set(found["method"]) == {"enumeration"}


@pytest.mark.parametrize(("p", "n"), [(0.5, 10), (-0.9, 100), (1.9, 40), (0.5, 1), (2, 30)])
def test_near_the_boundary(command, p, n):
    found = command("sweep", "moon", "--truth", f"p={p}", "--n", n, "--counts", "sampled")
    y1 = np.arange(n + 1)
    estimates, chances = np.maximum(4 * y1 / n - 2, -1), binom.pmf(y1, n, (2 + p) / 4)
    errors = estimates - p
    assert found["bias"]["p"][0] == pytest.approx(chances @ errors, abs=1e-8)
    assert found["rmse"]["p"][0] == pytest.approx(math.sqrt(chances @ errors**2), abs=1e-8)
    covered = (abs(errors) <= 1.959964 * np.sqrt((4 - estimates**2) / n)) & (n < 4 * y1) & (y1 < n)
    assert found["coverage"]["p"][0] == pytest.approx(chances @ covered, abs=1e-9)
    assert (found["cramer_rao"]["p"][0] is None) == (p == 2)


def test_sampled_second_iterate(command):
    found = command(*MOON, "--n", 60, "--counts", "sampled", "--iterations", 2)
    y1 = [y for y in range(1, 61) if y != 15]
    iterates = [float(moon_iterate(y, 60, 2)) for y in y1]
    bias = binom.pmf(y1, 60, 5 / 8) @ (np.array(iterates) - 0.5)
    assert found["bias"]["p"][0] == pytest.approx(bias, abs=1e-7)


def test_needed_size_and_csv(command, tmp_path):
    out = tmp_path / "sweep.csv"
    found = command(
        *MOON, "--n", "10:1e3", "--points", 3, "--log", "--counts", "sampled", "--within", 0.05,
        "--out", out,
    )  # fmt: skip
    assert found["n"] == [10, 100, 1000]
    needed = least_for_good(lambda y, n: 4 * y / n - 2, 5 / 8, 0.5, 0.05, 0.95, range(5700, 7000))
    assert found["needed"] == {"p": needed}
    assert f"For p within ±0.05 at 95% you need n ≥ {needed:,}." in found["notes"][-1]
    rows = [row for row in csv.DictReader(out.open(encoding="utf-8")) if row["measure"] == "rmse"]
    assert [float(row["value"]) for row in rows] == found["rmse"]["p"]
    assert {row["method"] for row in rows} == {"enumeration"}


def test_the_default_truth_is_the_estimate_even_where_em_cannot_reach_it(command, tmp_path):
    (path := tmp_path / "stuck.toml").write_text(TEXTS["stuck"])
    found = command("sweep", path, "--n", "100:100", "--within", 0.05, "--counts", "sampled")
    assert (found["truth"], found["needed"]) == ({"p": 0.7}, {"p": None})
    assert "never moves from its start, p = 0" in " ".join(found["notes"])


def test_a_saved_mixture_gets_the_windows_answer(command, refusal, tmp_path):
    subject, path = fitted_table(k=2, apart=6), tmp_path / "saved.json"
    write_model(path, saved_model(Selection(subject.table.names), subject.mixture, "VVV", (0, 1)))
    found = command(
        "sweep", path, "--n", 200, "--within", 0.3, "--samples", 20, "--truth", "Spread=2"
    )
    plan = Plan(tuple(found["truth"].values()), 200, 200, 200, 20, parameter=1, margin=0.3)
    shown = next(r for r in study(subject, plan, workers=1) if r and r.sampled.progress == 1)
    assert (plan.truth[0], found["rmse"]["means"]) == ("2", [shown.sampled.rmse[0, 1]])
    assert found["needed"]["means"] == shown.needed.n
    assert found["needed_intervals"]["means"] == list(shown.needed.interval)
    assert "no rounded counts" in refusal("sweep", path, "--n", 200, "--counts", "rounded")


def test_a_model_written_as_statements_has_its_known_information(command):
    found = command("sweep", "cholera", "--n", 300, "--samples", 100, "--truth", "m=1")
    # The truncated Poisson's information is the variance of a count, over m².
    mean = 1 / (1 - math.exp(-1))
    bound = 1 / math.sqrt(300 * mean * (2 - mean))
    assert found["cramer_rao"]["m"] == pytest.approx([bound], rel=0.02)
    assert found["rmse"]["m"] == pytest.approx([bound], rel=0.2)


def test_truth_in_several_ways(command):
    ways = [["p=0.3,q=1/10"], ["p=0.3", "q=0.1"], ["q=0.1", "--truth", "p=3/10"]]
    found = [command("sweep", "abo", "--n", "100", "--truth", *way) for way in ways]
    assert found[0] == found[1] == found[2]
    assert found[0]["estimate"] == {"p": [pytest.approx(0.3)], "q": [pytest.approx(0.1)]}
    partly = command("sweep", "abo", "--n", "100", "--truth", "p=0.3")
    assert partly["truth"] == {"p": 0.3, "q": 0.05015}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("moon --n 120:100", "reversed"),
        ("moon --n :100", "it is empty"),
        ("moon --n 0:100", "from 1 to"),
        ("moon --n 1.5:3", "whole number"),
        ("moon --n 1:1e12", "100,000,000"),
        ("moon --n 1:2000000", "--points"),
        ("moon --n 1:20000 --counts sampled", "limit of 10,000 sizes"),
        ("moon --n 5 --truth p=3", "outside its valid range, −1 to 2"),
        ("moon --n 5 --truth p=1/0", "divides by zero"),
        ("moon --n 5 --truth p=1e999999999", "too large"),
        ("moon --n 5 --truth p=nan", "must be a number"),
        ("moon --n 5 --truth z=1", "the parameters are p"),
        ("moon --n 5 --truth 0.5", "NAME=VALUE"),
        ("moon --n 5 --truth p=0,p=1", "twice"),
        ("moon --n 5 --iterations -1", "--iterations must be"),
        ("moon --n 5 --within 0", "larger than 0"),
        ("moon --n 5 --level 95", "--level"),
        ("moon --n 5 --out nowhere/at/all.csv", "folder"),
        ("abo --n 5 --truth p=0.7,q=0.7", "outside the valid range"),
        ("censored-lifetimes --n 5 --truth lam=0", "valid range"),
        ("censored-lifetimes --n 1e6 --counts sampled", "limited to 100,000"),
        ("censored-lifetimes --n 95000:99000 --counts sampled", "limit of 10,000,000,000"),
    ],
)
def test_bad_input(refusal, words, message):
    assert message in refusal("sweep", *words.split())
