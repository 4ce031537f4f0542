"""The E-step: one pass over the rows gives the log-likelihood and every component's moments.

Rows are taken in blocks that stay in the first-level cache, so no rows x K array exists.
Densities are kept as base-2 logarithms, which makes the exponential cheaper.
"""

import math
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.compiled.jit import allocating, entry, inner
from engine.compiled.lanes import (
    LANES,
    TILE,
    add_lower_outer,
    add_outer,
    add_tile,
    exp2,
    filled,
    larger,
    load,
    log2,
    spread,
    store,
    total,
)
from engine.compiled.linear import cholesky, invert_lower, log_determinant, lower_gram
from engine.compiled.signatures import Floats1, Floats2, Floats3
from engine.families.gaussian.compiled import gaps

DEPTH = 4  # Registers worked on together, so that no instruction waits for the one before.
STRIP = DEPTH * LANES
# What a pass gathers besides the log-likelihood.
NO_MOMENTS, DIAGONAL_MOMENTS, ALL_MOMENTS = 0, 1, 2


@inner
def factorize(packed: Floats, factor: Floats, precision: Floats, has_gaps: bool) -> bool:
    """Write F, b and c (packed like covariance, mean and weight) such that the component's
    weighted log2 density is c − |F·x + b|². False if the covariance is not positive definite."""
    d = len(packed) - 1
    if not cholesky(packed, factor, d):
        return False
    spreading = log_determinant(factor, d) + d * math.log(2 * math.pi)
    factor[d, d] = (math.log(max(packed[d, d], 1e-300)) - spreading / 2) / math.log(2.0)
    invert_lower(factor, d)
    if has_gaps:
        lower_gram(factor, precision, d)
    for i in range(d):
        factor[d, i] = 0.0
        for j in range(i + 1):
            factor[i, j] *= math.sqrt(0.5 / math.log(2.0))
            factor[d, i] -= factor[i, j] * packed[d, j]
    return True


@inner
def is_diagonal(factors: Floats) -> bool:
    for k in range(len(factors)):
        for i in range(factors.shape[1] - 1):
            for j in range(i):
                if factors[k, i, j] != 0:
                    return False
    return True


@inner
def log_densities(block: Floats, size: int, factor: Floats, diagonal: bool, out: Floats) -> None:
    d, width = block.shape
    for row in range(0, size, STRIP):
        density = filled(factor[d, d], DEPTH)
        if d % 2:
            lone = load(block, row, LANES, DEPTH) * factor[0, 0] + factor[d, 0]
            density -= lone * lone
        for i in range(d % 2, d, 2):  # Two rows of the factor share each load.
            upper, lower = filled(factor[d, i], DEPTH), filled(factor[d, i + 1], DEPTH)
            for j in range(i if diagonal else 0, i + 1):
                x = load(block, j * width + row, LANES, DEPTH)
                upper += x * spread(factor, i * (d + 1) + j, 0, 1)
                lower += x * spread(factor, (i + 1) * (d + 1) + j, 0, 1)
            x = load(block, (i + 1) * width + row, LANES, DEPTH)
            lower += x * spread(factor, (i + 1) * (d + 2), 0, 1)
            density = density - upper * upper - lower * lower
        store(out, row, LANES, density)


@inner
def normalize(shares: Floats, size: int, weights: Floats, densities: Floats) -> tuple[float, float]:
    """Turn log densities into shares of each row. Returns the block's log2-likelihood, and minus
    the log2 probability that every row belongs to its likeliest component.

    The shares are left unscaled: `weights` becomes the factor that makes them expected counts.
    """
    components, width = shares.shape
    likelihood, uncertainty = filled(0.0, DEPTH), filled(0.0, DEPTH)
    for row in range(0, size, STRIP):
        top = load(shares, row, LANES, DEPTH)
        for k in range(1, components):
            top = larger(top, load(shares, k * width + row, LANES, DEPTH))
        summed = filled(0.0, DEPTH)
        for k in range(components):
            share = exp2(load(shares, k * width + row, LANES, DEPTH) - top)
            store(shares, k * width + row, LANES, share)
            summed += share
        weight, doubt = load(weights, row, LANES, DEPTH), log2(summed)
        density = top + doubt
        store(weights, row, LANES, weight / summed)
        store(densities, row, LANES, density)
        likelihood += weight * density
        uncertainty += weight * doubt
    return total(likelihood), total(uncertainty)


