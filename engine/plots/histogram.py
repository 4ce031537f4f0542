"""One column: its histogram, each group's curve, and the cut-offs between them."""

from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.columns import Scale
from engine.families.interface import Marginals
from engine.families.mixture import Mixture
from engine.families.registry import family_of
from engine.numerals import percent, significant, to_scale
from engine.plots import overlays
from engine.plots.bins import Bins, binned
from engine.plots.charts import points
from engine.plots.cloud import Cloud
from engine.plots.cutoffs import Cutoff, cutoffs, measured_span, shares_below
from engine.plots.display import Display
from engine.plots.geometry import moments
from engine.plots.points import draw_outliers, row_shares, unplaced
from engine.plots.projections import onto_columns
from engine.plots.scales import LINEAR, padded, places, values_at
from engine.plots.sketch import Limits, Line, Marks, Shape, Sketch, Text, Viewport, broken

# The room for a cut-off's label, for its value alone, and above the bars.
LABEL_PIXELS, VALUE_PIXELS, TEXT_PIXELS = 110, 40, 30


def draw_histogram(display: Display, viewport: Viewport, column: int) -> Sketch:
    cloud, mixture, panel = display.cloud, display.mixture, onto_columns(display.cloud.d, column)
    bins, axis = cloud.remember("bins", column, lambda: binned(cloud, column)), cloud.axis(column)
    span = (
        viewport.limits.spans[0] if viewport.limits else padded(bins.edges[0], bins.edges[-1], 0.04)
    )
    headroom = 1.04 / max(1 - TEXT_PIXELS / viewport.height, 0.5)
    tallest, grips, sentences = bins.heights.max() or 1.0, None, []
    shapes = _bars(display, bins) + overlays.draw_legend(display)
    if not (mixture and isinstance(family_of(mixture), Marginals)):
        limits = viewport.limits or Limits(*span, 0.0, headroom * tallest)
    else:
        measured = places(cloud.warps.get(column, LINEAR), measured_span(mixture, column))
        xs, curves = _curves(cloud, mixture, column, bins, span)
        curves[:, (xs < measured[0]) | (xs > measured[1])] = 0.0
        piles, piled = _piles(cloud, mixture, column, bins, measured)
        tallest = np.clip(curves.sum(axis=0).max(), tallest, 1.5 * tallest)
        limits = viewport.limits or Limits(*span, 0.0, float(headroom * tallest))
        # A spike stops short of the cut-offs' labels.
        ceiling = np.inf if viewport.limits else 1.02 * tallest
        whole = curves.sum(axis=0).clip(max=ceiling)
        shapes.append(Line(points(xs, np.where(whole > 0, whole, np.nan)), "ink", 1.2, 0.6))
        curves = curves.clip(max=ceiling)
        lines = np.array([points(xs, np.where(y > y.max() / 1e3, y, np.nan)) for y in curves[:-1]])
        for group, line in enumerate(lines):
            shapes.append(Line(line, display.colour(group), 2.0 + (group == display.selected)))
            if column in cloud.levels:
                shapes.append(Marks(line, "disc", display.colour(group), 6))
        peaks = curves[:-1].argmax(axis=1)
        tops = points(xs[peaks], np.minimum(curves[:-1].max(axis=1), limits.top / headroom))
        tops = np.where(np.isnan(piled), tops, piled)
        grips = replace(overlays.grips(display, tops, lines), groups=np.arange(len(lines)))
        # Nothing lies between two named answers.
        found, error = (
            ([], 0.0) if cloud.variables[column].level_names else cutoffs(mixture, column)
        )
        shapes += piles + _rules(cloud, mixture, column, found, limits, viewport)
        shapes += overlays.draw_badges(display, tops)
        sentences += ["A dash marks the fit's count at or beyond a limit."] * bool(piles)
        sentences += [f"Under the fit, {percent(error)} fall on the wrong side."] * bool(found)
    floor = replace(panel, offset=np.array([0, 0.04 * limits.top]))
    shapes += overlays.draw_marks(replace(display, mixture=None, trails=None), floor)
    shapes += draw_outliers(cloud, floor, limits)
    return Sketch(
        limits,
        tuple(shapes),
        (axis.label, "Count" if bins.even else "Count, scaled to bins of one width"),
        (axis.ticks, None),
        (axis.scale, LINEAR),
        caption=" ".join([*sentences, unplaced(cloud, floor, limits)]).strip(),
        panels=(panel,),
        grips=grips,
    )


def cutoff_text(scale: Scale, mixture: Mixture, column: int, cut: Cutoff) -> str:
    """In the table's own units."""
    if scale != LINEAR:
        return significant(float(values_at(scale, cut.value)), 3)
    deviations = mixture.group_moments().deviations[[cut.below, cut.above], column]
    return to_scale(cut.value, deviations.min() or deviations.max(), 2)


