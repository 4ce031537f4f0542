"""Everything that one moment of clustering holds."""

from dataclasses import dataclass, replace

from engine.arrays import Floats
from engine.data.scenes import Scene
from engine.data.selection import Observations, Selection
from engine.data.table import Table
from engine.editing.film import Film
from engine.mixture.records import Fit, Intervals, Locks, Search, Settings
from engine.plots.palette import Palette


@dataclass(frozen=True, eq=False)
class Subject:
    """Once `edited`, the observations differ from the table; row numbers still tie them to it."""

    table: Table
    selection: Selection
    observations: Observations
    description: str = ""
    scene: Scene | None = None
    true_means: Floats | None = None
    edited: bool = False


@dataclass(frozen=True, eq=False)
class Findings:
    """What labelling the rows showed. `crossing` counts known groups (down) by clusters."""

    sizes: Floats
    crossing: Floats | None
    agreement: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Document:
    """`fit` is one of the search's, or the end of `film`, or follows a drag.

    `slots` are its colours; later fits take theirs from `palette`. `findings` arrive last, so a
    document without them is still being worked on, or was stopped.
    """

    subject: Subject
    settings: Settings
    search: Search | None = None
    fit: Fit | None = None
    film: Film | None = None
    by_hand: bool = False
    locked: tuple[int, ...] = ()
    slots: tuple[int, ...] = ()
    palette: Palette | None = None
    findings: Findings | None = None
    intervals: Intervals | None = None

    @property
    def progress(self) -> float | None:
        return self.search.progress if self.search and not self.search.done else None

    @property
    def locks(self) -> Locks:
        return Locks(means=self.locked, covariances=self.locked)

    def at(self, position: int) -> "Document":
        """As it stood at this position of its film."""
        fit, film = self.fit, self.film
        if not fit or not film or position >= film.last:
            return self
        iteration = film.iteration(position)
        likelihood = float(film.log_likelihoods[iteration])
        # The criteria weigh the likelihood by one factor, which differs from 1 for tiny weights.
        deviance = (fit.aic - 2 * fit.df) * (likelihood / (fit.log_likelihood or 1.0) - 1)
        earlier = replace(
            fit,
            mixture=film.mixture(iteration),
            log_likelihood=likelihood,
            bic=fit.bic + deviance,
            aic=fit.aic + deviance,
            converged=False,
            iterations=iteration,
            collapsed=(),
        )
        return replace(self, fit=earlier, findings=None, intervals=None)

    def check(self) -> None:
        """Raise ValueError if the parts, read from a file, do not belong together."""
        observations, fit = self.subject.observations, self.fit
        n, d = observations.values.shape
        per_row = (observations.row_numbers, observations.weights, observations.known)
        sound = d == len(observations.names) and all(a is None or len(a) == n for a in per_row)
        if fit:
            shape = (len(self.slots), len(fit.columns))
            sound &= fit.mixture.means.shape == shape and max(fit.columns) < d
            sound &= max(fit.set_aside, default=0) < n
            sound &= self.film is None or self.film.means.shape[1:] == shape
        if not sound:
            raise ValueError("the clustering does not match its table")
