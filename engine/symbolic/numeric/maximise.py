"""The M-step for one block of parameters, in any kind of number. Its rules are in `portable`."""

from typing import Any

import numpy as np

from engine.em.problem import Numbers
from engine.symbolic.numeric import portable
from engine.symbolic.numeric.arithmetic import EXACT, FLOAT64, Arithmetic, NotRationalError, Precise
from engine.symbolic.numeric.columns import Columns, columns, stack
from engine.symbolic.numeric.program import Program, load

# Each doubles the digits that floats have found.
FINISHING_STEPS = 10


def objective(model: Program, index: int, numbers: Arithmetic) -> portable.Objective:
    block = model.maximisations[index]
    low, high, inside = (
        [far if values[i] is None else numbers.number(values[i]) for i in block.parameters]
        for values, far in ((model.low, -np.inf), (model.high, np.inf), (model.inside, 0))
    )
    formulas = load(model.source, numbers).blocks[index]
    return portable.Objective(formulas, low, high, inside, block.curved, numbers.epsilon)


class BlockMaximiser:
    def __init__(self, model: Program, index: int, arithmetic: Arithmetic, reach: int) -> None:
        self.reach = reach
        self.arithmetic, self.method = arithmetic, model.maximisations[index].method
        self.indices = model.maximisations[index].parameters
        self.objective = objective(model, index, arithmetic)
        self.in_floats = objective(model, index, FLOAT64)

    def __call__(self, statistics: Columns, current: Columns) -> Columns:
        if self.method in ("roots", "numerical"):
            return columns(self._search(*self._rows(statistics, current)))
        solution = self.objective.formulas["solve"](statistics)
        if self.method == "closed":
            ends = zip(solution, self.indices, self.objective.low, self.objective.high, strict=True)
            return [self._clipped(x, current[i], statistics, low, high) for x, i, low, high in ends]
        valid = np.asarray(portable.is_allowed(self.objective, solution))
        if valid.all():
            return solution
        sums, starts = self._rows(statistics, current)
        found = stack(solution, self.arithmetic.dtype, starts.shape[:-1])
        refused = np.broadcast_to(~valid, starts.shape[:-1])
        found[refused] = self._search(sums[refused], starts[refused])
        return columns(found)

    @staticmethod
    def _clipped(value: Any, current: Any, statistics: Columns, low: Any, high: Any) -> Any:
        inside = (low <= value) & (value <= high)
        if inside.all() if isinstance(inside, np.ndarray) else inside:
            return value
        # Where the E-step itself failed, there is no value to keep.
        return portable.clipped(value, current + 0 * sum(statistics), low, high)

    def _rows(self, statistics: Columns, current: Columns) -> tuple[Numbers, Numbers]:
        both = stack([*statistics, *(current[i] for i in self.indices)], self.arithmetic.dtype)
        return both[..., : len(statistics)], both[..., len(statistics) :]

    def _search(self, statistics: Numbers, current: Numbers) -> Numbers:
        if self.arithmetic is EXACT:
            raise NotRationalError("This M-step is numerical, so its result is not a fraction.")
        exact_sums = statistics.reshape(-1, statistics.shape[-1])
        sums = exact_sums.astype(float)
        points = current.reshape(-1, current.shape[-1]).astype(float)
        usable = np.isfinite(sums).all(-1) & np.isfinite(points).all(-1)
        points[~usable] = np.nan
        # Formulas run far quicker on scalars than on short arrays.
        few = np.count_nonzero(usable) <= 4
        for rows in np.flatnonzero(usable) if few else [usable]:
            own, start = columns(sums[rows]), columns(points[rows])
            if self.method == "roots":
                start = portable.best_root(self.in_floats, own, start)
            points[rows] = stack(portable.climb(self.in_floats, own, start, self.reach), float)
        found = self.arithmetic.array(points)
        for row in np.flatnonzero(usable) if isinstance(self.arithmetic, Precise) else ():
            found[row] = portable.climb(
                self.objective, list(exact_sums[row]), list(found[row]), FINISHING_STEPS
            )
        return found.reshape(current.shape)
