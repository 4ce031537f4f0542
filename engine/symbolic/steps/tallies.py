"""Data counted in classes, beside the counts that a fitted model expects.

A column's classes are given by their cuts: each runs from above one cut up to the next.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from engine.arrays import Bools, Floats
from engine.numerals import significant

LEAST_EXPECTED = 5
MOST_CLASSES = 4096
MOST_STRATA = 200
MOST_VALUES = 60
MOST_BINS = 12
MOST_AVERAGED = 300
MOST_MARGINS = 12
TOO_FINE = "too few rows share their covariates"
TOO_MANY = "the columns together make too many classes"


@dataclass(frozen=True)
class Tally:
    """One multinomial sample. If its classes are `ordered`, only neighbours may be pooled."""

    name: str
    labels: Sequence[str]
    observed: Floats
    expected: Floats
    ordered: bool = False

    def pooled(self, least: float = LEAST_EXPECTED) -> list[list[int]]:
        """The classes in groups, each expected at least so often if the whole sample is."""
        # What cannot happen is no class, though rounding may leave it a trace.
        possible = (self.observed > 0) | (self.expected > 1e-13 * self.observed.sum())
        places = np.flatnonzero(possible).tolist()
        if not self.ordered:
            places.sort(key=self.expected.__getitem__)
            sizes = self.expected[places]
            rare = int((sizes < least).sum())
            rare = max(1, rare + (sizes[:rare].sum() < least))
            return sorted([sorted(places[:rare]), *([place] for place in places[rare:])])
        groups, totals = [[place] for place in places], self.expected[places].tolist()
        while len(groups) > 1 and min(totals) < least:
            place = totals.index(min(totals))
            beside = (at for at in (place - 1, place + 1) if 0 <= at < len(groups))
            first, second = sorted((place, min(beside, key=totals.__getitem__)))
            groups[first] += groups.pop(second)
            totals[first] += totals.pop(second)
        return groups


@dataclass(frozen=True)
class Comparison:
    """`untested` says why no χ² test applies. `binned` tallies hold less than the fit has used."""

    tallies: Sequence[Tally]
    untested: str = ""
    binned: bool = False
    has_gaps: bool = False


@dataclass(frozen=True)
class Column:
    """One that is not `modelled` is a covariate. A `divisible` one may be asked about intervals."""

    name: str
    modelled: bool
    whole: bool = False
    values: Sequence[int] = ()
    words: Sequence[str] = ()
    divisible: bool = True

    def ends(self, cuts: Floats) -> Floats:
        """Each class's lowest and highest value."""
        if self.values:
            return np.array([self.values] * 2, float)
        above = cuts + 1 if self.whole else np.nextafter(cuts, np.inf)
        return np.array([[-np.inf, *above], [*cuts, np.inf]])

    def label(self, low: float, high: float) -> str:
        first, last = (significant(_rounded(end), 12) for end in (low, high))
        if low == high:
            words = dict(zip(map(float, self.values), self.words, strict=False))
            return f"{self.name} = {words.get(low, first)}"
        if math.isinf(low):
            return f"{self.name} ≤ {last}" if high < math.inf else f"any {self.name}"
        if math.isinf(high):
            return f"{self.name} {'≥' if self.whole else '>'} {first}"
        return f"{first} {'≤' if self.whole else '<'} {self.name} ≤ {last}"


@dataclass(frozen=True)
class Rows:
    """Cells from `low` to `high`, of shape (columns, rows); NaN if missing.

    `chances` gives the probability of any such rows. `dependence` says why they are no sample.
    """

    low: Floats
    high: Floats
    weights: Floats
    columns: Sequence[Column]
    chances: Callable[[Floats, Floats], Floats]
    dependence: str = ""

    @property
    def modelled(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.modelled]

    @property
    def given(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if not column.modelled]

    def has(self, place: int) -> Bools:
        return np.isfinite(self.low[place]) | np.isfinite(self.high[place])

    def only(self, chosen: Bools) -> "Rows":
        low, high, weights = (part[..., chosen] for part in (self.low, self.high, self.weights))
        return replace(self, low=low, high=high, weights=weights)

    def span(self, place: int) -> tuple[Floats, Floats]:
        """Each cell as above one number and up to another. They are equal for an exact measure."""
        low, high = self.low[place], self.high[place]
        if self.columns[place].whole:
            return np.ceil(low) - 1, np.floor(high)
        ends, vague = np.array([low, high]), low < high
        distinct, which = np.unique(ends[:, vague], return_inverse=True)
        ends[:, vague] = np.array(list(map(_rounded, distinct)))[which].reshape(2, -1)
        return ends[0], ends[1]


