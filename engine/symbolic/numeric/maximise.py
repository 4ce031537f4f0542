"""The M-step for one block of parameters: by formula, among the score's roots, or by climbing."""

from functools import reduce
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.arithmetic import (
    EXACT,
    FLOAT64,
    Arithmetic,
    NotRationalError,
    Numbers,
    Precise,
)
from engine.symbolic.numeric.climb import Objective, climb, polish
from engine.symbolic.numeric.columns import Columns, columns, stack
from engine.symbolic.numeric.program import Program, load

TIE = 1e-12


def satisfied(constraints: Columns, slack: Any) -> Any:
    return reduce(lambda so_far, value: so_far & (value >= -slack), constraints, np.True_)


class BlockMaximiser:
    def __init__(self, model: Program, index: int, arithmetic: Arithmetic) -> None:
        self.model, self.arithmetic = model, arithmetic
        self.block = model.blocks[index]
        self.indices = self.block.parameters
        self.formulas = load(model.source, arithmetic).blocks[index]
        self.float_formulas = load(model.source, FLOAT64).blocks[index]
        low, high = model.low[self.indices[0]], model.high[self.indices[0]]
        self.low = -np.inf if low is None else arithmetic.number(low)
        self.high = np.inf if high is None else arithmetic.number(high)

    def __call__(self, statistics: Columns, current: Columns) -> Columns:
        if self.block.method != "closed":
            return columns(self._search(*self._rows(statistics, current)))
        solution = self.formulas["solve"](statistics)
        if len(solution) == 1:
            return [self._clipped(solution[0], current[self.indices[0]], statistics)]
        valid = satisfied(self.formulas["constraints"](solution), 8 * self.arithmetic.epsilon)
        valid = reduce(lambda so_far, value: so_far & (value == value), solution, valid)
        if valid.all():
            return solution
        sums, starts = self._rows(statistics, current)
        found = stack(solution, self.arithmetic.dtype, starts.shape[:-1])
        refused = np.broadcast_to(~valid, starts.shape[:-1])
        found[refused] = self._search(sums[refused], starts[refused])
        return columns(found)

    def _clipped(self, value: Any, current: Any, statistics: Columns) -> Any:
        if not isinstance(value, np.ndarray) and self.low <= value <= self.high:
            return value
        where = self.arithmetic.where
        # 0/0 means that no data bear on the parameter, unless the E-step itself failed.
        value = where(value == value, value, current + 0 * sum(statistics))
        return where(value < self.low, self.low, where(value > self.high, self.high, value))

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
        low, high = (ends[list(self.indices)] for ends in self.model.bounds)
        objective = Objective(self.float_formulas, sums[usable], low, high, self.block.curved)
        starts = points[usable]
        stranded = ~np.isfinite(objective.value(starts))
        starts[stranded] = [float(self.model.inside[index]) for index in self.indices]
        if self.block.method == "roots":
            starts = self._best_root(objective, starts)
        points[usable], points[~usable] = climb(objective, starts), np.nan
        found = self.arithmetic.array(points)
        if isinstance(self.arithmetic, Precise):
            for row in np.flatnonzero(usable):
                found[row] = polish(self.formulas, exact_sums[row], found[row], self.arithmetic)
        return found.reshape(current.shape)

    def _best_root(self, objective: Objective, current: Floats) -> Floats:
        """The score's root or the range's end with the highest Q; the nearest on a tie."""
        sums = columns(objective.statistics)
        roots = _real_parts_of_roots(
            stack(objective.formulas["score"](sums), float, (len(current),))
        )
        ends = [end + 0 * current for end in (objective.low, objective.high) if np.isfinite(end[0])]
        candidates = np.hstack([roots.clip(objective.low, objective.high), *ends])
        heights = objective.value(candidates.T[..., None]).T
        best = heights.max(-1, keepdims=True)
        distance = np.where(heights >= best - TIE * abs(best), abs(candidates - current), np.inf)
        chosen = np.take_along_axis(candidates, distance.argmin(-1)[:, None], -1)
        return np.where(best > objective.value(current)[:, None] + TIE * abs(best), chosen, current)


def _real_parts_of_roots(coefficients: Floats) -> Floats:
    """For each row of coefficients, highest power first."""
    largest = abs(coefficients).max(-1, keepdims=True)
    scaled = coefficients / np.where(largest > 0, largest, 1)
    leading = np.where(abs(scaled[:, :1]) > 1e-30, scaled[:, :1], 1e-30)
    degree = scaled.shape[1] - 1
    companion = np.tile(np.eye(degree, k=-1), (len(scaled), 1, 1))
    companion[:, 0] = -scaled[:, 1:] / leading
    return np.linalg.eigvals(np.nan_to_num(companion)).real
