"""Plain sentences about a table and its fit, in the caller's names and row numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.numerals import counted

NAMED_ROWS = 10
NESTING = (
    "A slightly likelier fit was passed over, because it cuts one sharply peaked group in two and "
    "merges two others."
)


def spurious_note(component: int, rows: float) -> str:
    held = counted(rows, "row", "rows")
    return f"Component {component + 1} may not be real (spurious): chance could explain its {held}."


@dataclass(frozen=True)
class Wording:
    names: Sequence[str] | None = None
    row_numbers: Sequence[int] | Ints | None = None

    def column(self, index: int) -> str:
        return f"column {index + 1}" if self.names is None else str(self.names[index])

    def row(self, index: int) -> int:
        return index + 1 if self.row_numbers is None else int(self.row_numbers[index])

    def outliers(self, values: Floats, rows: Sequence[int]) -> list[str]:
        if not rows:
            return []
        sample = np.ma.masked_invalid(values[:: max(1, len(values) // 4096)], copy=False)
        middle = np.ma.median(sample, axis=0)
        spread = np.ma.median(abs(sample - middle), axis=0)
        notes = []
        for row in rows[:NAMED_ROWS]:
            column = int((np.ma.masked_invalid(abs(values[row] - middle)) / spread).argmax())
            notes.append(
                f"Row {self.row(row)} ({self.column(column)}={values[row, column]:.7g}) is an "
                "outlier, far from all the others. It was set aside, in no group."
            )
        if more := rows[NAMED_ROWS:]:
            numbers = ", ".join(str(self.row(row)) for row in more)
            notes.append(f"Also set aside as outliers: row{'s' * (len(more) > 1)} {numbers}.")
        return notes

    def dependence(self, index: int, others: Sequence[int], factors: Floats, offset: float) -> str:
        terms = [
            (factor, f"{abs(factor):.4g} × {self.column(other)}".removeprefix("1 × "))
            for other, factor in zip(others, factors, strict=True)
        ]
        terms.append((offset, f"{abs(offset):.4g}"))
        formula = " ".join(f"{'+' if sign > 0 else '-'} {text}" for sign, text in terms if sign)
        name = self.column(index)
        return (
            f"Left out {name}: it follows from other columns "
            f"({name} = {formula.removeprefix('+ ')})."
        )
