"""Models from the EM literature on seeded data, each with a likelihood written for it alone."""

import numpy as np
from scipy import special, stats
from scipy.special import expit

from tests.engine.symbolic.statements.direct import (
    Case,
    by_group,
    cells,
    chance,
    forward,
    model,
    normal_grid,
)

CASES = {}
HALVES, STICKY = [0.5, 0.5], [[0.8, 0.2], [0.2, 0.8]]
MIXED = {"z": "Categorical(w)"}
GRID, MASS = normal_grid()


def case(function):
    CASES[function.__name__] = lambda: function(np.random.default_rng(1))
    return function


def per(distribution, column="g"):
    return {"distribution": distribution, "per": column}


def chain(first="Categorical([1/2, 1/2])", **more):
    return {"distribution": "Categorical(G[previous])", "first": first, **more}


def states(random, size):
    return np.cumsum(random.random(size) < 0.15) % 2


def censored(y, at):
    return np.minimum(y, at), np.where(y > at, np.inf, y)


def with_gaps(random, values, share=0.2):
    return np.where(random.random(values.shape) < share, np.nan, values)


def down(*vectors):
    return [np.reshape(vector, (-1, 1)) for vector in vectors]


def marginal_normal(rows, mean, covariance):
    """The log-density of each row's seen cells."""
    seen, logs = ~np.isnan(rows), []
    for own in np.unique(seen[seen.any(1)], axis=0):
        chosen = (seen == own).all(1)
        residuals = (rows - mean)[chosen][:, own]
        logs.append(
            np.sum(stats.multivariate_normal.logpdf(residuals, None, covariance[own][:, own]))
        )
    return logs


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
def beta_binomial(random):
    n = random.integers(5, 30, 60)
    y = random.binomial(n, random.beta(2, 5, 60))
    return Case(
        model({"a": 1, "b": 1}, {"p": "Beta(a, b)", "y": "Binomial(n, p)"}, y=y, n=n),
        lambda a, b: stats.betabinom.logpmf(y, n, a, b),
        "a b",
    )


@case
def negative_binomial_as_gamma_poisson(random):
    x = random.normal(size=200)
    y = random.poisson(random.gamma(2, 0.5, 200) * np.exp(1 + 0.5 * x))
    lines = {"u": "Gamma(k, k)", "y": "Poisson(u*exp(a + b*x))"}
    return Case(
        model({"k": 1, "a": 0, "b": 0}, lines, x=x, y=y),
        lambda k, a, b: stats.nbinom.logpmf(y, k, k / (k + np.exp(a + b * x))),
        "k a b",
    )


@case
def repeated_counts_of_a_hidden_number(random):
    """The N-mixture model of Royle 2004."""
    g = np.arange(240) // 4
    y, sizes = random.binomial(random.poisson(6, 60)[g], 0.5), np.arange(150)
    lines = {"n": per("Poisson(m)"), "y": "Binomial(n, p)"}
    return Case(
        model({"m": 3, "p": 0.3}, lines, y=y, g=g),
        lambda m, p: np.log(
            stats.poisson.pmf(sizes, m) @ by_group(stats.binom.pmf(y, sizes[:, None], p), 4)
        ),
        "",
    )


@case
def signal_and_background(random):
    """Only the sum of two counts is seen, as in emission tomography."""
    x = random.uniform(0, 2, 80)
    y = random.poisson(2 + 3 * x)
    lines = {"signal": "Poisson(a*x)", "noise": "Poisson(b)", "y": "PointMass(signal + noise)"}
    return Case(
        model({"a": 1, "b": 1}, lines, x=x, y=y),
        lambda a, b: stats.poisson.logpmf(y, a * x + b),
        "",
    )


