"""Seeded models in the statement notation, against direct maximisation of SciPy's likelihoods."""

import json
import re
from functools import cache

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from engine.errors import InputError
from engine.symbolic.algebra.build import numeric_model
from engine.symbolic.document import latex_document
from engine.symbolic.gallery import example, load_model
from engine.symbolic.model_file import model_text, parse_model
from engine.symbolic.script.statements import python_script
from engine.symbolic.spec import CheckSpec, ModelError, TableSpec
from engine.symbolic.steps.checks import check_formula
from engine.symbolic.steps.plan import outline, work_through
from engine.symbolic.templates import TEMPLATES, filled
from tests.engine.symbolic.audit import run_script
from tests.engine.symbolic.shared import direct_errors, statuses, step_of

STATEMENT_NAMES = ("cholera", "pumps")


def model(parameters, statements, weights="", **columns):
    lines = ["[parameters]", *(f"{n} = {{ start = {v} }}" for n, v in parameters.items())]
    quoted = {n: v if v.startswith("{") else f'"{v}"' for n, v in statements.items()}
    lines += ["[model]", *(f"{n} = {v}" for n, v in quoted.items())]
    lines += ["[data]", f'weights = "{weights}"', "[data.columns]"]
    lines += [
        f"{n} = {json.dumps(np.asarray(v, object).tolist(), default=float)}"
        for n, v in columns.items()
    ]
    return parse_model("\n".join(lines))


@cache
def derived(spec):
    *_, last = work_through(spec, True, outline(spec, True, 24, 6)[1])
    return last


# Each part: its text in eta (a linear predictor) and s, and SciPy's distribution.
LAWS = {
    "Normal({eta}, s)": lambda eta, s: stats.norm(eta, s),
    "LogNormal({eta}, s)": lambda eta, s: stats.lognorm(s, scale=np.exp(eta)),
    "StudentT(5, {eta}, s)": lambda eta, s: stats.t(5, eta, s),
    "Gamma(4*s, exp({eta}))": lambda eta, s: stats.gamma(4 * s, scale=np.exp(-eta)),
    "Weibull(3*s, exp({eta}))": lambda eta, s: stats.weibull_min(3 * s, scale=np.exp(eta)),
    "Beta(3*s, exp({eta}))": lambda eta, s: stats.beta(3 * s, np.exp(eta)),
    "NegativeBinomial(3*exp({eta}), 9*s)": lambda eta, s: stats.nbinom(
        9 * s, 3 * s / (3 * s + np.exp(eta))
    ),
    "Exponential(exp({eta}))": lambda eta, s: stats.expon(scale=np.exp(-eta)),
    "Poisson(3*exp({eta}))": lambda eta, s: stats.poisson(3 * np.exp(eta)),
    "Binomial(12, logistic({eta} - 1))": lambda eta, s: stats.binom(12, special.expit(eta - 1)),
    "Geometric0(logistic(-({eta})))": lambda eta, s: stats.geom(special.expit(-eta), loc=-1),
}
HIDDEN = ["none", "mixture", "group", "chain"]
SEEN = ["exact", "censored", "binned", "truncated"]


