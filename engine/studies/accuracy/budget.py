"""Iteration, rounding and sampling error at one sample size."""

from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.em.driver import run_em
from engine.studies.accuracy.crew import Crew, silently
from engine.studies.accuracy.fitting import fitting, own_data
from engine.studies.accuracy.plans import MOST_ITERATIONS
from engine.studies.accuracy.records import Budget, Outlook, Plan
from engine.studies.accuracy.rounded import rounded_data, sweep_rounded
from engine.studies.accuracy.sampled import sweep_sampled
from engine.studies.accuracy.truth import Truth
from engine.symbolic.numeric.model import Data, NumericModel
from engine.symbolic.results import Convergence
from engine.work import Work

# Errors add in squares, so a tenth of the sampling error adds half a percent to it.
NEGLIGIBLE = 0.1
# Rounding error can vanish at one n by luck; its worst over this many sizes is shown.
NEIGHBOURS = 21
MOST_SAMPLES = 1000
MOST_DRAWS = 500_000
RUN_TOLERANCE = 1e-10
MOST_BITS = 30


def budgeting(truth: Truth, outlook: Outlook, plan: Plan, crew: Crew) -> Work[Budget]:
    """Rounding and sampling errors are those of the limit, whatever the plan's iterations."""
    n = np.array([plan.at])
    affordable = MOST_SAMPLES if truth.outcomes.countable else max(MOST_DRAWS // plan.at, 30)
    limit = replace(plan, iterations=None, samples=min(plan.samples, MOST_SAMPLES, affordable))
    near = np.arange(plan.at, plan.at + NEIGHBOURS)
    rounded = yield from silently(sweep_rounded(truth, outlook, near, None, crew))
    sampled = yield from silently(sweep_sampled(truth, outlook, n, limit, crew))
    iterates, end = yield from _run(truth.model, rounded_data(truth, n), truth.scale)
    errors = abs(truth.swaps.relabelled(iterates)[0] - truth.swaps.relabelled(end[None])[0])
    rounding = np.fmax.reduce(abs(rounded.estimates - truth.point))
    return budget(plan.at, errors, rounding, sampled.rmse[0])


def budget(n: int, iteration: Floats, rounding: Floats, sampling: Floats) -> Budget:
    still_to_come = np.maximum.accumulate(iteration[::-1])[::-1]
    negligible = still_to_come <= NEGLIGIBLE * sampling
    enough = np.where(negligible.any(0), negligible.argmax(0), -1)
    return Budget(n, iteration, rounding, sampling, enough)


def measuring_convergence(truth: Truth) -> Work[Convergence]:
    """From a run on the model's own data; a derivation knows it to more bits."""
    iterates, limit = yield from _run(truth.model, own_data(truth.model), truth.scale)
    return convergence(abs(iterates - limit).max(-1))


def convergence(errors: Floats, most_bits: int = MOST_BITS) -> Convergence:
    """From the error after 0, 1, … steps, as far as floats can tell it."""
    with np.errstate(divide="ignore"):
        bits = -np.log2(errors)
    lasting = np.minimum.accumulate(bits[::-1])[::-1]
    iterations = np.searchsorted(lasting, np.arange(most_bits + 1))
    known = bits[: iterations[-1] + 1]
    return Convergence(
        tuple(known.tolist()), tuple(iterations[iterations < len(bits)].tolist()), False
    )


def _run(model: NumericModel, batch: Data, scale: Floats) -> Work[tuple[Floats, Floats]]:
    """The plain iterates on a batch's one data set, and their limit."""
    problem = model.problem(batch.select(0))
    iterates = problem.start[None]
    for trace in run_em(problem, problem.start, None, False, RUN_TOLERANCE, MOST_ITERATIONS):
        iterates = trace.iterates
        yield
    (limit,) = (yield from fitting(model, batch, scale, starts=iterates[-1:])).points
    return iterates, limit