@case
def correlated_random_slopes(random):
    """Laird & Ware 1982."""
    g, x = np.divmod(np.arange(150), 5)
    y = (
        1
        + random.normal(0, 1, 30)[g]
        + random.normal(0.5, 0.5, 30)[g] * x
        + random.normal(0, 0.6, 150)
    )
    lines = {"u": per("Normal(a, p)"), "v": per("Normal(b + r*u, q)"), "y": "Normal(u + v*x, s)"}

    def likelihood(a, b, r, p, q, s):
        first, second = 1 + r * x[:5], x[:5]
        covariance = (
            p**2 * np.outer(first, first) + q**2 * np.outer(second, second) + s**2 * np.eye(5)
        )
        return marginal_normal(y.reshape(-1, 5), a * first + b * second, covariance)

    starts = {"a": 0, "b": 0, "r": 0, "p": 1, "q": 1, "s": 1}
    return Case(model(starts, lines, x=x, y=y, g=g), likelihood, "")


@case
def pupils_in_classes_in_schools(random):
    g, school = np.arange(180) // 3, np.arange(180) // 12
    y = random.normal(0, 1.5, 15)[school] + random.normal(size=60)[g] + random.normal(size=180)
    lines = {
        "u": per("Normal(0, p)", "school"),
        "v": per("Normal(0, q)"),
        "y": "Normal(m + u + v, s)",
    }
    same = np.equal.outer(g[:12], g[:12])
    return Case(
        model({"m": 0, "p": 1, "q": 1, "s": 1}, lines, y=y, g=g, school=school),
        lambda m, p, q, s: marginal_normal(
            y.reshape(-1, 12), m, p**2 + q**2 * same + s**2 * np.eye(12)
        ),
        "",
    )


@case
def growth_mixture(random):
    """Verbeke & Lesaffre 1996."""
    g, x = np.divmod(np.arange(200), 4)
    y = (
        random.normal(size=50)[g]
        + 1.5 * (random.random(50) < 0.5)[g] * x
        + random.normal(0, 0.7, 200)
    )
    lines = {"z": per("Categorical(w)"), "u": per("Normal(0, t)"), "y": "Normal(a + u + b[z]*x, s)"}

    def likelihood(w, a, b, t, s):
        law = stats.multivariate_normal(None, t**2 + s**2 * np.eye(4))
        return np.log(w @ law.pdf(y.reshape(-1, 4) - a - b[:, None, None] * x[:4]))

    starts = {"w": HALVES, "a": 0, "b": [0, 1], "t": 1, "s": 1}
    return Case(model(starts, lines, x=x, y=y, g=g), likelihood, "")


@case
def robust_random_intercepts(random):
    """Pinheiro, Liu & Wu 2001."""
    g = np.arange(160) // 4
    y = (random.normal(size=40)[g] + random.normal(0, 0.7, 160)) / np.sqrt(
        random.gamma(2, 0.5, 40)
    )[g]
    lines = {
        "w": per("Gamma(2, 2)"),
        "u": per("Normal(0, t/sqrt(w))"),
        "y": "Normal(m + u, s/sqrt(w))",
    }
    return Case(
        model({"m": 1, "t": 1, "s": 1}, lines, y=y, g=g),
        lambda m, t, s: stats.multivariate_t.logpdf(
            y.reshape(-1, 4) - m, None, t**2 + s**2 * np.eye(4), 4
        ),
        "",
    )


@case
def two_factors(random):
    """Rubin & Thayer 1982."""
    f = random.normal(size=(2, 200))
    y = with_gaps(
        random, f[[0, 0, 0, 1, 1, 1]] + 0.4 * f[0] + random.normal(0, 0.6, (6, 200)), 0.03
    )
    lines = {"f": "Normal(0, 1)", "h": "Normal(0, 1)", "y1": "Normal(l[1]*f, s[1])"}
    lines |= {f"y{j}": f"Normal(l[{j}]*f + k[{j - 1}]*h, s[{j}])" for j in range(2, 7)}

    def likelihood(l, k, s):  # noqa: E741
        return marginal_normal(y.T, 0, np.outer(l, l) + np.outer([0, *k], [0, *k]) + np.diag(s**2))

    starts = {"l": [1] * 6, "k": [0, 0, 0.5, 0.5, 0.5], "s": [1] * 6}
    return Case(model(starts, lines, **{f"y{j + 1}": y[j] for j in range(6)}), likelihood, "")


