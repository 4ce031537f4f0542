"""The E-step. It is the Gaussian kernel's, on values without their skew, with hidden cells filled
in, and with each row weighted by its expected precision factor."""

import math

import numpy as np

from engine.arrays import Floats
from engine.compiled.jit import inner
from engine.compiled.lanes import LANES, filled, load, log2, store, total
from engine.compiled.special import digamma
from engine.families.continuous.compiled import batches, skews
from engine.families.continuous.compiled import room as at
from engine.families.continuous.compiled.room import room
from engine.families.gaussian.compiled import expectation as gaussian
from engine.families.gaussian.compiled import gaps
from engine.families.gaussian.compiled.covariances import IDENTITY
from engine.families.gaussian.compiled.expectation import DEPTH, STRIP
from engine.families.product import sockets
from engine.families.product.sockets import WIDTH, Arrays

LOG_2 = math.log(2.0)
# The room's lines. Those after these are for the Gaussian kernel.
DENSITIES, CORRECTIONS, SEEN, CONSTANTS, SCORES, ONES, SPARE = range(7)


@sockets.MEASURE.plug
def measure(arrays: Arrays, k: int, work: Floats) -> float:
    return float(room(arrays, k, work).end)


@sockets.PREPARE.plug
def prepare(arrays: Arrays, parameters: Floats, work: Floats) -> float:
    components, settings = len(parameters), arrays[3]
    own = room(arrays, components, work)
    d, notes = len(own.block), own.notes
    size = (d + 1) * (d + 1)
    notes[at.RECIPROCAL], notes[at.SKEWED] = parameters[0, size], settings[at.SKEW]
    # The neutral component, known by its weight of 0, reads an interval as the value recorded.
    notes[at.BOUNDED] = len(arrays[2]) > d and parameters[0, size - 1] > 0
    for k in range(components):
        for j in range(d):
            own.centres[k, j] = parameters[k, d * (d + 1) + j]
            own.skews[k, j] = parameters[k, size + 1 + j]
            notes[at.SKEWED] = notes[at.SKEWED] or own.skews[k, j] != 0
    log_prior, prior = 0.0, settings[at.PRIOR] / components
    for k in range(components):
        packed = own.packed[k]
        for i in range(size):
            packed.flat[i] = 0.0 if notes[at.SKEWED] and i >= d * (d + 1) else parameters[k, i]
        packed[d, d] = 1.0
        inverted = bool(settings[-2] or settings[at.SKEW] or prior)
        if not gaussian.factorize(packed, own.factors[k], own.precisions[k], inverted):
            return math.nan
        if prior:
            log_prior += prior * own.factors[k, d, d] * LOG_2
            for j in range(d):
                log_prior -= prior * own.precisions[k, j, j] * components ** (-2 / d) / 2
    notes[at.DIAGONAL] = gaussian.is_diagonal(own.factors)
    gaussian.clear(own.moments)
    gaussian.clear(own.sums)
    gaussian.clear(own.totals)
    _fill(own.lines[ONES], 1.0)
    if notes[at.RECIPROCAL] > 0:
        half = 0.5 / notes[at.RECIPROCAL]
        for seen in range(0 if settings[-2] else d, d + 1):
            gammas = math.lgamma(half + seen / 2) - math.lgamma(half)
            own.tails[0, seen] = (gammas - seen / 2 * math.log(half)) / LOG_2
            own.tails[1, seen] = digamma(half + seen / 2) - digamma(half) + 1
    return log_prior


@inner
def _fill(line: Floats, value: float) -> None:
    for row in range(len(line)):
        line[row] = value


@inner
def _padded(rows: int) -> int:
    return (rows + STRIP - 1) // STRIP * STRIP


@sockets.BLOCK.plug
def add_densities(arrays: Arrays, work: Floats, first: int, last: int, shares: Floats) -> float:
    own, cells, size = room(arrays, len(shares), work), arrays[2], _padded(last - first)
    block, notes, lines = own.block, own.notes, own.lines
    d = len(block)
    for j in range(d):
        gaussian.copy_padded(cells[j, first:last], block[j], size)
        if notes[at.BOUNDED]:
            line, lower, upper = block[j], cells[d + j, first:last], cells[2 * d + j, first:last]
            for row in range(len(lower)):
                line[row] = math.nan if lower[row] < upper[row] else line[row]
    count = gaps.find_runs(block, size, own.runs) if arrays[3][-2] else 0
    notes[at.RUNS] = count = 0 if count == 1 and own.runs[0, 2] == 0 else count
    runs = own.runs[:count]
    for index in range(max(count, 1) if notes[at.RECIPROCAL] else 0):
        start, stop, seen = 0, size, d
        if count:
            start, stop, seen = runs[index, 0], runs[index, 1], d - runs[index, 2]
        _fill(lines[SEEN, start:stop], float(seen))
        _fill(lines[CONSTANTS, start:stop], own.tails[0, seen])
        _fill(lines[SCORES, start:stop], own.tails[1, seen])

    for k in range(len(shares)):
        values, packed, densities = block, own.packed[k], lines[DENSITIES]
        if notes[at.SKEWED]:
            values = own.skewed if count else own.completed[k]
            for j in range(d):
                centre, skew, deviation = (
                    own.centres[k, j],
                    own.skews[k, j],
                    math.sqrt(packed[j, j]),
                )
                skews.unskew(
                    block[j],
                    size,
                    centre,
                    skew,
                    deviation,
                    values[j],
                    own.slopes[k, j],
                    own.stretches[k, j],
                    shares[k],
                )
        if count:
            completed, corrections = own.completed[k], lines[CORRECTIONS]
            gaps.complete(
                values, runs, packed[d], own.precisions[k], completed, corrections, own.spare
            )
            values = completed
            _add(corrections, shares[k], size)
        gaussian.log_densities(values, size, own.factors[k], notes[at.DIAGONAL] > 0, densities)
        if notes[at.RECIPROCAL]:
            freedom = 1 / notes[at.RECIPROCAL]
            _with_tails(lines, size, own.factors[k, d, d], freedom, own.scales[k], own.scores[k])
        _add(densities, shares[k], size)
        if notes[at.BOUNDED]:
            batches.within_bounds(own, k, runs, cells[:, first:], shares[k])
    return 0.0


