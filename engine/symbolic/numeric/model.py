"""The numerical model, as `engine.symbolic.jobs.compile_model` returns it."""

from engine.symbolic.numeric.arithmetic import FLOAT64, Arithmetic
from engine.symbolic.numeric.exact import ExactProblem
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data, Program


class NumericModel(Program):
    def problem(self, data: Data | None = None, arithmetic: Arithmetic = FLOAT64) -> ModelProblem:
        """The model on `data` (by default its own), in FLOAT32, FLOAT64, precise() or EXACT."""
        return self.exact(data, arithmetic)

    def exact(self, data: Data | None = None, arithmetic: Arithmetic = FLOAT64) -> ExactProblem:
        """The same, for a caller who knows that the model `is_exact`."""
        return ExactProblem(self, data or self.data, arithmetic)
