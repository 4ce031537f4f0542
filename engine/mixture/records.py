"""What the mixture engine takes and gives: frozen plain data, in the user's units.

Components, rows and columns are indexed from 0; sentences count them from 1.
"""

from dataclasses import dataclass
from typing import Literal

from engine.arrays import Floats, Ints
from engine.mixture.structures import STRUCTURES

StartMethod = Literal["auto", "random", "kmeans", "kmedoids"]
START_METHODS: tuple[StartMethod, ...] = ("auto", "random", "kmeans", "kmedoids")
TOLERANCE = 1e-9
MAX_ITERATIONS = 5000


@dataclass(frozen=True)
class Mixture:
    """Weights (K,), means (K, d) and full covariances (K, d, d), whatever the structure."""

    weights: Floats
    means: Floats
    covariances: Floats

    @property
    def k(self) -> int:
        return len(self.weights)


@dataclass(frozen=True)
class Locks:
    """The components whose weight, mean or covariance EM must leave as it is."""

    weights: tuple[int, ...] = ()
    means: tuple[int, ...] = ()
    covariances: tuple[int, ...] = ()


NO_LOCKS = Locks()


@dataclass(frozen=True)
class Settings:
    """What to search. One K and one structure make a plain fit.

    EM stops once the log-likelihood still to be gained is estimated below `tolerance` a row.
    `restarts` is the number of starts of a named method; it multiplies the effort of "auto".
    """

    ks: tuple[int, ...] = tuple(range(1, 10))
    structures: tuple[str, ...] = STRUCTURES
    start: StartMethod = "auto"
    seed: int = 0
    keep_outliers: bool = False
    restarts: int = 1
    tolerance: float = TOLERANCE
    max_iterations: int = MAX_ITERATIONS
    accelerate: bool = True


@dataclass(frozen=True)
class Optimum:
    """A local maximum, and how many runs ended there."""

    log_likelihood: float
    count: int


@dataclass(frozen=True)
class Fit:
    """A fitted mixture over the table's `columns`, components in canonical order.

    BIC, ICL and AIC are lower for better fits. `set_aside` holds the outlying rows.
    `collapsed` components have no spread in some direction; `spurious` ones rest on too few
    rows to be believed. `optima` is best first.
    """

    mixture: Mixture
    structure: str
    log_likelihood: float
    df: int
    bic: float
    icl: float
    aic: float
    converged: bool
    iterations: int
    columns: tuple[int, ...]
    left_out: tuple[int, ...] = ()
    set_aside: tuple[int, ...] = ()
    collapsed: tuple[int, ...] = ()
    spurious: tuple[int, ...] = ()
    optima: tuple[Optimum, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def k(self) -> int:
        return self.mixture.k

    @property
    def sound(self) -> bool:
        """Whether this fit may win a search."""
        return not self.collapsed and not self.spurious


@dataclass(frozen=True)
class Search:
    """A search so far: the fit of each finished cell of the BIC table, and the best of them.

    `progress` runs from 0 to 1. The last snapshot is `done` and has a `best`.
    """

    ks: tuple[int, ...]
    structures: tuple[str, ...]
    fits: tuple[Fit, ...] = ()
    best: Fit | None = None
    progress: float = 0.0
    done: bool = False

    def cell(self, k: int, structure: str) -> Fit | None:
        return next((fit for fit in self.fits if (fit.k, fit.structure) == (k, structure)), None)


@dataclass(frozen=True)
class Step:
    """EM after `iteration` steps: `mixture`, its log-likelihood and its E-step's expected
    `counts` (K,), and `following`, which the M-step makes of them."""

    iteration: int
    mixture: Mixture
    log_likelihood: float
    counts: Floats
    following: Mixture
    converged: bool = False
    collapsed: tuple[int, ...] = ()


@dataclass(frozen=True)
class Memberships:
    """For each row: its likeliest component (n,), all probabilities (n, K), log density (n,)."""

    labels: Ints
    responsibilities: Floats
    log_densities: Floats


@dataclass(frozen=True)
class Partition:
    """Centres (K, d) and each row's nearest (n,). `loss` sums the squared distances for
    k-means, and the distances for k-medoids."""

    centres: Floats
    labels: Ints
    loss: float


@dataclass(frozen=True)
class Intervals:
    """Percentile intervals from the `done` of `total` resamples so far.

    Each array leads with an axis of two, the lower and the upper end: weights (2, K), means and
    standard deviations (2, K, d), covariances (2, K, d, d). They are NaN while `done` is 0.
    """

    weights: Floats
    means: Floats
    deviations: Floats
    covariances: Floats
    level: float
    done: int
    total: int
