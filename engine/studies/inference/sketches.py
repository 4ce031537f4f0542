"""Pictures of the results. `names` and `colours` have one entry a group."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from engine.arrays import Floats
from engine.plots.charts import Axis, Drawn, band, chart, curve, dots, points
from engine.plots.scales import WHOLE, extent
from engine.plots.sketch import Line, Sketch, box, broken
from engine.studies.inference.comparisons import Comparison
from engine.studies.inference.goodness import Histogram
from engine.studies.inference.group_count import GroupCounts
from engine.studies.inference.samples import SampleShares
from engine.studies.inference.shares import Shares, Threshold

Texts = Sequence[str]
BAR = 0.8


def shares(found: Shares, names: Texts, colours: Texts) -> Sketch:
    values, lows, highs = 100 * np.array([list(vars(each).values()) for each in found.groups]).T
    y = Axis("Share (%), with 95% interval", (0, extent(0, highs)[1]))
    return _by_group(y, values, lows, highs, names, colours)


def criteria(found: GroupCounts, colours: Texts) -> Sketch:
    """`colours` are for BIC, AIC and ICL. Fits that are not sound leave gaps."""
    ks = np.array([each.k for each in found.candidates])
    values = np.array(
        [[e.bic, e.aic, e.icl] if e.sound else [np.nan] * 3 for e in found.candidates]
    ).T
    y = Axis("Criterion (lower is better)", extent(values))
    shapes: list[Drawn] = [curve(found.chosen, y.span, "muted", "Present fit", 1.0, dashed=True)]
    for name, heights, colour in zip(("BIC", "AIC", "ICL"), values, colours, strict=False):
        # ICL lies on BIC where the groups are well apart.
        line = curve(ks, heights, colour, name, dashed=name == "ICL")
        shapes += [line, dots(ks, heights, colour)]
    return chart(Axis(f"Number of {found.noun}s, K", extent(ks), WHOLE), y, *shapes)


def comparison(found: Comparison, names: Texts, colours: Texts) -> Sketch:
    values, (lows, highs), name = found.estimates, found.ends, found.variable.name
    if not found.of_shares:
        y = Axis(f"Mean {name}, with 95% interval", extent(lows, highs))
        return _by_group(y, values[:, 0], lows[:, 0], highs[:, 0], names, colours)
    shapes, levels = [], np.arange(values.shape[1])
    for group, trio in enumerate(100 * np.stack([values, lows, highs], axis=1)):
        beside = levels.astype(float) + 0.6 * ((group + 0.5) / len(names) - 0.5)
        shapes += _with_intervals(beside, trio, colours[group], names[group])
    y = Axis("Share (%), with 95% interval", (-3, 103))
    return chart(_named(name, found.variable.level_names), y, *shapes)


def samples(found: Sequence[SampleShares], names: Texts, colours: Texts) -> Sketch:
    """One stacked bar a sample."""
    parts = 100 * np.array([[*each.shares, each.unassigned] for each in found])
    tops, shapes = parts.cumsum(axis=1), []
    for part, (name, colour) in enumerate(
        zip([*names, "In no group"], [*colours, "muted"], strict=True)
    ):
        filled = np.flatnonzero(parts[:, part] > 1e-7)
        for place in filled:
            top, legend = tops[place, part], name if place == filled[0] else ""
            outline = box(place - BAR / 2, place + BAR / 2, top - parts[place, part], top)
            shapes.append(Line(outline, colour, 0, fill=0.9, legend=legend))
    titles = _without_common_ending([each.name for each in found])
    marks = [" !" * bool(each.warning) for each in found]
    x = _named("", [title + mark for title, mark in zip(titles, marks, strict=True)])
    return chart(x, Axis("Share of the sample (%)", (0, 100)), *shapes, grid=False)


def histogram(found: Histogram, thresholds: Sequence[Threshold] = ()) -> Sketch:
    """The data against the fit, in the table's units."""
    edges, x = found.edges, replace(found.axis, span=(found.edges[0], found.edges[-1]))
    y = Axis("Count", (0, extent(0, found.observed, found.usual)[1]))
    sides, (low, high) = edges.repeat(2)[1:-1], found.usual.repeat(2, axis=1)
    bars = points(edges.repeat(2), np.concatenate([[0], found.observed.repeat(2), [0]]))
    shapes: list[Drawn] = [
        Line(bars, "muted", 1.0, fill=0.35, legend="Data"),
        band(sides, low, high, "accent", "Range of chance (95%)"),
        curve(sides, found.expected.repeat(2), "accent", "Fit"),
    ]
    for place, cutoff in enumerate(each.cutoff for each in thresholds):
        legend = "" if place else "Cut-off, with 95% interval"
        shapes.append(Line(box(cutoff.lower, cutoff.upper, *y.span), "ink", 0, fill=0.12))
        shapes.append(curve(cutoff.value, y.span, "ink", legend, 1.5, dashed=True))
    return chart(x, y, *shapes)


def _without_common_ending(files: Texts) -> Texts:
    paths = [PurePath(name) for name in files]
    endings = {path.suffix for path in paths}
    shared = len(endings) == 1 and (ending := endings.pop())[1:].isalpha()
    return [name.removesuffix(ending) for name in files] if shared else files


def _by_group(
    y: Axis, values: Floats, lows: Floats, highs: Floats, names: Texts, colours: Texts
) -> Sketch:
    trios = np.column_stack([values, lows, highs])[..., None]
    shapes = [
        shape
        for group, trio in enumerate(trios)
        for shape in _with_intervals(np.array([group], float), trio, colours[group])
    ]
    return chart(_named("", names), y, *shapes)


def _with_intervals(x: Floats, trio: Floats, colour: str, legend: str = "") -> list[Drawn]:
    """`trio` (3, m) holds the values, then their lower and upper ends."""
    strokes = np.stack([points(x, trio[1]), points(x, trio[2])], axis=1)
    return [Line(broken(strokes), colour, 2.0), dots(x, trio[0], colour, legend, 10)]


def _named(label: str, names: Texts) -> Axis:
    return Axis(label, (-0.6, len(names) - 0.4), ticks=tuple(enumerate(names)))
