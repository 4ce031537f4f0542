"""Which columns play which part, and the arrays that follow from the choice."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from engine.arrays import Bools, Floats, Ints, require_shape
from engine.columns import MAX_VARIABLES, Columns, Scale, Variable, VariableType
from engine.data.cells import Mark, Notation
from engine.data.column_types import holds_words
from engine.data.frequencies import are_counts
from engine.data.levels import reading_levels
from engine.data.numbers import Brackets, CellError, column_numbers
from engine.data.roles import Role, default_roles
from engine.data.table import Column, Table, listed
from engine.data.variables import Reading, reading_numbers, reading_words
from engine.errors import InputError, require
from engine.work import Steps, finish, part

CARRIED = "Carried along, not fitted"
# The field of a selection that holds each role's columns.
_SEVERAL: dict[Role, str] = {"fit": "columns", "compare": "compared", "identifier": "identifiers"}
_SINGLE: tuple[Role, ...] = ("weight", "label", "sample")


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
    brackets: Brackets | None = None  # settles cells such as (40.9)
    keep_codes: bool = False  # far, repeated codes such as -999 are numbers
    reasons: dict[str, str] = field(default_factory=dict, compare=False)  # for default roles

    def validate(self) -> None:
        require(len({*self.columns}) == len(self.columns) > 0, "the fitted columns are amiss")
        require({*self.log, *self.arcsinh} <= {*self.columns}, "a scale has no fitted column")
        require(
            all(0 < by < math.inf for by in self.arcsinh.values()), "a cofactor is not positive"
        )

    def roles(self) -> dict[str, Role]:
        """Of the columns that are not ignored."""
        roles = {name: role for role, key in _SEVERAL.items() for name in getattr(self, key)}
        return roles | {getattr(self, role): role for role in _SINGLE if getattr(self, role)}

    def role(self, name: str) -> Role:
        return self.roles().get(name, "ignore")

    def with_roles(self, changes: dict[str, Role], order: Sequence[str]) -> Self:
        """A column has one role, and a weight, label or sample replaces the one before. Names are
        put in this `order`."""
        old = self.roles()
        taken = set(changes.values()) & set(_SINGLE)
        roles = {name: role for name, role in old.items() if role not in taken} | changes
        held: dict[str, Any] = dict.fromkeys(_SINGLE)
        held |= {role: name for name, role in roles.items() if role in _SINGLE}
        for role, key in _SEVERAL.items():
            held[key] = tuple(name for name in order if roles.get(name) == role)
        return replace(
            self,
            log=tuple(name for name in self.log if roles.get(name) == "fit"),
            arcsinh={name: by for name, by in self.arcsinh.items() if roles.get(name) == "fit"},
            reasons={
                name: reason
                for name, reason in self.reasons.items()
                if roles.get(name, "ignore") == old.get(name, "ignore")
            },
            **held,
        )

    def with_scale(self, name: str, scale: Scale) -> Self:
        log = tuple(other for other in self.log if other != name) + (name,) * (scale.kind == "log")
        arcsinh = {other: by for other, by in self.arcsinh.items() if other != name}
        arcsinh |= {name: scale.cofactor} if scale.kind == "arcsinh" else {}
        return replace(self, log=log, arcsinh=arcsinh)

    def type(self, column: Column) -> VariableType:
        """What it is read as. Dates, text and anything on another scale are read as numbers."""
        found = self.types.get(column.name, column.type)
        scaled = column.name in self.log or column.name in self.arcsinh
        return "number" if found == "text" or found == "date" or scaled else found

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

    def validate(self) -> None:
        self.columns.validate()
        require(self.columns.names == self.names, "the columns do not match their names")
        rows = self.values.shape[:1]
        require_shape(rows, row_numbers=self.row_numbers)
        require(rows[0] > 0 and self.row_numbers.dtype.kind == "i", "there are no rows")
        require(not self.compared or len(self.compared.values) == rows[0], "compared rows differ")
        for places, least, names in (
            (self.known, -1, self.known_names),
            (self.samples, 0, self.sample_names),
        ):
            if places is not None:
                require_shape(rows, places=places)
                named = places.dtype.kind == "i" and least <= places.min() <= places.max() < len(
                    names
                )
                require(bool(named), "a label or sample has no name")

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
        values = self._possible(values)
        if self.bounds is None:
            return replace(self, values=values)
        bounds = np.where(values == self.values, self.bounds, values)
        return replace(self, values=values, bounds=bounds)

    def extended(self, values: Floats, row_numbers: Ints) -> Self:
        """With exact rows added, of typical weight, in the last sample and with no known label."""
        count, old, values = len(values), len(self.values), self._possible(values)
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

    def _possible(self, values: Floats) -> Floats:
        """The nearest values that counts, ratings and categories can have."""
        values = values.copy()
        for variable, column in zip(self.variables, values.T, strict=False):
            if variable.type == "count":
                column[:] = np.rint(column).clip(min=0)
            elif variable.levels:
                levels = np.array(variable.levels)
                nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column)]
                np.copyto(column, nearest, where=~np.isnan(column))
        return values


def default_selection(table: Table) -> Selection:
    """Each column in its default role. Dilutions are fitted on a log scale."""
    found = default_roles(table)
    chosen = Selection(()).with_roles(
        {name: role for name, (role, _) in found.items()}, table.names
    )
    diluted = {column.name for column in table.columns if column.notation.dilution}
    return replace(
        chosen,
        log=tuple(name for name in chosen.columns if name in diluted),
        reasons={name: reason for name, (_, reason) in found.items() if reason},
    )


def observe(table: Table, selection: Selection, like: Sequence[Variable] = ()) -> Observations:
    return finish(observing(table, selection, like))


def observing(
    table: Table, selection: Selection, like: Sequence[Variable] = ()
) -> Steps[Observations]:
    """Read the chosen columns step by step. A cell that cannot be used raises `CellError`.

    `like` gives each fitted column the type, scale and levels that it has in a saved model.
    """
    _check_roles(table, selection)
    fitted: list[Reading] = []
    for place, name in enumerate(selection.columns):
        steps = _reading(table, name, selection, like[place] if like else None)
        fitted.append((yield from part(steps, place, len(selection.columns))))
    notes = [*table.notes, *_notes(table, selection), *(n for read in fitted for n in read.notes)]
    columns = _together(fitted)
    compared: list[Reading] = []
    for name in selection.compared:
        try:
            compared.append((yield from _reading(table, name, selection)))
        except InputError as fault:
            notes.append(f"Column “{name}” cannot be compared. {fault}")
    weights, survey = None, False
    if selection.weight:
        weights = yield from _weights(table, table.column(selection.weight), selection)
        stated = selection.types.get(selection.weight)
        survey = stated == "number" if stated else not are_counts(weights, columns)
    groups: list[tuple[Ints | None, tuple[str, ...]]] = []
    for grouping in (selection.label, selection.sample):
        column = table.column(grouping) if grouping else None
        groups.append(
            (yield from reading_levels(column, table.row_count)) if column else (None, ())
        )
    if groups[1][0] is not None and (unplaced := groups[1][0] < 0).any():
        problem = "names no sample. Every row needs one."
        raise CellError(table, selection.sample or "", int(unplaced.argmax()), "weight", problem)
    return Observations(
        columns.names,
        columns.values,
        weights,
        *groups[0],
        table.row_numbers,
        tuple(notes),
        columns.variables,
        columns.bounds,
        survey,
        _together(compared) if compared else None,
        *groups[1],
    )


def _check_roles(table: Table, selection: Selection) -> None:
    if not selection.columns:
        if any(column.type not in ("text", "date") for column in table.columns):
            raise InputError("No column is left to fit. Choose at least one.")
        types = listed(
            f"“{column.name[:40]}” ({column.type if any(column.cells()) else 'empty'})"
            for column in table.columns
        )
        raise InputError(f"{table.name} has no column of measurements to fit, only {types}.")
    if len(selection.columns) > MAX_VARIABLES:
        raise InputError(
            f"{table.name} has {len(selection.columns):,} columns to fit, past the limit of "
            f"{MAX_VARIABLES}. Choose fewer."
        )
    names = [
        *selection.columns,
        *selection.compared,
        *filter(None, [selection.weight, selection.label]),
    ]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Column “{twice}” is chosen twice. A column has one role.")
    for name in (*selection.log, *selection.arcsinh):
        if name not in selection.columns:
            raise InputError(f"Column “{name}” is not fitted, so it takes no other scale.")
        if name in selection.log and name in selection.arcsinh:
            raise InputError(f"Column “{name}” can have a log or an arcsinh scale, but not both.")


def _reading(
    table: Table, name: str, selection: Selection, like: Variable | None = None
) -> Steps[Reading]:
    column, scale = table.column(name), selection.scale(name)
    variable = like or Variable(scale.title(name), selection.type(column), scale=scale, column=name)
    itemised = variable.type in ("rating", "category")
    if not (itemised and holds_words(column)):
        settled = (selection.missing, selection.brackets, selection.keep_codes)
        try:
            notation = _notation(column, selection)
            return (yield from reading_numbers(table, column, variable, notation, *settled))
        except CellError:
            # A word among codes may be a slip, so it becomes a level only if that does no harm.
            harmless = name in selection.compared or selection.types.get(name) == "category"
            if not (itemised and harmless):
                raise
    return (yield from reading_words(table, column, variable, selection.missing))


def _notation(column: Column, selection: Selection) -> Notation:
    mark, own = selection.decimal_mark, column.notation
    return (
        replace(own, mark=mark, grouped=True)
        if mark and not (own.proven and own.mark != mark)
        else own
    )


def _together(readings: Sequence[Reading]) -> Columns:
    values = np.column_stack([read.values for read in readings])
    bounds = None
    for place, read in enumerate(readings):
        if read.bounds is not None:
            bounds = np.stack([values, values]) if bounds is None else bounds
            bounds[:, :, place] = read.bounds
    return Columns(tuple(read.variable for read in readings), values, None, bounds)


def _weights(table: Table, column: Column, selection: Selection) -> Steps[Floats]:
    notation = _notation(column, selection)
    weights, upper = yield from column_numbers(
        table, column, notation, selection.missing, selection.brackets
    )
    if not (sound := (weights >= 0) & (weights == upper)).all():
        problem = "is not a weight. Every row needs one: write 0 where nothing was counted."
        raise CellError(table, column.name, int(np.argmin(sound)), "weight", problem)
    if not weights.any():
        raise InputError(f"Every weight in column “{column.name}” of {table.name} is 0.")
    return weights


def _notes(table: Table, selection: Selection) -> Iterator[str]:
    roles = selection.roles()
    unfitted = [
        f"{name} ({reason})"
        for name, reason in selection.reasons.items()
        if roles.get(name, "ignore") in ("compare", "identifier", "ignore")
    ]
    if unfitted:
        yield f"{CARRIED}: {listed(unfitted)}."
    if selection.label:
        yield f"Column “{selection.label}” is taken as known labels and is not fitted."
    if selection.weight in selection.reasons:
        yield f"Column “{selection.weight}” is taken as how often each row was seen."
    fitted = [table.column(name) for name in selection.columns]
    if not selection.decimal_mark and (
        commas := [c.name for c in fitted if c.notation.mark == "," and c.type == "number"]
    ):
        yield f"The comma is read as the decimal mark in {listed(commas)}."