def combination(seed):
    """A model from random parts, and its log-likelihood."""
    random, size = np.random.default_rng(seed), 150
    text, law = list(LAWS.items())[seed % len(LAWS)]
    hidden = HIDDEN[seed % 4]
    seen = random.choice(SEEN[: 3 if hidden in ("group", "chain") else 4])
    x, group = random.normal(size=size).round(2), np.arange(size) // 6
    z = np.cumsum(random.random(size) < 0.15) % 2
    shift = {"none": 0, "group": random.normal(0, 0.7, size)[group]}.get(hidden, 2.2 * z)
    y = law(0.2 + 0.4 * x + shift, 0.6).rvs(random_state=random)
    whole, (low, high) = y.dtype.kind == "i", np.quantile(y, [0.2, 0.8], method="lower")
    kept = (y <= high) | (seen != "truncated")
    x, y, group, eta = x[kept], y[kept], group[kept], "a + b*x"
    above, between = (
        (y > high) & (seen == "censored"),
        (y >= low) & (y <= high) & (seen == "binned"),
    )
    cells = np.where(above, f">{high}", np.where(between, f"{low} to {high}", y.astype(str)))
    parameters = {"a": 0.1, "b": 0.3} | ({"s": 0.7} if re.search(r"\bs\b", text) else {})
    statements, extra = {}, {}
    if hidden == "group":
        statements, eta, extra = (
            {"u": '{ distribution = "Normal(0, t)", per = "g" }'},
            eta + " + u",
            {"t": 0.8},
        )
    elif hidden != "none":
        chain = '{ distribution = "Categorical(G[previous])", first = "Categorical([1/2, 1/2])" }'
        statements, eta = (
            {"z": "Categorical(w)" if hidden == "mixture" else chain},
            eta + " + c*(z - 1)",
        )
        extra = {"c": 2} | (
            {"w": [0.5, 0.5]} if hidden == "mixture" else {"G": [[0.8, 0.2], [0.2, 0.8]]}
        )
    own = text.format(eta=eta)
    statements["y"] = (
        f'{{ distribution = "{own}", truncated = [-inf, {high}] }}' if seen == "truncated" else own
    )
    spec = model(parameters | extra, statements, x=x, y=cells, g=group)

    @np.errstate(all="ignore")
    def height(theta):
        (a, b), s = theta[:2], theta[2] if "s" in parameters else 1
        rest = theta[len(parameters) :]

        def chances(shift):
            one = law(a + b * x + shift, s)
            exact = one.pmf(y) if whole else one.pdf(y)
            inside = one.cdf(high) - one.cdf(low - whole)
            return np.where(above, one.sf(high), np.where(between, inside, exact)), one.cdf(high)

        if hidden == "group":
            u = np.linspace(-7, 7, 281)
            rows = np.log(chances(rest[0] * u[:, None])[0]).reshape(len(u), -1, 6).sum(-1)
            return np.log(
                integrate.trapezoid(np.exp(rows) * stats.norm.pdf(u)[:, None], u, axis=0)
            ).sum()
        rows, visible = chances(np.array([[0], [rest[0] if len(rest) else 0]]))
        if hidden == "chain":
            moves, vector, total = np.array([[p, 1 - p] for p in rest[1:]]), np.full(2, 0.5), 0
            for row in rows.T:
                total += np.log(vector @ row)
                vector = vector * row / (vector @ row) @ moves
            return total
        shares = np.array([rest[1], 1 - rest[1]] if hidden == "mixture" else [1, 0])
        return np.log(shares @ rows / (shares @ visible if seen == "truncated" else 1)).sum()

    return spec, height


def check_combination(seed):
    spec, height = combination(seed)
    derivation = derived(spec)
    found = derivation.findings
    point = np.array(found.supremum.point)
    assert found.log_likelihood == pytest.approx(height(point), abs=1e-6)
    better = optimize.minimize(
        lambda t: -np.nan_to_num(height(t), nan=-1e9), point, options={"maxiter": 5}
    )
    assert -better.fun < found.log_likelihood + 1e-5 or not found.standard_errors
    if found.standard_errors:
        names = ("w[2]", "G[1][2]", "G[2][2]")
        errors = np.array(
            [
                e
                for n, e in zip(derivation.parameters, found.standard_errors, strict=True)
                if n not in names
            ]
        )
        assert errors == pytest.approx(direct_errors(height, point, errors), 0.01)
    assert not [c for s in derivation.steps for c in s.claims if c.status == "not established"]
    return found


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 3, 4, 8, 11, 19, 22])
def test_a_random_combination_of_parts(seed):
    assert check_combination(seed).standard_errors


