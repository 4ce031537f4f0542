"""The covariances that maximise Q under each of the 14 structures (Celeux & Govaert 1995).

Each function turns the components' own covariances (K, d, d), in place, into the structure's.
"""

import math

from engine.arrays import Floats
from engine.compiled import linear
from engine.compiled.jit import inner

IDENTITY, EQUAL, VARYING = 0, 1, 2
# Inner iterations resume at the next M-step or converge fast, so these bounds cost no accuracy.
ROUNDS = 50
SWEEPS = 3
FLATTEST = 1e-12


@inner
def _volume(matrix: Floats, spare: Floats) -> float:
    d = len(matrix)
    if not linear.cholesky(matrix, spare, d):
        return 1e-30
    return math.exp(linear.log_determinant(spare, d) / d)


@inner
def equalize_volumes(matrices: Floats, shares: Floats, volumes: Floats, spare: Floats) -> None:
    """EVV."""
    common = 0.0
    for k in range(len(matrices)):
        volumes[k] = _volume(matrices[k], spare[0])
        common += shares[k] * volumes[k]
    for k in range(len(matrices)):
        linear.set_scaled(matrices[k], matrices[k], common / volumes[k], matrices.shape[1])


@inner
def pool(matrices: Floats, shares: Floats, volumes: Floats, scaled: bool, spare: Floats) -> None:
    """EEE, or VEE if each may be `scaled`. `volumes` holds a first guess."""
    components, d = matrices.shape[:2]
    common, root, inverse = spare[0], spare[1], spare[2]
    for _ in range(ROUNDS):
        linear.set_diagonal(common, 0.0, d)
        for k in range(components):
            linear.add_scaled(common, matrices[k], shares[k] / volumes[k], d)
        if not (scaled and linear.cholesky(common, root, d)):
            break
        linear.invert_lower(root, d)
        linear.lower_gram(root, inverse, d)
        change = 0.0
        for k in range(components):
            trace = 0.0
            for i in range(d):
                for j in range(d):
                    trace += matrices[k, i, j] * inverse[i, j]
            change = max(change, abs(trace / d / volumes[k] - 1))
            volumes[k] = trace / d
        if change < 1e-7:
            break
    for k in range(components):
        linear.set_scaled(matrices[k], common, volumes[k], d)


@inner
def _geometric_mean(values: Floats) -> float:
    logs = 0.0
    for j in range(len(values)):
        logs += math.log(values[j])
    return math.exp(logs / len(values))


@inner
def _fit_variances(
    matrices: Floats, shares: Floats, volume: int, shape: int, volumes: Floats, variances: Floats
) -> None:
    """The six axis-aligned structures, from the matrices' diagonals to `variances` (K + 1, d)."""
    components, d = matrices.shape[:2]
    common = variances[components]
    for k in range(components):
        for j in range(d):
            variances[k, j] = max(matrices[k, j, j], 1e-150)
    if shape == VARYING:
        if volume == EQUAL:
            shared = 0.0
            for k in range(components):
                volumes[k] = _geometric_mean(variances[k])
                shared += shares[k] * volumes[k]
            for k in range(components):
                for j in range(d):
                    variances[k, j] *= shared / volumes[k]
        return
    for _ in range(ROUNDS):
        mean = 0.0
        for j in range(d):
            common[j] = 0.0
            for k in range(components):
                common[j] += shares[k] * variances[k, j] / volumes[k]
            mean += common[j] / d
        if shape == IDENTITY:
            for j in range(d):
                common[j] = mean
        if volume == EQUAL:
            break
        change = 0.0
        for k in range(components):
            trace = 0.0
            for j in range(d):
                trace += variances[k, j] / common[j]
            change = max(change, abs(trace / d / volumes[k] - 1))
            volumes[k] = trace / d
        if change < 1e-7 or shape == IDENTITY:
            break
    for k in range(components):
        for j in range(d):
            variances[k, j] = volumes[k] * common[j]