@case
def three_normals_with_gaps_everywhere(random):
    """Little & Rubin 2002, chapter 11."""
    y = with_gaps(random, np.cumsum(random.normal(1, 1, (3, 120)), 0))
    lines = {
        "x": "Normal(m[1], s[1])",
        "y": "Normal(m[2] + a*x, s[2])",
        "v": "Normal(m[3] + b*x + c*y, s[3])",
    }

    def likelihood(m, s, a, b, c):
        spread = np.linalg.inv([[1, 0, 0], [-a, 1, 0], [-b, -c, 1]])
        return marginal_normal(y.T, spread @ m, spread * s**2 @ spread.T)

    starts = {"m": [0] * 3, "s": [1] * 3, "a": 0, "b": 0, "c": 0}
    return Case(model(starts, lines, x=y[0], y=y[1], v=y[2]), likelihood, "")


@case
def errors_in_variables(random):
    true = random.normal(5, 2, 100)
    x, y = true + random.normal(size=100), 1 + 2 * true + random.normal(0, 3, 100)
    lines = {"u": "Normal(m, t)", "x": "Normal(u, 1)", "y": "Normal(a + b*u, s)"}
    return Case(
        model({"m": 0, "t": 1, "a": 0, "b": 1, "s": 1}, lines, x=x, y=y),
        lambda m, t, a, b, s: marginal_normal(
            np.c_[x, y], [m, a + b * m], t**2 * np.outer([1, b], [1, b]) + np.diag([1, s**2])
        ),
        "",
    )


@case
def spike_and_slab(random):
    error = random.uniform(0.5, 1.5, 300)
    y = random.normal(0, 4, 300) * (random.random(300) < 0.3) + random.normal(0, error)
    lines = MIXED | {
        "u": {"by": "z", "distributions": ["PointMass(0)", "Normal(0, t)"]},
        "y": "Normal(u, error)",
    }
    return Case(
        model({"w": HALVES, "t": 1}, lines, y=y, error=error),
        lambda w, t: np.log(w @ stats.norm.pdf(y, 0, np.hypot(error, [[0], [t]]))),
        "",
    )


@case
def skew_normal(random):
    """As a hidden half-normal, after Henze 1986."""
    y = 3 * abs(random.normal(size=200)) + random.normal(size=200)
    lines = {
        "u": {"distribution": "Normal(0, 1)", "truncated": [0, np.inf]},
        "y": "Normal(m + d*u, s)",
    }
    return Case(
        model({"m": 0, "d": 1, "s": 1}, lines, y=y),
        lambda m, d, s: stats.skewnorm.logpdf(y, d / s, m, np.hypot(d, s)),
        "",
    )


@case
def covariate_below_a_detection_limit(random):
    x = random.normal(size=150)
    y = 1 + x + random.normal(0, 0.7, 150)
    lost = x < -0.5

    def likelihood(m, t, a, b, s):
        spread = np.hypot(b * t, s)
        mean = m + b * t**2 * (y - a - b * m) / spread**2
        below = stats.norm.pdf(y, a + b * m, spread) * stats.norm.cdf(-0.5, mean, t * s / spread)
        return np.log(
            np.where(lost, below, stats.norm.pdf(x, m, t) * stats.norm.pdf(y, a + b * x, s))
        )

    lines, starts = (
        {"x": "Normal(m, t)", "y": "Normal(a + b*x, s)"},
        {"m": 0, "t": 1, "a": 0, "b": 0, "s": 1},
    )
    return Case(model(starts, lines, x=np.where(lost, "<-0.5", x.astype(str)), y=y), likelihood, "")


