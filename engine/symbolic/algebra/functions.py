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
        if b == 0 and not lead.could_extract_minus_sign():
            return sp.sqrt(c / lead)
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


class logistic(sp.Function):
    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * logistic(-self.args[0])


class softplus(sp.Function):
    """log(1 + exp(x))."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return logistic(self.args[0])


class within(sp.Function):
    """0 where its argument is not negative, and minus infinity elsewhere."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero


class indicator(sp.Function):
    """1 if its two arguments are equal, else 0."""

    is_nonnegative = True

    @classmethod
    def eval(cls, value: sp.Expr, level: sp.Expr) -> sp.Expr | None:
        return sp.Integer(int(value == level)) if value.is_number else None


class log_bessel(sp.Function):
    """log I₀(x)."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return bessel_ratio(self.args[0])


class bessel_ratio(sp.Function):
    """I₁(x) / I₀(x)."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 - self / self.args[0] - self**2
