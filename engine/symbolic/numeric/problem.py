"""A typed model with data, as the EM loop sees it."""

from engine.em.driver import Stop
from engine.em.problem import Numbers
from engine.symbolic.numeric.equations import Equations
from engine.symbolic.numeric.stability import classify


class ModelProblem(Equations):
    def classify(self, point: Numbers) -> Stop:
        return classify(self.in_floats, point.astype(float))
