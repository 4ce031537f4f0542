"""The distributions whose complete data reduce to a few sums. A new one is one function here.

Components and statements both read them from here, and draw from them by `DRAWS`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import sympy as sp

from engine.symbolic.algebra import functions as f
from engine.symbolic.numeric.support import Support

Kind = Literal["trials", "fixed", "probability", "chance", "rate", "positive", "real"]

# One value (or censoring time), and a component's statistics: its expected size, a sum, a sum
# of failures, and the mean with the sum of squares about it.
X = sp.Symbol("x", real=True)
N, S, F, V = sp.symbols("N S F V")
M = sp.Symbol("m", real=True)


@dataclass(frozen=True)
class Distribution:
    """Complete data have log-likelihood Σ weight·log(base) over `logs`, plus `rest` and `log_base`.

    `sums` says what each statistic other than N, M and V adds up. `log_tail` is log P(value > X),
    and `tail_mean` and `tail_variance` are the moments given that.
    """

    ends: tuple[sp.Expr, sp.Expr]
    whole: bool
    density: sp.Expr
    mean: sp.Expr
    deviation: sp.Expr
    log_tail: sp.Expr
    tail_mean: sp.Expr
    tail_variance: sp.Expr = sp.S.Zero
    logs: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    rest: sp.Expr = sp.S.Zero
    log_base: sp.Expr = sp.S.Zero
    sums: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)

    @cached_property
    def support(self) -> Support:
        """For ends that are numbers."""
        return Support(float(self.ends[0]), float(self.ends[1]), self.whole)

    @property
    def log_kernel(self) -> sp.Expr:
        """The part of one value's log-density that depends on the parameters."""
        whole = sp.Add(*(f.xlogy(*term) for term in self.logs)) + self.rest
        return whole.xreplace({N: sp.S.One, M: X, V: sp.S.Zero, **self.sums})


def binomial(n: sp.Expr, p: sp.Expr) -> Distribution:
    tail = f.log_binomial_tail(X, n, p)
    ways = f.log_factorial(n) - f.log_factorial(X) - f.log_factorial(n - X)
    return Distribution(
        (sp.S.Zero, n),
        whole=True,
        density=(sp.binomial(n, X) if n != 1 else 1) * p**X * (1 - p) ** (n - X),
        mean=n * p,
        deviation=sp.sqrt(n * p * (1 - p)),
        log_tail=tail,
        tail_mean=tail.mean(),
        logs=((S, p), (F, 1 - p)),
        log_base=ways if n != 1 else sp.S.Zero,
        sums={S: X, F: n - X},
    )


def poisson(rate: sp.Expr) -> Distribution:
    tail = f.log_poisson_tail(X, rate)
    return Distribution(
        (sp.S.Zero, sp.oo),
        whole=True,
        density=rate**X * sp.exp(-rate) / sp.factorial(X),
        mean=rate,
        deviation=sp.sqrt(rate),
        log_tail=tail,
        tail_mean=tail.mean(),
        logs=((S, rate),),
        rest=-N * rate,
        log_base=-f.log_factorial(X),
        sums={S: X},
    )


def geometric(p: sp.Expr, least: int = 1) -> Distribution:
    """The trials up to the first success; or, from 0, the failures before it."""
    return Distribution(
        (sp.Integer(least), sp.oo),
        whole=True,
        density=p * (1 - p) ** (X - least),
        mean=1 / p + least - 1,
        deviation=sp.sqrt(1 - p) / p,
        log_tail=f.xlogy(X + 1 - least, 1 - p),
        tail_mean=X + 1 / p,
        logs=((N, p), (F, 1 - p)),
        sums={F: X - least},
    )


def exponential(rate: sp.Expr) -> Distribution:
    return Distribution(
        (sp.S.Zero, sp.oo),
        whole=False,
        density=rate * sp.exp(-rate * X),
        mean=1 / rate,
        deviation=1 / rate,
        log_tail=-rate * X,
        tail_mean=X + 1 / rate,
        logs=((N, rate),),
        rest=-S * rate,
        sums={S: X},
    )


def normal(mean: sp.Expr, deviation: sp.Expr) -> Distribution:
    z = (X - mean) / deviation
    hazard = f.normal_hazard(z)
    return Distribution(
        (-sp.oo, sp.oo),
        whole=False,
        density=sp.exp(-(z**2) / 2) / (deviation * sp.sqrt(2 * sp.pi)),
        mean=mean,
        deviation=deviation,
        log_tail=f.log_normal_tail(z),
        tail_mean=mean + deviation * hazard,
        tail_variance=deviation**2 * (1 + hazard * (z - hazard)),
        logs=((-N, deviation),),
        rest=-V / (2 * deviation**2) - N * (M - mean) ** 2 / (2 * deviation**2),
        log_base=-sp.log(2 * sp.pi) / 2,
    )


def point_mass(at: sp.Expr) -> Distribution:
    return Distribution(
        (at, at),
        whole=False,
        density=sp.S.One,
        mean=at,
        deviation=sp.S.Zero,
        log_tail=sp.S.Zero,
        tail_mean=at,
    )


@dataclass(frozen=True)
class Signature:
    """A "chance" is a probability above 0; a "rate" may be 0, and a "positive" may not."""

    build: Callable[..., Distribution]
    arguments: Mapping[str, Kind]


FAMILIES = {
    "Binomial": Signature(binomial, {"trials": "trials", "probability": "probability"}),
    "Bernoulli": Signature(lambda p: binomial(sp.S.One, p), {"probability": "probability"}),
    "Poisson": Signature(poisson, {"mean": "rate"}),
    "Geometric": Signature(geometric, {"probability": "chance"}),
    "Geometric0": Signature(lambda p: geometric(p, 0), {"probability": "chance"}),
    "Exponential": Signature(exponential, {"rate": "positive"}),
    "Normal": Signature(normal, {"mean": "real", "standard deviation": "positive"}),
    "PointMass": Signature(point_mass, {"value": "fixed"}),
}
