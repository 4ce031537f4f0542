"""Expressions as plain text, in the user's names."""

from collections.abc import Mapping
from itertools import islice

import sympy as sp
from sympy.printing.str import StrPrinter

MOST_SORTED = 200
MOST_SORTED_UNKNOWNS = 8


def positive_first(value: sp.Expr) -> list[sp.Expr]:
    """The terms of a sum: 1 - p - q, where SymPy would write -p - q + 1."""
    if len(value.free_symbols) > MOST_SORTED_UNKNOWNS or is_longer(value, MOST_SORTED):
        # SymPy's own order would take seconds.
        terms = sorted(value.args, key=lambda term: sorted(s.name for s in term.free_symbols))
    else:
        terms = value.as_ordered_terms()
    return sorted(terms, key=lambda term: term.could_extract_minus_sign())


def is_longer(value: sp.Expr, nodes: int) -> bool:
    """Whether it has more than so many parts; it may have too many to count."""
    return next(islice(sp.preorder_traversal(value), nodes, None), None) is not None


class TextPrinter(StrPrinter):
    def __init__(self, names: Mapping[sp.Symbol, str], ordered: bool = True) -> None:
        super().__init__({} if ordered else {"order": "none"})
        self.names = names

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self.names.get(symbol, symbol.name)

    def _as_ordered_terms(self, value: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return positive_first(value)


def text(value: sp.Expr, names: Mapping[sp.Symbol, str]) -> str:
    # Sorting the terms of a long expression takes seconds.
    return str(TextPrinter(names, not is_longer(value, MOST_SORTED)).doprint(value))
