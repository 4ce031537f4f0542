"""New data from a model in the statement notation, with covariates and gaps like its own."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.symbolic.numeric.latent import Sheet, Structure

MOST_ATTEMPTS = 1000


def _categorical(random: np.random.Generator, *chances: Floats) -> Ints:
    return 1 + (random.random(len(chances[0])) > np.cumsum(chances, 0)[:-1]).sum(0)


DRAWS: Mapping[str, Callable[..., Any]] = {
    "Bernoulli": lambda random, p: random.binomial(1, p),
    "Beta": lambda random, a, b: random.beta(a, b),
    "Binomial": lambda random, n, p: random.binomial(n.astype(int), p),
    "Categorical": _categorical,
    "Exponential": lambda random, rate: random.exponential(1 / rate),
    "Gamma": lambda random, shape, rate: random.gamma(shape, 1 / rate),
    "Geometric": lambda random, p: random.geometric(p),
    "Geometric0": lambda random, p: random.geometric(p) - 1,
    "LogNormal": lambda random, mu, sigma: random.lognormal(mu, sigma),
    "NegativeBinomial": lambda random, mean, size: random.negative_binomial(
        size, size / (size + mean)
    ),
    "Normal": lambda random, mean, spread: random.normal(mean, spread),
    "PointMass": lambda random, value: value,
    "Poisson": lambda random, mean: random.poisson(mean),
    "StudentT": lambda random, df, centre, scale: centre + scale * random.standard_t(df),
    "Uniform": lambda random, low, high: random.uniform(low, high),
    "VonMises": lambda random, mean, concentration: random.vonmises(mean, concentration),
    "Weibull": lambda random, shape, scale: scale * random.weibull(shape),
}


def simulated(
    structure: Structure, sheet: Sheet, t: Floats, n: int, random: np.random.Generator
) -> Sheet:
    """About n rows, from whole rows or groups of the sheet drawn at random."""
    real = int(np.count_nonzero(sheet.weights))
    low, high = sheet.low[:, :real], sheet.high[:, :real]
    gaps = np.isnan(low) | (np.isinf(low) & np.isinf(high))
    if ((low < high) & ~gaps).any():
        raise InputError(
            "Data cannot be simulated, since the model does not say how its intervals arise."
        )
    if sheet.totals is not None and len(sheet.totals) > 1:
        raise InputError("Data cannot be simulated from a truncated model that has covariates.")
    rows, groups = _resampled(structure, sheet, real, n, random)
    values = _drawn(structure, low[:, rows], groups, t, random)
    if sheet.totals is not None:
        first, last = sheet.low[:, real, None], sheet.high[:, real, None]
        for _ in range(MOST_ATTEMPTS):
            if not (unseen := ((values < first) | (values > last)).any(0)).any():
                break
            values[:, unseen] = _drawn(structure, values[:, unseen], None, t, random)
        else:
            raise InputError("At these values next to no row would be seen.")
    ends = [
        np.hstack([np.where(gaps[:, rows], end[:, rows], values), end[:, real:]])
        for end in (sheet.low, sheet.high)
    ]
    weights = np.append(np.ones(len(rows)), sheet.weights[real:])
    return Sheet(ends[0], ends[1], weights, groups, None if sheet.totals is None else np.array([n]))


def _resampled(
    structure: Structure, sheet: Sheet, real: int, n: int, random: np.random.Generator
) -> tuple[Ints, Ints | None]:
    weights = sheet.weights[:real]
    if structure.chain:
        return np.arange(n) % real, None
    if sheet.groups is None:
        return random.choice(real, n, p=weights / weights.sum()), None
    members = np.repeat(np.arange(real), np.ceil(weights).astype(int))
    members = members[np.argsort(sheet.groups[members], kind="stable")]
    parts = np.split(members, np.cumsum(np.bincount(sheet.groups[members]))[:-1])
    chosen = [
        parts[g]
        for g in random.integers(len(parts), size=max(1, round(n * len(parts) / len(members))))
    ]
    return np.concatenate(chosen), np.repeat(np.arange(len(chosen)), list(map(len, chosen)))


def _drawn(
    structure: Structure, d: Floats, groups: Ints | None, t: Floats, random: np.random.Generator
) -> Floats:
    """The columns with each variable drawn anew, line by line."""
    d, size, u = d.copy(), d.shape[1], np.zeros(d.shape[1])
    matches = np.ones((len(structure.configurations), size), bool)
    for index, variable in enumerate(structure.variables):
        value = np.full(size, np.nan)
        for configuration, match in zip(structure.configurations, matches, strict=True):
            for term in (structure.terms[k] for k in configuration.terms):
                if term.variable == index and (rows := match & np.isnan(value)).any():
                    arguments = term.arguments(t, d[:, rows], u[rows], None)
                    value[rows] = DRAWS[term.law](
                        random, *(a * np.ones(rows.sum()) for a in arguments)
                    )
        if np.isnan(value).all():
            is_chain = structure.chain and all(
                c.values[index] == c.state + 1 for c in structure.configurations
            )
            value = _chain(structure, t, size, random) if is_chain else d[variable.column]
        if variable.shared and groups is not None:
            value = value[np.searchsorted(groups, groups)]
        if variable.column is not None:
            d[variable.column] = value
        if variable.role == "finite":
            matches &= (
                np.array([c.values[index] for c in structure.configurations])[:, None] == value
            )
        u = value if variable.role == "continuous" else u
    return d


def _chain(structure: Structure, t: Floats, size: int, random: np.random.Generator) -> Floats:
    states = 1 + max(configuration.state for configuration in structure.configurations)
    chances = np.exp([structure.terms[k].density(t, None, None, None)[0] for k in structure.chain])
    # Row 0 is for the first state, and row j for the move from state j.
    cuts, path = np.cumsum(chances.reshape(-1, states), 1)[:, :-1].tolist(), [0]
    for chance in random.random(size).tolist():
        path.append(1 + bisect_left(cuts[path[-1]], chance))
    return np.array(path[1:], float)
