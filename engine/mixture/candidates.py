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
    until the candidate comes close to winning."""

    kernel: Kernel
    variants: Sequence[str]
    thorough: bool = False
    scouts: Sequence[str] = ()
    remarks: Sequence[str] = ()


def candidates(table: Screened, settings: Settings) -> Work[list[Candidate]]:
    yield
    data = table.data
    family = family_named("gaussian" if settings.family == "auto" else settings.family)
    variants: Sequence[str] = settings.structures
    if variants == STRUCTURES and family.name != "gaussian":
        variants = tuple(family.variants(data.sketch))
    kernel = family.kernel(data)
    return [Candidate(kernel, variants, True, kernel.pilots or variants[-1:])]
