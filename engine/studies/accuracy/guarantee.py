"""For a typed model, the sample size from which a margin is met at every larger size too.

An estimate from counts moves in jumps, so its chance of meeting a margin saws up and down with n.
Counting an estimate within one jump of the margin as partly a miss gives a smooth curve under the
teeth. Once that curve passes the level, every larger n does. If the data sets can be enumerated,
the sizes below that point are then tried one by one, down to the first that fails.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from engine.arrays import Floats
from engine.em.information import inverse_information
from engine.intervals import normal_quantile, wilson
from engine.studies.accuracy.model_truth import ModelTruth
from engine.studies.accuracy.needed import CHECK_FACTOR, by_bound, unchecked
from engine.studies.accuracy.plans import round_up
from engine.studies.accuracy.records import Needed, Outlook, Plan
from engine.studies.accuracy.sampled import is_within
from engine.studies.accuracy.truth import Estimates
from engine.work import Work, silently
from engine.work.processes import ProcessPool
from engine.work.replicates import random_stream, summarised

# A simulated answer is too small by chance in one case of 1,000.
CERTAINTY = normal_quantile(0.998)
FEWEST_SAMPLES, USUAL_SAMPLES = 400, 2_000
MOST_DRAWS = 2_000_000
LARGEST_COUNTED, LARGEST_DRAWN = 10_000_000, 10_000
# Jumps are measured on a few data sets, and may be longer on others.
JUMP_ALLOWANCE = 1.1
# Scanning may fit this many times as many data sets as one size may have.
SCAN_FACTOR = 5


@dataclass(frozen=True)
class _Trial:
    """One parameter's errors at size n, which lie about `centre` and move by up to `jump`."""

    n: int
    errors: Floats
    weights: Floats
    exact: bool
    centre: float
    jump: float
    plan: Plan

    @property
    def share(self) -> float:
        missed = self.weights @ ~is_within(self.errors, self.plan.margin)
        return max(1 - float(missed) / (1 if self.exact else len(self.errors)), 0)

    def size_needed(self, z: float) -> int:
        """If errors shrink as 1/√n, the least size that meets the goal by z standard errors."""
        allowed = 1 - self.plan.level
        return bisect_left(range(10**12), True, 1, key=lambda n: self._missed(n, z) <= allowed)

    def _missed(self, n: int, z: float) -> float:
        errors = self.centre + (self.errors - self.centre) * math.sqrt(self.n / n)
        jump = max(self.jump * self.n / n, 1e-9 * self.plan.margin)
        missed = self.weights * np.fmin(1 + (abs(errors) - self.plan.margin) / jump, 1).clip(0)
        if self.exact:
            return float(missed.sum())
        share, variance = min(float(missed.mean()), 1), float(missed.var())
        # As many plain draws would give the share this precisely.
        draws = len(missed) * (share * (1 - share) / variance if variance and share < 1 else 1)
        return float(wilson(share * draws, draws, abs(z))[z > 0])


