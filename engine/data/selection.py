"""Which columns play which part, and the arrays that follow from the choice."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, Self

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.columns import Columns, Scale, Variable, VariableType
from engine.data.cells import Mark, folded, is_missing, read_number
from engine.data.numbers import CellError, column_numbers
from engine.data.table import BLOCK_ROWS, CELL_BREAK, Column, Table, listed
from engine.errors import InputError
from engine.work import Steps, finish, part

Role = Literal["fit", "weight", "label", "compare", "identifier", "sample", "ignore"]

MAX_KNOWN_LABELS = 1_000
GAP_CODES = {sign * code for sign in (1, -1) for code in (99, 999, 999.9, 9999, 99999)}

_LABEL_NAME = re.compile(
    r"(?:(?:true|known) )?(?:truth|labels?|class|species|group|cluster|category|cultivar)"
)
_RESULT_NAME = re.compile(r"(?:label|probability_cluster_\d+|uncertainty)(?:_em\d*)?")


@dataclass(frozen=True)
class Selection:
    """Columns are given by name."""

    columns: tuple[str, ...]  # fitted
    weight: str | None = None  # a row of weight w counts as w rows
    label: str | None = None  # known groups, used only to judge the result
    log: tuple[str, ...] = ()  # fitted as their logarithms to base 10
    decimal_mark: Mark | None = None  # settles cells such as 1,234
    missing: tuple[str, ...] = ()  # further spellings of a missing value
    compared: tuple[str, ...] = ()  # not fitted, but compared between the groups
    identifiers: tuple[str, ...] = ()  # name the rows
    sample: str | None = None  # says which sample, or file, each row belongs to
    types: dict[str, VariableType] = field(default_factory=dict)  # overrule the columns' own
    arcsinh: dict[str, float] = field(default_factory=dict)  # with their cofactors

    def role(self, name: str) -> Role:
        named: dict[Role, tuple[str | None, ...]] = {
            "fit": self.columns,
            "weight": (self.weight,),
            "label": (self.label,),
            "sample": (self.sample,),
            "compare": self.compared,
            "identifier": self.identifiers,
        }
        return next((role for role, names in named.items() if name in names), "ignore")

    def scale(self, name: str) -> Scale:
        if name in self.arcsinh:
            return Scale("arcsinh", self.arcsinh[name])
        return Scale("log") if name in self.log else Scale()


@dataclass(frozen=True, eq=False)
class Observations:
    """One entry for each row of the table, in its order."""

    names: tuple[str, ...]  # for axes: "mass", or "log10(mass)"
    values: Floats  # (rows, columns), NaN for a gap
    weights: Floats | None
    known: Ints | None  # places in `known_names`, -1 where the label is missing
    known_names: tuple[str, ...]
    row_numbers: Ints  # as in the user's file
    notes: tuple[str, ...]  # what was skipped, assumed or only carried along
    variables: tuple[Variable, ...] = ()
    bounds: Floats | None = None  # as in `Columns`, on the scale of `values`
    survey_weights: bool = False
    compared: Columns | None = None  # in the table's units, without weights
    samples: Ints | None = None  # places in `sample_names`
    sample_names: tuple[str, ...] = ()

    @property
    def columns(self) -> Columns:
        """What a family fits."""
        variables = self.variables or tuple(Variable(name, column=name) for name in self.names)
        return Columns(variables, self.values, self.weights, self.bounds, self.survey_weights)

    def rows(self, chosen: Ints | Bools | slice) -> Self:
        fitted = self.columns.rows(chosen)
        return replace(
            self,
            values=fitted.values,
            weights=fitted.weights,
            bounds=fitted.bounds,
            known=None if self.known is None else self.known[chosen],
            row_numbers=self.row_numbers[chosen],
            compared=self.compared and self.compared.rows(chosen),
            samples=None if self.samples is None else self.samples[chosen],
        )

    def moved(self, values: Floats) -> Self:
        """With other values. An interval whose point has moved becomes that exact value."""
        if self.bounds is None:
            return replace(self, values=values)
        bounds = np.where(values == self.values, self.bounds, values)
        return replace(self, values=values, bounds=bounds)

    def extended(self, values: Floats, row_numbers: Ints) -> Self:
        """With exact rows added, of typical weight, in the last sample and with no known label."""
        count, old = len(values), len(self.values)
        longer = self.rows(np.arange(old + count).clip(max=old - 1))
        longer.values[old:], longer.row_numbers[old:] = values, row_numbers
        if longer.bounds is not None:
            longer.bounds[:, old:] = values
        if longer.weights is not None:
            weights = longer.weights[:old]
            longer.weights[old:] = np.quantile(weights[weights > 0], 0.5, method="lower")
        if longer.known is not None:
            longer.known[old:] = -1
        if longer.compared:
            longer.compared.values[old:] = np.nan
        return longer


def default_selection(table: Table) -> Selection:
    """Every column of measurements, and the column of known groups if one stands out."""
    grouping = [column for column in table.columns if _could_be_groups(column)]
    named = [column for column in grouping if _LABEL_NAME.fullmatch(folded(column.name))]
    texts = [column for column in grouping if column.kind == "text"]
    label = named[0].name if named else texts[0].name if len(texts) == 1 else None
    numbers = [column.name for column in table.columns if column.kind == "number"]
    unwanted = {column.name for column in named}
    if any(name.startswith("probability_cluster_1") for name in table.names):
        unwanted |= set(filter(_RESULT_NAME.fullmatch, numbers))  # an earlier result
    measured = tuple(name for name in numbers if name not in unwanted)
    return Selection(measured, label=label) if measured else Selection(tuple(numbers))


def observe(table: Table, selection: Selection) -> Observations:
    return finish(observing(table, selection))


def observing(table: Table, selection: Selection) -> Steps[Observations]:
    """Read the chosen columns step by step. A cell that cannot be used raises `CellError`."""
    _check_parts(table, selection)
    values = np.empty((table.row_count, len(selection.columns)))
    for place, name in enumerate(selection.columns):
        steps = _measurements(table, name, selection)
        values[:, place] = yield from part(steps, place, len(selection.columns))
    weights = (
        (yield from _weights(table, selection.weight, selection)) if selection.weight else None
    )
    known = None
    known_names: tuple[str, ...] = ()
    if selection.label:
        known, known_names = yield from _known_labels(
            table.column(selection.label), table.row_count
        )
    variables = tuple(
        Variable(scale.title(name), scale=scale, column=name)
        for name, scale in zip(
            selection.columns, map(selection.scale, selection.columns), strict=True
        )
    )
    names = tuple(variable.name for variable in variables)
    notes = (*table.notes, *_notes(table, selection), *_codes_for_gaps(names, values))
    return Observations(
        names, values, weights, known, known_names, table.row_numbers, notes, variables
    )


def _check_parts(table: Table, selection: Selection) -> None:
    if not selection.columns:
        if any(column.kind == "number" for column in table.columns):
            raise InputError("No column is left to fit. Choose at least one column of numbers.")
        kinds = listed(f"“{column.name[:40]}” ({column.kind})" for column in table.columns)
        raise InputError(f"{table.name} has no column of measurements to fit, only {kinds}.")
    parts = [*selection.columns, *filter(None, [selection.weight, selection.label])]
    if len(set(parts)) < len(parts):
        twice = next(name for name in parts if parts.count(name) > 1)
        raise InputError(f"Column “{twice}” is chosen twice. A column is fitted, weight or label.")
    for name in selection.log:
        if name not in selection.columns:
            raise InputError(f"Column “{name}” is not fitted, so it takes no logarithm.")


def _measurements(table: Table, name: str, selection: Selection) -> Steps[Floats]:
    values = yield from column_numbers(table, name, selection.decimal_mark, selection.missing)
    if name not in selection.log:
        return selection.scale(name).fitted(values)
    if (values <= 0).any():
        problem = (
            "has no logarithm. Fit this column without the log transform, or correct the cell."
        )
        raise CellError(table, name, int(np.argmax(values <= 0)), "log", problem)
    return np.log10(values)


def _weights(table: Table, name: str, selection: Selection) -> Steps[Floats]:
    weights = yield from column_numbers(table, name, selection.decimal_mark, selection.missing)
    if not (weights >= 0).all():
        problem = "is not a weight. Every row needs a weight of 0 or more."
        raise CellError(table, name, int(np.argmin(weights >= 0)), "weight", problem)
    if not weights.any():
        raise InputError(f"Every weight in column “{name}” of {table.name} is 0.")
    return weights


def _known_labels(column: Column, rows: int) -> Steps[tuple[Ints, tuple[str, ...]]]:
    """Spellings that differ only in case, spacing or a full stop are one label."""
    known = np.empty(rows, dtype=np.int64)
    names: list[str] = []
    by_meaning: dict[str | float, int] = {}
    by_spelling: dict[str, int] = {}
    for index, block in enumerate(column.blocks):
        cells = block.split(CELL_BREAK)
        for cell in dict.fromkeys(cells):
            if cell in by_spelling:
                continue
            if _is_unlabelled(cell):
                by_spelling[cell] = -1
                continue
            by_spelling[cell] = by_meaning.setdefault(_meaning(cell), len(names))
            if by_spelling[cell] == len(names):
                names.append(cell.strip())
        if len(names) > MAX_KNOWN_LABELS:
            raise InputError(
                f"Column “{column.name}” has more than {MAX_KNOWN_LABELS:,} different values, "
                "too many for known labels. Choose another label column, or none."
            )
        known[index * BLOCK_ROWS :][: len(cells)] = list(map(by_spelling.__getitem__, cells))
        if index % 64 == 63:
            yield index / len(column.blocks)
    return known, tuple(names)


def _is_unlabelled(cell: str) -> bool:
    # As a treatment or a test result, these name a group.
    return is_missing(cell) and folded(cell) not in ("none", "nil", "-")


def _meaning(cell: str) -> str | float:
    number = read_number(cell)
    return number.value(".") if number and not number.unit else folded(cell).rstrip(".")


def _could_be_groups(column: Column) -> bool:
    if column.kind not in ("text", "number"):
        return False
    blocks = column.blocks[:: max(1, len(column.blocks) // 16)]
    cells = list(islice(CELL_BREAK.join(blocks).split(CELL_BREAK), 20_000))
    groups = set(cells)
    return 2 <= len(groups) <= min(100, len(cells) / 2) and (
        column.kind == "text"
        or all(re.fullmatch(r"-?\d*([.,]0+)?|NA", group.strip()) for group in groups)
    )


def _notes(table: Table, selection: Selection) -> Sequence[str]:
    notes = []
    used = {*selection.columns, selection.weight, selection.label}
    carried = [
        f"{c.name} ({c.kind})" for c in table.columns if c.name not in used and c.kind != "number"
    ]
    if carried:
        notes.append(f"Carried along, not fitted: {listed(carried)}.")
    if selection.label:
        notes.append(f"Column “{selection.label}” is taken as known labels and is not fitted.")
    fitted = [table.column(name) for name in selection.columns]
    if not selection.decimal_mark and (
        commas := [c.name for c in fitted if c.notation.mark == ","]
    ):
        notes.append(f"The comma is read as the decimal mark in {listed(commas)}.")
    return notes


def _codes_for_gaps(names: Sequence[str], values: Floats) -> Iterator[str]:
    """Numbers such as -999, if they lie far from the rest of their column."""
    for name, column in zip(names, values[:: 1 + len(values) // 20_000].T, strict=True):
        for code in {np.fmin.reduce(column), np.fmax.reduce(column)} & GAP_CODES:
            others = column[np.isfinite(column) & (column != code)]
            if len(others) and np.abs(others - code).min() > np.ptp(others):
                yield (
                    f"Column “{name}” holds {code:g}, far from its other values. If that stands "
                    "for a missing value, count it as missing."
                )
