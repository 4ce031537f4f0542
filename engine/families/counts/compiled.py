"""A component's parameters are d means, d dispersions and d shares of extra zeros.

A column's slots are its distinct values in order, from 0, and then its intervals. After the
settings come five lines of numbers about the slots, and the place where each column's begin.
"""

import math
from typing import Any

import numpy as np

from engine.arrays import Bools, Floats
from engine.compiled.jit import inner
from engine.compiled.plugs import carved
from engine.compiled.special import digamma
from engine.families.discrete import lookup
from engine.families.product import sockets
from engine.families.product.sockets import Arrays

PRIOR, DISPERSED, SHARED, ZEROS, SETTINGS = range(5)
# The lines. An interval has the value -1, and covers the slots FIRST:LAST of its column.
VALUE, LOG_FACTORIAL, FIRST, LAST, OVERALL, LINES = range(6)
LEAST_MEAN, LEAST_ZEROS, FIRST_ZEROS = 1e-100, 1e-12, 0.3
LEAST_DISPERSION, MOST_DISPERSION = 1e-6, 100.0


@inner
def _column(settings: Floats, d: int, j: int) -> Any:
    """The lines for this column's slots, and where those begin."""
    firsts = settings[-d - 1 :]
    lines = carved(settings, SETTINGS, (np.int64(LINES), np.int64(firsts[d])))[0]
    return lines[:, np.int64(firsts[j]) : np.int64(firsts[j + 1])], np.int64(firsts[j])


@inner
def _log_probabilities(
    lines: Floats, mean: float, dispersion: float, zeros: float, out: Floats
) -> None:
    log_mean, growth = math.log(mean), math.log1p(dispersion * mean)
    base = math.log1p(-zeros) - (growth / dispersion if dispersion else mean)
    rising = previous = 0.0  # The sum of log(1 + dispersion·i) for i below the value.
    for slot in range(len(out)):
        x = lines[VALUE, slot]
        if x < 0:
            first, last = np.int64(lines[FIRST, slot]), np.int64(lines[LAST, slot])
            top, summed = -math.inf, 0.0
            for other in range(first, last):
                top = max(top, out[other])
            for other in range(first, last):
                summed += math.exp(out[other] - top)
            out[slot] = top + math.log(summed)
            continue
        if dispersion and x == previous + 1:
            rising += math.log1p(dispersion * previous)
        elif dispersion and x:
            size = 1 / dispersion
            rising = math.lgamma(x + size) - math.lgamma(size) - x * math.log(size)
        out[slot], previous = (
            base + rising + x * (log_mean - growth) - lines[LOG_FACTORIAL, slot],
            x,
        )
        if x == 0 and zeros:
            out[slot] = math.log(zeros + math.exp(out[slot]))


@sockets.PREPARE.plug
def prepare(arrays: Arrays, parameters: Floats, work: Floats) -> float:
    components, d, layout, settings = (
        len(parameters),
        parameters.shape[1] // 3,
        arrays[1],
        arrays[3],
    )
    _, _, _, slots, logs, _ = lookup.room(layout, components, work)
    log_prior = 0.0
    lookup.clear(slots)
    for j in range(d):
        lines, first = _column(settings, d, j)
        for k in range(components):
            mean, dispersion, zeros = (
                parameters[k, j],
                parameters[k, d + j],
                parameters[k, 2 * d + j],
            )
            if not (mean >= 0 and dispersion >= 0 and 0 <= zeros < 1):
                return math.nan
            _log_probabilities(
                lines, max(mean, LEAST_MEAN), dispersion, zeros, logs[: lines.shape[1]]
            )
            for slot in range(lines.shape[1]):
                slots[first + slot, k] = logs[slot] / math.log(2.0)
                log_prior += lines[OVERALL, slot] * logs[slot]
    lookup.join(layout, components, work)
    return log_prior * settings[PRIOR] / components


