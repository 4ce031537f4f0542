"""A formula as its user typed it, in LaTeX: nothing is reordered, multiplied out or cancelled."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from engine.numerals import DECIMAL
from engine.symbolic.algebra.notation import Pieces, beside
from engine.symbolic.algebra.parser import TOKEN, TYPOGRAPHY

# The LaTeX of a name with the indices that follow it.
Naming = Callable[[str, Sequence[str]], str]
ATOM, PRODUCT, SUM = range(3)


@dataclass(frozen=True)
class Typed:
    """`level` says how loosely it is bound, and so where it needs brackets."""

    pieces: Pieces
    level: int = ATOM

    @property
    def latex(self) -> str:
        return " ".join(self.pieces)

    def within(self, level: int) -> str:
        return self.latex if self.level <= level else rf"\left({self.latex}\right)"


def as_typed(text: str, naming: Naming) -> Typed:
    """`text` must be one that a parser has accepted."""
    return _Setter(text, naming).sum()


def typed_decimals(texts: Sequence[str]) -> frozenset[sp.Rational]:
    tokens = (token for text in texts for token in TOKEN.findall(text))
    values = (sp.Rational(token) for token in tokens if re.fullmatch(r"\d*\.\d{1,12}", token))
    return frozenset(value for value in values if not value.is_Integer)


class _Setter:
    def __init__(self, text: str, naming: Naming) -> None:
        self.tokens = ["", *reversed(TOKEN.findall(text.translate(TYPOGRAPHY)))]
        self.naming = naming

    def take(self, *expected: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in expected else ""

    def sum(self) -> Typed:
        first, rest = self.product(), []
        while sign := self.take("+", "-"):
            rest.append(f"{sign} {self.product().within(PRODUCT)}")
        return Typed((*first.pieces, *rest), SUM) if rest else first

    def product(self) -> Typed:
        left = self.signed()
        while sign := self.take("*", "/"):
            right = self.signed()
            if sign == "/":
                left = Typed((rf"\frac{{{left.latex}}}{{{right.latex}}}",), PRODUCT)
            else:
                left = Typed((beside([left.within(PRODUCT), right.within(PRODUCT)]),), PRODUCT)
        return left

    def signed(self) -> Typed:
        if sign := self.take("+", "-"):
            return Typed((sign + self.signed().within(PRODUCT),), SUM)
        base = self.atom()
        if not self.take("^", "**"):
            return base
        written = rf"\left({base.latex}\right)" if "^" in base.latex else base.within(ATOM)
        return Typed((f"{written}^{{{self.signed().latex}}}",), PRODUCT)

    def several(self) -> list[str]:
        """Up to and past the closing bracket."""
        items = [self.sum().latex]
        while self.tokens.pop() == ",":
            items.append(self.sum().latex)
        return items

    def atom(self) -> Typed:
        token = self.tokens.pop()
        if token == "(":
            inner = self.sum()
            self.take(")")
            return Typed((inner.latex,), inner.level)
        if token == "[":
            return Typed((", ".join(self.several()),))
        if re.fullmatch(DECIMAL, token):
            digits, _, power = token.lower().partition("e")
            return (
                Typed((rf"{digits} \times 10^{{{int(power)}}}",), PRODUCT)
                if power
                else Typed((token,))
            )
        if self.take("("):
            inner_text = r",\, ".join(self.several())
            name = rf"\{token}" if token in ("exp", "log") else rf"\mathrm{{{token}}}"
            call = (
                rf"\sqrt{{{inner_text}}}"
                if token == "sqrt"
                else rf"{name}\left({inner_text}\right)"
            )
            return Typed((call,))
        indices = []
        while self.take("["):
            indices += self.several()
        return Typed((self.naming(token, indices),))
