"""The form's contents exactly as typed, and the model that they stand for."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from typing import Literal

from engine.numerals import shortened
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
)

Rows = tuple[tuple[str, ...], ...]
DATA_FIELDS = tuple(field.name for field in fields(DataSpec))
MOST_ROWS = 200
# A text box lays out a whole paragraph at each keystroke, so long lists are broken up.
ENTRIES_A_LINE = 40


@dataclass(frozen=True)
class Draft:
    """A row holds one text for each field of its spec, and `data` one for each of DATA_FIELDS.

    A file's `checks` are about the structure it came with, and are set aside while that differs.
    """

    kind: Literal["cells", "mixture"]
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

    @classmethod
    def of(cls, spec: ModelSpec) -> "Draft":
        draft = cls(
            "mixture" if _is_mixture(spec) else "cells",
            spec.title,
            spec.background,
            spec.citation,
            tuple(map(astuple, spec.parameters)),
            tuple(map(astuple, spec.cells)),
            tuple((row.name, " + ".join(row.cells), row.count) for row in spec.observed),
            tuple(map(astuple, spec.components)),
            tuple(_listed(getattr(spec.data, field)) for field in DATA_FIELDS),
            spec.checks,
        )
        return replace(draft, checked_structure=draft.structure)

    @property
    def structure(self) -> Rows:
        """Everything but the prose, the starts, the limits and the data."""
        named = (*(row[:1] for row in self.parameters), *(row[:2] for row in self.observed))
        return (*named, *self.cells, *self.components)

    @property
    def current_checks(self) -> tuple[CheckSpec, ...]:
        return self.checks if self.structure == self.checked_structure else ()

    def spec(self) -> ModelSpec:
        cells = tuple(CellSpec(*row) for row in _stripped(self.cells))
        names = [cell.name for cell in cells]
        return ModelSpec(
            self.title,
            tuple(ParameterSpec(*row) for row in _stripped(self.parameters)),
            cells,
            tuple(
                CategorySpec(name, _summands(total, names), count)
                for name, total, count in _stripped(self.observed)
            ),
            tuple(ComponentSpec(*row) for row in _stripped(self.components)),
            DataSpec(*map(_entries, self.data, DATA_FIELDS)),
            self.background,
            self.citation,
            self.current_checks,
        )


def fits_the_form(spec: ModelSpec) -> bool:
    """Whether the form can show all of it, so that its faults can be mended there."""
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
        observed=(("y1", "x1 + x2", "64"), ("y2", "x3", "36")),
    ),
    "&Mixture of distributions": Draft(
        "mixture",
        parameters=(("w", "1/2", "", ""), ("mu1", "0", "", ""), ("mu2", "3", "", "")),
        components=(("w", "Normal(mu1, 1)"), ("1 - w", "Normal(mu2, 1)")),
        data=("-0.9, -0.3, 0.2, 0.6, 1.4, 3.1, 3.8, 4.2, 5", "", "", ""),
    ),
}
