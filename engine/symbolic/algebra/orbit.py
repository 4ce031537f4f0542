"""The exact error of a Möbius map's iterates from one start."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from engine.symbolic.algebra.mobius import K, Mobius, plain_surd
from engine.symbolic.algebra.region import Interval
from engine.symbolic.analysis.accuracy import least_steps
from engine.symbolic.numeric.arithmetic import precise


def reciprocal_error(law: Mobius, start: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A and B in 1 / (k-th iterate - fixed point) = A + B / rate^k, or A + B·k if parabolic."""
    first = 1 / (start - law.fixed)
    if law.kind == "parabolic":
        return first, law.bend
    offset = sp.S.Zero if law.kind == "affine" else 1 / (law.other - law.fixed)
    return offset, first - offset


@dataclass(frozen=True)
class Orbit:
    """A run that moves steadily towards `law.fixed`, and stops early at an end of `interval`."""

    law: Mobius
    start: sp.Rational
    interval: Interval

    @cached_property
    def limit(self) -> sp.Expr:
        if self.law.value.xreplace({self.law.symbol: self.start}) == self.start:
            return self.start
        return min(max(self.law.fixed, self.interval[0]), self.interval[1])

    @property
    def is_clipped(self) -> bool:
        return (
            self.limit != self.law.fixed
            and not self.interval[0] <= self.law.fixed <= self.interval[1]
        )

    @property
    def rate(self) -> sp.Expr:
        if self.is_clipped and self.limit != self.law.other:
            return sp.S.Zero
        return plain_surd(1 / self.law.rate) if self.limit == self.law.other else self.law.rate

    @property
    def is_instant(self) -> bool:
        return self.limit == self.start or self.law.kind == "constant"

    @cached_property
    def side(self) -> int:
        return 1 if self.start > self.law.fixed else -1

    @cached_property
    def coefficients(self) -> tuple[sp.Expr, sp.Expr]:
        """Those of `reciprocal_error`, signed so that the error is positive."""
        offset, scale = reciprocal_error(self.law, self.start)
        return plain_surd(self.side * offset), plain_surd(self.side * scale)

    @cached_property
    def shortfall(self) -> sp.Expr:
        """How far beyond the end of the range the fixed point lies."""
        return plain_surd(abs(self.law.fixed - self.limit))

    @cached_property
    def growth(self) -> sp.Expr:
        return K if self.law.kind == "parabolic" else plain_surd(1 / self.law.rate) ** K

    def bits(self, steps: int, precision: int = 200) -> Any:
        numbers = precise(precision).context
        if self.is_instant:
            error = abs(self.start - self.limit) if steps == 0 else 0
            return -math.log2(error) if error else math.inf
        offset, scale, rate, shortfall = self._numbers(precision)
        growth = steps if self.law.kind == "parabolic" else rate**-steps
        error = 1 / (offset + scale * growth) - shortfall
        return -numbers.log(error, 2) if error > shortfall * numbers.eps * 2**30 else math.inf

    def iterations(self, base: int, places: int) -> int | None:
        """The least k with error ≤ base^-places."""
        if self.is_instant:
            return 1 if abs(self.start - self.limit) > sp.Rational(1, base**places) else 0
        precision = 200 + 200 * math.ceil(places * math.log2(base) / 100)
        numbers = precise(precision).context
        wanted = places * numbers.log(base, 2) - numbers.eps * 2**60
        if self.law.kind == "parabolic" and not self.is_clipped:
            offset, scale = self.coefficients
            return max(0, int(sp.ceiling((base**places - offset) / scale)))
        return least_steps(lambda steps: self.bits(steps, precision), wanted)

    def _numbers(self, precision: int) -> list[Any]:
        if precision not in self._known:
            exact = (*self.coefficients, self.law.rate, self.shortfall)
            digits = precision // 3
            self._known[precision] = [
                precise(precision).context.mpf(v.evalf(digits)) for v in exact
            ]
        return self._known[precision]

    @cached_property
    def _known(self) -> dict[int, list[Any]]:
        return {}
