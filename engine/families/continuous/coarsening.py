"""Numbers that were cut off at a limit, or rounded coarsely. Such a cell is an interval."""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from engine.arrays import Bools, Floats
from engine.columns import Columns
from engine.families.dataset import Dataset
from engine.families.mixture import Mixture
from engine.numerals import significant

FAR = 1e300  # No cut. Stored files cannot hold infinity.
NEIGHBOURS = 4  # The values beside an end, with which its count is compared.
PILE_CHANCE = 1e-3  # That a pile is seen where an end is only up to twice as common as they are.
COARSE_STEPS = 20  # A range of no more steps than this is coarsely rounded.
# Rounded cells in distinct rows. Beyond so many, the density at a cell's middle stands in for its
# probability, which is far faster, and accurate unless a group is narrower than a step.
MOST_ROUNDED_CELLS = 400

# By column and `coarse`. Finding a rule sorts the column, and each family of a search asks for it.
_rules: WeakKeyDictionary[Dataset, dict[tuple[int, bool], Floats]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Coarsening:
    """For each column: values under `low` are written as `low_pile`, and those over `high` as
    `high_pile`. With a step above 0, the others are rounded to so many steps from the anchor."""

    low: Floats
    high: Floats
    low_pile: Floats
    high_pile: Floats
    steps: Floats
    anchors: Floats

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        return cls(*mixture.shared.get("coarsening", _exact(mixture.d)))

    @classmethod
    def found(cls, data: Dataset, columns: list[int], coarse: bool) -> Self:
        """What these columns' intervals declare; if `coarse`, also what their values show."""
        known, rules = _rules.setdefault(data, {}), _exact(len(columns))
        for j, column in enumerate(columns):
            if (column, coarse) not in known:
                known[column, coarse] = _rule(data, column, coarse)
            rules[:, j] = known[column, coarse]
        rounded = rules[4] > 0
        if rounded.any() and (bounds := data.table.columns(columns).bounds) is not None:
            rounded &= (bounds[0] == bounds[1]).any(axis=0)
        rules[4:, rounded] *= rounded.sum() * data.n <= MOST_ROUNDED_CELLS
        return cls(*rules)

    @property
    def array(self) -> Floats:
        return np.array(list(vars(self).values()))

    @property
    def affected(self) -> Bools:
        return (self.low > -FAR) | (self.high < FAR) | (self.steps > 0)

    def intervals(self, table: Columns) -> Floats | None:
        """The table's bounds, with those of the exact cells that were cut off or rounded."""
        if not self.affected.any():
            return table.bounds
        values = table.values
        below, above = values < self.low, values > self.high
        if table.bounds is not None:
            declared = table.bounds[0] < table.bounds[1]
            if not ((below | above | (self.steps > 0)) & ~declared).any():
                return table.bounds
        lower = np.where(below, -np.inf, np.where(above, self.high, values - self.steps / 2))
        upper = np.where(above, np.inf, np.where(below, self.low, values + self.steps / 2))
        found = np.array([lower.T, upper.T]).mT
        if table.bounds is None:
            return found
        return np.where(declared, table.bounds, found)

    def recorded(self, values: Floats) -> Floats:
        steps = np.where(self.steps > 0, self.steps, 1.0)
        rounded = self.anchors + np.round((values - self.anchors) / steps) * steps
        inside = np.where(self.steps > 0, rounded, values)
        return np.where(
            values < self.low, self.low_pile, np.where(values > self.high, self.high_pile, inside)
        )

    def sentences(self, names: list[str], chosen: Bools) -> list[str]:
        found = []
        for j in np.flatnonzero(chosen):
            name, (low, high, low_pile, high_pile, step, _) = names[j], self.array[:, j]
            for cut, pile, side in ((low, low_pile, "below"), (high, high_pile, "above")):
                if abs(cut) < FAR:
                    found.append(
                        f"Values of {name} pile up at {significant(pile, 4)}. They are fitted as "
                        f"lying anywhere {side} {significant(cut, 4)}."
                    )
            if step:
                found.append(f"{name} is fitted as rounded to steps of {significant(step, 4)}.")
        return found


def _exact(d: int) -> Floats:
    return np.tile(np.array([[-FAR], [FAR], [0], [0], [0], [0]]), d)


def _rule(data: Dataset, column: int, coarse: bool) -> Floats:
    rule = _exact(1)[:, 0]
    if data.source.bounds is not None:
        _declare(data.table.columns([column]), rule)
    if coarse and (rule == _exact(1)[:, 0]).all():
        _recognise(*_counts(data, column), rule)
    return rule


def _declare(column: Columns, rule: Floats) -> None:
    """Limits that no other cell passes, and bins if all are equally wide."""
    assert column.bounds is not None
    (lower, upper), values = column.bounds[:, :, 0], column.values[:, 0]
    for side, sign, (outer, inner) in ((0, 1, (lower, upper)), (1, -1, (upper, lower))):
        opened = np.isinf(outer) & np.isfinite(inner)
        if (
            opened.any()
            and not (sign * outer[~opened] < (cut := (sign * inner[opened]).min())).any()
        ):
            pile = min((sign * values[opened]).min(), np.nextafter(cut, -np.inf))
            rule[side], rule[2 + side] = sign * cut, sign * pile
    closed = np.isfinite(lower) & np.isfinite(upper)
    widths = upper[closed] - lower[closed]
    if len(widths) and np.ptp(widths) < 1e-9 * widths.min():
        rule[4:] = widths[0], lower[closed][0] + widths[0] / 2


def _counts(data: Dataset, column: int) -> tuple[Floats, Floats]:
    """A column's distinct values, and how many rows have each. Outliers do not count."""
    source, fitted = data.source, data.table.values[:, column]
    cells = source.values[:, data.source_columns[column]]
    kept = (np.fmin.reduce(fitted) <= cells) & (cells <= np.fmax.reduce(fitted))
    if source.weights is None or source.survey_weights:
        values, counts = np.unique(cells[kept], return_counts=True)
        return values, counts.astype(np.float64)
    kept &= source.weights > 0
    values, places = np.unique(cells[kept], return_inverse=True)
    return values, np.bincount(places, source.weights[kept] * data.rows_a_weight).astype(float)


def _recognise(values: Floats, counts: Floats, rule: Floats) -> None:
    if len(values) < 3:
        return
    gaps = np.diff(values)
    step = gaps.min()
    on_grid = np.abs(gaps / step - np.round(gaps / step)).max() < 1e-3
    if on_grid and np.ptp(values) <= (COARSE_STEPS + 0.5) * step:
        rule[4:] = step, values[0]
    for side, order in enumerate((slice(None), slice(None, None, -1))):
        ends, sizes = values[order], counts[order]
        if _is_pile(sizes[0], sizes[1 : 1 + NEIGHBOURS]):
            # A pile may stand for a limit further in, as 0 does for "not detected".
            rule[side], rule[2 + side] = ends[1] + np.sign(ends[0] - ends[1]) * step / 2, ends[0]


def _is_pile(count: float, neighbours: Floats) -> bool:
    """A binomial test, by Chernoff's bound, against the commonest neighbour's count."""
    others = len(neighbours) * max(neighbours.max(), 1.0)
    share, expected = count / (count + others), 2 / (2 + len(neighbours))
    surprise = count * np.log(share / expected) + others * np.log((1 - share) / (1 - expected))
    return share > expected and surprise > -np.log(PILE_CHANCE)
