"""The true parameters of a typed model, and what follows from them before any sample is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from engine.arrays import Bools, Floats
from engine.errors import InputError
from engine.studies.accuracy.fitting import (
    NOISE,
    Fits,
    fitting,
    inverse_information,
    own_data,
    standard_errors,
)
from engine.studies.accuracy.outcomes import Outcomes
from engine.studies.accuracy.plans import PlanError, read_number
from engine.studies.accuracy.records import Outlook
from engine.studies.accuracy.swaps import Swaps, finding_swaps
from engine.studies.iteration.verdict import counted
from engine.symbolic.numeric.model import Data, NumericModel
from engine.symbolic.numeric.problem import ModelProblem, quietly
from engine.symbolic.numeric.stability import room
from engine.work import Work

MOST_OUTCOMES = 2000
# A limit that is neared sublinearly is known to only half a float's digits.
NEAR_BOUNDARY = 1e-6


@dataclass(frozen=True)
class Truth:
    """A model at known parameters. `scale` is each parameter's natural unit."""

    model: NumericModel
    exactly: tuple[Fraction, ...]
    point: Floats
    scale: Floats
    outcomes: Outcomes
    identified: Bools
    swaps: Swaps

    @property
    def margins(self) -> Floats:
        """For each parameter, 0.05 if it is near 1, and the same digit in other magnitudes."""
        powers = np.floor(np.log10(np.maximum(abs(self.point), self.scale / 4))).astype(int)
        return np.array([float(f"5e{power - 1 - (power >= 0)}") for power in powers])

    def estimating(self, data: Data, iterations: int | None) -> Work[tuple[Fits, Bools]]:
        """The fits of a batch under the truth's labels, and which had to be relabelled."""
        fits = yield from fitting(self.model, data, self.scale, iterations)
        points, swapped = self.swaps.relabelled(fits.points)
        return Fits(points, fits.unsettled), swapped

    @quietly
    def on_boundary(self, points: Floats) -> Bools:
        problem = self.model.problem()
        own = room(problem, self.point)
        touching = room(problem, points) <= NEAR_BOUNDARY * own + NOISE * (own < NOISE)
        return np.asarray(touching.any(-1))


def read_truth(model: NumericModel, texts: Sequence[str]) -> tuple[Fraction, ...]:
    values = []
    ranges = zip(model.parameters, texts, model.low, model.high, strict=True)
    for index, (name, text, low, high) in enumerate(ranges):
        values.append(value := read_number(text, f"The true {name}", "truth", index))
        if (low is not None and value < low) or (high is not None and value > high):
            least, most = (ends[index] for ends in model.bounds)
            message = f"The true {name} = {text.strip()} is outside its valid range"
            raise PlanError(
                f"{message}, {least:g} to {most:g}.".replace("inf.", "∞."), "truth", index
            )
    return tuple(values)


def preparing_truth(model: NumericModel, texts: Sequence[str]) -> Work[Truth]:
    exactly = read_truth(model, texts)
    point, problem = np.array(exactly, float), model.problem()
    if not problem.is_valid(point):
        raise PlanError(
            f"The truth {named(model, point)} is outside the valid range: together these values "
            "make a probability or a weight negative.",
            "truth",
        )
    expected = problem.expected_data(point) if _has_spread(problem, point) else None
    if not (expected and expected.counts.size and abs(expected.size - 1) < 1e-3):
        raise PlanError(
            f"The truth {named(model, point)} gives no distribution to draw from; move it inside "
            "the valid range.",
            "truth",
        )
    discrete = all(support.discrete for support in model.supports)
    outcomes = Outcomes(expected, discrete and len(expected.counts) <= MOST_OUTCOMES)
    yield
    scale, identified = _scale(model, expected, point), _identified(model, point)
    swaps = yield from finding_swaps(model, point, scale, outcomes, bool(identified.all()))
    return Truth(model, exactly, point, scale, outcomes, identified, swaps)


@quietly
def _has_spread(problem: ModelProblem, point: Floats) -> bool:
    """Whether floats can tell apart the values of every continuous component."""
    if problem.model.kind == "cells":
        return True
    means, deviations = problem.formulas.means(point), problem.formulas.deviations(point)
    return all(
        support.discrete or 1e-11 * abs(mean) < deviation < np.inf
        for support, mean, deviation in zip(problem.model.supports, means, deviations, strict=True)
    )