@inner
def _share_out_intervals(lines: Floats, logs: Floats, counts: Floats) -> None:
    for slot in range(len(counts)):
        if lines[VALUE, slot] < 0:
            for other in range(np.int64(lines[FIRST, slot]), np.int64(lines[LAST, slot])):
                counts[other] += counts[slot] * math.exp(logs[other] - logs[slot])
            counts[slot] = 0.0


@inner
def _score(lines: Floats, counts: Floats, mean: float, dispersion: float) -> float:
    """The slope of Q in the dispersion, where `mean` is that of the counts."""
    size, rising, previous, score = 1 / dispersion, 0.0, 0.0, 0.0
    common = size * (size * math.log1p(dispersion * mean) - mean)
    for slot in range(len(counts)):
        x = lines[VALUE, slot]
        if x == previous + 1:
            rising += previous / (1 + dispersion * previous)
        elif x > 0 and dispersion * x < 1e-3:  # The difference below would lose its digits.
            rising = x * (x - 1) * (0.5 - dispersion * (2 * x - 1) / 6)
        elif x > 0:
            rising = size * (x - size * (digamma(x + size) - digamma(size)))
        score, previous = score + counts[slot] * (rising + common), x
    return score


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
    components, d, settings = len(parameters), parameters.shape[1] // 3, arrays[3]
    memory, scoring = np.empty((2, statistics.shape[1])), np.empty((2, components))
    prior = settings[PRIOR] / components + 1e-200
    for j in range(d):
        lines, first = _column(settings, d, j)
        counts, logs = memory[0, : lines.shape[1]], memory[1, : lines.shape[1]]
        rows = zero_rows = extra_rows = 0.0
        for k in range(components):
            mean, dispersion = max(parameters[k, j], LEAST_MEAN), parameters[k, d + j]
            zeros = parameters[k, 2 * d + j]
            for slot in range(len(counts)):
                counts[slot] = statistics[k, first + slot] + prior * lines[OVERALL, slot]
            needed = len(counts) if lines[VALUE, -1] < 0 else 1
            _log_probabilities(lines, mean, dispersion, zeros, logs[:needed])
            _share_out_intervals(lines, logs, counts)
            extra = counts[0] * zeros * math.exp(-logs[0]) if zeros and settings[ZEROS] else 0.0
            zero_rows, extra_rows = zero_rows + counts[0], extra_rows + extra
            counts[0] = max(counts[0] - extra, 1e-300)
            count = summed = 0.0
            for slot in range(len(counts)):
                count, summed = count + counts[slot], summed + counts[slot] * lines[VALUE, slot]
            rows += count + extra
            updated[k, j] = mean = max(summed / count, LEAST_MEAN)
            dispersion = parameters[0 if settings[SHARED] else k, d + j]
            updated[k, d + j] = dispersion = max(dispersion, LEAST_DISPERSION) * settings[DISPERSED]
            if dispersion and boldness:
                scoring[0, k] = _score(lines, counts, mean, dispersion)
                scoring[1, k] = count * (mean / (1 + dispersion * mean)) ** 2 / 2 + 1e-300
        for k in range(components):
            if settings[DISPERSED] and boldness:  # Fisher scoring, with the information at α = 0.
                score = information = 0.0
                for other in range(components):
                    if other == k or settings[SHARED]:
                        score, information = (
                            score + scoring[0, other],
                            information + scoring[1, other],
                        )
                dispersion = updated[k, d + j]
                step = boldness * min(max(score / information, -0.9 * dispersion), 1 + dispersion)
                updated[k, d + j] = min(max(dispersion + step, LEAST_DISPERSION), MOST_DISPERSION)
            share = extra_rows if parameters[0, 2 * d + j] else FIRST_ZEROS * zero_rows
            updated[k, 2 * d + j] = min(max(share / rows, LEAST_ZEROS), 1 - 1e-9) * settings[ZEROS]
    return 0.0


PLUGS = (lookup.measure, prepare, lookup.add_densities, lookup.add_counts, lookup.collect, maximize)
