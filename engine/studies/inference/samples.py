"""One model for several samples: each sample's own shares, and whether the model suits it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.arrays import Floats, Ints
from engine.em.loop import Runs
from engine.em.problem import PassProblem
from engine.errors import InputError
from engine.mixture import criteria, parameters
from engine.mixture.dataset import preparing
from engine.mixture.em import kernel_for
from engine.numerals import percent
from engine.studies.inference.analysis import Analysis, Study, probabilities, row_weights, tracked
from engine.work import Work
from engine.work.replicates import random_stream, summarised

MOST_CYCLES = 200
MOST_REFITTED_ROWS = 5000
REFIT_STEPS = 30
# A group that has less than this share of a sample is as good as absent from it.
ABSENT = 0.01
# Log-likelihood a row. Moving every group by one standard deviation costs 0.5, and by half 0.125.
GROSS_MISFIT, NOTABLE_MISFIT = 0.5, 0.125
# A notable misfit counts if it is so many times that of the typical other sample.
UNUSUAL = 3


@dataclass(frozen=True)
class SampleShares:
    """`shares` has one entry a group, and `unassigned` is the rest: background and outliers.

    `misfit` is the log-likelihood a row that a fit of its own would gain beyond chance. A
    `warning` says why the shares should not be trusted.
    """

    name: str
    rows: int
    shares: Floats
    unassigned: float
    misfit: float
    warning: str = ""


def sharing_out(analysis: Analysis) -> Study[tuple[SampleShares, ...]]:
    """The groups are held as fitted, and each sample's shares are those of highest likelihood.

    Counting labels would pull every sample towards the pooled shares.
    """
    observations = analysis.observations
    if observations.samples is None:
        return ()
    used = analysis.fitted_rows()
    tasks = [
        partial(_sample, analysis, place, used[observations.samples[used] == place])
        for place in range(len(observations.sample_names))
    ]
    samples = yield from tracked(summarised(tasks, tuple), len(tasks))
    return tuple(
        replace(sample, warning=_warning(sample, [each for each in samples if each is not sample]))
        for sample in samples
    )


def _sample(analysis: Analysis, place: int, rows: Ints) -> Work[SampleShares]:
    observations, mixture = analysis.observations, analysis.fit.mixture
    own = np.flatnonzero(observations.samples == place)
    name = observations.sample_names[place]
    if not len(rows):
        return SampleShares(name, len(own), np.zeros(mixture.group_count), 1.0, 0.0)
    table = analysis.table(rows)
    pooled = np.append(mixture.weights, [mixture.noise] * (mixture.noise > 0))
    densities = yield from probabilities(mixture, table, by_group=False)
    densities /= np.maximum(pooled, 1e-300)[:, None]
    weights = yield from _likeliest_weights(densities, row_weights(table), pooled)
    shares = mixture.by_group(weights[: mixture.k])
    shares *= row_weights(table).sum() / row_weights(observations.columns)[own].sum()
    misfit = yield from _misfit(analysis, rows, weights, random_stream(analysis.seed, place))
    return SampleShares(name, len(own), shares, max(1 - float(shares.sum()), 0.0), misfit)


def _likeliest_weights(densities: Floats, counts: Floats, start: Floats) -> Work[Floats]:
    """EM on the weights alone. `densities` (K, n) need be right only up to a factor a row."""
    counts = counts / counts.sum()

    def one_pass(weights: Floats) -> tuple[Floats, float]:
        mixed = (weights / weights.sum()) @ densities + 1e-300
        return weights / weights.sum() * (densities @ (counts / mixed)), counts @ np.log(mixed)

    problem = PassProblem(one_pass, lambda weights: weights.min() >= 0, np.ones(len(start)))
    runs = Runs(problem, start[None], 1e-7)
    yield from runs.accelerated(MOST_CYCLES)
    return runs.points[0]


def _misfit(
    analysis: Analysis, rows: Ints, weights: Floats, rng: np.random.Generator
) -> Work[float]:
    fit, k = analysis.fit, analysis.fit.components
    if len(rows) > MOST_REFITTED_ROWS:
        rows = np.sort(rng.choice(rows, MOST_REFITTED_ROWS, replace=False))
    # No weight may be zero, or EM could not use that component.
    weights = 0.999 * weights + 0.001 / len(weights)
    start = replace(fit.mixture, weights=weights[:k], noise=float(weights[k:].sum()))
    try:
        data = yield from preparing(analysis.table(rows))
        kernel = kernel_for(data, start)
        run = kernel.run(kernel.pack(start), fit.structure)
    except InputError:  # Too few rows, or a whole column is missing.
        return 0.0
    before = (yield from run.pursue(1e-4, 0)).likelihood
    gain = (yield from run.pursue(1e-4, REFIT_STEPS)).likelihood - before
    count, n = parameters.count(start, fit.structure), max(data.sample_size, 2)
    beyond_chance = -criteria.bic(gain * data.rows_a_weight, count, n) / 2
    return beyond_chance / n if beyond_chance > 0 else 0.0


def _warning(sample: SampleShares, others: list[SampleShares]) -> str:
    if sample.unassigned > 0.5:
        return f"{percent(sample.unassigned, 0)} of its rows belong to no group."
    if not others:
        return ""
    typical = float(np.median([each.misfit for each in others]))
    if sample.misfit > min(GROSS_MISFIT, max(NOTABLE_MISFIT, UNUSUAL * typical)):
        return "The common model fits it badly: its groups lie elsewhere, or have other shapes."
    # The search gives a shifted sample groups of its own, which then fit it well.
    alone = sample.shares[np.max([each.shares for each in others], axis=0) < ABSENT].sum()
    if len(others) > 1 and alone > 0.5:
        return f"{percent(alone, 0)} of its rows are in groups that no other sample has."
    return ""
