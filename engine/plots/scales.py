"""How values are spaced along an axis, and the one scheme for its ticks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats
from engine.columns import Scale
from engine.numerals import significant, to_scale

Span = tuple[float, float]
# Each tick's place along the axis, and its text.
Ticks = tuple[tuple[float, str], ...]
# Under this ratio between its ends, a logarithmic axis has too few powers of ten to tick.
LEAST_LOG_RATIO = 8
FURTHEST_POWER = 300


@dataclass(frozen=True)
class WholeNumbers(Scale):
    """Linear, with ticks at whole numbers only."""


LINEAR, WHOLE, LOG, LOG_WITH_ZERO = Scale(), WholeNumbers(), Scale("log"), Scale("arcsinh")


def places(scale: Scale, values: ArrayLike) -> Floats:
    """Where values lie along an axis: not finite if they have no place on it."""
    return scale.fitted(np.asarray(values, float))


def values_at(scale: Scale, where: ArrayLike) -> Floats:
    along = np.asarray(where, float)
    bounded = along if scale.kind == "linear" else along.clip(-FURTHEST_POWER, FURTHEST_POWER)
    return scale.original(bounded)


def ticks(scale: Scale, low: float, high: float, most: int) -> Ticks:
    """At most `most` round values between two places."""
    first, last = values_at(scale, [low, high]).tolist()
    near, far = sorted((abs(first), abs(last)))
    if scale.kind == "arcsinh":
        near = max(near * (first * last > 0), scale.cofactor)
    if scale.kind == "linear" or far < LEAST_LOG_RATIO * near:
        even = round_ticks(first, last, most, scale == WHOLE)
        return tuple((float(places(scale, value)), text) for value, text in even)
    powers = np.arange(math.floor(math.log10(near)), math.ceil(math.log10(far)) + 1)
    sparser = [((1,), every) for every in range(1, len(powers) + 1)]
    for digits, every in (((1, 2, 5), 1), ((1, 3), 1), *sparser):
        sizes = np.outer(10.0 ** powers[powers % every == 0], digits).ravel()
        sizes = sizes[sizes >= near * (1 - 1e-9)]
        values = np.concatenate([-sizes[::-1], [0.0], sizes])
        along = places(scale, values)
        inside = (along >= low) & (along <= high)
        if inside.sum() <= most:
            break
    return tuple(zip(along[inside].tolist(), map(significant, values[inside]), strict=True))


def round_ticks(low: float, high: float, most: int, whole: bool = False) -> Ticks:
    """At most `most` multiples of 1, 2 or 5 times a power of ten, all with the same decimals."""
    if not 0 < high - low < math.inf:
        return ((low, significant(low)),)
    power = max(10.0 ** math.floor(math.log10((high - low) / most)), float(whole))
    for step in (power * digit for digit in (1, 2, 5, 10, 20)):
        counts = range(math.ceil(low / step), math.floor(high / step) + 1)
        if len(counts) <= most:
            break
    return tuple((count * step, to_scale(count * step, step * 1.001, 1)) for count in counts)


def padded(low: float, high: float, share: float = 0.06) -> Span:
    """A little wider than from `low` to `high`, and never empty."""
    margin, size = share * (high - low), max(abs(low), abs(high))
    if high - low <= size * 1e-12:
        margin = max(min(size, 1.0) / 10, size * 1e-9) or 0.1
    return float(low - margin), float(high + margin)


def extent(*series: ArrayLike, scale: Scale = LINEAR, share: float = 0.06) -> Span:
    """A padded span around all the values that have a place on `scale`."""
    along = places(scale, np.concatenate([np.zeros(0), *map(np.ravel, series)]))
    along = along[np.isfinite(along)]
    low, high = (along.min(), along.max()) if len(along) else (0.0, 1.0)
    low, high = values_at(scale, padded(low, high, share)).tolist()
    return low, high
