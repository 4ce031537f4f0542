"""What the rest of the program may ask of a family of distributions.

A `Family` holds no state and speaks in the table's units. Its `Kernel` fits it to one table's
rows, in working units of its own. A variant is a code for the constraints on a fit, such as a
covariance structure; a mixture's density never depends on it.

The classes after `Family` are optional capabilities: ask with `isinstance`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.mixture import NO_LOCKS, Locks, Mixture
from engine.families.theory import Theory
from engine.work import Work

if TYPE_CHECKING:
    from engine.families.proposals import Proposals


@dataclass(frozen=True, eq=False)
class Block:
    """Parameters of one kind: `values` (K, m) has a row for each component, or one shared row.

    `names` and `labels` describe each of the m entries: "mean" and "bill length". `units` are
    natural sizes of a change, such as a standard deviation; they and the limits broadcast. In a
    `simplex`, each row adds up to one.
    """

    names: tuple[str, ...]
    labels: tuple[str, ...]
    values: Floats
    units: Floats | float = 1.0
    low: Floats | float = -math.inf
    high: Floats | float = math.inf
    simplex: bool = False
    shared: bool = False


@dataclass(frozen=True, eq=False)
class Options:
    """What is fixed before a kernel fits anything.

    With `noise` the mixture has a uniform background, and with `prior` EM finds the mode under a
    mild prior. With `coarse`, piles at a limit and coarsely rounded values count as intervals. With
    `typed`, a family for numbers leaves counts, ratings and categories to distributions of their
    own. A kernel made `like` a mixture takes all these from that instead.
    """

    noise: bool = False
    prior: bool = False
    coarse: bool = False
    typed: bool = False
    like: Mixture | None = None


PLAIN = Options()


class Family(ABC):
    name: str  # As in `cluster --family`, and in stored files.
    title: str  # In plain words: "Student t".

    @abstractmethod
    def variants(self, columns: Columns) -> Mapping[str, str]:
        """The codes to search for this table, each with its meaning in plain words. The answer
        may depend on the variables, but not on which rows are given.

        Raises InputError, naming the column, if the family cannot describe the table.
        """

    @abstractmethod
    def describe(self, mixture: Mixture, variant: str) -> str:
        """A phrase on this fit's form: "fitted on a log scale", "round, equal size"."""

    @abstractmethod
    def parameter_count(self, mixture: Mixture, variant: str) -> int:
        """The free parameters, with the weights, the background and any chosen transforms."""

    @abstractmethod
    def kernel(self, data: Dataset, options: Options = PLAIN) -> "Kernel": ...

    @abstractmethod
    def memberships(self, mixture: Mixture, columns: Columns) -> Floats:
        """(K + 1, n) for any few thousand rows: each component's probability, above the row's
        log density. What the probabilities lack of 1 is the background's.

        Densities are in the table's units, with the Jacobian of any transform. A gap is left
        out; an interval, count or category enters by its probability.
        """

    @abstractmethod
    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Columns:
        """One row from each of these components (-1 is the background), as it would be seen."""

    @abstractmethod
    def blocks(self, mixture: Mixture, names: Sequence[str]) -> list[Block]:
        """Every parameter that EM changes but the weights. `names` are the columns'."""

    @abstractmethod
    def with_blocks(self, mixture: Mixture, values: Sequence[Floats]) -> Mixture:
        """The mixture with these values for its `blocks`. They need not be valid."""

    @abstractmethod
    def check(self, mixture: Mixture) -> None:
        """Raise InputError unless these are the parameters of a mixture of this family."""

    def variant(self, name: str, columns: Columns) -> str:
        """The code for what the user typed."""
        known = self.variants(columns)
        for code in known:
            if code.lower() == name.lower():
                return code
        raise InputError(f"{name!r} is not a form of {self.title}. Choose from {', '.join(known)}.")


