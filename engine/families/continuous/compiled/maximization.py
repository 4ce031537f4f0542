"""The M-step: the Gaussian one on weighted moments, and scoring steps for tails and skews."""

import math

import numpy as np

from engine.arrays import Bools, Floats
from engine.compiled import linear, squarem
from engine.compiled.jit import allocating, inner
from engine.compiled.special import trigamma
from engine.families.continuous.compiled import room as at
from engine.families.continuous.compiled import skews, structures
from engine.families.continuous.forms import FEWEST_DEGREES, MOST_DEGREES
from engine.families.gaussian.compiled import covariances, expectation
from engine.families.gaussian.compiled import maximization as gaussian
from engine.families.gaussian.compiled.covariances import EQUAL
from engine.families.product import sockets
from engine.families.product.sockets import Arrays

FIRST_DEGREES = 10.0


@sockets.MAXIMIZE.plug
def maximize(
    arrays: Arrays,
    parameters: Floats,
    statistics: Floats,
    boldness: float,
    locks: Bools,
    updated: Floats,
    floored: Bools,
) -> float:
    settings, components = arrays[3], len(parameters)
    d = np.int64(settings[at.COLUMNS])
    size, by_column = (d + 1) * (d + 1), settings[at.BY_COLUMN :]
    units, floors = by_column[:d], by_column[d : 2 * d]
    matrices, shifts = np.empty((3 * components, d + 1, d + 1)), np.empty((components, d))
    before, moments = matrices[:components], matrices[components : 2 * components]
    after, totals = matrices[2 * components :], np.empty((components, at.BY_SKEW + 2 * d))
    rest = np.empty((components, parameters.shape[1] - size))  # Tails, skews and factors.
    prior = settings[at.PRIOR] / components
    for k in range(components):
        _split(parameters[k], before[k], rest[k])
        _split(statistics[k], moments[k], totals[k])
        _about_mean(moments[k], totals[k, at.COUNT] + prior, locks[gaussian.MEAN, k], shifts[k])
        before[k, d, d] = 1.0
        for j in range(d):
            moments[k, j, j] += prior * components ** (-2 / d)

    if settings[at.STRUCTURE] == at.EIGEN:
        axes = np.empty((components, d, d))
        axes[0, 0, 0] = gaussian.UNSET
        letters = settings[at.VOLUME :]
        structure = np.int64(letters[0]), np.int64(letters[1]), np.int64(letters[2])
        gaussian.maximize(before, moments, structure, locks, units, floors, axes, after, floored)
    else:
        _fit_sparing(settings, before, moments, floors, rest, after, floored)
    kept = 1 + d * (2 + np.int64(settings[at.FACTORS]) if settings[at.FACTORS] else 1)
    reciprocal = _next_reciprocal(rest[0, 0], totals, boldness) if settings[at.TAILS] else 0.0
    if settings[at.SKEW] and boldness:
        _step_skews(after, totals, settings[at.SKEW] == at.SHARED_SKEW, boldness, shifts, rest)

    for k in range(components):
        if locks[gaussian.COVARIANCE, k]:
            linear.set_scaled(after[k], before[k], 1.0, d)
        for j in range(d):
            after[k, d, j], after[k, j, d] = before[k, d, j], 0.0
        skews.recentre(after[k], shifts[k], rest[k, 1:])
        after[k, d, d], rest[k, 0] = 1.0, reciprocal
        for j in range(d):
            # Beyond a cut any spread is as good as another, so the least is no collapse.
            floored[k] &= by_column[2 * d + j] < after[k, d, j] < by_column[3 * d + j]
            if settings[at.SKEW] != at.OWN_SKEW:
                rest[k, 1 + j] = rest[0, 1 + j] if settings[at.SKEW] else 0.0
        for i in range(updated.shape[1]):
            own = rest[k, i - size] if size <= i < size + kept else 0.0
            updated[k, i] = after[k].flat[i] if i < size else own
    return 0.0


@inner
def _split(numbers: Floats, packed: Floats, rest: Floats) -> None:
    for i in range(packed.size):
        packed.flat[i] = numbers[i]
    for i in range(len(rest)):
        rest[i] = numbers[packed.size + i]


@inner
def _about_mean(moments: Floats, count: float, locked: bool, shift: Floats) -> None:
    """Write the weighted mean to `shift`. The scatter about it is to be divided by `count`."""
    d = len(shift)
    for i in range(d):
        shift[i] = 0.0 if locked else moments[d, i] / moments[d, d]
    for i in range(d):
        for j in range(i + 1):
            moments[i, j] = moments[j, i] = moments[i, j] - shift[i] * moments[d, j]
    for i in range(d):
        moments[d, i] = moments[i, d] = 0.0
    moments[d, d] = count


