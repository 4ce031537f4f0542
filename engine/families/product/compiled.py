"""The pass over the rows and the EM loop, for any parts.

A point is (K, m). Each row holds a component's weight, the background's share, and then each
part's parameters; what all components share stands in every row. Statistics are laid out alike.
Row p of the `plan` has part p's addresses, and its columns in both.
"""

import math
from typing import Any

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.compiled import squarem
from engine.compiled.jit import allocating, entry, inner
from engine.compiled.lanes import LANES, filled, load, store, total
from engine.compiled.squarem import CURRENT, FOLLOWING, LEAP, TRIAL
from engine.families.gaussian.compiled.expectation import STRIP, aligned, clear, normalize
from engine.families.product import sockets
from engine.families.product.sockets import WIDTH

WEIGHT, NOISE, LOG_PRIOR = 0, 1, 2  # Columns. Only the statistics have the last.
MEASURE, PREPARE, DENSITIES, GATHER, COLLECT, MAXIMIZE, PARAMETERS, STATISTICS = *range(7), 8
TIMID = 0.01  # Less boldness than this is none.

_measure, _prepare, _block = sockets.MEASURE.call, sockets.PREPARE.call, sockets.BLOCK.call
_collect, _maximize = sockets.COLLECT.call, sockets.MAXIMIZE.call


@allocating
def _own(array: Floats, part: Ints, which: int) -> Floats:
    return array[:, part[which] : part[which + 1]]


