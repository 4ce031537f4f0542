"""The E-step for cells that take few values.

Each value of each column has a slot, with a log2 probability and an expected count for every
component. A few columns at a time are joined into one code, so that a row costs few look-ups, each
of which serves all components at once. `layout[code]` lists the code's slots; the last slot is
for gaps, and stays at 0.
"""

from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.compiled.jit import inner
from engine.compiled.lanes import LANES, filled, load, store
from engine.compiled.plugs import carved
from engine.families.product import sockets
from engine.families.product.sockets import WIDTH, Arrays


@inner
def room(layout: Any, k: int, work: Floats) -> Any:
    """By code: log probabilities and counts. Then a block's rows, slots, a spare line, the end."""
    width = (k + LANES - 1) // LANES * LANES
    logs, at = carved(work, 0, (len(layout), width))
    counts, at = carved(work, at, (len(layout), width))
    rows, at = carved(work, at, (WIDTH, width))
    slots, at = carved(work, at, (layout[-1, 0] + 1, width))
    spare, at = carved(work, at, (len(slots),))
    return logs, counts, rows, slots, spare, at


@inner
def clear(matrix: Floats) -> None:
    for at in range(0, matrix.size, LANES):
        store(matrix, at, 0, filled(0.0, 1))


@inner
def join(layout: Any, k: int, work: Floats) -> None:
    """Once the slots hold their log2 probabilities: make ready for a pass."""
    logs, counts, rows, slots, _, _ = room(layout, k, work)
    width = logs.shape[1]
    for code in range(len(layout)):
        for lane in range(0, width, LANES):
            summed = filled(0.0, 1)
            for member in range(layout.shape[1]):
                summed += load(slots, layout[code, member] * width + lane, 0, 1)
            store(logs, code * width + lane, 0, summed)
    clear(counts)
    clear(rows)


@sockets.MEASURE.plug
def measure(arrays: Arrays, k: int, work: Floats) -> float:
    return float(room(arrays[1], k, work)[-1])


@sockets.BLOCK.plug
def add_densities(arrays: Arrays, work: Floats, first: int, last: int, shares: Floats) -> float:
    logs, _, rows, _, _, _ = room(arrays[1], len(shares), work)
    codes, width = arrays[0][first:last], logs.shape[1]
    for lane in range(0, width, LANES):
        for row in range(len(codes)):
            summed = filled(0.0, 1)
            for group in range(codes.shape[1]):
                summed += load(logs, codes[np.uint64(row), np.uint64(group)] * width + lane, 0, 1)
            store(rows, row * width + lane, 0, summed)
    for k in range(len(shares)):
        for row in range(len(codes)):
            shares[np.uint64(k), np.uint64(row)] += rows[np.uint64(row), np.uint64(k)]
    return 0.0


@sockets.BLOCK.plug
def add_counts(arrays: Arrays, work: Floats, first: int, last: int, shares: Floats) -> float:
    _, counts, rows, _, _, _ = room(arrays[1], len(shares), work)
    codes, width = arrays[0][first:last], counts.shape[1]
    for k in range(len(shares)):
        for row in range(len(codes)):
            rows[np.uint64(row), np.uint64(k)] = shares[np.uint64(k), np.uint64(row)]
    for lane in range(0, width, LANES):
        for row in range(len(codes)):
            own = load(rows, row * width + lane, 0, 1)
            for group in range(codes.shape[1]):
                at = codes[np.uint64(row), np.uint64(group)] * width + lane
                store(counts, at, 0, load(counts, at, 0, 1) + own)
    return 0.0


@sockets.COLLECT.plug
def collect(arrays: Arrays, work: Floats, statistics: Floats) -> float:
    """The statistics are the slots' expected counts."""
    layout = arrays[1]
    _, counts, _, slots, _, _ = room(layout, len(statistics), work)
    width = counts.shape[1]
    clear(slots)
    for code in range(len(layout)):
        for lane in range(0, width, LANES):
            own = load(counts, code * width + lane, 0, 1)
            for member in range(layout.shape[1]):
                at = layout[code, member] * width + lane
                store(slots, at, 0, load(slots, at, 0, 1) + own)
    for k in range(len(statistics)):
        for slot in range(statistics.shape[1]):
            statistics[k, slot] = slots[slot, k]
    return 0.0
