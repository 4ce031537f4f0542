"""Which view of a table is shown, and of which columns."""

from dataclasses import dataclass
from typing import Literal

from engine.errors import require
from engine.plots.cloud import Cloud
from engine.plots.display import Display
from engine.plots.histogram import draw_histogram
from engine.plots.items import draw_items
from engine.plots.pairs import MOST_COLUMNS, draw_pairs
from engine.plots.plane import draw_pair, draw_principal
from engine.plots.profile import draw_profile
from engine.plots.sketch import Sketch, Viewport
from engine.plots.space import draw_space

Kind = Literal["histogram", "plane", "space", "principal", "pairs", "profile", "items"]
FEWEST_COLUMNS: dict[Kind, int] = {
    "histogram": 1, "plane": 2, "space": 3, "principal": 3, "pairs": 3, "profile": 3, "items": 2,
}  # fmt: skip
USUAL: tuple[Kind, ...] = ("histogram", "plane", "space", "principal")


def suits(kind: Kind, cloud: Cloud) -> bool:
    items = any(variable.levels for variable in cloud.variables)
    return cloud.d >= FEWEST_COLUMNS[kind] and (items or kind != "items")


@dataclass(frozen=True)
class View:
    """What is not chosen, or does not suit the table, gives way to the usual. Angles in degrees."""

    kind: Kind | None = None
    columns: tuple[int, ...] = ()
    azimuth: float = 35.0
    elevation: float = 22.0

    def kind_for(self, cloud: Cloud) -> Kind:
        if self.kind and suits(self.kind, cloud):
            return self.kind
        items = sum(bool(variable.levels) for variable in cloud.variables)
        return "items" if items > max(cloud.d / 2, 1) else USUAL[min(cloud.d, len(USUAL)) - 1]

    def columns_of(self, d: int) -> list[int]:
        """All `d` columns, the chosen ones first."""
        return list(dict.fromkeys(c for c in (*self.columns, *range(d)) if 0 <= c < d))

    def validate(self) -> None:
        require(abs(self.azimuth) <= 360 and abs(self.elevation) <= 90, "an angle is out of range")


def draw(display: Display, viewport: Viewport, view: View) -> Sketch:
    first = view.columns_of(display.cloud.d)
    match view.kind_for(display.cloud):
        case "histogram":
            return draw_histogram(display, viewport, first[0])
        case "plane":
            return draw_pair(display, viewport, first[0], first[1])
        case "space":
            return draw_space(display, viewport, first[:3], view.azimuth, view.elevation)
        case "principal":
            return draw_principal(display, viewport)
        case "pairs":
            return draw_pairs(display, viewport, first[:MOST_COLUMNS])
        case "profile":
            return draw_profile(display, viewport)
        case "items":
            return draw_items(display, viewport)