def _rounded(end: float) -> float:
    """The bound as it was typed, where the next float stands for an open end."""
    return float(f"{end:.15g}") if abs(end) > 1e-300 else 0.0


@np.errstate(all="ignore")
def compared(rows: Rows) -> Comparison:
    """Whole rows by class if they allow a test, and else each column by itself."""
    rows = rows.only(rows.weights > 0)
    found = rows.dependence or _joint(rows)
    if isinstance(found, Comparison):
        return found
    margins = (_margin(rows.only(rows.has(place)), place) for place in rows.modelled[:MOST_MARGINS])
    return Comparison(list(filter(None, margins)), found)


def _strata(rows: Rows) -> list[Rows]:
    """Rows that share their covariates and their gaps, and so are one multinomial sample."""
    keys = [*rows.low[rows.given], *(~rows.has(place) for place in rows.modelled)]
    after, upto = rows.span(rows.modelled[0])
    if len(rows.modelled) == 1 and (np.isinf(after) ^ np.isinf(upto)).all():
        # Each row was only compared with one bound, which is then a covariate.
        keys.append(np.where(np.isinf(after), upto, after))
    which = np.zeros(len(rows.weights), int)
    for key in keys:
        which = np.unique(
            which * len(which) + np.unique(key, return_inverse=True)[1], return_inverse=True
        )[1]
        if which.max() >= MOST_STRATA:
            return []
    return [rows.only(which == at) for at in range(which.max() + 1)]


def _joint(rows: Rows) -> Comparison | str:
    """Or why there can be no test."""
    if len(rows.modelled) > 1 and not all(rows.columns[place].whole for place in rows.modelled):
        return "there are several columns, and not all are counts or categories"
    if len(rows.modelled) > math.log2(MOST_CLASSES):
        return TOO_MANY
    grids, asked, binned = [], list[Floats](), False
    for stratum in _strata(rows):
        places = [place for place in rows.modelled if stratum.has(place)[0]]
        ends, found = [], []
        for place in places:
            if isinstance(cuts := _cuts_to_test(stratum, place), str):
                return cuts
            ends.append(rows.columns[place].ends(cuts).T)
            found.append(np.searchsorted(cuts, upto := stratum.span(place)[1]))
            binned |= len(np.unique(found[-1])) < len(np.unique(upto))
        if math.prod(map(len, ends)) + sum(own.shape[2] for own in asked) > MOST_CLASSES:
            return TOO_FINE if rows.given else TOO_MANY
        if places:
            classes = np.array(list(product(*ends)))
            asked.append(cells := np.full((2, len(rows.columns), len(classes)), np.nan))
            cells[:, rows.given], cells[:, places] = stratum.low[rows.given, :1], classes.T
            which = np.ravel_multi_index(found, list(map(len, ends)))
            grids.append(
                (stratum, places, classes, np.bincount(which, stratum.weights, len(classes)))
            )
    if not grids or (
        len(grids) > 1 and np.median([own.sum() for *_, own in grids]) < 2 * LEAST_EXPECTED
    ):
        return TOO_FINE
    chances, tallies = iter(rows.chances(*np.concatenate(asked, 2))), []
    for stratum, places, classes, observed in grids:
        columns = [rows.columns[place] for place in places]
        name = ", ".join(rows.columns[p].label(*[stratum.low[p, 0]] * 2) for p in rows.given)
        labels = [
            ", ".join(c.label(*own) for c, own in zip(columns, cell, strict=True))
            for cell in classes
        ]
        expected = np.fromiter(chances, float, len(classes)) * observed.sum()
        tallies.append(
            Tally(
                name,
                labels,
                observed.astype(float),
                expected,
                len(columns) == 1 and not columns[0].words,
            )
        )
    has_gaps = len({tuple(places) for _, places, *_ in grids}) > 1
    return Comparison(tallies, "", binned, has_gaps)


def _cuts_to_test(rows: Rows, place: int) -> Floats | str:
    """Those of the cuts that split no cell's interval, or why there are too few."""
    column, (after, upto) = rows.columns[place], rows.span(place)
    if not (column.divisible or column.values):
        return f"other columns depend on {column.name}"
    cuts, vague = _cuts(rows, place), after < upto
    splits = np.searchsorted(np.sort(after[vague]), cuts) > np.searchsorted(
        np.sort(upto[vague]), cuts, "right"
    )
    if splits.sum() > (0 if column.values else len(cuts) / 2):
        return f"the intervals of {column.name} overlap"
    return cuts[~splits]


