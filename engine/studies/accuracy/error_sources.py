"""Iteration, rounding and sampling error at one sample size, and the bits that iterations gain."""

from dataclasses import replace

import numpy as np

from engine.studies.accuracy.model_truth import ModelTruth
from engine.studies.accuracy.records import ErrorSources, Outlook, Plan
from engine.studies.accuracy.rounded import sweep_rounded
from engine.studies.accuracy.sampled import sweep_sampled
from engine.studies.accuracy.truth import Truth
from engine.symbolic.results import Convergence
from engine.work import Work, silently
from engine.work.processes import ProcessPool
from engine.work.replicates import random_stream

# Errors add in squares, so a tenth of the sampling error adds half a percent to it.
NEGLIGIBLE = 0.1
# Rounding error can vanish at one n by luck; its worst over this many sizes is shown.
NEIGHBOURS = 21
MOST_SAMPLES, FEWEST_SAMPLES = 1000, 30
MOST_DRAWS = 500_000
MOST_BITS = 30


def comparing_errors(
    truth: Truth, outlook: Outlook, plan: Plan, pool: ProcessPool
) -> Work[ErrorSources]:
    """Rounding and sampling errors are those of the limit, whatever the plan's iterations."""
    affordable = max(MOST_DRAWS // truth.width(plan.at), FEWEST_SAMPLES)
    limit = replace(plan, iterations=None, samples=min(plan.samples, MOST_SAMPLES, affordable))
    sweep = sweep_sampled(truth, outlook, np.array([plan.at]), limit, pool)
    sampling = (yield from silently(sweep)).rmse[0]
    rounding = np.full(len(sampling), np.nan)
    if isinstance(truth, ModelTruth):
        near = np.arange(plan.at, plan.at + NEIGHBOURS)
        rounded = yield from silently(sweep_rounded(truth, outlook, near, None, pool))
        assert rounded
        rounding = np.fmax.reduce(abs(rounded.estimates - outlook.limit))
    errors = yield from truth.iterating(plan.at, random_stream(plan.seed, plan.at, 0, 0, 1))
    iteration = np.sqrt(np.ma.masked_invalid(errors**2).mean(1).filled(np.nan))
    still_to_come = np.maximum.accumulate(iteration[::-1])[::-1]
    # A parameter that has no sampling error is held to a hundredth of its usual margin instead.
    scale = np.where(sampling <= 1e-7 * outlook.margins, NEGLIGIBLE * outlook.margins, sampling)
    negligible = still_to_come <= NEGLIGIBLE * scale
    enough = np.where(negligible.any(0), negligible.argmax(0), -1)
    return ErrorSources(plan.at, iteration, rounding, sampling, enough)


def measuring_convergence(truth: Truth, plan: Plan) -> Work[Convergence]:
    """From a run in floats; a model's derivation knows it to more bits."""
    errors = yield from truth.converging(plan)
    with np.errstate(divide="ignore"):
        bits = -np.log2(errors)
    lasting = np.minimum.accumulate(bits[::-1])[::-1]
    iterations = np.searchsorted(lasting, np.arange(MOST_BITS + 1))
    known = bits[: iterations[-1] + 1]
    return Convergence(
        tuple(known.tolist()), tuple(iterations[iterations < len(bits)].tolist()), False
    )
