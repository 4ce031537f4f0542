"""What the statement notation means, and what it refuses."""

import numpy as np
import pytest
from scipy import optimize, stats

from engine.errors import InputError
from engine.symbolic.document import latex_document
from engine.symbolic.gallery import example, load_model
from engine.symbolic.model_file import model_text, parse_model
from engine.symbolic.script.writer import python_script
from engine.symbolic.spec import CheckSpec, ModelError, TableSpec
from engine.symbolic.statements.build import build
from engine.symbolic.steps.checks import check_formula
from engine.symbolic.steps.plan import outline
from engine.symbolic.templates import TEMPLATES, filled
from tests.engine.symbolic.audit import run_script
from tests.engine.symbolic.shared import derived, statuses, step_of
from tests.engine.symbolic.statements.direct import model
from tests.engine.symbolic.statements.literature.common import chain, per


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
            {"y": {"distribution": "Poisson(m)", "truncated": [1, np.inf]}},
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
    assert found.estimate == pytest.approx([np.average(y, weights=1 / errors**2), 0], abs=1e-4)


@pytest.mark.parametrize("title", TEMPLATES)
@pytest.mark.parametrize("k", [1, 3])
def test_a_template_is_a_valid_model_whatever_the_columns_are_called(title, k):
    table = TableSpec(("mean", "z"), (tuple("13259"), tuple("21435")))
    assert outline(filled(title, table, table.names, k), True, 24, 6)[1].pending


def test_a_hidden_rate_has_its_posterior_mean():
    spec = example("pumps")
    failures, time = np.array(spec.table.columns, float)
    means = build(spec, True).numeric.problem().means(np.array([2.0, 3.0]), 0)
    assert means == pytest.approx((2 + failures) / (3 + time))


@pytest.mark.parametrize(
    "statements",
    [{"y": "StudentT(k, m, 0.3)"}, {"u": "Gamma(k, k)", "y": "Normal(m, 0.3/sqrt(u))"}],
)
def test_degrees_of_freedom_that_run_off_give_no_estimate(statements):
    y = np.linspace(0, 1, 40)
    found = derived(model({"k": 5, "m": 0}, statements, y=y)).findings
    assert found.estimate is None


def test_a_poor_start_does_not_decide_the_estimate():
    random = np.random.default_rng(3)
    year = random.uniform(2000, 2005, 60)
    y = random.choice([-1, 1], 60) * (year - 2002.5) + random.normal(0, 0.2, 60)
    starts = {"w": [0.5, 0.5], "a": [0, 0], "b": [0, 0], "s": [1, 1]}
    lines = {"z": "Categorical(w)", "y": "Normal(a[z] + b[z]*year, s[z])"}
    found = derived(model(starts, lines, y=y, year=year)).findings
    assert sorted(found.estimate[4:6]) == pytest.approx([-1, 1], abs=0.1)
    assert found.limit_log_likelihood < found.log_likelihood - 10


ONE = {"y": "Normal(m, 1)"}
HIDDEN = dict.fromkeys("uvw", "StudentT(5, m, 1)")
HALVES = "Categorical([1/2, 1/2])"
FAIR = {"distribution": HALVES, "first": HALVES}


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (HIDDEN | {"y": "Normal(u + v + w, 1)"}, r"\[model\] w: .* at most 2 such numbers"),
        (
            {"u": per("Normal(0, 1)"), "v": per("Normal(0, 1)", "h"), "y": "Normal(m + u + v, 1)"},
            "groups that cross",
        ),
        ({"u": per("Normal(h, 1)"), "y": "Normal(m + u, 1)"}, "'h' varies within one"),
        ({"u": chain() | {"distribution": "Normal(previous, 1)"}} | ONE, "needs a few states"),
        ({"z": FAIR, "c": FAIR, "y": "Normal(m + z + c, 1)"}, "one Markov chain"),
        ({"u": per("Normal(0, 1)"), "z": FAIR, "y": "Normal(m + z + u, 1)"}, "across groups"),
        ({"u": "VonMises(m, 1)", "y": "Normal(u, 1)"}, "must be seen in every row"),
        ({"u": "Gamma(m, 1)", "y": "Uniform(0, u)"}, "cannot depend on 'u'"),
        (
            {f"z{k}": "Bernoulli(1/2)" for k in range(10)}
            | {"y": f"Normal(m + {'+'.join(f'z{k}' for k in range(10))}, 1)"},
            "limit of 512",
        ),
    ],
)
def test_a_structure_beyond_the_e_step_is_told_why(statements, message):
    with pytest.raises(ModelError, match=message):
        build(model({"m": 1}, statements, y=[1, 2, 3, 4], g=[1, 1, 2, 2], h=[1, 2, 1, 2]), True)


def test_too_many_rows_for_two_integrals_are_refused_with_the_limit():
    lines = {"u": "Normal(m, 1)", "v": "Normal(0, 1)", "y": "Poisson(exp(u + v))"}
    with pytest.raises(ModelError, match="the limit for this model is 45,913 rows"):
        build(model({"m": 1}, lines, y=np.ones(50_000, int)), True)
