"""One sheet of rows from another: some of them, equal ones merged, or with those never seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.symbolic.numeric.latent import Sheet

# Equal rows are merged if a sample of this size has a tenth of them.
SAMPLED_ROWS = 3000
FEWEST_GROUPS = 30


@dataclass(frozen=True)
class Truncation:
    """Rows were seen only if each of these `columns` lay between its `ends`.

    An end is a float, or the int place of a column that holds it. `given` are the covariates.
    """

    columns: tuple[int, ...] = ()
    ends: tuple[tuple[float | int, float | int], ...] = ()
    given: tuple[int, ...] = ()

    def ranges(self, cells: Floats) -> Floats:
        """Of shape (columns, 2, rows)."""
        ones = np.ones(cells.shape[1])
        return np.array(
            [[cells[e] if isinstance(e, int) else e * ones for e in pair] for pair in self.ends]
        )


def distinct(keys: Floats) -> tuple[Ints, Ints]:
    """The first of each set of equal columns of `keys`, and which set each column is in."""
    rows = np.ascontiguousarray(np.vstack([keys, np.zeros(keys.shape[1])]).T)
    packed = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0]
    return np.unique(packed, return_index=True, return_inverse=True)[1:]


def numbered(codes: Any) -> Any:
    """From 0 without a gap, along the last axis."""
    if codes is None:
        return None
    return np.apply_along_axis(lambda own: np.unique(own, return_inverse=True)[1], -1, codes)


def taken(sheet: Sheet, rows: Any) -> Sheet:
    """Some of the rows that are data."""
    units = (
        None if own is None else numbered(own[..., rows]) for own in (sheet.groups, sheet.sequences)
    )
    return Sheet(sheet.low[:, rows], sheet.high[:, rows], sheet.weights[rows], *units)


def seen_rows(sheet: Sheet) -> Sheet:
    return sheet if sheet.totals is None else taken(sheet, slice(np.count_nonzero(sheet.weights)))


def thinned(sheet: Sheet, rows: int, is_chain: bool) -> Sheet:
    """About so many rows in whole groups or sequences, if there are more than twice as many."""
    size, units = len(sheet.weights), sheet.sequences if sheet.groups is None else sheet.groups[0]
    if size <= 2 * rows:
        return sheet
    if units is None and is_chain:
        return taken(sheet, slice(2 * rows))
    units = np.arange(size) if units is None else units
    chances = np.random.default_rng(0).random(units.max() + 1)
    return taken(sheet, (chances < max(rows / size, FEWEST_GROUPS / len(chances)))[units])


def merged(sheet: Sheet) -> Sheet:
    """With the equal rows of each group as one, if that saves work. A chain's cannot be."""
    keys = np.vstack([sheet.low, sheet.high, *([] if sheet.groups is None else [sheet.groups])])
    sample = keys[:, :SAMPLED_ROWS]
    if len(distinct(sample)[0]) > 0.9 * sample.shape[1]:
        return sheet
    firsts, which = distinct(keys)
    order = np.argsort(firsts)
    return replace(taken(sheet, firsts[order]), weights=np.bincount(which, sheet.weights)[order])


def patterns(sheet: Sheet, truncation: Truncation) -> tuple[Ints, Ints]:
    """As `distinct`, for rows with the same chance of being seen."""
    groups = [] if sheet.groups is None else [sheet.groups]
    return distinct(np.vstack([sheet.low[list(truncation.given)], *groups]))


def with_unseen(sheet: Sheet, truncation: Truncation) -> Sheet:
    """With rows for the seen range, and for ranges that make up the rest, in each pattern."""
    if not truncation.columns:
        return sheet
    (firsts, which), given = patterns(sheet, truncation), list(truncation.given)
    own, seen = np.array([sheet.low, sheet.high]), np.full((2, len(sheet.low), len(firsts)), np.nan)
    seen[:, given], unseen = sheet.low[given][:, firsts], []
    for column, ends in zip(truncation.columns, truncation.ranges(sheet.low), strict=True):
        own[:, column] = np.where(np.isnan(own[:, column]), ends, own[:, column].clip(*ends))
        for side, far in enumerate((-np.inf, np.inf)):
            if np.isfinite(end := ends[side, firsts]).any():
                unseen.append(seen.copy())
                unseen[-1][side, column], unseen[-1][1 - side, column] = far, np.nextafter(end, far)
        seen[:, column] = ends[:, firsts]
    low, high = np.concatenate([own, seen, *unseen], -1)
    groups = sheet.groups
    if groups is not None:
        groups = np.hstack([groups, np.tile(groups[:, firsts], 1 + len(unseen))])
    weights = np.pad(sheet.weights, (0, low.shape[1] - len(sheet.weights)))
    return Sheet(low, high, weights, groups, None, np.bincount(which, sheet.weights))
