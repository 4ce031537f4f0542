"""Conditional distributions of what is hidden, each as a few values (nodes) with weights.

Where Q is linear in two statistics, two equally likely nodes with their expected values stand in
for the whole distribution, exactly. Exported scripts copy this file.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

# The trapezoid rule after a stretch, which converges as fast as Gauss's and reaches long tails.
STRETCHED = np.arange(-30, 31) * 0.11
SQUEEZED = np.pi * np.sinh(np.arange(-18, 19) / 6)
LARGEST_WINDOW = 5e7

# By name: P(X ≤ x), P(X > x), and their inverses.
TAILS: dict[str, tuple[Callable[..., Any], ...]] = {
    "Gamma": (
        lambda x, shape, rate: special.gammainc(shape, rate * x),
        lambda x, shape, rate: special.gammaincc(shape, rate * x),
        lambda p, shape, rate: special.gammaincinv(shape, p) / rate,
        lambda p, shape, rate: special.gammainccinv(shape, p) / rate,
    ),
    "Weibull": (
        lambda x, shape, scale: -np.expm1(-((x / scale) ** shape)),
        lambda x, shape, scale: np.exp(-((x / scale) ** shape)),
        lambda p, shape, scale: scale * (-np.log1p(-p)) ** (1 / shape),
        lambda p, shape, scale: scale * (-np.log(p)) ** (1 / shape),
    ),
    "Beta": (
        lambda x, a, b: special.betainc(a, b, x),
        lambda x, a, b: special.betainc(b, a, 1 - x),
        lambda p, a, b: special.betaincinv(a, b, p),
        lambda p, a, b: 1 - special.betaincinv(b, a, p),
    ),
    "StudentT": (
        lambda x, df, centre, scale: special.stdtr(df, (x - centre) / scale),
        lambda x, df, centre, scale: special.stdtr(df, (centre - x) / scale),
        lambda p, df, centre, scale: centre + scale * special.stdtrit(df, p),
        lambda p, df, centre, scale: centre - scale * special.stdtrit(df, p),
    ),
    "Uniform": (
        lambda x, low, high: (x - low) / (high - low),
        lambda x, low, high: (high - x) / (high - low),
        lambda p, low, high: low + p * (high - low),
        lambda p, low, high: high - p * (high - low),
    ),
}


def log_sum(logs: Any) -> Any:
    """Along the first axis."""
    if len(logs) == 1:
        return logs[0]
    peak = np.maximum(np.max(logs, 0), -1e300)
    return peak + np.log(np.exp(logs - peak).sum(0))


def between(law: str, arguments: Sequence[Any], low: Any, high: Any) -> tuple[Any, Any, Any]:
    """For a continuous value in an interval: its log-probability, nodes and their weights."""
    if law == "LogNormal":
        chance, nodes, weights = between("Normal", arguments, np.log(low), np.log(high))
        return chance, np.exp(nodes), weights
    if law == "Normal":
        centre, spread = arguments
        a, b = (low - centre) / spread, (high - centre) / spread
        # The lower tail is the one that floats hold accurately.
        side = np.where(a > -b, -1, 1)
        a, b = np.minimum(side * a, side * b), np.maximum(side * a, side * b)
        upper = special.log_ndtr(b)
        chance = upper + np.log(-np.expm1(special.log_ndtr(a) - upper))
        left, right = (np.exp(-(z**2) / 2 - chance) / np.sqrt(2 * np.pi) for z in (a, b))
        mean = left - right
        variance = 1 + np.where(left > 0, a, 0) * left - np.where(right > 0, b, 0) * right - mean**2
        deviation = np.sqrt(np.maximum(variance, 0))
        return chance, centre + spread * side * np.stack([mean - deviation, mean + deviation]), 0.5
    if law == "Exponential":
        (rate,), width = arguments, high - low
        cut = np.where(np.isfinite(width), width / np.expm1(rate * width), 0)
        return np.log(-np.expm1(-rate * width)) - rate * low, (low + 1 / rate - cut)[None], 1.0
    below, above, from_below, from_above = TAILS[law]
    before, after = below(low, *arguments), above(high, *arguments)
    chance = np.where(
        before < 0.5, below(high, *arguments) - before, above(low, *arguments) - after
    )
    places = SQUEEZED[:, None, None]
    lower, upper = before + chance * special.expit(places), after + chance * special.expit(-places)
    nodes = np.where(lower < 0.5, from_below(lower, *arguments), from_above(upper, *arguments))
    weights = np.sqrt(places**2 + np.pi**2) * special.expit(places) * special.expit(-places)
    inside = np.clip(nodes, np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
    return np.log(chance), inside, weights / weights.sum()


def among_whole_numbers(
    log_mass: Callable[[Any], Any], low: Any, high: Any, mean: Any, deviation: Any
) -> tuple[Any, Any, Any]:
    """The same for a count, over all its values that have any probability."""
    first = np.ceil(np.maximum(low, np.minimum(high, mean) - 12 * deviation - 40))
    last = np.floor(np.minimum(high, np.maximum(low, mean) + 40 * deviation + 40))
    width = np.max(last - first, initial=0) + 1
    if not width * np.size(last - first) < LARGEST_WINDOW:
        return np.nan * first, np.nan * first[None], 1.0
    nodes = first + np.arange(width)[:, None, None]
    logs = np.where(nodes <= last, log_mass(nodes), -np.inf)
    chance = log_sum(logs)
    return chance, nodes, np.exp(logs - np.maximum(chance, -1e300))


def conjugate(kind: str, first: Any, second: Any) -> tuple[Any, Any]:
    """Nodes and log-weights that integrate exp(first·T₁(u) + second·T₂(u)) exactly.

    The statistics T are u and u² for a "Normal", log u and u for a "Gamma", and log u and
    log(1 - u) for a "Beta".
    """
    if kind == "Normal":
        mean, spread = -first / (2 * second), np.sqrt(-1 / (2 * second))
        nodes = np.stack([mean - spread, mean + spread])
        return nodes, 0 * nodes + np.log(spread * np.sqrt(np.pi / 2)) + 0.5
    shape = first + 1
    if kind == "Gamma":
        squared = 2 * (special.digamma(shape) - np.log(shape))
        far = 1 + np.sqrt(-np.expm1(squared))
        scaled = shape * np.stack([np.exp(squared) / far, far])
        density = first * np.log(scaled) - scaled - special.gammaln(shape) + np.log(-second)
        return scaled / -second, -density - np.log(2)
    both = special.digamma(shape + second + 1)
    product, rest = (np.exp(2 * (special.digamma(a) - both)) for a in (shape, second + 1))
    middle = (1 + product - rest) / 2
    far = np.minimum(middle + np.sqrt(np.maximum(middle**2 - product, 0)), 1 - 2**-53)
    nodes = np.stack([product / far, far])
    density = first * np.log(nodes) + second * np.log1p(-nodes) - special.betaln(shape, second + 1)
    return nodes, -density - np.log(2)


def quadrature(kind: str, log_joint: Callable[[Any], Any], centre: Any, spread: Any) -> Any:
    """Nodes and log-weights around each unit's own mode, for a "real", "positive" or "unit" u."""

    def unfolded(v: Any) -> tuple[Any, Any]:
        """u, and the logarithm of du/dv."""
        if kind == "unit":
            return np.minimum(special.expit(v), 1 - 2**-53), special.log_expit(
                v
            ) + special.log_expit(-v)
        return (np.exp(v), v) if kind == "positive" else (v, 0 * v)

    if kind != "real":
        spread = np.minimum(spread / (centre * (1 - centre * (kind == "unit"))), 1)
        centre = np.log(centre) if kind == "positive" else special.logit(centre)
    reach, last = 2 * spread, 0 * spread
    for _ in range(60):
        u, stretch = unfolded(centre + np.array([[-0.1], [0], [0.1]]) * spread)
        left, middle, right = log_joint(u) + stretch
        slope, bend = (
            (right - left) / (0.2 * spread),
            (2 * middle - left - right) / (0.1 * spread) ** 2,
        )
        step = np.nan_to_num(np.where(bend > 0, slope / bend, np.sign(slope) * reach))
        # The reach widens while the steps keep their direction, and narrows once they turn.
        reach = np.where(
            step * last < 0, abs(last) / 2, np.where(abs(step) > reach, 1.5, 1) * reach
        )
        last, width = np.clip(step, -reach, reach), np.where(bend > 0, bend**-0.5, spread)
        settled = (abs(last) < 0.05 * width) & (abs(np.log(width / spread)) < 1)
        centre, spread = centre + last, np.clip(width, spread / 10, 2 * spread)
        if (settled | ~np.isfinite(middle)).all():
            break
    nodes, stretch = unfolded(centre + 2 * spread * np.sinh(STRETCHED)[:, None])
    return nodes, stretch + np.log(2 * 0.11 * spread * np.cosh(STRETCHED)[:, None])


