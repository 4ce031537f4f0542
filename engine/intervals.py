"""Confidence intervals that several studies use."""

from statistics import NormalDist
from typing import Any

import numpy as np


def normal_quantile(level: float) -> float:
    """How many standard deviations, either way, hold the share `level` of a normal distribution."""
    return NormalDist().inv_cdf((1 + level) / 2)


Z_95 = normal_quantile(0.95)


@np.errstate(invalid="ignore", divide="ignore")
def wilson(successes: Any, trials: Any, z: float = Z_95, added: Any = 0.0) -> tuple[Any, Any]:
    """Wilson's score interval for a proportion, which stays sensible at 0% and 100%.

    It takes numbers or arrays, and gives NaN where there were no trials. `added` is a variance of
    the proportion from other sources than the trials.
    """

    def lower(count: Any) -> Any:
        binomial = np.divide(count * (trials - count), trials) + z * z / 4
        reach = z * np.sqrt(binomial + added * trials * (trials + z * z))
        return (count + z * z / 2 - reach) / (trials + z * z) * (count > 0)

    return lower(successes), 1 - lower(trials - successes)
