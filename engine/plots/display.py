"""Everything a view shows at one moment."""

from dataclasses import dataclass

from engine.arrays import Floats, Ints
from engine.families.mixture import Mixture
from engine.plots.cloud import Cloud


@dataclass(frozen=True, eq=False)
class Display:
    """`mixture` is outlined. Rows take their colour from the first that is given of `labels`,
    `centres` (the nearest) and `shading` (its probabilities); without any they are grey.
    Means and centres are as fitted, whatever the cloud's axes."""

    cloud: Cloud
    colours: tuple[str, ...] = ()  # #rrggbb for each group, repeated if too few
    mixture: Mixture | None = None
    shading: Mixture | None = None
    names: tuple[str, ...] = ()  # the groups', for the legend
    labels: Ints | None = None  # -1 is grey
    label_colours: tuple[str, ...] = ()  # if not those of the groups
    label_names: tuple[str, ...] = ()  # for the legend
    centres: Floats | None = None  # (K, d) of k-means or k-medoids
    trails: Floats | None = None  # (steps, K, d): where the means have been
    true_means: Floats | None = None  # marked with a star
    true_means_name: str = "True mean"
    initial_means: Floats | None = None  # marked with a plus
    contours: bool = False
    selected: int | None = None
    locked: tuple[int, ...] = ()

    def colour(self, group: int) -> str:
        return self.colours[group % len(self.colours)]


def number(group: int) -> str:
    """A group's number, in pictures and tables alike."""
    return str(group + 1)
