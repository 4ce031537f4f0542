"""Ways to share out the rows among a statement model's classes, each of which gives a start."""

from collections.abc import Callable

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.symbolic.numeric.layout import Layout


def tilts(layout: Layout, random: np.random.Generator, count: int) -> Callable[[int, int], Floats]:
    """For `EStep`: log-weights of shape (branches, count, units)."""

    def tilt(level: int, branches: int) -> Floats:
        places, sizes = _places(layout, level)
        shared = [_shared_out(places, sizes, branches, random) for _ in range(count)]
        return np.log(special.softmax(np.swapaxes(shared, 0, 1), 0) + 1e-3)

    return tilt


def _places(layout: Layout, level: int) -> tuple[Floats, Floats]:
    """Each unit's mean rank in each column, from 0 to 1, and its share of the data."""
    sheet = layout.sheet
    ends = np.where(np.isfinite([sheet.low, sheet.high]), [sheet.low, sheet.high], np.nan)
    middles, weights = (np.fmin(*ends) + np.fmax(*ends)) / 2, sheet.weights / sheet.weights.sum()
    places = np.full(middles.shape, 0.5)
    for own, values in zip(places, middles, strict=True):
        seen = ~np.isnan(values)
        which = np.unique(values[seen], return_inverse=True)[1]
        shares = np.bincount(which, weights[seen]) / max(weights[seen].sum(), 1e-300)
        own[seen] = (np.cumsum(shares) - shares / 2)[which]
    if level == len(layout.levels) - 1:
        return places, weights
    groups = sheet.groups[level]
    sizes = np.bincount(groups, weights)
    means = np.array([np.bincount(groups, own * weights) / sizes for own in places])
    return means.argsort().argsort() / len(sizes), np.full(len(sizes), 1 / len(sizes))


def _shared_out(
    places: Floats, sizes: Floats, branches: int, random: np.random.Generator
) -> Floats:
    """At random, around centres, or in slices: along some direction, or from the middle out."""
    way, (columns, units) = random.integers(6), places.shape
    if way == 0:
        return random.normal(0, 2, (branches, units))
    used = np.less(random.random(columns), random.random())
    used[random.integers(columns)] = True
    own = places[used]
    if way < 3:
        centres = own[:, random.choice(units, branches, p=sizes)] + random.normal(
            0, 0.05, (len(own), branches)
        )
        return -((own[:, None] - centres[..., None]) ** 2).mean(0) / random.uniform(0.01, 0.1)
    along = random.normal(size=len(own)) @ (own - 0.5)
    order = np.argsort(abs(along) if way == 3 else along, kind="stable")
    ranks = np.empty(units)
    ranks[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    cuts = np.cumsum([0, *random.dirichlet(np.ones(branches))])
    first, last = (ends[:, None] for ends in (cuts[:-1], cuts[1:]))
    return random.permutation(-30 * np.maximum(np.maximum(first - ranks, ranks - last), 0))
