"""Formulas as quick NumPy: a repeated part is worked out once, and small arrays before large."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import sympy as sp

CONSTANTS = {sp.oo: "inf", -sp.oo: "-inf", sp.pi: "pi", sp.E: "exp(1)"}


class Printer:
    """For the body of one function. `small` are the symbols that are the same in every row.

    If it is `guarded`, a weight of 0 wins over a logarithm or a reciprocal that is infinite.
    """

    def __init__(
        self,
        values: Iterable[sp.Expr],
        names: Mapping[sp.Symbol, str],
        small: Collection[sp.Symbol],
        guarded: bool,
    ) -> None:
        self.known: dict[sp.Expr, str] = dict(names)
        self.small, self.guarded, self.uses = small, guarded, Counter[sp.Expr]()
        self.symbols: dict[sp.Expr, frozenset[sp.Symbol]] = {}
        self.lines: list[str] = []
        for value in values:
            self._count(value)

    def _count(self, value: sp.Expr) -> None:
        self.uses[value] += 1
        if value not in self.symbols:
            for part in value.args:
                self._count(part)
            own = frozenset([value] if value.is_Symbol else [])
            self.symbols[value] = own.union(*(self.symbols[part] for part in value.args))

    def __call__(self, value: sp.Expr) -> str:
        if value in self.known:
            return self.known[value]
        code = self._written(value)
        if self.uses[value] > 1 and self.symbols[value]:
            self.known[value] = f"_{len(self.lines) + 1}"
            self.lines.append(f"{self.known[value]} = {code}")
        return self.known.get(value, code)

    def _size(self, value: sp.Expr) -> int:
        """How broad its array is, roughly. The hidden numbers' names sort after the columns'."""
        large = [s.name for s in self.symbols.get(value, ()) if s not in self.small]
        return bool(self.symbols.get(value)) + bool(large) + (max(large, default="") >= "u")

    def _bracketed(self, value: sp.Expr) -> str:
        code = self(value)
        plain = value in self.known or value.is_Function or (value.is_Integer and value > 0)
        return code if plain else f"({code})"

    def _written(self, value: sp.Expr) -> str:
        if value in CONSTANTS:
            return CONSTANTS[value]
        if value.is_Rational and max(abs(value.p), value.q) < 10**9:
            return str(value)
        if value.is_Atom:
            return repr(float(value))
        if value.is_Add:
            return " + ".join(map(self, sorted(value.args, key=self._size))).replace("+ -", "- ")
        if value.is_Mul:
            return self._product(sorted(value.args, key=self._size))
        if not value.is_Pow:
            name = "abs" if isinstance(value, sp.Abs) else value.func.__name__
            if (
                name == "loggamma"
                and self.symbols[value]
                and self.symbols[value] <= set(self.small)
            ):
                name = "bounded_loggamma"
            return f"{name}({', '.join(map(self, value.args))})"
        if value.exp.is_negative:
            return f"1/{self._power(value.base, -value.exp)}"
        return self._power(value.base, value.exp)

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        if exponent is sp.S.Half:
            return f"sqrt({self(base)})"
        own = self._bracketed(base)
        if exponent in (3, 4):
            return f"({own}**2*{own}{'**2' * (exponent == 4)})"
        return own if exponent == 1 else f"{own}**{self._bracketed(exponent)}"

    def _product(self, factors: Sequence[sp.Expr]) -> str:
        risky = list(filter(self._may_be_infinite, factors))
        weights = [factor for factor in factors if factor not in risky]
        if self.guarded and risky and any(self.symbols[factor] for factor in weights):
            numbers = [factor for factor in weights if not self.symbols[factor]]
            weight = self._multiplied(weights[len(numbers) :])
            return f"times({weight}, {self._multiplied([*numbers, *risky])})"
        return self._multiplied(factors)

    def _may_be_infinite(self, factor: sp.Expr) -> bool:
        if factor.is_Add:
            logs = (part for term in factor.args for part in sp.Mul.make_args(term))
            return any(isinstance(part, sp.log) and part.free_symbols for part in logs)
        is_pole = factor.is_Pow and factor.exp.is_Integer and factor.exp < 0
        return bool((is_pole or isinstance(factor, sp.log)) and self.symbols[factor])

    def _multiplied(self, factors: Sequence[sp.Expr]) -> str:
        parts = [
            self._bracketed(f) if f.is_Add else self(f)
            for f in factors
            if f != -1 or not factors[1:]
        ]
        return "-" * (len(parts) < len(factors)) + "*".join(parts).replace("*1/", "/")
