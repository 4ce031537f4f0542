"""What Chen Fuqiang's "An Improved Expectation Maximization Algorithm" reports.

It gives neither its data nor its meaning of "performs well", and repeats its tables' captions;
the tables are assigned here in the order of its text.
"""

from dataclasses import dataclass

from engine.data.scenes import Scene
from engine.studies.starts.records import Design, Study

CLUSTERS, TRIALS = 4, 50


@dataclass(frozen=True)
class Reported:
    """Trials, of 50, in which neither method, k-means alone and EM performed well."""

    table: int
    neither: int
    kmeans: int
    em: int


# By dimensions and by EM's start.
TABLES = {
    2: {
        "random": Reported(1, 11, 31, 27),
        "kmeans": Reported(2, 16, 27, 33),
        "kmedoids": Reported(6, 12, 27, 31),
    },
    3: {
        "random": Reported(3, 6, 36, 33),
        "kmeans": Reported(4, 9, 41, 41),
        "kmedoids": Reported(5, 6, 36, 28),
    },
}


@dataclass(frozen=True)
class Illustration:
    """One of the paper's figures: a trial in which k-means alone and EM from random did so."""

    dimensions: int
    clusters: int
    kmeans_well: bool
    em_well: bool

    @property
    def design(self) -> Design:
        # With the means further apart, both seldom fail at once.
        return Design(Scene(self.dimensions, self.clusters, separation=3.0), TRIALS)

    @property
    def caption(self) -> str:
        kinds = {
            (True, True): "both do well",
            (True, False): "only k-means does well",
            (False, True): "only EM does well",
            (False, False): "neither does well",
        }
        kind = kinds[self.kmeans_well, self.em_well]
        return f"{self.clusters} clusters in {self.dimensions}-D, {kind}"

    def trial_in(self, study: Study) -> int | None:
        """The first trial of this kind."""
        kinds = [(trial["kmeans_alone"].well, trial["random"].well) for trial in study.trials]
        wanted = (self.kmeans_well, self.em_well)
        return kinds.index(wanted) if wanted in kinds else None


FIGURES = {
    1: Illustration(2, 4, True, False),
    2: Illustration(2, 4, False, True),
    3: Illustration(2, 4, True, True),
    4: Illustration(2, 3, False, False),
    5: Illustration(3, 4, False, False),
    6: Illustration(3, 4, True, True),
    7: Illustration(3, 4, True, False),
    8: Illustration(3, 4, False, True),
}


def reported(design: Design) -> dict[str, Reported]:
    """The paper's tables for an experiment of this kind, if it has any."""
    if design.table or design.scene.clusters != CLUSTERS:
        return {}
    return TABLES.get(design.scene.dimensions, {})
