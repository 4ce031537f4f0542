"""The kinds of number that generated formulas run on, each with the functions they call."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from engine.em.problem import Numbers
from engine.errors import InputError
from engine.symbolic.numeric.elementwise import where


class NotRationalError(InputError):
    """Exact fractions were asked of a step that has none."""

    def __init__(self, cause: str = "This model's iterates are not fractions.") -> None:
        super().__init__(cause)


class Arithmetic:
    """Floats of one width, for single numbers and arrays alike."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)

    @cached_property
    def epsilon(self) -> float:
        return float(np.finfo(self.dtype).eps)

    def number(self, value: Any) -> Any:
        return self.dtype.type(value)

    def ratio(self, numerator: int, denominator: int) -> Any:
        return self.number(Fraction(numerator, denominator))

    def array(self, values: Any) -> Numbers:
        """Floats, Fractions or nested lists of them, as this kind of number."""
        return np.asarray(values, self.dtype)

    divide: Any = staticmethod(operator.truediv)
    where = staticmethod(where)
    exp: Any = np.exp
    log: Any = np.log
    sqrt: Any = np.sqrt

    def xlogy(self, x: Any, y: Any) -> Any:
        """x·log|y|, where 0·log 0 is 0."""
        product = x * self.log(abs(y))
        return (
            product if isinstance(y, float) and 0 < y < math.inf else self.where(x == 0, 0, product)
        )

    def share(self, x: Any, y: Any) -> Any:
        """x/y, where 0/0 is 0."""
        return self.where(x == 0, x, self.divide(x, y))

    def falling_root(self, a: Any, b: Any, c: Any) -> Any:
        """Where a·t² + b·t + c passes from positive to negative, free of cancellation."""
        square = b * b - 4 * a * c
        root = self.sqrt(self.where(square > 0, square, 0 * square))
        direct = (b > 0) | ((b == 0) & (a != 0))
        return self.where(direct, self.divide(-b - root, 2 * a), self.divide(2 * c, root - b))

    def log_factorial(self, x: Any) -> Any:
        distinct, position = np.unique(np.maximum(x, 0), return_inverse=True)
        return self.array([math.lgamma(value + 1) for value in distinct])[position]

    def log_normal_tail(self, z: Any) -> Any:
        from scipy.special import log_ndtr

        return log_ndtr(-z)

    def normal_hazard(self, z: Any) -> Any:
        from scipy.special import erfcx

        return math.sqrt(2 / math.pi) / erfcx(z / math.sqrt(2))

    def log_poisson_tail(self, c: Any, rate: Any) -> Any:
        """log P(X > c)."""
        from scipy.special import gammainc, gammaln, hyp1f1

        tail = np.log(gammainc(c + 1, rate))
        if np.any(far := tail < -80):
            near_rate = np.where(far, rate, 0)
            first = (c + 1) * np.log(rate) - rate - gammaln(c + 2)
            tail = np.where(far, first + np.log(hyp1f1(1, c + 2, near_rate)), tail)
        return self.array(np.where(c < 0, 0, tail))

    def log_binomial_tail(self, c: Any, n: int, p: Any) -> Any:
        """log P(X > c)."""
        from scipy.special import betainc, betaln

        a, b = c + 1, n - c
        tail = np.log(betainc(a, b, p))
        if np.any(far := tail < -80):
            first = a * np.log(p) + b * np.log1p(-p) - np.log(a) - betaln(a, b)
            # The incomplete beta function's continued fraction, which is short this far out.
            rest: Any = 1.0
            for m in range(30, -1, -1):
                rest = 1 + (m + 1) * (b - m - 1) * p / (a + 2 * m + 1) / (a + 2 * m + 2) / rest
                rest = 1 - (a + m) * (n + 1 + m) * p / (a + 2 * m) / (a + 2 * m + 1) / rest
            tail = np.where(far, first - np.log(rest), tail)
        return self.array(np.where(c < 0, 0, np.where(c >= n, -np.inf, tail)))

    @property
    def pi(self) -> Any:
        return self.number(math.pi)


