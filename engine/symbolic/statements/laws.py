"""The distributions of the statement notation. Those of a mixture's components come from there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from engine.symbolic.algebra import functions as f
from engine.symbolic.algebra.families import FAMILIES, Kind, X

# The least and the greatest float within (0, 1), for supports that leave their ends out.
ABOVE_ZERO, BELOW_ONE = sp.Rational(1, 10**300), 1 - sp.Rational(1, 2**53)


@dataclass(frozen=True)
class Law:
    """The log-density of X. `mean` and `deviation` need only be roughly right."""

    density: sp.Expr
    lowest: sp.Expr
    highest: sp.Expr
    mean: sp.Expr
    deviation: sp.Expr
    whole: bool = False


class loggamma(sp.Function):
    """Of a large number, whose factorial SymPy's own would set out to multiply."""


def log_gamma(value: sp.Expr) -> sp.Expr:
    return (loggamma if value.is_number and value > 20 else sp.loggamma)(value)


def _component(name: str) -> Callable[..., Law]:
    def law(*arguments: sp.Expr) -> Law:
        own = FAMILIES[name].build(*arguments)
        density = (own.log_kernel + own.log_base).replace(f.xlogy, lambda w, base: w * sp.log(base))
        density = density.replace(f.log_factorial, lambda x: log_gamma(x + 1))
        discrete = own.whole or own.ends[0] == own.ends[1]
        return Law(density, own.ends[0], own.ends[1], own.mean, own.deviation, discrete)

    return law


def _categorical(*chances: sp.Expr) -> Law:
    density = sp.Add(*(f.indicator(X, k) * sp.log(p) for k, p in enumerate(chances, 1) if p != 0))
    density += sp.Add(*(f.within(-f.indicator(X, k)) for k, p in enumerate(chances, 1) if p == 0))
    return Law(
        density, sp.S.One, sp.Integer(len(chances)), sp.S.One, sp.Integer(len(chances)), True
    )


def _gamma(shape: sp.Expr, rate: sp.Expr) -> Law:
    density = shape * sp.log(rate) - log_gamma(shape) + (shape - 1) * sp.log(X) - rate * X
    return Law(density, ABOVE_ZERO, sp.oo, shape / rate, sp.sqrt(shape) / rate)


def _weibull(shape: sp.Expr, scale: sp.Expr) -> Law:
    power = sp.exp(shape * sp.log(X / scale))
    density = sp.log(shape) - shape * sp.log(scale) + (shape - 1) * sp.log(X) - power
    return Law(density, ABOVE_ZERO, sp.oo, scale, scale / shape)


def _log_normal(mu: sp.Expr, sigma: sp.Expr) -> Law:
    density = _component("Normal")(mu, sigma).density.xreplace({X: sp.log(X)}) - sp.log(X)
    return Law(density, ABOVE_ZERO, sp.oo, sp.exp(mu), sigma * sp.exp(mu))


def _beta(a: sp.Expr, b: sp.Expr) -> Law:
    density = (a - 1) * sp.log(X) + (b - 1) * sp.log(1 - X)
    # With a shape of 1 the gamma functions cancel, and the other shape has a closed M-step.
    density += sp.log(a * b) if 1 in (a, b) else log_gamma(a + b) - log_gamma(a) - log_gamma(b)
    return Law(density, ABOVE_ZERO, BELOW_ONE, a / (a + b), sp.sqrt(a * b / (a + b + 1)) / (a + b))


def _negative_binomial(mean: sp.Expr, size: sp.Expr) -> Law:
    density = log_gamma(X + size) - log_gamma(size) - log_gamma(X + 1)
    density += size * sp.log(size) + X * sp.log(mean) - (X + size) * sp.log(mean + size)
    # With a small size the tail is far longer than the deviation says.
    return Law(density, sp.S.Zero, sp.oo, mean, sp.sqrt(mean + mean**2 / size) + mean / size, True)


