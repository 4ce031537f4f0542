"""What surrounds every picture: ticks, the axes' labels and the one legend, laid out in pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.plots.labels import Width, fitted
from engine.plots.scales import Ticks, ticks
from engine.plots.sketch import SMALL_TEXT, Limits, Line, Marks, Shape, Sketch, Text

LABEL_TEXT = 0.92
MOST_TICKS = 10
SLANT = 40.0
EDGE, GAP, SAMPLE = 3, 6, 18
# The legend, and slanted names, each take at most this share of the height.
MOST_SHARE = 0.3


@dataclass(frozen=True)
class TextMetrics:
    """`width(text, scale)` and a line's `height` at scale 1, in pixels."""

    width: Callable[..., float]
    height: float


@dataclass(frozen=True, eq=False)
class Margins:
    """The picture lies between the four edges. `shapes` are in pixels from the top left corner.
    An axis that is left out has ticks of None; names are among the shapes, and their ticks bare."""

    left: float
    right: float
    top: float
    bottom: float
    ticks: tuple[Ticks | None, Ticks | None]
    shapes: tuple[Shape, ...]


def margins(
    sketch: Sketch,
    limits: Limits,
    size: tuple[float, float],
    metrics: TextMetrics,
    least_left: float = 0.0,
) -> Margins:
    """The layout of `sketch`, showing `limits`, in a figure of this `size`."""
    (width, height), line = size, metrics.height * SMALL_TEXT
    small, large = (partial(metrics.width, scale=scale) for scale in (SMALL_TEXT, LABEL_TEXT))
    has_x, has_y = (bool(a or b) for a, b in zip(sketch.labels, sketch.ticks, strict=True))
    shapes = _legend(sketch, size, small, line)
    top = max([line / 2, *(s.point[1] + line / 2 + GAP for s in shapes if isinstance(s, Text))])

    def label(text: str, room: float) -> tuple[str, float]:
        (shown,) = fitted([text.strip()], large, room - 2 * EDGE, 2)
        return shown, len(shown.splitlines()) * metrics.height * LABEL_TEXT

    def along(axis: int, count: float) -> Ticks:
        low, high = limits.spans[axis]
        if (given := sketch.ticks[axis]) is not None:
            return tuple(tick for tick in given if low <= tick[0] <= high)
        return ticks(sketch.scales[axis], low, high, int(min(max(count, 3), MOST_TICKS)))

    (x_label, x_depth), (y_label, y_depth) = map(label, sketch.labels, (width, height - top))
    left, right, bottom = float(EDGE), width - EDGE, height - EDGE - x_depth
    up = across = None
    if has_y:
        up = along(1, (bottom - top - line) / line / 1.7)
        names = fitted([text for _, text in up], small, 0.45 * width)
        up = tuple(zip([place for place, _ in up], names, strict=True))
        # Room for the finest ticks, so that the picture keeps its width as it is resized.
        finest = along(1, MOST_TICKS) if sketch.ticks[1] is None else ()
        left = max(least_left, EDGE + y_depth + _widest(up + finest, small) + 2 * GAP)
    if has_x:
        right -= GAP
        across = along(0, (right - left) / (_widest(along(0, MOST_TICKS), small) + 1.5 * line))
        shares = np.interp([place for place, _ in across], limits.spans[0], (0, 1))
        spacing = max((right - left) * np.diff(shares).min(initial=1.0), 1e-3)
        texts, depth = [text for _, text in across], line
        every = math.ceil((_widest(across, small) + 2) / max(spacing, 1))
        if every == 1 or sketch.ticks[0] is None or not any(map(str.isalpha, "".join(texts))):
            across = across if sketch.ticks[0] is None else across[::every]
            for share, text in zip(shares, texts, strict=True):
                left = max(left, small(text) / 2 - share * (right - left))
                right = min(right, width - 1 - small(text) / 2 + (1 - share) * (right - left))
        else:
            named, depth, reach = _names(texts, spacing, MOST_SHARE * height, small, line)
            left = max(left, min(reach - shares[0] * (right - left), 0.3 * width))
            for share, name in zip(shares, named, strict=True):
                point = np.array([left + share * (right - left), bottom - depth - GAP / 2])
                shapes.append(replace(name, point=point))
            across = tuple((place, "") for place, _ in across)
        bottom -= depth + GAP
    x = _centred((left + right) / 2, x_label, large, 0, width)
    y = _centred((top + bottom) / 2, y_label, large, top - line / 2, height)
    shapes += [
        Text(np.array([x, height - EDGE]), x_label, "ink", (0.5, 1), scale=LABEL_TEXT),
        Text(np.array([EDGE, y]), y_label, "ink", (0.5, 0), angle=90, scale=LABEL_TEXT),
    ]
    return Margins(
        left, max(right, left + 10), top, max(bottom, top + 10), (across, up), tuple(shapes)
    )


