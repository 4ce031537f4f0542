"""What was seen of a variable's distribution, under the one that the model gives it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import Floats, Ints
from engine.mixture.dataset import rounding_steps
from engine.numerals import significant
from engine.plots.charts import Axis, Drawn, chart, curve, dots, points
from engine.plots.model_fit.response import Response
from engine.plots.scales import LINEAR, WHOLE, extent
from engine.plots.sketch import Line, Sketch, broken
from engine.symbolic.fit import CategoryFit

if TYPE_CHECKING:
    from engine.symbolic.fit.rows import RowFit

CURVE_POINTS = 300
FEWEST_BINS, MOST_BINS = 10, 60
MOST_PATTERNS = 40
MOST_STEPS = 600


def histogram(response: Response) -> Sketch:
    left, right, counts = _bins(response)
    width = float(np.median(right - left))
    heights = counts * width / (right - left)
    x = np.linspace(left[0] - width, right[-1] + width, CURVE_POINTS)
    if separate := response.is_whole and width == 1:
        x = np.arange(left[0] - 0.5, right[-1] + 1)
        # One more value on each side, where the model can give it.
        x = x[(response.marginal(x, x).sum(0) > 0) | ((x > left[0]) & (x < right[-1]))]
        left, right = left + 0.1, right - 0.1
    elif response.is_whole:
        x = np.unique(x.round())
    expected = response.marginal(x, x) * response.weights.sum() * width
    shapes = [_bars(left, right, heights), *_curves(response, x, expected)]
    shapes += [dots(x, expected.sum(0), "ink", "Fit")] * separate
    named = response.named
    ticks = tuple((v, named.word(v)) for v in x) if separate and named.levels else None
    across = Axis(
        response.heading,
        extent(x, left, right, share=0.02),
        WHOLE if response.is_whole else LINEAR,
        ticks,
    )
    label = "Count" if separate else f"Count in a bin of width {significant(width, 3)}"
    # A density may rise without limit at an end.
    top = max(heights.max(), min(expected.sum(0).max(), 2 * heights.max()))
    return chart(across, Axis(label, (0, 1.06 * top)), *shapes)


def _bins(response: Response) -> tuple[Floats, Floats, Floats]:
    """Each bin's ends and count. An open one is drawn as wide as a typical bin."""
    values, weights = response.low, response.weights
    if response.bins is not None:
        left, right = response.bins
        counts = _totals(left.searchsorted(values), weights)
        width = np.median((right - left)[np.isfinite(right - left)])
        return (
            np.where(np.isinf(left), right - width, left),
            np.where(np.isinf(right), left + width, right),
            counts,
        )
    first, reach = values.min(), np.ptp(values)
    width = reach / np.clip(2.6 * weights.sum() ** 0.4, FEWEST_BINS, MOST_BINS) or 1.0
    step = 1.0 if response.is_whole else rounding_steps(values[None, :5000])[0]
    if response.is_whole and reach < MOST_BINS:
        width = 1.0
    if step > width / 20:
        # Bins hold whole numbers of the step that values were rounded to, or they would comb.
        width, first = step * max(round(width / step), 1), first - step / 2
    counts = _totals(((values - first) / width).astype(int), weights)
    left = first + width * np.arange(len(counts))
    return left, left + width, counts


def cumulative(response: Response) -> Sketch:
    """The share above each value for a lifetime, and else the share at or below it."""
    low, high, lifetime = response.low, response.high, response.is_lifetime
    ends = np.concatenate([low, high, [0.0] * lifetime])
    first, last = np.min(ends[np.isfinite(ends)]), np.max(ends[np.isfinite(ends)])
    x = np.linspace(first, last, CURVE_POINTS)
    above = response.marginal(np.nextafter(x, np.inf), np.full(len(x), np.inf))
    whole = response.marginal(np.array([-np.inf]), np.array([np.inf]))
    if right_censored := bool(((low == high) | np.isinf(high)).all()):
        places, survival = kaplan_meier(low, low == high, response.weights)
    else:
        places, survival = turnbull(low, high, response.weights)
    kept = np.linspace(0, len(places) - 1, min(len(places), MOST_STEPS)).round().astype(int)
    steps = np.repeat(np.clip([first, *places[kept], last], first, last), 2)[1:-1]
    levels = np.repeat([1, *survival[kept]], 2)
    method = "Kaplan–Meier" if right_censored else "Turnbull"
    shapes = [
        curve(steps, levels if lifetime else 1 - levels, "muted", f"Observed ({method})", 1.5),
        *_curves(response, x, above if lifetime else whole - above),
    ]
    label = "Share surviving" if lifetime else "Share at or below"
    return chart(Axis(response.heading, extent(x, share=0.02)), Axis(label, (-0.02, 1.04)), *shapes)


