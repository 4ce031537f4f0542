"""New data from a model in the statement notation, with covariates and gaps like its own."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.symbolic.numeric.coarsening import coarsened
from engine.symbolic.numeric.latent import Sheet, Structure
from engine.symbolic.numeric.sheets import Truncation, numbered, taken

MOST_ATTEMPTS = 2000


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
    structure: Structure,
    sheet: Sheet,
    truncation: Truncation,
    t: Floats,
    n: int,
    random: np.random.Generator,
) -> Sheet:
    """About n rows, from whole rows, groups or sequences of the sheet drawn at random."""
    rows, copies = _resampled(structure, sheet, n, random)
    like = _copied(sheet, rows, copies)
    values, low, high = _seen(structure, like, truncation, t, random), like.low, like.high
    ranges = dict(zip(truncation.columns, truncation.ranges(sheet.low), strict=True))
    for own, variable in zip(values, structure.variables, strict=True):
        if (column := variable.column) is not None and column not in truncation.given:
            cells = np.array([sheet.low[column], sheet.high[column]])
            if column in ranges:
                # A cell that spans all that could be seen was empty.
                cells[:, (cells == ranges[column]).all(0)] = np.nan
            low[column], high[column] = coarsened(own, cells, sheet.weights, rows, random)
    return like


def _copied(sheet: Sheet, rows: Ints, copies: Ints) -> Sheet:
    """Those rows, once each. Rows of different `copies` share no group or sequence."""
    own = taken(sheet, rows)
    groups, sequences = (
        None if codes is None else numbered(codes + copies * len(sheet.weights))
        for codes in (own.groups, own.sequences)
    )
    return replace(own, weights=np.ones(len(rows)), groups=groups, sequences=sequences)


def _resampled(
    structure: Structure, sheet: Sheet, n: int, random: np.random.Generator
) -> tuple[Ints, Ints]:
    weights, size = sheet.weights, len(sheet.weights)
    units = sheet.sequences if sheet.groups is None else sheet.groups[0]
    if units is None:
        chain = structure.chain is not None
        rows = np.arange(n) % size if chain else random.choice(size, n, p=weights / weights.sum())
        return rows, 0 * rows
    # A weight repeats a row within its group, or a whole sequence.
    repeats = np.ceil(weights).astype(int) if sheet.sequences is None else 1
    members = np.repeat(np.arange(size), repeats)
    members = members[np.argsort(units[members], kind="stable")]
    parts = np.split(members, np.cumsum(np.bincount(units[members]))[:-1])
    odds = np.array([1 if sheet.sequences is None else weights[part[0]] for part in parts])
    count = max(1, round(n / np.average(list(map(len, parts)), weights=odds)))
    chosen = [parts[unit] for unit in random.choice(len(parts), count, p=odds / odds.sum())]
    return np.concatenate(chosen), np.repeat(np.arange(count), list(map(len, chosen)))


def _seen(
    structure: Structure,
    sheet: Sheet,
    truncation: Truncation,
    t: Floats,
    random: np.random.Generator,
) -> Floats:
    """(variables, rows): a new value of each, hidden or not, that would have been seen."""
    values = _drawn(structure, sheet, t, random)
    columns = [variable.column for variable in structure.variables]
    cut, unseen = list(map(columns.index, truncation.columns)), np.arange(len(sheet.weights))
    ranges = truncation.ranges(sheet.low)
    for _ in range(MOST_ATTEMPTS if cut else 0):
        own, (low, high) = values[cut][:, unseen], ranges[..., unseen].swapaxes(0, 1)
        if not len(unseen := unseen[((own < low) | (own > high)).any(0)]):
            return values
        values[:, unseen] = _drawn(structure, taken(sheet, unseen), t, random, values[:, unseen])
    if cut:
        raise InputError("At these values next to no row would be seen.")
    return values


def _drawn(
    structure: Structure,
    sheet: Sheet,
    t: Floats,
    random: np.random.Generator,
    kept: Floats | None = None,
) -> Floats:
    """Line by line. What groups share is taken from `kept`, if that is given."""
    d, size, u = sheet.low.copy(), len(sheet.weights), dict[int, Floats]()
    groups, configurations = () if sheet.groups is None else sheet.groups, structure.configurations
    matches = np.ones((len(configurations), size), bool)
    for index, variable in enumerate(structure.variables):
        value, which = np.full(size, np.nan), matches.argmax(0)
        own = [k for c in configurations for k in c.terms if structure.terms[k].variable == index]
        for number in dict.fromkeys(own):
            term, rows = structure.terms[number], np.flatnonzero(np.take(own, which) == number)
            arguments = term.arguments(t, d[:, rows], {k: v[rows] for k, v in u.items()}, None)
            try:
                value[rows] = DRAWS[term.law](random, *(a * np.ones(len(rows)) for a in arguments))
            except ValueError:
                raise InputError(f"At these values a {term.law} is out of its range.") from None
        if not own:
            value = (
                _chain(structure, sheet, matches, (t, d, u), random)
                if variable.is_chain
                else d[variable.column]
            )
        if variable.level < len(groups):
            _, firsts, members = np.unique(groups[variable.level], True, True)
            value = value[firsts[members]] if kept is None else kept[index]
        if variable.column is not None:
            d[variable.column] = value
        if variable.role == "finite":
            matches &= np.equal.outer([c.values[index] for c in configurations], value)
        u[index] = value
    return np.array(list(u.values()))


def _chain(
    structure: Structure, sheet: Sheet, matches: Any, given: Any, random: np.random.Generator
) -> Floats:
    size, configurations = len(sheet.weights), structure.configurations
    states = sorted({c.values[structure.chain or 0] for c in configurations})
    # The first of the chances is for a first row, and the others for each state before.
    chances = np.zeros((size, 1 + len(states), len(states)))
    for configuration, rows in zip(configurations, matches, strict=True):
        for before, number in enumerate(configuration.moves):
            logs = structure.terms[number].density(*given, None)[0] + np.zeros(size)
            chances[rows, before, configuration.state] = np.exp(logs[rows])
    runs = [0] * size if sheet.sequences is None else sheet.sequences.tolist()
    cuts, last, path = np.cumsum(chances, -1)[..., :-1].tolist(), dict[int, int](), []
    for own, run, chance in zip(cuts, runs, random.random(size).tolist(), strict=True):
        path.append(state := bisect_left(own[last.get(run, 0)], chance))
        last[run] = state + 1
    return np.array(states, float)[path]
