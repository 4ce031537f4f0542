"""What Check my formula can ask about a statement model's E-step: one row's expectations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sympy as sp

from engine.arrays import Floats, Ints
from engine.symbolic.numeric.statements import StatementProblem
from engine.symbolic.statements.build import BuiltStatements, principal
from engine.symbolic.statements.model import StatementModel

MOST_ROWS = 8


@dataclass(frozen=True)
class RowTarget:
    """A line's chance of a `value`, or else its mean, in `rows` where all else is seen exactly.

    `formula` is the derived one, where that is short.
    """

    line: int
    rows: Ints
    value: int | None = None
    formula: sp.Expr | None = None

    def examples(
        self, model: StatementModel, problem: StatementProblem, point: Floats
    ) -> Iterator[tuple[dict[sp.Symbol, sp.Rational], float]]:
        """Each row's cells, and what the E-step gives there."""
        if self.value is None:
            found = problem.means(point, self.line)
        else:
            chosen = [each.values[self.line] == self.value for each in model.configurations]
            found = chosen @ problem.chances(point)
        for row in self.rows:
            cells = zip(model.symbols, model.sheet.low[:, row].tolist(), strict=True)
            yield {s: sp.Rational(repr(v)) for s, v in cells if np.isfinite(v)}, float(found[row])


def row_targets(built: BuiltStatements) -> dict[str, RowTarget]:
    """r1, r2, … for the chance of each value of the first hidden class, and each number's name."""
    model, targets = built.model, dict[str, RowTarget]()
    if model.chain or model.sheet.groups is not None:
        return {}
    low, high = (
        ends[:, : len(model.columns.numbers)] for ends in (model.sheet.low, model.sheet.high)
    )
    for index, line in enumerate(model.lines):
        usable = low == high
        if line.column is not None:
            usable[line.column] = ~np.isfinite(low[line.column]) & ~np.isfinite(high[line.column])
        rows = np.flatnonzero(usable.all(0))
        rows = (
            rows[np.unique(low[:, rows], return_index=True, axis=1)[1]]
            if len(rows) < 1000
            else rows
        )
        rows = rows[:: max(1, len(rows) // MOST_ROWS)]
        if len(rows) and index == principal(model):
            targets |= {f"r{value}": RowTarget(index, rows, value) for value in line.values}
        elif len(rows) and line.role == "continuous":
            targets[line.name] = RowTarget(index, rows, None, _mean(built))
    return targets


def _mean(built: BuiltStatements) -> sp.Expr | None:
    """Of the one hidden number, if it is conjugate."""
    model, integral = built.model, built.integrals[0]
    if model.numbers[1:] or model.configurations[1:] or not integral.statistics:
        return None
    first, second = map(sum, zip(*integral.naturals.values(), strict=True))
    return {
        "Normal": first / (-2 * second),
        "Gamma": (first + 1) / -second,
        "Beta": (first + 1) / (first + second + 2),
    }[integral.method]


def row_names(model: StatementModel) -> Iterator[tuple[str, sp.Expr]]:
    """The columns, and each entry of a parameter: G[1][2] is typed G1_2."""
    yield from zip(model.column_names, model.symbols, strict=True)
    for name, value in model.parameters.entries.items():
        head, *indices = re.findall(r"\w+", name)
        yield head + "_".join(indices), value
