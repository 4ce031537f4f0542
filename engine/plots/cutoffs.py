"""Where one column's groups part, and how often deciding by that errs under the mixture."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns
from engine.families.interface import Marginals
from engine.families.mixture import Mixture
from engine.families.registry import family_of

DRAWS_A_COMPONENT = 400
# A group gets a stretch of its own only if that puts this share of all rows right.
LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class Cutoff:
    """Values up to `value` go to the group `below`, and higher ones to `above`.

    `rises` is the share of `below` that lies above the value, and `falls` the reverse.
    """

    value: float
    below: int
    above: int
    rises: float
    falls: float


def shares_below(mixture: Mixture, column: int, xs: Floats) -> Floats:
    """(groups, m): the share of all rows that is in each group and at most x."""
    family = family_of(mixture)
    assert isinstance(family, Marginals)
    return mixture.by_group(mixture.weights[:, None] * family.cumulative(mixture, column, xs))


def measured_spans(mixture: Mixture) -> Floats:
    """(d, 2): the limits beyond which the mixture's values pile up unmeasured; infinite if none."""
    # Limits are among the parameters that the components share.
    if not mixture.shared or (bounds := _draws(mixture).bounds) is None:
        return np.tile([-np.inf, np.inf], (mixture.d, 1))
    lower, upper = bounds
    low = np.max(upper, axis=0, initial=-np.inf, where=np.isneginf(lower))
    return np.column_stack([low, np.min(lower, axis=0, initial=np.inf, where=np.isposinf(upper))])


def measured_span(mixture: Mixture, column: int) -> tuple[float, float]:
    low, high = measured_spans(mixture)[column].tolist()
    return low, high


def cutoffs(mixture: Mixture, column: int) -> tuple[list[Cutoff], float]:
    """The cut-offs that err least, and the share of the groups' rows that they put wrong.

    The groups take their stretches in the order of their medians, so a wide group never takes
    both tails. Values are on the scale that the column was fitted on.
    """
    family, weights = family_of(mixture), mixture.by_group(mixture.weights)
    unordered = bool(mixture.variables) and mixture.variables[column].type == "category"
    if not isinstance(family, Marginals) or unordered or len(weights) == 1:
        return [], 0.0
    seen = np.unique(_draws(mixture).values[:, column])
    xs = np.concatenate([seen[:1] - 1, (seen[1:] + seen[:-1]) / 2, seen[-1:] + 1])
    below = shares_below(mixture, column, xs)
    order = np.abs(below / np.maximum(weights, 1e-300)[:, None] - 0.5).argmin(axis=1).argsort()
    stretches = _stretches(below[order])
    found = []
    for (a, _), (b, start) in pairwise(stretches):
        low, high = int(order[a]), int(order[b])
        value = _best_between(mixture, column, low, high, xs, start)
        shares = shares_below(mixture, column, np.array([value]))[:, 0] / weights
        found.append(Cutoff(value, low, high, max(1 - shares[low], 0.0), shares[high]))
    cuts = shares_below(mixture, column, np.array([cut.value for cut in found]))
    parts = np.diff(np.column_stack([0 * weights, cuts, weights]), axis=1)
    right = sum(parts[order[group], place] for place, (group, _) in enumerate(stretches))
    return found, max(1 - float(right / weights.sum()), 0.0)


def _draws(mixture: Mixture) -> Columns:
    components = np.arange(mixture.k).repeat(DRAWS_A_COMPONENT)
    return family_of(mixture).sample(mixture, components, np.random.default_rng(0))


def _stretches(below: Floats) -> list[tuple[int, int]]:
    """The groups that get a stretch, each with the place where it starts, by dynamic programming.

    `right[g]` is the most that the first g groups can put right up to each place.
    """
    right = [np.zeros(below.shape[1])]
    for own in below:
        with_own = own + np.maximum.accumulate(right[-1] - own) - LEAST_GAIN
        right.append(np.maximum(right[-1], with_own))
    found, end = [], below.shape[1] - 1
    for group in reversed(range(len(below))):
        if right[group + 1][end] > right[group][end]:
            end = int((right[group] - below[group])[: end + 1].argmax())
            found.append((group, end))
    return found[::-1]


def _best_between(
    mixture: Mixture, column: int, low: int, high: int, xs: Floats, place: int
) -> float:
    """The best value near `xs[place]`. Where a whole stretch is as good, its middle."""
    first, last = xs[max(place - 1, 0)], xs[min(place + 1, len(xs) - 1)]
    for _ in range(3):
        finer = np.linspace(first, last, 65)
        below = shares_below(mixture, column, finer)
        gains = below[low] - below[high]
        best = np.flatnonzero(gains >= gains.max() - 1e-13)
        first, last = finer[max(best[0] - 1, 0)], finer[min(best[-1] + 1, 64)]
    return float(first + last) / 2
