"""Expressions as plain text, in the user's names."""

from collections.abc import Mapping, Sequence
from itertools import islice

import sympy as sp
from sympy.printing.str import StrPrinter

MOST_SORTED = 200
MOST_SORTED_UNKNOWNS = 8
# By the first letter of our own names: counts and sums, then parameters. Data come after both.
RANKS = {"s": 0, "y": 0, "n": 0, "t": 1}


def rank(symbol: sp.Symbol) -> tuple[int, str, int]:
    if symbol.is_Dummy:
        return 1, "z", symbol.dummy_index
    return RANKS.get(symbol.name[0], 2), symbol.name, 0


def in_order(unordered: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The terms of a sum as a person sets them: 1 - p - q, a + b x, and 3 p² - p + 2."""

    def degree(term: sp.Expr) -> int:
        powers = (factor.as_base_exp() for factor in sp.Mul.make_args(term))
        return sum(
            k for b, k in powers if b.is_Symbol and rank(b)[0] == 1 and k.is_Integer and k > 0
        )

    def names(term: sp.Expr) -> tuple[object, ...]:
        # A sum over rows has its sign first, and those stay in the order in which they were made.
        lead = term.args[0] if term.is_Function and term.args[0].is_Dummy else term
        ranks = sorted(map(rank, lead.free_symbols))
        logs = [f.args[0] for f in sp.Mul.make_args(term) if isinstance(f, sp.log)]
        inside = sorted(own for log in logs for own in map(rank, log.free_symbols) if own[0] == 1)
        # Logarithms of parameters lead, and those of anything else trail.
        place = 0 if inside else 2 if logs else 1
        return place, len(inside), inside, not ranks, ranks

    def is_negative(term: sp.Expr) -> bool:
        number = sp.Mul.make_args(term)[0]
        return bool(number.is_Number and number < 0)

    def follows_a_number(term: sp.Expr) -> bool:
        number, rest = term.as_coeff_Mul()
        is_fraction = any(f.is_Pow and f.exp.is_negative for f in sp.Mul.make_args(rest))
        return is_fraction or bool(abs(number) <= 1 and rest.is_Symbol and rank(rest)[0] == 1)

    terms = sorted(unordered, key=names)
    unknowns = {symbol for term in terms for symbol in term.free_symbols if rank(symbol)[0] == 1}
    if (
        len(unknowns) == 1
        and max(map(degree, terms)) > 1
        and all(t.is_polynomial(*unknowns) for t in terms)
    ):
        terms.sort(key=degree, reverse=True)
        if not is_negative(terms[0]):
            return terms
    elif terms[-1].is_Number and all(map(follows_a_number, terms[:-1])):
        terms.insert(0, terms.pop())
    elif len(unknowns) == 1 and any(degree(t) and t.is_Mul and not is_negative(t) for t in terms):
        return sorted(terms, key=lambda term: (not degree(term), is_negative(term)))
    # A long term goes last, so that the short ones can be read together.
    return sorted(
        terms, key=lambda term: (is_negative(term), is_negative(term) and term.has(sp.Add))
    )


def positive_first(value: sp.Expr) -> list[sp.Expr]:
    """The terms of a sum: 1 - p - q, where SymPy would write -p - q + 1."""
    # SymPy's own order would take seconds for a long one.
    is_long = len(value.free_symbols) > MOST_SORTED_UNKNOWNS or is_longer(value, MOST_SORTED)
    terms = in_order(value.args) if is_long else value.as_ordered_terms()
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