@quietly
def _scale(model: NumericModel, expected: Data, point: Floats) -> Floats:
    """The spread of an estimate from one complete observation, where it has one."""
    spread = model.problem(expected).complete_information(point).diagonal() ** -0.5
    low, high = model.bounds
    spread = np.minimum(spread, high - low)
    return np.where(np.isfinite(spread) & (spread > 0), spread, np.where(point, abs(point), 1))


def _identified(model: NumericModel, point: Floats) -> Bools:
    """Judged at points scattered near the truth, which may itself be a special one."""
    problem, inside = model.problem(), np.array(model.inside, float)
    random = np.random.default_rng(0)
    identified = np.zeros(len(point), bool)
    for jitter in (0.5, 0.3, 0.1, 0.01, 0):
        nearby = (0.9 * point + 0.1 * inside) * (1 + jitter * random.uniform(-1, 1, len(point)))
        if problem.is_valid(nearby):
            identified |= inverse_information(problem.fisher_information(nearby))[1]
        if identified.all():
            break
    return identified


def looking_ahead(truth: Truth, iterations: int | None) -> Work[Outlook]:
    model, point = truth.model, truth.point
    ideal = truth.outcomes.data(truth.outcomes.chances[None])
    fits, _ = yield from truth.estimating(ideal, iterations)
    problem, unlimited = model.problem(), fits.points[0]
    on_boundary = bool(truth.on_boundary(point))
    deviations = standard_errors(problem.fisher_information(point))
    deviations[on_boundary | ~truth.identified] = np.nan

    def listed(chosen: Bools) -> str:
        return ", ".join(np.array(model.parameters)[chosen])

    notes = []
    arrived = abs(unlimited - point) < 1e-3 * truth.scale
    if not truth.identified.all():
        luck = " Errors look small only because this start happens to lead to this truth."
        notes.append(
            f"The data cannot identify {listed(~truth.identified)}: other values fit equally "
            "well, so the estimate depends on EM's start and more data do not help."
            + luck
            * bool(arrived.all())
        )
    if on_boundary:
        notes.append("The truth is on the boundary, where the Cramér–Rao bound does not apply.")
    elif (singular := np.isnan(deviations) & truth.identified).any():
        notes.append(
            f"At this truth the data hold next to no information on {listed(singular)}, so there "
            "is no Cramér–Rao bound and the error falls more slowly than 1/√n, if at all."
        )
    if (~arrived & truth.identified).any():
        reaches = "goes from its start to" if iterations is None else "only gets as far as"
        steps = "" if iterations is None else f" in {counted(iterations, 'iteration')}"
        notes.append(f"Even with endless data, EM {reaches} {named(model, unlimited)}{steps}.")
    if len(truth.swaps.twins):
        notes.append(
            f"Swapped labels ({named(model, truth.swaps.twins[0])}) fit equally well, so each "
            "estimate is given the labels nearest the truth."
        )
    if len(truth.swaps.rivals):
        notes.append(
            f"{named(model, truth.swaps.rivals[0])} gives the same data as the truth; estimates "
            "that land there count as errors."
        )
    return Outlook(point, unlimited, deviations, truth.identified, truth.margins, tuple(notes))


def estimating_truth(model: NumericModel) -> Work[tuple[str, ...]]:
    """Where EM goes on the model's own data, as a truth to start from."""
    problem = model.problem()
    first = abs(problem.update(problem.start))
    scale = np.where((first > 0) & (first < 1), first, 1)
    (point,) = (yield from fitting(model, own_data(model), scale)).points
    if not np.isfinite(point).all():
        return as_typed(model, problem.start.tolist())
    return as_typed(model, np.where(abs(point) < 1e-9 * scale, 0, point).tolist())


def as_typed(model: NumericModel, point: Sequence[float]) -> tuple[str, ...]:
    """Four significant digits, or as many more as it takes to stay valid and as likely."""
    problem = model.problem()
    least = problem.log_likelihood(np.array(point)) - 1e-3 - 1e-6 * model.data.size
    for digits in range(4, 18):
        texts = tuple(f"{value + 0.0:.{digits}g}" for value in point)
        try:
            rounded = np.array(read_truth(model, texts), float)
        except InputError:
            continue
        if problem.is_valid(rounded) and not problem.log_likelihood(rounded) < least:
            return texts
    # Only a fraction can stand exactly on a bound such as 1/3.
    return tuple(str(Fraction(value).limit_denominator(10**6)) for value in point)


def named(model: NumericModel, point: Floats) -> str:
    pairs = zip(model.parameters, point, strict=True)
    return ", ".join(f"{name} = {value:.4g}" for name, value in pairs)
