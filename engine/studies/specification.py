"""A fitted model in a statistician's terms, exactly enough for a reviewer to fit it again."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.data.table import listed
from engine.families.continuous.forms import Form, form
from engine.families.continuous.parameters import Parameters
from engine.families.continuous.part import Numbers
from engine.families.counts.family import Counts
from engine.families.mixture import Mixture
from engine.families.product.family import ProductFamily
from engine.families.registry import family_of
from engine.numerals import counted, significant

MOST_NAMES = 30
FACTOR_SHARING = {
    "EEF": "equal loadings and equal uniquenesses",
    "EVF": "equal loadings and varying uniquenesses",
    "VVF": "varying loadings and varying uniquenesses",
}
LETTERS = {"E": "equal", "V": "varying"}


def specification(mixture: Mixture, variant: str, names: Sequence[str]) -> str:
    """`names` are the fitted columns'."""
    family = family_of(mixture)
    views = family.views(mixture) if isinstance(family, ProductFamily) else []
    sentences = []
    for part, columns, view in views or [(Numbers(), list(range(mixture.d)), mixture)]:
        own = [names[column] for column in columns]
        subject = listed(own, MOST_NAMES) if len(views) > 1 else "the data"
        if isinstance(part, Numbers):
            first, *rest = _numbers(view, variant, own)
        elif isinstance(part, Counts):
            first, *rest = _counts(view, variant, part.dispersed)
        else:
            first, rest = "independent and categorical, as in latent classes (Goodman 1974)", []
        verb = "was" if len(views) > 1 and len(own) == 1 else "were"
        sentences += [f"Within a component, {subject} {verb} modelled as {first}.", *rest]
    if len(views) > 1:
        sentences.append("Columns of different types were independent within a component.")
    return " ".join(sentences)


def _numbers(mixture: Mixture, variant: str, names: Sequence[str]) -> Iterator[str]:
    own, shape = Parameters.of(mixture), form(variant)
    law = "multivariate " * (mixture.d > 1)
    if np.isfinite(own.freedom):
        law += f"Student t (Peel and McLachlan 2000) on {significant(own.freedom, 2)} degrees of "
        law += "freedom, estimated"
    else:
        law += "normal"
    yield f"{law}, with {_covariances(shape, mixture.k, mixture.d)}"
    if own.logs.logged.any():
        moved = [
            name + f" + {significant(offset)}" * bool(offset)
            for name, logged, offset in zip(names, own.logs.logged, own.logs.offsets, strict=True)
            if logged
        ]
        whole = list(names) == moved
        yield f"Logarithms were taken first, of {'all values' if whole else listed(moved, 30)}."
    if own.skews.any():
        each = "each column" + " in each component" * (shape.skew == "skews")
        yield f"A Manly transformation (Zhu and Melnykov 2018) was estimated for {each}."
    if own.transformed:
        yield "The likelihood includes the Jacobian, and so is that of the original values."


def _covariances(shape: Form, k: int, d: int) -> str:
    code = shape.structure
    if d == 1:
        return "one variance" if k == 1 else f"{'equal' if code[0] == 'E' else 'unequal'} variances"
    if shape.factors:
        factors = counted(shape.factors, "latent factor")
        return f"{factors} of {FACTOR_SHARING[code]} (McNicholas and Murphy 2008)"
    if code == "COR":
        return "one correlation matrix and each component's own standard deviations"
    kind = "spherical " if code[1] == "I" else "diagonal " * (code[2] == "I")
    if k == 1:
        return f"a {kind or 'full '}covariance matrix"
    aspects = zip(code, ("volume", "shape", "orientation"), strict=True)
    listing = listed(f"{LETTERS[letter]} {aspect}" for letter, aspect in aspects if letter != "I")
    return f"{kind}covariance matrices of {listing} ({code}; Celeux and Govaert 1995)"


def _counts(mixture: Mixture, variant: str, dispersed: bool) -> Iterator[str]:
    each = "each column" + " in each component" * ("own" in variant)
    law = f"negative binomial, with a dispersion for {each}" if dispersed else "Poisson"
    yield "independent and " * (mixture.d > 1) + law
    if "extra zeros" in mixture.arrays:
        yield "Each column of counts was zero-inflated, by one share for all components."