def _widest(found: Ticks, width: Width) -> float:
    return max((width(text) for _, text in found), default=0.0)


def _centred(middle: float, text: str, width: Width, low: float, high: float) -> float:
    """As near to `middle` as keeps the text between `low` and `high`."""
    half = max(map(width, text.splitlines()), default=0.0) / 2 + EDGE
    return min(max(middle, low + half), high - half)


def _names(
    texts: list[str], spacing: float, deepest: float, width: Width, line: float
) -> tuple[list[Text], float, float]:
    """Names under an axis, wrapped if that is enough and else slanted. Also how deep they reach,
    and how far the first reaches to the left."""
    nowhere, wrapped = np.zeros(2), fitted(texts, width, spacing - GAP, 3)
    if not any("…" in text for text in wrapped):
        depth = line * max(len(text.splitlines()) for text in wrapped)
        return [Text(nowhere, text, "ink", (0.5, 0)) for text in wrapped], depth, spacing / 2
    # The closer the names, the steeper they stand. Only then are some left out.
    sine = min(max(0.9 * line / spacing, math.sin(math.radians(SLANT))), 1.0)
    angle, cosine = math.degrees(math.asin(sine)), math.sqrt(1 - sine**2)
    short, every = fitted(texts, width, deepest / sine), math.ceil(0.75 * line / spacing)
    names = [
        Text(nowhere, text * (place % every == 0), "ink", (1, sine / 2), angle=angle)
        for place, text in enumerate(short)
    ]
    return names, max(map(width, short)) * sine + line * cosine, width(short[0]) * cosine + GAP


def _legend(sketch: Sketch, size: tuple[float, float], width: Width, line: float) -> list[Shape]:
    """Rows of entries above the picture, where they hide nothing."""
    entries: dict[str, list[Line | Marks]] = {}
    for shape in sketch.shapes:
        if isinstance(shape, Line | Marks) and shape.legend:
            entries.setdefault(shape.legend, []).append(shape)
    names = [name for name in entries if name not in sketch.printed_only]
    most_rows, shapes = max(int(MOST_SHARE * size[1] / line), 1), list[Shape]()
    x, row = float(EDGE), 0
    for place, text in enumerate(fitted(names, width, size[0] - SAMPLE - 3 * GAP)):
        drawn = entries[names[place]]
        sample = SAMPLE if any(isinstance(shape, Line) for shape in drawn) else 10
        if x + sample + GAP + width(text) > size[0] and place:
            x, row = EDGE, row + 1
        point = np.array([x + sample / 2, EDGE + (row + 0.5) * line])
        if row >= most_rows and place < len(names) - 1:
            return [*shapes, Text(point, f"and {len(names) - place} more", anchor=(0, 0.5))]
        shapes += [_sample(shape, point) for shape in drawn]
        shapes.append(Text(point + np.array([sample / 2 + 4, 0]), text, "ink", (0, 0.5)))
        x += sample + width(text) + 2.5 * GAP
    return shapes


def _sample(shape: Line | Marks, point: np.ndarray) -> Shape:
    if isinstance(shape, Marks):
        return replace(shape, points=point[None], size=min(shape.size, 10))
    corners = [[-1, -0.5], [1, -0.5], [1, 0.5], [-1, 0.5]] if shape.fill else [[-1, 0], [1, 0]]
    return replace(shape, points=point + SAMPLE / 2 * np.array(corners))
