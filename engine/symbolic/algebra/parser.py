"""Formulas as typed, to SymPy expressions. Nothing is evaluated as code."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NoReturn, TypeVar

import sympy as sp

from engine.numerals import DECIMAL, counted, exact, shortened
from engine.symbolic.spec import ModelError, Place

LONGEST = 2000
DEEPEST = 40
HIGHEST_DEGREE = 200
MOST_TERMS = 20_000
MOST_BITS = 2000
NAME = r"[^\W\d]\w*"
TOKEN = re.compile(rf"{DECIMAL}|{NAME}|\*\*|\S")
TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "²": "^2", "³": "^3"})
FUNCTIONS = {
    "sqrt": (sp.sqrt, 1),
    "exp": (sp.exp, 1),
    "log": (sp.log, 1),
    "factorial": (sp.factorial, 1),
    "binomial": (sp.binomial, 2),
}

T = TypeVar("T")


@dataclass(frozen=True)
class Parsed:
    """An expression, with bounds on what it would take to multiply it out."""

    value: sp.Expr
    degree: int = 0
    terms: int = 1
    bits: int = 0


def parse_formula(text: str, names: Mapping[str, sp.Expr], place: Place) -> sp.Expr:
    """A ratio of polynomials in `names`."""
    reader = _Reader(text, names, place)
    return reader.whole(reader.sum).value


def parse_function(text: str, names: Mapping[str, sp.Expr], place: Place) -> sp.Expr:
    """A formula that may also hold any power, and the FUNCTIONS."""
    reader = FunctionReader(text, names, place)
    return reader.whole(reader.sum).value


def parse_number(text: str, place: Place) -> sp.Rational:
    return parse_formula(text, {}, place)


def parse_call(text: str, names: Mapping[str, sp.Expr], place: Place) -> tuple[str, list[sp.Expr]]:
    """Name(formula, ...)."""
    reader = _Reader(text, names, place)
    return reader.whole(reader.call)


class _Reader:
    def __init__(self, text: str, names: Mapping[str, sp.Expr], place: Place) -> None:
        self.names, self.place = names, place
        if len(text) > LONGEST:
            self.refuse(f"this is longer than the limit of {LONGEST:,} characters.")
        self.tokens = ["", *reversed(TOKEN.findall(text.translate(TYPOGRAPHY)))]
        self.depth = 0

    def refuse(self, cause: str) -> NoReturn:
        raise ModelError(cause, self.place)

    def take(self, *expected: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in expected else ""

    def whole(self, rule: Callable[[], T]) -> T:
        if not self.tokens[-1]:
            self.refuse("this is missing.")
        result = rule()
        if self.tokens[-1]:
            self.unexpected()
        return result

    def unexpected(self) -> NoReturn:
        token = shortened(self.tokens[-1])
        if not token:
            self.refuse("the formula ends too early.")
        if token == "(" or token[0].isalnum():
            self.refuse(f"an operator is missing before '{token}'; write products with *.")
        hint = "; write decimals with a point" if token == "," else ""
        self.refuse(f"'{token}' is not expected here{hint}.")

    def close(self) -> None:
        if not self.tokens[-1]:
            self.refuse("a closing bracket is missing.")
        if not self.take(")"):
            self.unexpected()

    def call(self) -> tuple[str, list[sp.Expr]]:
        name = self.tokens.pop()
        if not re.fullmatch(NAME, name) or not self.take("("):
            self.refuse("this must be a distribution with its arguments, such as Poisson(lam).")
        arguments = [self.sum().value]
        while self.take(","):
            arguments.append(self.sum().value)
        self.close()
        return name, arguments

    def sum(self) -> Parsed:
        left = self.product()
        while sign := self.take("+", "-"):
            right = self.product()
            value = left.value + right.value if sign == "+" else left.value - right.value
            degree, bits = max(left.degree, right.degree), max(left.bits, right.bits) + 1
            left = self.bounded(Parsed(value, degree, left.terms + right.terms, bits))
        return left

    def product(self) -> Parsed:
        left = self.signed()
        while sign := self.take("*", "/"):
            right = self.signed()
            value = left.value * (right.value if sign == "*" else self.inverse(right.value))
            sizes = left.degree + right.degree, left.terms * right.terms, left.bits + right.bits
            left = self.bounded(Parsed(value, *sizes))
        return left

    def signed(self) -> Parsed:
        self.depth += 1
        if self.depth > DEEPEST:
            self.refuse(f"this is nested more deeply than the limit of {DEEPEST} levels.")
        if sign := self.take("+", "-"):
            term = self.signed()
            term = Parsed(-term.value, term.degree, term.terms, term.bits) if sign == "-" else term
        else:
            term = self.atom()
            term = self.power(term, self.signed().value) if self.take("^", "**") else term
        self.depth -= 1
        return term

    def power(self, base: Parsed, exponent: sp.Expr) -> Parsed:
        if not exponent.is_Integer:
            self.refuse("a power must be a whole number, since formulas are ratios of polynomials.")
        n = abs(int(exponent))
        if n > MOST_BITS:
            self.refuse("this power is too large.")
        # Sizes are checked before the power is taken: one huge power would take minutes.
        terms = math.comb(base.terms + n - 1, n)
        size = self.bounded(Parsed(base.value, base.degree * n, terms, base.bits * n))
        value = (self.inverse(base.value) if exponent < 0 else base.value) ** n
        return self.bounded(Parsed(value, size.degree, size.terms, size.bits))

    def inverse(self, value: sp.Expr) -> sp.Expr:
        if value == 0 or (value.has(sp.Add) and sp.expand(sp.numer(sp.together(value))) == 0):
            self.refuse("this divides by zero.")
        return 1 / value

    def bounded(self, term: Parsed) -> Parsed:
        if term.bits > MOST_BITS:
            self.refuse("a number here is too large, or has too many digits.")
        if term.degree > HIGHEST_DEGREE:
            self.refuse(f"the degree is above the limit of {HIGHEST_DEGREE}.")
        unknowns = len(term.value.free_symbols)
        terms = min(term.terms, math.comb(term.degree + unknowns, unknowns))
        if terms > MOST_TERMS:
            self.refuse(f"multiplied out, this has more than the limit of {MOST_TERMS:,} terms.")
        return Parsed(term.value, term.degree, terms, term.bits)

    def atom(self) -> Parsed:
        token = self.tokens[-1]
        if self.take("("):
            inner = self.sum()
            self.close()
            return inner
        if re.fullmatch(DECIMAL, token):
            return self.number(self.tokens.pop())
        if not re.fullmatch(NAME, token):
            self.unexpected()
        if token not in self.names:
            self.unknown(self.tokens.pop())
        return Parsed(self.names[self.tokens.pop()], degree=1)

    def number(self, token: str) -> Parsed:
        if (value := exact(token)) is None:
            self.refuse("a number here is too large, or has too many digits.")
        bits = max(value.numerator, value.denominator).bit_length()
        return self.bounded(Parsed(sp.Rational(value), bits=bits))

    def unknown(self, token: str) -> NoReturn:
        shown = shortened(token)
        if self.tokens[-1] == "(":
            self.refuse(f"unknown function '{shown}'; formulas use only + - * / ^ and brackets.")
        if not self.names:
            self.refuse(f"this must be a number, such as 0.25 or 1/4, not '{shown}'.")
        self.refuse(f"unknown name '{shown}'; {suggestion(token, list(self.names))}")


class FunctionReader(_Reader):
    functions: Mapping[str, tuple[Any, int]] = FUNCTIONS

    def power(self, base: Parsed, exponent: sp.Expr) -> Parsed:
        if exponent.is_Integer:
            return super().power(base, exponent)
        if abs(exponent.as_coeff_Add()[0]) * max(base.bits, 1) > MOST_BITS:
            self.refuse("this power is too large.")
        return Parsed(base.value**exponent, 1, 1, base.bits)

    def atom(self) -> Parsed:
        token = self.tokens[-1]
        if token == "pi" and token not in self.names and self.take(token):
            return Parsed(sp.pi)
        if token not in self.functions or self.tokens[-2] != "(":
            return super().atom()
        name, arguments = self.call()
        if len(arguments) != self.functions[name][1]:
            self.refuse(f"{name} takes {counted(self.functions[name][1], 'argument')}.")
        if name != "sqrt" and any(a.is_number and not abs(a) <= MOST_BITS for a in arguments):
            self.refuse("a number here is too large, or has too many digits.")
        return Parsed(self.functions[name][0](*arguments), 1, 1, 8)

    def unknown(self, token: str) -> NoReturn:
        if self.tokens[-1] == "(" and token not in self.names:
            self.refuse(f"unknown function '{shortened(token)}'; use {', '.join(self.functions)}.")
        super().unknown(token)


def suggestion(word: str, known: list[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower_case, 1, 0.7)
    if close:
        return f"did you mean '{by_lower_case[close[0]]}'?"
    return f"use {shortened(', '.join(known), 200)}."
