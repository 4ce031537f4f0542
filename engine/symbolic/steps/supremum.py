"""The top of the likelihood: the best of all candidates, or the discovery that there is none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.symbolic.algebra.reals import Real, inner_roots, polynomials
from engine.symbolic.algebra.region import as_fraction, as_rational
from engine.symbolic.analysis.candidates import (
    Candidate,
    climbed,
    measuring,
    of_fixed_point,
    resolution,
    witness,
)
from engine.symbolic.analysis.limit import same_place, sharpened
from engine.symbolic.analysis.rest import Rest, are_spurious
from engine.symbolic.proofs import maximum
from engine.symbolic.proofs.maximum import Approach
from engine.symbolic.results import Supremum
from engine.symbolic.steps.fixed_points import all_found
from engine.symbolic.steps.work import Work

NEXT_TO = Fraction(1, 10**40)
MOST_SPIKES = 60
FAR = 1e300
NONE_FOUND = Supremum("not attained", np.inf, (), None)


@dataclass(frozen=True)
class Top:
    """`best` is the highest candidate, and `tied` the others as high.

    If the likelihood grows without bound towards `escape`, they are of the regular maxima, and
    `spurious` counts higher ones that were set aside. `proof` names the checker that confirmed it.
    """

    best: Candidate | None
    tied: tuple[Candidate, ...] = ()
    escape: Floats | None = None
    spurious: int = 0
    root: Real | None = None
    proof: str = ""
    supremum: Supremum = NONE_FOUND


@lru_cache(maxsize=1)
def top(work: Work) -> Top:
    found = _top(work)
    best, named = found.best, work.problem.model.entries
    point = None if best is None else tuple(witness(work.problem, best).tolist())
    if found.escape is not None:
        at = tuple(found.escape.tolist())
        return replace(found, supremum=Supremum("unbounded", np.inf, at, point))
    if best is None:
        return found
    # Next to a limit of exactly 0, the height is only nearly so.
    height = 0.0 if abs(best.height) < 1e-13 and best.on_boundary else float(best.height)
    # A matrix gives the entries, and 0 times infinity has no value.
    entries = np.array([*named(best.at.clip(-FAR, FAR)).values()])
    at = tuple(np.where(abs(entries) < FAR / 2, entries, np.copysign(np.inf, entries)).tolist())
    supremum = Supremum("attained" if best.attained else "not attained", height, at, point)
    return replace(found, supremum=supremum)


def _top(work: Work) -> Top:
    if (escape := _escape(work)) is not None:
        return _best_regular(work, escape)
    if work.likelihood and len(work.parameters) == 1 and "fixed-points" not in work.skipped:
        return _among_roots(work)
    known = [one.rest for one in all_found(work)]
    attracting = [rest for rest in known if rest.attracts or rest is work.limit]
    candidates = [of_fixed_point(work.problem, rest) for rest in attracting]
    candidates = [one for one in candidates if abs(one.height) < np.inf]
    first = _highest(work, candidates) if candidates else None
    if first and first.proof:
        return first
    hints = [point(Fraction(1, 1000)) for point, _ in _narrowings(work, MOST_SPIKES)]
    hints_array = np.array(hints, float).reshape(-1, len(work.parameters))
    more = climbed(work.problem, known, hints_array)
    for one in more:
        if work.problem.has_collapsed(one.fine.astype(float)) and not one.attained:
            return _best_regular(work, one.at)
    return _highest(work, candidates + more) if more else first or Top(None)


def _tied_first(work: Work, candidates: list[Candidate]) -> list[Candidate]:
    """The highest. One that is attained leads: the limit from the start, or the nearest to it."""
    candidates = [one for one in candidates if abs(one.height) < np.inf]
    height = max(one.height for one in candidates)
    tied = [one for one in candidates if one.height >= height - resolution(work.problem, height)]

    def preference(one: Candidate) -> tuple[bool, bool, float]:
        distance = (
            ((one.at.clip(-1e12, 1e12) - work.problem.start) / work.problem.units) ** 2
        ).sum()
        return not one.attained, not is_limit(work, one.at), float(distance)

    return sorted(tied, key=preference)


def is_limit(work: Work, point: Floats) -> bool:
    finite = bool(np.isfinite(point).all())
    return finite and work.limit is not None and same_place(work.problem, point, work.limit.point)


def _highest(work: Work, candidates: list[Candidate]) -> Top:
    best, *tied = _tied_first(work, candidates)
    if work.model.is_exact and best.attained and not (best.on_boundary or is_limit(work, best.at)):
        rest = sharpened(work.problem, best.at)
        if rest and same_place(work.problem, rest.point, best.at):
            best = of_fixed_point(work.problem, rest)
    return Top(best, tuple(tied), proof=_proof(work, best) if best.attained else "")


def _proof(work: Work, best: Candidate) -> str:
    model, likelihood = work.model, work.likelihood
    if likelihood is None:
        return ""
    point = [_simplest(*pair) for pair in zip(best.at, best.fine, strict=True)]
    if model.probabilities and maximum.fits_exactly(model, point):
        return "exact fit"
    return "concave" if maximum.tops_a_concave_likelihood(likelihood, model.region, point) else ""


def _simplest(rounded: float, fine: object) -> Fraction:
    """A short fraction if the number looks like one, since only then can a check be exact."""
    short = Fraction(rounded).limit_denominator(10**6)
    if abs(short - rounded) <= 4e-16 * abs(rounded):
        return short
    return Fraction(str(sp.Float(str(fine), 30)))


def _among_roots(work: Work) -> Top:
    assert work.likelihood is not None
    low, high = work.within
    approaches: list[Approach] = [(low, 1), (high, -1)]
    approaches += [(root, 0) for root in inner_roots(work.likelihood.score[0], work.within)]
    if work.likelihood.score[0].is_zero:
        approaches.append((Real.of(work.model.region.inside[work.parameters[0]]), 0))
    candidates = [_approached(work, *approach) for approach in approaches]
    best, *tied = _tied_first(work, candidates)
    claimed = next(a for a, one in zip(approaches, candidates, strict=True) if one is best)
    proved = maximum.beats_every_candidate(work.likelihood, work.within, claimed)
    return Top(best, tuple(tied), root=claimed[0], proof="candidates" * proved)


@np.errstate(all="ignore")
def _approached(work: Work, root: Real | None, side: int) -> Candidate:
    fine, symbol = measuring(work.problem), work.parameters[0]
    attained = root is not None and not any(
        root.is_root_of(polynomials(divisor, symbol)[0]) for divisor in work.model.divisors
    )
    exact = root.approximation(300) if root else -side / NEXT_TO
    # An end that is not a fraction is known only roughly, so it too is approached from inside.
    if root and not (attained and root.low == root.high):
        exact += side * NEXT_TO
    point = fine.arithmetic.array([exact])
    at = np.array([float(root) if root else -side * np.inf])
    return Candidate(at, point, fine.log_likelihood(point), attained, bool(side))


class _Narrowing:
    """Points at which a parameter nears an end, while a component's mean sits on a value."""

    def __init__(self, work: Work, mean: sp.Expr, symbol: sp.Symbol, end: sp.Expr, x: float):
        self.inside, self.mean, self.symbol, self.end = work.model.region.inside, mean, symbol, end
        self.value = sp.Rational(repr(x))
        self.mover = next((s for s in work.parameters if s != symbol and mean.has(s)), None)

    def __call__(self, distance: Fraction) -> list[Fraction]:
        at, end, inside = dict(self.inside), as_rational(self.end), self.inside[self.symbol]
        share = sp.Rational(distance)
        at[self.symbol] = end + share * (inside - end) if end.is_finite else sp.sign(end) / share
        if self.mover and (slope := self.mean.diff(self.mover).xreplace(at)):
            at[self.mover] += (self.value - self.mean.xreplace(at)) / slope
        return [as_fraction(value) for value in at.values()]


