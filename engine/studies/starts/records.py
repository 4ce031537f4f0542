"""What the study takes and gives: frozen plain data, free of Numba."""

from dataclasses import dataclass
from typing import Literal

from engine.arrays import Floats, Ints, require_shape
from engine.columns import Columns
from engine.data.scenes import Scene
from engine.errors import InputError, require
from engine.families.mixture import Mixture

# EM's methods go by the names of their starts.
METHODS = {
    "kmeans_alone": "k-means alone",
    "kmedoids_alone": "k-medoids alone",
    "random": "EM from random",
    "kmeans": "EM from k-means",
    "kmedoids": "EM from k-medoids",
    "auto": "EM from auto",
}
ALONE = ("kmeans_alone", "kmedoids_alone")
STARTS = ("random", "kmeans", "kmedoids", "auto")

LEAST_OVERLAP = 2 / 3
LIKELIHOOD_MARGIN = 1.0
MAX_TRIALS = 10_000
MAX_ROWS = 20_000

Cause = Literal["clusters", "separation", "spread"]
# Towards what the paper expects to be harder.
SWEEPS: dict[Cause, tuple[float, ...]] = {
    "clusters": (2, 3, 4, 6, 8, 12),
    "separation": (8, 6, 5, 4, 3, 2),
    "spread": (0.5, 0.75, 1, 1.25, 1.5, 2),
}


@dataclass(frozen=True, eq=False)
class Case:
    """Rows, and the `reference` they are judged by: a scene's true mixture or a table's best fit.

    `log_likelihood` is where EM ends from the reference. Only a table has a `title`.
    """

    table: Columns
    variant: str
    reference: Mixture
    labels: Ints  # each row's likeliest component under the reference
    log_likelihood: float
    title: str = ""
    notes: tuple[str, ...] = ()

    def validate(self) -> None:
        require_shape((len(self.labels), self.reference.d), values=self.table.values)


@dataclass(frozen=True)
class Design:
    """Each trial draws its own `scene`, or else they all share the `table`. The scene's seed
    seeds the study in both cases."""

    scene: Scene
    trials: int = 50
    table: Case | None = None

    def validate(self) -> None:
        scene = self.scene
        scene.validate()
        if not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(f"A study has from 1 to {MAX_TRIALS:,} trials, not {self.trials}.")
        least = scene.clusters * (scene.dimensions + 2)
        if self.table is None and not least <= scene.size <= MAX_ROWS:
            raise InputError(
                f"A scene of {scene.clusters} clusters in {scene.dimensions}-D needs from "
                f"{least:,} to {MAX_ROWS:,} points, not {scene.size:,}."
            )


@dataclass(frozen=True)
class Performance:
    """How one method did. `overlap` is that of the reference cluster it found least well.

    Only EM has a `shortfall`, the log-likelihood that it ended below the reference's, unless
    a collapse lifted it above. Only a single run of EM has `iterations`.
    """

    overlap: float
    adjusted_rand: float
    seconds: float
    shortfall: float | None = None
    iterations: int | None = None
    converged: bool = True

    @property
    def well(self) -> bool:
        return self.overlap >= LEAST_OVERLAP

    @property
    def reached(self) -> bool:
        return self.shortfall is not None and self.shortfall <= LIKELIHOOD_MARGIN


Trial = dict[str, Performance]  # by method


@dataclass(frozen=True)
class Study:
    """The trials so far, in order."""

    design: Design
    trials: tuple[Trial, ...] = ()

    @property
    def progress(self) -> float:
        return len(self.trials) / self.design.trials

    def validate(self) -> None:
        whole = all(trial.keys() == METHODS.keys() for trial in self.trials)
        require(whole and self.progress <= 1, "the trials are not those of the study")


@dataclass(frozen=True)
class Sweep:
    """The studies so far, one for each of `SWEEPS[cause]`; the last may be unfinished."""

    cause: Cause
    studies: tuple[Study, ...] = ()

    @property
    def progress(self) -> float:
        return sum(study.progress for study in self.studies) / len(SWEEPS[self.cause])

    def validate(self) -> None:
        require(len(self.studies) <= len(SWEEPS[self.cause]), "a sweep has too many studies")


@dataclass(frozen=True)
class ReplayStep:
    """EM after `iteration` steps."""

    iteration: int
    mixture: Mixture
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class Replay:
    """EM from `start` in trial `index` (from 0), beside the `centres` of `rival`, one of `ALONE`.

    `partition` is the mixture that the rival's clusters make, where it is known.
    "auto" races many starts, so it has its last frame only.
    """

    index: int
    case: Case
    start: str
    frames: tuple[ReplayStep, ...]
    rival: str
    centres: Floats
    labels: Ints
    partition: Mixture | None = None

    def validate(self) -> None:
        require(self.start in STARTS and self.rival in ALONE, "a method is unknown")
        shape = self.case.reference.means.shape
        require_shape(shape, centres=self.centres)
        require(
            {frame.mixture.means.shape for frame in self.frames} == {shape}, "a step is missing"
        )
        require_shape(self.case.labels.shape, labels=self.labels)
        require(0 <= self.labels.min() <= self.labels.max() < shape[0], "a label is out of range")
