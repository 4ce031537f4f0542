"""One variable of a statement model."""

from dataclasses import dataclass, field
from typing import NoReturn

import sympy as sp

from engine.symbolic.spec import ModelError, Place, StatementSpec


@dataclass(eq=False)
class Line:
    """A variable. One with no `statement` is a column that serves as an index.

    `values` are all that it can take, if they are few, and `levels` the words that they stand for.
    `role` and `level` are as for a `RandomVariable`.
    """

    name: str
    statement: StatementSpec | None = None
    row: int = 0
    column: int | None = None
    role: str = "leaf"
    parents: tuple[int, ...] = ()
    values: tuple[int, ...] = ()
    levels: list[str] = field(default_factory=list)
    uses: tuple[str, ...] = ()
    level: int = 0

    @property
    def symbol(self) -> sp.Symbol:
        """What stands for it in formulas, if it is a hidden number."""
        return sp.Symbol(f"u{self.row:03}")

    @property
    def is_chain(self) -> bool:
        return bool(self.statement and self.statement.first)

    @property
    def per(self) -> str:
        """The column whose groups share one draw of it. A chain's per only parts its sequences."""
        return self.statement.per if self.statement and not self.is_chain else ""

    def place(self, part: str = "distributions") -> Place:
        return Place("model", self.row, "" if part == "distributions" else part, self.name)

    def refuse(self, cause: str, part: str = "distributions") -> NoReturn:
        raise ModelError(cause, self.place(part))