@case
def logistic_with_missing_covariates(random):
    """Ibrahim 1990."""
    x, v = random.normal(size=200), 1.0 * (random.random(200) < 0.4)
    y = 1 * (random.random(200) < expit(x + v - 0.5))
    x, v = with_gaps(random, x), with_gaps(random, v)
    lines = {"x": "Normal(m, s)", "v": "Bernoulli(p)", "y": "Bernoulli(logistic(a + b*x + c*v))"}

    def likelihood(m, s, p, a, b, c):
        filled = np.where(np.isnan(x), m + s * GRID, x)
        parts = [
            (v != 1 - k) * share * (MASS @ expit((2 * y - 1) * (a + b * filled + c * k)))
            for k, share in enumerate([1 - p, p])
        ]
        return np.log(sum(parts) * chance(stats.norm(m, s), x))

    starts = {"m": 0, "s": 1, "p": 0.5, "a": 0, "b": 0, "c": 0}
    return Case(model(starts, lines, x=x, v=v, y=y), likelihood, "a b c")


@case
def item_response(random):
    """Bock & Aitkin 1981."""
    y = 1 * (
        random.random((5, 400))
        < expit(1.5 * random.normal(size=400) + np.linspace(-1, 1, 5)[:, None])
    )
    lines = {"u": "Normal(0, 1)"} | {
        f"y{j}": f"Bernoulli(logistic(a[{j}] + b[{j}]*u))" for j in range(1, 6)
    }
    return Case(
        model({"a": [0] * 5, "b": [1] * 5}, lines, **{f"y{j + 1}": y[j] for j in range(5)}),
        lambda a, b: np.log(MASS @ expit((2 * y - 1) * (a + b * GRID)[..., None]).prod(1)),
        "a b",
    )


@case
def logistic_with_a_large_random_effect(random):
    g, x = np.divmod(np.arange(240), 3)
    y = 1 * (random.random(240) < expit(random.normal(0, 4, 80)[g] + x - 1))
    grid, mass = normal_grid(401)
    lines = {"u": per("Normal(0, t)"), "y": "Bernoulli(logistic(a + b*x + u))"}
    return Case(
        model({"a": 0, "b": 0, "t": 1}, lines, x=x, y=y, g=g),
        lambda a, b, t: np.log(mass @ by_group(expit((2 * y - 1) * (a + b * x + t * grid)), 3)),
        "a b",
    )


@case
def poisson_with_random_slopes(random):
    g, x = np.arange(100) // 4, np.tile([-1, -0.3, 0.3, 1], 25)
    y = random.poisson(np.exp(random.normal(1, 0.6, 25)[g] + random.normal(0.3, 0.6, 25)[g] * x))
    grid, mass = normal_grid(81, 6.5)
    lines = {"u": per("Normal(a, p)"), "v": per("Normal(b, q)"), "y": "Poisson(exp(u + v*x))"}

    def likelihood(a, b, p, q):
        eta = (a + p * grid)[:, None] + (b + q * grid) * x[:4]
        logs = eta @ y.reshape(-1, 4).T - np.exp(eta).sum(-1, keepdims=True)
        return np.log(mass @ (mass @ np.exp(logs - special.gammaln(y + 1).reshape(-1, 4).sum(1))))

    return Case(model({"a": 0, "b": 0, "p": 1, "q": 1}, lines, x=x, y=y, g=g), likelihood, "")


@case
def probit_with_random_intercepts(random):
    g, x = np.divmod(np.arange(200), 5)
    y = random.normal(size=40)[g] + 0.5 * x - 1 + random.normal(size=200) > 0
    lines = {"u": per("Normal(0, t)"), "y": "Normal(a + b*x + u, 1)"}
    return Case(
        model({"a": 0, "b": 0, "t": 1}, lines, x=x, y=np.where(y, ">0", "<0"), g=g),
        lambda a, b, t: np.log(
            MASS @ by_group(special.ndtr((2 * y - 1) * (a + b * x + t * GRID)), 5)
        ),
        "",
    )


