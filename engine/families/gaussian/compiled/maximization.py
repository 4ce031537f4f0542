"""The M-step: from an E-step's moments to the next parameters."""

from typing import Any

import numpy as np

from engine.arrays import Bools, Floats
from engine.compiled import linear
from engine.compiled.jit import allocating, inner
from engine.families.gaussian.compiled import covariances
from engine.families.gaussian.compiled.covariances import EQUAL, VARYING

WEIGHT, MEAN, COVARIANCE = 0, 1, 2  # Rows of the locks.
UNSET = 2.0  # No cosine is this large.


@inner
def _update_weights(packed: Floats, moments: Floats, locked: Bools, updated: Floats) -> None:
    d = packed.shape[1] - 1
    room, count = 0.0, 0.0
    for k in range(len(packed)):
        if not locked[k]:
            room += packed[k, d, d]
            count += moments[k, d, d]
    for k in range(len(packed)):
        updated[k, d, d] = packed[k, d, d] if locked[k] else room * moments[k, d, d] / count


@inner
def _update_freely(packed: Floats, moments: Floats, mean_locked: bool, updated: Floats) -> None:
    """One component's mean, and its covariance about that mean."""
    d = len(packed) - 1
    share = 1 / moments[d, d]
    moving = 0.0 if mean_locked else share
    for i in range(d):
        shift = moments[d, i] * moving
        updated[d, i] = packed[d, i] + shift
        for j in range(i + 1):
            updated[i, j] = updated[j, i] = (moments[i, j] - shift * moments[d, j]) * share


@inner
def _rescale(source: Floats, units: Floats, target: Floats, inverse: bool) -> None:
    for i in range(len(units)):
        for j in range(len(units)):
            unit = units[i] * units[j]
            target[i, j] = source[i, j] / unit if inverse else source[i, j] * unit


@inner
def _find_first_axes(
    packed: Floats, units: Floats, locked: Bools, common: bool, axes: Floats, spare: Floats
) -> None:
    """Start common axes from those of the present covariances, so that no step loses ground."""
    d = len(units)
    linear.set_diagonal(spare[0], 0.0, d)
    for k in range(len(packed)):
        linear.set_diagonal(axes[k], 1.0, d)
        if not locked[k]:
            linear.add_scaled(spare[0], packed[k], packed[k, d, d], d)
    if common:
        _rescale(spare[0], units, spare[0], np.bool_(False))
        linear.diagonalize(spare[0], axes[0], d)


@allocating
def maximize(
    packed: Floats,
    moments: Floats,
    structure: tuple[int, int, int],
    locks: Bools,
    units: Floats,
    floors: Floats,
    axes: Floats,
    updated: Floats,
    floored: Bools,
) -> None:
    """Write the next parameters to `updated`, and to `floored` which met the variance floors.

    `units` are the columns' scales; `axes` starts with UNSET at a run's first step. Components with
    a locked covariance stand outside the structure.
    """
    room = room_for_steps(len(units), len(packed))
    make_step(packed, moments, structure, locks, units, floors, axes, updated, floored, room)


@allocating
def room_for_steps(d: int, components: int) -> tuple[Any, ...]:
    return (
        np.empty((components + 3, d, d)),
        np.empty((components + 1, d)),
        np.empty((2, components)),
    )


@inner
def make_step(
    packed: Floats,
    moments: Floats,
    structure: tuple[int, int, int],
    locks: Bools,
    units: Floats,
    floors: Floats,
    axes: Floats,
    updated: Floats,
    floored: Bools,
    room: tuple[Any, ...],
) -> None:
    """`maximize` in the caller's room."""
    components, d = len(packed), len(units)
    volume, shape, orientation = structure
    memory, variances, numbers = room
    spare, shares, volumes = memory[components:], numbers[0], numbers[1]
    invariant = shape == orientation and shape != covariances.IDENTITY
    constrained = not (invariant and volume == VARYING and shape == VARYING)

    _update_weights(packed, moments, locks[WEIGHT], updated)
    free, count = 0, 0.0
    for k in range(components):
        _update_freely(packed[k], moments[k], locks[MEAN, k], updated[k])
        if constrained and not locks[COVARIANCE, k]:
            for j in range(d):  # Keeps the determinant of a flat component above zero.
                updated[k, j, j] = max(updated[k, j, j] * (1 + 1e-13), floors[j] / 100)
            _rescale(updated[k], units, memory[free], np.bool_(False))
            shares[free], volumes[free] = moments[k, d, d], 1.0
            count += shares[free]
            free += 1
    for k in range(free):
        shares[k] /= count

    matrices = memory[:free]
    if free and not invariant:
        if axes[0, 0, 0] == UNSET:
            _find_first_axes(packed, units, locks[COVARIANCE], orientation == EQUAL, axes, spare)
        covariances.fit_along_axes(matrices, shares, structure, axes, volumes, variances, spare)
    elif free and shape == EQUAL:
        covariances.pool(matrices, shares, volumes, volume == VARYING, spare)
    elif free:
        covariances.equalize_volumes(matrices, shares, volumes, spare)

    free = 0
    for k in range(components):
        if locks[COVARIANCE, k]:
            linear.set_scaled(updated[k], packed[k], 1.0, d)
            continue
        if constrained:
            _rescale(matrices[free], units, updated[k], np.bool_(True))
            free += 1
        floored[k] = covariances.raise_to_floor(updated[k], floors, variances[0], spare)
