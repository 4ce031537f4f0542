"""What the steps of a statement model's derivation share."""

from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.em.driver import Trace, run_em
from engine.numerals import plain
from engine.symbolic.analysis.statements import Maximum, reached
from engine.symbolic.numeric.latent import active_rows
from engine.symbolic.results import Derivation, Point
from engine.symbolic.statements.build import BuiltStatements
from engine.symbolic.statements.writing import Writer
from engine.symbolic.steps.work import Progressing
from engine.work import finish

# For following plain EM, in units of about a microsecond.
PLAIN_WORK = 150_000


class StatementWork(Progressing):
    def __init__(self, built: BuiltStatements, so_far: Derivation) -> None:
        super().__init__(so_far)
        self.built, self.model, self.writer = built, built.model, Writer(built)
        self.problem = built.numeric.problem()
        self.names, self.matrix = built.numeric.entry_names, built.numeric.entry_matrix

    def entries(self, point: Floats) -> Point:
        """With the last probability of each vector."""
        return tuple(self.built.numeric.entries(point).values())

    def where(self, point: Floats) -> str:
        pairs = zip(self.names, self.entries(point), strict=True)
        return ", ".join(f"{name} = {plain(value, 7)}" for name, value in pairs)

    def likelihood(self, maximum: Maximum) -> float:
        return maximum.height - self.problem.log_prior(maximum.point)

    @property
    def has_dropped_cells(self) -> bool:
        real = len(self.model.columns.numbers)
        return not np.array(active_rows(self.model.variables, self.model.sheet))[:, :real].all()

    @cached_property
    def run(self) -> Trace:
        most = max(12, int(PLAIN_WORK / self.problem.work))
        return finish(run_em(self.problem, self.problem.start, None, False, 1e-9, most))

    @cached_property
    def limit(self) -> Maximum | None:
        if "limit" in self.skipped or self.run.stop == "degenerate":
            return None
        return reached(self.problem, self.run.iterates[-1])
