"""Two columns, or the first two principal components."""

from engine.plots import geometry, overlays
from engine.plots.charts import Axis
from engine.plots.display import Display
from engine.plots.points import draw_outliers, draw_points, unplaced
from engine.plots.projections import Projection, onto_columns
from engine.plots.scales import padded
from engine.plots.sketch import Limits, Line, Sketch, Viewport, broken


def draw_pair(display: Display, viewport: Viewport, x: int, y: int) -> Sketch:
    cloud = display.cloud
    note = "Points are jittered." * (x in cloud.levels or y in cloud.levels)
    return _draw(display, viewport, onto_columns(cloud.d, x, y), cloud.axis(x), cloud.axis(y), note)


def draw_principal(display: Display, viewport: Viewport) -> Sketch:
    panel, shares = display.cloud.principal
    x, y = (Axis(f"PC {i + 1} ({shares[i]:.0%} of variance)") for i in range(2))
    logs = ", skewed ones on a log scale" * bool(display.cloud.warps)
    return _draw(display, viewport, panel, x, y, f"Columns are standardised{logs}.")


def _draw(
    display: Display, viewport: Viewport, panel: Projection, x: Axis, y: Axis, note: str
) -> Sketch:
    cloud, limits = display.cloud, viewport.limits
    if limits is None:
        xs, ys = cloud.remember("span", panel.key, lambda: cloud.span(panel.place)).T
        limits = Limits(*padded(xs[0], xs[1], 0.07), *padded(ys[0], ys[1], 0.09))
    shapes = draw_points(display, [panel], viewport, limits) + overlays.draw_legend(display)
    grips, sentences = None, [note]
    if mixture := display.mixture:
        outlines = geometry.outlines(cloud, mixture, panel)
        grips = overlays.grips(display, overlays.centres(display, panel), outlines)
        sentences.append(overlays.outlines_caption(display, outlines))
        if display.contours and x.ticks is None and y.ticks is None:
            lines = geometry.contours(cloud, mixture, panel, limits)
            shapes.append(Line(broken(lines), "ink", 1.0, 0.5))
            sentences.append("Contours hold about 20, 40, 60, 80 and 95% of all.")
        shapes += overlays.draw_outlines(display, outlines)
    shapes += draw_outliers(cloud, panel, limits) + overlays.draw_marks(display, panel)
    return Sketch(
        limits,
        tuple(shapes),
        (x.label, y.label),
        (x.ticks, y.ticks),
        (x.scale, y.scale),
        caption=" ".join(filter(None, [*sentences, unplaced(cloud, panel, limits)])),
        panels=(panel,),
        grips=grips,
    )