def _band(height: int) -> Any:
    """The moments of `height` columns from `first` on, among themselves and with earlier ones."""
    square, oblong = height * height, height * TILE

    def add_band(
        block: Floats,
        size: int,
        first: int,
        earlier: int,
        packed: Floats,
        shares: Floats,
        scaling: Floats,
        weighted: Floats,
        sums: Floats,
    ) -> None:
        d, width = block.shape
        line = (d + 1) * LANES
        mean = spread(packed, d * (d + 1) + first, 1, height)
        count, linear, products = filled(0.0, 1), filled(0.0, height), filled(0.0, square)
        for row in range(0, size, LANES):
            share = load(shares, row, 0, 1) * load(scaling, row, 0, 1)
            centred = load(block, first * width + row, width, height) - mean
            pulls = centred * share
            if earlier:
                store(weighted, row * TILE, LANES, pulls)
            count += share
            linear += pulls
            products = add_lower_outer(products, pulls, centred)
        add_tile(sums, first * (line + LANES), line, products, height)
        add_tile(sums, d * line + first * LANES, 0, linear, 1)
        if first == 0:
            add_tile(sums, d * (line + LANES), 0, count, 1)
        for j in range(0, earlier, TILE):
            # The earlier columns are centred once, here, rather than row by row.
            tile = add_outer(
                filled(0.0, oblong), 0.0 - linear, spread(packed, d * (d + 1) + j, 1, TILE)
            )
            for row in range(0, size, LANES):
                pulls = load(weighted, row * TILE, LANES, height)
                tile = add_outer(tile, pulls, load(block, j * width + row, width, TILE))
            add_tile(sums, first * line + j * LANES, line, tile, height)

    add_band.__qualname__ += str(height)
    return inner(add_band)


_band1, _band2, _band3, _band4 = (_band(height) for height in (1, 2, 3, 4))


@inner
def add_moments(
    block: Floats,
    size: int,
    wanted: int,
    packed: Floats,
    shares: Floats,
    scaling: Floats,
    weighted: Floats,
    sums: Floats,
) -> None:
    """Add one component's moments over a block to its `sums`, lane by lane."""
    d = len(block)
    for j in range(0, d, TILE):
        earlier = j if wanted == ALL_MOMENTS else 0
        band = (block, size, j, earlier, packed, shares, scaling, weighted, sums)
        height = min(d - j, TILE)
        if height == 1:
            _band1(*band)
        elif height == 2:
            _band2(*band)
        elif height == 3:
            _band3(*band)
        else:
            _band4(*band)


@inner
def copy_padded(source: Floats, target: Floats, size: int) -> None:
    whole = len(source) // LANES * LANES
    for row in range(0, whole, LANES):
        store(target, row, 0, load(source, row, 0, 1))
    for row in range(whole, size):
        target[row] = source[row] if row < len(source) else 0.0


@inner
def fold(sums: Floats, moments: Floats) -> None:
    """Add up the lanes, and mirror the lower triangle."""
    side = len(moments)
    for i in range(side):
        for j in range(i + 1):
            moments[i, j] += total(load(sums, (i * side + j) * LANES, 0, 1))
            moments[j, i] = moments[i, j]


