"""Each group's share, and the cut-offs between the groups of one column, with intervals."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.mixture.bootstrap import RESAMPLES, percentiles
from engine.plots.cutoffs import cutoffs, shares_below
from engine.studies.inference.analysis import LEVEL, Analysis, Study, bootstrapping


@dataclass(frozen=True)
class Interval:
    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Threshold:
    """A cut-off in the table's units: higher values go to the group `above`.

    The sensitivity is the share of `above` that exceeds the cut-off, and the specificity the share
    of `below` that does not.
    """

    below: int
    above: int
    cutoff: Interval
    sensitivity: Interval
    specificity: Interval


@dataclass(frozen=True)
class Shares:
    groups: tuple[Interval, ...]
    thresholds: tuple[Threshold, ...]
    resamples: int


def estimating_shares(analysis: Analysis, resamples: int = RESAMPLES) -> Study[Shares]:
    """Percentile intervals. There are cut-offs only if one column was fitted."""
    mixtures, shrink = yield from bootstrapping(analysis, resamples)
    fitted = analysis.fit.mixture
    weights = np.array([mixture.by_group(mixture.weights) for mixture in (fitted, *mixtures)])
    groups = tuple(Interval(*_percentiles(each, shrink)) for each in weights.T)
    cuts = cutoffs(fitted, 0)[0] if fitted.d == 1 else []
    places = np.array([cut.value for cut in cuts])
    # For the fit and then each resample: its own cut-offs, and its error rates at the fit's.
    measures = np.empty((len(weights), len(cuts), 3))
    for row, mixture in enumerate((fitted, *mixtures) if cuts else ()):
        own = {(cut.below, cut.above): cut.value for cut in cutoffs(mixture, 0)[0]}
        under = shares_below(mixture, 0, places) / np.maximum(weights[row], 1e-300)[:, None]
        for place, cut in enumerate(cuts):
            value = own.get((cut.below, cut.above), np.nan)
            measures[row, place] = value, 1 - under[cut.above, place], under[cut.below, place]
        yield None
    scale, thresholds = analysis.observations.columns.variables[analysis.fit.columns[0]].scale, []
    for cut, measured in zip(cuts, measures.transpose(1, 2, 0), strict=True):
        place_ends, *rates = (_percentiles(each, shrink) for each in measured)
        intervals = [scale.original(np.array(place_ends)), *np.clip(rates, 0, 1)]
        thresholds.append(
            Threshold(cut.below, cut.above, *(Interval(*i.tolist()) for i in intervals))
        )
    return Shares(groups, tuple(thresholds), resamples)


def _percentiles(estimates: Floats, shrink: float) -> list[float]:
    """The fit's value, which comes first, and the ends of the resamples' middle 95%."""
    return [float(estimates[0]), *percentiles(estimates[1:], estimates[0], shrink, LEVEL).tolist()]
