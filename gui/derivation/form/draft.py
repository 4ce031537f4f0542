"""The form's contents exactly as typed, and the model that they stand for."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from engine.errors import InputError, require
from engine.numerals import shortened
from engine.symbolic.model_file import table_text
from engine.symbolic.spec import (
    CategorySpec,
    CellSpec,
    CheckSpec,
    ComponentSpec,
    DataSpec,
    ModelError,
    ModelSpec,
    ParameterSpec,
    Place,
    StatementSpec,
    TableSpec,
    in_formulas,
)
from engine.work import finish

if TYPE_CHECKING:
    from engine.data.selection import Selection
    from engine.data.table import Table

Rows = tuple[tuple[str, ...], ...]
DATA_FIELDS = tuple(field.name for field in fields(DataSpec))
OPTIONS = ("by", "per", "first", "truncated")
MOST_ROWS = 200
# A text box lays out a whole paragraph at each keystroke, so long lists are broken up.
ENTRIES_A_LINE = 40


@dataclass(frozen=True)
class Draft:
    """A row holds one text for each field of its spec, and `data` one for each of DATA_FIELDS.

    A file's `checks` are about the structure it came with, and are set aside while that differs.
    Statements have their own `unknowns`, with priors, and a `table`: its text and its weights.
    """

    kind: Literal["cells", "mixture", "statements"]
    title: str = ""
    background: str = ""
    citation: str = ""
    parameters: Rows = ()
    cells: Rows = ()
    observed: Rows = ()
    components: Rows = ()
    data: tuple[str, ...] = ("",) * len(DATA_FIELDS)
    checks: tuple[CheckSpec, ...] = ()
    checked_structure: Rows = ()
    unknowns: Rows = ()
    statements: Rows = ()
    table: tuple[str, str] = ("", "")

    def validate(self) -> None:
        widths = {
            "parameters": 4,
            "cells": 2,
            "observed": 4,
            "components": 2,
            "unknowns": 5,
            "statements": 2,
        }
        fitting = (
            len(row) == width for name, width in widths.items() for row in getattr(self, name)
        )
        require(all(fitting) and len(self.data) == len(DATA_FIELDS), "a row of the model is amiss")

    @classmethod
    def of(cls, spec: ModelSpec) -> "Draft":
        if spec.statements:
            draft = cls(
                "statements",
                spec.title,
                spec.background,
                spec.citation,
                checks=spec.checks,
                unknowns=tuple(map(astuple, spec.parameters)),
                statements=tuple((row.name, _line(row)) for row in spec.statements),
                table=(table_text(spec.table), spec.table.weights),
            )
            return replace(draft, checked_structure=draft.structure)
        draft = cls(
            "mixture" if _is_mixture(spec) else "cells",
            spec.title,
            spec.background,
            spec.citation,
            tuple(astuple(row)[:-1] for row in spec.parameters),
            tuple(map(astuple, spec.cells)),
            tuple(
                (row.name, " + ".join(row.cells), row.count, row.sample) for row in spec.observed
            ),
            tuple(map(astuple, spec.components)),
            tuple(_listed(getattr(spec.data, field)) for field in DATA_FIELDS),
            spec.checks,
        )
        return replace(draft, checked_structure=draft.structure)

    @property
    def structure(self) -> Rows:
        """Everything but the prose, the starts, the limits and the data."""
        named = (*(row[:1] for row in self.parameters), *(row[:2] for row in self.observed))
        return (*named, *self.cells, *self.components, *self.statements)

    @property
    def current_checks(self) -> tuple[CheckSpec, ...]:
        return self.checks if self.structure == self.checked_structure else ()

    def spec(self) -> ModelSpec:
        if self.kind == "statements":
            return self._of_statements()
        cells = tuple(CellSpec(*row) for row in _stripped(self.cells))
        names = [cell.name for cell in cells]
        return ModelSpec(
            self.title,
            tuple(ParameterSpec(*row) for row in _stripped(self.parameters)),
            cells,
            tuple(
                CategorySpec(name, _summands(total, names), count, sample)
                for name, total, count, sample in _stripped(self.observed)
            ),
            tuple(ComponentSpec(*row) for row in _stripped(self.components)),
            DataSpec(*map(_entries, self.data, DATA_FIELDS)),
            self.background,
            self.citation,
            self.current_checks,
        )

    def data_from(self, table: "Table", selection: "Selection") -> dict[str, Any]:
        """The fields that change when this table takes the place of the data."""
        from engine.symbolic.tables import names_in, table_spec, with_data

        if self.kind == "statements":
            # A column of counts is no weight if the statements describe or use it.
            used = names_in(replace(self, table=("", "")).spec())
            weights = selection.weight or ""
            weights *= not used & {weights, in_formulas(weights)}
            weights = self.table[1] if self.table[1].strip() in table.names else weights
            return {"table": (table_text(table_spec(table, selection=selection)), weights)}
        filled = Draft.of(with_data(replace(self, data=Draft.data).spec(), table, selection))
        return {"data": filled.data} if self.kind == "mixture" else {"observed": filled.observed}

    def cells_of_table(self) -> TableSpec:
        return replace(_cells(self.table[0], frozenset()), weights=self.table[1].strip())

    def _of_statements(self) -> ModelSpec:
        from engine.symbolic.tables import names_in

        text, weights = self.table
        spec = ModelSpec(
            self.title,
            tuple(ParameterSpec(*row) for row in _stripped(self.unknowns)),
            background=self.background,
            citation=self.citation,
            checks=self.current_checks,
            statements=tuple(_statement(*row) for row in _stripped(self.statements)),
            table=TableSpec(weights=weights.strip()),
        )
        try:
            cells = _cells(text, names_in(spec)) if text.strip() else TableSpec()
        except InputError as error:
            raise ModelError(str(error), Place("data")) from None
        return replace(spec, table=replace(cells, weights=spec.table.weights))


@lru_cache(maxsize=1)
def _cells(text: str, used: frozenset[str]) -> TableSpec:
    """The numbers in the form are meant as they stand, -999 too."""
    # Most models have no table, and the reader takes a while to load.
    from engine.data.reader import Source, read_text, reading
    from engine.data.selection import Selection
    from engine.symbolic.tables import table_spec

    table = read_text(text)
    # A name such as 2019 can make the first line look like data.
    if not table.has_header and used & {*table.row(0)} - {""}:
        table = finish(reading(Source(text=text, has_header=True)))
    return table_spec(table, "", used, Selection((), keep_codes=True))


def _line(row: StatementSpec) -> str:
    truncated = f"[{', '.join(row.truncated)}]" * bool(row.truncated)
    options = zip(OPTIONS, (row.by, row.per, row.first, truncated), strict=True)
    return " ".join(
        ["; ".join(row.distributions), *(f"{key} {text}" for key, text in options if text)]
    )


def _statement(name: str, line: str) -> StatementSpec:
    """Distributions between semicolons, then any options, each a word and its value."""
    listed, *rest = re.split(rf"(?<=[\w)\]])\s+({'|'.join(OPTIONS)})\s+(?=[\w\[])", line)
    options = dict(zip(rest[::2], map(str.strip, rest[1::2]), strict=True))
    ends = options.pop("truncated", "").strip("[]")
    return StatementSpec(
        name,
        tuple(text.strip() for text in listed.split(";")),
        truncated=tuple(end.strip() for end in ends.split(",")) if ends else (),
        **options,
    )


def fits_the_form(spec: ModelSpec) -> bool:
    """Whether the form can show all of it, so that its faults can be mended there."""
    if spec.statements:
        return (
            max(len(spec.statements), len(spec.parameters)) <= MOST_ROWS
            and not (spec.cells or spec.observed or spec.components)
            and len(set(map(len, spec.table.columns))) < 2
        )
    sections = (spec.parameters, spec.cells, spec.observed, spec.components)
    of_one_kind = _is_mixture(spec) != bool(spec.cells or spec.observed)
    if not of_one_kind or any(len(rows) > MOST_ROWS for rows in sections):
        return False
    try:
        return Draft.of(spec).spec() == spec
    except ModelError:
        return False


def _is_mixture(spec: ModelSpec) -> bool:
    return bool(spec.components) or spec.data != DataSpec()


def _stripped(rows: Rows) -> list[list[str]]:
    return [[text.strip() for text in row] for row in rows]


def _summands(total: str, names: Sequence[str]) -> tuple[str, ...]:
    """Names between plus signs or commas. A cell's own name, such as Rh+, may hold either."""
    known = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if name)
    found = re.findall(rf"(?:{known})(?=\s*(?:[,+]|$))|[^,+\s][^,+]*", total)
    return tuple(name.strip() for name in found if name)


