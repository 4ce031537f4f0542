"""Bootstrap intervals for a fit's parameters."""

from collections.abc import Callable, Generator, Sequence
from functools import partial

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.families.dataset import Dataset
from engine.families.mixture import Mixture
from engine.mixture.dataset import preparing
from engine.mixture.em import kernel_for
from engine.mixture.parameters import match
from engine.mixture.records import Fit, Intervals
from engine.work import T, Work, reporting
from engine.work.replicates import replicates

RESAMPLES = 200
MOST_ROWS = 50_000


def bootstrap(
    values: Floats | Columns,
    fit: Fit,
    weights: Floats | None = None,
    resamples: int = RESAMPLES,
    level: float = 0.95,
    seed: int = 0,
) -> Generator[Intervals, None, Intervals]:
    """Each group's intervals as they sharpen, from the whole table that was fitted. The last is
    also returned."""
    summarise = partial(_intervals, fit.mixture, level, resamples)
    return refits(values, fit, summarise, weights, resamples, seed)


def refits(
    values: Floats | Columns,
    fit: Fit,
    summarise: Callable[[Sequence[Mixture], float], T],
    weights: Floats | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Generator[T, None, T]:
    """`summarise(mixtures, shrink)` of the resamples so far, beginning with none.

    Each resample is fitted from the fit itself, and its components are matched to the fit's.
    From a table of more than 50,000 rows that many are drawn, and an estimate's deviation from
    the fit is to be multiplied by `shrink` (the m-out-of-n bootstrap).
    """
    blank = summarise([], 1.0)
    data = yield from reporting(preparing(values, weights, fit), lambda: blank)
    counted = not data.source.survey_weights and data.total_weight >= data.n / 4
    rows = max(round(data.total_weight), 1) if counted else data.n
    drawn = min(rows, MOST_ROWS) if data.n > MOST_ROWS else rows
    kernel, shrink = kernel_for(data, fit.mixture), (drawn / rows) ** 0.5
    start, resampled = kernel.pack(fit.mixture), resampler(data, drawn)

    def refit(rng: np.random.Generator) -> Work[Mixture]:
        run = kernel.over(resampled(rng)).run(start, fit.structure)
        mixture = kernel.unpack((yield from run.pursue(1e-3 / drawn, 1000)).point)
        return mixture.take(match(fit.mixture, mixture)).joined(fit.mixture.group_of)

    return (yield from replicates(refit, resamples, seed, lambda done: summarise(done, shrink)))


def resampler(data: Dataset, drawn: int) -> Callable[[np.random.Generator], Dataset]:
    """Counts of rows decide how often a row is drawn; survey weights stay with their row."""
    survey = data.source.survey_weights
    chances = np.ones(data.n) if survey else data.row_weights
    cumulative = np.empty(0) if survey else data.weights.cumsum()

    def draw(rng: np.random.Generator) -> tuple[Ints, Ints]:
        if data.n <= MOST_ROWS:
            counts = rng.multinomial(drawn, chances / chances.sum())
            return np.flatnonzero(counts), counts[counts > 0]
        spots = np.sort(rng.random(drawn))
        picks = (
            cumulative.searchsorted(spots * cumulative[-1]) if len(cumulative) else spots * data.n
        )
        return np.unique(picks.astype(np.int64), return_counts=True)

    def resampled(rng: np.random.Generator) -> Dataset:
        rows, counts = draw(rng)
        return data.subset(
            rows, counts * data.row_weights[rows] if survey else counts.astype(float)
        )

    return resampled


def percentiles(estimates: Floats, centre: Floats, shrink: float, level: float = 0.95) -> Floats:
    """The interval's ends (2, …) from B estimates, at the ranks (B + 1)·α. NaNs are left out."""
    quantile = np.nanquantile if np.isnan(estimates).any() else np.quantile
    ends = quantile(estimates, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    return centre + shrink * (ends - centre)


def _intervals(
    fitted: Mixture, level: float, total: int, mixtures: Sequence[Mixture], shrink: float
) -> Intervals:
    groups = [mixture.group_moments() for mixture in mixtures]

    def ends(part: str) -> Floats:
        centre = getattr(fitted.group_moments(), part)
        if not groups:
            return np.full((2, *centre.shape), np.nan)
        return percentiles(np.array([getattr(own, part) for own in groups]), centre, shrink, level)

    covariances = ends("covariances")
    deviations = np.sqrt(covariances.diagonal(axis1=2, axis2=3))
    return Intervals(
        ends("weights"), ends("means"), deviations, covariances, level, len(mixtures), total
    )
