"""Each M-step of `theory`, put into the score of Q for two components in two dimensions."""

from collections.abc import Iterator

import sympy as sp

COMPONENTS = (0, 1)
EVIDENCE = (
    "Put into the derivative of Q, with symbols for the sums of two components in two dimensions, "
    "they give identically 0."
)
DIRECT = ("EII", "VII", "EEI", "VVI", "EEE", "VVV")
SIZES = sp.symbols("n:2", positive=True)
SCATTERS = [
    sp.Matrix([[a, c], [c, b]]) for a, b, c in (sp.symbols(f"a{j} b{j} c{j}") for j in COMPONENTS)
]


def identities(code: str) -> Iterator[tuple[str, str, str, list[sp.Expr]]]:
    def stationary(
        key: str, what: str, slopes: list[sp.Expr]
    ) -> tuple[str, str, str, list[sp.Expr]]:
        return key, f"The score of Q is 0 at these {what}.", EVIDENCE, slopes

    yield stationary("means", "weights and means", _mean_slopes())
    if code in DIRECT:
        yield stationary("covariances", "covariances", _direct_slopes(code))
        return
    yield stationary("covariances", "volumes and shapes", _part_slopes(code))
    if code[2] != "I" and code[1:] != "VE":
        yield stationary("covariances", "orientations", [_turning_slope(code)])


def _sharing(letter: str) -> tuple[int, ...]:
    """The components that have the same volume, shape or orientation as the first."""
    return COMPONENTS[:1] if letter == "V" else COMPONENTS


def _mean_slopes() -> list[sp.Expr]:
    share = sp.Symbol("share")
    weights = SIZES[0] * sp.log(share) + SIZES[1] * sp.log(1 - share)
    mean, chances = sp.Matrix(sp.symbols("m:2")), sp.symbols("r:3")
    rows = [sp.Matrix(sp.symbols(f"x{row}(:2)")) for row in range(len(chances))]
    pairs = list(zip(chances, rows, strict=True))
    distances = sp.Add(*(r * ((x - mean).T * SCATTERS[0] * (x - mean))[0] for r, x in pairs))
    best = dict(zip(mean, sum((r * x for r, x in pairs), 0 * mean) / sum(chances), strict=True))
    slopes = [distances.diff(m).xreplace(best) for m in mean]
    slopes.append(weights.diff(share).xreplace({share: SIZES[0] / sum(SIZES)}))
    return slopes


def _q(covariances: list[sp.Matrix], scatters: list[sp.Matrix] = SCATTERS) -> sp.Expr:
    """Twice the part of Q that depends on the covariances."""
    return -sum(
        size * sp.log(covariance.det())
        + (covariance.adjugate() * scatter).trace() / covariance.det()
        for size, covariance, scatter in zip(SIZES, covariances, scatters, strict=True)
    )


def _direct_slopes(code: str) -> list[sp.Expr]:
    def allowed(matrix: sp.Matrix) -> sp.Matrix:
        if code[1] == "I":
            return matrix.trace() / 2 * sp.eye(2)
        return sp.diag(*matrix.diagonal()) if code[2] == "I" else matrix

    group = _sharing(code[0])
    best = allowed(sum((SCATTERS[j] for j in group), sp.zeros(2))) / sum(SIZES[j] for j in group)
    p, q, r = free = sp.symbols("p q r")
    trial = allowed(sp.Matrix([[p, r], [r, q]]))
    height = _q([trial if j in group else sp.eye(2) for j in COMPONENTS])
    return [height.diff(s).xreplace({p: best[0, 0], q: best[1, 1], r: best[0, 1]}) for s in free]


def _part_slopes(code: str) -> list[sp.Expr]:
    """SCATTERS stand for the scatters as seen along each component's own axes."""
    volumes, shapes = (
        [sp.Symbol(f"{name}{0 if j in _sharing(code[part]) else j}") for j in COMPONENTS]
        for part, name in enumerate("vs")
    )
    forms = [sp.diag(shape, 1 / shape) for shape in shapes]
    height = _q([volume * form for volume, form in zip(volumes, forms, strict=True)])
    spread = sum((forms[j].inv() * SCATTERS[j]).trace() for j in _sharing(code[0]))
    volume = spread / (2 * sum(SIZES[j] for j in _sharing(code[0])))
    first, second = (sum(SCATTERS[j][i, i] / volumes[j] for j in _sharing(code[1])) for i in (0, 1))
    return [
        height.diff(volumes[0]).xreplace({volumes[0]: volume}),
        height.diff(shapes[0]).xreplace({shapes[0]: first / sp.sqrt(first * second)}),
    ]


def _turning_slope(code: str) -> sp.Expr:
    """Along the eigenvectors, the matrix that they belong to has no off-diagonal entry."""
    turn, shape, *volumes = sp.symbols("turn shape v:2")
    rotation = sp.Matrix([[1 - turn**2, -2 * turn], [2 * turn, 1 - turn**2]]) / (1 + turn**2)
    group = _sharing(code[2])
    scatters = [rotation.T * w * rotation if j in group else w for j, w in enumerate(SCATTERS)]
    height = _q([volume * sp.diag(shape, 1 / shape) for volume in volumes], scatters)
    rest = sum(SCATTERS[j][0, 1] / volumes[j] for j in group[1:])
    return height.diff(turn).xreplace({turn: sp.S.Zero, SCATTERS[0][0, 1]: -volumes[0] * rest})
