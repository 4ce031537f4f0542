"""One drag, with the fit following it. Make a gesture anywhere, then call it from one thread at a
time with the whole path so far: points (m, 2) in the plane of the view."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.selection import Observations
from engine.editing import tasks
from engine.editing.document import Document
from engine.editing.dragging import Plane
from engine.families.dataset import Dataset
from engine.families.interface import Draggable
from engine.families.mixture import Locks
from engine.families.registry import family_of
from engine.mixture import em, fits
from engine.mixture.dataset import prepare
from engine.work import finish

BRUSH_PIXELS = 18
DAB_ROWS = 3
FEWEST_ROWS = 3
# The fit follows by at most this many steps a frame, and fewer where they would take longer.
MOST_STEPS, MOST_SECONDS = 3, 0.004


class Gesture:
    """`document` has a fit. With `following` false the other components wait for the release."""

    name = ""

    def __init__(self, document: Document, plane: Plane, variant: str, following: bool) -> None:
        assert document.fit
        self.document = replace(document, history=None, tally=None, intervals=None, by_hand=True)
        self.fit, self.plane = document.fit, plane
        self.variant, self._following = variant, following
        self._taken = 0

    def advance(self, path: Floats) -> Document:
        self._take(path)
        data = self._data()
        seconds = em.kernel_for(data, self.fit.mixture).step_seconds(
            self.fit.components, self.variant
        )
        most = min(MOST_STEPS, int(MOST_SECONDS / seconds) + 1)
        step = em.converge(
            data,
            self.fit.mixture,
            self.variant,
            self._locks(),
            accelerate=False,
            max_iterations=most * self._following,
        )
        self.fit = fits.of_step(step, self.variant, data, self.fit)
        return replace(self.document, fit=self.fit)

    def release(self, path: Floats) -> tasks.Task:
        self._take(path)
        yield from tasks.continuing(replace(self.document, fit=self.fit), self.variant)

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
    """A group stays as the pointer puts it, while the others make room."""

    def __init__(
        self, document: Document, plane: Plane, variant: str, following: bool, group: int
    ) -> None:
        super().__init__(document, plane, variant, following)
        self._before, self._held = self.fit.mixture, document.components_of(group)
        self.centre = self._before.group_moments().means[group]

    def _put(self, centre: Floats, change: Floats) -> None:
        """Move the group's centre, and multiply what lies around it by `change`."""
        mixture, family = self.fit.mixture, family_of(self._before)
        assert isinstance(family, Draggable)
        for k in self._held:
            mean = centre + (self._before.means[k] - self.centre) @ change
            covariance = change.T @ self._before.covariances[k] @ change
            mixture = family.moved(mixture, k, mean, (covariance + covariance.T) / 2)
        self.fit = replace(self.fit, mixture=mixture)

    def _locks(self) -> Locks:
        fixed = (*self.document.locks.means, *self._held)
        return Locks(self._held, fixed, fixed)


class Moving(Holding):
    name = "Move a group"

    def _apply(self, path: Floats, first_new: int) -> None:
        self._put(self.centre + self.plane.lifted(path[-1] - path[0]), np.eye(len(self.centre)))


class Reshaping(Holding):
    """An outline drawn freely fits no constrained variant, so the freest takes over."""

    name = "Reshape a group"

    def _apply(self, path: Floats, first_new: int) -> None:
        if not first_new:
            family = family_of(self._before)
            variants = reversed(list(family.variants(self._data().table)))
            self.variant = max(variants, key=partial(family.parameter_count, self._before))
        grip, pull = path[[0, -1]] - self.plane.panel.place(self.centre[None])
        self._put(self.centre, self.plane.stretching(grip, pull))


class Brushing(Gesture):
    """Changes the rows, in a view of one or two columns."""

    @property
    def rows(self) -> Observations:
        return self.document.data.observations

    def _change(self, rows: Observations) -> None:
        aside = np.isin(rows.row_numbers, self.rows.row_numbers[list(self.fit.set_aside)])
        self.fit = replace(self.fit, set_aside=tuple(np.flatnonzero(aside).tolist()))
        data = replace(self.document.data, observations=rows, edited=True)
        self.document = replace(self.document, data=data, search=None)

    def _data(self) -> Dataset:
        return prepare(self.rows.columns, fit=self.fit)

    def _possible(self, values: Floats) -> Floats:
        """Counts stay counts."""
        for column, variable in enumerate(self.rows.columns.variables):
            if variable.type == "count" and variable.scale.kind == "linear":
                values[:, column] = values[:, column].round().clip(0)
        return values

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
        first = max(self.document.data.table.row_numbers[-1], self.rows.row_numbers[-1]) + 1
        self._change(self.rows.extended(self._possible(values), first + np.arange(len(values))))


class Erasing(Brushing):
    name = "Erase points"

    def _apply(self, path: Floats, first_new: int) -> None:
        kept = ~self._under(path[max(first_new - 1, 0) :])
        if FEWEST_ROWS + len(self.fit.set_aside) <= np.count_nonzero(kept) < len(kept):
            self._change(self.rows.rows(kept))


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
            self._change(self.rows.moved(self._possible(values)))
            # An outlier that is put somewhere on purpose is fitted there.
            aside = tuple(row for row in self.fit.set_aside if not carried[row])
            self.fit = replace(self.fit, set_aside=aside)


def _spaced(stops: Floats, spacing: float) -> Floats:
    """Points along a path, its ends included, at most `spacing` apart."""
    lengths = np.append(0, np.linalg.norm(np.diff(stops, axis=0), axis=1).cumsum())
    places = np.linspace(0, lengths[-1], int(np.ceil(lengths[-1] / spacing)) + 1)
    return np.column_stack([np.interp(places, lengths, axis) for axis in stops.T])
