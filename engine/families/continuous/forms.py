"""The variants for numbers. A code is a structure, then perhaps "+t", "+skew" or "+skews".

A structure is one of the Gaussian family's 14; COR, for shared correlations; or EEF, EVF or VVF
and a number of factors, where the letters say whether loadings and uniquenesses are equal.
"""

import re
from dataclasses import dataclass
from functools import cache

from engine.errors import InputError
from engine.families.gaussian import structures

FEWEST_DEGREES, MOST_DEGREES = 1.0, 200.0
MOST_FACTORS = 8
SPARING = {
    "COR": "shared correlations, own spreads",
    "EEF": "{} shared, all alike",
    "EVF": "{} shared, own spreads",
    "VVF": "{} each",
}
SKEWS = {"skew": "with each column's skew", "skews": "with its own skews"}
# Moving a skewed component rescales its columns, so each needs a scale of its own.
SKEWABLE = ("VVV", "VVI", "COR")
_CODE = re.compile(r"(?i)(?:(EEF|EVF|VVF)([1-9])|(\w+))(\+t)?(?:\+(skews?))?")


@dataclass(frozen=True)
class Form:
    structure: str = "VVV"
    factors: int = 0
    tails: bool = False
    skew: str = ""

    @property
    def code(self) -> str:
        skew = f"+{self.skew}" if self.skew else ""
        return f"{self.structure}{self.factors or ''}{'+t' * self.tails}{skew}"

    def described(self, k: int = 2, d: int = 2) -> str:
        factors = f"{self.factors} factor{'s' * (self.factors > 1)}"
        if self.factors or (self.structure == "COR" and min(k, d) > 1):
            words = SPARING[self.structure].format(factors)
        else:
            words = structures.described(self.structure.replace("COR", "VVV"), k, d)
        return words + ", heavy tails" * self.tails + (f", {SKEWS[self.skew]}" if self.skew else "")

    def covariance_count(self, k: int, d: int) -> int:
        """The free parameters of the K scale matrices."""
        if self.factors:
            loadings, uniquenesses = (1 if letter == "E" else k for letter in self.structure[:2])
            return loadings * self.factors * (2 * d - self.factors + 1) // 2 + uniquenesses * d
        if self.structure == "COR":
            return k * d + d * (d - 1) // 2
        return structures.degrees_of_freedom(self.structure, k, d) - (k - 1) - k * d

    def rows_needed(self, d: int) -> int:
        needed = {"COR": 2, "EEF": 1, "EVF": 2, "VVF": self.factors + 2}.get(self.structure)
        return (needed or structures.rows_needed(self.structure, d)) + 2 * (self.skew == "skews")

    def shared_rows_needed(self, d: int) -> int:
        """With heavy tails and no more rows than columns, any scale can shrink onto a few rows."""
        structure = "EEE" if self.tails or self.structure == "COR" else self.structure
        return structures.shared_rows_needed(structure, d)

    def simplest(self, k: int, d: int) -> "Form":
        """With one component or one column, several forms are the same model."""
        structure, skew = self.structure, "skew" if self.skew and k == 1 else self.skew
        if self.factors:
            structure = "EEF" if k == 1 else structure
        elif structure == "COR" and (k == 1 or d == 1):
            structure = "VVV"
        if skew:
            structure = "VVV" if d == 1 else structure
        elif structure in structures.NAMES:
            structure = structures.simplest_equivalent(structure, k, d)
        return Form(structure, self.factors, self.tails, skew)


@cache
def form(code: str) -> Form:
    found = _CODE.fullmatch(code or "VVV")
    if not found:
        return Form(structures.structure_code(code))
    kind, factors, name, tails, skew = found.groups("")
    structure = (kind or name).upper()
    if not kind and structure != "COR":
        structure = structures.structure_code(name)
    if skew and structure not in SKEWABLE:
        raise InputError(f"{code!r}: a skew needs one of the structures {', '.join(SKEWABLE)}.")
    return Form(structure, int(factors or 0), bool(tails), skew.lower())


def most_factors(d: int) -> int:
    """As many as leave fewer parameters than a full covariance has."""
    return sum(q < d and (d - q) ** 2 > d + q for q in range(1, MOST_FACTORS + 1))
