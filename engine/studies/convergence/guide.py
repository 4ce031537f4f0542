"""What theory, or failing that the run itself, says the accurate bits should be."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.studies.convergence.run import Run
from engine.studies.convergence.subject import WORD_BITS
from engine.symbolic.results import Findings

# This close to the word length, rounding bends the curve.
ROUNDING_BITS = 10


@dataclass(frozen=True)
class Guide:
    """`bits` gives plain EM's accurate bits at an array of steps."""

    name: str
    rate: float
    bits: Callable[[Floats], Floats]

    @property
    def legend(self) -> str:
        # Near 1, it is the digits after the nines that matter.
        digits = 3 + (int(-math.log10(1 - self.rate)) if 0 < self.rate < 1 else 0)
        return f"{self.name} {self.rate:.{digits}g}"


def guide(run: Run, findings: Findings | None) -> Guide | None:
    """The derivation's closed form or rate if the run shares its limit, else the measured rate."""
    if run.limit is None:
        return None
    rate = None
    if findings and findings.limit and np.allclose(run.limit, findings.limit, 1e-7, 1e-9):
        law, start, rate = findings.error_law, float(run.points[0, 0]), findings.rate
        if law:
            each = np.vectorize(lambda step: law.bits(start, int(step)), otypes=[float])
            return Guide("Closed form, rate", abs(law.rate), each)
    clean = np.flatnonzero(run.bits < WORD_BITS[run.settings.precision] - ROUNDING_BITS)
    if not len(clean) or run.stop == "sublinear":
        return None
    anchor = 0 if run.settings.accelerate else int(clean[-1])
    name = "Derived rate"
    if rate is None or not 0 < rate < 1:
        earlier = anchor - max(anchor // 4, 1)
        if anchor < 3 or not run.bits[earlier] < run.bits[anchor]:
            return None
        name = "Measured rate"
        rate = 2 ** float((run.bits[earlier] - run.bits[anchor]) / (anchor - earlier))
    gain = -math.log2(rate)
    return Guide(name, rate, lambda steps: run.bits[anchor] + gain * (steps - anchor))
