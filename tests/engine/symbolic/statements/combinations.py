"""Seeded random combinations of the statement notation's parts, each with SciPy's likelihood."""

import re

import numpy as np
from scipy import special, stats

from tests.engine.symbolic.statements.direct import (
    Case,
    by_group,
    cells,
    chance,
    forward,
    model,
    normal_grid,
)

ROWS, GROUP = 180, 6
# Each distribution's text in a linear predictor and perhaps s, and SciPy's form of it.
LAWS = {
    "Normal({}, s)": lambda eta, s: stats.norm(eta, s),
    "LogNormal({}, s)": lambda eta, s: stats.lognorm(s, scale=np.exp(eta)),
    "StudentT(5, {}, s)": lambda eta, s: stats.t(5, eta, s),
    "Gamma(9*s, exp({}))": lambda eta, s: stats.gamma(9 * s, scale=np.exp(-eta)),
    "Weibull(4*s, exp({}))": lambda eta, s: stats.weibull_min(4 * s, scale=np.exp(eta)),
    "Beta(9*s, 2*exp({}))": lambda eta, s: stats.beta(9 * s, 2 * np.exp(eta)),
    "Exponential(exp(1.5*({})))": lambda eta, s: stats.expon(scale=np.exp(-1.5 * eta)),
    "VonMises(({})/2, 20*s)": lambda eta, s: stats.vonmises(20 * s, eta / 2),
    "NegativeBinomial(3*exp({}), 6*s)": lambda eta, s: stats.nbinom(
        6 * s, 2 * s / (2 * s + np.exp(eta))
    ),
    "Poisson(3*exp({}))": lambda eta, s: stats.poisson(3 * np.exp(eta)),
    "Binomial(12, logistic({} - 1))": lambda eta, s: stats.binom(12, special.expit(eta - 1)),
    "Geometric(logistic(-1.5*({})))": lambda eta, s: stats.geom(special.expit(-1.5 * eta)),
    "Geometric0(logistic(-1.5*({})))": lambda eta, s: stats.geom(special.expit(-1.5 * eta), -1),
}
CHAIN = {"distribution": "Categorical(G[previous])", "first": "Categorical([1/2, 1/2])"}
# What shifts the predictor by c in one of two classes: its parameters and its statement.
CLASSES = {
    "none": ({}, None),
    "mixture": ({"w": [0.5, 0.5]}, "Categorical(w)"),
    "experts": ({"g": 0, "h": 0}, "Categorical([1 - logistic(g + h*x), logistic(g + h*x)])"),
    "group": ({"w": [0.5, 0.5]}, {"distribution": "Categorical(w)", "per": "k"}),
    "chain": ({"G": [[0.8, 0.2], [0.2, 0.8]]}, CHAIN),
    "chains": ({"G": [[0.8, 0.2], [0.2, 0.8]]}, CHAIN | {"per": "k"}),
}
SEEN = ["exact", "above", "below", "binned", "truncated", "gaps"]