@allocating
def aligned(height: int, width: int) -> Floats:
    """An array that starts on a cache line: a load across two lines costs double."""
    memory = np.empty(height * width + 8)
    skip = (8 - np.int64(memory.ctypes.data) // 8 % 8) % 8
    return memory[skip : skip + height * width].reshape((height, width))


@inner
def clear(values: Floats) -> None:
    for i in range(values.size):
        values.flat[i] = 0.0


@entry
def expect(
    columns: Floats2,
    weights: Floats1,
    complete_rows: int,
    start: int,
    stop: int,
    packed: Floats3,
    wanted: int,
    moments: Floats3,
    report: Floats2,
) -> float:
    """The log-likelihood of rows start:stop, NaN if a covariance is not positive definite.

    Only rows from `complete_rows` on may have gaps; empty `weights` are all one. Unless empty,
    `report` (K + 1, stop − start) receives each row's expected counts and then its log density.
    """
    room = room_for_passes(len(columns), len(packed), stop > complete_rows, wanted)
    likelihood: float = make_pass(
        columns, weights, complete_rows, start, stop, packed, wanted, moments, report, room
    )
    return likelihood


@allocating
def room_for_passes(d: int, components: int, has_gaps: bool, wanted: int) -> tuple[Any, ...]:
    width = 256 if d <= 8 else 128
    return (
        np.empty((2, components, d + 1, d + 1)),
        aligned(d + components + 3 + TILE + (components * d if has_gaps else 0), width),
        aligned(components if wanted else 0, (d + 1) * (d + 1) * LANES),
        np.empty((width if has_gaps else 0, 3 + d), np.int64),
        np.empty((2, d, d)),
    )


@inner
def make_pass(
    columns: Floats,
    weights: Floats,
    complete_rows: int,
    start: int,
    stop: int,
    packed: Floats,
    wanted: int,
    moments: Floats,
    report: Floats,
    room: tuple[Any, ...],
) -> float:
    """`expect` in the caller's room: on a small table, making that costs as much as the pass."""
    matrices, memory, sums, all_runs, spare = room
    d, components, width = len(columns), len(packed), memory.shape[1]
    factors, precisions, has_gaps = matrices[0], matrices[1], stop > complete_rows
    for k in range(components):
        if not factorize(packed[k], factors[k], precisions[k], has_gaps):
            return math.nan
    diagonal = is_diagonal(factors)
    block, shares, rest = memory[:d], memory[d : d + components], memory[d + components :]
    scaling, densities, corrections, weighted = rest[0], rest[1], rest[2], rest[3 : 3 + TILE]
    completed = rest[3 + TILE :]
    clear(sums)
    clear(moments)

    likelihood = uncertainty = 0.0
    for first in range(start, stop, width):
        last = min(first + width, stop)
        size = (last - first + STRIP - 1) // STRIP * STRIP
        for j in range(d):
            copy_padded(columns[j, first:last], block[j], size)
        if len(weights):
            copy_padded(weights[first:last], scaling, size)
        else:
            for row in range(size):
                scaling[row] = 1.0 if row < last - first else 0.0
        gappy = last > complete_rows
        runs = all_runs[: gaps.find_runs(block, size, all_runs) if gappy else 0]

        for k in range(components):
            own = completed[k * d : (k + 1) * d] if gappy else block
            if gappy:
                gaps.complete(block, runs, packed[k, d], precisions[k], own, corrections, spare)
            log_densities(own, size, factors[k], diagonal, shares[k])
            if gappy:
                for row in range(size):
                    shares[k, row] += corrections[row]
        own_likelihood, own_uncertainty = normalize(shares, size, scaling, densities)
        likelihood += own_likelihood
        uncertainty += own_uncertainty

        if report.size:
            _report(shares, scaling, densities, report, first - start, last - first)
        for k in range(components if wanted else 0):
            own = completed[k * d : (k + 1) * d] if gappy else block
            add_moments(own, size, wanted, packed[k], shares[k], scaling, weighted, sums[k])
            if gappy:
                gaps.add_unseen_scatter(runs, shares[k], scaling, precisions[k], moments[k], spare)
    for k in range(len(sums)):
        fold(sums[k], moments[k])
    moments[0, 0, d] = uncertainty * math.log(2.0)
    return likelihood * math.log(2.0)


@inner
def _report(
    shares: Floats, scaling: Floats, densities: Floats, report: Floats, at: int, size: int
) -> None:
    for k in range(len(shares)):
        counts = report[k, at:]
        for row in range(size):
            counts[row] = shares[k, row] * scaling[row]
    logarithms = report[len(shares), at:]
    for row in range(size):
        logarithms[row] = densities[row] * math.log(2.0)
