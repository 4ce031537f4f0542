"""What a run is drawn over: the lower bound, the EM map's curve and likelihood contours."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.plots.scales import Span
from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.run import RecordedRun

Spot = tuple[float, float]

CURVE_SECONDS = 0.03
CONTOUR_SECONDS = 0.4
LEVELS = 11
EARLIER_BOUNDS = 2
MOST_VISITED = 60
LEAST_MOVE = 1e-5


@dataclass(frozen=True)
class Section:
    """The log-likelihood and the lower bound built at `step`, along a line.

    With one parameter `x` is its value, `earlier` holds the first steps' bounds, and `visited`
    (m, 2) the run so far. With more, `x` is the distance along the step, in the algorithm's units.
    The bound `touches` where it was built. `climbed` is the next iterate on the bound, and
    `reached` the same on the likelihood.
    """

    step: int
    x: Floats
    log_likelihood: Floats
    bound: Floats
    earlier: tuple[Floats, ...]
    visited: Floats
    touches: Spot
    climbed: Spot
    reached: Spot


@dataclass(frozen=True)
class Curve:
    """Joined points (m, 2) over the parameters `axes`; for contours, each two make one stroke."""

    axes: tuple[int, ...]
    points: Floats


def window(algorithm: Algorithm, runs: Sequence[RecordedRun], index: int) -> Span:
    """A range of one parameter that holds the runs, with room to choose other starts."""
    least = min(run.points[:, index].min() for run in runs)
    most = max(run.points[:, index].max() for run in runs)
    room = max(0.6 * (most - least), algorithm.reach(runs[0].points[-1])[index]) or 1.0
    low, high = _within(algorithm, index, (least - room, most + room))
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


def section(algorithm: Algorithm, run: RecordedRun, step: int, span: Span) -> Section:
    """The bound built at `step`. `span` is the range to cover if there is only one parameter."""
    count = int(np.clip(CURVE_SECONDS / algorithm.cost, 41, 161))
    point, following = run.points[step], run.points[min(step + 1, run.steps)]
    if len(point) == 1:
        here, there = point[0], following[0]
        x = np.union1d(np.linspace(*_within(algorithm, 0, span), count), [here, there])
        points, firsts = x[:, None], run.points[: min(step, EARLIER_BOUNDS)]
    else:
        direction, room = _heading(algorithm, run.points[: step + 2])
        here, there = 0.0, float(np.linalg.norm((following - point) / algorithm.units))
        room = max(room, 2 * there)
        x = np.union1d(np.linspace(-room, room, count) + there, [here, there])
        points, firsts = point + x[:, None] * direction, run.points[:0]
        points[x == there] = following
    heights, bound = map(_finite, algorithm.surfaces(point)(points))
    earlier = tuple(_finite(algorithm.surfaces(first)(points)[1]) for first in firsts)
    at, after = x.searchsorted([here, there])
    spots = (here, heights[at]), (there, bound[after]), (there, heights[after])
    steps = thinned(0, step, MOST_VISITED) if len(point) == 1 else np.arange(0)
    visited = np.column_stack([run.points[steps, 0], run.log_likelihoods[steps]])
    return Section(step, x, heights, bound, earlier, visited, *spots)


def _heading(algorithm: Algorithm, points: Floats) -> tuple[Floats, float]:
    """The unit direction of the last move that is more than rounding, and the least way to look."""
    last, reach = points[-1], algorithm.reach(points[-1])
    moves = np.diff(points, axis=0)
    clear = np.flatnonzero((abs(moves) > LEAST_MOVE * reach).any(axis=1))
    if len(clear):
        move = moves[clear[-1]]
    else:
        move = (
            algorithm.varied(last, {algorithm.axes[0]: (last + reach)[algorithm.axes[0]]})[0] - last
        )
    direction = move / np.linalg.norm(move / algorithm.units)
    return direction, 0.1 / float((abs(direction) / reach).max())


def resting_point(run: RecordedRun) -> Floats:
    """Where the run ends, or its start if there is no likelihood left to speak of at the end."""
    return run.points[0 if run.stop == "degenerate" else -1]


def backdrop(
    algorithm: Algorithm, run: RecordedRun, axes: tuple[int, ...], spans: Sequence[Span]
) -> Iterator[Curve | None]:
    """The EM map of one parameter, or else contours with the others held at the resting point."""
    if len(axes) > 1:
        yield from _contours(algorithm, resting_point(run), axes, spans)
        return
    count = int(np.clip(CONTOUR_SECONDS / algorithm.cost, 41, 161))
    x = np.linspace(*_within(algorithm, 0, spans[0]), count)
    images = _finite(algorithm.stepper("float64").update(x[:, None]))
    yield Curve(axes, np.column_stack([x, images]))


def _contours(
    algorithm: Algorithm, point: Floats, axes: tuple[int, ...], spans: Sequence[Span]
) -> Iterator[Curve | None]:
    side = int(np.clip(math.sqrt(CONTOUR_SECONDS / algorithm.cost), 21, 71))
    x, y = (np.linspace(*_within(algorithm, *pair), side) for pair in zip(axes, spans, strict=True))
    heights, surfaces = np.empty((side, side)), algorithm.surfaces(point)
    for row, value in enumerate(y):
        heights[row] = surfaces(algorithm.varied(point, {axes[0]: x, axes[1]: value}))[0]
        yield None
    heights = _finite(heights)
    if np.isnan(heights).all():
        yield Curve(axes, np.empty((0, 2)))
        return
    # Around a quadratic peak, levels at these shares of the area are evenly spaced rings.
    levels = np.nanquantile(heights, 1 - np.linspace(0.06, 0.96, LEVELS) ** 2)
    # The root of the depth is nearly linear there, so that interpolation keeps small rings round.
    top = np.nanmax(heights)
    strokes = level_lines(x, y, np.sqrt(top - heights), np.sqrt(top - levels))
    yield Curve(axes, np.column_stack([strokes.real, strokes.imag]))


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


def _within(algorithm: Algorithm, index: int, span: Span) -> Span:
    low, high = np.clip(span, algorithm.low[index], algorithm.high[index])
    return float(low), float(high)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)
