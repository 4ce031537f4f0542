"""The starts and moves that a kernel may offer to a search."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.families.interface import Run
from engine.work import Work


@dataclass(frozen=True)
class Move:
    """Replace the `old` components by the `new` ones, for about `gain` in likelihood."""

    gain: float
    old: tuple[int, ...]
    new: Floats  # One entry a component, in whatever form its `Moves` uses.

    def __add__(self, other: "Move") -> "Move":
        new = np.concatenate([self.new, other.new])
        return Move(self.gain + other.gain, self.old + other.old, new)


class Moves(ABC):
    """The ways out of one run's optimum. `components` is the run in the form of `Move.new`."""

    run: Run
    components: Floats

    @abstractmethod
    def split(self, old: tuple[int, ...], whole: Floats) -> Work[list[Move]]:
        """The best way found, if any, to fit two components to `whole`, which `old` make up."""

    @abstractmethod
    def merges(self) -> list[Move]:
        """Components merged with a neighbour, or dropped; least loss first."""


class Proposals(ABC):
    """Starts for a search. Centres (K, any) are in the kernel's `coordinates`."""

    @abstractmethod
    def around(self, centres: Floats, metric: Floats, prior_rows: int) -> Work[Floats]:
        """Components formed by each centre's nearest rows under the covariance `metric`, and
        drawn towards each other as by so many rows."""

    @abstractmethod
    def wide(self, centres: Floats) -> Floats:
        """Components at these centres, each about as wide as the table."""

    @abstractmethod
    def one_more(self, run: Run) -> Floats:
        """The run's point with its bulkiest component cut in two, at little cost."""

    @abstractmethod
    def moves(self, run: Run, crowds: Floats) -> Moves:
        """`crowds` says how dense each row's neighbourhood is; see engine.mixture.crowding."""

    @abstractmethod
    def components(self, run: Run) -> Floats:
        """The run in the form of `Move.new`."""

    @abstractmethod
    def applied(self, move: Move, components: Floats) -> Floats:
        """The point to start from."""

    def chance_gain(self, run: Run) -> float:
        """About what a component gains in log-likelihood by fitting nothing but chance."""
        return run.point.size / run.k / 2 + 10

    def separating_variant(self, run: Run) -> str | None:
        """If one of the run's components lies inside another: a variant that cannot do that."""
        return None

    def loosened(self, point: Floats, prior: float) -> Floats:
        """Each component drawn towards the pooled one, at weight `prior`."""
        return point

    def tightened(self, point: Floats, chosen: Bools) -> list[Floats]:
        """Starts with these components narrower: small ones cling to rows not their own."""
        return []
