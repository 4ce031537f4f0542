"""Hidden classes: of rows and of groups, with gates, priors and labels."""

import numpy as np
from scipy import special, stats
from scipy.special import expit

from tests.engine.symbolic.statements.direct import (
    Case,
    by_group,
    model,
)
from tests.engine.symbolic.statements.literature.common import (
    HALVES,
    MIXED,
    STICKY,
    case,
    down,
    per,
    with_gaps,
)


@case
def mixture_of_experts(random):
    """Jacobs, Jordan, Nowlan & Hinton 1991."""
    x = random.normal(size=300)
    z = (np.outer(x, [0, 2, -2]) + random.gumbel(size=(300, 3))).argmax(1)
    y = np.take([0, 4, -4], z) + np.take([1, -1, 0], z) * x + random.normal(0, 0.7, 300)
    odds = ["1", "exp(c[1] + d[1]*x)", "exp(c[2] + d[2]*x)"]
    gate = ", ".join(f"{own}/({' + '.join(odds)})" for own in odds)
    lines = {"z": f"Categorical([{gate}])", "y": "Normal(a[z] + b[z]*x, s)"}

    def likelihood(c, d, a, b, s):
        gates = special.softmax(np.vstack([0 * x, c[:, None] + np.outer(d, x)]), 0)
        return np.log((gates * stats.norm.pdf(y, a[:, None] + np.outer(b, x), s)).sum(0))

    starts = {"c": [0, 0], "d": [0, 0], "a": [0, 3, -3], "b": [0, 0, 0], "s": 2}
    return Case(model(starts, lines, x=x, y=y), likelihood, "c d")


@case
def latent_classes_with_gaps(random):
    z = random.random(400) < 0.4
    y = with_gaps(random, 1.0 + random.binomial(2, np.where(z, 0.25, 0.7), (4, 400)), 0.1)
    starts = {"w": HALVES} | {f"p{j}": [[0.2, 0.4, 0.4], [0.4, 0.4, 0.2]] for j in range(4)}
    lines = MIXED | {f"y{j}": f"Categorical(p{j}[z])" for j in range(4)}
    codes = np.nan_to_num(y).astype(int)

    def likelihood(w, **items):
        rows = [np.c_[np.ones(2), p][:, own] for p, own in zip(items.values(), codes, strict=True)]
        return np.log(w @ np.prod(rows, 0))

    return Case(model(starts, lines, **{f"y{j}": y[j] for j in range(4)}), likelihood, "")


@case
def raters(random):
    """Dawid & Skene 1979, one rating a row."""
    g, rater = np.divmod(np.arange(600), 4)
    y = 1 * (random.random(600) < np.where(random.random(150)[g] < 0.4, 0.8, 0.2))
    lines = {"z": per("Categorical(w)"), "y": "Bernoulli(p[z, rater])"}
    return Case(
        model({"w": HALVES, "p": [[0.3] * 4, [0.7] * 4]}, lines, y=y, g=g, rater=rater + 1),
        lambda w, p: np.log(w @ by_group(stats.bernoulli.pmf(y, p[:, rater]), 4)),
        "",
    )


@case
def multilevel_classes(random):
    """Vermunt 2003."""
    g = np.arange(400) // 10
    z = random.random(400) < np.where(random.random(40) < 0.5, 0.2, 0.8)[g]
    y = random.normal(3 * z, 1)
    lines = {"c": per("Categorical(v)"), "z": "Categorical(w[c])", "y": "Normal(m[z], s)"}
    return Case(
        model({"v": HALVES, "w": STICKY, "m": [-1, 2], "s": 2}, lines, y=y, g=g),
        lambda v, w, m, s: np.log(v @ by_group(w @ stats.norm.pdf(y, *down(m), s), 10)),
        "",
    )


@case
def normal_mixture_with_priors(random):
    y = random.normal(4 * (random.random(60) < 0.4), 1)
    starts = {
        "w": '[0.5, 0.5], prior = "Beta(2, 1)"',
        "m": '[0, 3], prior = "Normal(2, 3)"',
        "s": '[1, 1], prior = "Gamma(3, 2)"',
    }
    return Case(
        model(starts, MIXED | {"y": "Normal(m[z], s[z])"}, y=y),
        lambda w, m, s: np.log(w @ stats.norm.pdf(y, *down(m, s))),
        "s",
        lambda w, m, s: (
            stats.beta.logpdf(w, 2, 1)
            + stats.norm.logpdf(m, 2, 3)
            + stats.gamma.logpdf(s, 3, scale=0.5)
        ),
    )


@case
def partly_labelled_classes(random):
    z = 1 + (random.random(200) < 0.4)
    y, z = random.normal(2 * z, 1), with_gaps(random, z, 0.8)
    return Case(
        model({"w": HALVES, "m": [3, 3], "s": 1}, MIXED | {"y": "Normal(m[z], s)"}, y=y, z=z),
        lambda w, m, s: np.log(w @ (stats.norm.pdf(y, *down(m), s) * (z != np.array([[2], [1]])))),
        "",
    )


@case
def rates_and_odds_on_the_log_scale(random):
    y = random.poisson(np.where(random.random(300) < 0.3, 9, 2))
    lines = {"z": "Bernoulli(logistic(a))", "y": "Poisson(exp(b[z + 1]))"}
    return Case(
        model({"a": 0, "b": [0, 2]}, lines, y=y),
        lambda a, b: np.log(expit([-a, a]) @ stats.poisson.pmf(y, *down(np.exp(b)))),
        "",
    )


@case
def blood_groups_from_two_alleles(random):
    """Gene counting, where a cell says which of the hidden pairs are possible."""
    n = np.array([176, 182, 60, 17])
    one, two = "(2 - {0})*(3 - {0})/2", "({0} - 1)*(3 - {0})"
    has = [f"1 - (1 - {own.format('mother')})*(1 - {own.format('father')})" for own in (one, two)]
    lines = {
        "mother": "Categorical(p)",
        "father": "Categorical(p)",
        "A": f"Bernoulli({has[0]})",
        "B": f"Bernoulli({has[1]})",
    }

    def likelihood(p):
        a, b, o = p
        return n * np.log([o * o, a * a + 2 * a * o, b * b + 2 * b * o, 2 * a * b])

    return Case(
        model({"p": [0.3, 0.3, 0.4]}, lines, "n", A=[0, 1, 0, 1], B=[0, 0, 1, 1], n=n),
        likelihood,
        "",
    )