@pytest.mark.parametrize(
    ("name", "estimate", "errors", "height"),
    [
        ("cholera", [0.9721779], [0.164], -54.777683),
        ("pumps", [0.8222686, 1.258954], [0.3549, 0.7903], -32.263067),
    ],
)
def test_an_example_its_script_and_its_file(name, estimate, errors, height):
    spec = example(name)
    found = derived(spec).findings
    assert found.estimate == pytest.approx(estimate, 1e-6)
    assert found.standard_errors == pytest.approx(errors, 1e-3)
    assert found.log_likelihood == pytest.approx(height, abs=1e-6)
    assert found.rate == pytest.approx(found.missing_information, abs=1e-5)
    *lines, ending = run_script(python_script(spec, True, found))[0]
    assert [float(line.split("=")[1]) for line in lines] == pytest.approx([*estimate, height], 1e-6)
    assert "converged" in ending
    assert parse_model(model_text(spec)) == spec


def test_a_beta_binomial_is_found_to_be_conjugate():
    k, n = np.array([0, 3, 9, 2, 7, 1, 12, 5]), np.array([10, 12, 11, 9, 10, 14, 13, 10])
    derivation = derived(
        model({"a": 1, "b": 1}, {"p": "Beta(a, b)", "k": "Binomial(n, p)"}, k=k, n=n)
    )
    best = optimize.minimize(lambda t: -stats.betabinom.logpmf(k, n, *np.exp(t)).sum(), [0, 0])
    assert derivation.findings.estimate == pytest.approx(np.exp(best.x), 1e-4)
    assert derivation.findings.log_likelihood == pytest.approx(-best.fun)
    assert statuses(derivation, "conditional") == ["proved"]


def test_latent_classes_with_words_and_gaps_are_written_with_an_index():
    random = np.random.default_rng(0)
    z = random.random(300) < 0.4
    items = {f"q{i}": np.where(random.random(300) < 0.15 + 0.7 * z, "yes", "no") for i in range(4)}
    items["q0"][::7] = ""
    spec = model(
        {"w": [0.5, 0.5]} | {f"p{i}": [0.3, 0.7] for i in range(4)},
        {"z": "Categorical(w)"} | {f"q{i}": f"Bernoulli(p{i}[z])" for i in range(4)},
        **items,
    )
    derivation = derived(spec)
    assert derivation.findings.estimate == pytest.approx([0.6, 0.4, *[0.15, 0.85] * 4], abs=0.09)
    assert len(step_of(derivation, "m-step").formulas) == 2
    assert statuses(derivation, "m-step") == ["proved"]
    assert latex_document(derivation).isascii()


def test_a_prior_gives_the_posterior_mode_and_is_left_out_of_the_likelihood():
    spec = model({"p": '0.5, prior = "Beta(3, 2)"'}, {"k": "Binomial(10, p)"}, k=[2, 5])
    found = derived(spec).findings
    assert found.estimate == pytest.approx([9 / 23])
    assert found.log_likelihood == pytest.approx(stats.binom.logpmf([2, 5], 10, 9 / 23).sum())


def test_a_variance_of_zero_is_on_the_boundary():
    statements = {"u": '{ distribution = "Normal(0, t)", per = "g" }', "y": "Normal(m + u, s)"}
    y = [1, 5, 2, 4.2, 0.5, 5.4]
    found = derived(model({"m": 0, "t": 1, "s": 1}, statements, g=[1, 1, 2, 2, 3, 3], y=y)).findings
    assert found.estimate == pytest.approx([np.mean(y), 0, np.std(y)], abs=1e-4)
    assert found.standard_errors is None


@pytest.mark.parametrize("law", ["Bernoulli(logistic(a + b*x))", "Bernoulli(logistic(a + b))"])
def test_there_is_no_estimate_without_a_single_maximum(law):
    found = derived(model({"a": 0, "b": 0.1}, {"y": law}, x=[1, 2, 3, 4], y=[0, 0, 1, 1])).findings
    assert found.estimate is None


def test_a_typed_m_step_is_checked():
    spec = example("cholera")
    verdicts = [check_formula(spec, True, CheckSpec("m-step", "m", f)) for f in ("S1/N1", "S1/n")]
    assert [(v.equal, v.claim.status) for v in verdicts] == [
        (True, "proved"),
        (False, "checked numerically"),
    ]


