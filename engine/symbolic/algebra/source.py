"""Python source for the numerical model. It holds our own symbols and numbers, nothing else."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import sympy as sp

from engine.symbolic.algebra.functions import share_of_power, slope

Symbols = Sequence[sp.Symbol]


class Source:
    """Functions of sequences of numbers or arrays, computing with the Arithmetic named A.

    Within a function, what is needed twice is computed once.
    """

    def __init__(self) -> None:
        self.constants: dict[sp.Rational, str] = {}
        self.lines: list[str] = []
        self._uses: Counter[sp.Expr] = Counter()
        self._locals: dict[sp.Expr, str] = {}

    def define(self, name: str, arguments: Sequence[Symbols], result: Any) -> None:
        listed = [f"a{index}" for index in range(len(arguments))]
        self.lines.append(f"def {name}({', '.join(listed)}):")
        for argument, group in zip(listed, arguments, strict=True):
            self.lines.append(f"    [{', '.join(symbol.name for symbol in group)}] = {argument}")
        self._uses, self._locals = Counter(), {}
        self._count(result)
        self.lines.append(f"    return {self.code(result)}")

    def _count(self, value: Any) -> None:
        if isinstance(value, list | tuple):
            for item in value:
                self._count(item)
        elif isinstance(value, sp.Expr) and value.args:
            self._uses[value] += 1
            if self._uses[value] == 1:
                self._count(value.args)

    def text(self) -> str:
        numbers = [f"{name} = A.ratio({n.p}, {n.q})" for n, name in self.constants.items()]
        return "\n".join([*numbers, *self.lines, ""])

    def code(self, value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self.code, value))}]"
        if isinstance(value, int):
            return str(value)
        if self._uses[value] < 2:
            return self._expression(value)
        if value not in self._locals:
            code = self._expression(value)
            self._locals[value] = f"v{len(self._locals)}"
            self.lines.append(f"    {self._locals[value]} = {code}")
        return self._locals[value]

    def _expression(self, value: sp.Expr) -> str:
        if value.is_Symbol:
            return str(value.name)
        if value.is_Integer and abs(value) < 2**20:
            return f"({value})"
        if value.is_Rational:
            return self.constants.setdefault(value, f"c{len(self.constants)}")
        if value is sp.pi:
            return "A.pi"
        if value.is_Add:
            return f"({' + '.join(map(self.code, value.args))})"
        if value.is_Mul or value.is_Pow:
            return self._product(sp.Mul.make_args(value))
        if isinstance(value, share_of_power):
            weight, base, power = value.args
            return f"A.share({self.code(weight)}, {self._power(base, power)})"
        return f"A.{value.func.__name__}({', '.join(map(self.code, value.args))})"

    def _product(self, factors: Sequence[sp.Expr]) -> str:
        above, below = [], []
        for factor in factors:
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            if exponent.is_Rational and exponent < 0:
                below.append(self._power(base, -exponent))
            else:
                shared = len(factors) > 1 and self._uses[factor] > 1
                above.append(self.code(factor) if shared else self._power(base, exponent))
        top = " * ".join(above) or "1"
        return f"A.divide({top}, {' * '.join(below)})" if below else f"({top})"

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        code = self.code(base)
        if not exponent.is_Rational:
            return f"A.power({code}, {self.code(exponent)})"
        if exponent.is_Rational and exponent.q == 2:
            code, exponent = f"A.sqrt({code})", 2 * exponent
        return code if exponent == 1 else f"{code} ** {self.code(exponent)}"


def derivatives(value: sp.Expr, parameters: Symbols) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The gradient, and the Hessian row after row."""
    gradient = [slope(value, symbol) for symbol in parameters]
    order = range(len(parameters))
    upper = {(i, j): slope(gradient[i], parameters[j]) for i in order for j in order[i:]}
    return gradient, [upper[min(i, j), max(i, j)] for i in order for j in order]


def symbols(letter: str, count: int) -> tuple[sp.Symbol, ...]:
    """Numbered so that SymPy's alphabetical order is the user's order."""
    return tuple(sp.Symbol(f"{letter}{index:03}") for index in range(count))
