"""Expressions as LaTeX, in the user's names, in ASCII that both ziamath and pdflatex accept."""

import re
from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.printing.latex import LatexPrinter

from engine.numerals import latex
from engine.symbolic.algebra.text import positive_first
from engine.symbolic.greek import GREEK_LETTERS, GREEK_NAMES

Pieces = tuple[str, ...]
WIDEST_PIECE = 40
WIDEST_FRACTION = 64
SPELLINGS = {"lam": r"\lambda", "lamda": r"\lambda", "sig": r"\sigma", "eps": r"\epsilon"}
HEADS = GREEK_NAMES | GREEK_LETTERS | SPELLINGS
LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9+/,.-]{0,23}")


def subscripted(head: str, label: str) -> str | None:
    """None if the label needs more than plain letters, digits and signs."""
    label = re.sub("[_ ]", ".", label)
    if not LABEL.fullmatch(label):
        return None
    body = re.sub("[A-Za-z]+", lambda word: rf"\mathrm{{{word[0]}}}", label)
    return f"{head}_{{{re.sub('[+-]', lambda sign: f'{{{sign[0]}}}', body)}}}"


def name_latex(name: str) -> str | None:
    """p1, lambda_2 and pC as a mathematician would set them."""
    parts = re.fullmatch(r"([^\W\d_]+?)(?:_(\w+)|([0-9]\w*)|(?<=[a-zα-ω])([A-Z]\w*))?", name)
    if not parts:
        return None
    word, *tails = parts.groups()
    head = HEADS.get(word) or (
        word.isascii() and (word if len(word) == 1 else rf"\mathit{{{word}}}")
    )
    tail = "".join(filter(None, tails))
    return (subscripted(head, tail) if tail else head) if head else None


def about(value: float | sp.Expr, digits: int = 7) -> str:
    """The value as a decimal, after = if that is exact and else after ≈."""
    exact = isinstance(value, sp.Rational) and sp.Rational(f"{float(value):.{digits}g}") == value
    sign = "=" if exact else r"\approx"
    return f"{sign} {latex(float(value), digits)}"


def joined(groups: Iterable[Pieces], sign: str) -> Pieces:
    """The groups in a row, with `sign` opening each but the first."""
    pieces: list[str] = []
    for first, *rest in groups:
        pieces += [f"{sign} {first}" if pieces else first, *rest]
    return tuple(pieces)


class Notation(LatexPrinter):
    """Call it for one string of LaTeX; `pieces` gives the same where a line may break."""

    def __init__(self, names: Mapping[sp.Symbol, str]) -> None:
        super().__init__({"symbol_names": dict(names), "ln_notation": False})
        self.names = names
        self._written: dict[sp.Expr, str] = {}

    def __call__(self, value: sp.Expr) -> str:
        if value not in self._written:
            self._written[value] = self.doprint(value)
        return self._written[value]

    def renamed(self, names: Mapping[sp.Symbol, str]) -> "Notation":
        return Notation({**self.names, **names})

    def bracketed(self, value: sp.Expr) -> str:
        plain = (value.is_Symbol and "^" not in self(value)) or (value.is_Integer and value >= 0)
        return self(value) if plain else rf"\left({self(value)}\right)"

    def pieces(self, value: sp.Expr) -> Pieces:
        whole = self(value)
        if _width(whole) <= WIDEST_PIECE:
            return (whole,)
        if value.is_Add:
            pieces: list[str] = []
            for term in self._as_ordered_terms(value):
                minus = term.could_extract_minus_sign()
                first, *rest = self._factor(-term) if minus else self.pieces(term)
                pieces += [f"- {first}" if minus else f"+ {first}" if pieces else first, *rest]
            return tuple(pieces)
        top, bottom = sp.fraction(value, exact=True)
        if max(_width(self(top)), _width(self(bottom))) <= WIDEST_FRACTION:
            return (whole,)
        if bottom != 1:
            return joined([self._factor(top), self._enclosed(bottom)], "/")
        if value.is_Mul:
            factors = value.as_ordered_factors()
            return joined(map(self._enclosed, factors), r"\cdot")
        if value.is_Pow:
            *rest, last = self._enclosed(value.base)
            return (*rest, f"{last}^{{{value.exp}}}") if value.exp.is_Rational else (whole,)
        return (whole,)

    def _factor(self, value: sp.Expr) -> Pieces:
        return self._enclosed(value) if value.is_Add else self.pieces(value)

    def _enclosed(self, value: sp.Expr) -> Pieces:
        pieces = list(self.pieces(value))
        if len(pieces) == 1:
            return (self.bracketed(value),)
        return (f"[ {pieces[0]}", *pieces[1:-1], f"{pieces[-1]} ]")

    def _as_ordered_terms(self, value: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return positive_first(value)

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        return self.names.get(symbol, symbol.name)

    def _print_Float(self, value: sp.Float) -> str:
        return latex(float(value))

    def _print_log(self, value: sp.Expr, exp: str | None = None) -> str:
        return rf"\log {self.bracketed(value.args[0])}"

    def _print_xlogy(self, value: sp.Expr) -> str:
        weight, base = value.args
        return self(weight * sp.log(base))

    def _print_ExpBase(self, value: sp.Expr, exp: str | None = None) -> str:
        body = rf"\exp\left({self(value.args[0])}\right)"
        return f"{body}^{{{exp}}}" if exp else body

    def _print_Function(self, value: sp.Expr, exp: str | None = None) -> str:
        name = value.func.__name__.split("_")[-1]
        body = rf"\mathrm{{{name}}}\left({', '.join(map(self, value.args))}\right)"
        return f"{body}^{{{exp}}}" if exp else body


def _width(latex: str) -> int:
    """Roughly, in characters as set."""
    bare = re.sub(r"\\(left|right|frac|mathrm|mathit|hat)|[{}_^ ]", "", latex)
    return len(re.sub(r"\\[A-Za-z]+", "x", bare))
