"""How many directions in parameter space change a mixture's probabilities."""

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.arithmetic import precise
from engine.symbolic.numeric.mixture import MixtureProblem
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.program import Data

BITS = 400
VALUES_A_PARAMETER = 4


def mixture_rank(model: NumericModel, point: Floats) -> int:
    """The rank of the log-probabilities' derivative, over values that every component covers."""
    numbers, size = precise(BITS), len(point)
    likely = model.problem().expected_data(point)
    values = likely.values[likely.counts > 1e-9 * likely.counts.max(initial=0)]
    atoms = [s.lowest for s in model.supports if s.lowest == s.highest]
    spread = np.linspace(0, len(values) - 1, VALUES_A_PARAMETER * size + 4).round().astype(int)
    values = np.unique([*(values[spread] if len(values) else []), *atoms])
    censored = np.unique(model.data.censored)[:size]
    data = Data(np.ones(len(values)), values, censored, np.ones(len(censored)))
    nudges = numbers.array(np.diag(np.where(point, abs(point), 1))) / 2 ** (BITS // 2)
    points = numbers.array(point) + np.vstack([0 * nudges[0], nudges])
    heights = MixtureProblem(model, data, numbers).log_probabilities(points)
    slopes = (heights[1:] - heights[0]) * 2 ** (BITS // 2)
    singular = numbers.context.svd_r(numbers.context.matrix(slopes.T.tolist()), compute_uv=False)
    return sum(value > 1e-45 for value in singular)
