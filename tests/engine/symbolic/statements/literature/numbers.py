"""Hidden numbers: random effects, factors and missing covariates."""

import numpy as np
from scipy import stats
from scipy.special import expit

from tests.engine.symbolic.statements.direct import (
    Case,
    by_group,
    cells,
    chance,
    model,
)
from tests.engine.symbolic.statements.literature.common import (
    GRID,
    HALVES,
    MASS,
    MIXED,
    case,
    marginal_normal,
    per,
    with_gaps,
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
    y = with_gaps(random, np.cumsum(random.normal(1, 1, (3, 200)), 0))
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
def thinned_counts_with_a_censored_total(random):
    n = random.poisson(4, 200)
    y, sizes = random.binomial(n, 0.6), np.arange(60)[:, None]
    low, high = np.minimum(n, 6), np.where(n >= 6, np.inf, n)

    def likelihood(m, p):
        joint = stats.poisson.pmf(sizes, m) * stats.binom.pmf(y, sizes, p)
        return np.log((joint * ((sizes >= low) & (sizes <= high))).sum(0))

    lines = {"n": "Poisson(m)", "y": "Binomial(n, p)"}
    return Case(model({"m": 2, "p": 0.5}, lines, n=cells(low, high), y=y), likelihood, "")


@case
def neyman_type_a(random):
    """With no clusters, the mean is exactly 0."""
    y, n = random.poisson(3 * random.poisson(1.5, 200)), np.arange(60)[:, None]
    return Case(
        model({"m": 1, "k": 2}, {"n": "Poisson(m)", "y": "Poisson(k*n)"}, y=y),
        lambda m, k: np.log((stats.poisson.pmf(n, m) * stats.poisson.pmf(y, k * n)).sum(0)),
        "",
    )


@case
def probabilities_from_odds(random):
    i = random.integers(1, 3, 60)
    y = random.binomial(3, i / 3)
    return Case(
        model({"s": [1, 1]}, {"y": "Binomial(3, s[i]/(s[i] + 1))"}, y=y, i=i),
        lambda s: stats.binom.logpmf(y, 3, (s / (s + 1))[i - 1]),
        "",
    )
