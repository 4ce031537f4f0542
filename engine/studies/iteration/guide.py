"""What theory, or failing that the run itself, says the accurate bits should be."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.numerals import significant
from engine.studies.iteration.algorithm import WORD_BITS
from engine.studies.iteration.run import RecordedRun
from engine.symbolic.results import Findings

# This close to the word length, rounding bends the curve.
ROUNDING_BITS = 10


@dataclass(frozen=True)
class Guide:
    """`bits` gives plain EM's accurate bits at an array of steps."""

    legend: str
    bits: Callable[[Floats], Floats]


def guide(run: RecordedRun, findings: Findings | None) -> Guide | None:
    """The derivation's closed form or rate if the run shares its limit, else what is measured."""
    if run.limit is None:
        return None
    rate = None
    # The derivation also lists the parameters that are 1 less some others.
    derived = findings.limit if findings and findings.limit else ()
    if findings and np.isclose(run.limit[:, None], derived, 1e-7, 1e-9).any(axis=1).all():
        law, start, rate = findings.error_law, float(run.points[0, 0]), findings.rate
        if law:
            each = np.vectorize(lambda step: law.bits(start, int(step)), otypes=[float])
            return Guide(f"Closed form, rate {_rate_text(abs(law.rate))}", each)
    clean = np.flatnonzero(run.bits < WORD_BITS[run.settings.precision] - ROUNDING_BITS)
    if not len(clean):
        return None
    last = 0 if run.settings.accelerate else int(clean[-1])
    if rate is not None and 0 < rate < 1 and run.stop != "sublinear":
        return _linear("Derived rate", rate, last, run.bits[last])
    earlier = last - max(last // 4, 1)
    if last < 3 or not (gain := float(run.bits[last] - run.bits[earlier])) > 0:
        return None
    if run.stop != "sublinear":
        return _linear("Measured rate", 2 ** (-gain / (last - earlier)), last, run.bits[last])
    power = gain / math.log2(last / earlier)
    return Guide(
        f"Measured: error ∝ 1/k^{power:.2f}",
        lambda steps: run.bits[last] + power * np.log2(np.maximum(steps, 1) / last),
    )


def _linear(name: str, rate: float, step: int, bits: float) -> Guide:
    """The line of a steady `rate` that has `bits` at `step`."""
    gain = -math.log2(rate)
    return Guide(f"{name} {_rate_text(rate)}", lambda steps: bits + gain * (steps - step))


def _rate_text(rate: float) -> str:
    # Near 1, it is the digits after the nines that matter.
    digits = 3 + (int(-math.log10(1 - rate)) if 0 < rate < 1 else 0)
    return significant(rate, digits)
