"""A fit's pictures and hidden values, against SciPy's distributions."""

import csv
import io

import numpy as np
import pytest
from scipy import stats

from engine.plots.model_fit import views
from engine.plots.model_fit.distributions import kaplan_meier, turnbull
from engine.symbolic.fit.building import model_fit
from engine.symbolic.gallery import example
from engine.symbolic.spec import ModelSpec, ParameterSpec, StatementSpec, TableSpec
from engine.work import finish

SERIES = ("#1f83c4", "#e69f00")
Z = StatementSpec("z", ("Categorical([0.3, 0.7])",))


def fit_of(point, *lines, weights="", **columns):
    """A line is a statement, or the distribution of y."""
    spec = ModelSpec(
        parameters=tuple(ParameterSpec(name, str(value)) for name, value in point.items()),
        statements=tuple(StatementSpec("y", (s,)) if isinstance(s, str) else s for s in lines),
        table=TableSpec(
            tuple(columns), tuple(tuple(map(str, cells)) for cells in columns.values()), weights
        ),
    )
    return model_fit(spec, tuple(point.values()))


def drawn(fit, title, legend):
    sketch = views(fit, SERIES)[title]()
    found = [s for s in sketch.shapes if s.legend.startswith(legend)]
    return max(found, key=lambda shape: hasattr(shape, "width")).points.T


def test_each_component_has_its_line_and_its_rows():
    by_z = StatementSpec("y", ("Normal(a + 2*x, 1)", "Normal(20 - x, 1)"), by="z")
    fit = fit_of({"a": 1}, Z, by_z, x=[0, 1, 2, 3], y=[1, 19, 5, 17])
    assert list(views(fit, SERIES)) == ["y against x"]
    x, y = drawn(fit, "y against x", "z = 1")
    assert y == pytest.approx(1 + 2 * x)
    x, y = drawn(fit, "y against x", "z = 2")
    assert y == pytest.approx(20 - x)
    assert fit.hidden_values()["Likeliest z"].tolist() == [1, 2, 1, 2]


def test_a_density_is_averaged_over_the_rows_own_errors():
    errors = np.array([0.5, 0.5, 1, 3])
    fit = fit_of({"m": 10}, "Normal(m, e)", y=[9.13, 10.71, 11.09, 14.37], e=errors)
    assert next(iter(views(fit, SERIES))) == "y in order, with errors"
    x, y = drawn(fit, "Distribution of y", "Fit")
    width = np.ptp(drawn(fit, "Distribution of y", "Observed")[0][:4])
    assert y == pytest.approx(width * stats.norm.pdf(x[:, None], 10, errors).sum(1))
    ends = drawn(fit, "y in order, with errors", "±")[1].reshape(-1, 3)
    assert ends[:, 1] - ends[:, 0] == pytest.approx(4 * errors)


def test_a_hidden_number_is_integrated_out():
    rate = StatementSpec("r", ("Gamma(a, 2)",))
    fit = fit_of({"a": 3}, rate, "Poisson(r)", y=[0, 1, 1, 4])
    x, y = drawn(fit, "Distribution of y", "Fit")
    assert x.tolist() == [0, 1, 2, 3, 4, 5]
    assert y == pytest.approx(4 * stats.nbinom.pmf(x, 3, 2 / 3))
    assert fit.hidden_values()["Expected r"] == pytest.approx((3 + np.array([0, 1, 1, 4])) / 3)


def test_truncated_counts_share_out_the_rows_that_were_seen():
    x, y = drawn(model_fit(example("cholera"), (0.97,)), "Distribution of cases", "Fit")
    assert x[0] == 1
    assert y == pytest.approx(55 * stats.poisson.pmf(x, 0.97) / stats.poisson.sf(0, 0.97))


def test_a_survival_curve_has_the_models_tail():
    fit = fit_of({"k": 2}, "Weibull(k, 5)", y=[1, 2, ">3", 4, ">6"])
    x, y = drawn(fit, "Survival curve of y", "Fit")
    assert y == pytest.approx(stats.weibull_min.sf(x, 2, scale=5))
    assert drawn(fit, "Survival curve of y", "Observed")[1][-1] == pytest.approx(0.6 / 2)


def test_values_seen_only_by_their_sign_are_drawn_as_shares():
    cells = {"x": [0, 0, 1, 1], "y": ["<0", ">0", "<0", ">0"], "n": [3, 1, 1, 4]}
    fit = fit_of({"b": 2}, "Normal(b*x - 1, 1)", weights="n", **cells)
    assert drawn(fit, "y against x", "Observed")[1] == pytest.approx([1 / 4, 4 / 5])
    x, y = drawn(fit, "y against x", "Fit")
    assert y == pytest.approx(stats.norm.cdf(2 * x - 1))


