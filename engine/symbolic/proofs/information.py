"""That the three information matrices are what they are said to be, by finite differences."""

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.results import Check

DIRECTIONS = 2
# In standard errors of the complete data. Too long a step is biased, and too short a one rounded.
STEPS = (0.05, 0.005, 0.0005)
TOLERANCE = 1e-3


@np.errstate(all="ignore")
def of_information(
    problem: ModelProblem,
    point: Floats,
    axes: Floats,
    complete: Floats,
    missing: Floats,
    observed: Floats,
) -> list[Check]:
    """Each against values of Q or of the log-likelihood, which no derivative enters.

    They are along the rows of `axes`. The score's variance is the mixed derivative of
    Q(point | current) (Oakes 1999).
    """
    sizes = abs(complete.diagonal()) ** -0.5
    holds, fine = np.ones(3, bool), problem.finest()
    for direction in np.random.default_rng(0).normal(size=(min(DIRECTIONS, len(axes)), len(axes))):
        way = direction * sizes / np.linalg.norm(direction)
        claimed = np.array([way @ matrix @ way for matrix in (complete, missing, observed)])
        agreed = np.zeros(3, bool)
        for own, size in [*((problem, size) for size in STEPS), (fine, STEPS[1])]:
            line = own.arithmetic.array(point + np.outer([-size, 0, size], way @ axes))
            behind, here, ahead = (own.q(line, current) for current in line)
            bends = (
                here @ [-1, 2, -1],
                (ahead - behind) @ [-1, 0, 1] / 4,
                own.log_likelihood(line) @ [-1, 2, -1],
            )
            agreed |= abs(np.array(bends, float) / size**2 - claimed) <= TOLERANCE * abs(
                claimed[[0, 0, 2]]
            )
            if agreed.all():
                break
        holds &= agreed
    return ["numerical" if each else "failed" for each in holds]


def of_inverse(matrix: Floats, inverse: Floats) -> Check:
    sizes = np.sqrt(abs(matrix.diagonal()))
    product = matrix @ inverse * sizes / sizes[:, None]
    return "numerical" if np.allclose(product, np.eye(len(matrix)), 0, 1e-4) else "failed"
