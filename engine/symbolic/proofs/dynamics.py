"""Where a rational EM map of one parameter leads, from the exact real roots of polynomials."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import sympy as sp

from engine.symbolic.algebra.likelihood import Likelihood
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.reals import Range, Real, inner_roots, polynomials, roots, signs
from engine.symbolic.proofs.m_step import factored_logs

HIGHEST_DEGREE_FOR_CYCLES = 10
MOST_EXACT_STEPS = 3000


@dataclass(frozen=True)
class Proof:
    """Why every start converges; or, with no `route`, the `obstacle` to showing it."""

    route: Literal["increasing", "no 2-cycles"] | None = None
    obstacle: str = ""


@dataclass(frozen=True)
class RationalMap:
    """t → top / bottom, clipped to the range `within`."""

    top: sp.Poly
    bottom: sp.Poly
    within: Range

    @classmethod
    def of(cls, value: sp.Expr, symbol: sp.Symbol, within: Range) -> "RationalMap":
        return cls(*polynomials(value, symbol), within)

    @property
    def movement(self) -> sp.Poly:
        """The numerator of M(t) - t."""
        return self.top - self.bottom * self.top.gen

    @property
    def slope(self) -> sp.Poly:
        """The numerator of M'(t), over a square."""
        return self.top.diff() * self.bottom - self.top * self.bottom.diff()

    def moves(self, stretch: Range) -> list[int]:
        """The direction of a step on each part of the stretch between fixed points and poles."""
        return signs(self.movement * self.bottom, stretch)

    def may_leave(self) -> bool:
        """False if the formula alone keeps every point in the range."""
        for end, side in zip(self.within, (1, -1), strict=True):
            if end and end.low != end.high:
                return True
            gap = end and (self.top - self.bottom * sp.Rational(end.low)) * self.bottom * side
            if end and -1 in signs(gap, self.within):
                return True
        return False

    def is_fixed(self, point: Real) -> bool:
        move = point.sign_of(self.movement) * point.sign_of(self.bottom)
        if not move:
            return not point.is_root_of(self.bottom)
        end = self.within[move > 0]
        return end is not None and not point.compare(end)

    def convergence(self) -> Proof:
        (low, high), moves = self.within, self.moves(self.within)
        if roots(self.bottom, self.within):
            return Proof(obstacle="the map has a pole in the valid range or at its end")
        if (low is None and moves[0] < 0) or (high is None and moves[-1] > 0):
            return Proof(obstacle="far starts move further out, without end")
        if -1 not in signs(self.slope, self.within):
            return Proof("increasing")
        degree = max(self.top.degree(), self.bottom.degree())
        if not (low and high) or degree > HIGHEST_DEGREE_FOR_CYCLES or self.may_leave():
            return Proof(obstacle="the map is not increasing, and 2-cycles could not be ruled out")
        top, bottom = (
            part.transform(self.top, self.bottom) * self.bottom ** (degree - part.degree())
            for part in (self.top, self.bottom)
        )
        twice = top - bottom * top.gen
        if twice.is_zero or not all(r.is_root_of(self.movement) for r in roots(twice, self.within)):
            return Proof(obstacle="the formula has a 2-cycle")
        return Proof("no 2-cycles")

    def leads_to(self, start: Real, limit: Real) -> bool:
        """Whether the map is increasing between them, and every step there is towards `limit`."""
        side = limit.compare(start)
        stretch = (start, limit) if side > 0 else (limit, start)
        return self.is_fixed(limit) and (
            not side
            or (
                not self.is_fixed(start)
                and not roots(self.bottom, stretch)
                and -1 not in signs(self.slope, stretch)
                and self.moves(stretch) == [side]
            )
        )

    def has_basins(self, points: Sequence[Real], directions: Sequence[int]) -> bool:
        """`directions` are of the steps below, between and above the fixed `points`, in order."""
        stretches = pairwise([self.within[0], *points, self.within[1]])
        return all(map(self.is_fixed, points)) and all(
            (low and high and not low.compare(high)) or self.moves((low, high)) == [direction]
            for (low, high), direction in zip(stretches, directions, strict=True)
        )

    def needs(self, steps: int, start: Fraction, limit: Real, error: Fraction) -> bool:
        """Whether a Möbius map is first within `error` of `limit` after that many steps."""
        (b, a), (d, c) = ([part.nth(0), part.nth(1)] for part in (self.top, self.bottom))
        square, side = (a - d) ** 2 + 4 * b * c, limit.compare(Real.of(start))
        if max(self.top.degree(), self.bottom.degree()) > 1 or square < 0 or a + d == 0:
            return False
        if (square and steps > MOST_EXACT_STEPS) or not self.leads_to(Real.of(start), limit):
            return False

        def is_short(point: sp.Expr) -> bool:
            return side != 0 and limit.compare(Real.of(point + side * sp.Rational(error))) == side

        if not steps:
            return not is_short(sp.Rational(start))
        power = (sp.Matrix([[a, b], [c, d]]) * 2 / (a + d)).to_DM() ** (steps - 1)
        above, below = power.to_Matrix() * sp.Matrix([start, 1])
        before = above / below
        return (
            below != 0
            and bool((before - sp.Rational(start)) * side >= 0)
            and is_short(before)
            and not is_short((a * before + b) / (c * before + d))
        )


def holds_every_fixed_point(
    model: Model, likelihood: Likelihood, within: Range, listed: Sequence[Real]
) -> bool:
    """For one parameter: a fixed point is a root of the score, or an end at which Q cannot rise."""
    if likelihood.score[0].is_zero:
        return False
    candidates: list[tuple[Real | None, int]] = [(within[0], 1), (within[1], -1)]
    candidates += [(root, 0) for root in inner_roots(likelihood.score[0], within)]
    return all(
        point is None
        or not all(map(point.compare, listed))
        or not likelihood.is_finite_at(point)
        or _q_rises(model, point, inward)
        for point, inward in candidates
    )


def _q_rises(model: Model, end: Real, inward: int) -> bool:
    if not inward or end.expression is None:
        return False
    (symbol,) = model.parameters
    at = {symbol: end.expression}
    expected = {s: sp.expand(v.xreplace(at)) for s, v in model.expected_with_data.items()}
    weights = factored_logs(model.logs, model.region)
    if weights is None or not expected:
        return False
    weights = {factor: sp.expand(weight.xreplace(expected)) for factor, weight in weights.items()}
    terms = [w * f.diff(symbol) / f for f, w in weights.items() if w != 0]
    score = sp.Add(model.rest.diff(symbol).xreplace(expected), *terms).xreplace(at)
    return bool(score.is_finite and not score.has(sp.Function) and (inward * score).is_positive)
