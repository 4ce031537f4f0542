"""Two columns, or the first two principal components."""

from dataclasses import replace

from engine.plots.display import Display
from engine.plots.outlines import draw_contours, draw_legend, draw_marks, draw_outlines, ellipses
from engine.plots.points import draw_outliers, draw_points, unplaced
from engine.plots.projections import Projection, onto_columns
from engine.plots.scales import padded
from engine.plots.sketch import Grips, Limits, Sketch, Viewport


def draw_pair(display: Display, viewport: Viewport, x: int, y: int) -> Sketch:
    names = display.cloud.names
    return _draw(display, viewport, onto_columns(len(names), x, y), (names[x], names[y]))


def draw_principal(display: Display, viewport: Viewport) -> Sketch:
    panel, shares = display.cloud.principal
    x, y = (f"PC {i + 1} ({shares[i]:.0%} of variance)" for i in range(2))
    sketch = _draw(display, viewport, panel, (x, y))
    lead = "Columns are standardised."
    return replace(sketch, caption=f"{lead} {sketch.caption}".strip())


def _draw(
    display: Display, viewport: Viewport, panel: Projection, labels: tuple[str, str]
) -> Sketch:
    cloud = display.cloud
    limits = viewport.limits
    if limits is None:
        xs, ys = cloud.remember("span", panel.key, lambda: cloud.span(panel.place)).T
        limits = Limits(*padded(xs[0], xs[1], 0.07), *padded(ys[0], ys[1], 0.09))
    shapes = draw_points(display, [panel], viewport, limits)
    grips, sentences = None, []
    if display.mixture:
        flat = panel.marginal(display.mixture)
        grips = Grips(flat.means, ellipses(flat), cloud.units)
        sentences.append("Ellipses hold 95% of a cluster.")
        if display.contours:
            shapes += draw_contours(flat, limits)
            sentences.append("Contours hold 20, 40, 60, 80 and 95% of all.")
        shapes += draw_outlines(display, grips.outlines)
    shapes += (
        draw_outliers(cloud, panel, limits) + draw_marks(display, panel) + draw_legend(display)
    )
    caption = " ".join([*sentences, unplaced(cloud, panel, limits)]).strip()
    return Sketch(limits, tuple(shapes), labels, caption=caption, panels=(panel,), grips=grips)
