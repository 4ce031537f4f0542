"""The families, by name."""

from engine.errors import InputError
from engine.families.categorical.family import CATEGORICAL
from engine.families.continuous.family import FACTOR, GAUSSIAN, MIXED, SKEW, STUDENT
from engine.families.counts.family import NEGATIVE_BINOMIAL, POISSON
from engine.families.interface import Family
from engine.families.mixture import Mixture

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (GAUSSIAN, STUDENT, SKEW, FACTOR, POISSON, NEGATIVE_BINOMIAL, CATEGORICAL, MIXED)
}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"{name!r} is not a family. Choose from {', '.join(FAMILIES)}.")
    return FAMILIES[name]


def family_of(mixture: Mixture) -> Family:
    return family_named(mixture.family)
