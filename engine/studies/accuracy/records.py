"""What an accuracy study takes and gives, as frozen plain data.

Arrays have one row for each sample size (or step) and one column for each parameter. NaN stands
where there is no value, or none yet.
"""

from dataclasses import dataclass
from typing import Literal

from engine.arrays import Bools, Floats, Ints
from engine.symbolic.results import Convergence


@dataclass(frozen=True)
class Plan:
    """`truth` is as typed. `iterations` of None runs EM to its limit.

    `samples` are drawn at each size where the answer is not exact. The error budget is for the
    size `at`. The goal is to have `parameter` within ±`margin` with probability `level`.
    """

    truth: tuple[str, ...]
    first: int
    last: int
    at: int
    samples: int
    logarithmic: bool = True
    iterations: int | None = None
    seed: int = 0
    parameter: int = 0
    margin: float = 0.05
    level: float = 0.95


@dataclass(frozen=True)
class Outlook:
    """What needs no sample. `deviations` over √n is the Cramér–Rao bound.

    `unlimited` is the estimate from exactly the expected proportions: what endless data give.
    `margins` are goals that suit the parameters' magnitudes.
    """

    truth: Floats
    unlimited: Floats
    deviations: Floats
    identified: Bools
    margins: Floats
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rounded:
    """Estimates from rounded counts. All lie between centre + low/n and centre + high/n."""

    n: Ints
    estimates: Floats
    exact: Bools
    centre: Floats
    low: Floats
    high: Floats
    unsettled: int
    progress: float


@dataclass(frozen=True)
class Sampled:
    """Errors under sampling. Each `_margin` is half a 95% Monte Carlo band; 0 where `exact`.

    `samples` counts the data sets fitted. `within` is the chance of meeting the goal's margin.
    `failed`, `unsettled` and `swapped` are shares of the fits: without a finite estimate, still
    creeping when stopped, and relabelled.
    """

    n: Ints
    exact: Bools
    samples: Ints
    bias: Floats
    bias_margin: Floats
    rmse: Floats
    rmse_margin: Floats
    coverage: Floats
    coverage_margin: Floats
    bound: Floats
    within: Floats
    failed: Floats
    unsettled: Floats
    swapped: Floats
    progress: float


@dataclass(frozen=True)
class Recovery:
    """How well a Gaussian mixture is found again, with half 95% Monte Carlo bands.

    The columns of `rmse` are weights, means and standard deviations, the last two in units of
    each component's true standard deviation. `worst` is the same for the hardest component, and
    `bound` what known memberships would give. BIC chose among `ks`, the true `k` included.
    """

    n: Ints
    samples: Ints
    rmse: Floats
    rmse_margin: Floats
    worst: Floats
    bound: Floats
    rand: Floats
    rand_margin: Floats
    best_rand: float
    right_k: Floats
    right_k_low: Floats
    right_k_high: Floats
    k: int
    ks: tuple[int, ...]
    progress: float


@dataclass(frozen=True)
class Budget:
    """The three errors at one size: `iteration` after 0, 1, … steps; the others do not change.

    From step `enough` on (-1 if never), iteration error is under a tenth of the sampling error.
    """

    n: int
    iteration: Floats
    rounding: Floats
    sampling: Floats
    enough: Ints


Basis = Literal["bound", "search", "measured", "extrapolated", "unidentified", "biased", "beyond"]


@dataclass(frozen=True)
class Needed:
    """The size that meets the goal, or None and in `basis` the reason why there is none.

    `share` of the estimates met the margin at that size, if it was tried: `exact`ly, or in
    `samples` draws. `by_bound` is the size that the Cramér–Rao bound promises.
    """

    n: int | None
    basis: Basis
    by_bound: int | None = None
    share: float | None = None
    exact: bool = False
    samples: int = 0
    settled: bool = True


@dataclass(frozen=True)
class Results:
    """A study so far. A typed model has `rounded` and `sampled`, a Gaussian mixture `recovery`."""

    plan: Plan
    names: tuple[str, ...]
    outlook: Outlook | None = None
    rounded: Rounded | None = None
    sampled: Sampled | None = None
    recovery: Recovery | None = None
    budget: Budget | None = None
    convergence: Convergence | None = None
    needed: Needed | None = None
    progress: float = 0.0
