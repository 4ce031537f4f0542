"""How a column's gaps and intervals would have hidden other values, judged from its own cells."""

import numpy as np

from engine.arrays import Floats, Ints


def coarsened(
    values: Floats,
    cells: Floats,
    weights: Floats,
    rows: Ints,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The ends of the cells that show these new `values`, each drawn for one of the `rows`.

    A gap stays a gap. Intervals that overlap neither each other nor an exact value are bins or
    limits of detection, common to all rows. Otherwise each row has cuts of its own.
    """
    low, high = cells
    gaps = np.isnan(low) | (np.isinf(low) & np.isinf(high))
    exact, vague = low == high, (low < high) & ~gaps
    shown = values, values
    if vague.any():
        bins = np.unique([low[vague], high[vague]], axis=1)
        places = np.searchsorted(bins[0], low[exact]) - 1
        overlap = (bins[1, :-1] > bins[0, 1:]).any() or (low[exact] < bins[1, places])[
            places >= 0
        ].any()
        if overlap:
            shown = _by_own_cuts(values, cells, weights * ~gaps, rows, random)
        else:
            shown = _in_bins(values, bins, bool(exact.any()))
    return np.where(gaps[rows], low[rows], shown[0]), np.where(gaps[rows], high[rows], shown[1])


def _in_bins(values: Floats, bins: Floats, others_exact: bool) -> tuple[Floats, Floats]:
    """A value in no bin is exact if the column has exact values, and else between two bins."""
    place = np.searchsorted(bins[0], values, "right")
    lows, highs = np.concatenate([[-np.inf], bins[0], [np.inf]]), np.append(-np.inf, bins[1])
    inside = values <= highs[place]
    between = np.nextafter(highs[place], values), np.nextafter(lows[place + 1], values)
    between = tuple(np.where(abs(end) > 1e300, np.copysign(np.inf, end), end) for end in between)
    low, high = (values, values) if others_exact else between
    return np.where(inside, lows[place], low), np.where(inside, highs[place], high)


def _by_own_cuts(
    values: Floats,
    cells: Floats,
    weights: Floats,
    rows: Ints,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Beside exact values, an open interval is censoring; any other is a pair of inspections."""
    low, high = cells
    first, last = low[rows], high[rows]
    below, above = values < first, values > last
    shown = (
        np.select([below, above], [-np.inf, np.nextafter(last, np.inf)], first),
        np.select([below, above], [np.nextafter(first, -np.inf), np.inf], last),
    )
    if not (low == high).any():
        return shown
    right = _censoring(low, np.isposinf(high), weights, rows, random)
    left = -_censoring(-high, np.isneginf(low), weights, rows, random)
    # A value that never comes, as for the cured, is waited for no longer than any other was.
    right = np.where(np.isinf(values), np.minimum(right, np.nanmax(low)), right)
    inspected = (first < last) & np.isfinite(last - first)
    cases = [inspected, values >= right, values <= left]
    return (
        np.select(cases, [shown[0], right, -np.inf], values),
        np.select(cases, [shown[1], np.inf, left], values),
    )


def _censoring(
    times: Floats, censored: np.ndarray, weights: Floats, rows: Ints, random: np.random.Generator
) -> Floats:
    """Each row's own censoring time, or else a later one from their Kaplan-Meier estimate.

    This is the conditional bootstrap of Davison & Hinkley (1997, section 3.5).
    """
    censored = censored & (weights > 0)
    ends, which = np.unique(times[censored], return_inverse=True)
    order = np.argsort(times)
    at_risk = np.cumsum(weights[order][::-1])[::-1][np.searchsorted(times[order], ends)]
    survival = np.cumprod(np.append(1, 1 - np.bincount(which, weights[censored]) / at_risk))
    drawn = survival[np.searchsorted(ends, times[rows])] * random.random(len(rows))
    later = np.append(ends, np.inf)[np.searchsorted(-survival[1:], -drawn)]
    return np.where(censored[rows], times[rows], later)
