"""The likelihood that Gaussian components may owe to chance, rounding or collapse."""

import math

import numpy as np

from engine.arrays import Floats
from engine.compiled import linear
from engine.compiled.jit import entry, inner
from engine.compiled.signatures import Bools1, Floats1, Floats2, Floats3

# Shares of the pooled variance in the same direction: below the first a small component is
# suspiciously thin, and a collapsed one gets no credit for being thinner than the second.
THIN = 0.1
THINNEST = 1e-3
LEAST_RATIO = 1e-15
HALVINGS = 30


@inner
def _tridiagonalize(matrix: Floats, d: int) -> None:
    """Givens' method, which keeps the eigenvalues."""
    for p in range(1, d):
        for q in range(p + 1, d):
            near, far = matrix[p, p - 1], matrix[q, p - 1]
            length = math.sqrt(near * near + far * far)
            if length > 0:
                linear.turn_symmetric(matrix, p, q, near / length, -far / length, d)


@inner
def _count_below(tridiagonal: Floats, bar: float, d: int) -> int:
    """Sturm's count of the eigenvalues below the bar."""
    count, pivot = 0, 1.0
    for i in range(d):
        coupling = tridiagonal[i, i - 1] if i else 0.0
        pivot = tridiagonal[i, i] - bar - coupling * coupling / (pivot or 1e-300)
        count += pivot < 0
    return count


@inner
def _thinness(tridiagonal: Floats, bar: float, d: int) -> float:
    """Half the sum of log(bar / eigenvalue), over the eigenvalues below the bar."""
    summed = 0.0
    for index in range(_count_below(tridiagonal, bar, d)):
        low, high = LEAST_RATIO, bar
        for _ in range(HALVINGS):
            middle = math.sqrt(low * high)
            if _count_below(tridiagonal, middle, d) > index:
                high = middle
            else:
                low = middle
        summed += math.log(bar / high) / 2
    return summed


@inner
def _add_rounding_gains(packed: Floats, rounding: Floats, rows: Floats, found: Floats) -> None:
    """A component that is narrow beside the step that values were rounded to has a density that
    sums to more than one over the possible values. Widths are in step² / 12."""
    narrowest, d = math.inf, rounding.shape[1]
    for k in range(len(packed)):
        for j in range(d):
            narrowest = min(narrowest, packed[k, j, j] / rounding[k % len(rounding), j])
    for k in range(len(packed) if narrowest <= 6 else 0):
        for j in range(d):
            width = packed[k, j, j] / rounding[k % len(rounding), j]
            if width < 20:
                found[k] += rows[k] * math.log(1 + 2 * math.exp(-(math.pi**2) / 6 * width))


@entry
def find_luck(
    packed: Floats3,
    rounding: Floats2,
    rows: Floats1,
    needed: int,
    floored: Bools1,
    on_heap: Floats1,
    found: Floats1,
) -> None:
    """Write each component's luck to `found`.

    Among many rows a few always line up. A thin component gains from each of them, but its
    parameters were free to meet the first `needed`, so that part is no evidence. It fades out as
    the `rows` grow many. A collapse costs one unit a row besides. Duplicate rows count once, as any
    covariance can fit them perfectly: `on_heap` has each component's, or is empty.
    """
    components, d = len(packed), packed.shape[1] - 1
    doubtful = len(on_heap) > 0
    for k in range(components):
        found[k] = rows[k] * floored[k]
        doubtful = doubtful or floored[k] or rows[k] < 4 * needed + 8
    _add_rounding_gains(packed, rounding, rows, found)
    if needed == 1 or not doubtful:
        return
    memory = np.empty((3, d, d))
    whitening, ratios, spare = memory[0], memory[1], memory[2]
    linear.set_diagonal(spare, 0.0, d)
    linear.set_diagonal(whitening, 0.0, d)
    for k in range(components):
        linear.add_scaled(spare, packed[k], packed[k, d, d], d)
    if not linear.cholesky(spare, whitening, d):
        return
    linear.invert_lower(whitening, d)
    for k in range(components):
        doubt = min(max(2 - rows[k] / (2 * needed + 4), 0.0), 1.0)
        repeated = on_heap[k] if len(on_heap) and not floored[k] else 0.0
        if not (doubt or repeated or floored[k]):
            continue
        linear.set_scaled(ratios, packed[k], 1.0, d)
        linear.express(ratios, whitening, spare, d)
        volume = math.log(LEAST_RATIO)
        if linear.cholesky(ratios, spare, d):
            volume = linear.log_determinant(spare, d)
        # No doubt is left once the other rows' evidence outweighs all the ways of choosing them.
        choices = rows[k] * (1 - math.log(max(packed[k, d, d], 1e-300)))
        doubt *= min(max(1 + (choices + (rows[k] - needed) * volume / 2) / 10, 0.0), 1.0)
        _tridiagonalize(ratios, d)
        if doubt or repeated:
            found[k] += (doubt * needed + repeated) * _thinness(ratios, THIN, d)
        if floored[k]:
            found[k] += rows[k] * _thinness(ratios, THINNEST, d)
