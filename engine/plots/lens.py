"""Which view of a table is shown, and of which columns."""

from dataclasses import dataclass
from typing import Literal

from engine.plots.display import Display
from engine.plots.histogram import draw_histogram
from engine.plots.pairs import MOST_COLUMNS, draw_pairs
from engine.plots.plane import draw_pair, draw_principal
from engine.plots.profile import draw_profile
from engine.plots.sketch import Sketch, Viewport
from engine.plots.space import draw_space

View = Literal["histogram", "plane", "space", "principal", "pairs", "profile"]
FEWEST_COLUMNS: dict[View, int] = {
    "histogram": 1, "plane": 2, "space": 3, "principal": 3, "pairs": 3, "profile": 3,
}  # fmt: skip
USUAL_VIEWS: tuple[View, ...] = ("histogram", "plane", "space", "principal")


@dataclass(frozen=True)
class Lens:
    """What is not chosen, or does not suit the table, gives way to the usual. Angles in degrees."""

    view: View | None = None
    columns: tuple[int, ...] = ()
    azimuth: float = 35.0
    elevation: float = 22.0

    def view_of(self, d: int) -> View:
        if self.view and d >= FEWEST_COLUMNS[self.view]:
            return self.view
        return USUAL_VIEWS[min(d, len(USUAL_VIEWS)) - 1]

    def columns_of(self, d: int) -> list[int]:
        """All `d` columns, the chosen ones first."""
        return list(dict.fromkeys(c for c in (*self.columns, *range(d)) if 0 <= c < d))


def draw(display: Display, viewport: Viewport, lens: Lens) -> Sketch:
    first = lens.columns_of(display.cloud.d)
    match lens.view_of(display.cloud.d):
        case "histogram":
            return draw_histogram(display, viewport, first[0])
        case "plane":
            return draw_pair(display, viewport, first[0], first[1])
        case "space":
            columns = (first[0], first[1], first[2])
            return draw_space(display, viewport, columns, lens.azimuth, lens.elevation)
        case "principal":
            return draw_principal(display, viewport)
        case "pairs":
            return draw_pairs(display, viewport, first[:MOST_COLUMNS])
        case "profile":
            return draw_profile(display, viewport)