@inner
def _find_own_axes(matrix: Floats, axes: Floats) -> None:
    """Diagonalise, largest variance first, so that components can share a shape."""
    d = len(matrix)
    linear.diagonalize(matrix, axes, d)
    for p in range(d):
        for q in range(p + 1, d):
            if matrix[q, q] > matrix[p, p]:
                matrix[p, p], matrix[q, q] = matrix[q, q], matrix[p, p]
                linear.turn_rows(axes, p, q, 0.0, 1.0, d)


@inner
def _turn_common_axes(matrices: Floats, shares: Floats, variances: Floats, axes: Floats) -> float:
    """Give each pair of axes its best turn for these variances (after Flury & Gautschi 1986).

    Returns the gain in Q a row.
    """
    components, d = matrices.shape[:2]
    gain = 0.0
    for p in range(d):
        for q in range(p):
            # A turn by t changes the cost by along·(cos 2t − 1) − across·sin 2t.
            along, across = 0.0, 0.0
            for k in range(components):
                contrast = shares[k] * (1 / variances[k, p] - 1 / variances[k, q])
                along += contrast * (matrices[k, p, p] - matrices[k, q, q]) / 2
                across += contrast * matrices[k, p, q]
            if across == 0:
                continue
            cosine, sine = linear.plane_rotation(-2 * along, across)
            if along > 0:
                cosine, sine = -sine, cosine
            gain += 2 * sine * (along * sine + across * cosine)
            linear.turn_rows(axes, p, q, cosine, sine, d)
            for k in range(components):
                linear.turn_symmetric(matrices[k], p, q, cosine, sine, d)
    return gain / 2


@inner
def fit_along_axes(
    matrices: Floats,
    shares: Floats,
    structure: tuple[int, int, int],
    axes: Floats,
    volumes: Floats,
    variances: Floats,
    spare: Floats,
) -> None:
    """The structures that depend on units. `axes` (K, d, d) carries over between M-steps."""
    components, d = matrices.shape[:2]
    volume, shape, orientation = structure
    if orientation != IDENTITY:
        for k in range(components):
            linear.express(matrices[k], axes[k if orientation == VARYING else 0], spare[0], d)
            if orientation == VARYING:
                _find_own_axes(matrices[k], axes[k])
    _fit_variances(matrices, shares, volume, shape, volumes, variances)
    for _ in range(SWEEPS if orientation == EQUAL else 0):
        gain = _turn_common_axes(matrices, shares, variances, axes[0])
        _fit_variances(matrices, shares, volume, shape, volumes, variances)
        if gain < 1e-6:
            break
    for k in range(components):
        if orientation == IDENTITY:
            linear.set_diagonal(matrices[k], 0.0, d)
            for j in range(d):
                matrices[k, j, j] = variances[k, j]
        else:
            linear.compose(axes[k if orientation == VARYING else 0], variances[k], matrices[k], d)


@inner
def raise_to_floor(packed: Floats, least: Floats, floors: Floats, spare: Floats) -> bool:
    """Lift any direction whose variance is below the `least`, or lost in the rounding error of
    the other directions. True if there was one. `floors` is room to work in."""
    d = len(least)
    scaled, axes, variances = spare[0], spare[1], spare[2, 0]
    linear.set_scaled(scaled, packed, 1.0, d)
    for j in range(d):
        floors[j] = max(least[j], FLATTEST * packed[j, j])
        scaled[j, j] -= floors[j]
    if linear.cholesky(scaled, scaled, d):
        return False
    for i in range(d):
        for j in range(d):
            scaled[i, j] = packed[i, j] / math.sqrt(floors[i] * floors[j])
    linear.set_diagonal(axes, 1.0, d)
    linear.diagonalize(scaled, axes, d)
    for j in range(d):
        variances[j] = max(scaled[j, j], 1.0)
    linear.compose(axes, variances, scaled, d)
    for i in range(d):
        for j in range(d):
            packed[i, j] = scaled[i, j] * math.sqrt(floors[i] * floors[j])
    return True
