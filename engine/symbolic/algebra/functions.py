"""Functions that SymPy may differentiate; `Arithmetic` has their values under the same names."""

from functools import lru_cache

import sympy as sp


@lru_cache(maxsize=2**16)
def slope(value: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """The derivative, many times faster than `diff` gives it for long sums of products."""
    if symbol not in value.free_symbols:
        return sp.S.Zero
    parts = value.args
    if value.is_Add:
        return sp.Add(*(slope(term, symbol) for term in parts))
    if value.is_Mul:
        changes = ((i, slope(part, symbol)) for i, part in enumerate(parts))
        return sp.Add(*(sp.Mul(*parts[:i], c, *parts[i + 1 :]) for i, c in changes if c != 0))
    if isinstance(value, xlogy | share_of_power):
        return value.fdiff() * slope(parts[1], symbol)
    return value.diff(symbol)


class xlogy(sp.Function):
    """w·log|f|, which is 0 where w is. Only f may depend on the parameters."""

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return share_of_power(*self.args, 1)


class share_of_power(sp.Function):
    """w/f^k, which is 0 where w is."""

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        weight, base, power = self.args
        return -power * share_of_power(weight, base, power + 1)


class falling_root(sp.Function):
    """Where a·t² + b·t + c passes from positive to negative."""

    def in_radicals(self) -> sp.Expr:
        a, b, c = self.args
        lead = sp.factor_terms(-a)
        return (b + sp.sqrt(b**2 + 4 * c * lead)) / (2 * lead)


class log_factorial(sp.Function):
    pass


class log_normal_tail(sp.Function):
    """log P(Z > z) for a standard normal Z."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -normal_hazard(self.args[0])


class normal_hazard(sp.Function):
    """The standard normal density over its upper tail."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * (self - self.args[0])


class log_poisson_tail(sp.Function):
    """log P(X > c) for X ~ Poisson(rate)."""

    def mean(self) -> sp.Expr:
        c, rate = self.args
        return rate * sp.exp(log_poisson_tail(c - 1, rate) - self)

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return self.mean() / self.args[1] - 1


class log_binomial_tail(sp.Function):
    """log P(X > c) for X ~ Binomial(n, p)."""

    def mean(self) -> sp.Expr:
        c, n, p = self.args
        return n * p * sp.exp(log_binomial_tail(c - 1, n - 1, p) - self)

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        _, n, p = self.args
        return (self.mean() / p - n) / (1 - p)
