"""Relabellings: changes of the parameters that leave the observed distribution as it is.

Twins of the truth are found by exchanging a mixture's components, or by EM from many starts.
Each gives an affine map, which is kept only if it leaves the likelihood of other data unchanged.
"""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.limit import limits
from engine.em.loop import quietly
from engine.studies.accuracy.outcomes import Outcomes
from engine.symbolic.analysis.search import STARTS, random_points
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.problem import ModelProblem
from engine.work import Work

MOST_TWINS = 48
# Wide enough for the rounding of data with a large offset.
SAME = 1e-4


@dataclass(frozen=True)
class Relabelling:
    """Map i sends a point near `twins[i]` to truth + (point − twin) @ `slopes[i]`.

    `rivals` are twins without such a map: estimates near them count as errors.
    """

    truth: Floats
    scale: Floats
    twins: Floats
    slopes: Floats
    rivals: Floats

    def applied(self, points: Floats) -> tuple[Floats, Bools]:
        """Each point under the labels that bring it nearest the truth, and whether it changed."""
        best, distances = points.copy(), self._distances(points)
        for _ in range(len(self.twins)):
            before = distances.copy()
            for twin, slope in zip(self.twins, self.slopes, strict=True):
                moved = self.truth + (best - twin) @ slope
                nearer = self._distances(moved) < distances * (1 - 1e-9)
                best[nearer], distances[nearer] = moved[nearer], self._distances(moved[nearer])
            if not (distances < before).any():
                break
        return best, distances < self._distances(points)

    def _distances(self, points: Floats) -> Floats:
        return (((points - self.truth) / self.scale) ** 2).sum(-1)


def finding_relabelling(
    model: NumericModel, truth: Floats, scale: Floats, outcomes: Outcomes, identified: np.bool_
) -> Work[Relabelling]:
    """Where the model is not `identified`, twins form whole ridges, and none is sought by EM."""
    random = np.random.default_rng(0)
    ideal = model.exact(outcomes.expected)
    candidates = np.zeros((0, len(truth)))
    exchanges = ideal.blocks[0].exchanges()
    if exchanges is not None:
        sums = ideal.e_step(truth)
        candidates = np.array([ideal.m_step(sums[order], truth) for order in exchanges])
    elif identified:
        fits = yield from limits(
            ideal, random_points(ideal, np.array(model.inside, float), random, STARTS)
        )
        candidates = fits.points[~fits.unsettled]
    height = ideal.log_likelihood(truth)
    points = [truth]
    for point in candidates:
        as_likely = abs(ideal.log_likelihood(point) - height) < 1e-12 * (1 + abs(height))
        if as_likely and (abs(point - points) / scale).max(-1).min() > 1e-3:
            points.append(point)
    probe = model.problem(outcomes.data(random.multinomial(20, outcomes.chances, 8 * len(truth))))
    twins, slopes, rivals = [], [], []
    for point in points[1 : MOST_TWINS + 1]:
        if (slope := _slope(probe, truth, point, scale, random)) is None:
            rivals.append(point)
        else:
            twins.append(point)
            slopes.append(slope)
        yield
    return Relabelling(truth, scale, np.array(twins), np.array(slopes), np.array(rivals))


@quietly
def _slope(
    probe: ModelProblem, truth: Floats, twin: Floats, scale: Floats, random: np.random.Generator
) -> Floats | None:
    """The map's matrix, from the chain rule on the scores of the probe's data sets."""
    sets = len(probe.data.counts)
    at_truth, at_twin = (probe.score(np.tile(point, (sets, 1))) * scale for point in (truth, twin))
    if not np.isfinite(at_truth + at_twin).all():
        return None
    slope = np.linalg.lstsq(at_truth, at_twin)[0].T * scale / scale[:, None]
    slope = np.where(abs(slope - slope.round()) < SAME, slope.round(), slope)
    away = 0.05 * scale * random.standard_normal((sets, len(truth)))
    near_twin = probe.log_likelihood(twin + away)
    mismatch = abs(probe.log_likelihood(truth + away @ slope) - near_twin)[np.isfinite(near_twin)]
    return slope if len(mismatch) and (mismatch < SAME).all() else None
