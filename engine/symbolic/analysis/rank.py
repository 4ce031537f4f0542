"""How many directions in parameter space change the observed probabilities."""

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.arithmetic import precise
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.program import Data

BITS = 400


def numerical_rank(model: NumericModel, point: Floats) -> int:
    """The rank of the log-probabilities' derivative."""
    numbers = precise(BITS)
    data = Data.joined([block.probe(point) for block in model.exact().blocks])
    nudges = numbers.array(np.diag(np.where(point, abs(point), 1))) / 2 ** (BITS // 2)
    points = numbers.array(point) + np.vstack([0 * nudges[0], nudges])
    heights = np.hstack([b.log_probabilities(points) for b in model.exact(data, numbers).blocks])
    slopes = (heights[1:] - heights[0]) * 2 ** (BITS // 2)
    singular = numbers.context.svd_r(numbers.context.matrix(slopes.T.tolist()), compute_uv=False)
    return sum(value > 1e-45 for value in singular)
