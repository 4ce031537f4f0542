"""Extra zeros, truncation, lifetimes and mixtures of every distribution."""

import numpy as np
from scipy import special, stats
from scipy.special import expit

from tests.engine.symbolic.statements.direct import (
    Case,
    cells,
    chance,
    model,
)
from tests.engine.symbolic.statements.literature.common import (
    HALVES,
    MIXED,
    case,
    censored,
    down,
    per,
)


@case
def zero_inflated_poisson_regression(random):
    """Lambert 1992."""
    x = random.normal(size=300)
    y = random.poisson(np.exp(1 + 0.5 * x)) * (random.random(300) > expit(x - 1))
    lines = {
        "z": "Bernoulli(logistic(c + d*x))",
        "y": {"by": "z", "distributions": ["Poisson(exp(a + b*x))", "PointMass(0)"]},
    }

    def likelihood(a, b, c, d):
        zero = expit(c + d * x)
        return np.log(zero * (y == 0) + (1 - zero) * stats.poisson.pmf(y, np.exp(a + b * x)))

    return Case(model(dict.fromkeys("abcd", 0), lines, x=x, y=y), likelihood, "a b c d")


@case
def zero_inflated_negative_binomial(random):
    y = random.negative_binomial(3, 0.3, 400) * (random.random(400) > 0.3)
    low, high = np.minimum(y, 12), np.where(y >= 12, np.inf, y)
    lines = MIXED | {"y": {"by": "z", "distributions": ["PointMass(0)", "NegativeBinomial(m, k)"]}}
    return Case(
        model({"w": HALVES, "m": 3, "k": 1}, lines, y=cells(low, high)),
        lambda w, m, k: np.log(
            w[0] * (y == 0) + w[1] * chance(stats.nbinom(k, k / (k + m)), low, high)
        ),
        "k",
    )


@case
def zero_inflation_by_a_product(random):
    days = random.uniform(1, 3, 200)
    y = random.poisson(2 * days) * (random.random(200) < 0.7)
    return Case(
        model({"p": 0.5, "r": 1}, {"z": "Bernoulli(p)", "y": "Poisson(z*r*days)"}, y=y, days=days),
        lambda p, r: np.log((1 - p) * (y == 0) + p * stats.poisson.pmf(y, r * days)),
        "",
    )


@case
def hurdle(random):
    """Mullahy 1986."""
    x = random.normal(size=200)
    y = random.poisson(np.exp(0.5 + 0.5 * x))
    lines = {
        "any": "Bernoulli(p)",
        "y": {"distribution": "Poisson(exp(a + b*x))", "truncated": [1, np.inf]},
    }

    def likelihood(p, a, b):
        law = stats.poisson(np.exp(a + b * x))
        return np.log(np.where(y > 0, p * law.pmf(y) / law.sf(0), 1 - p))

    columns = {"x": x, "any": 1 * (y > 0), "y": np.where(y > 0, y, np.nan)}
    return Case(model({"p": 0.5, "a": 0, "b": 0}, lines, **columns), likelihood, "a b")


@case
def truncated_poisson_mixture(random):
    """Capture-recapture with unequal catchability."""
    y = random.poisson(np.where(random.random(900) < 0.7, 1, 6))
    y, n = np.unique(y[y > 0], return_counts=True)
    lines = MIXED | {"y": {"distribution": "Poisson(m[z])", "truncated": [1, np.inf]}}
    return Case(
        model({"w": HALVES, "m": [0.5, 4]}, lines, "n", y=y, n=n),
        lambda w, m: n * np.log(w @ stats.poisson.pmf(y, *down(m)) / (w @ stats.poisson.sf(0, m))),
        "",
    )


@case
def delayed_entry(random):
    entry = random.uniform(0, 6, 300).round(1)
    life = 8 * random.weibull(2, 300)
    entry, (low, high) = entry[life > entry], censored(life[life > entry], 10)
    lines = {"life": {"distribution": "Weibull(k, s)", "truncated": ["entry", np.inf]}}

    def likelihood(k, s):
        law = stats.weibull_min(k, scale=s)
        return np.log(chance(law, low, high) / law.sf(entry))

    return Case(
        model({"k": 1, "s": 5}, lines, life=cells(low, high), entry=entry), likelihood, "k s"
    )


@case
def two_truncated_measurements(random):
    x = random.normal(1, 1, 500)
    y = 0.5 * x + random.normal(0, 1, 500)
    x, y = x[(x > 0) & (y < 2)], y[(x > 0) & (y < 2)]
    lines = {
        "x": {"distribution": "Normal(m, 1)", "truncated": [0, np.inf]},
        "y": {"distribution": "Normal(b*x, s)", "truncated": [-np.inf, 2]},
    }
    places, weights = special.roots_legendre(80)

    def likelihood(m, b, s):
        at = 5 * (places + 1)
        seen = 5 * weights @ (stats.norm.pdf(at, m) * stats.norm.cdf(2, b * at, s))
        return stats.norm.logpdf(x, m) + stats.norm.logpdf(y, b * x, s) - np.log(seen)

    return Case(model({"m": 0, "b": 0, "s": 1}, lines, x=x, y=y), likelihood, "")


@case
def t_with_unknown_degrees(random):
    """Liu & Rubin 1995."""
    x = random.normal(size=300)
    y = 1 + 2 * x + random.standard_t(3, 300)
    lines = {"u": "Gamma(nu/2, nu/2)", "y": "Normal(a + b*x, s/sqrt(u))"}
    return Case(
        model({"a": 0, "b": 0, "s": 2, "nu": 10}, lines, x=x, y=y),
        lambda a, b, s, nu: stats.t.logpdf(y, nu, a + b * x, s),
        "nu",
    )


