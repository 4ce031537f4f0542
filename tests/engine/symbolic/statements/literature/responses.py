"""Random effects with no closed form."""

import numpy as np
from scipy import special
from scipy.special import expit

from tests.engine.symbolic.statements.direct import (
    Case,
    by_group,
    model,
    normal_grid,
)
from tests.engine.symbolic.statements.literature.common import (
    GRID,
    MASS,
    case,
    per,
)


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
def ordinal_with_random_intercepts(random):
    g = np.arange(160) // 4
    y = 1 + np.searchsorted([-1, 1], random.normal(0, 1.5, 40)[g] + random.logistic(size=160))
    chances = "logistic(a - u), logistic(b - u) - logistic(a - u), logistic(u - b)"
    lines = {"u": per("Normal(0, t)"), "y": f"Categorical([{chances}])"}

    def likelihood(a, b, t):
        cuts = np.array([-np.inf, a, b, np.inf])
        return np.log(MASS @ by_group(expit(cuts[y] - t * GRID) - expit(cuts[y - 1] - t * GRID), 4))

    return Case(model({"a": -0.5, "b": 0.5, "t": 1}, lines, y=y, g=g), likelihood, "a b")
