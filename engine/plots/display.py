"""Everything a view shows at one moment."""

from dataclasses import dataclass

from engine.arrays import Floats, Ints
from engine.mixture.records import Mixture
from engine.plots.cloud import Cloud


@dataclass(frozen=True, eq=False)
class Display:
    """`mixture` is outlined. Rows take their colour from the first that is given of `labels`,
    `centres` (the nearest) and `shading` (its responsibilities); without any they are grey."""

    cloud: Cloud
    colours: tuple[str, ...] = ()  # #rrggbb for each component, repeated if too few
    mixture: Mixture | None = None
    shading: Mixture | None = None
    labels: Ints | None = None  # -1 is grey
    label_colours: tuple[str, ...] = ()  # if not those of the components
    label_names: tuple[str, ...] = ()  # for the key
    centres: Floats | None = None  # (K, d) of k-means or k-medoids
    trails: Floats | None = None  # (steps, K, d): where the means have been
    true_means: Floats | None = None  # marked with a star
    true_means_name: str = "True mean"
    initial_means: Floats | None = None  # marked with a plus
    contours: bool = False
    selected: int | None = None
    locked: tuple[int, ...] = ()

    def colour(self, component: int) -> str:
        return self.colours[component % len(self.colours)]


def number(component: int) -> str:
    """What a component is called, in pictures and tables alike."""
    return str(component + 1)
