"""Integrals over what is hidden, each as a few values (nodes) with weights, along a new first axis.

Where Q is linear in some statistics, a few equally likely nodes with their expected values stand
in for the whole distribution, exactly. Exported scripts copy this file.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

# The trapezoid rule after a stretch by sinh, which converges as fast as Gauss's and reaches long
# tails: its number of points and its reach, ever finer.
RULES = ((33, 3.3), (65, 4.2), (161, 6.5), (401, 9.0))
# Good to three or four digits, which is enough to search with.
ROUGH_RULES = ((17, 2.4),)
# A rule's error is about the square of the gap between its odd and its even points.
WIDEST_GAP, HEAVIEST_END = 4e-4, 1e-9
LARGEST_COUNT = 4096

# Gives the log-density at some nodes, and something else that is kept for the final ones.
Integrand = Callable[[Any], tuple[Any, Any]]


def log_sum(logs: Any) -> Any:
    """Along the first axis."""
    peak = np.maximum(logs.max(0), -1e300)
    return peak + np.log(np.exp(logs - peak).sum(0))


def scaled(logs: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The largest of some logarithms, and the numbers themselves as shares of that one."""
    peak = np.maximum(reduce(np.maximum, logs), -1e300)
    return peak, [np.exp(own - peak) for own in logs]


def in_front(values: Any, like: Any) -> Any:
    """A list of numbers along a new axis, before those of `like`."""
    return np.reshape(values, (-1, *[1] * np.ndim(like)))


def possible(logs: Any) -> Any:
    """Minus infinity where a formula has no value, as at nodes far out."""
    return np.where(logs < np.inf, logs, -np.inf)


def gaussian(naturals: Sequence[Any], seen: Sequence[Any]) -> tuple[list[Any], Any]:
    """Each number's nodes, and the log-weights, for a log-density that is quadratic in them.

    `naturals` are the coefficients of each number, and then of each product of two, row by row
    from the diagonal. `seen` has each number's values, NaN where it is hidden, or is None.
    """
    size = len(seen)
    pairs = [(i, j) for i in range(size) for j in range(i, size)]
    slope, precision = list(naturals[:size]), {}
    for (i, j), coefficient in zip(pairs, naturals[size:], strict=True):
        precision[i, j] = precision[j, i] = -coefficient * (1 + (i == j))
    known = [False if values is None else ~np.isnan(values) for values in seen]
    for i in (i for i in range(size) if seen[i] is not None):
        for j in range(size):
            slope[j] = slope[j] - np.where(known[i], precision[i, j] * seen[i], 0)
            precision[i, j] = precision[j, i] = np.where(known[i], i == j, precision[i, j])
    # Cholesky's factor, and the nodes one step either way along each of its axes.
    root: dict[tuple[int, int], Any] = {}
    for i, j in pairs:
        rest = precision[i, j] - sum(root[k, i] * root[k, j] for k in range(i))
        root[i, j] = np.sqrt(rest) if i == j else rest / root[i, i]
    for i in range(size):
        slope[i] = (slope[i] - sum(root[k, i] * slope[k] for k in range(i))) / root[i, i]
    nodes: list[Any] = [None] * size
    weights: Any = -np.log(2 * size)
    for i in reversed(range(size)):
        step = in_front(np.kron(np.eye(size)[i], [-1, 1]) * np.sqrt(size), naturals[0])
        later = sum(root[i, k] * nodes[k] for k in range(i + 1, size))
        nodes[i] = (slope[i] + step - later) / root[i, i]
        weights = weights + np.where(
            known[i], 0, (step**2 + np.log(2 * np.pi / root[i, i] ** 2)) / 2
        )
        if seen[i] is not None:
            nodes[i] = np.where(known[i], seen[i], nodes[i])
    return nodes, weights


def conjugate(family: str, naturals: Sequence[Any], seen: Sequence[Any]) -> tuple[list[Any], Any]:
    """Nodes and log-weights that integrate exp(Σ natural·statistic) exactly.

    The statistics are log u and u for a "Gamma", and log u and log(1 - u) for a "Beta".
    """
    if family == "Normal":
        return gaussian(naturals, seen)
    first, second = np.broadcast_arrays(*naturals)
    shape = first + 1
    if family == "Gamma":
        squared = 2 * (special.digamma(shape) - np.log(shape))
        far = 1 + np.sqrt(-np.expm1(squared))
        nodes = shape * np.stack([np.maximum(np.exp(squared) / far, 1e-290), far])
        density = first * np.log(nodes) - nodes - special.gammaln(shape) + np.log(-second)
        nodes = nodes / -second
    else:
        both = special.digamma(shape + second + 1)
        product, rest = (np.exp(2 * (special.digamma(a) - both)) for a in (shape, second + 1))
        middle = (1 + product - rest) / 2
        far = np.minimum(middle + np.sqrt(np.maximum(middle**2 - product, 0)), 1 - 2**-53)
        nodes = np.stack([np.maximum(product / far, 1e-290), far])
        density = first * np.log(nodes) + second * np.log1p(-nodes)
        density -= special.betaln(shape, second + 1)
    if seen[0] is not None:
        hidden = np.isnan(seen[0])
        nodes, density = np.where(hidden, nodes, seen[0]), np.where(hidden, density, 0)
    return [nodes], -density - np.log(2)


