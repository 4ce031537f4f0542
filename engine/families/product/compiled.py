"""The pass over the rows and the EM loop, for any parts.

A point is (K, m). Each row holds a component's weight, the background's share, and then each
part's parameters; what all components share stands in every row. Statistics are laid out alike.
Row p of the `plan` has part p's addresses, and its columns in both.
"""

import math

import numpy as np

from engine.arrays import Floats, Ints
from engine.compiled import squarem
from engine.compiled.jit import entry, inner
from engine.compiled.lanes import LANES, filled, load, store, total
from engine.compiled.plugs import carved
from engine.compiled.signatures import Bools1, Bools2, Floats1, Floats2, Floats3, Ints2
from engine.compiled.squarem import CURRENT, FOLLOWING, LEAP, TRIAL
from engine.families.gaussian.compiled.expectation import (
    STRIP,
    aligned,
    clear,
    copy_padded,
    normalize,
)
from engine.families.product import sockets
from engine.families.product.sockets import WIDTH, Parts

# Columns. Only the statistics have the last two, in their first row; the parts' own follow.
WEIGHT, NOISE, LOG_PRIOR, UNCERTAINTY, OWN_STATISTICS = range(5)
MEASURE, PREPARE, DENSITIES, GATHER, COLLECT, MAXIMIZE, PARAMETERS, STATISTICS = *range(7), 8
TIMID = 0.01  # Less boldness than this is none.

_measure, _prepare, _block = sockets.MEASURE.call, sockets.PREPARE.call, sockets.BLOCK.call
_collect, _maximize = sockets.COLLECT.call, sockets.MAXIMIZE.call


@entry
def sweep(
    plan: Ints2,
    parts: Parts,
    weights: Floats1,
    background: Floats1,
    start: int,
    stop: int,
    point: Floats2,
    given: Floats2,
    statistics: Floats2,
    report: Floats2,
) -> float:
    """The log-likelihood of rows start:stop; NaN if the point is no mixture.

    Each of these may be empty. `background` holds each row's log2 density under it. `given` counts
    (K, n) take the place of the E-step's. `report` (K + 1, stop − start) receives each row's
    expected counts, and then its log density.
    """
    components = len(point)
    log_weights, places = np.empty(components + 1), np.empty(len(plan) + 1, np.int64)
    whole, places[0] = point[0, NOISE], (components + 3) * WIDTH
    for k in range(components):
        whole += point[k, WEIGHT]
    for k in range(components + 1):
        weight = point[k, WEIGHT] if k < components else point[0, NOISE]
        log_weights[k] = math.log2(max(weight / whole, 1e-300))
    for p in range(len(plan)):
        needed = _measure(plan[p, MEASURE], (parts[p], components, log_weights))
        places[p + 1] = places[p] + np.int64(needed)
    memory, log_prior = aligned(1, places[-1])[0], 0.0
    for p in range(len(plan)):
        parameters = point[:, plan[p, PARAMETERS] : plan[p, PARAMETERS + 1]]
        log_prior += _prepare(plan[p, PREPARE], (parts[p], parameters, memory[places[p] :]))
    if math.isnan(log_prior):
        return math.nan
    clear(statistics)
    likelihood = _pass(
        plan,
        parts,
        weights,
        background,
        start,
        stop,
        log_weights,
        given,
        statistics,
        report,
        memory,
        places,
    )
    if statistics.size:
        statistics[0, LOG_PRIOR] = log_prior if start == 0 else 0.0
        for p in range(len(plan)):
            own = statistics[:, plan[p, STATISTICS] : plan[p, STATISTICS + 1]]
            _collect(plan[p, COLLECT], (parts[p], memory[places[p] :], own))
    return likelihood


@inner
def _pass(
    plan: Ints,
    parts: Parts,
    weights: Floats,
    background: Floats,
    start: int,
    stop: int,
    log_weights: Floats,
    given: Floats,
    statistics: Floats,
    report: Floats,
    memory: Floats,
    places: Ints,
) -> float:
    """Block by block, once the parts are prepared. Each has the `memory` from its place on."""
    components, likelihood = len(log_weights) - 1, 0.0
    lines = carved(memory, 0, (2 + components + (len(background) > 0), np.int64(WIDTH)))[0]
    scaling, densities, shares = lines[0], lines[1], lines[2:]
    for first in range(start, stop, WIDTH):
        last = min(first + WIDTH, stop)
        size = (last - first + STRIP - 1) // STRIP * STRIP
        copy_padded(weights[first:last], scaling, size)
        _begin_block(log_weights, background[first:last], shares, size)
        for p in range(len(plan)):
            block = (parts[p], memory[places[p] :], first, last, shares[:components])
            _block(plan[p, DENSITIES], block)
        own_likelihood, uncertainty = normalize(shares, size, scaling, densities)
        likelihood += own_likelihood
        if statistics.size:
            statistics[0, UNCERTAINTY] += uncertainty * math.log(2.0)
        for k in range(len(shares)):
            count = _scale(shares[k], scaling, size)
            if statistics.size:
                statistics[k % components, WEIGHT if k < components else NOISE] += count
        for k in range(len(given)):
            copy_padded(given[k, first:last], shares[k], size)
        for k in range(len(report)):
            line, own = (
                report[k, first - start : last - start],
                shares[k] if k < components else densities,
            )
            for row in range(len(line)):
                line[row] = own[row] * (1.0 if k < components else math.log(2.0))
        for p in range(len(plan) if statistics.size else 0):
            block = (parts[p], memory[places[p] :], first, last, shares[:components])
            _block(plan[p, GATHER], block)
    return likelihood * math.log(2.0)


@inner
def _begin_block(log_weights: Floats, background: Floats, shares: Floats, size: int) -> None:
    for k in range(len(shares)):
        for row in range(0, size, LANES):
            store(shares, k * WIDTH + row, 0, filled(log_weights[k], 1))
    for row in range(len(background)):
        shares[-1, row] += background[row]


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
    plan: Ints2,
    parts: Parts,
    point: Floats2,
    statistics: Floats2,
    boldness: float,
    locks: Bools2,
    updated: Floats2,
    floored: Bools1,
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
        first, last = plan[p, PARAMETERS], plan[p, PARAMETERS + 1]
        before, after = point[:, first:last], updated[:, first:last]
        own = statistics[:, plan[p, STATISTICS] : plan[p, STATISTICS + 1]]
        _maximize(plan[p, MAXIMIZE], (parts[p], before, own, boldness, locks, after, floored))


@inner
def _keep_inside(leap: Floats, following: Floats, lows: Floats) -> None:
    """Let a leap go only most of the way to a limit. Many an optimum lies on one."""
    for k in range(len(leap)):
        for j in range(len(lows)):
            if lows[j] > -math.inf:
                leap[k, j] = max(leap[k, j], lows[j] + (following[k, j] - lows[j]) / 20)


@entry
def advance(
    plan: Ints2,
    parts: Parts,
    weights: Floats1,
    background: Floats1,
    lows: Floats1,
    locks: Bools2,
    points: Floats3,
    statistics: Floats3,
    floored: Bools2,
    boldness: Floats1,
    state: Floats1,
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
    squarem.resume(state)
    for _ in range(max(passes, 1)):
        if passes:
            likelihood = sweep(
                plan,
                parts,
                weights,
                background,
                0,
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