@pytest.mark.parametrize(
    ("statements", "y", "message"),
    [
        ({"Y": "Normal(m, 1)"}, [1, 2], "no statement is about a column"),
        (
            {"y": "Normal(m + u, 1)", "u": "Normal(0, 1)"},
            [1, 2],
            r"\[model\] y: 'u' is not defined",
        ),
        ({"y": "Normal(m[3], 1)"}, [1, 2], "too many indices"),
        ({"y": "Poisson(m)"}, [1, 2.5], "entry 2: the model cannot give this row"),
        ({"y": "Normal(m, 1)"}, [1, "high"], "y, entry 2: the cell must be a number"),
        ({"y": "Normal(1, 1)"}, [1, 2], "no statement depends on m"),
        ({"y": "Uniform(0, m)"}, [1, 2], "cannot depend on a parameter"),
        (
            {"y": '{ distribution = "Poisson(m)", truncated = [1, inf] }'},
            [0, 2],
            "outside the range",
        ),
    ],
)
def test_a_model_beyond_the_engine_is_told_where_and_why(statements, y, message):
    with pytest.raises(ModelError, match=message):
        outline(model({"m": 1}, statements, y=y), True, 24, 6)


def test_a_table_takes_the_place_of_a_models_own_data(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("cases;homes;note\n1;20;a\n2;9;b\n>=3;4;c\n")
    assert load_model("cholera", path).table.columns[:2] == (("1", "2", ">=3"), ("20", "9", "4"))
    path.write_text("hours\n1.5\n>4\n2\n")
    data = load_model("censored-lifetimes", path).data
    assert (data.values, data.right_censored) == (("1.5", "2"), ("4",))
    path.write_text("kind,count\ny2,7\ny1,12\n")
    assert [row.count for row in load_model("moon", path).observed] == ["12", "7"]
    with pytest.raises(InputError, match="must list the categories"):
        load_model("abo", path)


def test_an_edge_where_em_stands_still_is_climbed_along():
    y, errors = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
    statements = {"u": "Normal(m, tau)", "y": "Normal(u, std_error)"}
    found = derived(model({"m": 0, "tau": 1}, statements, y=y, **{'"std. error"': errors})).findings
    assert found.estimate == pytest.approx([np.average(y, weights=1 / errors**2), 0], abs=1e-5)


@pytest.mark.parametrize("title", TEMPLATES)
@pytest.mark.parametrize("k", [1, 3])
def test_a_template_is_a_valid_model_whatever_the_columns_are_called(title, k):
    table = TableSpec(("mean", "z"), (tuple("13259"), tuple("21435")))
    assert outline(filled(title, table, table.names, k), True, 24, 6)[1].pending


def simulable(name):
    if name in STATEMENT_NAMES:
        return example(name)
    chain = '{ distribution = "Categorical(G[previous])", first = "PointMass(1)" }'
    parameters, statements = {
        "chain": ({"m": [2, 9], "G": [[0.9, 0.1], [0.3, 0.7]]}, {"z": chain, "y": "Poisson(m[z])"}),
        "groups": (
            {"b": 1, "t": 2, "s": 1},
            {"u": '{ distribution = "Normal(0, t)", per = "g" }', "y": "Normal(u + b*g, s)"},
        ),
    }[name]
    return model(parameters, statements, y=[1, 4, "", 2, 7], g=[1, 1, 1, 2, 2])


@pytest.mark.parametrize("name", [*STATEMENT_NAMES, "chain", "groups"])
def test_the_score_of_simulated_data_is_near_zero_at_the_truth(name):
    problem = numeric_model(simulable(name)).problem()
    drawn = problem.simulated(problem.start, 8000, np.random.default_rng(0))
    spread = np.sqrt(drawn.observed_information(problem.start).diagonal())
    assert drawn.data.size == pytest.approx(8000, 0.02)
    assert abs(drawn.score(problem.start) / spread).max() < 3.5