@entry
def sweep(
    plan: Ints,
    parts: Any,
    weights: Floats,
    background: Floats,
    start: int,
    stop: int,
    point: Floats,
    given: Floats,
    statistics: Floats,
    report: Floats,
) -> float:
    """The log-likelihood of rows start:stop; NaN if the point is no mixture.

    Each of these may be empty. `background` holds each row's log2 density under it. `given` counts
    (K, n) take the place of the E-step's. `report` (K + 1, stop − start) receives each row's
    expected counts, and then its log density.
    """
    components, noisy = len(point), len(background) > 0
    numbers, places = np.empty((3, components + 1)), np.empty(len(plan) + 1, np.int64)
    log_weights, counts, whole = numbers[0], numbers[1], point[0, NOISE]
    for k in range(components):
        whole += point[k, WEIGHT]
    for k in range(components + 1):
        weight = point[k, WEIGHT] if k < components else point[0, NOISE]
        log_weights[k], counts[k] = math.log2(max(weight / whole, 1e-300)), 0.0
    places[0] = (components + 3) * WIDTH
    for p in range(len(plan)):
        needed = _measure(plan[p, MEASURE], (parts[p], components, numbers[2]))
        places[p + 1] = places[p] + np.int64(needed)
    rows = aligned(places[-1] // WIDTH + 1, np.int64(WIDTH))
    memory = rows.reshape(rows.size)
    scaling, densities, shares = rows[0], rows[1], rows[2 : 2 + components + noisy]
    log_prior = 0.0
    for p in range(len(plan)):
        parameters = _own(point, plan[p], np.int64(PARAMETERS))
        log_prior += _prepare(plan[p, PREPARE], (parts[p], parameters, memory[places[p] :]))
    if math.isnan(log_prior):
        return math.nan

    likelihood = 0.0
    for first in range(start, stop, WIDTH):
        last = min(first + WIDTH, stop)
        _begin_block(log_weights, weights[first:last], background[first:last], shares, scaling)
        for p in range(len(plan)):
            block = (parts[p], memory[places[p] :], first, last, shares[:components])
            _block(plan[p, DENSITIES], block)
        size = (last - first + STRIP - 1) // STRIP * STRIP
        likelihood += normalize(shares, size, scaling, densities)
        for k in range(len(shares)):
            counts[k] += _scale(shares[k], scaling, size)
        for k in range(len(given)):
            squarem.copy(given[k, first:last], shares[k])
        for k in range(len(report)):
            line = report[k, first - start : last - start]
            for row in range(len(line)):
                line[row] = shares[k, row] if k < components else densities[row] * math.log(2.0)
        for p in range(len(plan) if statistics.size else 0):
            block = (parts[p], memory[places[p] :], first, last, shares[:components])
            _block(plan[p, GATHER], block)

    if statistics.size:
        clear(statistics)
        for k in range(components):
            statistics[k, WEIGHT] = counts[k]
        statistics[0, NOISE] = counts[components]
        statistics[0, LOG_PRIOR] = log_prior if start == 0 else 0.0
        for p in range(len(plan)):
            own = _own(statistics, plan[p], np.int64(STATISTICS))
            _collect(plan[p, COLLECT], (parts[p], memory[places[p] :], own))
    return likelihood * math.log(2.0)


@inner
def _begin_block(
    log_weights: Floats, weights: Floats, background: Floats, shares: Floats, scaling: Floats
) -> None:
    for k in range(len(shares)):
        line, log_weight = shares[k], log_weights[k]
        for row in range(WIDTH):
            line[row] = log_weight
    for row in range(len(background)):
        shares[-1, row] += background[row]
    for row in range(len(weights)):
        scaling[row] = weights[row]
    for row in range(len(weights), WIDTH):
        scaling[row] = 0.0


@inner
def _scale(shares: Floats, scaling: Floats, size: int) -> float:
    """Make the shares expected counts, and return their sum."""
    summed = filled(0.0, 1)
    for row in range(0, size, LANES):
        counts = load(shares, row, 0, 1) * load(scaling, row, 0, 1)
        store(shares, row, 0, counts)
        summed += counts
    return total(summed)


@entry
def maximize(
    plan: Ints,
    parts: Any,
    point: Floats,
    statistics: Floats,
    boldness: float,
    locks: Bools,
    updated: Floats,
    floored: Bools,
) -> None:
    """The M-step. `locks` (3, K) are for the weights, means and covariances."""
    whole = point[0, NOISE]
    room, count = whole, statistics[0, NOISE]
    for k in range(len(point)):
        whole += point[k, WEIGHT]
        if not locks[0, k]:
            room, count = room + point[k, WEIGHT], count + statistics[k, WEIGHT]
    share = room / max(count, 1e-300)
    for k in range(len(point)):
        weight = point[k, WEIGHT] if locks[0, k] else share * statistics[k, WEIGHT]
        updated[k, WEIGHT], updated[k, NOISE] = weight / whole, share * statistics[0, NOISE] / whole
        floored[k] = False
    for p in range(len(plan)):
        part, parameters = plan[p], np.int64(PARAMETERS)
        before, after = _own(point, part, parameters), _own(updated, part, parameters)
        own = _own(statistics, part, np.int64(STATISTICS))
        _maximize(part[MAXIMIZE], (parts[p], before, own, boldness, locks, after, floored))


@inner
def _keep_inside(leap: Floats, following: Floats, lows: Floats) -> None:
    """Let a leap go only most of the way to a limit. Many an optimum lies on one."""
    for k in range(len(leap)):
        for j in range(len(lows)):
            if lows[j] > -math.inf:
                leap[k, j] = max(leap[k, j], lows[j] + (following[k, j] - lows[j]) / 20)


@entry
def advance(
    plan: Ints,
    parts: Any,
    weights: Floats,
    background: Floats,
    lows: Floats,
    locks: Bools,
    points: Floats,
    statistics: Floats,
    floored: Bools,
    boldness: Floats,
    state: Floats,
    tolerance: float,
    max_steps: int,
    accelerate: bool,
    passes: int,
    likelihood: float,
) -> None:
    """Make up to `passes` passes. With none, the caller has made one at the trial point.

    `statistics` are the trial point's and the current one's, and `floored` (2, K) is for the
    following point, then spare. `boldness` is the present one and the greatest. It falls whenever a
    step loses ground, and that step is made again.
    """
    flat, nothing = points.reshape((len(points), points[0].size)), np.empty((0, 0))
    rows, trial = len(weights), points[TRIAL]
    for _ in range(max(passes, 1)):
        if passes:
            likelihood = sweep(
                plan,
                parts,
                weights,
                background,
                np.int64(0),
                rows,
                trial,
                nothing,
                statistics[0],
                nothing,
            )
        objective, before = likelihood + statistics[0, 0, LOG_PRIOR], state[squarem.LIKELIHOOD]
        plain = state[squarem.PHASE] < LEAP and state[squarem.MOVES] > 0
        fallen = plain and not objective >= before - 1e-13 * abs(before)
        # The start may lie outside the variant, and then even a careful first step may fall.
        first = state[squarem.MOVES] == 1
        if fallen and boldness[0] > 0:
            state[squarem.PASSES] += 1
            boldness[0] = 0.0 if first or boldness[0] < 4 * TIMID else boldness[0] / 4
            current, following = points[CURRENT], points[FOLLOWING]
            maximize(plan, parts, current, statistics[1], boldness[0], locks, following, floored[0])
            squarem.copy(flat[FOLLOWING], flat[TRIAL])
        elif fallen and not first:
            state[squarem.PASSES] += 1
            state[squarem.STATUS], state[squarem.REMAINING] = squarem.CONVERGED, 0.0
        elif squarem.accepts(flat, state, objective):
            leapt = state[squarem.PHASE] == LEAP
            if state[squarem.PHASE] != squarem.SECOND_STEP and not leapt:
                boldness[0] = min(max(2 * boldness[0], 1.0 if first else TIMID), boldness[1])
            stepped, flags = points[squarem.target(state)], floored[1 if leapt else 0]
            maximize(plan, parts, trial, statistics[0], boldness[0], locks, stepped, flags)
            if not leapt:
                squarem.copy(statistics[0], statistics[1])
            squarem.move_on(flat, state, objective, tolerance, accelerate)
            if state[squarem.PHASE] == LEAP:
                _keep_inside(trial, points[FOLLOWING], lows)
        if squarem.has_ended(state, max_steps):
            return
