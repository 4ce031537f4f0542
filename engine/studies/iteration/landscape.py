"""The ground that a run crosses: the lower bound, the EM map's curve and likelihood contours."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.studies.iteration.run import Run
from engine.studies.iteration.subject import Subject

Span = tuple[float, float]
Spot = tuple[float, float]

CURVE_SECONDS = 0.03
CONTOUR_SECONDS = 0.4
LEVELS = 11
EARLIER_BOUNDS = 2
LEAST_MOVE = 1e-5


@dataclass(frozen=True)
class Section:
    """The log-likelihood and one step's lower bound along a line.

    With one parameter `x` is its value, and `earlier` holds the first steps' bounds. With more it
    is the distance along the step, in working units. The bound `touches` where it was built.
    `climbed` is the next iterate on the bound, and `reached` the same on the likelihood.
    """

    x: Floats
    log_likelihood: Floats
    bound: Floats
    earlier: tuple[Floats, ...]
    touches: Spot
    climbed: Spot
    reached: Spot


@dataclass(frozen=True)
class Curve:
    """Joined points over the parameters `axes`; for contours, each two make one stroke."""

    axes: tuple[int, ...]
    x: Floats
    y: Floats


def window(subject: Subject, runs: Sequence[Run], index: int) -> Span:
    """A range of one parameter that holds the runs, with room to choose other starts."""
    least = min(run.points[:, index].min() for run in runs)
    most = max(run.points[:, index].max() for run in runs)
    room = max(0.6 * (most - least), subject.reach(runs[0].points[-1])[index]) or 1.0
    low, high = _within(subject, index, (least - room, most + room))
    # A margin, so that a run along the boundary does not hide under the axis.
    margin = (high - low or 1.0) / 50
    return low - margin, high + margin


def thinned(first: int, last: int, most: int = 160) -> Ints:
    """The steps worth drawing: all the early ones, where most happens, then ever fewer."""
    count = last - first
    if count <= most:
        return np.arange(first, last + 1)
    spread = np.concatenate([np.geomspace(1, count, most // 2), np.linspace(0, count, most // 2)])
    return first + np.unique(spread.round().astype(np.int64))


def section(subject: Subject, run: Run, step: int, span: Span) -> Section:
    """The bound built at `step`. `span` is the range to cover if there is only one parameter."""
    count = int(np.clip(CURVE_SECONDS / subject.cost, 41, 161))
    point, following = run.points[step], run.points[min(step + 1, run.steps)]
    if len(point) == 1:
        here, there = point[0], following[0]
        x = np.union1d(np.linspace(*_within(subject, 0, span), count), [here, there])
        points, firsts = x[:, None], run.points[: min(step, EARLIER_BOUNDS)]
    else:
        direction, room = _heading(subject, run.points[: step + 2])
        here, there = 0.0, float(np.linalg.norm((following - point) / subject.units))
        room = max(room, 2 * there)
        x = np.union1d(np.linspace(-room, room, count) + there, [here, there])
        points, firsts = point + x[:, None] * direction, run.points[:0]
        points[x == there] = following
    heights, bound = map(_finite, subject.relief(point)(points))
    earlier = tuple(_finite(subject.relief(first)(points)[1]) for first in firsts)
    at, after = x.searchsorted([here, there])
    spots = (here, heights[at]), (there, bound[after]), (there, heights[after])
    return Section(x, heights, bound, earlier, *spots)


def _heading(subject: Subject, points: Floats) -> tuple[Floats, float]:
    """The unit direction of the last move that is more than rounding, and the least way to look."""
    last, reach = points[-1], subject.reach(points[-1])
    moves = np.diff(points, axis=0)
    clear = np.flatnonzero((abs(moves) > LEAST_MOVE * reach).any(axis=1))
    if len(clear):
        move = moves[clear[-1]]
    else:
        move = subject.varied(last, {subject.axes[0]: (last + reach)[subject.axes[0]]})[0] - last
    direction = move / np.linalg.norm(move / subject.units)
    return direction, 0.1 / float((abs(direction) / reach).max())


def resting_point(run: Run) -> Floats:
    """Where the run ends, or its start if there is no likelihood left to speak of at the end."""
    return run.points[0 if run.stop == "degenerate" else -1]


def ground(
    subject: Subject, run: Run, axes: tuple[int, ...], spans: Sequence[Span]
) -> Iterator[Curve | None]:
    """The EM map of one parameter, or else contours with the others held at the resting point."""
    if len(axes) > 1:
        yield from _contours(subject, resting_point(run), axes, spans)
        return
    count = int(np.clip(CONTOUR_SECONDS / subject.cost, 41, 161))
    x = np.linspace(*_within(subject, 0, spans[0]), count)
    yield Curve(axes, x, _finite(subject.stepper("float64").update(x[:, None])[:, 0]))


def _contours(
    subject: Subject, point: Floats, axes: tuple[int, ...], spans: Sequence[Span]
) -> Iterator[Curve | None]:
    side = int(np.clip(math.sqrt(CONTOUR_SECONDS / subject.cost), 21, 71))
    x, y = (np.linspace(*_within(subject, *pair), side) for pair in zip(axes, spans, strict=True))
    heights, relief = np.empty((side, side)), subject.relief(point)
    for row, value in enumerate(y):
        heights[row] = relief(subject.varied(point, {axes[0]: x, axes[1]: value}))[0]
        yield None
    heights = _finite(heights)
    if np.isnan(heights).all():
        yield Curve(axes, x[:0], y[:0])
        return
    # Around a quadratic peak, levels at these shares of the area are evenly spaced rings.
    levels = np.nanquantile(heights, 1 - np.linspace(0.06, 0.96, LEVELS) ** 2)
    # The root of the depth is nearly linear there, so that interpolation keeps small rings round.
    top = np.nanmax(heights)
    strokes = level_lines(x, y, np.sqrt(top - heights), np.sqrt(top - levels))
    yield Curve(axes, strokes.real, strokes.imag)


def level_lines(x: Floats, y: Floats, heights: Floats, levels: Floats) -> np.ndarray:
    """The ends of strokes, as x + iy in pairs, where `heights[row, column]` crosses the levels."""

    def corners(grid: np.ndarray) -> np.ndarray:
        return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1)

    values, places = corners(heights), corners(x + 1j * y[:, None])
    whole = np.isfinite(values).all(axis=-1)
    values, places = values[whole], places[whole]
    next_values, next_places = np.roll(values, -1, axis=1), np.roll(places, -1, axis=1)
    ends = []
    for level in levels:
        # Going round a cell crosses a level an even number of times, so crossings pair up.
        crossed = (values > level) != (next_values > level)
        share = (level - values[crossed]) / (next_values[crossed] - values[crossed])
        ends.append(places[crossed] + share * (next_places[crossed] - places[crossed]))
    return np.concatenate(ends)


def _within(subject: Subject, index: int, span: Span) -> Span:
    low, high = np.clip(span, subject.low[index], subject.high[index])
    return float(low), float(high)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)