def combination(seed):
    """A description, and the model with its likelihood."""
    random = np.random.default_rng(seed)
    text, law = list(LAWS.items())[seed % len(LAWS)]
    classes, seen = random.choice(list(CLASSES)), random.choice(SEEN)
    number = random.choice(["none", "effect", "covariate"], p=[0.5, 0.3, 0.2])
    has_prior, by, weighted = random.random(3) < 0.25
    chained = classes.startswith("chain")
    if (chained and seen == "truncated") or (seen not in ("exact", "gaps") and "Mises" in text):
        seen = "binned"
    number = "none" if number == "effect" and classes == "chain" else number
    number = "none" if number == "covariate" and seen == "truncated" else number
    grouped = number == "effect" or classes in ("group", "chains")
    weighted &= not (chained or grouped)

    x, group = random.normal(size=ROWS).round(2), np.arange(ROWS) // GROUP
    z = {
        "none": np.zeros(ROWS),
        "mixture": random.random(ROWS) < 0.4,
        "experts": random.random(ROWS) < special.expit(x),
        "group": (random.random(ROWS) < 0.4)[group],
    }.get(classes, np.cumsum(random.random(ROWS) < 0.2) % 2)
    effect = random.normal(0, 0.7, ROWS)[group] * (number == "effect")
    truth = law(0.2 + 0.4 * x + 2.2 * z + effect, 0.6)
    y = truth.rvs(random_state=random)
    whole, first, last = hasattr(truth, "pmf"), *np.quantile(y, [0.2, 0.85], method="lower")
    if seen == "truncated":
        y = truth.ppf(random.random(ROWS) * truth.cdf(last))
    low, high = np.array([y, y], float)
    if seen == "above":
        low[y > last], high[y > last] = last + whole, np.inf
    elif seen == "below":
        low[y <= first], high[y <= first] = -np.inf, first
    elif seen == "binned":
        edges = np.unique(np.quantile(y, np.linspace(0, 1, 9), method="lower"))
        place = np.searchsorted(edges, y).clip(1)
        low, high = edges[place - 1] + whole * (place > 1.0) + 0.0, edges[place] + 0.0
    elif seen == "gaps":
        low[3::7] = high[3::7] = np.nan
    lost = (np.arange(ROWS) % 9 == 4) & (number == "covariate")
    counts = random.integers(1, 4, ROWS) if weighted else np.ones(ROWS, int)

    parameters = {"a": 0.1, "b": '0.3, prior = "Normal(0, 0.2)"' if has_prior else 0.3}
    parameters |= {"s": 0.7} if re.search(r"\bs\b", text) else {}
    statements, eta = {}, "a + b*x"
    if number == "covariate":
        statements["x"], parameters = "Normal(m, t)", parameters | {"m": 0.1, "t": 0.8}
    elif number == "effect":
        statements["u"], eta = {"distribution": "Normal(0, t)", "per": "k"}, f"{eta} + u"
        parameters["t"] = 0.8
    own = {"distribution": text.format(eta)}
    if classes != "none":
        parameters |= {"c": 2} | CLASSES[classes][0]
        statements["z"], own = (
            CLASSES[classes][1],
            {"distribution": text.format(f"{eta} + c*(z - 1)")},
        )
        if by:
            own = {"by": "z", "distributions": [text.format(eta), text.format(f"{eta} + c")]}
    statements["y"] = own | ({"truncated": [-np.inf, last]} if seen == "truncated" else {})
    columns = {"x": np.where(lost, np.nan, x), "y": cells(low, high), "k": group, "n": counts}
    grid, mass = normal_grid(401 if "Poisson" in text else 201)

    def likelihood(a, b, s=1, c=0, w=(1, 0), g=None, h=0, G=None, m=0, t=0):
        def joint(x, shift, rows):
            """By class: the chance of the cell and of being seen, with any of the class itself."""
            own = law(a + b * x + shift + np.reshape([0, c], (2, 1, 1)), s)
            if "Mises" in text and seen == "binned":
                values = own.cdf(high[rows]) - own.cdf(low[rows])
            else:
                values = chance(own, low[rows], high[rows])
            shares = (
                np.ones((2, 1, 1)) if chained or classes == "group" else np.reshape(w, (2, 1, 1))
            )
            if g is not None:
                shares = special.expit(np.multiply.outer([-1, 1], np.atleast_2d(g + h * x)))
            return shares * values, shares * own.cdf(last) if seen == "truncated" else 1

        rows, visible = joint(x, t * grid if number == "effect" else 0, slice(None))
        if number == "covariate":
            rows = rows * stats.norm.pdf(x, m, t)
            rows[:, 0, lost] = mass @ joint(m + t * grid, 0, lost)[0]
        if chained:
            size = GROUP if classes == "chains" else ROWS
            units = forward(
                [0.5, 0.5], G, np.moveaxis(rows, 0, -1).reshape(len(rows[0]), -1, size, 2)
            )
            units = np.nan_to_num(np.exp(units)) if number == "effect" else units
            return np.log(mass @ units) if number == "effect" else units
        if classes == "group":
            units = np.tensordot(w, by_group(np.nan_to_num(rows / visible), GROUP), 1)
        else:
            units = np.nan_to_num(rows.sum(0) / (visible.sum(0) if seen == "truncated" else 1))
            units = by_group(units, GROUP) if grouped else units
        return np.log(mass @ units if number == "effect" else units) * (1 if grouped else counts)

    about = f"{seed}: {text.partition('(')[0]}, {seen}, classes {classes}, number {number}"
    spec = model(parameters, statements, "n" * bool(weighted), **columns)
    return about, Case(
        spec, likelihood, None, lambda b, **_: stats.norm.logpdf(b, 0, 0.2) * has_prior
    )
