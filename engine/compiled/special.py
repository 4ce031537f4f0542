"""Special functions that Numba lacks."""

import math

from engine.compiled.jit import inner

LOG_ROOT_TAU = math.log(math.tau) / 2


@inner
def digamma(x: float) -> float:
    below = 0.0
    while x < 12:
        below, x = below + 1 / x, x + 1
    w = 1 / (x * x)
    series = w * (1 / 12 - w * (1 / 120 - w * (1 / 252 - w * (1 / 240 - w / 132))))
    return math.log(x) - 0.5 / x - series - below


@inner
def trigamma(x: float) -> float:
    below = 0.0
    while x < 12:
        below, x = below + 1 / (x * x), x + 1
    w = 1 / (x * x)
    return below + w / 2 + (1 + w * (1 / 6 - w * (1 / 30 - w * (1 / 42 - w / 30)))) / x


@inner
def _mills_ratio(x: float) -> float:
    """The normal tail over the density, for x above 12."""
    w = 1 / (x * x)
    return (1 - w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w * (1 - 11 * w)))))) / x


@inner
def truncated_normal(low: float, high: float) -> tuple[float, float, float]:
    """The log probability that a standard normal lies between; and its mean and variance there."""
    sign = 1.0
    if high < -low:
        sign, low, high = -1.0, -high, -low
    if low < -8.5:
        return 0.0, 0.0, 1.0
    width, middle = high - low, (low + high) / 2
    if width * (1 + middle) < 1e-3:  # Differences of tails would lose their digits.
        variance = width * width / 12
        logarithm = math.log(width) - (middle * middle * (1 - variance) + variance) / 2
        return logarithm - LOG_ROOT_TAU, sign * middle * (1 - variance), variance
    fading = math.exp(-width * middle) if width * middle < 40 else 0.0
    if low > 12:
        at_low = 1 / (_mills_ratio(low) - fading * _mills_ratio(high))
        logarithm = -math.log(at_low) - low * low / 2 - LOG_ROOT_TAU
    else:
        beyond = math.erfc(high * math.sqrt(0.5)) if fading else 0.0
        probability = (math.erfc(low * math.sqrt(0.5)) - beyond) / 2
        logarithm = math.log(probability)
        at_low = math.exp(-low * low / 2 - LOG_ROOT_TAU) / probability
    mean = at_low * (1 - fading)
    variance = 1 + at_low * (low - high * fading if fading else low) - mean * mean
    return logarithm, sign * mean, min(max(variance, 1e-10), 1.0)