def test_a_chain_is_drawn_along_its_rows():
    chain = StatementSpec("z", ("Categorical([p, 1 - p])",), first="PointMass(1)")
    fit = fit_of({"p": 0.5}, chain, "Normal(10*z, 1)", y=[10, 11, 20, 9])
    assert drawn(fit, "y along the rows", "Mean")[1][::2].tolist() == [10, 10, 20, 10]
    x, y = drawn(fit, "Distribution of y", "z = 2")
    assert y / y.max() == pytest.approx(np.exp(((x[y.argmax()] - 20) ** 2 - (x - 20) ** 2) / 2))


def test_a_groups_fitted_mean_is_shrunk():
    effect = StatementSpec("u", ("Normal(0, t)",), per="g")
    fit = fit_of({"t": 1}, effect, "Normal(u, 1)", g=["b", "b", "a"], y=[2, 4, -1])
    assert drawn(fit, "y by g", "Fitted")[1][::3] == pytest.approx([-1 / 2, 2])
    assert [name for _, name in views(fit, SERIES)["y by g"]().ticks[0]] == ["b", "a"]


def test_cells_and_mixtures_have_pictures_too():
    moon = model_fit(example("moon"), (0.2,))
    assert drawn(moon, "Observed and expected counts", "Expected")[1] == pytest.approx([55, 45])
    expected = drawn(model_fit(example("widows"), (0.6, 0.5)), "Distribution of value", "Fit")[1]
    assert expected.sum() == pytest.approx(4075, abs=1)


def test_both_estimates_of_survival_agree_with_scipys():
    random = np.random.default_rng(0)
    times, ended = random.integers(1, 12, 40).astype(float), random.random(40) < 0.7
    reference = stats.ecdf(stats.CensoredData.right_censored(times, ~ended)).sf
    places, survival = kaplan_meier(times, ended, np.ones(40))
    assert survival == pytest.approx(reference.evaluate(places))
    places, survival = turnbull(times, np.where(ended, times, np.inf), np.ones(40))
    assert survival == pytest.approx(reference.evaluate(places), abs=1e-3)


def test_hidden_values_are_saved_beside_the_rows_own_cells():
    by_z = StatementSpec("y", ("Normal(m, 1)", "Normal(3, 1)"), by="z")
    fit = fit_of({"m": 0}, Z, by_z, weights="n", name=["=a", "b", "c"], y=[1, 2, 3], n=[2, 0, 1])
    finish(fit.write_hidden_values(text := io.StringIO()))
    rows = list(csv.DictReader(text.getvalue().splitlines()))
    assert [(row["row"], row["name"]) for row in rows] == [("1", "'=a"), ("3", "c")]
    first, second = 0.3 * stats.norm.pdf(1), 0.7 * stats.norm.pdf(2)
    assert float(rows[0]["P(z = 1)"]) == pytest.approx(first / (first + second))


def test_each_rows_own_truncation_is_in_the_fitted_curve():
    late = StatementSpec("y", ("Exponential(r)",), truncated=("entry", "inf"))
    fit = fit_of({"r": 0.5}, late, y=[1, 3, 5], entry=[0, 2, 2])
    x, y = drawn(fit, "Survival curve of y", "Fit")
    assert y == pytest.approx(np.exp(-0.5 * (x[:, None] - [0, 2, 2]).clip(0)).mean(1))


def test_a_truncated_hidden_number_is_integrated_out():
    half = StatementSpec("u", ("Normal(0, 1)",), truncated=("0", "inf"))
    fit = fit_of({"d": 2}, half, "Normal(d*u, 1)", y=[0.13, 1.71, 2.09, 4.37])
    x, y = drawn(fit, "Distribution of y", "Fit")
    density = stats.skewnorm.pdf(x, 2, 0, 5**0.5)
    assert y / y.max() == pytest.approx(density / density.max(), abs=1e-5)


def test_a_chain_that_is_seen_has_no_picture_but_its_gaps_are_filled():
    chain = StatementSpec("y", ("Categorical([p, 1 - p])",), first="PointMass(1)")
    fit = fit_of({"p": 0.3}, chain, y=[1, "", 2])
    assert not views(fit, SERIES)
    assert fit.hidden_values()["P(y = 1)"] == pytest.approx([1, 0.3, 0])
