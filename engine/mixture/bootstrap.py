"""Bootstrap intervals for a fit's parameters."""

from collections.abc import Generator

import numpy as np

from engine.arrays import Floats
from engine.mixture.dataset import Dataset, preparing
from engine.mixture.parameters import match, reordered
from engine.mixture.records import Fit, Intervals, Mixture
from engine.mixture.runs import Run
from engine.work import Work, reporting
from engine.work.threads import together

RESAMPLES = 200
BATCH = 20
MOST_ROWS = 50_000


def bootstrap(
    values: Floats,
    fit: Fit,
    weights: Floats | None = None,
    resamples: int = RESAMPLES,
    level: float = 0.95,
    seed: int = 0,
) -> Generator[Intervals, None, Intervals]:
    """Intervals as they sharpen, from the whole table that was fitted; the last is also returned.

    Each resample is fitted from the fit itself, and its components are matched to the fit's.
    From a table of more than 50,000 rows that many are drawn, and the estimates' deviations are
    scaled to the full size (the m-out-of-n bootstrap).
    """
    mixtures: list[Mixture] = []
    latest = _intervals(fit.mixture, mixtures, 1.0, level, resamples)
    data = yield from reporting(preparing(values, weights, fit), lambda: latest)
    rows = max(round(data.total_weight), 1) if data.total_weight >= data.n / 4 else data.n
    drawn = min(rows, MOST_ROWS) if data.n > MOST_ROWS else rows
    cumulative = data.weights.cumsum()
    for first in range(0, resamples, BATCH):
        refits = [
            _refit(data, cumulative, fit, drawn, np.random.default_rng([seed, index]))
            for index in range(first, min(first + BATCH, resamples))
        ]
        mixtures += yield from reporting(together(refits), lambda: latest)  # noqa: B023
        latest = _intervals(fit.mixture, mixtures, (drawn / rows) ** 0.5, level, resamples)
        yield latest
    return latest


def _refit(
    data: Dataset, cumulative: Floats, fit: Fit, drawn: int, rng: np.random.Generator
) -> Work[Mixture]:
    if data.n <= MOST_ROWS:
        counts = rng.multinomial(drawn, data.row_weights / data.row_weights.sum())
        rows = np.flatnonzero(counts)
        counts = counts[rows]
    else:
        spots = np.sort(rng.random(drawn))
        picks = (
            cumulative.searchsorted(spots * cumulative[-1]) if len(cumulative) else spots * data.n
        )
        rows, counts = np.unique(picks.astype(np.int64), return_counts=True)
    resample = data.subset(rows, counts.astype(np.float64))
    run = yield from Run(resample, data.pack(fit.mixture), fit.structure).pursue(1e-3 / drawn, 1000)
    mixture = data.unpack(run.packed)
    return reordered(mixture, match(fit.mixture, mixture))


def _intervals(
    fitted: Mixture, mixtures: list[Mixture], shrink: float, level: float, total: int
) -> Intervals:
    def ends(part: str) -> Floats:
        centre = getattr(fitted, part)
        if not mixtures:
            return np.full((2, *centre.shape), np.nan)
        estimates = [getattr(mixture, part) for mixture in mixtures]
        quantiles = np.quantile(estimates, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return centre + shrink * (quantiles - centre)

    covariances = ends("covariances")
    deviations = np.sqrt(covariances.diagonal(axis1=2, axis2=3))
    return Intervals(
        ends("weights"), ends("means"), deviations, covariances, level, len(mixtures), total
    )
