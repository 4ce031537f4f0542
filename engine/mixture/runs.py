"""Going away: use em.running and em.kernel_for."""

from engine.arrays import Floats
from engine.families.dataset import Dataset
from engine.families.gaussian.family import GAUSSIAN
from engine.families.gaussian.family import NOT_POSITIVE_DEFINITE as NOT_POSITIVE_DEFINITE
from engine.families.gaussian.kernel import GaussianRun
from engine.families.gaussian.kernel import pass_seconds as pass_seconds
from engine.families.mixture import NO_LOCKS, Locks


class Run(GaussianRun):
    def __init__(
        self,
        data: Dataset,
        start: Floats,
        structure: str,
        locks: Locks = NO_LOCKS,
        accelerate: bool = True,
    ) -> None:
        super().__init__(GAUSSIAN.kernel(data), start, structure, locks, accelerate)

    @property
    def packed(self) -> Floats:
        return self.point
