"""What a latent block adds to a derivation. `plan` lists one explanation for each kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping

import sympy as sp

from engine.arrays import Floats
from engine.symbolic.results import Step
from engine.symbolic.steps.lines import Lines
from engine.symbolic.steps.tallies import Comparison


class Explanation(ABC):
    @property
    @abstractmethod
    def steps(self) -> Mapping[str, Callable[[], Step]]:
        """The steps that it writes, by key. The plan joins those of several blocks."""

    @abstractmethod
    def information(self) -> Iterable[Lines]:
        """The working of Louis' identity in this model's own terms."""

    @abstractmethod
    def comparison(self, point: Floats) -> Comparison:
        """Its data beside what the model expects at that point."""

    def to_q(self) -> Iterable[Lines]:
        """The working from its complete log-likelihood to its part of the model's Q."""
        return ()

    @property
    def definitions(self) -> Mapping[sp.Symbol, str]:
        """Each statistic that is a sum over rows of data, in LaTeX."""
        return {}
