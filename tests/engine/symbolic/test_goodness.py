"""Fitted against observed, beside SciPy's distributions and its χ² test."""

import json

import numpy as np
import pytest
from scipy import stats

from engine.symbolic.gallery import example
from engine.symbolic.model_file import parse_model
from engine.symbolic.steps.fit import fit_test
from engine.symbolic.steps.tallies import Column, Rows, Tally, compared
from tests.engine.symbolic.shared import derived, step_of


def stated(parameters, statements, **columns):
    lines = ["[parameters]", *(f"{n} = {{ start = {v} }}" for n, v in parameters.items())]
    lines += ["[model]", *(f'{n} = "{v}"' for n, v in statements.items()), "[data]"]
    lines += ['weights = "n"'] * ("n" in columns) + ["[data.columns]"]
    return derived(
        parse_model("\n".join([*lines, *(f"{n} = {json.dumps(v)}" for n, v in columns.items())]))
    )


def agrees(test, observed, expected, df):
    statistic = stats.chisquare(observed, expected).statistic
    deviance = stats.power_divergence(observed, expected, lambda_=0).statistic
    wanted = statistic, deviance, df, stats.chi2.sf(statistic, df)
    assert (test.pearson, test.deviance, test.df, test.p) == pytest.approx(wanted, 1e-5)


def test_cells():
    found = derived(example("linkage")).findings
    (t,) = found.estimate
    agrees(found.fit, [125, 18, 20, 34], 197 * np.array([2 + t, 1 - t, 1 - t, t]) / 4, 2)


def test_a_mixtures_sparse_tail_is_pooled():
    found = derived(example("hasselblad")).findings
    w, first, second = found.estimate
    chances = np.array([w, 1 - w]) @ stats.poisson.pmf(np.arange(7), [[first], [second]])
    observed = [162, 267, 271, 185, 111, 61, 27, 12]
    agrees(found.fit, observed, 1096 * np.append(chances, 1 - chances.sum()), 4)


def test_what_truncation_hides_is_no_class():
    found = derived(example("cholera")).findings
    law = stats.poisson(*found.estimate)
    agrees(found.fit, [32, 16, 7], 55 * np.array([*law.pmf([1, 2]), law.sf(2)]) / law.sf(0), 1)


def test_each_bound_that_rows_were_compared_with_is_a_sample():
    cells = [f"{sign}{bound}" for bound in (1, 2, 3) for sign in "<>"]
    counts = [12, 38, 26, 24, 27, 13]
    found = stated({"r": 1}, {"life": "Exponential(r)"}, life=cells, n=counts).findings
    below = stats.expon.cdf([1, 2, 3], scale=1 / found.estimate[0])
    agrees(found.fit, counts, (np.array([below, 1 - below]) * [50, 50, 40]).T.ravel(), 2)


def test_each_value_of_a_covariate_is_a_sample():
    x, y, counts = [0, 0, 1, 1, 2, 2], [0, 1] * 3, [30, 10, 15, 25, 12, 28]
    found = stated(
        {"a": 0, "b": 0}, {"y": "Bernoulli(logistic(a + b*x))"}, x=x, y=y, n=counts
    ).findings
    chances = stats.logistic.cdf(found.estimate[0] + found.estimate[1] * np.arange(3))
    agrees(found.fit, counts, 40 * np.array([1 - chances, chances]).T.ravel(), 1)


def test_a_wrong_model_is_said_to_fit_poorly():
    found = stated(
        {"m": 1}, {"y": "Poisson(m)"}, y=[0, 1, 2, 3, 4], n=[80, 10, 10, 20, 30]
    ).findings
    assert found.fit.p < 1e-10
    assert any("fits the data poorly" in note for note in found.notes)


def test_rows_with_covariates_of_their_own_get_a_table_but_no_test():
    random = np.random.default_rng(0)
    x = random.normal(size=40).round(3)
    y = (x + random.normal(size=40)).round(3)
    found = stated({"b": 0, "s": 1}, {"y": "Normal(b*x, s)"}, x=x.tolist(), y=y.tolist())
    label, observed, expected, _ = step_of(found, "fit").table.rows[0]
    cut, (b, s) = float(label.split("≤")[1].replace("−", "-")), found.findings.estimate
    assert found.findings.fit is None
    assert int(observed) == (y <= cut).sum()
    assert float(expected) == pytest.approx(stats.norm.cdf(cut, b * x, s).sum(), abs=0.006)


def test_a_saturated_model_has_no_test():
    assert derived(example("moon")).findings.fit is None


@pytest.mark.parametrize("whole", [True, False])
def test_a_true_model_is_rejected_as_seldom_as_it_should_be(whole):
    random, tests = np.random.default_rng(0), []
    for _ in range(300):
        values = random.poisson(3, 150) * 1.0 if whole else random.normal(size=150)
        law, own = (
            (stats.poisson, [values.mean()]) if whole else (stats.norm, stats.norm.fit(values))
        )

        def chances(low, high, law=law, own=own):
            return np.subtract(*law.cdf([high[0], low[0] - whole], *own))

        cells = values[None]
        found = compared(Rows(cells, cells, np.ones(150), [Column("x", True, whole)], chances))
        tests.append(fit_test(found.tallies, [found.tallies[0].pooled()], len(own), found.binned))
    assert all((test.highest_p is None) == whole for test in tests)
    assert np.mean([test.p < 0.1 for test in tests]) > 0.06
    assert np.mean([(test.highest_p or test.p) < 0.1 for test in tests]) < 0.14


def test_only_neighbours_are_pooled_if_the_classes_are_in_order():
    expected = np.array([1.0, 6, 20, 0, 9, 3, 3])
    assert Tally("", (), expected, expected, True).pooled() == [[0, 1], [2], [4], [5, 6]]
    assert Tally("", (), expected, expected).pooled() == [[0, 5, 6], [1], [2], [4]]