def _narrowings(work: Work, most: int) -> Iterator[tuple[_Narrowing, bool]]:
    """Each way to narrow a continuous component onto a value, and whether it narrows to nothing."""
    region, values = work.model.region, work.model.data.values
    chosen = np.unique(np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int))
    for law in work.model.densities:
        mean = law.mean if law.movable else sp.S.Zero
        for symbol in (s for s in work.parameters if law.deviation.has(s)):
            for end in region.intervals[symbol]:
                ways = [_Narrowing(work, mean, symbol, end, x) for x in values[chosen].tolist()]
                if not ways:
                    continue
                near = dict(zip(work.parameters, map(sp.Rational, ways[0](NEXT_TO)), strict=True))
                share = law.deviation.xreplace(near) / law.deviation.xreplace(region.inside)
                if share.is_Rational and share < 1:
                    yield from (
                        (way, bool(share < 1e-15)) for way in ways[: most if ways[0].mover else 1]
                    )


@np.errstate(all="ignore")
def _escape(work: Work) -> Floats | None:
    """A limit towards which the likelihood grows without bound, as a density narrows.

    It is empty if a block shows that there is one without saying where.
    """
    if any(block.can_collapse for block in work.model.blocks):
        return np.zeros(0)
    fine = measuring(work.problem)
    for way, closes in _narrowings(work, 3):
        if closes:
            points = fine.arithmetic.array([way(NEXT_TO), way(NEXT_TO**2)])
            first, second = fine.log_likelihood(points)
            if second > first + 10 > -np.inf:
                at = points[1].astype(float)
                at[work.parameters.index(way.symbol)] = float(way.end)
                return at
    return None


def _best_regular(work: Work, escape: Floats) -> Top:
    rests = [one.rest for one in all_found(work)]
    rests = [
        rest
        for rest in rests
        if rest.attracts or (rest is work.limit and rest.stability == "neutral")
    ]
    regular = [r for r in rests if is_limit(work, r.point) or not _is_spurious(work, r)]
    candidates = [one for r in regular if (one := of_fixed_point(work.problem, r)).attained]
    if not candidates:
        return Top(None, escape=escape)
    found = _highest(work, candidates)
    assert found.best is not None
    height = found.best.height
    spurious = sum(r.log_likelihood > height and _is_spurious(work, r) for r in rests)
    return Top(found.best, found.tied, escape, spurious)


def _is_spurious(work: Work, rest: Rest) -> bool:
    return bool(are_spurious(*np.reshape(work.problem.widths(rest.fine.astype(float)), (-1, 2)).T))
