"""What a run is drawn over: the lower bound, the EM map's curve and likelihood contours."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.plots.scales import Span
from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.run import RecordedRun
from engine.work import Work

Spot = tuple[float, float]

PIECE_SECONDS = 0.004
CURVE_SECONDS = 0.03
CONTOUR_SECONDS = 0.12
CONTOUR_SIDE = 61
FIRST_STEPS = 8
LEVELS = 11
EARLIER_BOUNDS = 2
MOST_VISITED = 60
LEAST_MOVE, LEAST_GAIN = 1e-5, 1e-4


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
    reach = algorithm.reach(runs[0].points[-1])[index]
    if len(algorithm.parameters) == 1:
        # The bound is drawn over this range too, where a short run's steps must still show.
        reach = np.clip(2 * (most - least), reach / 8, reach) if most > least else reach
    room = max(0.6 * (most - least), reach) or 1.0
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


def telling_step(algorithm: Algorithm, run: RecordedRun) -> int | None:
    """The early step whose bound teaches most, if there is one.

    A step gains what it climbs on the bound, and then the gap up to the likelihood. The first step
    is taken in which the smaller of those two has about as large a share as it ever has.
    """
    shares = []
    for step in range(min(run.steps, FIRST_STEPS)):
        pair = run.points[step : step + 2]
        heights, bound = algorithm.surfaces(pair[0])(pair)
        with np.errstate(all="ignore"):
            climbed = (bound[1] - bound[0]) / (heights[1] - heights[0])
        if not (np.isfinite(climbed) and heights[1] - heights[0] > LEAST_GAIN):
            break
        shares.append(max(min(climbed, 1 - climbed), 0))
    return next((step for step, share in enumerate(shares) if share >= max(shares) / 2), None)


def section(algorithm: Algorithm, run: RecordedRun, step: int, span: Span) -> Work[Section]:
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
    heights, bound = yield from _in_pieces(algorithm, algorithm.surfaces(point), points)
    earlier = tuple(_finite(algorithm.surfaces(first)(points)[1]) for first in firsts)
    at, after = x.searchsorted([here, there])
    spots = (here, heights[at]), (there, bound[after]), (there, heights[after])
    steps = thinned(0, step, MOST_VISITED) if len(point) == 1 else np.arange(0)
    visited = np.column_stack([run.points[steps, 0], run.log_likelihoods[steps]])
    return Section(step, x, heights, bound, earlier, visited, *spots)


def _in_pieces(
    algorithm: Algorithm, function: Callable[[Floats], Any], points: Floats
) -> Work[Floats]:
    """With pauses, in which a worker leaves the interpreter to the window. Points go last."""
    size, parts = 1 + int(PIECE_SECONDS / algorithm.cost), []
    for first in range(0, len(points), size):
        parts.append(function(points[first : first + size]))
        yield None
    return _finite(np.concatenate(parts, axis=-1))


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
    side = int(np.clip(math.sqrt(CONTOUR_SECONDS / algorithm.cost), 17, CONTOUR_SIDE))
    x, y = (np.linspace(*_within(algorithm, *pair), side) for pair in zip(axes, spans, strict=True))
    across, up = np.meshgrid(x, y)
    points = algorithm.varied(point, {axes[0]: across.ravel(), axes[1]: up.ravel()})
    heights = yield from _in_pieces(algorithm, algorithm.heights(point), points)
    heights = heights.reshape(side, side)
    while len(x) < CONTOUR_SIDE:
        x, y, heights = _refined(x), _refined(y), _refined(_refined(heights).T).T
    if np.isnan(heights).all():
        yield Curve(axes, np.empty((0, 2)))
        return
    # Around a quadratic peak, levels at these shares of the area are evenly spaced rings.
    levels = np.nanquantile(heights, 1 - np.linspace(0.06, 0.96, LEVELS) ** 2)
    # The root of the depth is nearly linear there, so that interpolation keeps small rings round.
    top = np.nanmax(heights)
    strokes = level_lines(x, y, np.sqrt(top - heights), np.sqrt(top - levels))
    yield Curve(axes, np.column_stack([strokes.real, strokes.imag]))


def _refined(values: Floats) -> Floats:
    """With a row between each two, on the cubic through their neighbours if those are known."""
    between = (values[:-1] + values[1:]) / 2
    bends = np.diff(values, 2, axis=0)
    bends = np.concatenate([bends[:1], bends, bends[-1:]])
    between -= np.nan_to_num(bends[:-1] + bends[1:]) / 16
    return np.insert(values, np.arange(1, len(values)), between, axis=0)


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
