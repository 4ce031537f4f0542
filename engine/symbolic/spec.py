"""A model as typed: strings that a form can edit, valid or not."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from engine.errors import InputError
from engine.numerals import shortened

Section = Literal[
    "file", "parameters", "cells", "observed", "components", "model", "data", "checks"
]
CheckKind = Literal["e-step", "m-step", "update"]

UNKNOWN = "unknown"
MOST_ROWS = {
    "parameters": 200,
    "cells": 200,
    "observed": 200,
    "components": 20,
    "checks": 20,
    "model": 100,
}


@dataclass(frozen=True)
class ParameterSpec:
    """An empty `min` or `max` leaves that end to the probabilities.

    Only in the statement notation can `start` be a list, in brackets, and a `prior` be given.
    """

    name: str
    start: str = ""
    min: str = ""
    max: str = ""
    prior: str = ""


@dataclass(frozen=True)
class CellSpec:
    name: str
    probability: str = ""


@dataclass(frozen=True)
class CategorySpec:
    """Categories with the same `sample` share one multinomial. A `count` may be UNKNOWN."""

    name: str
    cells: tuple[str, ...] = ()
    count: str = ""
    sample: str = ""

    @property
    def is_seen(self) -> bool:
        return self.count.strip().lower() not in (UNKNOWN, "?")


@dataclass(frozen=True)
class ComponentSpec:
    weight: str = ""
    distribution: str = ""


@dataclass(frozen=True)
class DataSpec:
    """Without counts, each value was seen once. A right-censored c stands for "above c"."""

    values: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    right_censored: tuple[str, ...] = ()
    right_censored_counts: tuple[str, ...] = ()


@dataclass(frozen=True)
class StatementSpec:
    """A variable and its distribution. With `by`, there is one for each value of that variable."""

    name: str
    distributions: tuple[str, ...] = ()
    by: str = ""
    per: str = ""
    first: str = ""
    truncated: tuple[str, ...] = ()


@dataclass(frozen=True)
class TableSpec:
    """The data of statements: each column's cells. `file` is where they are, until it is read."""

    names: tuple[str, ...] = ()
    columns: tuple[tuple[str, ...], ...] = ()
    weights: str = ""
    file: str = ""

    def __reduce__(self) -> tuple[Any, ...]:
        """A string a column, since pickling each cell would stall the window."""
        pairs = (("\0".join(cells), cells) for cells in self.columns)
        columns = [text if text.count("\0") == len(cells) - 1 else cells for text, cells in pairs]
        return _unpacked, (self.names, columns, self.weights, self.file)


def _unpacked(names: tuple[str, ...], columns: list[Any], weights: str, file: str) -> TableSpec:
    cells = (tuple(own.split("\0")) if isinstance(own, str) else own for own in columns)
    return TableSpec(names, tuple(cells), weights, file)


@dataclass(frozen=True)
class CheckSpec:
    """A formula to compare with the derived one; `target` is the quantity it claims to give."""

    kind: CheckKind
    target: str
    formula: str
    title: str = ""


@dataclass(frozen=True)
class ModelSpec:
    """It has `cells` and `observed`, `components` and `data`, or `statements` and `table`."""

    title: str = ""
    parameters: tuple[ParameterSpec, ...] = ()
    cells: tuple[CellSpec, ...] = ()
    observed: tuple[CategorySpec, ...] = ()
    components: tuple[ComponentSpec, ...] = ()
    data: DataSpec = DataSpec()
    background: str = ""
    citation: str = ""
    checks: tuple[CheckSpec, ...] = ()
    statements: tuple[StatementSpec, ...] = ()
    table: TableSpec = TableSpec()


@dataclass(frozen=True)
class Place:
    """`row` counts from 0 and `field` is an attribute of that row's spec (of DataSpec for data).

    No row means the whole section or column; no field means the whole row.
    """

    section: Section
    row: int | None = None
    field: str = ""
    name: str = ""

    def __str__(self) -> str:
        if self.section == "file" and self.name:
            return shortened(self.name)
        row = shortened(self.name) or ("" if self.row is None else f"entry {self.row + 1}")
        parts = (self.field, row) if self.section == "data" else (row, self.field)
        heading = "Model file" if self.section == "file" else f"[{self.section}]"
        return f"{heading} {', '.join(filter(None, parts))}".strip()


class ModelError(InputError):
    """A fault in a model. `str()` names the place; `cause` suits a mark at the place itself."""

    def __init__(self, cause: str, place: Place) -> None:
        super().__init__(f"{place}: {cause}")
        self.cause = cause
        self.place = place

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelError, (self.cause, self.place)


def in_formulas(column: str) -> str:
    """The name by which a formula knows a column: age (years) is age_years."""
    return re.sub(r"\W+", "_", column).strip("_")
