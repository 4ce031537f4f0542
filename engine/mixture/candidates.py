"""The kinds of mixture that a search tries on a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.families.gaussian.structures import STRUCTURES
from engine.families.interface import Kernel
from engine.families.registry import family_named
from engine.mixture.records import Settings
from engine.mixture.screening import Screened
from engine.work import Work


@dataclass(frozen=True)
class Candidate:
    """A `thorough` search tries every variant at every K. Otherwise only the `scouts` are tried,
    until the candidate comes close to winning. An `exhaustive` one gives every K the full effort,
    for a table of criteria in which each line is the best that could be found."""

    kernel: Kernel
    variants: Sequence[str]
    thorough: bool = False
    scouts: Sequence[str] = ()
    remarks: Sequence[str] = ()
    exhaustive: bool = False
    exact: bool = True


def candidates(table: Screened, settings: Settings) -> Work[list[Candidate]]:
    yield
    data = table.data
    name = settings.family
    if name == "auto":
        levelled = all(variable.type in ("rating", "category") for variable in data.variables)
        name = "categorical" if levelled else "gaussian"
    family = family_named(name)
    variants: Sequence[str] = settings.structures
    if variants == STRUCTURES and family.name != "gaussian":
        variants = tuple(family.variants(data.sketch))
    kernel = family.kernel(data)
    exhaustive = len(variants) == 1 and name != "gaussian"
    return [Candidate(kernel, variants, True, kernel.pilots or variants[-1:], (), exhaustive)]
