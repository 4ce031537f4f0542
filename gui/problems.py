"""Earlier names of the records in engine.studies.subject, while their users move there."""

from typing import Any

from engine.arrays import Floats
from engine.columns import Columns, Variable
from engine.studies.subject import FittedTable, TypedModel

ModelProblem = TypedModel


class MixtureProblem(FittedTable):
    def __init__(
        self, title: str, names: tuple[str, ...], values: Floats, weights: Any, *rest: Any
    ) -> None:
        super().__init__(title, Columns(tuple(map(Variable, names)), values, weights), *rest)
