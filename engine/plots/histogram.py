"""One column: its histogram, each component's curve, and the cut-offs between them."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.mixture.dataset import rounding_steps
from engine.numerals import percent, to_scale
from engine.plots.cloud import Cloud
from engine.plots.cutoffs import Marginal, cutoffs
from engine.plots.display import Display
from engine.plots.outlines import PLANE_RADIUS, draw_badges, draw_legend, draw_marks
from engine.plots.points import GREY, draw_outliers, row_shares, unplaced
from engine.plots.projections import onto_columns
from engine.plots.scales import padded
from engine.plots.sketch import Grips, Limits, Line, Shape, Sketch, Text, Viewport

FEWEST_BINS, MOST_BINS = 12, 140
WITNESSES_A_BIN, MOST_WITNESSES = 100, 20_000
HEADROOM = 1.22
LABEL_PIXELS = 110


@dataclass(frozen=True, eq=False)
class Bins:
    """`witnesses` are rows that stand for their bin, `homes`, when its bar is split by colour."""

    edges: Floats
    densities: Floats
    witnesses: Ints
    homes: Ints


def draw_histogram(display: Display, viewport: Viewport, column: int) -> Sketch:
    cloud, panel = display.cloud, onto_columns(display.cloud.d, column)
    bins = cloud.remember("bins", column, lambda: binned(cloud, column))
    marginal = Marginal.of(display.mixture, column) if display.mixture else None
    limits = viewport.limits or _whole(bins, marginal)
    shapes, grips, caption = _bars(display, bins), None, ""
    if marginal:
        own = marginal.means[:, None] + marginal.deviations[:, None] * np.linspace(-4, 4, 129)
        curves = np.stack([own, np.exp(marginal.log_densities(own))], axis=-1)
        xs = np.union1d(np.linspace(limits.left, limits.right, 400), own[:, ::8])
        whole = np.column_stack([xs, np.exp(marginal.log_densities(xs)).sum(axis=0)])
        shapes.append(Line(whole, "ink", 1.2, 0.6))
        for k, curve in enumerate(curves):
            shapes.append(Line(curve, display.colour(k), 3.0 if k == display.selected else 2.0))
        held = np.abs(np.linspace(-4, 4, 129)) <= PLANE_RADIUS
        grips = Grips(
            np.minimum(curves[:, 64], [np.inf, 0.86 * limits.top]), curves[:, held], cloud.units
        )
        rules, error = _cutoffs(marginal, cloud.extent[:, column], limits, viewport.width)
        shapes += rules + draw_badges(display, grips.centres)
        if rules:
            caption = f"Under the fit, {percent(error)} of rows fall on the wrong side. "
    floor = replace(panel, offset=np.array([0, 0.04 * limits.top]))
    shapes += draw_marks(replace(display, mixture=None, trails=None), floor)
    shapes += draw_outliers(cloud, floor, limits) + draw_legend(display)
    caption = (caption + unplaced(cloud, floor, limits)).strip()
    labels = (cloud.names[column], "Density")
    return Sketch(limits, tuple(shapes), labels, caption=caption, panels=(panel,), grips=grips)


def binned(cloud: Cloud, column: int) -> Bins:
    edges = _edges(cloud, column)
    counts = np.zeros(len(edges) - 1)
    witnesses, homes = [], []
    taken = np.zeros(len(counts), dtype=np.int64)
    sampled = np.zeros(cloud.n, dtype=bool)
    sampled[cloud.sample[:: 1 + len(cloud.sample) // MOST_WITNESSES]] = True
    for first, piece in cloud.pieces():
        rows = np.flatnonzero(cloud.kept[first : first + len(piece)] & ~np.isnan(piece[:, column]))
        places = (edges.searchsorted(piece[rows, column], "right") - 1).clip(0, len(counts) - 1)
        weights = None if cloud.weights is None else cloud.weights[first + rows]
        counts += np.bincount(places, weights, len(counts))
        # Rows of the fixed sample speak for the full bins; a sparse bin keeps all of its own.
        wanted = sampled[first + rows]
        sparse = np.bincount(places, minlength=len(counts)) + taken <= WITNESSES_A_BIN
        wanted |= sparse[places]
        taken += np.bincount(places[wanted], minlength=len(counts))
        witnesses.append(first + rows[wanted])
        homes.append(places[wanted])
    densities = counts / (counts.sum() or 1.0) / np.diff(edges)
    return Bins(edges, densities, np.concatenate(witnesses), np.concatenate(homes))


def _edges(cloud: Cloud, column: int) -> Floats:
    """Bins hold whole numbers of the step that values were rounded to, or they would comb."""
    low, high = cloud.extent[:, column]
    count = np.clip(2.6 * cloud.n**0.4, FEWEST_BINS, MOST_BINS)
    width = (high - low) / count or 1.0
    step = rounding_steps(cloud.values[cloud.sample, column][None])[0]
    if step > width / 20:
        width, low = step * max(round(width / step), 1), low - step / 2
    return low + width * np.arange(int((high - low) / width) + 2)


def _whole(bins: Bins, marginal: Marginal | None) -> Limits:
    tallest = bins.densities.max() or 1.0
    if marginal:
        peak = np.exp(marginal.log_densities(marginal.means)).sum(axis=0).max()
        tallest = np.clip(peak, tallest, 1.5 * tallest)
    return Limits(*padded(bins.edges[0], bins.edges[-1], 0.04), 0.0, float(HEADROOM * tallest))


def _bars(display: Display, bins: Bins) -> list[Shape]:
    """The bars, each split among the colours of its rows."""
    cloud, rows, count = display.cloud, bins.witnesses, len(bins.densities)
    shares, colours = row_shares(display, rows)
    if cloud.weights is not None:
        shares = shares * cloud.weights[rows]
    parts = np.array([np.bincount(bins.homes, share, count) for share in shares])
    totals = parts.sum(axis=0)
    tops = (parts / np.where(totals > 0, totals, 1.0)).cumsum(axis=0) * bins.densities
    levels = np.vstack([np.zeros(count), tops, bins.densities]).repeat(2, axis=1)
    xs = bins.edges.repeat(2)[1:-1]
    shapes: list[Shape] = []
    for bottom, top, colour in zip(levels[:-1], levels[1:], (*colours, GREY), strict=True):
        if len(used := np.flatnonzero(top - bottom > 1e-3 * bins.densities.max())):
            part = slice(used[0], used[-1] + 1)
            there, back = (np.column_stack([xs, level])[part] for level in (top, bottom))
            shapes.append(Line(np.vstack([there, back[::-1]]), colour, 0, fill=0.38))
    return shapes


def _cutoffs(
    marginal: Marginal, extent: Floats, limits: Limits, width: float
) -> tuple[list[Shape], float]:
    """A dashed line at each cut-off, with its value and errors where there is room for them."""
    found, error = cutoffs(marginal, *extent)
    scale, height = width / (limits.right - limits.left), limits.top - limits.bottom
    shapes: list[Shape] = []
    last = -np.inf
    for cut in found:
        labelled = (cut.value - last) * scale > LABEL_PIXELS
        top = limits.top - 0.11 * height
        shapes.append(Line(np.array([[cut.value, 0], [cut.value, top]]), "muted", 1.2, dashed=True))
        if labelled:
            last, point = cut.value, np.array([cut.value, top])
            value = Text(point, to_scale(cut.value, marginal.deviations.min()), "ink", (0.5, 2.0))
            errors = f"← {percent(cut.falls)}   {percent(cut.rises)} →"
            shapes += [value, replace(value, text=errors, colour="muted", anchor=(0.5, 1.0))]
    return shapes, error
