"""The two kinds of problem the tabs look at. A new object means a new problem."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.arrays import Floats
from engine.mixture.records import NO_LOCKS, Locks, Mixture

if TYPE_CHECKING:
    from engine.symbolic.numeric.model import NumericModel
    from engine.symbolic.spec import ModelSpec


@dataclass(frozen=True, eq=False)
class ModelProblem:
    """A valid typed model. Its derivation follows later, as `Session.derivation`."""

    title: str
    spec: "ModelSpec"
    model: "NumericModel"


@dataclass(frozen=True, eq=False)
class MixtureProblem:
    """A mixture fitted to `values` (n, d): the fitted `columns` of the rows not set aside.

    `start` is where the run that led to `mixture` began, if it was a single run.
    """

    title: str
    columns: tuple[str, ...]
    values: Floats
    weights: Floats | None
    structure: str
    mixture: Mixture
    start: Mixture | None = None
    locks: Locks = NO_LOCKS