@case
def switching_regression_with_gaps(random):
    """Goldfeld & Quandt 1973."""
    x, z = random.normal(size=250), states(random, 250)
    y = with_gaps(random, np.where(z, 2 - x, x) + random.normal(0, 0.6, 250), 0.1)
    lines = {"z": chain(), "y": "Normal(a[z] + b[z]*x, s[z])"}
    return Case(
        model({"G": STICKY, "a": [0, 1], "b": [1, 0], "s": [1, 1]}, lines, x=x, y=y),
        lambda G, a, b, s: forward(
            HALVES, G, chance(stats.norm(a + np.outer(x, b), s), y[:, None])
        ),
        "",
    )


@case
def latent_transitions_in_a_panel(random):
    """Each subject's rows are scattered through the table, and a weight repeats the subject."""
    y, n = random.poisson(2 + 6 * states(random, 300)).reshape(50, 6), random.integers(1, 4, 50)
    lines = {"z": chain("Categorical(w)", per="g"), "y": "Poisson(m[z])"}
    columns = {"y": y.T.ravel(), "g": np.tile(np.arange(50), 6), "n": np.tile(n, 6)}
    return Case(
        model({"w": HALVES, "G": STICKY, "m": [1, 5]}, lines, "n", **columns),
        lambda w, G, m: n * forward(w, G, stats.poisson.pmf(y[..., None], m)),
        "",
    )


@case
def transitions_that_depend_on_a_covariate(random):
    """Diebold, Lee & Weinbach 1994."""
    x, z = random.normal(size=250), [0]
    for own in x[1:]:
        z.append(int(random.random() < expit(3 * z[-1] - 1.5 + own)))
    y = random.normal(3 * np.array(z), 1)
    lines = {
        "z": {
            "distribution": "Bernoulli(logistic(a[previous + 1] + b*x))",
            "first": "Bernoulli(1/2)",
        },
        "y": "Normal(m[z + 1], s)",
    }

    def likelihood(a, b, m, s):
        moves = expit(np.multiply.outer(a + b * x[:, None], [-1, 1]))
        return forward(HALVES, moves, stats.norm.pdf(y[:, None], m, s))

    return Case(
        model({"a": [-1, 1], "b": 0, "m": [0, 2], "s": 2}, lines, x=x, y=y), likelihood, "a b"
    )


@case
def a_seen_chain_with_gaps(random):
    y = with_gaps(random, 1.0 + states(random, 200), 0.3)
    return Case(
        model({"G": [HALVES, HALVES]}, {"y": chain()}, y=y),
        lambda G: forward(HALVES, G, 1.0 * (y[:, None] != [2, 1])),
        "",
    )


@case
def a_change_point(random):
    y = random.poisson(np.where(np.arange(110) < 40, 3, 1))
    lines = {
        "z": {
            "distribution": "Categorical([(2 - previous)*(1 - p), 1 - (2 - previous)*(1 - p)])",
            "first": "PointMass(1)",
        },
        "y": "Poisson(m[z])",
    }
    return Case(
        model({"p": 0.05, "m": [2, 1.5]}, lines, y=y),
        lambda p, m: forward(
            [1, 0], np.array([[1 - p, p], [0, 1]]), stats.poisson.pmf(y[:, None], m)
        ),
        "",
    )


@case
def mixture_of_chains(random):
    """Movers and stayers."""
    g = np.arange(600) // 10
    y = 1 + np.cumsum(random.random(600) < np.where(random.random(60) < 0.5, 0.1, 0.6)[g]) % 2
    lines = {
        "c": per("Categorical(w)"),
        "y": {
            "by": "c",
            "distributions": ["Categorical(A[previous])", "Categorical(B[previous])"],
            "first": "Categorical([1/2, 1/2])",
            "per": "g",
        },
    }
    paths = y.reshape(-1, 10) - 1
    return Case(
        model({"w": HALVES, "A": STICKY, "B": [HALVES, HALVES]}, lines, y=y, g=g),
        lambda w, A, B: np.log(w @ np.array([A, B])[:, paths[:, :-1], paths[:, 1:]].prod(-1) / 2),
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
