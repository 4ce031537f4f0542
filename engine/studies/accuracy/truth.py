"""What the study asks of a subject whose parameters are taken as known."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.studies.accuracy.plans import PlanError
from engine.studies.accuracy.records import Outlook, Plan
from engine.work import Work

NUMBERS_A_BATCH = 2**16
# For iteration error, where data sets are fitted one at a time.
SINGLE_RUNS = 4


@dataclass(frozen=True)
class Estimates:
    """EM on many data sets, one a row. `errors` are estimates minus the truth, under its labels.

    A degenerate fit's errors are NaN, and so is a standard error where there is none. `weights`
    are 1 for data sets drawn from the truth; otherwise they give each its probability there.
    """

    errors: Floats
    standard_errors: Floats
    unsettled: Bools
    swapped: Bools
    weights: Floats

    @staticmethod
    def joined(parts: Sequence["Estimates"]) -> "Estimates":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Estimates(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Effort:
    """The limits on n, those on the default range of n, and the default numbers of samples at a
    size and of sizes."""

    smallest_n: int
    largest_n: int
    smallest_default_n: int
    largest_default_n: int
    samples: int
    sizes: int


class Truth(ABC):
    """It is picklable and never changes, so that threads and processes can share it.

    `texts` are the true values as typed, one for each of `fields`. `names` are the parameters whose
    accuracy is studied, and `own_n` is the size of the subject's own data.
    """

    texts: tuple[str, ...]
    fields: tuple[str, ...]
    names: tuple[str, ...]
    own_n: float
    effort: Effort
    # Notes on a default truth that is not the estimate.
    origin: tuple[str, ...] = ()

    @abstractmethod
    def looking_ahead(self, iterations: int | None) -> Work[Outlook]: ...

    @abstractmethod
    def width(self, n: int) -> int:
        """The numbers that one data set of size n holds."""

    @abstractmethod
    def simulating(
        self, n: int, sets: int, iterations: int | None, random: np.random.Generator
    ) -> Work[Estimates]:
        """Draw data sets, and run EM on each for so many iterations or to its limit."""

    @abstractmethod
    def iterating(self, n: int, random: np.random.Generator) -> Work[Floats]:
        """(steps, sets, parameters): on a few random data sets, how far plain EM is from its limit
        after 0, 1, … steps. It goes on until that is far below the sampling error."""

    @abstractmethod
    def converging(self, plan: Plan) -> Work[Floats]:
        """For one run, the largest error after 0, 1, … steps, as long as floats can tell it."""

    def is_enumerable(self, n: int) -> bool:
        """Whether there are so few likely data sets of size n that all can be fitted."""
        return False

    def enumerating(self, n: int, iterations: int | None) -> Work[Estimates]:
        raise NotImplementedError

    def batch_size(self, n: int) -> int:
        return max(1, NUMBERS_A_BATCH // self.width(n))

    def check_size(self, n: int, field: str) -> None:
        least, most = self.effort.smallest_n, self.effort.largest_n
        if not least <= n <= most:
            allowed = f"at least {least:,}" if n < least else f"limited to {most:,}"
            raise PlanError(f"For this model n is {allowed}, not {n:,}.", field)


def stacked(runs: Sequence[Floats]) -> Floats:
    """(steps, runs, parameters). A run that ends early stays where it ended."""
    steps = max(map(len, runs))
    return np.stack([np.pad(run, [(0, steps - len(run)), (0, 0)], "edge") for run in runs], 1)
