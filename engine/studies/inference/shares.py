"""Each group's share, and the cut-offs between the groups of one column, with intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.families.mixture import Mixture
from engine.mixture.bootstrap import RESAMPLES, percentiles
from engine.mixture.parameters import match
from engine.mixture.records import Fit
from engine.plots.cutoffs import Cutoff, cutoffs, shares_below
from engine.studies.inference.analysis import LEVEL, Analysis, Study, bootstrapping
from engine.work import Work

MOST_RIVALS = 2


@dataclass(frozen=True)
class ConfidenceInterval:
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
    cutoff: ConfidenceInterval
    sensitivity: ConfidenceInterval
    specificity: ConfidenceInterval


@dataclass(frozen=True)
class Shares:
    """The intervals also span those of so many `rivals`."""

    groups: tuple[ConfidenceInterval, ...]
    thresholds: tuple[Threshold, ...]
    resamples: int
    rivals: int = 0


def estimating_shares(analysis: Analysis, resamples: int = RESAMPLES) -> Study[Shares]:
    """Percentile intervals. There are cut-offs only if one column was fitted."""
    fit = analysis.fit
    cuts = cutoffs(fit.mixture, 0)[0] if len(fit.columns) == 1 else []
    rivals, measured = _rivals(analysis) if cuts else [], []
    for each in (fit, *rivals):
        mixtures, shrink = yield from bootstrapping(replace(analysis, fit=each), resamples)
        measured.append((yield from _measured(cuts, [each.mixture, *mixtures], shrink)))
    values, lower, upper = np.transpose(measured, (1, 0, 2))
    spanned = np.column_stack([values[0], np.fmin.reduce(lower), np.fmax.reduce(upper)])
    groups = tuple(ConfidenceInterval(*trio) for trio in spanned[: fit.k].tolist())
    scale = analysis.observations.columns.variables[fit.columns[0]].scale
    thresholds = []
    for cut, (place, *rates) in zip(cuts, spanned[fit.k :].reshape(-1, 3, 3), strict=True):
        trios = [scale.original(place).tolist(), *np.clip(rates, 0, 1).tolist()]
        thresholds.append(
            Threshold(cut.below, cut.above, *(ConfidenceInterval(*trio) for trio in trios))
        )
    return Shares(groups, tuple(thresholds), resamples, len(rivals))


def _rivals(analysis: Analysis) -> list[Fit]:
    """Freer fits of the same groups that BIC puts at most one parameter's penalty behind.

    Where two groups meet depends on constraints that BIC barely tests, such as equal spreads. The
    fit's own intervals would miss the cut-off and the shares too often.
    """
    fit = analysis.fit
    penalty = 2 + (fit.bic - fit.aic) / fit.df  # The logarithm of the number of rows.
    close = {
        round(other.bic, 3): other
        for other in analysis.others
        if other.sound
        and (other.components, other.set_aside) == (fit.components, fit.set_aside)
        and other.df > fit.df
        and other.bic <= math.ceil(fit.bic + penalty)
    }
    return [
        replace(other, mixture=_grouped_like(fit.mixture, other.mixture))
        for _, other in sorted(close.items())[:MOST_RIVALS]
    ]


def _grouped_like(fitted: Mixture, other: Mixture) -> Mixture:
    return other.take(match(fitted, other)).joined(fitted.group_of)


def _measured(cuts: Sequence[Cutoff], mixtures: Sequence[Mixture], shrink: float) -> Work[Floats]:
    """(3, m): the first mixture's values, and the ends of the others' middle 95%.

    The values are the groups' shares, and then for each of the `cuts` the mixture's own cut-off,
    and its sensitivity and specificity at the given one.
    """
    found = []
    for mixture in mixtures:
        weights = mixture.by_group(mixture.weights)
        row = weights.tolist()
        own = {(cut.below, cut.above): cut.value for cut in cutoffs(mixture, 0)[0]} if cuts else {}
        for cut in cuts:
            under = shares_below(mixture, 0, np.array([cut.value]))[:, 0] / (weights + 1e-300)
            row += [own.get((cut.below, cut.above), np.nan), 1 - under[cut.above], under[cut.below]]
        found.append(row)
        yield
    return np.array(
        [found[0], *percentiles(np.array(found[1:]), np.array(found[0]), shrink, LEVEL)]
    )
