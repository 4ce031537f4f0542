"""What one part of a component supplies: a distribution over some of the columns.

A part sees a mixture through its own columns. It keeps what EM changes in `mixture.arrays`, and
what is fixed before fitting in `mixture.shared`, under names that no other part uses.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.interface import Block, Options, Run
from engine.families.mixture import Mixture
from engine.families.theory import Stage

NO_INTEGERS, NO_CELLS = np.empty((0, 0), np.int32), np.empty((0, 0))


class Part(ABC):
    """It speaks in the table's units. Methods named as in `Family` do the same for its columns.

    Beside other parts it may be given their variant, or "", and then takes its own default.
    """

    discrete = True  # Whether it gives probabilities, not densities.
    identities = ""  # The "module:function" that lists what SymPy can prove of its M-step.

    @abstractmethod
    def variants(self, variables: Sequence[Variable]) -> Mapping[str, str]: ...

    def variant(self, name: str, variables: Sequence[Variable], title: str) -> str:
        """Callers that name no variant pass the freest covariance structure."""
        known = self.variants(variables)
        for code in known:
            if name == "VVV" or code.lower() == name.lower():
                return code
        raise InputError(f"{name!r} is not a form of {title}. Choose from {', '.join(known)}.")

    def typed(self, table: Columns) -> tuple[Variable, ...]:
        """The variables as this part treats them; InputError if it cannot."""
        return table.variables

    def fixed(self, data: Dataset, columns: list[int], options: Options) -> dict[str, Floats]:
        """What is chosen for these columns before fitting."""
        return {}

    def intervals(self, mixture: Mixture, table: Columns) -> Floats | None:
        """The cells' bounds, as this part takes them."""
        return table.bounds

    @abstractmethod
    def kernel(self, table: Columns, like: Mixture, steps: Floats | None) -> "PartKernel":
        """`like` may have no components yet. `steps` are the least differences between each
        column's values; without them, the kernel only scores rows."""

    @abstractmethod
    def describe(self, mixture: Mixture, variant: str) -> str: ...

    @abstractmethod
    def parameter_count(self, mixture: Mixture, variant: str) -> int: ...

    @abstractmethod
    def moments(self, mixture: Mixture) -> tuple[Floats, Floats]:
        """The components' means (K, d) and covariances (K, d, d)."""

    @abstractmethod
    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Floats: ...

    def recorded(self, mixture: Mixture, values: Floats) -> tuple[Floats, Floats | None]:
        """True values as the fitted table would hold them, with the bounds of any intervals."""
        return values, None

    @abstractmethod
    def blocks(self, mixture: Mixture, names: Sequence[str]) -> list[Block]: ...

    @abstractmethod
    def from_blocks(self, mixture: Mixture, values: Iterator[Floats]) -> dict[str, Floats]:
        """The arrays, taking the next values for each of its `blocks`."""

    @abstractmethod
    def check(self, mixture: Mixture) -> None: ...

    @abstractmethod
    def density(self, mixture: Mixture, column: int, xs: Floats) -> Floats: ...

    @abstractmethod
    def cumulative(self, mixture: Mixture, column: int, xs: Floats) -> Floats: ...

    def outlines(self, mixture: Mixture, axes: Floats, share: float) -> Floats | None:
        return None

    @abstractmethod
    def stages(self, variant: str) -> tuple[Stage, ...]:
        """Its density, then its M-steps, for the Derivation tab."""


class PartRows(NamedTuple):
    """A part's rows, as its compiled functions read them.

    `codes` (n, any) and `cells` (any, n) go by row; `layout` and `constants` do not. `shifts` (n,)
    take log densities to the table's units. Rows with equal `patterns` are faster side by side.
    """

    n: int
    statistics: int  # How many a component has.
    codes: Any = NO_INTEGERS
    cells: Floats = NO_CELLS
    layout: Any = NO_INTEGERS
    constants: Floats = NO_CELLS.ravel()
    shifts: Floats | None = None
    patterns: Ints | None = None

    def take(self, rows: Ints) -> "PartRows":
        return self._replace(
            n=len(rows),
            codes=self.codes.take(rows, axis=0) if self.codes.size else self.codes,
            cells=self.cells.take(rows, axis=1) if self.cells.size else self.cells,
            shifts=None if self.shifts is None else self.shifts[rows],
            patterns=None if self.patterns is None else self.patterns[rows],
        )


class PartKernel(ABC):
    """A part in working units, whatever the rows. Its parameters are (K, m)."""

    plugs: tuple[Callable[[], int], ...]  # See `sockets`.
    neutral: Floats  # (m,): a component that is about as wide as the table.
    lows: Floats  # (m,): lower limits, or -inf.
    pilots: tuple[str, ...] = ()

    @abstractmethod
    def encode(self, table: Columns) -> PartRows: ...

    @abstractmethod
    def coordinates(self, table: Columns) -> Floats:
        """(any, n): where the rows lie, for the choice of starts."""

    @abstractmethod
    def settings(self, variant: str, prior_weight: float) -> Floats:
        """The compiled functions find these ahead of the rows' `constants`. A prior counts as a
        row of this weight, spread like the whole table and shared among the components."""

    @abstractmethod
    def pack(self, mixture: Mixture) -> Floats: ...

    @abstractmethod
    def unpack(self, parameters: Floats) -> dict[str, Floats]: ...

    @abstractmethod
    def seconds(self, rows: PartRows, variant: str) -> tuple[float, float]:
        """A component's rough cost in a pass, and in the rest of a step."""

    def is_bold(self, variant: str) -> bool:
        """Whether the M-step has a scoring step, which may overshoot."""
        return False

    def soften(self, parameters: Floats, weights: Floats, prior: float) -> None:
        """Draw the components towards the pooled one, as by rows of this total share."""
        pulls = prior / (weights + prior)
        parameters += (weights @ parameters / weights.sum() - parameters) * pulls[:, None]

    def rows_needed(self, variant: str) -> int:
        return 1

    def shared_rows_needed(self, variant: str) -> int:
        return 0

    def equivalent(self, variant: str, k: int) -> str:
        return variant

    def luck(self, run: Run, parameters: Floats) -> Floats:
        return np.zeros(run.k)


def stored(arrays: Mapping[str, Floats], name: str, shape: tuple[int, ...]) -> Floats:
    """The named array, or an InputError unless it has this shape and holds numbers."""
    array = arrays.get(name)
    if array is None or array.shape != shape or np.isnan(array).any():
        raise InputError(f"The mixture's {name} must be an array of numbers, of shape {shape}.")
    return array