@inner
def _next_reciprocal(reciprocal: float, totals: Floats, boldness: float) -> float:
    """Fisher scoring on 1/ν. EM's own step in ν would take thousands of passes on light tails."""
    if reciprocal <= 0:
        return 1 / FIRST_DEGREES
    count = score = cells = 0.0
    for k in range(len(totals)):
        count, score = count + totals[k, at.COUNT], score + totals[k, at.SCORE]
        cells += totals[k, at.SEEN]
    freedom, p = 1 / reciprocal, max(cells / count, 1.0)
    information = (trigamma(freedom / 2) - trigamma((freedom + p) / 2)) / 4
    information -= p * (freedom + p + 4) / (2 * freedom * (freedom + p) * (freedom + p + 2))
    step = -score / (count * information * freedom * freedom)
    step = boldness * min(max(step, -0.7 * reciprocal), reciprocal + 0.1)
    return min(max(reciprocal + step, 1 / MOST_DEGREES), 1 / FEWEST_DEGREES)


@allocating
def _step_skews(
    packed: Floats, totals: Floats, shared: bool, boldness: float, shifts: Floats, rest: Floats
) -> None:
    """Fisher scoring, for each component or for all together. The means of y follow."""
    components, d = shifts.shape
    spare, vectors = np.empty((3, d, d)), np.empty((2, d))
    information, score, step = spare[2], vectors[0], vectors[1]
    together = components if shared else 1
    for first in range(0, components, together):
        linear.set_diagonal(information, 0.0, d)
        expectation.clear(vectors)
        for k in range(first, first + together):
            skews.add_scoring(packed[k], shifts[k], totals[k], score, information, spare)
        if not structures.invert(information, information, spare[0], d):
            continue
        for i in range(d):
            for j in range(d):
                step[i] += information[i, j] * score[j]
        share = 1.0
        for k in range(first, first + together):
            share = min(share, skews.shortened(step, packed[k]))
        for k in range(first, first + together):
            for j in range(d):
                change = boldness * share * step[j]
                rest[k, 1 + j] += change
                shifts[k, j] += change * totals[k, at.BY_SKEW + d + j] / totals[k, at.COUNT]


@allocating
def _fit_sparing(
    settings: Floats,
    before: Floats,
    moments: Floats,
    floors: Floats,
    rest: Floats,
    after: Floats,
    floored: Bools,
) -> None:
    """Shared correlations or factors. For factors, SHAPE says whether the loadings are equal, and
    VOLUME whether the uniquenesses are."""
    components, d, q = len(before), len(floors), np.int64(settings[at.FACTORS])
    memory, vectors = np.empty((components + 3, d, d)), np.empty((components + q + 1, d))
    matrices, spare, shares = memory[:components], memory[components:], np.empty((2, components))
    diagonals, loadings, count = vectors[:components], vectors[components:-1], 0.0
    for k in range(components):
        count += moments[k, d, d]
    for k in range(components):
        shares[0, k], shares[1, k] = moments[k, d, d] / count, 1.0
        linear.set_scaled(matrices[k], moments[k], 1 / moments[k, d, d], d)
    pooled = q > 0 and settings[at.VOLUME] == EQUAL
    if pooled:
        covariances.pool(matrices, shares[0], shares[1], False, spare)
    for k in range(components):
        for j in range(d):
            floored[k] |= matrices[k, j, j] <= floors[j]
            matrices[k, j, j] = max(matrices[k, j, j], floors[j])
            diagonals[k, j] = rest[k, 1 + d + j] if q else 1 / math.sqrt(before[k, j, j])
    if not q:
        structures.share_correlations(matrices, shares[0], diagonals, spare)
    together = components if settings[at.SHAPE] == EQUAL and not pooled else 1
    for first in range(0, components if q else 0, together):
        own, last = rest[first, 1 + 2 * d : 1 + (2 + q) * d], first + together
        if not (pooled and first):
            squarem.copy(own, loadings.reshape(q * d))
            weights = shares[0] if together > 1 else shares[1]
            structures.fit_factors(
                matrices[first:last], weights, floors, loadings, diagonals[first:last]
            )
        for k in range(first, last):
            source = 0 if pooled else k
            linear.set_scaled(matrices[k], matrices[source], 1.0, d)
            squarem.copy(diagonals[source], rest[k, 1 + d :])
            squarem.copy(loadings.reshape(q * d), rest[k, 1 + 2 * d :])
    for k in range(components):
        linear.set_scaled(after[k], matrices[k], 1.0, d)
        if not q:
            floored[k] |= covariances.raise_to_floor(after[k], floors, vectors[-1], spare)
