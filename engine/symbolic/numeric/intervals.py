"""A value that is seen only to lie in an interval. Exported scripts copy this file."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from engine.symbolic.numeric.conditional import in_front, log_sum, possible, quadrature
from engine.symbolic.numeric.latent import Term

# A count's values are summed one by one if they are few, and else only the first are.
MOST_SUMMED, FIRST_SUMMED = 64, 16
# The log-probability of the interval, and what gives the nodes within it and their weights.
Inside = tuple[Any, Callable[[], tuple[Any, Any]]]


def _failures(x: Any, size: Any, chance: Any, other: Any, upper: bool) -> Any:
    """A tail of the number of failures before so many successes; `other` is 1 - `chance`."""
    tail = special.betainc(x + 1, size, other) if upper else special.betainc(size, x + 1, chance)
    return np.where(x < 0, upper, np.where((x == np.inf) | (size <= 0), not upper, tail))


def _poisson(x: Any, mean: Any, upper: bool) -> Any:
    tail = (special.gammainc if upper else special.gammaincc)(x + 1, mean)
    return np.where(x < 0, upper, tail)


def _weibull(x: Any, shape: Any, scale: Any, upper: bool) -> Any:
    hazard = (x / scale) ** shape
    return np.exp(-hazard) if upper else -np.expm1(-hazard)


# By name: P(X > x) if the last argument is true, and else P(X ≤ x).
TAILS: dict[str, Callable[..., Any]] = {
    "Beta": lambda x, a, b, upper: special.betainc(*((b, a, 1 - x) if upper else (a, b, x))),
    "Binomial": lambda x, n, p, upper: _failures(x, n - x, 1 - p, p, upper),
    "Gamma": lambda x, a, b, upper: (special.gammaincc if upper else special.gammainc)(a, b * x),
    "Geometric": lambda x, p, upper: _failures(x - 1, 1, p, 1 - p, upper),
    "Geometric0": lambda x, p, upper: _failures(x, 1, p, 1 - p, upper),
    "NegativeBinomial": lambda x, m, k, upper: _failures(x, k, k / (k + m), m / (k + m), upper),
    "Poisson": _poisson,
    "StudentT": lambda x, df, m, s, upper: special.stdtr(df, (m - x if upper else x - m) / s),
    "Weibull": _weibull,
}
# For a count whose Q is linear in it: x·P(x) is its mean times this law's chance of x - 1.
SIZE_BIASED: dict[str, Callable[..., tuple[str, Sequence[Any]]]] = {
    "Binomial": lambda n, p: ("Binomial", (n - 1, p)),
    "Geometric": lambda p: ("NegativeBinomial", (2 * (1 - p) / p, 2)),
    "Geometric0": lambda p: ("NegativeBinomial", (2 * (1 - p) / p, 2)),
    "Poisson": lambda mean: ("Poisson", (mean,)),
}
# Those for which one or two nodes will do.
FEW_NODES = {"Normal", "LogNormal", "Exponential", "Uniform", "PointMass", *SIZE_BIASED}


def in_interval(
    term: Term, given: tuple[Any, ...], low: Any, high: Any, logarithms: bool, rules: Any
) -> Inside:
    """`given` are t, d and u. The ends must have as many axes as any of them."""
    lowest, highest, mean, deviation = term.shape(*given, None)
    ends = low, high = np.maximum(low, lowest), np.minimum(high, highest)

    def log_density(x: Any) -> Any:
        own = term.density(*given, x)[0]
        return own + term.base(*given, x)[0] if term.base else own

    about = term.law, term.arguments(*given, None), log_density, ends, (mean, deviation)
    chance, nodes = (
        _among_whole_numbers(*about, rules) if term.whole else _between(*about, logarithms, rules)
    )
    return np.where(low <= high if term.whole else low < high, chance, -np.inf), nodes


def _chance(law: str, arguments: Sequence[Any], before: Any, high: Any, mean: Any) -> Any:
    """P(before < X ≤ high), from the nearer tail, which floats hold more accurately."""
    tail = TAILS[law]
    if np.all(high == np.inf):
        return tail(before, *arguments, True)
    upper, before, high, *arguments = np.broadcast_arrays(before > mean, before, high, *arguments)
    chance = np.empty(upper.shape)
    for rows, near, far, side in ((upper, before, high, True), (~upper, high, before, False)):
        own = [argument[rows] for argument in arguments]
        chance[rows] = tail(near[rows], *own, side) - tail(far[rows], *own, side)
    return chance


def _normal(centre: Any, spread: Any, low: Any, high: Any) -> Inside:
    a, b = (low - centre) / spread, (high - centre) / spread
    # The lower tail is the one that floats hold accurately.
    side = np.where(a > -b, -1, 1)
    a, b = np.minimum(side * a, side * b), np.maximum(side * a, side * b)
    chance = special.log_ndtr(b)
    if np.any(a > -np.inf):
        chance = chance + np.log(-np.expm1(special.log_ndtr(a) - chance))

    def nodes() -> tuple[Any, Any]:
        left, right = (np.exp(-(z**2) / 2 - chance) / np.sqrt(2 * np.pi) for z in (a, b))
        mean = left - right
        variance = 1 + np.where(left > 0, a, 0) * left - np.where(right > 0, b, 0) * right - mean**2
        deviation = np.sqrt(np.maximum(variance, 0))
        return centre + spread * side * np.stack([mean - deviation, mean + deviation]), 0.5

    return chance, nodes


def _between(
    law: str,
    arguments: Sequence[Any],
    log_density: Callable[[Any], Any],
    ends: tuple[Any, Any],
    moments: tuple[Any, Any],
    logarithms: bool,
    rules: Any,
) -> Inside:
    """For a continuous value. The `ends` have all the axes, and `moments` are rough.

    With `logarithms`, two nodes that match the moments of a log-normal's logarithm will do.
    """
    low, high = ends

    def nodes() -> tuple[Any, Any]:
        around = low, high, moments[0] + 0 * np.isinf(low), moments[1]
        logs, values = quadrature(lambda x: (log_density(x), x), rules[1:] or rules, *around)
        return values, np.exp(logs - log_sum(logs))

    if law == "Normal":
        return _normal(arguments[0], arguments[1], low, high)
    if law == "LogNormal":
        chance, logs = _normal(arguments[0], arguments[1], np.log(low), np.log(high))
        return chance, (lambda: (np.exp(logs()[0]), 0.5)) if logarithms else nodes
    if law == "Exponential":
        (rate,), width = arguments, high - low
        mean = low + 1 / rate - np.where(np.isfinite(width), width / np.expm1(rate * width), 0)
        return np.log(-np.expm1(-rate * width)) - rate * low, lambda: (mean[None], 1.0)
    if law == "Uniform":
        return log_density(low) + np.log(high - low), lambda: ((low + high)[None] / 2, 1.0)
    if law == "VonMises":
        # Its intervals are finite and its density is smooth, so Gauss's rule needs no search.
        count = np.clip(np.nan_to_num(np.nanmax((high - low) / moments[1], initial=0)), 2, 100)
        places, weights = (in_front(own, low) for own in special.roots_legendre(6 + 3 * int(count)))
        values = (low + high + (high - low) * places) / 2
        logs = log_density(values) + np.log(weights * (high - low) / 2)
        return log_sum(logs), lambda: (values, np.exp(logs - log_sum(logs)))
    chance = np.log(_chance(law, arguments, low, high, moments[0]))
    return _never_lost(chance, log_density, np.clip(moments[0], low, high)), nodes


def _never_lost(chance: Any, log_density: Callable[[Any], Any], nearest: Any) -> Any:
    """So far out that the tail underflows, the density at the nearest end stands in for it."""
    lost = ~(chance > -700)
    return (
        np.where(lost, np.fmin(possible(log_density(nearest)), -700), chance)
        if lost.any()
        else chance
    )


def _among_whole_numbers(
    law: str,
    arguments: Sequence[Any],
    log_mass: Callable[[Any], Any],
    ends: tuple[Any, Any],
    moments: tuple[Any, Any],
    rules: Any,
) -> Inside:
    """The same for a count, whose mean in `moments` is exact."""
    if law == "PointMass":
        return np.zeros(np.shape(ends[0])), lambda: (ends[0][None], 1.0)
    low, high, mean = np.ceil(ends[0]), np.floor(ends[1]), moments[0]

    def listed() -> tuple[Any, Any]:
        sizes = high - low + 1
        longer = sizes > MOST_SUMMED
        count = np.max(np.where(longer, FIRST_SUMMED, sizes), initial=1)
        values = low + in_front(np.arange(count), low)
        logs = np.where(values <= high, log_mass(values), -np.inf)
        if longer.any():
            # The rest is an integral, with Euler and Maclaurin's correction where the two meet.
            logs[-2:] += np.where(longer, in_front(np.log([23 / 24, 1 / 24]), low), 0)
            rest = low + count - 1.5, high + 0.5, mean + 0 * low, moments[1]
            more, far = quadrature(lambda x: (log_mass(x), x), rules[:1], *rest)
            more = np.where(longer, more, -np.inf)
            values, logs = (
                np.concatenate(
                    [np.broadcast_to(part, (len(part), *more.shape[1:])) for part in pair]
                )
                for pair in ((values, far), (logs, more))
            )
        return values, logs

    def nodes() -> tuple[Any, Any]:
        if law in SIZE_BIASED:
            least = law == "Geometric"
            biased = _chance(*SIZE_BIASED[law](*arguments), low - least - 2, high - least - 1, mean)
            inside = least + (mean - least) * biased / own
            return np.clip(np.where(own > 1e-300, inside, mean), low, high)[None], 1.0
        values, logs = listed()
        return values, np.exp(logs - log_sum(logs))

    if law not in TAILS:
        return log_sum(listed()[1]), nodes
    own = _chance(law, arguments, low - 1, high, mean)
    chance = _never_lost(np.log(own), log_mass, np.clip(np.round(mean), low, high))
    return np.where(low <= high, chance, -np.inf), nodes
