"""Expressions as readable Python. Of the user's text, only checked identifiers get in."""

import keyword
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp

from engine.symbolic.algebra.text import TextPrinter
from engine.symbolic.greek import GREEK_LETTERS

WIDTH = 96


def identifiers(
    wanted: Mapping[sp.Symbol, str], script_words: Iterable[str]
) -> dict[sp.Symbol, str]:
    """Plain ASCII names, as near the user's as is safe beside the script's own."""
    taken, names = {*script_words, *keyword.kwlist}, {}
    for symbol, typed in wanted.items():
        spelt = "".join(GREEK_LETTERS.get(letter, letter).lstrip("\\") for letter in typed)
        name = re.sub(r"[^A-Za-z0-9]+", "_", spelt).strip("_")
        name = name if name[:1].isalpha() else f"v_{name}"
        while name in taken:
            name += "_"
        taken.add(name)
        names[symbol] = name
    return names


class Code(TextPrinter):
    def __call__(self, value: sp.Expr) -> str:
        return str(self.doprint(value))

    def listed(self, values: Iterable[Any]) -> str:
        return ", ".join(
            f"[{self.listed(v)}]" if isinstance(v, list | tuple) else self(v) for v in values
        )

    def _print_Mul(self, value: sp.Expr) -> str:
        """As in the engine, a division by 0 gives infinity or NaN and not an error."""
        top, bottom = sp.fraction(value, exact=True)
        if bottom.free_symbols:
            return f"divide({self.listed([top, bottom])})"
        return str(super()._print_Mul(value))

    def _print_Pow(self, value: sp.Expr, rational: bool = False) -> str:
        if value.exp.is_negative and value.base.free_symbols:
            return f"divide(1, {self(1 / value)})"
        return str(super()._print_Pow(value, rational))

    def _print_share_of_power(self, value: sp.Expr) -> str:
        weight, base, power = value.args
        return f"share({self.listed([weight, base**power])})"


def wrapped(line: str, indent: int = 4) -> str:
    """A statement whose spaces all lie within brackets, or whose right side can be bracketed."""
    margin = " " * indent
    if indent + len(line) <= WIDTH:
        return margin + line
    opening = re.match(r"return |[][\w, ]+ \+?= ", line)
    head, body = (opening[0], line[opening.end() :]) if opening else ("", line)
    inner = margin + " " * 4 * bool(head)
    lines = textwrap.wrap(
        body,
        WIDTH,
        initial_indent=inner,
        subsequent_indent=inner,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join([f"{margin}{head}(", *lines, f"{margin})"] if head else lines)


def function(name: str, arguments: str, purpose: str, body: Iterable[str]) -> str:
    """Each line of `body` is relative to the function's own indentation."""
    lines = [
        wrapped(line.lstrip(), 4 + len(line) - len(line.lstrip()))
        if not line.endswith(":")
        else f"    {line}"
        for line in body
    ]
    return "\n".join([f"def {name}({arguments}):", f'    """{purpose}"""', *lines])
