"""The parameters are the slots' probabilities.

The settings are the prior's weight, then each slot's column, then its share of the whole table.
"""

import math

from engine.arrays import Bools, Floats
from engine.compiled.jit import inner
from engine.families.discrete import lookup
from engine.families.product import sockets
from engine.families.product.sockets import Arrays

LEAST = 1e-100  # A probability of 0 would stay there, and leave some new rows no class at all.


@inner
def _end_of_column(columns: Floats, first: int) -> int:
    last = first + 1
    while last < len(columns) and columns[last] == columns[first]:
        last += 1
    return last


@sockets.PREPARE.plug
def prepare(arrays: Arrays, parameters: Floats, work: Floats) -> float:
    (components, size), layout, settings = parameters.shape, arrays[1], arrays[3]
    columns, overall = settings[1 : 1 + size], settings[1 + size :]
    slots = lookup.room(layout, components, work)[3]
    lookup.clear(slots)
    first, log_prior = 0, 0.0
    while first < size:
        last = _end_of_column(columns, first)
        for k in range(components):
            summed = 0.0  # After a leap it may differ from 1.
            for slot in range(first, last):
                summed += parameters[k, slot]
            for slot in range(first, last):
                if not parameters[k, slot] >= 0:
                    return math.nan
                slots[slot, k] = math.log2(max(parameters[k, slot] / summed, LEAST))
                log_prior += overall[slot] * slots[slot, k]
        first = last
    lookup.join(layout, components, work)
    return log_prior * math.log(2.0) * settings[0] / components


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
    (components, size), settings = parameters.shape, arrays[3]
    columns, overall = settings[1 : 1 + size], settings[1 + size :]
    first, prior = 0, settings[0] / components + 1e-200
    while first < size:
        last = _end_of_column(columns, first)
        for k in range(components):
            summed = 0.0
            for slot in range(first, last):
                updated[k, slot] = statistics[k, slot] + prior * overall[slot]
                summed += updated[k, slot]
            for slot in range(first, last):
                updated[k, slot] = max(updated[k, slot] / summed, LEAST)
        first = last
    return 0.0


PLUGS = (lookup.measure, prepare, lookup.add_densities, lookup.add_counts, lookup.collect, maximize)
