"""Where EM is heading: Newton's method on M(θ) = θ, and runs that are taken all the way."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.loop import Runs, epsilon, quietly
from engine.em.problem import BoundedProblem, Numbers
from engine.work import Work

# A step stops this much short of the boundary, where parameters can lose their meaning.
MARGIN = 1e-6
LIMIT_TOLERANCE = 1e-11
# Plain steps choose the basin, as in a single run; leaps only shorten the way down it.
PLAIN_STEPS = 24
ROUNDS = 12
CYCLES_A_ROUND = 12
NEWTON_STEPS_A_ROUND = 12
# In floats, differences give the map's derivative no closer than this, and a double root no
# closer than ACCEPTED_ERROR.
RATE_ERROR = 1e-4
ACCEPTED_ERROR = 1e-7


@dataclass(frozen=True)
class FixedPoints:
    """One a row. `errors` are relative to the problem's scale, and infinite where unknown.

    `slopes` (runs, parameters, parameters) is the EM map's derivative, in units of that scale.
    """

    points: Numbers
    errors: Floats
    slopes: Floats

    @property
    def rates(self) -> Floats:
        return abs(np.linalg.eigvals(self.slopes)).max(-1)


@dataclass(frozen=True)
class Limits:
    """`points` are NaN where the fit degenerated. The `unsettled` were still creeping on."""

    points: Floats
    unsettled: Bools


def limits(
    problem: BoundedProblem,
    starts: Floats,
    tolerance: float = LIMIT_TOLERANCE,
    plain_steps: int = PLAIN_STEPS,
    rounds: int = ROUNDS,
) -> Work[Limits]:
    """Where EM goes from each start. Newton's method finishes what SQUAREM is slow on."""
    runs = Runs(problem, starts, tolerance)
    finished = np.full(starts.shape, np.nan)
    yield from runs.plain(plain_steps)
    for _ in range(rounds):
        yield from runs.accelerated(CYCLES_A_ROUND)
        if not len(runs.going):
            break
        left = cast(BoundedProblem, runs.problem)
        found = yield from newton(left, runs.current, tolerance, NEWTON_STEPS_A_ROUND)
        # Newton's method is drawn to saddles too, and to points that EM has already climbed past.
        arrived = (found.errors < ACCEPTED_ERROR) & (found.rates < 1 + RATE_ERROR)
        arrived &= is_uphill(left, runs.current, found.points)
        finished[runs.going[arrived]] = found.points[arrived]
        runs.stop(arrived)
    points = np.where(np.isnan(finished), runs.points, finished)
    points[runs.degenerate] = np.nan
    return Limits(points, np.isin(np.arange(len(starts)), runs.going))


@quietly
def is_uphill(
    problem: BoundedProblem, before: Numbers, after: Numbers, slack: float = 0.0
) -> Bools:
    """Whether each point of `after` is at least as likely as its `before`, up to rounding."""
    low, high = problem.log_likelihood(np.stack([before, after]))
    return np.asarray(high >= low - max(64 * epsilon(after), slack) * (1 + abs(low)), bool)


def newton(
    problem: BoundedProblem, points: Numbers, tolerance: float, most_steps: int
) -> Work[FixedPoints]:
    """The fixed point next to each row of `points`, be it a maximum or a saddle."""
    count, size = points.shape
    points, live = points.copy(), np.arange(count)
    errors, slopes = np.full(count, np.inf), np.zeros((count, size, size))
    lengths, ratios = np.full(count, np.inf), np.zeros(count)
    for taken in range(most_steps + 1):
        step, slopes[live], errors[live] = _newton_step(problem, points[live])
        yield
        if taken == most_steps:
            break
        with np.errstate(all="ignore"):
            length = abs(step).max(-1)
            ratio = length / lengths[live]
            # At a multiple root the steps shrink by a steady ratio, so their sum is taken at once.
            steady = (abs(ratio - ratios[live]) < 0.01) & (ratio > 0.45) & (ratio < 0.85)
            boost = np.where(steady, np.round(1 / (1 - ratio)), 1)
        points[live] = _moved(problem, points[live], step * boost[:, None])
        lengths[live], ratios[live] = length, ratio
        going = (errors[live] > tolerance) & np.isfinite(errors[live])
        if not going.any():
            break
        if not going.all():
            live, problem = live[going], problem.select(going)
    return FixedPoints(points, errors, slopes)


@quietly
def _newton_step(problem: BoundedProblem, points: Numbers) -> tuple[Floats, Floats, Floats]:
    """The step, the map's derivative, and the error that the step stands for."""
    size = points.shape[-1]
    scale = np.broadcast_to(problem.scale(points), points.shape)
    # Beside a large offset, a nudge must be larger to survive rounding.
    nudges = (epsilon(points) * np.maximum(abs(points.astype(float)) / scale, 1)) ** 0.45
    offsets = np.eye(size)[:, None, :] * (nudges * scale)
    signs = np.where(problem.is_valid(points + offsets), 1, -1) * np.ones((size, len(points)))
    probes = np.concatenate([points[None], points + offsets * signs[..., None]])
    moves = problem.update(probes) - probes
    changes = (moves[1:] - moves[0]).astype(float) / scale
    system = (changes / (signs * nudges.T)[..., None]).transpose(1, 2, 0)
    system[~np.isfinite(system).all((1, 2))] = -np.eye(size)
    # Along a ridge of fixed points there is nothing to solve for.
    inverse = np.linalg.pinv(system, 1e-14 if points.dtype == object else 1e-7)
    residual = moves[0].astype(float) / scale
    step = -(inverse @ residual[..., None])[..., 0]
    # On the way to infinity the derivative is 1 and no step is found, but EM still moves.
    errors = np.maximum(abs(step), abs(residual) / 2).max(-1)
    return step * scale, system + np.eye(size), np.where(np.isnan(errors), np.inf, errors)


@quietly
def _moved(problem: BoundedProblem, points: Numbers, step: Floats) -> Numbers:
    """One EM step from as far along `step` as the valid range allows."""
    step = np.nan_to_num(step)
    before = np.maximum(problem.room(points).astype(float), 0)
    after = problem.room(points + step).astype(float)
    blocked = (after < MARGIN * before) & (before > 0)
    reach = np.where(blocked, (1 - MARGIN) * before / (before - after), 1).min(-1, initial=1)
    landed = problem.clipped(points + step * reach[:, None])
    valid = np.broadcast_to(problem.is_valid(landed), len(points))
    return problem.update(np.where(valid[:, None], landed, points))
