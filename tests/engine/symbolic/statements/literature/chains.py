"""Markov chains."""

import numpy as np
from scipy import special, stats
from scipy.special import expit

from tests.engine.symbolic.statements.direct import (
    Case,
    chance,
    forward,
    model,
)
from tests.engine.symbolic.statements.literature.common import (
    HALVES,
    STICKY,
    case,
    chain,
    per,
    states,
    with_gaps,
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
def stayers_who_never_move(random):
    g = np.arange(400) // 5
    y = 1 + np.cumsum(random.random(400) < np.where(random.random(80) < 0.4, 0, 0.4)[g]) % 2
    moves = ["PointMass(previous)", "Categorical(G[previous])"]
    lines = {
        "c": per("Categorical(w)"),
        "y": {"by": "c", "distributions": moves, "first": "Categorical([1/2, 1/2])", "per": "g"},
    }
    paths = y.reshape(-1, 5) - 1
    return Case(
        model({"w": HALVES, "G": STICKY}, lines, y=y, g=g),
        lambda w, G: np.log(
            w @ np.array([np.eye(2), G])[:, paths[:, :-1], paths[:, 1:]].prod(-1) / 2
        ),
        "",
    )


@case
def one_change_point(random):
    """Most paths are far too unlikely for floats, and none leads back."""
    y = random.normal(np.where(np.arange(900) < 400, 0, 6))
    y[700:760] -= 6
    move = "Categorical([(2 - previous)*p, 1 - (2 - previous)*p])"
    lines = {"z": {"distribution": move, "first": "PointMass(1)"}, "y": "Normal(m[z], 1)"}

    def likelihood(p, m):
        before, after = stats.norm.logpdf(y, np.reshape(m, (2, 1))).cumsum(1)
        stays = np.arange(len(y))
        paths = before + after[-1] - after + stays * np.log(p) + (stays < 899) * np.log(1 - p)
        return special.logsumexp(paths)

    return Case(model({"p": 0.9, "m": [1, 4]}, lines, y=y), likelihood, "")