def _listed(entries: Sequence[str]) -> str:
    starts = range(0, len(entries), ENTRIES_A_LINE)
    lines = (entries[first : first + ENTRIES_A_LINE] for first in starts)
    return ",\n".join(", ".join(entry.replace(" ", "") for entry in line) for line in lines)


def _entries(text: str, field: str) -> tuple[str, ...]:
    """Numbers between spaces, line breaks, commas or semicolons, unless that is ambiguous."""
    entries: list[str] = []
    spaced = len(text.split(maxsplit=1)) > 1 or ";" in text
    for line in text.splitlines():
        if spaced and (found := re.search(r"(?<![\d.])\d+,\d+(?![\d.])", line)):
            cause = (
                f"{shortened(found[0])} could be one number or two; "
                "write a decimal point, or a space after the comma."
            )
            raise ModelError(cause, Place("data", field=field))
        if re.search(r"\S\t+\S", line) and "\n" in text.strip():
            cause = "this is a table of several columns; paste one column into each box."
            raise ModelError(cause, Place("data", field=field))
        joined = re.sub(r" ?/ ?", "/", line)
        entries += joined.replace(",", " ").replace(";", " ").split()
    return tuple(entries)


NEW_MODELS = {
    "&Counts in categories": Draft(
        "cells",
        parameters=(("p", "1/2", "", ""),),
        cells=(("x1", "p^2"), ("x2", "2*p*(1 - p)"), ("x3", "(1 - p)^2")),
        observed=(("y1", "x1 + x2", "64", ""), ("y2", "x3", "36", "")),
    ),
    "&Mixture of distributions": Draft(
        "mixture",
        parameters=(("w", "1/2", "", ""), ("mu1", "0", "", ""), ("mu2", "3", "", "")),
        components=(("w", "Normal(mu1, 1)"), ("1 - w", "Normal(mu2, 1)")),
        data=("-0.9, -0.3, 0.2, 0.6, 1.4, 3.1, 3.8, 4.2, 5", "", "", ""),
    ),
    "&Statements about a table": Draft(
        "statements",
        unknowns=(("a", "1", "", "", ""), ("b", "0", "", "", ""), ("s", "1", "", "", "")),
        statements=(("y", "Normal(a + b*x, s)"),),
        table=("x,y\n1,<1\n2,1.4\n3,<1\n4,2.9\n5,2.6\n6,4.1\n7,3.8\n8,5.5\n", ""),
    ),
}