def _curves(
    cloud: Cloud, mixture: Mixture, column: int, bins: Bins, span: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Places (m,), and the heights (groups + 1, m) there of each group and of the background.

    They come from the share of rows between close edges, which is right on any axis.
    """
    warp, edges = cloud.warps.get(column, LINEAR), bins.edges
    if column not in cloud.levels:
        groups = moments(cloud, mixture)
        # A group on a single value would be a spike of any height; it is spread over a bar.
        reach = np.maximum(groups.deviations[:, column, None], bins.width / 8)
        near = groups.means[:, column, None] + reach * np.linspace(-4, 4, 64)
        finest = min(reach.min() / 10, (span[1] - span[0]) / 1000)
        edges = np.append(np.linspace(*span, 200), near.clip(*span))
        edges = span[0] + finest * np.unique(np.round((edges - span[0]) / finest))
    values = values_at(warp, edges)
    if cloud.variables[column].type == "count" and cloud.variables[column].scale == LINEAR:
        values = np.unique(np.floor(values) + 0.5)
        values = values[np.isfinite(places(warp, values))]
        edges = places(warp, values)
    low, high = values_at(warp, cloud.extent[:, column])
    background = mixture.noise * values.clip(low, high) / (high - low or 1.0)
    shares = np.diff(np.vstack([shares_below(mixture, column, values), background]), axis=1)
    return (edges[1:] + edges[:-1]) / 2, shares / np.diff(edges) * bins.width * bins.total


def _piles(
    cloud: Cloud, mixture: Mixture, column: int, bins: Bins, measured: Floats
) -> tuple[list[Shape], Floats]:
    """Where rows pile up at a limit, a dash at the count that the fit expects in that outer bar.
    Also each group's point on the dash, if most of it lies there; else NaN."""
    weights, shapes = mixture.by_group(mixture.weights), list[Shape]()
    tops = np.full((len(weights), 2), np.nan)
    for side in np.flatnonzero(np.isfinite(measured)):
        ends = bins.edges[-2:] if side else bins.edges[:2]
        inner = (min if side else max)(ends[1 - side], measured[side])
        value = values_at(cloud.warps.get(column, LINEAR), [inner])
        shares = np.abs(side * weights - shares_below(mixture, column, value)[:, 0])
        height = shares.sum() * bins.total * bins.width / np.ptp(ends)
        shapes.append(Line(points(ends, height), "ink", 2.0))
        tops[shares > 0.8 * weights] = ends.mean(), height / 2
    return shapes, tops


def _bars(display: Display, bins: Bins) -> list[Shape]:
    """The bars, each split among the colours of its rows."""
    cloud, rows, count = display.cloud, bins.examples, len(bins.heights)
    shares, colours = row_shares(display, rows)
    if cloud.weights is not None:
        shares = shares * cloud.weights[rows]
    parts = np.array([np.bincount(bins.homes, share, count) for share in shares])
    parts[-1, parts.sum(axis=0) == 0] = 1.0
    tops = (parts / parts.sum(axis=0)).cumsum(axis=0) * bins.heights
    inset = np.diff(bins.edges) * (0.04 if count <= 30 else 0)
    xs = np.column_stack([bins.edges[:-1] + inset, bins.edges[1:] - inset])[:, [0, 1, 1, 0]]
    shapes: list[Shape] = []
    for bottom, top, colour in zip([0 * tops[0], *tops[:-1]], tops, colours, strict=True):
        corners = np.stack([xs, np.column_stack([bottom, bottom, top, top])], axis=-1)
        shapes.append(Line(broken(corners[top - bottom > top / 200]), colour, 0, fill=0.38))
    return shapes


def _rules(
    cloud: Cloud, mixture: Mixture, column: int, found: list[Cutoff], limits: Limits, port: Viewport
) -> list[Shape]:
    """A dashed line at each cut-off, with its value and errors where there is room for them."""
    across, down = limits.pixels(port.width, port.height)
    xs = places(cloud.warps.get(column, LINEAR), [cut.value for cut in found])
    roomy = np.diff(xs).min(initial=np.inf) * across > LABEL_PIXELS
    room = (LABEL_PIXELS if roomy else VALUE_PIXELS) / across
    sizes = mixture.by_group(mixture.weights)
    # Values alone can stand on two lines; these hold the places taken on each.
    levels: list[list[float]] = [[]] if roomy else [[], []]
    shapes: list[Shape] = []
    # Those between large groups are labelled first.
    for place in np.argsort([-sizes[[cut.below, cut.above]].min() for cut in found]):
        cut, x = found[place], xs[place]
        line = points(x, [0, limits.top + TEXT_PIXELS / down])
        shapes.append(Line(line, "muted", 1.2, dashed=True))
        middle = np.clip(x, limits.left + room / 2, limits.right - room / 2)
        free = [taken for taken in levels if all(abs(middle - other) > room for other in taken)]
        if limits.left < x < limits.right and free:
            free[0].append(middle)
            value = cutoff_text(cloud.variables[column].scale, mixture, column, cut)
            if roomy:
                value += f"\n← {percent(cut.falls)}   {percent(cut.rises)} →"
            elif free[0] is levels[0]:
                value = f"\n{value}"
            shapes.append(Text(np.array([middle, limits.top]), value, "ink", (0.5, 0)))
    return shapes
