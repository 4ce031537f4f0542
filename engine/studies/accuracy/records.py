"""What an accuracy study takes and gives, as frozen plain data.

Arrays have one row for each sample size (or step) and one column for each parameter. NaN stands
where there is no value, or none yet.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.arrays import Bools, Floats, Ints, require_shape
from engine.errors import require
from engine.symbolic.results import Convergence

LARGEST_N = 100_000_000
MOST_ITERATIONS = 10_000
MOST_SAMPLES = 100_000
MOST_SEED = 2**32 - 1
LEVELS = (0.8, 0.9, 0.95, 0.99)
# A fitted mixture's parameters are studied by kind, each kind through its hardest member.
KINDS = ("weights", "means", "standard deviations", "item probabilities")


@dataclass(frozen=True)
class Plan:
    """`truth` is as typed, or empty for the estimate. `iterations` of None runs EM to its limit.

    `samples` are drawn at each size where the answer is not exact. The sources of error are for
    the size `at`. The goal is to have `parameter` within ±`margin` with probability `level`.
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

    def validate(self) -> None:
        sizes = 1 <= self.first <= self.last <= LARGEST_N and 1 <= self.at <= LARGEST_N
        require(sizes and 2 <= self.samples <= MOST_SAMPLES, "a sample size is out of range")
        require(0 <= (self.iterations or 0) <= MOST_ITERATIONS, "the iterations are out of range")
        require(0 <= self.seed <= MOST_SEED, "the seed is out of range")
        goal = self.parameter >= 0 and 0 < self.margin <= 1e300 and self.level in LEVELS
        require(goal, "the goal is out of range")


@dataclass(frozen=True)
class Outlook:
    """What holds at every sample size. `deviations` over √n is the Cramér–Rao bound.

    With endless data, the planned iterations give `unlimited` and EM's limit is `limit`. A `stuck`
    EM never leaves its start. `margins` are goals that suit the parameters' magnitudes. For a
    fitted mixture, `hardest` names the member that stands for each kind of parameter.
    """

    truth: Floats
    unlimited: Floats
    limit: Floats
    deviations: Floats
    identified: Bools
    margins: Floats
    stuck: bool = False
    hardest: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def validate(self) -> None:
        _require_shapes(self, (len(self.truth),))
        require(len(self.hardest) in (0, len(self.truth)), "the hardest parameters are not named")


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

    def validate(self) -> None:
        require_shape((len(self.n), len(self.centre)), estimates=self.estimates)
        require_shape(self.centre.shape, low=self.low, high=self.high)
        require(self.exact.shape == self.n.shape and self.n.min() > 0, "the sizes are not valid")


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

    def validate(self) -> None:
        _require_shapes(self, self.rmse.shape, "n exact samples failed unsettled swapped")


@dataclass(frozen=True)
class Recovery:
    """How well the search finds a mixture's groups again, with 95% Monte Carlo bands.

    `rand` is the adjusted Rand index, and `best_rand` that of the true parameters. `right_k` is the
    share of samples in which BIC chose the true `k` among `ks`.
    """

    n: Ints
    samples: Ints
    rand: Floats
    rand_margin: Floats
    best_rand: float
    right_k: Floats
    right_k_low: Floats
    right_k_high: Floats
    k: int
    ks: tuple[int, ...]
    progress: float

    def validate(self) -> None:
        _require_shapes(self, (len(self.n),))


@dataclass(frozen=True)
class ErrorSources:
    """The three errors at one size: `iteration` after 0, 1, … steps; the others do not change.

    From step `enough` on (-1 if never), iteration error is under a tenth of the sampling error.
    """

    n: int
    iteration: Floats
    rounding: Floats
    sampling: Floats
    enough: Ints

    @property
    def enough_for_all(self) -> int | None:
        return None if (self.enough < 0).any() else int(self.enough.max())

    def validate(self) -> None:
        require_shape((None, len(self.enough)), iteration=self.iteration)
        require_shape(self.enough.shape, rounding=self.rounding, sampling=self.sampling)
        require(self.enough.max(initial=0) < len(self.iteration), "an iteration is out of range")


# The first two hold for every larger n, the next two are approximate, and the rest have no answer.
Basis = Literal[
    "exact", "simulated",
    "bound", "measured",
    "beyond", "unidentified", "stuck", "wrong limit", "too few iterations",
]  # fmt: skip


@dataclass(frozen=True)
class Needed:
    """The size that meets the goal, or None and in `basis` the reason why there is none.

    `by_bound` is the size that the Cramér–Rao bound promises. At `n`, `share` of the estimates met
    the margin, in `samples` draws unless summed exactly, and at n − 1 only `share_before` did.
    Sampling puts the least sufficient size within `interval`.
    """

    n: int | None
    basis: Basis
    by_bound: int | None = None
    share: float | None = None
    share_before: float | None = None
    samples: int = 0
    interval: tuple[int, int] | None = None
    settled: bool = True

    @property
    def progress(self) -> float:
        return float(self.settled)

    def validate(self) -> None:
        has_size = self.basis in ("exact", "simulated", "bound", "measured", "beyond")
        require(not (has_size and self.settled) or (self.n or 0) > 0, "the answer has no size")


@dataclass(frozen=True)
class Results:
    """A study so far. `names` are the parameters', and `fields` those of the truth's entries.

    For a typed model they are the same. Only it has `rounded`, and only a mixture `recovery`.
    """

    plan: Plan
    names: tuple[str, ...]
    fields: tuple[str, ...]
    outlook: Outlook | None = None
    rounded: Rounded | None = None
    sampled: Sampled | None = None
    recovery: Recovery | None = None
    error_sources: ErrorSources | None = None
    convergence: Convergence | None = None
    needed: Needed | None = None
    progress: float = 0.0

    @property
    def of_mixture(self) -> bool:
        return self.fields != self.names

    def validate(self) -> None:
        self.require_match(self.plan)
        require(self.sampled is not None, "the sampled errors are missing")
        require(self.of_mixture == bool(self.recovery), "the results are of another problem")
        require(not self.of_mixture or set(self.names) <= set(KINDS), "a parameter is unknown")
        if self.recovery and self.sampled:
            require_shape(self.sampled.n.shape, sizes=self.recovery.n)
        counts = {
            *([len(self.outlook.truth)] if self.outlook else []),
            *([len(self.rounded.centre)] if self.rounded else []),
            *([self.sampled.rmse.shape[1]] if self.sampled else []),
            *([len(self.error_sources.enough)] if self.error_sources else []),
        }
        require(counts <= {len(self.names)}, "the results are for other parameters")

    def require_match(self, plan: Plan) -> None:
        matches = plan.parameter < len(self.names) and len(plan.truth) == len(self.fields)
        require(matches, "the plan is for other parameters")


def _require_shapes(record: object, shape: tuple[int, ...], flat: str = "") -> None:
    """Every array has this shape, except that the `flat` ones have only its first axis."""
    for name, value in vars(record).items():
        if isinstance(value, np.ndarray):
            require_shape(shape[:1] if name in flat.split() else shape, **{name: value})
