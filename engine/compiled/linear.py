"""Linear algebra on the leading d x d corner of small matrices, in place."""

import math

from engine.arrays import Floats
from engine.compiled.jit import inner


@inner
def _leading_zeros(matrix: Floats, i: int) -> int:
    """In row i, before the diagonal. Skipping them spares a diagonal matrix nearly all the work."""
    count = 0
    while count < i and matrix[i, count] == 0:
        count += 1
    return count


@inner
def cholesky(matrix: Floats, root: Floats, d: int) -> bool:
    """Write the lower factor to `root`, which may be `matrix`. False unless positive definite."""
    for i in range(d):
        first = _leading_zeros(matrix, i)
        for j in range(first):
            root[i, j] = 0.0
        for j in range(first, i + 1):
            rest = matrix[i, j]
            for m in range(first, j):
                rest -= root[i, m] * root[j, m]
            if j < i:
                root[i, j] = rest / root[j, j]
            elif rest > 0:
                root[i, i] = math.sqrt(rest)
            else:
                return False
    return True


@inner
def log_determinant(root: Floats, d: int) -> float:
    """Of the matrix whose triangular factor is `root`."""
    logs, product = 0.0, 1.0
    for i in range(d):
        product *= root[i, i]
        if i % 8 == 7 or i == d - 1:
            logs += math.log(product)
            product = 1.0
    return 2 * logs


@inner
def invert_lower(root: Floats, d: int) -> None:
    for i in range(d):
        pivot, first = 1 / root[i, i], _leading_zeros(root, i)
        for j in range(i if first < i else 0):
            value = 0.0
            for m in range(max(j, first), i):
                value -= root[i, m] * root[m, j]
            root[i, j] = value * pivot
        root[i, i] = pivot


@inner
def lower_gram(lower: Floats, product: Floats, d: int) -> None:
    """lowerᵀ·lower: a matrix's inverse, given the inverse of its factor."""
    for i in range(d):
        for j in range(i + 1):
            value = 0.0
            for m in range(i, d):
                value += lower[m, i] * lower[m, j]
            product[i, j] = product[j, i] = value


@inner
def plane_rotation(difference: float, coupling: float) -> tuple[float, float]:
    """Cosine and sine of the small turn that diagonalises [[a, c], [c, a + difference]]."""
    ratio = difference / (2 * coupling)
    tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1 + ratio * ratio))
    cosine = 1 / math.sqrt(1 + tangent * tangent)
    return cosine, tangent * cosine


@inner
def turn_rows(matrix: Floats, p: int, q: int, cosine: float, sine: float, d: int) -> None:
    for m in range(d):
        first, second = matrix[p, m], matrix[q, m]
        matrix[p, m] = cosine * first - sine * second
        matrix[q, m] = sine * first + cosine * second


@inner
def turn_symmetric(matrix: Floats, p: int, q: int, cosine: float, sine: float, d: int) -> None:
    turn_rows(matrix, p, q, cosine, sine, d)
    own = cosine * matrix[p, p] - sine * matrix[p, q]
    other = sine * matrix[q, p] + cosine * matrix[q, q]
    coupling = sine * matrix[p, p] + cosine * matrix[p, q]
    for m in range(d):
        matrix[m, p] = matrix[p, m]
        matrix[m, q] = matrix[q, m]
    matrix[p, p], matrix[q, q] = own, other
    matrix[p, q] = matrix[q, p] = coupling


@inner
def diagonalize(matrix: Floats, axes: Floats, d: int) -> None:
    """Jacobi's method, which stays accurate when columns differ hugely in scale.

    Leaves the eigenvalues on the diagonal, and turns the rows of `axes` along with it.
    """
    for _ in range(40):
        turned = False
        for p in range(d):
            for q in range(p):
                if matrix[p, q] * matrix[p, q] > 1e-20 * abs(matrix[p, p] * matrix[q, q]):
                    cosine, sine = plane_rotation(matrix[q, q] - matrix[p, p], matrix[p, q])
                    turn_symmetric(matrix, p, q, cosine, sine, d)
                    turn_rows(axes, p, q, cosine, sine, d)
                    matrix[p, q] = matrix[q, p] = 0.0
                    turned = True
        if not turned:
            return


@inner
def express(matrix: Floats, axes: Floats, spare: Floats, d: int) -> None:
    """Replace a symmetric matrix by axes·matrix·axesᵀ."""
    for i in range(d):
        for j in range(d):
            value = 0.0
            for m in range(d):
                value += axes[i, m] * matrix[j, m]
            spare[i, j] = value
    for i in range(d):
        for j in range(i + 1):
            value = 0.0
            for m in range(d):
                value += spare[i, m] * axes[j, m]
            matrix[i, j] = matrix[j, i] = value


@inner
def compose(axes: Floats, variances: Floats, matrix: Floats, d: int) -> None:
    """The matrix with these eigenvectors (rows) and eigenvalues."""
    for i in range(d):
        for j in range(i + 1):
            value = 0.0
            for m in range(d):
                value += axes[m, i] * variances[m] * axes[m, j]
            matrix[i, j] = matrix[j, i] = value


@inner
def set_diagonal(matrix: Floats, value: float, d: int) -> None:
    for i in range(d):
        for j in range(d):
            matrix[i, j] = value if i == j else 0.0


@inner
def add_scaled(target: Floats, source: Floats, factor: float, d: int) -> None:
    for i in range(d):
        for j in range(d):
            target[i, j] += factor * source[i, j]


@inner
def set_scaled(target: Floats, source: Floats, factor: float, d: int) -> None:
    for i in range(d):
        for j in range(d):
            target[i, j] = factor * source[i, j]