def forward_backward(first: Any, moves: Any, emissions: Any) -> tuple[Any, Any, float]:
    """Each state's chance in each row, the expected count of each move, and the log-likelihood."""
    matrices = moves[:, :, None] * emissions[None, :, 1:]
    forward, backward = _swept(first * emissions[:, 0], np.ones(len(first)), matrices)
    foreseen = np.einsum("ij,in->jn", moves, forward[:, :-1]) * emissions[:, 1:]
    height = np.log(first @ emissions[:, 0]) + np.log(foreseen.sum(0)).sum()
    ahead = backward[:, 1:] / np.einsum("jn,jn->n", foreseen, backward[:, 1:])
    counts = moves * np.einsum("in,jn,jn->ij", forward[:, :-1], emissions[:, 1:], ahead)
    forward *= backward
    forward /= forward.sum(0)
    return forward, counts, height


def _swept(first: Any, last: Any, matrices: Any) -> tuple[Any, Any]:
    """`first` times each leading run of the matrices, and each trailing run times `last`.

    Each is scaled to sum to 1. Multiplying neighbours in pairs halves the problem, so no loop
    runs over the rows.
    """
    count = matrices.shape[2]
    if not count:
        return (first / first.sum())[:, None], (last / last.sum())[:, None]
    even, odd = matrices[:, :, ::2], matrices[:, :, 1::2]
    pairs = np.einsum("ijn,jkn->ikn", even[:, :, : count // 2], odd)
    pairs *= 1 / pairs.sum((0, 1))
    before, after = _swept(first, matrices[:, :, -1] @ last if count % 2 else last, pairs)
    forward, backward = np.empty((2, len(first), count + 1))
    forward[:, ::2], backward[:, ::2], backward[:, -1] = before, after, last / last.sum()
    for target, between_them in (
        (forward[:, 1::2], np.einsum("in,ijn->jn", before[:, : even.shape[2]], even)),
        (backward[:, 1:count:2], np.einsum("ijn,jn->in", odd, after[:, 1:])),
    ):
        np.multiply(between_them, 1 / between_them.sum(0), out=target)
    return forward, backward