class Axis:
    """An interval, unfolded onto the whole line by a logarithm or a logit."""

    def __init__(self, low: Any, high: Any) -> None:
        self.low, self.high, self.known = low, high, np.equal(low, high)
        below, above = np.isfinite(low), np.isfinite(high)
        self.both, self.one = below & above & ~self.known, below ^ above
        self.free = ~(below | above)
        self.end, self.side = np.where(below, low, high), np.where(below, 1.0, -1.0)

    def folded(self, v: Any) -> tuple[Any, Any]:
        """u, and the logarithm of du/dv."""
        u, stretch = v, np.zeros(())
        if self.one.any():
            u, stretch = self.end + self.side * np.exp(v), v
        if self.both.any():
            small, width = np.exp(-abs(v)), self.high - self.low
            near = width * small / (1 + small)
            inside = np.where(v < 0, self.low + near, self.high - near), np.log(near / (1 + small))
            if self.both.all():
                return inside
            u, stretch = np.where(self.both, inside[0], u), np.where(self.both, inside[1], stretch)
        if u is not v and self.free.any():
            u, stretch = np.where(self.free, v, u), np.where(self.free, 0, stretch)
        return np.where(self.known, self.low, u) if self.known.any() else u, stretch

    def guess(self, mean: Any, deviation: Any) -> tuple[Any, Any]:
        """Roughly the centre and the spread, unfolded."""
        if not (self.one | self.both).any():
            return mean, deviation
        least = np.minimum(deviation, self.high - self.low) / 2
        before, after = (np.maximum(gap, least) for gap in (mean - self.low, self.high - mean))
        before, after = (np.minimum(gap, self.high - self.low - least) for gap in (before, after))
        near = np.minimum(before, after)
        centre = np.select([self.both, self.one], [np.log(before / after), np.log(near)], mean)
        return centre, np.where(self.free, deviation, np.minimum(deviation / near, 1))


def _mode(integrand: Integrand, axis: Axis, centre: Any, spread: Any) -> tuple[Any, Any]:
    """Each posterior's peak and width on the unfolded axis, by a guarded Newton's method."""
    reach, last, done = 3 * spread, 0 * spread, axis.known
    probes = in_front([-0.25, 0, 0.25], centre)
    for _ in range(60):
        u, stretch = axis.folded(centre + probes * spread)
        left, middle, right = integrand(u)[0] + (stretch + 0 * probes)
        slope, bend = 2 * (right - left) / spread, 16 * (2 * middle - left - right) / spread**2
        step = np.where(bend > 0, slope / bend, np.sign(slope) * reach)
        # The reach widens while the steps keep their direction, and narrows once they turn.
        reach = np.where(step * last < 0, abs(last) / 2, reach + (abs(step) > reach) * reach / 2)
        last = np.where(done | np.isnan(step), 0, np.clip(step, -reach, reach))
        width = np.where(done | ~(bend > 0), spread, bend**-0.5)
        done = (
            done
            | ~np.isfinite(middle)
            | ((abs(last) < 0.3 * width) & (width > spread / 3) & (width < 2 * spread))
        )
        centre, spread = centre + last, np.clip(width, spread / 10, 2 * spread)
        if done.all():
            break
    return centre, spread


def quadrature(
    integrand: Integrand,
    rules: Sequence[Any],
    low: Any,
    high: Any,
    mean: Any,
    deviation: Any,
    many_peaks: bool = False,
) -> tuple[Any, Any]:
    """The logarithm of each node's part of the integral, and what the integrand kept.

    The first of the `rules` that is fine enough is laid around each integral's own mode. The
    prior's `mean` and `deviation` start the search, and must have the integral's number of axes.
    If there may be `many_peaks`, the nodes span the prior, closely enough to miss none.
    """
    axis = Axis(low, high)
    prior = axis.guess(mean, deviation)
    centre, spread = _mode(integrand, axis, *prior)
    if many_peaks:
        narrowing = np.nanmax(np.where(axis.known, 1, prior[1] / spread), initial=1)
        steps, most = 16 * int(np.clip(narrowing + 1, 2, 1000)), 4 * rules[-1][0]
        if not rules[1:]:
            centre, spread, rules = prior[0] + 0 * centre, prior[1], [(min(steps, most) + 1, 2.0)]
        elif steps <= most:
            centre, spread = prior[0] + 0 * centre, prior[1]
            rules = [(steps + 1, 2.0), (2 * steps + 1, 3.0), (4 * steps + 1, 5.0)][
                : 1 + most // steps
            ]
    for count, reach in rules:
        places = in_front(np.linspace(-reach, reach, count), centre)
        u, stretch = axis.folded(centre + 2 * spread * np.sinh(places))
        weights = stretch + np.log(4 * reach / (count - 1) * np.cosh(places)) + np.log(spread)
        if axis.known.any():
            weights = np.where(axis.known, -np.log(count), weights)
        logs, kept = integrand(u)
        logs = possible(logs + weights)
        if count == rules[-1][0]:
            break
        parts = np.exp(logs - logs.max(0))
        odd, even = parts[1::2].sum(0), parts[::2].sum(0)
        rough = (abs(odd - even) > WIDEST_GAP * even) | (parts[0] + parts[-1] > HEAVIEST_END * even)
        if not (rough & ~axis.known).any():
            break
    return logs, kept


def summation(integrand: Integrand, low: Any, high: Any, enough: Any) -> tuple[Any, Any]:
    """The same for a count, over its values from `low` to at least `enough`, or as far as matters.

    Where that is more than LARGEST_COUNT values, the result is NaN.
    """
    low = np.ceil(low)
    count = np.nanmax(np.minimum(high, enough) - low, initial=0) + 2
    while True:
        count = min(count, LARGEST_COUNT)
        u = low + in_front(np.arange(count), enough)
        logs, kept = integrand(u)
        logs = possible(np.where(u <= high, logs, -np.inf))
        # Nodes of earlier stages that are far out have no need of all their values.
        top = logs.max(tuple(range(logs.ndim - 2)))
        short = logs[-1] > top - 30
        if not short.any() or count == LARGEST_COUNT:
            return np.where(short, np.nan, logs), kept
        count *= 2