@inner
def _add(source: Floats, target: Floats, size: int) -> None:
    for row in range(0, size, LANES):
        store(target, row, 0, load(target, row, 0, 1) + load(source, row, 0, 1))


@inner
def _with_tails(
    lines: Floats, size: int, peak: float, freedom: float, scales: Floats, scores: Floats
) -> None:
    """Turn normal log2 densities into t's. Write each row's expected precision factor, and twice
    its score for the degrees of freedom."""
    for row in range(0, size, STRIP):
        drop = peak - load(lines, DENSITIES * WIDTH + row, LANES, DEPTH)
        base = drop * (2 * LOG_2 / freedom) + 1.0
        shape, logarithm = load(lines, SEEN * WIDTH + row, LANES, DEPTH) + freedom, log2(base)
        density = load(lines, CONSTANTS * WIDTH + row, LANES, DEPTH) - shape * logarithm * 0.5
        scale = shape / (base * freedom)
        score = load(lines, SCORES * WIDTH + row, LANES, DEPTH) - logarithm * LOG_2 - scale
        store(lines, DENSITIES * WIDTH + row, LANES, density + peak)
        store(scales, row, LANES, scale)
        store(scores, row, LANES, score)


@sockets.BLOCK.plug
def gather(arrays: Arrays, work: Floats, first: int, last: int, shares: Floats) -> float:
    own, settings, size = room(arrays, len(shares), work), arrays[3], _padded(last - first)
    notes, lines = own.notes, own.lines
    runs, ones = own.runs[: np.int64(notes[at.RUNS])], lines[ONES]
    upright = settings[at.STRUCTURE] == at.EIGEN and settings[at.ORIENTATION] == IDENTITY
    wanted = gaussian.DIAGONAL_MOMENTS if upright else gaussian.ALL_MOMENTS
    for k in range(len(shares)):
        values = own.completed[k] if len(runs) or notes[at.SKEWED] else own.block
        counts, scales = shares[k], own.scales[k] if notes[at.RECIPROCAL] else ones
        totals, precision = own.totals[k], own.precisions[k]
        gaussian.add_moments(
            values, size, wanted, own.packed[k], counts, scales, lines[SPARE:], own.sums[k]
        )
        if notes[at.BOUNDED]:
            batches.add_conditional(runs, counts, own.conditional[k], own.moments[k])
        else:
            gaps.add_unseen_scatter(runs, counts, ones, precision, own.moments[k], own.spare)
        _add_totals(counts, size, own.scores[k], lines[SEEN], notes[at.RECIPROCAL] > 0, totals)
        if settings[at.SKEW]:
            skews.gather(
                size,
                values,
                own.slopes[k],
                own.stretches[k],
                precision,
                notes[at.DIAGONAL] > 0,
                counts,
                scales,
                totals,
            )
    return 0.0


@inner
def _add_totals(
    counts: Floats, size: int, scores: Floats, seen: Floats, tails: bool, totals: Floats
) -> None:
    count = score = cells = filled(0.0, 1)
    for row in range(0, size, LANES):
        own = load(counts, row, 0, 1)
        count += own
        if tails:
            score += own * load(scores, row, 0, 1)
            cells += own * load(seen, row, 0, 1)
    totals[at.COUNT] += total(count)
    totals[at.SCORE] += total(score) / 2
    totals[at.SEEN] += total(cells)


@sockets.COLLECT.plug
def collect(arrays: Arrays, work: Floats, statistics: Floats) -> float:
    own = room(arrays, len(statistics), work)
    for k in range(len(statistics)):
        moments = own.moments[k]
        gaussian.fold(own.sums[k], moments)
        for i in range(statistics.shape[1]):
            statistics[k, i] = (
                moments.flat[i] if i < moments.size else own.totals[k, i - moments.size]
            )
    return 0.0