class Marginals(ABC):
    """Exact curves for one column. Without them, pictures are drawn from a sample."""

    @abstractmethod
    def density(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        """(K, m), unweighted. For a count, rating or category it is each value's probability."""

    @abstractmethod
    def cumulative(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        """(K, m): each component's probability of a value up to and including x."""


class Outlines(ABC):
    @abstractmethod
    def outlines(self, mixture: Mixture, axes: Floats, share: float) -> Floats | None:
        """(K, m, 2): closed curves that hold `share` of each component in the plane
        `values @ axes`, where `axes` is (d, 2). None if there is no exact curve in that plane."""


class Draggable(ABC):
    """Components can be moved by hand, and the family's runs honour `Locks`."""

    @abstractmethod
    def moved(self, mixture: Mixture, k: int, mean: Floats, covariance: Floats) -> Mixture:
        """With component `k` as near to this mean and covariance as the family allows."""


class Explained(ABC):
    @abstractmethod
    def theory(self, variant: str, variables: Sequence[Variable]) -> Theory: ...


class Kernel(ABC):
    """A family's likelihood over `data`, safe to share among threads.

    A point is an array of all parameters in the kernel's own layout. It serves for every variant,
    and for every kernel made from this one by `over`. `counts` (K, n) are the rows' weights shared
    out among the components; with a background, what is left over is that one's.
    """

    family: Family
    data: Dataset
    shift = 0.0  # Added to a run's log-likelihood, it gives that in the table's units.
    pilots: tuple[str, ...] = ()  # Variants, freest first, from whose fits the others can start.

    @property
    def coordinates(self) -> Floats:
        """(any, n), with NaN for gaps: where rows that are alike lie close. Starts use them."""
        return self.data.columns

    @cached_property
    def whitening(self) -> tuple[Floats, Floats, Floats]:
        """The coordinates without gaps, the same whitened, and their covariance."""
        data, coordinates = self.data, self.coordinates
        points, weights = np.ascontiguousarray(np.nan_to_num(coordinates)), data.row_weights
        floors = data.floors if coordinates is data.columns else np.full(len(points), 1e-6)
        covariance = (points * weights) @ points.T / data.total_weight + np.diag(floors + 1e-9)
        return points, np.linalg.inv(np.linalg.cholesky(covariance)) @ points, covariance

    @abstractmethod
    def over(self, data: Dataset) -> Self:
        """The same model over other rows of the table, or the same ones with other weights."""

    @abstractmethod
    def pack(self, mixture: Mixture) -> Floats: ...

    @abstractmethod
    def unpack(self, point: Floats) -> Mixture: ...

    @abstractmethod
    def start(self, counts: Floats, variant: str) -> Floats:
        """A point near the best for these counts. No component, nor the background, is left
        flat or empty."""

    @abstractmethod
    def run(
        self, start: Floats, variant: str, locks: Locks = NO_LOCKS, accelerate: bool = True
    ) -> "Run": ...

    @abstractmethod
    def report(self, point: Floats, start: int = 0, stop: int | None = None) -> Floats:
        """(K + 1, rows): the counts of rows start:stop, above their log densities."""

    @abstractmethod
    def step_seconds(self, k: int, variant: str) -> float:
        """A rough cost of one step. Effort is shared out by this, never by the clock."""

    def log_likelihood(self, point: Floats) -> float:
        """In the table's units."""
        return float(self.data.row_weights @ self.report(point)[-1]) + self.shift

    def expectation(self, point: Floats) -> tuple[float, Callable[[Floats], float]]:
        """The E-step: the log-likelihood, and Q as a function of another point."""
        weights = self.data.row_weights

        def with_background(report: Floats) -> Floats:
            left = weights - report[:-1].sum(axis=0)
            return np.vstack([report[:-1], np.where(left > 1e-12 * weights, left, 0.0)])

        own = self.report(point)
        counts = with_background(own)

        def q(other: Floats) -> float:
            report = self.report(other)
            joint = np.log(np.maximum(with_background(report) / weights, 1e-300)) + report[-1]
            return float((counts * joint).sum()) + self.shift

        return float(weights @ own[-1]) + self.shift, q

    def proposals(self) -> "Proposals | None":
        """The kernel's own starts and moves. Without them, the search makes some from counts."""
        return None

    def rows_needed(self, variant: str) -> int:
        """So many rows can be fitted perfectly by a component's own parameters."""
        return 1

    def shared_rows_needed(self, variant: str) -> int:
        """And so many more by the parameters that the components share."""
        return 0

    def equivalent(self, variant: str, k: int) -> str:
        """The simplest code for the same model: with one component, several may name it."""
        return variant


class Run(ABC):
    """EM from a start, to be pursued in stages. Everything it offers describes one point."""

    kernel: Kernel
    variant: str
    k: int
    accelerate: bool

    @property
    def data(self) -> Dataset:
        return self.kernel.data

    @abstractmethod
    def pursue(self, tolerance: float, max_steps: int) -> Work[Self]:
        """Go on until the gain left is below `tolerance` a row, or `max_steps` are made in all.
        With no steps, the start is evaluated and `following` found."""

    @property
    @abstractmethod
    def point(self) -> Floats: ...

    @property
    @abstractmethod
    def following(self) -> Floats:
        """What one plain step makes of the point."""

    @property
    @abstractmethod
    def likelihood(self) -> float:
        """The log-likelihood, without the kernel's `shift`; -inf unless `valid`."""

    @property
    def log_prior(self) -> float:
        """EM climbs the sum of this and the likelihood."""
        return 0.0

    @property
    @abstractmethod
    def counts(self) -> Floats:
        """(K,): the weight of the rows in each component."""

    @property
    @abstractmethod
    def floored(self) -> Bools:
        """(K,): the components that have collapsed onto the least spread allowed."""

    @property
    @abstractmethod
    def steps(self) -> int:
        """Passes over the rows, after the one at the start."""

    @property
    @abstractmethod
    def converged(self) -> bool: ...

    @property
    @abstractmethod
    def valid(self) -> bool:
        """False only if the start was no mixture. After a failed step the run rests before it."""

    def luck(self) -> Floats:
        """(K,): the log-likelihood that each component may owe to chance or rounding."""
        return np.zeros(self.k)

    @property
    def uncertainty(self) -> float | None:
        """Minus the log probability that every row belongs to its likeliest component, if the
        run's passes find it on their way."""
        return None

    @property
    def rows_held(self) -> Floats:
        """(K,): duplicate rows count once, since any component can fit them perfectly."""
        data = self.data
        return self.counts * (data.rows_a_weight / data.copies)

    @property
    def starved(self) -> Bools:
        """(K,): the components with no more rows than they can fit perfectly."""
        return self.counts < self._least_count

    @property
    def is_starved(self) -> bool:
        return bool(min(self.counts.tolist()) < self._least_count)

    @property
    def _least_count(self) -> float:
        data, rows = self.data, self.kernel.rows_needed(self.variant) + 0.5
        return rows * data.copies / data.rows_a_weight if self.k > 1 else 0.0

    @property
    def score(self) -> float:
        """What runs are compared by: the likelihood and prior, without luck."""
        if not self.valid:
            return -math.inf
        luck: float = sum(self.luck().tolist())  # For so few numbers, quicker than NumPy's sum.
        return self.likelihood + self.log_prior - luck / self.data.rows_a_weight