def _each(function: Callable[..., Any], arguments: int = 1) -> Any:
    return np.frompyfunc(function, arguments, 1)


def _divide(x: Any, y: Any) -> Any:
    """As floats do it, where mpmath and Fraction would raise."""
    return x / y if y else x * math.inf


def _fraction(value: Any) -> Any:
    """A float stands for its shortest decimal, which is what the user typed."""
    if isinstance(value, float | np.floating):
        return Fraction(str(value)) if math.isfinite(value) else float(value)
    return Fraction(int(value)) if isinstance(value, int | np.integer) else value


class Precise(Arithmetic):
    """mpmath numbers in arrays of objects, with a context of their own: threads share nothing."""

    def __init__(self, bits: int) -> None:
        import mpmath

        super().__init__(object)
        self.context = context = mpmath.mp.clone()
        context.prec = bits
        self.epsilon = context.eps
        self.divide = _each(_divide, 2)
        self.exp = _each(context.exp)
        self.log = _each(lambda x: context.log(x) if x >= 0 else context.nan)
        self.sqrt = _each(lambda x: context.sqrt(x) if x >= 0 else context.nan)

    def number(self, value: Any) -> Any:
        exact = _fraction(value)
        if isinstance(exact, Fraction):
            return self.context.mpf(exact.numerator) / exact.denominator
        return self.context.mpf(exact)

    def array(self, values: Any) -> Numbers:
        return np.asarray(_each(self.number)(np.asarray(values, object)), object)

    def log_factorial(self, x: Any) -> Any:
        return _each(lambda value: self.context.loggamma(max(value, 0) + 1))(x)

    def log_normal_tail(self, z: Any) -> Any:
        return self.log(_each(self.context.ncdf)(-z))

    def normal_hazard(self, z: Any) -> Any:
        return _each(lambda z: self.context.npdf(z) / self.context.ncdf(-z))(z)

    def log_poisson_tail(self, c: Any, rate: Any) -> Any:
        def tail(c: Any, rate: Any) -> Any:
            return 1 if c < 0 else self.context.gammainc(c + 1, 0, rate, regularized=True)

        return self.log(_each(tail, 2)(c, rate))

    def log_binomial_tail(self, c: Any, n: int, p: Any) -> Any:
        def tail(c: Any, p: Any) -> Any:
            if not 0 <= c < n:
                return int(c < 0)
            if not 0 < p < 1:
                return int(p > 0)
            return upward(int(c) + 1, p) if c + 1 > n * p else 1 - upward(n - int(c), 1 - p)

        def upward(first: int, p: Any) -> Any:
            """The falling terms from `first` on. mpmath's betainc fails for many trials."""
            total = term = self.context.binomial(n, first) * p**first * (1 - p) ** (n - first)
            for x in range(first, n):
                total += (term := term * (n - x) * p / ((x + 1) * (1 - p)))
                if term < self.epsilon * total / n:
                    break
            return total

        return self.log(_each(tail, 2)(c, p))

    @property
    def pi(self) -> Any:
        return +self.context.pi


class Exact(Arithmetic):
    """Fractions in arrays of objects. Their length can multiply at every step."""

    def __init__(self) -> None:
        super().__init__(object)
        self.epsilon = 0
        self.divide = _each(lambda x, y: _divide(_fraction(x), y), 2)
        self.sqrt = _each(_exact_root)
        self.power = _each(lambda base, exponent: base ** int(exponent), 2)
        self.binomial = _each(lambda n, x: math.comb(int(n), int(x)), 2)

    def number(self, value: Any) -> Any:
        return _fraction(value)

    def array(self, values: Any) -> Numbers:
        return np.asarray(_each(_fraction)(np.asarray(values, object)), object)


def _exact_root(square: Any) -> Fraction:
    if isinstance(square, Fraction | int) and square >= 0:
        root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
        if root * root == square:
            return root
    raise NotRationalError


FLOAT32 = Arithmetic(np.float32)
FLOAT64 = Arithmetic(np.float64)
EXACT = Exact()


@cache
def precise(bits: int = 200) -> Precise:
    return Precise(bits)
