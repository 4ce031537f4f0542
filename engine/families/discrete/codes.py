"""Cells as the codes that the look-up kernel reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.arrays import Ints

MOST_COMBINATIONS = 128  # Of one code. Their tables should stay in the first-level cache.


def joined(places: Sequence[Ints], sizes: Sequence[int]) -> tuple[Any, Any]:
    """The codes (n, groups) and their layout. Each column has so many slots, and `places` gives
    each cell's among them; its size marks a gap."""
    n, gap = len(places[0]), sum(sizes)
    limit, first = min(MOST_COMBINATIONS, n // 16), 0
    groups: list[tuple[Any, Ints]] = []  # Each one's codes, and the slots of each code.
    for column, size in zip(places, sizes, strict=True):
        slots = np.arange(first, first + size)
        if column.max(initial=0) == size:
            slots = np.append(slots, gap)
        first += size
        if groups and len(groups[-1][1]) * len(slots) <= limit:
            codes, members = groups[-1]
            pairs = np.repeat(members, len(slots), axis=0), np.tile(slots, len(members))
            groups[-1] = codes * len(slots) + column, np.column_stack(pairs)
        else:
            groups.append((column, slots[:, None]))
    widest = max(members.shape[1] for _, members in groups)
    layout = np.full((sum(len(members) for _, members in groups) + 1, widest), gap, np.int32)
    found, first = np.empty((n, len(groups)), np.int32), 0
    for place, (codes, members) in enumerate(groups):
        layout[first : first + len(members), : members.shape[1]] = members
        found[:, place] = codes + first
        first += len(members)
    return found, layout
