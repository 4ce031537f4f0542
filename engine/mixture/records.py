"""What the mixture engine takes and gives: frozen plain data, in the user's units.

Components, rows and columns are indexed from 0; sentences count them from 1.
"""

from dataclasses import dataclass
from typing import Literal

from engine.arrays import Floats, Ints
from engine.errors import require
from engine.families.gaussian.structures import STRUCTURES
from engine.families.mixture import Locks as Locks
from engine.families.mixture import Mixture
from engine.families.registry import family_of

StartMethod = Literal["auto", "random", "kmeans", "kmedoids"]
START_METHODS: tuple[StartMethod, ...] = ("auto", "random", "kmeans", "kmedoids")
TOLERANCE = 1e-9
MAX_ITERATIONS = 5000


@dataclass(frozen=True)
class Settings:
    """What to search. One K and one structure make a plain fit.

    EM stops once the log-likelihood still to be gained is estimated below `tolerance` a row.
    `restarts` is the number of starts of a named method; it multiplies the effort of "auto".
    `structures` are the family's variants; the default stands for all of them. With `grow`, K goes
    on past `ks` for as long as the best fit is the largest.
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
    family: str = "gaussian"
    grow: bool = False


AUTOMATIC = Settings(family="auto", grow=True)
Verdict = Literal["clear", "close", "poor"]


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
    rows to be believed. `optima` is best first. `passed_over` says why the fit did not win
    although its BIC is lower than the winner's.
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
    passed_over: str = ""

    @property
    def k(self) -> int:
        """The number of groups."""
        return self.mixture.group_count

    @property
    def components(self) -> int:
        return self.mixture.k

    @property
    def family(self) -> str:
        return self.mixture.family

    @property
    def title(self) -> str:
        """The kind of mixture, in plain words."""
        return family_of(self.mixture).title + " with background" * (self.mixture.noise > 0)

    def validate(self) -> None:
        family = family_of(self.mixture)
        family.check(self.mixture)
        family.describe(self.mixture, self.structure)
        require(len(self.columns) == self.mixture.d, "a fit's columns are not its mixture's")
        doubted = (*self.collapsed, *self.spurious)
        require(all(0 <= k < self.components for k in doubted), "a fit names no such component")
        places = (*self.columns, *self.left_out, *self.set_aside)
        require(min(places) >= 0, "a fit names no such row or column")

    @property
    def sound(self) -> bool:
        """Whether this fit may win a search."""
        return not self.collapsed and not self.spurious


@dataclass(frozen=True)
class Search:
    """A search so far: the fit of each finished cell of the BIC table, and the best of them.

    `progress` runs from 0 to 1. The last snapshot is `done` and has a `best`, and a
    `reason` for it. The `verdict` is "close" if a `rival` with another number of groups is nearly
    as good, and "poor" if the best fit describes the table badly; `caution` then says so.
    """

    ks: tuple[int, ...]
    structures: tuple[str, ...]
    fits: tuple[Fit, ...] = ()
    best: Fit | None = None
    progress: float = 0.0
    done: bool = False
    reason: str = ""
    verdict: Verdict = "clear"
    caution: str = ""
    rival: Fit | None = None

    def validate(self) -> None:
        require(bool(self.ks) and (bool(self.fits) or not self.best), "a search lacks its fits")

    def cell(self, k: int, structure: str) -> Fit | None:
        """The first fit with `k` components and this variant. Gaussian fits come first."""
        own = (fit for fit in self.fits if (fit.components, fit.structure) == (k, structure))
        return next(own, None)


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
    """For each row: its likeliest group (n,), all groups' probabilities (n, K), and its log
    density (n,). Beside a background, the probabilities add up to less than one."""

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
