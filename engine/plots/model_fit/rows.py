"""A variable's rows as points, coloured by their likeliest component, under the fitted means."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.table import listed
from engine.numerals import significant
from engine.plots.charts import Axis, chart, curve, dots, points
from engine.plots.model_fit.response import Response
from engine.plots.scales import WHOLE, extent
from engine.plots.sketch import MOST_SCREEN_DOTS, Line, Marks, Sketch, broken, legend_entry

Drawn = Line | Marks
CURVE_POINTS = 120
MOST_SHARES = 30
MOST_NAMED_GROUPS = MOST_JOINED_LEVELS = 40


def against(response: Response, column: int) -> Sketch:
    """The other predictors are held at their means."""
    fit = response.fit
    x = response.cells[column]
    grid = np.linspace(np.nanmin(x), np.nanmax(x), CURVE_POINTS)
    cells = response.varied(column, grid)
    if (cut := response.threshold) is not None:
        label = f"Share with {response.heading} above {significant(round(cut, 300))}"
        above = response.conditional(cells, np.array(cut), np.array(np.inf)).sum(0)
        shapes = [
            _shares(x, np.isinf(response.high), response),
            curve(grid, above, "accent", "Fit"),
        ]
    else:
        label, means = _label(response), response.moments(cells)[0]
        binary = response.laws == {"Bernoulli"}
        if binary and not response.names[1:]:
            # The observed shares are over all values of a hidden number, and so must the curve be.
            means = response.conditional(cells, np.array(1.0), np.array(1.0))
        shapes = [_shares(x, response.low, response)] if binary else [*_points(response, x)]
        shapes += _fitted(response, grid, means)
    others = [fit.headings[other] for other in response.predictors if other != column]
    if others:
        held = f"Fit at the mean of {listed(others, 4)}"
        shapes.append(Line(np.empty((0, 2)), "muted", 0, legend=held))
    return chart(Axis(fit.headings[column], extent(x)), _up(label, shapes), *shapes)


def along_chain(response: Response) -> Sketch:
    shown = _thinned(response)
    x = response.fit.numbers[response.rows] + 1
    means = _own_moments(response, shown)[0]
    steps = np.add.outer(x[shown], [-0.5, 0.5]).ravel()
    levels = points(steps, np.repeat(means, 2))
    if np.count_nonzero(np.diff(means)) > MOST_JOINED_LEVELS:
        levels = broken(levels.reshape(-1, 2, 2))
    shapes = [
        Line(levels, "muted", 1.2, legend="Mean of the likeliest state"),
        *_points(response, x),
    ]
    return chart(Axis("Row", extent(x, share=0.02), WHOLE), _up(_label(response), shapes), *shapes)


def by_group(response: Response) -> Sketch:
    """A group's fitted mean has its hidden draw at the value that the data lead one to expect."""
    fit, shown = response.fit, _thinned(response)
    groups = fit.sheet.groups[response.rows]
    cells = fit.table.columns[[*fit.table.names].index(fit.per)]
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    # Groups stand in the order in which the table first has them.
    x = np.argsort(np.argsort(firsts))[places] + 1
    sizes = np.bincount(places[shown], minlength=len(firsts))
    totals = np.bincount(places[shown], _own_moments(response, shown)[0], len(firsts))
    means = totals / np.where(sizes, sizes, np.nan)
    levels = np.stack([points(x[firsts] + side, means) for side in (-0.35, 0.35)], axis=1)
    shapes = [*_points(response, x), Line(broken(levels), "ink", 2, legend="Fitted mean")]
    names = tuple((x[row], cells[fit.numbers[response.rows[row]]]) for row in np.sort(firsts))
    ticks = names if len(names) <= MOST_NAMED_GROUPS else None
    across = Axis(fit.per + ", in order" * (not ticks), (0.4, len(firsts) + 0.6), WHOLE, ticks)
    return chart(across, _up(_label(response), shapes), *shapes)


