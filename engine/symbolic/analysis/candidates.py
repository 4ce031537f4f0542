"""The candidates for the highest likelihood, wherever in the closed range they lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.analysis.barrier import Barrier
from engine.symbolic.analysis.limit import same_place
from engine.symbolic.analysis.rest import Rest
from engine.symbolic.analysis.search import thinned
from engine.symbolic.numeric.exact import ExactProblem
from engine.symbolic.numeric.problem import ModelProblem

# Enough for second derivatives within 1e-30 of a 0/0.
BITS = 400
SAMPLES = 1500
CLIMBS = 48
MOST_REFINED = 4
# The barrier's weight, as a share of the data: at first, after the search, and at the end.
HEAVY, LIGHT, LIGHTEST_IN_FLOATS, LIGHTEST = 1e-4, 1e-8, 1e-14, 1e-30


@dataclass(frozen=True)
class Candidate:
    """`at` is a limit, and may be infinite; `fine` is a valid point at it or next to it.

    It is `attained` if the model has a meaning at that limit. `height` is the log-likelihood.
    `path` has points on the way there.
    """

    at: Floats
    fine: Numbers
    height: Any
    attained: bool = True
    on_boundary: bool = False
    path: Sequence[Floats] = ()


def measuring(problem: ModelProblem) -> ModelProblem:
    """The problem in the numbers that candidates are compared in."""
    return problem.finest(BITS)


def resolution(problem: ModelProblem, height: Any) -> float:
    """Log-likelihoods that are closer than this cannot be told apart."""
    share = 1e-22 if problem.affords_precision else 1e-13
    # Beside a large offset, floats can only come so near to the top.
    share += (1e-15 * abs(problem.start / problem.scale(problem.start)).max()) ** 2
    return share * (float(problem.data.size) + abs(float(height)))


def of_fixed_point(problem: ModelProblem, rest: Rest) -> Candidate:
    fine = measuring(problem)
    point = fine.arithmetic.array(rest.fine)
    if not fine.is_valid(point):
        # In finer numbers, a point on the boundary can prove to be just outside.
        inside = fine.arithmetic.array(problem.model.inside)
        point = point + (inside - point) * (1e-40 if rest.fine.dtype == object else 1e-14)
    height = fine.log_likelihood(point)
    return Candidate(rest.point, point, height, has_meaning(problem, rest.point), rest.on_boundary)


@quietly
def witness(problem: ModelProblem, top: Candidate) -> Floats:
    """A valid point in floats, at the top or as near to it as they allow."""
    if top.attained and problem.model.is_exact:
        return top.at
    point, inside = top.fine.astype(float), np.array(problem.model.inside, float)
    if top.attained:
        return point
    # Rounding can put it on the boundary, or spoil the ratios on which a limit of 0/0 depends.
    shares = (0, *np.geomspace(1e-15, 1e-6, 10))
    nearby = [*(point + share * (inside - point) for share in shares), *top.path]
    nearby = [each for each in nearby if has_meaning(problem, each)] or [point]
    fine = measuring(problem)
    heights = fine.log_likelihood(fine.arithmetic.array(nearby)).astype(float)
    return nearby[int(np.argmax(np.nan_to_num(heights, nan=-np.inf)))]


def has_meaning(problem: ModelProblem, point: Floats) -> bool:
    return bool(np.isfinite(point).all() and (problem.divisors(point) > 0).all())


@quietly
def climbed(problem: ModelProblem, known: Sequence[Rest], hints: Floats) -> list[Candidate]:
    """The tops of the highest hills that are not among the `known` fixed points.

    Climbs begin at those, at the best of the `hints`, and at seeded points all over the range.
    Floats only propose a top: it is then measured and finished in high precision.
    """
    if not isinstance(problem, ExactProblem):
        return []
    small, fine = thinned(problem), problem.finest(BITS)
    rough, exact = Barrier(small), Barrier(fine)
    places = rough.ascend(_starts(rough, known, hints), HEAVY, LIGHT, 50).places
    places = _distinct(places[np.argsort(-rough.value(places, np.zeros(len(places))))])
    regular = [rest for rest in known if rest.stability == "stable" and not rest.on_boundary]
    best = max((rest.log_likelihood for rest in regular), default=-np.inf)
    # The barrier holds a point below its top by its weight for each constraint; this is far more.
    margin = 1e4 * LIGHT * problem.data.size * (small is problem)
    new = [
        place
        for place, point in zip(places, rough.box.point(places), strict=True)
        if problem.log_likelihood(point) > best - margin
        and not any(same_place(problem, point, rest.point, 1e-4) for rest in regular)
    ]
    if not new:
        return []
    starts = fine.arithmetic.array(new[: 4 * MOST_REFINED])
    heights = exact.value(starts, np.zeros(len(starts))).astype(float)
    order = np.argsort(-heights)[: MOST_REFINED if fine is not problem else 2]
    starts = starts[order[heights[order] >= heights.max() - 1e4 * LIGHT]]
    ascent = exact.ascend(starts, LIGHT, LIGHTEST_IN_FLOATS if fine is problem else LIGHTEST, 120)
    return [_limit(exact, *way) for way in zip(ascent.places, ascent.earlier, starts, strict=True)]


def _starts(barrier: Barrier, known: Sequence[Rest], hints: Floats) -> Floats:
    model, random = barrier.problem.model, np.random.default_rng(0)
    size, few = len(model.parameters), 3 if model.data.values.size + model.data.censored.size else 1
    given = np.array([model.inside, *(rest.point for rest in known[:6]), *hints], float)
    given = barrier.box.place(given)
    # Half lie evenly over the box, and half crowd its faces, edges and corners.
    spreads = np.resize([1.7, 5], SAMPLES // few)[:, None]
    samples = 1 / (1 + np.exp(spreads * random.standard_normal((len(spreads), size))))
    places = given[0] + (1 - 1e-5) * (np.vstack([given, samples]) - given[0])
    for _ in range(40):
        outside = ~(barrier.joint_room(places) > 0).all(-1)
        if not outside.any():
            break
        places[outside] = given[0] + 0.8 * (places[outside] - given[0])
    heights = barrier.value(places, np.zeros(len(places)))
    hinted = len(given) - len(hints)
    chosen = np.unique(
        [
            *range(hinted),
            *(hinted + np.argsort(-heights[hinted : len(given)])[:8]),
            *np.argsort(-heights)[: CLIMBS // 3 // few],
            *range(len(given), len(given) + CLIMBS // few),
        ]
    )
    return places[chosen[np.isfinite(heights[chosen])]]


def _distinct(places: Floats) -> Floats:
    close = abs(places[:, None] - places).max(-1) < 1e-3
    return places[~np.tril(close, -1).any(-1)]


def _limit(barrier: Barrier, place: Numbers, earlier: Numbers, start: Numbers) -> Candidate:
    """What is still shrinking as the barrier vanishes is 0 in the limit."""
    problem, box = barrier.problem, barrier.box
    point, before = box.point(place), box.point(earlier)
    height, upper = problem.log_likelihood(point), place > 0.5
    gap, gap_before = (np.where(upper, 1 - u, u) for u in (place, earlier))
    ending = (gap < 0.95 * gap_before).astype(bool)
    closer = np.where(ending, np.where(upper, 1 - gap / 100, gap / 100), place)
    if not problem.log_likelihood(box.point(closer)) >= height - resolution(problem, height):
        ending &= (gap < 1e-9).astype(bool)
    low, high = problem.model.bounds
    at = np.where(ending, np.where(upper, high, low), point.astype(float))
    at[abs(at) < problem.units * (1e-20 if point.dtype == object else 1e-13)] = 0

    def vanishes(now: Numbers, then: Numbers) -> bool:
        return bool(((now < 0.5 * then) & (now < 1e-5)).any())

    pole = vanishes(problem.divisors(point), problem.divisors(before))
    walled = vanishes(barrier.joint_room(place), barrier.joint_room(earlier))
    attained = has_meaning(problem.in_floats, at) and not pole
    path = [before.astype(float), box.point(start).astype(float)]
    return Candidate(at, point, height, attained, bool(ending.any()) or walled, path)