def kaplan_meier(times: Floats, ended: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each time at which some ended, and the estimated share that outlasts it."""
    distinct, places = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(_totals(places, weights)[::-1])[::-1]
    deaths = _totals(places, weights * ended)
    return distinct[deaths > 0], np.cumprod(1 - deaths / at_risk, dtype=float)[deaths > 0]


def turnbull(low: Floats, high: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The same from any closed intervals, by EM on masses at their upper ends."""
    # Intervals that only touch, as 1 to 2 and 2 to 3 do, share no value.
    low = np.where(low < high, np.nextafter(low, np.inf), low)
    ends, lows = np.unique(high), np.sort(low)
    # Only an upper end that follows a lower end can carry mass.
    ends = ends[np.diff(lows.searchsorted(ends, "right"), prepend=0) > 0]
    spans, which = np.unique(
        ends.searchsorted(low) * (len(ends) + 1) + ends.searchsorted(high, "right"),
        return_inverse=True,
    )
    (first, after), shares = np.divmod(spans, len(ends) + 1), np.bincount(which, weights)
    masses, shares = np.full(len(ends), 1 / len(ends)), shares / shares.sum()
    for _ in range(min(5000, 20_000_000 // len(spans))):
        running = np.append(0, np.cumsum(masses))
        each = shares / (running[after] - running[first])
        changes = np.bincount(first, each, len(running)) - np.bincount(after, each, len(running))
        masses *= (growth := np.cumsum(changes)[:-1])
        if growth.max() < 1 + 1e-5:
            break
    return ends[np.isfinite(ends)], 1 - np.cumsum(masses)[np.isfinite(ends)]


def patterns(fit: "RowFit", responses: Sequence[Response]) -> CategoryFit | None:
    """For several counts or items: each combination that was seen, if they are few."""
    sheet = fit.sheet
    if len(responses) < 2 or not all(each.is_whole and each.is_exact for each in responses):
        return None
    if not fit.has_independent_rows:
        return None
    distinct, places = np.unique(np.nan_to_num(sheet.low, nan=np.inf), axis=1, return_inverse=True)
    if distinct.shape[1] > MOST_PATTERNS:
        return None
    gaps, observed = np.isinf(distinct), _totals(places.ravel(), sheet.weights)
    cells, drawn = np.where(gaps, np.nan, distinct), list(fit.responses.values())
    # Rows with the same covariates and the same gaps make one sample.
    design = distinct.copy()
    design[drawn] = gaps[drawn]
    samples = np.unique(design, axis=1, return_inverse=True)[1].ravel()
    expected = np.bincount(samples, observed)[samples] * fit.joint(cells, cells).sum(0)
    named = fit.finite_columns

    def word(column: int, value: float) -> str:
        if np.isnan(value):
            return "?"
        return named[column].word(value) if column in named else significant(value)

    words = [list(map(word, range(len(row)), row)) for row in cells.T]
    names = map(("" if all(len(each) == 1 for row in words for each in row) else " ").join, words)
    return CategoryFit(tuple(names), observed, expected, ", ".join(fit.headings))


def categories(fit: CategoryFit) -> Sketch:
    x = np.arange(len(fit.names), dtype=float)
    across = Axis(fit.label, (-0.6, len(x) - 0.4), ticks=tuple(zip(x, fit.names, strict=True)))
    return chart(
        across,
        Axis("Count", (0, 1.06 * np.nanmax([fit.observed, fit.expected]))),
        _bars(x - 0.35, x + 0.35, fit.observed),
        dots(x, fit.expected, "accent", "Expected", 9),
    )


def items(responses: Sequence[Response]) -> Sketch:
    """Each class's chance of a 1 in each yes-or-no item."""
    first, x = responses[0], np.arange(len(responses), dtype=float)
    chances = np.hstack([each.moments(each.typical)[0] for each in responses])
    shapes: list[Drawn] = []
    for own, colour, legend in zip(chances, first.colours, first.legends, strict=True):
        shapes += [curve(x, own, colour, legend), dots(x, own, colour, legend, 8)]
    names = (f"{each.heading} = {each.named.word(1)}" for each in responses)
    across = Axis("Item", (-0.4, len(x) - 0.6), ticks=tuple(zip(x, names, strict=True)))
    return chart(across, Axis("Probability", (-0.03, 1.03)), *shapes)


def _totals(places: Ints, weights: Floats) -> Floats:
    return np.bincount(places, weights).astype(float)


def _bars(left: Floats, right: Floats, heights: Floats) -> Line:
    corners = [points(left, 0), points(left, heights), points(right, heights), points(right, 0)]
    return Line(broken(np.stack(corners, 1)), "muted", 1, 0.6, fill=0.2, legend="Observed")


def _curves(response: Response, x: Floats, parts: Floats) -> Iterator[Drawn]:
    """The sum, and over it each component's part."""
    yield curve(x, parts.sum(0), "ink", "Fit", 2.4)
    if response.names[1:]:
        for part, colour, legend in zip(parts, response.colours, response.legends, strict=True):
            yield curve(x, part, colour, legend, 1.6)
