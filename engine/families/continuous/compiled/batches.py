"""A block's rows with hidden cells, taken to `intervals` a batch at a time, and back."""

import math

import numpy as np

from engine.arrays import Floats, Ints
from engine.compiled.jit import inner
from engine.families.continuous.compiled import intervals, skews
from engine.families.continuous.compiled import room as at
from engine.families.continuous.compiled.intervals import LOWER, MEAN, SCALE, SLOPES, UPPER
from engine.families.continuous.compiled.room import BATCH, Room
from engine.families.gaussian.compiled import gaps


@inner
def within_bounds(own: Room, k: int, runs: Ints, cells: Floats, shares: Floats) -> None:
    """Add the log2 probability of each row's intervals, and move its hidden cells to their means
    there. Their covariances are kept for `add_conditional`, one lower triangle after another."""
    kept, size, m, places = own.conditional[k], 0, 0, own.places
    for index in range(len(runs)):
        hidden = runs[index, 2]
        if size and hidden != m:
            kept, size = kept[_finish(own, k, runs, m, size, cells, shares, kept) :], 0
        m = hidden
        if not m:
            continue
        gaps.conditional_covariance(own.precisions[k], runs[index], own.spare)
        row, covariances = runs[index, 0], intervals.room(own.batch, m)[1][2]
        while row < runs[index, 1]:
            for lane in range(size, BATCH):  # Spare lanes repeat the last row.
                places[0, lane], places[1, lane] = index, min(row + lane - size, runs[index, 1] - 1)
            for a in range(m):
                for b in range(m):
                    lanes, covariance = covariances[a, b, size:], own.spare[1, a, b]
                    for lane in range(len(lanes)):
                        lanes[lane] = covariance
            taken = min(BATCH - size, runs[index, 1] - row)
            row, size = row + taken, size + taken
            if size == BATCH:
                kept, size = kept[_finish(own, k, runs, m, size, cells, shares, kept) :], 0
    if size:
        _finish(own, k, runs, m, size, cells, shares, kept)


@inner
def _finish(
    own: Room, k: int, runs: Ints, m: int, size: int, cells: Floats, shares: Floats, kept: Floats
) -> int:
    """Work on a batch of `size` rows. Returns how many numbers were kept."""
    vectors, spreads, by_row = intervals.room(own.batch, m)
    d, completed, reciprocal = len(own.block), own.completed[k], own.notes[at.RECIPROCAL]
    skewed, coupled = own.notes[at.SKEWED], m > 1 and not own.notes[at.DIAGONAL]
    for a in range(m):
        for side in range(2):
            ends, given = vectors[LOWER + side, a], cells[(1 + side) * d :]
            last, column, end, slope = math.nan, np.uint64(0), 0.0, 0.0
            for lane in range(BATCH):
                j, row = np.uint64(runs[own.places[0, lane], 3 + a]), np.uint64(own.places[1, lane])
                # A gap has no interval, and so no end that a skew could stop.
                if not skewed or math.isnan(cells[j, row]):
                    last, end, slope = math.nan, given[j, row], 0.0
                elif given[j, row] != last or j != column:  # Neighbours often share a limit.
                    last, column = given[j, row], j
                    distance, variance = last - own.centres[k, j], own.packed[k, j, j]
                    end, slope = skews.unskewed(distance, own.skews[k, j], variance)
                ends[lane], vectors[SLOPES + side, a, lane] = end - completed[j, row], slope
    for lane in range(BATCH):
        by_row[SCALE, lane] = own.scales[k, own.places[1, lane]] if reciprocal else 1.0
    if reciprocal:
        intervals.student(
            spreads[2], coupled, (1 / reciprocal + d - m) / 2, vectors, spreads, by_row
        )
    else:
        intervals.normal(spreads[2], coupled, vectors, spreads[0], by_row)

    place = 0
    for lane in range(size):
        columns, row = runs[own.places[0, lane], 3:], np.uint64(own.places[1, lane])
        shares[row] += by_row[intervals.LOG_PROBABILITY, lane]
        if reciprocal:
            own.scales[k, row] = by_row[SCALE, lane]
            own.scores[k, row] += by_row[intervals.SCORE, lane]
        for a in range(m):
            j = np.uint64(columns[a])
            completed[j, row] += vectors[MEAN, a, lane]
            for b in range(a + 1):
                kept[place] = spreads[0, a, b, lane]
                place += 1
            if skewed:
                each = vectors[:, a, lane]
                slope, stretch = skews.between_ends(
                    each[LOWER], each[UPPER], each[SLOPES], each[SLOPES + 1], each[MEAN]
                )
                known = 1.0  # The share of the cell's variance that its interval rules out.
                for b in range(m):
                    known -= own.precisions[k, j, columns[b]] * spreads[0, b, a, lane]
                own.slopes[k, j, row], own.stretches[k, j, row] = slope, stretch * known
    return place


@inner
def add_conditional(runs: Ints, shares: Floats, kept: Floats, moments: Floats) -> None:
    """Add the hidden cells' covariances to one component's lower triangle."""
    for index in range(len(runs)):
        run = runs[index]
        counts, size, entry = shares[run[0] : run[1]], run[2] * (run[2] + 1) // 2, 0
        for a in range(run[2]):
            for b in range(a + 1):
                summed = 0.0
                for row in range(len(counts)):
                    summed += counts[row] * kept[np.uint64(row * size + entry)]
                moments[run[3 + a], run[3 + b]] += summed
                entry += 1
        kept = kept[len(counts) * size :]
