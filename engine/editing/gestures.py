"""One drag, with the fit following it. Make a gesture anywhere, then call it from one thread at a
time with the whole path so far: points (m, 2) in the plane of the view."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.selection import Observations
from engine.editing import tasks
from engine.editing.components import Plane, replaced, reshaped
from engine.editing.document import Document
from engine.editing.points import only_rows, with_rows
from engine.mixture import em
from engine.mixture.dataset import Dataset, prepare
from engine.mixture.records import Locks
from engine.mixture.runs import pass_seconds
from engine.work import finish

BRUSH_PIXELS = 18
DAB_ROWS = 3
FEWEST_ROWS = 3
# The fit follows by at most this many steps a frame, and fewer where they would take longer.
MOST_STEPS, MOST_SECONDS = 3, 0.004


class Gesture:
    """`document` has a fit. With `following` false the other components wait for the release."""

    name = ""

    def __init__(self, document: Document, plane: Plane, structure: str, following: bool) -> None:
        assert document.fit
        self.document = replace(document, film=None, findings=None, intervals=None, by_hand=True)
        self.fit, self.plane = document.fit, plane
        self.structure, self._following = structure, following
        self._taken = 0

    def advance(self, path: Floats) -> Document:
        self._take(path)
        data = self._data()
        most = min(MOST_STEPS, int(MOST_SECONDS / pass_seconds(data, self.fit.k)) + 1)
        step = em.converge(
            data,
            self.fit.mixture,
            self.structure,
            self._locks(),
            accelerate=False,
            max_iterations=most * self._following,
        )
        self.fit = tasks.step_fit(step, self.structure, data, self.fit)
        return replace(self.document, fit=self.fit)

    def release(self, path: Floats) -> tasks.Task:
        self._take(path)
        document = replace(self.document, fit=self.fit)
        yield from tasks.continuing(document, self.fit.mixture, self.structure)

    def _take(self, path: Floats) -> None:
        if len(path) > self._taken:
            self._apply(path, self._taken)
            self._taken = len(path)

    def _apply(self, path: Floats, first_new: int) -> None:
        raise NotImplementedError

    def _data(self) -> Dataset:
        return finish(tasks.screened(self.document)).data

    def _locks(self) -> Locks:
        return self.document.locks


class Holding(Gesture):
    """A component stays as the pointer puts it, while the others make room."""

    def __init__(
        self, document: Document, plane: Plane, structure: str, following: bool, component: int
    ) -> None:
        super().__init__(document, plane, structure, following)
        self.component = component
        self.mean = self.fit.mixture.means[component]
        self.covariance = self.fit.mixture.covariances[component]

    def _put(self, mean: Floats, covariance: Floats) -> None:
        mixture = replaced(self.fit.mixture, self.component, mean, covariance)
        self.fit = replace(self.fit, mixture=mixture)

    def _locks(self) -> Locks:
        held = (*self.document.locked, self.component)
        return Locks((self.component,), held, held)


class Moving(Holding):
    name = "Move a cluster"

    def _apply(self, path: Floats, first_new: int) -> None:
        self._put(self.mean + self.plane.lifted(path[-1] - path[0]), self.covariance)


class Reshaping(Holding):
    name = "Reshape a cluster"

    def _apply(self, path: Floats, first_new: int) -> None:
        grip, pull = path[[0, -1]] - self.plane.panel.place(self.mean[None])
        self._put(self.mean, reshaped(self.covariance, self.plane, grip, pull))


class Brushing(Gesture):
    """Changes the rows, in a view of one or two columns."""

    @property
    def rows(self) -> Observations:
        return self.document.subject.observations

    def _change(self, rows: Observations) -> None:
        aside = np.isin(rows.row_numbers, self.rows.row_numbers[list(self.fit.set_aside)])
        self.fit = replace(self.fit, set_aside=tuple(np.flatnonzero(aside).tolist()))
        subject = replace(self.document.subject, observations=rows, edited=True)
        self.document = replace(self.document, subject=subject, search=None)

    def _data(self) -> Dataset:
        return prepare(self.rows.values, self.rows.weights, self.fit)

    def _shown(self) -> list[int]:
        """The observations' columns that the view shows, x first."""
        across, down = self.plane.panel.axes.argmax(axis=0)
        return [
            self.fit.columns[c] for c in ([across] if self.plane.panel.flat else [across, down])
        ]

    def _under(self, path: Floats) -> Bools:
        """The rows that the brush touches on its way along `path`."""
        shown = self._shown()
        scales = self.plane.scales[: len(shown)]
        places, stops = self.rows.values[:, shown] * scales, path[:, : len(shown)] * scales
        low, high = stops.min(axis=0) - BRUSH_PIXELS, stops.max(axis=0) + BRUSH_PIXELS
        near = np.flatnonzero(((places >= low) & (places <= high)).all(axis=1))
        touched = np.zeros(len(places), dtype=bool)
        for stop in _spaced(stops, BRUSH_PIXELS / 4):
            touched[near] |= ((places[near] - stop) ** 2).sum(axis=1) <= BRUSH_PIXELS**2
        return touched


class Painting(Brushing):
    """New rows have gaps in the columns that are not in view."""

    name = "Paint points"
    _dabbed: Floats | None = None

    def _apply(self, path: Floats, first_new: int) -> None:
        dabs = []
        for stop in _spaced(path[max(first_new - 1, 0) :] * self.plane.scales, 2):
            if self._dabbed is None or np.hypot(*stop - self._dabbed) >= BRUSH_PIXELS / 2:
                self._dabbed = stop
                dabs += [stop] * DAB_ROWS
        if not dabs:
            return
        rng = np.random.default_rng([self.document.settings.seed, len(self.rows.values)])
        places, shown = rng.normal(dabs, BRUSH_PIXELS / 2) / self.plane.scales, self._shown()
        values = np.full((len(dabs), len(self.rows.names)), np.nan)
        values[:, shown] = places[:, : len(shown)]
        self._change(with_rows(self.document.subject, values))


class Erasing(Brushing):
    name = "Erase points"

    def _apply(self, path: Floats, first_new: int) -> None:
        kept = ~self._under(path[max(first_new - 1, 0) :])
        if FEWEST_ROWS + len(self.fit.set_aside) <= np.count_nonzero(kept) < len(kept):
            self._change(only_rows(self.rows, kept))


class Shifting(Brushing):
    name = "Move points"
    _carried: tuple[Bools, Floats] | None = None

    def _apply(self, path: Floats, first_new: int) -> None:
        self._carried = self._carried or (self._under(path[:1]), self.rows.values)
        carried, values = self._carried
        shown, move = self._shown(), path[-1] - path[0]
        if carried.any() and move.any():
            values = values.copy()
            values[np.flatnonzero(carried)[:, None], shown] += move[: len(shown)]
            self._change(replace(self.rows, values=values))
            # An outlier that is put somewhere on purpose is fitted there.
            aside = tuple(row for row in self.fit.set_aside if not carried[row])
            self.fit = replace(self.fit, set_aside=aside)


def _spaced(stops: Floats, spacing: float) -> Floats:
    """Points along a path, its ends included, at most `spacing` apart."""
    lengths = np.append(0, np.linalg.norm(np.diff(stops, axis=0), axis=1).cumsum())
    places = np.linspace(0, lengths[-1], int(np.ceil(lengths[-1] / spacing)) + 1)
    return np.column_stack([np.interp(places, lengths, axis) for axis in stops.T])
