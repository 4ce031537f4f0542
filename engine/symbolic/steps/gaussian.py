"""The EM algorithm of a Gaussian mixture, for each covariance structure.

A cluster's covariance is volume · orientation · shape · orientationᵀ, and a structure's three
letters say whether each is Equal, Varying or the Identity. Each update is checked against the
score of Q, with symbols for the data's sums, for two clusters in two dimensions.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from engine.errors import InputError
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.results import Claim, Derivation, Formula, Step
from engine.symbolic.spec import shortened
from engine.symbolic.steps.style import claim
from engine.symbolic.steps.theory import theory_steps

CLUSTERS = (0, 1)
SCOPE = "with symbols for the sums of two clusters in two dimensions"
DENSITY = r"\phi(x_{i} \mid \mu_{j}, \Sigma_{j})"
SIZES = sp.symbols("n:2", positive=True)
SCATTERS = [
    sp.Matrix([[a, c], [c, b]]) for a, b, c in (sp.symbols(f"a{j} b{j} c{j}") for j in CLUSTERS)
]
POOLED = r"\sum_{j} W_{j}"
DIRECT = {
    "EII": rf"\frac{{\mathrm{{tr}} \left({POOLED}\right)}}{{n d}} I",
    "VII": r"\frac{\mathrm{tr} \, W_{j}}{n_{j} d} I",
    "EEI": rf"\frac{{1}}{{n}} \mathrm{{diag}} \left({POOLED}\right)",
    "VVI": r"\frac{1}{n_{j}} \mathrm{diag} \, W_{j}",
    "EEE": rf"\frac{{1}}{{n}} {POOLED}",
    "VVV": r"\frac{1}{n_{j}} W_{j}",
}
IN_ONE_PASS = ("EVI", "EEV", "EVV")


@dataclass(frozen=True)
class Structure:
    code: str

    def __post_init__(self) -> None:
        if not re.fullmatch("[EV](II|[EV][EVI])", self.code):
            raise InputError(f"{shortened(self.code)} is not a covariance structure.")

    def letter(self, part: int) -> str:
        """The volume (0), shape (1) or orientation (2) of cluster j, in LaTeX."""
        name = (r"\lambda", "A", "D")[part]
        return {"E": name, "V": f"{name}_{{j}}", "I": ""}[self.code[part]]

    @property
    def form(self) -> str:
        """The covariance without its volume."""
        shape, axes = self.letter(1), self.letter(2)
        return rf"{axes} {shape} {axes}^{{T}}" if axes else shape or "I"

    def sharing(self, part: int) -> tuple[int, ...]:
        """The clusters that have the same volume, shape or orientation as the first."""
        return CLUSTERS[:1] if self.code[part] == "V" else CLUSTERS


def derivation(code: str) -> Derivation:
    structure = Structure(code)
    return Derivation(
        f"EM for a Gaussian mixture ({code})",
        steps=(*theory_steps(), _model(structure), _e_step(), _means(), _covariances(structure)),
        background="Why EM climbs the likelihood of any model, and its steps for this mixture.",
        citation="Covariance structures: G. Celeux and G. Govaert (1995), Gaussian parsimonious "
        "clustering models, Pattern Recognition 28, 781–793.",
    )


def _model(structure: Structure) -> Step:
    meanings = {"E": "the same for every cluster", "V": "each cluster's own"}
    fixed = {"shape": "round", "orientation": "along the columns"}
    parts = zip(("volume λ", "shape A", "orientation D"), structure.code, strict=True)
    remarks = [
        f"The {part} is {meanings[letter]}."
        if letter != "I"
        else f"The {part[:-2]} is {fixed[part[:-2]]}."
        for part, letter in parts
    ]
    return Step(
        "model",
        "The Gaussian mixture",
        "Each of the n rows, with d columns, comes from cluster j with chance w.",
        (
            Formula((r"\ell(\theta)", rf"= \sum_{{i}} \log \sum_{{j}} w_{{j}} \, {DENSITY}")),
            Formula(
                (
                    r"\phi(x \mid \mu, \Sigma)",
                    r"= \det(2 \pi \Sigma)^{-1/2}",
                    r"\exp\left(-\frac{1}{2} (x - \mu)^{T} \Sigma^{-1} (x - \mu)\right)",
                )
            ),
            Formula(
                (r"\Sigma_{j}", f"= {structure.letter(0)} {structure.form}"),
                caption=f"Structure {structure.code}:",
            ),
        ),
        remarks=(
            " ".join(remarks[: 2 if structure.code[1] == "I" else 3])
            + " A shape is diagonal with determinant 1, and an orientation is a rotation."
            * (structure.code[1] != "I"),
        ),
    )


def _e_step() -> Step:
    other = DENSITY.replace("{j}", "{m}")
    return Step(
        "e-step",
        "E-step",
        "By Bayes' rule, r is the chance that a row came from each cluster. Q needs only each "
        "cluster's expected size, mean and scatter.",
        (
            Formula(
                ("r_{ij}", rf"= \frac{{w_{{j}} \, {DENSITY}}}{{\sum_{{m}} w_{{m}} \, {other}}}")
            ),
            Formula(("n_{j}", r"= \sum_{i} r_{ij}")),
            Formula((r"\bar{x}_{j}", r"= \frac{1}{n_{j}} \sum_{i} r_{ij} \, x_{i}")),
            Formula(
                ("W_{j}", r"= \sum_{i} r_{ij} \, (x_{i} - \bar{x}_{j}) (x_{i} - \bar{x}_{j})^{T}")
            ),
            Formula(
                (
                    "Q",
                    r"= \sum_{j} n_{j} \log w_{j}",
                    r"- \frac{1}{2} \sum_{j} n_{j} \log \det \Sigma_{j}",
                    r"- \frac{1}{2} \sum_{j} \mathrm{tr} \left(\Sigma_{j}^{-1} W_{j}\right)",
                    r"- \frac{1}{2} \sum_{j} n_{j} (\bar{x}_{j} - \mu_{j})^{T} \Sigma_{j}^{-1}"
                    r" (\bar{x}_{j} - \mu_{j})",
                    r"+ \mathrm{const}",
                )
            ),
        ),
    )


def _means() -> Step:
    share = sp.Symbol("share")
    weights = SIZES[0] * sp.log(share) + SIZES[1] * sp.log(1 - share)
    mean, chances = sp.Matrix(sp.symbols("m:2")), sp.symbols("r:3")
    rows = [sp.Matrix(sp.symbols(f"x{row}(:2)")) for row in range(len(chances))]
    pairs = list(zip(chances, rows, strict=True))
    distances = sp.Add(*(r * ((x - mean).T * SCATTERS[0] * (x - mean))[0] for r, x in pairs))
    best = dict(zip(mean, sum((r * x for r, x in pairs), 0 * mean) / sum(chances), strict=True))
    slopes = [distances.diff(m).xreplace(best) for m in mean]
    slopes.append(weights.diff(share).xreplace({share: SIZES[0] / sum(SIZES)}))
    return Step(
        "means",
        "M-step: weights and means",
        "These are the same for every covariance structure.",
        (Formula((r"w_{j}", r"= \frac{n_{j}}{n}")), Formula((r"\mu_{j}", r"= \bar{x}_{j}"))),
        claims=(_stationary("weights and means", slopes),),
    )


def _stationary(what: str, slopes: list[sp.Expr]) -> Claim:
    return claim(
        f"The score of Q is 0 at these {what}.",
        all(map(vanishes, slopes)),
        f"Put into the derivative of Q, {SCOPE}, they give identically 0.",
    )


def _covariances(structure: Structure) -> Step:
    code, claims = structure.code, []
    if code in DIRECT:
        sentence = "For this structure the covariances have a closed form."
        formulas = [Formula((r"\Sigma_{j}", f"= {DIRECT[code]}"))]
        claims = [_stationary("covariances", _direct_slopes(structure))]
    else:
        sentence = "Each part has a best value when the others are held. " + (
            "Taken in this order, one pass is enough."
            if code in IN_ONE_PASS
            else "They depend on each other, so they are repeated in turn; each raises Q."
        )
        formulas = list(_parts(structure))
        claims = [_stationary("volumes and shapes", _part_slopes(structure))]
        if code[2] != "I" and code[1:] != "VE":
            claims.append(_stationary("orientations", [_turning_slope(structure)]))
    return Step(
        "covariances", "M-step: covariances", sentence, tuple(formulas), claims=tuple(claims)
    )


def _parts(structure: Structure) -> Iterator[Formula]:
    volume, shape, axes = map(structure.letter, range(3))
    weight = rf"\frac{{1}}{{{volume}}} " * (structure.code[0] == "V")
    if structure.code[2] == "V":
        yield Formula(
            (axes, r"= \text{the eigenvectors of } W_{j}"),
            caption="Orientation, largest eigenvalue first:",
        )
    elif structure.code[1:] == "EE":
        yield Formula(
            (axes, rf"= \text{{the eigenvectors of }} \sum_{{j}} {weight}W_{{j}}"),
            caption="Orientation:",
        )
    elif axes:
        spread = rf"\mathrm{{tr}} \left(D {shape}^{{-1}} D^{{T}} W_{{j}}\right)"
        caption = "Orientation, which has no closed form and is found numerically:"
        yield Formula((axes, rf"= \arg\min_{{D}} \sum_{{j}} {weight}{spread}"), caption=caption)
    turned = rf"\mathrm{{diag}} \left({f'{axes}^{{T}} W_{{j}} {axes}' if axes else 'W_{j}'}\right)"
    gathered = turned if structure.code[1] == "V" else rf"\sum_{{j}} {weight}{turned}"
    yield Formula(
        (shape, r"= \frac{C}{(\det C)^{1/d}},", rf"\quad C = {gathered}"), caption="Shape:"
    )
    spread = rf"\mathrm{{tr}} \left(({structure.form})^{{-1}} W_{{j}}\right)"
    average = r"\frac{1}{n_{j} d}" if structure.code[0] == "V" else r"\frac{1}{n d} \sum_{j}"
    yield Formula((volume, f"= {average} {spread}"), caption="Volume:")


def _q(covariances: list[sp.Matrix], scatters: list[sp.Matrix] = SCATTERS) -> sp.Expr:
    """Twice the part of Q that depends on the covariances."""
    return -sum(
        size * sp.log(covariance.det())
        + (covariance.adjugate() * scatter).trace() / covariance.det()
        for size, covariance, scatter in zip(SIZES, covariances, scatters, strict=True)
    )


def _direct_slopes(structure: Structure) -> list[sp.Expr]:
    def allowed(matrix: sp.Matrix) -> sp.Matrix:
        if structure.code[1] == "I":
            return matrix.trace() / 2 * sp.eye(2)
        return sp.diag(*matrix.diagonal()) if structure.code[2] == "I" else matrix

    group = structure.sharing(0)
    best = allowed(sum((SCATTERS[j] for j in group), sp.zeros(2))) / sum(SIZES[j] for j in group)
    p, q, r = free = sp.symbols("p q r")
    trial = allowed(sp.Matrix([[p, r], [r, q]]))
    height = _q([trial if j in group else sp.eye(2) for j in CLUSTERS])
    return [height.diff(s).xreplace({p: best[0, 0], q: best[1, 1], r: best[0, 1]}) for s in free]


def _part_slopes(structure: Structure) -> list[sp.Expr]:
    """SCATTERS stand for the scatters as seen along each cluster's own axes."""
    volumes, shapes = (
        [sp.Symbol(f"{name}{0 if j in structure.sharing(part) else j}") for j in CLUSTERS]
        for part, name in enumerate("vs")
    )
    forms = [sp.diag(shape, 1 / shape) for shape in shapes]
    height = _q([volume * form for volume, form in zip(volumes, forms, strict=True)])
    spread = sum((forms[j].inv() * SCATTERS[j]).trace() for j in structure.sharing(0))
    volume = spread / (2 * sum(SIZES[j] for j in structure.sharing(0)))
    first, second = (
        sum(SCATTERS[j][i, i] / volumes[j] for j in structure.sharing(1)) for i in (0, 1)
    )
    return [
        height.diff(volumes[0]).xreplace({volumes[0]: volume}),
        height.diff(shapes[0]).xreplace({shapes[0]: first / sp.sqrt(first * second)}),
    ]


def _turning_slope(structure: Structure) -> sp.Expr:
    """Along the eigenvectors, the matrix that they belong to has no off-diagonal entry."""
    turn, shape, *volumes = sp.symbols("turn shape v:2")
    rotation = sp.Matrix([[1 - turn**2, -2 * turn], [2 * turn, 1 - turn**2]]) / (1 + turn**2)
    group = structure.sharing(2)
    scatters = [rotation.T * w * rotation if j in group else w for j, w in enumerate(SCATTERS)]
    height = _q([volume * sp.diag(shape, 1 / shape) for volume in volumes], scatters)
    rest = sum(SCATTERS[j][0, 1] / volumes[j] for j in group[1:])
    return height.diff(turn).xreplace({turn: sp.S.Zero, SCATTERS[0][0, 1]: -volumes[0] * rest})
