"""What a study looks at: a typed model, or a table with a fitted mixture of any family.

Both are plain data that load without SymPy or Numba. A new object means a new subject.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.arrays import Floats
from engine.columns import Columns
from engine.families.mixture import NO_LOCKS, Locks, Mixture

if TYPE_CHECKING:
    from engine.symbolic.numeric.model import NumericModel
    from engine.symbolic.spec import ModelSpec


@dataclass(frozen=True, eq=False)
class TypedModel:
    """A valid model, as typed and as compiled."""

    title: str
    spec: "ModelSpec"
    model: "NumericModel"


@dataclass(frozen=True, eq=False)
class FittedTable:
    """`table` has only the columns that were fitted, and no row that was set aside.

    `start` is where the run that led to `mixture` began, if it was a single run. `group_names`
    and `colours` have one entry a group, or none.
    """

    title: str
    table: Columns
    variant: str
    mixture: Mixture
    start: Mixture | None = None
    locks: Locks = NO_LOCKS
    group_names: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.table.names

    @property
    def values(self) -> Floats:
        return self.table.values

    @property
    def weights(self) -> Floats | None:
        return self.table.weights

    @property
    def structure(self) -> str:
        return self.variant


Subject = TypedModel | FittedTable


def is_same_problem(first: Subject, second: Subject) -> bool:
    """Whether the two differ at most in their groups' names and colours."""
    if isinstance(first, FittedTable) and isinstance(second, FittedTable):
        return first.mixture is second.mixture and first.locks == second.locks
    return first is second
