"""Expressions as plain text, in the user's names."""

from collections.abc import Mapping

import sympy as sp
from sympy.printing.str import StrPrinter


def positive_first(terms: list[sp.Expr]) -> list[sp.Expr]:
    """1 - p - q, where SymPy would write -p - q + 1."""
    return sorted(terms, key=lambda term: term.could_extract_minus_sign())


class TextPrinter(StrPrinter):
    def __init__(self, names: Mapping[sp.Symbol, str]) -> None:
        super().__init__()
        self.names = names

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self.names.get(symbol, symbol.name)

    def _as_ordered_terms(self, value: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return positive_first(value.as_ordered_terms())


def text(value: sp.Expr, names: Mapping[sp.Symbol, str]) -> str:
    return str(TextPrinter(names).doprint(value))
