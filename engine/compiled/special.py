"""Special functions that Numba lacks."""

import math

from engine.compiled.jit import inner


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