def _student(df: sp.Expr, location: sp.Expr, scale: sp.Expr) -> Law:
    density = log_gamma((df + 1) / 2) - log_gamma(df / 2) - sp.log(sp.pi * df) / 2
    density -= sp.log(scale) + (df + 1) / 2 * sp.log(1 + (X - location) ** 2 / (df * scale**2))
    return Law(density, -sp.oo, sp.oo, location, scale)


def _von_mises(mean: sp.Expr, concentration: sp.Expr) -> Law:
    density = concentration * sp.cos(X - mean) - f.log_bessel(concentration) - sp.log(2 * sp.pi)
    return Law(density, -sp.oo, sp.oo, mean, 1 / sp.sqrt(concentration))


def _uniform(low: sp.Expr, high: sp.Expr) -> Law:
    return Law(-sp.log(high - low), low, high, (low + high) / 2, (high - low) / sp.sqrt(12))


# A "fixed" or "trials" argument may be a column, but holds no parameter.
LAWS: Mapping[str, tuple[Callable[..., Law], Mapping[str, Kind]]] = {
    **{name: (_component(name), family.arguments) for name, family in FAMILIES.items()},
    "Categorical": (_categorical, {"probabilities": "probability"}),
    "Gamma": (_gamma, {"shape": "positive", "rate": "positive"}),
    "Weibull": (_weibull, {"shape": "positive", "scale": "positive"}),
    "LogNormal": (_log_normal, {"mu": "real", "sigma": "positive"}),
    "Beta": (_beta, {"a": "positive", "b": "positive"}),
    "NegativeBinomial": (_negative_binomial, {"mean": "rate", "size": "positive"}),
    "StudentT": (_student, {"df": "positive", "location": "real", "scale": "positive"}),
    "VonMises": (_von_mises, {"mean": "real", "concentration": "rate"}),
    "Uniform": (_uniform, {"low": "fixed", "high": "fixed"}),
}


@dataclass(frozen=True)
class Call:
    """A distribution with its arguments."""

    name: str
    arguments: tuple[sp.Expr, ...]

    @property
    def kinds(self) -> Sequence[tuple[str, Kind]]:
        kinds = list(LAWS[self.name][1].items())
        return kinds * len(self.arguments) if self.name == "Categorical" else kinds

    @cached_property
    def law(self) -> Law:
        return LAWS[self.name][0](*self.arguments)

    def at(self, value: sp.Expr) -> sp.Expr:
        """The log-density there, with logarithms of products taken apart."""
        law = self.law
        if value.is_number:
            if not law.lowest <= value <= law.highest:
                return -sp.oo
            if self.name in ("Bernoulli", "Categorical"):
                first = self.arguments[0]
                chances = (1 - first, first) if self.name == "Bernoulli" else (0, *self.arguments)
                return _apart(sp.log(chances[value])) if chances[value] != 0 else -sp.oo
        if law.density.has(sp.zoo, sp.nan):
            # A probability of exactly 0 or 1, or a mean of 0, leaves one possible value.
            certain = law.mean
            return (
                (0 * value if value == certain else -sp.oo)
                if value.is_number
                else f.within(-((value - certain) ** 2))
            )
        return _apart(law.density.xreplace({X: value}))


def _apart(density: sp.Expr) -> sp.Expr:
    def logarithm(value: sp.Expr) -> sp.Expr:
        if isinstance(value, f.logistic) or isinstance(1 - value, f.logistic):
            chance, sign = (value, -1) if isinstance(value, f.logistic) else (1 - value, 1)
            return -f.softplus(sign * chance.args[0])
        if isinstance(value, sp.exp):
            return value.args[0]
        if value.is_Mul:
            return sp.Add(*(logarithm(abs(p) if p.is_number else p) for p in value.args))
        return value.exp * logarithm(value.base) if value.is_Pow else sp.log(value)

    return density.replace(sp.log, logarithm)