def _cuts(rows: Rows, place: int) -> Floats:
    """Every value of a count, or the data's own bins, or else bins that hold about as many."""
    column, (after, upto) = rows.columns[place], rows.span(place)
    if column.values:
        return np.array(column.values[:-1], float)
    ends = np.unique([after, upto])
    ends, exact = ends[np.isfinite(ends)], after == upto
    if column.whole and ends[-1] - ends[0] <= MOST_VALUES:
        return np.arange(ends[0], ends[-1] + 1)
    if not (column.whole or exact.any()) and len(ends) <= 4 * MOST_VALUES:
        return ends
    chosen = exact if exact.any() else np.isfinite(upto) | np.isinf(upto).all()
    cuts = _even_cuts(np.where(np.isinf(upto), after, upto)[chosen], rows.weights[chosen])
    bounds = np.setdiff1d([after[~exact], upto[~exact]], [-np.inf, np.inf])
    # A limit of detection, or the end of a study, is a cut too.
    return (
        np.unique(np.floor(cuts))
        if column.whole
        else np.union1d(cuts, bounds if len(bounds) <= 2 else [])
    )


def _even_cuts(values: Floats, weights: Floats) -> Floats:
    """Each is midway between two values, so that rounded ones count in the right bin."""
    distinct, which = np.unique(values, return_inverse=True)
    shares = np.cumsum(np.bincount(which, weights)) / weights.sum()
    bins = int(np.clip(weights.sum() // (2 * LEAST_EXPECTED), 2, MOST_BINS))
    places = np.unique(np.searchsorted(shares, np.arange(1, bins) / bins))
    pairs = (distinct[place : place + 2].tolist() for place in places[places < len(distinct) - 1])
    return np.array(
        [round((a + b) / 2, 1 - math.floor(math.log10(b - a) + 1e-9)) for a, b in pairs]
    )


def _margin(rows: Rows, place: int) -> Tally | None:
    """Summed over the rows, in classes that are not sparse. The fit shares out each interval."""
    column = rows.columns[place]
    if not len(rows.weights) or not (column.divisible or column.values):
        return None
    ends = column.ends(cuts := _cuts(rows, place))
    (after, upto), everywhere = rows.span(place), np.full(len(rows.weights), np.inf)
    which = np.searchsorted(cuts, upto)
    within = (after == upto) | (np.searchsorted(cuts, after, "right") == which)
    observed = np.bincount(which[within], rows.weights[within], ends.shape[1]).astype(float)
    if not within.all():
        vague = rows.only(~within)
        observed += _shared_out(vague, place, ends, vague.low[place], vague.high[place])
    expected = _shared_out(rows, place, ends, -everywhere, everywhere)
    groups = Tally("", (), observed, expected, True).pooled(min(LEAST_EXPECTED, observed.sum() / 6))
    groups = (
        [[at] for at in range(len(observed))]
        if column.values and len(observed) <= MOST_BINS
        else groups
    )
    labels = [column.label(ends[0, group[0]], ends[1, group[-1]]) for group in groups]
    observed, expected = (np.array([own[g].sum() for g in groups]) for own in (observed, expected))
    return Tally("", labels, observed, expected)


def _shared_out(rows: Rows, place: int, ends: Floats, low: Floats, high: Floats) -> Floats:
    """The rows' weight in each class, given their covariates and that they lie from low to high."""
    given = [
        p for p, c in enumerate(rows.columns) if not (c.modelled and (c.divisible or c.values))
    ]
    keys = np.array([*rows.low[given], *rows.high[given], low, high])
    order = np.lexsort(keys)
    keys, totals = keys[:, order], np.cumsum(rows.weights[order])
    chosen = np.flatnonzero(np.append((keys[:, 1:] != keys[:, :-1]).any(0), True))
    weights = np.diff(totals[chosen], prepend=0)
    if len(chosen) > MOST_AVERAGED:
        # Evenly through the sorted rows, which comes far closer than a random sample.
        weights = np.full(MOST_AVERAGED, totals[-1] / MOST_AVERAGED)
        chosen = np.searchsorted(totals, np.cumsum(weights) - weights / 2)
    cells = np.full((2, len(rows.columns), len(chosen), ends.shape[1]), np.nan)
    cells[:, given] = keys[:-2, chosen].reshape(2, len(given), len(chosen), 1)
    lows, highs = (
        np.maximum(keys[-2, chosen, None], ends[0]),
        np.minimum(keys[-1, chosen, None], ends[1]),
    )
    cells[:, place] = lows, highs
    possible = lows <= highs if rows.columns[place].whole else lows < highs
    chances = np.zeros(possible.shape)
    chances[possible] = rows.chances(*cells[:, :, possible])
    return weights @ (chances / chances.sum(1, keepdims=True))