def guaranteeing(
    truth: ModelTruth, outlook: Outlook, plan: Plan, pool: ProcessPool
) -> Work[Needed]:
    promised = by_bound(outlook, plan)
    largest = LARGEST_COUNTED if truth.outcomes.countable else LARGEST_DRAWN
    if promised.settled or (promised.n or 0) > largest:
        return unchecked(promised)
    too_few, enough, n = 0, None, promised.n or 10
    for attempt in count():
        trial = yield from _trying(truth, outlook, plan, n, pool)
        size = trial.size_needed(CERTAINTY)
        too_few, enough = (too_few, trial) if size <= n else (n, enough)
        # Aiming a little high spares a second try; a simulated size is no more precise anyway.
        slack = 1.005 if trial.exact else 1 + 5 / math.sqrt(len(trial.errors))
        if enough and enough.n <= 1 + slack * max(too_few, size * (enough is trial)):
            break
        if too_few >= largest:
            return Needed(n, "beyond", promised.n, trial.share)
        least_step = 0.002 * 2**attempt
        aim = size * (1 + slack) / 2
        n = int(np.clip(aim, max(n // 8, too_few * (1 + least_step) + 1), min(8 * n, largest)))
        if enough and n >= enough.n:
            n = (too_few + enough.n) // 2
    assert enough
    if enough.exact:
        return (yield from _scanning_down(truth, enough, promised))
    n = round_up(enough.n)
    least = min(replace(enough, jump=0).size_needed(-CERTAINTY), n)
    interval = (least, n) if promised.n else None
    return Needed(n, "simulated", promised.n, samples=len(enough.errors), interval=interval)


def _trying(
    truth: ModelTruth, outlook: Outlook, plan: Plan, n: int, pool: ProcessPool
) -> Work[_Trial]:
    index, typical = plan.parameter, [n * truth.outcomes.chances]
    if exact := truth.is_enumerable(n):
        tallies, weights = truth.outcomes.every_set(n)
        found = yield from truth.fitting_all(tallies, weights, plan.iterations)
        # Jumps can be longer about the margin, so the likeliest miss on each side is tried too.
        misses = [side * found.errors[:, index] > plan.margin for side in (1, -1)]
        typical += [tallies[(weights * missed).argmax()] for missed in misses if missed.any()]
    else:
        tasks = _sampling_tasks(truth, _sources(truth, outlook, plan, n), plan, n)
        found = Estimates.joined((yield from silently(summarised(tasks, list, pool))))
    jump = JUMP_ALLOWANCE * (yield from _measuring_jump(truth, plan, n, np.array(typical)))
    centre = float((outlook.unlimited - outlook.truth)[index])
    # Towards an end of the range that lies within the margin, no estimate can miss.
    low, high = is_within(np.array(truth.model.bounds)[:, index] - truth.point[index], plan.margin)
    errors = found.errors[:, index].clip(0 if low else -np.inf, 0 if high else np.inf)
    return _Trial(n, errors, found.weights, exact, centre, jump, plan)


def _measuring_jump(truth: ModelTruth, plan: Plan, n: int, tallies: Floats) -> Work[float]:
    """The widest gap between the estimates that one more observation can make of a data set."""
    if not truth.outcomes.countable:
        return 0.0
    chances = truth.outcomes.chances
    extended = np.concatenate(tallies[:, None] + np.eye(len(chances))[chances * n > 1e-3])
    found = yield from truth.fitting_all(extended, np.ones(len(extended)), plan.iterations)
    estimates = np.sort(found.errors[:, plan.parameter].reshape(len(tallies), -1))
    return float(np.fmax.reduce(np.diff(estimates), None, initial=0)) * (n + 1) / n


def _sources(truth: ModelTruth, outlook: Outlook, plan: Plan, n: int) -> Floats:
    """The truth, and the nearest points on either side whose estimates fall about the margin.

    Drawing from these too (importance sampling) measures the misses with a sixth of the variance.
    """
    index, problem = plan.parameter, truth.model.problem()
    if not (deviation := outlook.deviations[index]) > 0:
        return truth.point[None]
    along = inverse_information(problem.fisher_information(truth.point))[0][index]
    shift = along * normal_quantile(plan.level) / (deviation * math.sqrt(n))
    points = truth.point + np.outer([1, -1], shift)
    return np.vstack([truth.point, points[problem.is_valid(points + (points - truth.point) / 8)]])


def _sampling_tasks(
    truth: ModelTruth, sources: Floats, plan: Plan, n: int
) -> Iterator[Callable[[], Work[Estimates]]]:
    samples = min(max(CHECK_FACTOR * plan.samples, USUAL_SAMPLES), MOST_DRAWS // truth.width(n))
    each, most = math.ceil(max(samples, FEWEST_SAMPLES) / len(sources)), truth.batch_size(n)
    for place in range(len(sources)):
        for first in range(0, each, most):
            random = random_stream(plan.seed, n, first, 1 + place)
            sets = min(most, each - first)
            yield partial(_drawing, truth, sources, place, n, sets, plan.iterations, random)


def _drawing(
    truth: ModelTruth,
    sources: Floats,
    place: int,
    n: int,
    sets: int,
    iterations: int | None,
    random: np.random.Generator,
) -> Work[Estimates]:
    """Draws from one of the sources, weighted as draws from an even mixture of them all."""
    data = truth.model.exact().sample(sources[place], n, random, sets)
    problem = truth.model.problem(data)
    logs = np.array([problem.log_likelihood(np.tile(point, (sets, 1))) for point in sources])
    weights = len(sources) * np.exp(logs[0] - np.logaddexp.reduce(logs))
    return replace((yield from truth.fitting(data, iterations)), weights=weights)


def _scanning_down(truth: ModelTruth, enough: _Trial, promised: Needed) -> Work[Needed]:
    """The least size from which all up to `enough` meet the goal, or as low as can be afforded."""
    plan, sets = enough.plan, len(enough.errors)
    answer = Needed(n := enough.n, "exact", promised.n, enough.share)
    lowest = max(n - SCAN_FACTOR * truth.most_sets // sets, 1)
    stride = max(min(truth.batch_size(n) // sets, 2 * math.isqrt(n)), 1)
    for top in range(n - 1, lowest - 1, -stride):
        sizes = range(top, max(top - stride, lowest - 1), -1)
        every = (truth.outcomes.every_set(size) for size in sizes)
        tallies, weights = map(np.concatenate, zip(*every, strict=True))
        found = yield from truth.fitting_all(tallies, weights, plan.iterations)
        met = weights * is_within(found.errors[:, plan.parameter], plan.margin)
        for size, share in zip(sizes, np.bincount(top - tallies.sum(-1), met), strict=True):
            if share < plan.level:
                return replace(answer, share_before=float(share))
            answer = replace(answer, n=size, share=min(float(share), 1))
    return answer