def with_errors(response: Response) -> Sketch:
    shown = _thinned(response)
    x = np.argsort(np.argsort(response.low, kind="stable")) + 1
    spread = _own_moments(response, shown)[1]
    ends = [points(x[shown], response.low[shown] + side * spread) for side in (-2, 2)]
    bars = Line(broken(np.stack(ends, axis=1)), "muted", legend="± 2 standard errors")
    span = np.array([0.5, len(x) + 0.5])
    means = response.moments(np.repeat(response.typical, 2, axis=1))[0]
    shapes = [bars, *_fitted(response, span, means), *_points(response, x)]
    across = Axis(f"Rows in order of {response.heading}", extent(span, share=0.01), WHOLE)
    return chart(across, _up(response.heading, shapes), *shapes)


def _label(response: Response) -> str:
    if response.laws == {"Bernoulli"}:
        return f"Share with {response.heading} = {response.named.word(1)}"
    return response.heading + ", as a share of the trials" * (response.trials is not None)


def _up(label: str, shapes: list[Drawn]) -> Axis:
    placed = (shape.points[np.isfinite(shape.points[:, 0]), 1] for shape in shapes)
    return Axis(label, extent(*placed))


def _thinned(response: Response) -> Ints:
    """The places of the rows to draw: all, or an even spread of them."""
    size = len(response.rows)
    return np.linspace(0, size - 1, min(size, MOST_SCREEN_DOTS)).round().astype(int)


def _own_moments(response: Response, shown: Ints) -> Floats:
    """Each row's mean and spread in its likeliest component."""
    moments = response.moments(response.cells[:, shown], response.rows[shown])
    return moments[:, response.likeliest[shown], np.arange(len(shown))]


def _fitted(response: Response, x: Floats, means: Floats) -> Iterator[Drawn]:
    truncated = ~np.isnan(response.fit.seen_ranges(response.typical)[0, response.column, 0])
    alone = "Fitted mean before truncation" if truncated else "Fitted mean"
    for mean, colour, legend in zip(means, response.colours, response.legends, strict=True):
        yield curve(x, mean, colour, legend or alone)


def _points(response: Response, across: Floats | Ints) -> Iterator[Drawn]:
    """A triangle stands at a bound and points to where the value lies; an interval is a line."""
    shown = _thinned(response)
    x, low, high = across[shown], response.low[shown], response.high[shown]
    if response.trials is not None:
        trials = np.broadcast_to(response.trials, len(across))[shown]
        low, high = low / trials, high / trials
    size = float(np.clip(16 * len(shown) ** -0.2, 4, 7))
    above, below = np.isinf(high), np.isinf(low)
    for place, (colour, legend) in enumerate(zip(response.colours, response.legends, strict=True)):
        own = response.likeliest[shown] == place
        exact, between = own & (low == high), own & (low < high) & ~above & ~below
        yield dots(x[exact], low[exact], colour, legend or "Observed" * bool(exact.any()), size)
        yield dots(x[own & above], low[own & above], colour, size=size + 2, symbol="up")
        yield dots(x[own & below], high[own & below], colour, size=size + 2, symbol="down")
        ends = [points(x[between], end[between]) for end in (low, high)]
        yield Line(broken(np.stack(ends, axis=1)), colour, 1.5)
    yield from [legend_entry("Known only to lie above", "muted", "up")] * bool(above.any())
    yield from [legend_entry("Known only to lie below", "muted", "down")] * bool(below.any())
    if (count := np.count_nonzero(np.isfinite(x))) < len(across):
        yield legend_entry(f"{count:,} of {len(across):,} rows are drawn", "muted")


def _shares(x: Floats, yes: Floats, response: Response) -> Drawn:
    """The share of yes at each value of x, or in bins of about equal size if they are many."""
    known = np.isfinite(x)
    x, yes, weights = x[known], yes[known], response.weights[known]
    cuts = np.unique(x)
    if len(cuts) > MOST_SHARES:
        count = int(np.clip(weights.sum() ** 0.5, 5, MOST_SHARES))
        cuts = np.unique(np.quantile(x, np.arange(count) / count, method="lower"))
    bins = cuts.searchsorted(x, "right") - 1
    middles, shares = (
        np.bincount(bins, weights * v) / np.bincount(bins, weights) for v in (x, yes)
    )
    return dots(middles, shares, "ink", "Observed")
