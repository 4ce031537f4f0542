"""The other fixed points and maxima, from many seeded starts at once."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.em.limit import limits, newton
from engine.em.loop import quietly
from engine.symbolic.analysis import rough
from engine.symbolic.analysis.limit import described, same_place, settled
from engine.symbolic.analysis.rest import Rest
from engine.symbolic.numeric.exact import ExactProblem
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.statements import StatementProblem
from engine.work import finish

STARTS = 48
ROUNDS = 4
MOST_ROWS = 600
MOST_FOR_SADDLES = 4
# Numerical M-steps that stop this early still rise, so EM keeps its fixed points.
REACH = 16


@dataclass(frozen=True)
class Found:
    """A fixed point, and from how many of the starts EM reached it."""

    rest: Rest
    starts: int = 0


@quietly
def search(problem: ModelProblem, limit: Rest | None) -> list[Found]:
    """Highest first. `limit`, where EM goes from the model's own start, is always among them."""
    if isinstance(problem, StatementProblem):
        return [Found(rest, 1) for rest in rough.maxima(problem, limit)]
    assert isinstance(problem, ExactProblem)
    random = np.random.default_rng(0)
    small = thinned(problem)
    centre = np.array(problem.model.inside, float)
    guesses = small.guesses(random, STARTS // 2)
    starts = np.vstack([guesses, random_points(small, centre, random, STARTS - len(guesses))])
    found = [Found(limit)] if limit else []
    costly = any(block.method == "numerical" for block in problem.model.maximisations)
    quick = ExactProblem(small.model, small.data, small.arithmetic, REACH)
    reached = finish(limits(quick, starts, 1e-10, plain_steps=0, rounds=2 if costly else ROUNDS))
    for point in _sound(small, reached.points[~reached.unsettled]):
        _record(small, found, point, 1)
    # A run that has not arrived matters only if it is already as high as any that has.
    creeping = _sound(small, reached.points[reached.unsettled])
    for point in sorted(creeping, key=lambda point: -small.log_likelihood(point))[:2]:
        highest = max((small.log_likelihood(f.rest.point) for f in found), default=-np.inf)
        if small.log_likelihood(point) > highest and (rest := settled(small, point)):
            _record(small, found, rest.point, 1)
    if small is not problem:
        found = _on_all_data(problem, found, limit)
    elif len(centre) <= MOST_FOR_SADDLES:
        others = finish(newton(problem, starts[::2], 1e-10, 16))
        for point in _sound(problem, others.points[others.errors < 1e-9]):
            _record(problem, found, point, 0)
    fine = problem.finest()
    found = [one if one.rest is limit else _remeasured(fine, one) for one in found]
    return sorted(found, key=lambda one: -one.rest.log_likelihood)


def start_count(problem: ModelProblem) -> int:
    return rough.starts_for(problem) if isinstance(problem, StatementProblem) else STARTS


def _remeasured(fine: ExactProblem, one: Found) -> Found:
    """With a log-likelihood accurate enough to tell a tie, which floats may not give."""
    height = float(fine.log_likelihood(fine.arithmetic.array(one.rest.fine)))
    return (
        replace(one, rest=replace(one.rest, log_likelihood=height)) if np.isfinite(height) else one
    )


@quietly
def random_points(
    problem: ModelProblem, centre: Floats, random: np.random.Generator, count: int
) -> Floats:
    """Points spread over the valid range; where that is unbounded, around `centre`."""
    low, high = problem.model.bounds
    shape = count * 20, len(centre)
    normal = random.standard_normal(shape)
    points = np.select(
        [np.isfinite(high - low), np.isfinite(low), np.isfinite(high)],
        [
            low + (high - low) * random.random(shape),
            low + (centre - low) * np.exp(1.5 * normal),
            high - (high - centre) * np.exp(1.5 * normal),
        ],
        centre + problem.units * normal,
    )
    # A joint constraint can leave little of the box: points outside are drawn towards the centre.
    for _ in range(60):
        valid = np.isfinite(problem.log_likelihood(points))
        if valid.sum() >= count:
            break
        points[~valid] = centre + 0.7 * (points[~valid] - centre)
    return points[valid][:count]


def _sound(problem: ExactProblem, points: Floats) -> Floats:
    return points[np.isfinite(problem.log_likelihood(points)) & ~problem.has_collapsed(points)]


def _record(problem: ExactProblem, found: list[Found], point: Floats, starts: int) -> None:
    height, following = problem.log_likelihood(np.stack([point, problem.update(point)]))
    # Next to an end where the likelihood vanishes, the steps are tiny but the climb is not.
    if not np.isclose(height, following, 1e-9, 1e-9):
        return
    for index, known in enumerate(found):
        flat = bool((abs(known.rest.moduli - 1) < 1e-5).any())
        on_its_ridge = flat and np.isclose(height, known.rest.log_likelihood, 1e-8, 1e-8)
        if on_its_ridge or same_place(problem, point, known.rest.point, 1e-5):
            found[index] = replace(known, starts=known.starts + starts)
            return
    found.append(Found(described(problem, point), starts))


def thinned(problem: ExactProblem) -> ExactProblem:
    """The problem on evenly spaced quantiles of its data, if they are many."""
    data = problem.data
    if data.values.size + data.censored.size <= MOST_ROWS:
        return problem

    def quantiles(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
        if len(values) <= MOST_ROWS // 2:
            return values, counts
        share = counts.sum() / (MOST_ROWS // 2)
        ranks = (np.arange(MOST_ROWS // 2) + 0.5) * share
        kept, times = np.unique(values[np.searchsorted(counts.cumsum(), ranks)], return_counts=True)
        return kept, times * share

    values, counts = quantiles(data.values, data.counts)
    censored = quantiles(data.censored, data.censored_counts)
    return problem.on(Data(counts, values, *censored))


def _on_all_data(problem: ExactProblem, thin: list[Found], limit: Rest | None) -> list[Found]:
    found = [Found(limit)] if limit else []
    others = [one for one in thin if one.starts and one.rest.stability == "stable"]
    others.sort(key=lambda one: -problem.log_likelihood(one.rest.point))
    for one in others[:3]:
        if rest := settled(problem, one.rest.point):
            _record(problem, found, rest.point, one.starts)
    return found
