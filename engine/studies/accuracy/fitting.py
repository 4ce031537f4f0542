"""EM from the model's start on a whole batch of data sets at once."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.em.acceleration import STEP_GROWTH
from engine.symbolic.numeric.model import Data, NumericModel
from engine.symbolic.numeric.problem import ModelProblem, quietly
from engine.symbolic.numeric.stability import room
from engine.work import Work

TOLERANCE = 1e-11
NOISE = 4 * np.finfo(float).eps
MOST_CYCLES = 150
FLAT = 1e-10


@dataclass(frozen=True)
class Fits:
    """`points` are NaN where the fit degenerated. The `unsettled` were still creeping on."""

    points: Floats
    unsettled: Bools


def fitting(
    model: NumericModel,
    data: Data,
    scale: Floats,
    iterations: int | None = None,
    starts: Floats | None = None,
) -> Work[Fits]:
    """The iterate after so many plain steps, or else the limit, to 1e-11 of each `scale`."""
    problem = model.problem(data)
    points = np.tile(problem.start, (len(data.counts), 1)) if starts is None else starts
    unsettled = np.zeros(len(points), bool)
    if iterations is None:
        points, unsettled = yield from _limits(problem, points, scale)
    for _ in range(iterations or 0):
        points, before = problem.update(points), points
        if np.array_equal(points, before, equal_nan=True):
            break
        yield
    sound = np.isfinite(points).all(-1) & ~problem.has_collapsed(points)
    return Fits(np.where(sound[:, None], points, np.nan), unsettled & sound)


def own_data(model: NumericModel) -> Data:
    """The model's data as a batch of one."""
    data = model.data
    return Data(data.counts[None], data.values, data.censored, data.censored_counts[None])


def is_cheap(model: NumericModel) -> bool:
    """Whether an EM step is a handful of arithmetic operations."""
    small = model.kind == "cells" and len(model.statistics) * len(model.parameters) <= 16
    return small and all(block.method == "closed" for block in model.blocks)


def _limits(problem: ModelProblem, points: Floats, scale: Floats) -> Work[tuple[Floats, Bools]]:
    """Plain steps choose the basin, as in a single run; leaps then shorten the way down it."""
    plain_cycles = 12 if is_cheap(problem.model) else 4
    found = points.copy()
    live: Ints = np.arange(len(points))
    longest, slowest = np.ones(len(points)), np.ones(len(points))
    for cycle in range(MOST_CYCLES):
        once = problem.update(points)
        yield
        twice = problem.update(once)
        units = np.maximum(abs(twice), scale)
        done = _has_settled(_size(once - points, units), _size(twice - once, units), slowest)
        following = twice
        if cycle >= plain_cycles:
            yield
            leaps, lengths = _squarem(points, once, twice, units, longest)
            newton, gain = _newton(problem, twice)
            yield
            following, by_newton, accepted = _best(problem, twice, leaps, newton, gain)
            following[done] = twice[done]
            done |= by_newton & (_size(following - twice, units) < TOLERANCE)
            widened = np.where(lengths == longest, longest * STEP_GROWTH, longest)
            longest = np.where(accepted, widened, np.maximum(1, lengths / STEP_GROWTH))
            slowest = np.where(accepted, np.maximum(slowest, lengths), slowest)
        found[live] = points = following
        if done.any():
            live, points = live[~done], points[~done]
            longest, slowest = longest[~done], slowest[~done]
            if not len(live):
                break
            problem = problem.model.problem(problem.data.select(~done))
        yield
    return found, np.isin(np.arange(len(found)), live)


@quietly
def _size(change: Floats, units: Floats) -> Floats:
    return np.maximum.reduce(list((abs(change) / units).T))


@quietly
def _has_settled(first: Floats, second: Floats, slowest: Floats) -> Bools:
    """By the error that remains if the steps keep shrinking as they do; or for lack of a step."""
    shrinking = (second < first) & (second * second < TOLERANCE * (first - second))
    return ~(second > NOISE) | (shrinking & (second * slowest < TOLERANCE))


@quietly
def _squarem(
    start: Floats, once: Floats, twice: Floats, units: Floats, longest: Floats
) -> tuple[Floats, Floats]:
    """Each row's leap along its two steps, and its length; see `engine.em.acceleration`."""
    step = once - start
    bend = twice - once - step
    ratio = np.linalg.norm(step / units, axis=-1) / np.linalg.norm(bend / units, axis=-1)
    lengths = np.fmin(np.maximum(ratio, 1), longest)
    return start + lengths[:, None] * (2 * step + lengths[:, None] * bend), lengths


@quietly
def _newton(problem: ModelProblem, points: Floats) -> tuple[Floats, Floats]:
    """Newton's point and the gain it promises; NaN unless near a maximum and off the boundary."""
    inverse, regular = inverse_information(problem.observed_information(points))
    score = problem.score(points)
    step = (inverse @ score[..., None])[..., 0]
    gain = (step * score).sum(-1) / 2
    near = regular.all(-1) & (gain < 1) & (room(problem, points) > 0).all(-1)
    # A maximum exactly on the boundary is overshot by a hair.
    step[~problem.is_valid(points + step)] *= 15 / 16
    return np.where(near[:, None], points + step, np.nan), gain


@quietly
def _best(
    problem: ModelProblem, plain: Floats, leaps: Floats, newton: Floats, gain: Floats
) -> tuple[Floats, Bools, Bools]:
    """Newton's point if it gains what it promised, else the leap unless it loses, else `plain`."""
    height = problem.log_likelihood(plain)
    noise = 8 * NOISE * abs(height)
    by_newton = abs(problem.log_likelihood(newton) - height - gain) <= gain / 4 + noise
    # A leap onto the boundary could never leave it, so there must be room beyond the landing.
    roomy = problem.is_valid(leaps + (leaps - plain) / 1024)
    landed = problem.update(np.where(roomy[..., None], leaps, plain))
    kept = problem.log_likelihood(landed) >= height - noise
    best = np.where(by_newton[:, None], newton, np.where(kept[:, None], landed, plain))
    return best, by_newton, kept & roomy


@quietly
def inverse_information(information: Floats) -> tuple[Floats, Bools]:
    """Pseudo-inverses, and for each parameter whether its entry there is a variance.

    It is not if the parameter moves along a flat direction, or if the point is no maximum.
    """
    information = np.where(np.isfinite(information).all((-2, -1), keepdims=True), information, 0)
    diagonal = abs(information.diagonal(0, -2, -1))
    scale = np.where(diagonal > 0, diagonal, 1) ** -0.5
    curvatures, axes = np.linalg.eigh(information * scale[..., None] * scale[..., None, :])
    curved = curvatures[..., None, :] > FLAT
    regular = ((axes**2 * ~curved).sum(-1) < 1e-8) & (curvatures[..., :1] > -1e-6)
    roots = scale[..., None] * axes * np.where(curved, abs(curvatures[..., None, :]) ** -0.5, 0)
    return roots @ roots.mT, regular


def standard_errors(information: Floats) -> Floats:
    """NaN where there is none."""
    inverse, regular = inverse_information(information)
    return np.where(regular, np.sqrt(inverse.diagonal(0, -2, -1)), np.nan)