@case
def t_mixture(random):
    """Peel & McLachlan 2000."""
    y = random.standard_t(4, 300) + 7 * (random.random(300) < 0.4)
    lines = MIXED | {"u": "Gamma(2, 2)", "y": "Normal(m[z], s[z]/sqrt(u))"}
    return Case(
        model({"w": HALVES, "m": [1, 5], "s": [2, 2]}, lines, y=y),
        lambda w, m, s: np.log(w @ stats.t.pdf(y, 4, *down(m, s))),
        "",
    )


@case
def two_independent_t_errors(random):
    x, y = random.standard_t(4, (2, 150))
    lines = {
        "u": "Gamma(2, 2)",
        "v": "Gamma(2, 2)",
        "x": "Normal(m, s/sqrt(u))",
        "y": "Normal(m, t/sqrt(v))",
    }
    return Case(
        model({"m": 1, "s": 2, "t": 2}, lines, x=x, y=y),
        lambda m, s, t: stats.t.logpdf(x, 4, m, s) + stats.t.logpdf(y, 4, m, t),
        "",
    )


@case
def contaminated_normal(random):
    y = random.normal(0, np.where(random.random(300) < 0.15, 5, 1))
    lines = {"z": "Bernoulli(e)", "y": "Normal(m, s*(1 + z*(k - 1)))"}
    return Case(
        model({"e": 0.1, "m": 1, "s": 1, "k": 3}, lines, y=y),
        lambda e, m, s, k: np.log(
            (1 - e) * stats.norm.pdf(y, m, s) + e * stats.norm.pdf(y, m, s * k)
        ),
        "",
    )


@case
def p_values(random):
    """The beta-uniform mixture of Pounds & Morris 2003."""
    y = np.where(random.random(400) < 0.6, random.random(400), random.beta(0.2, 1, 400))
    lines = MIXED | {"y": {"by": "z", "distributions": ["Uniform(0, 1)", "Beta(a, 1)"]}}
    return Case(
        model({"w": HALVES, "a": 0.5}, lines, y=y),
        lambda w, a: np.log(w[0] + w[1] * stats.beta.pdf(y, a, 1)),
        "",
    )


@case
def beta_mixture(random):
    y = np.where(random.random(300) < 0.5, random.beta(2, 9, 300), random.beta(12, 3, 300))
    return Case(
        model({"w": HALVES, "a": [1, 5], "b": [5, 1]}, MIXED | {"y": "Beta(a[z], b[z])"}, y=y),
        lambda w, a, b: np.log(w @ stats.beta.pdf(y, *down(a, b))),
        "a b",
    )


@case
def von_mises_mixture(random):
    y = random.vonmises(np.where(random.random(200) < 0.4, 1, 4), 4) % (2 * np.pi)
    return Case(
        model(
            {"w": HALVES, "m": [0.5, 3.5], "k": [1, 1]}, MIXED | {"y": "VonMises(m[z], k[z])"}, y=y
        ),
        lambda w, m, k: np.log(w @ stats.vonmises.pdf(y, *down(k, m))),
        "k",
    )


@case
def censored_weibull_mixture(random):
    early = random.random(300) < 0.4
    low, high = censored(np.where(early, 2, 12) * random.weibull(np.where(early, 1.5, 4)), 14)
    lines = MIXED | {"y": "Weibull(k[z], s[z])"}
    return Case(
        model({"w": HALVES, "k": [1, 2], "s": [1, 10]}, lines, y=cells(low, high)),
        lambda w, k, s: np.log(w @ chance(stats.weibull_min(k[:, None], 0, s[:, None]), low, high)),
        "k s",
    )


@case
def binned_gamma(random):
    low, n = np.unique(np.minimum(random.gamma(2.5, 2, 500) // 2 * 2, 12), return_counts=True)
    high = np.where(low < 12, low + 2, np.inf)
    return Case(
        model({"a": 1, "b": 1}, {"y": "Gamma(a, b)"}, "n", y=cells(low, high), n=n),
        lambda a, b: n * np.log(chance(stats.gamma(a, scale=1 / b), low, high)),
        "a b",
    )


@case
def cure_with_covariates(random):
    """Farewell 1982."""
    x = random.integers(2, size=300)
    life = np.where(random.random(300) < expit(x - 0.5), np.inf, random.lognormal(1, 0.5, 300))
    low, high = censored(life, random.uniform(2, 12, 300))
    lines = {
        "z": "Bernoulli(logistic(a + b*x))",
        "y": {"by": "z", "distributions": ["LogNormal(m, s)", "PointMass(inf)"]},
    }

    def likelihood(a, b, m, s):
        cured, law = expit(a + b * x), stats.lognorm(s, scale=np.exp(m))
        return np.log(cured * (high > low) + (1 - cured) * chance(law, low, high))

    return Case(
        model({"a": 0, "b": 0, "m": 0, "s": 1}, lines, x=x, y=cells(low, high)), likelihood, "a b"
    )


@case
def shared_gamma_frailty(random):
    g = np.arange(200) // 4
    low, high = censored(random.exponential(1 / random.gamma(2, 0.5, 50)[g]), 2)
    events, time = (low == high).reshape(-1, 4).sum(1), low.reshape(-1, 4).sum(1)
    lines = {"u": per("Gamma(k, k)"), "y": "Exponential(r*u)"}

    def likelihood(k, r):
        ways = special.gammaln(k + events) - special.gammaln(k)
        return ways + events * np.log(r) + k * np.log(k) - (k + events) * np.log(k + r * time)

    return Case(model({"k": 1, "r": 0.5}, lines, y=cells(low, high), g=g), likelihood, "k")
