"""The EM algorithm of a Gaussian mixture, for each covariance structure.

A component's covariance is volume · orientation · shape · orientationᵀ, and a structure's three
letters say whether each is Equal, Varying or the Identity. `identities` checks each update.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.families.gaussian.structures import structure_code
from engine.families.theory import Stage, Theory

DENSITY = r"\phi(x_{i} \mid \mu_{j}, \Sigma_{j})"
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

    def letter(self, part: int) -> str:
        """The volume (0), shape (1) or orientation (2) of component j, in LaTeX."""
        name = (r"\lambda", "A", "D")[part]
        return {"E": name, "V": f"{name}_{{j}}", "I": ""}[self.code[part]]

    @property
    def form(self) -> str:
        """The covariance without its volume."""
        shape, axes = self.letter(1), self.letter(2)
        return rf"{axes} {shape} {axes}^{{T}}" if axes else shape or "I"


def theory(variant: str) -> Theory:
    structure = Structure(structure_code(variant))
    return Theory(
        f"EM for a Gaussian mixture ({structure.code})",
        (_model(structure), _e_step(), _means(), _covariances(structure)),
        "Covariance structures: G. Celeux and G. Govaert (1995), Gaussian parsimonious "
        "clustering models, Pattern Recognition 28, 781–793.",
        "engine.families.gaussian.identities:identities",
    )


def _formula(pieces: tuple[str, ...], caption: str = "") -> tuple[str, str]:
    return caption, "\n".join(pieces)


def _model(structure: Structure) -> Stage:
    meanings = {"E": "the same for every component", "V": "each component's own"}
    fixed = {"shape": "round", "orientation": "along the columns"}
    parts = zip(("volume λ", "shape A", "orientation D"), structure.code, strict=True)
    remarks = [
        f"The {part} is {meanings[letter]}."
        if letter != "I"
        else f"The {part[:-2]} is {fixed[part[:-2]]}."
        for part, letter in parts
    ]
    return Stage(
        "model",
        "The Gaussian mixture",
        "Each of the n rows, with d columns, comes from component j with chance w.",
        (
            _formula((r"\ell(\theta)", rf"= \sum_{{i}} \log \sum_{{j}} w_{{j}} \, {DENSITY}")),
            _formula(
                (
                    r"\phi(x \mid \mu, \Sigma)",
                    r"= \det(2 \pi \Sigma)^{-1/2}",
                    r"\exp\left(-\frac{1}{2} (x - \mu)^{T} \Sigma^{-1} (x - \mu)\right)",
                )
            ),
            _formula(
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


def _e_step() -> Stage:
    other = DENSITY.replace("{j}", "{m}")
    return Stage(
        "e-step",
        "E-step",
        "By Bayes' rule, r is the chance that a row came from each component. Q needs only each "
        "component's expected size, mean and scatter.",
        (
            _formula(
                ("r_{ij}", rf"= \frac{{w_{{j}} \, {DENSITY}}}{{\sum_{{m}} w_{{m}} \, {other}}}")
            ),
            _formula(("n_{j}", r"= \sum_{i} r_{ij}")),
            _formula((r"\bar{x}_{j}", r"= \frac{1}{n_{j}} \sum_{i} r_{ij} \, x_{i}")),
            _formula(
                ("W_{j}", r"= \sum_{i} r_{ij} \, (x_{i} - \bar{x}_{j}) (x_{i} - \bar{x}_{j})^{T}")
            ),
            _formula(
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


def _means() -> Stage:
    return Stage(
        "means",
        "M-step: weights and means",
        "These are the same for every covariance structure.",
        (_formula((r"w_{j}", r"= \frac{n_{j}}{n}")), _formula((r"\mu_{j}", r"= \bar{x}_{j}"))),
    )


def _covariances(structure: Structure) -> Stage:
    code = structure.code
    if code in DIRECT:
        sentence = "For this structure the covariances have a closed form."
        formulas = [_formula((r"\Sigma_{j}", f"= {DIRECT[code]}"))]
    else:
        sentence = "Each part has a best value when the others are held. " + (
            "Taken in this order, one pass is enough."
            if code in IN_ONE_PASS
            else "They depend on each other, so they are repeated in turn; each raises Q."
        )
        formulas = list(_parts(structure))
    return Stage("covariances", "M-step: covariances", sentence, tuple(formulas))


def _parts(structure: Structure) -> Iterator[tuple[str, str]]:
    volume, shape, axes = map(structure.letter, range(3))
    weight = rf"\frac{{1}}{{{volume}}} " * (structure.code[0] == "V")
    if structure.code[2] == "V":
        yield _formula(
            (axes, r"= \text{the eigenvectors of } W_{j}"),
            caption="Orientation, largest eigenvalue first:",
        )
    elif structure.code[1:] == "EE":
        yield _formula(
            (axes, rf"= \text{{the eigenvectors of }} \sum_{{j}} {weight}W_{{j}}"),
            caption="Orientation:",
        )
    elif axes:
        spread = rf"\mathrm{{tr}} \left(D {shape}^{{-1}} D^{{T}} W_{{j}}\right)"
        caption = "Orientation, which has no closed form and is found numerically:"
        yield _formula((axes, rf"= \arg\min_{{D}} \sum_{{j}} {weight}{spread}"), caption=caption)
    turned = rf"\mathrm{{diag}} \left({f'{axes}^{{T}} W_{{j}} {axes}' if axes else 'W_{j}'}\right)"
    gathered = turned if structure.code[1] == "V" else rf"\sum_{{j}} {weight}{turned}"
    yield _formula(
        (shape, r"= \frac{C}{(\det C)^{1/d}},", rf"\quad C = {gathered}"), caption="Shape:"
    )
    spread = rf"\mathrm{{tr}} \left(({structure.form})^{{-1}} W_{{j}}\right)"
    average = r"\frac{1}{n_{j} d}" if structure.code[0] == "V" else r"\frac{1}{n d} \sum_{j}"
    yield _formula((volume, f"= {average} {spread}"), caption="Volume:")
