"""One distribution as typed, with indices, to SymPy expressions."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra.functions import logistic
from engine.symbolic.algebra.parser import NAME, FunctionReader, Parsed, suggestion
from engine.symbolic.spec import Place
from engine.symbolic.statements.laws import LAWS, Call


def _logistic(odds: sp.Expr) -> sp.Expr:
    return 1 / (1 + sp.exp(-odds)) if odds.is_number else logistic(odds)


FUNCTIONS = {f.__name__.lstrip("_"): (f, 1) for f in (sp.exp, sp.log, sp.sqrt, _logistic)}
# A name's value: an expression, or for a vector or matrix a tuple of such values.
Values = Mapping[str, Any]
# For showing a statement: makes the symbol of a name whose index is itself a symbol.
Indexed = Callable[[str, Sequence[sp.Expr]], sp.Expr]


def parse_distribution(
    text: str, names: Values, place: Place, indexed: Indexed | None = None
) -> Call:
    reader = _StatementReader(text, names, place)
    reader.indexed = indexed
    return reader.whole(reader.distribution)


def parse_start(text: str, place: Place) -> Any:
    """A number, a tuple of numbers, or a tuple of equally long such tuples."""
    reader = _StatementReader(text, {}, place)
    start = reader.whole(reader.nested)
    rows = start if isinstance(start, tuple) else ()
    if len({len(row) if isinstance(row, tuple) else None for row in rows}) > 1:
        reader.refuse("the rows of a matrix must be equally long.")
    return start


def mentioned(text: str) -> tuple[list[str], set[str]]:
    """The names in a distribution's arguments, and those of them that stand in an index."""
    arguments = text.partition("(")[2]
    words = rf"(?<![\w.]){NAME}\b(?!\s*\()"
    inside = " ".join(re.findall(r"(?<=[\w\]])\s*\[([^][]*)", arguments))
    return list(dict.fromkeys(re.findall(words, arguments))), set(re.findall(words, inside))


class _StatementReader(FunctionReader):
    functions = FUNCTIONS
    indexed: Indexed | None = None

    def distribution(self) -> Call:
        word = self.tokens.pop()
        if not re.fullmatch(NAME, word) or not self.take("("):
            self.refuse("this must be a distribution with its arguments, such as Poisson(lam).")
        name = next((name for name in LAWS if name.lower() == word.lower()), None)
        if name is None:
            self.refuse(f"unknown distribution '{shortened(word)}'; {suggestion(word, list(LAWS))}")
        if name == "Categorical":
            arguments = self.probabilities()
        elif name == "PointMass" and "inf" not in self.names and self.take("inf"):
            arguments = (sp.oo,)
        else:
            arguments = self.several()
            if len(arguments) != len(LAWS[name][1]):
                self.refuse(f"this must be written {name}({', '.join(LAWS[name][1])}).")
        self.close()
        whole = sp.Tuple(*arguments)
        roots = (power.base for power in whole.atoms(sp.Pow) if not power.exp.is_Integer)
        if whole.has(sp.I, sp.zoo, sp.nan) or any(base.is_nonpositive for base in roots):
            self.refuse("an argument here has no real value.")
        return Call(name, arguments)

    def several(self) -> tuple[sp.Expr, ...]:
        values = [self.sum().value]
        while self.take(","):
            values.append(self.sum().value)
        return tuple(values)

    def probabilities(self) -> tuple[sp.Expr, ...]:
        if self.take("["):
            return self.closed(self.several())
        vector = None
        if isinstance(self.names.get(self.tokens[-1]), tuple):
            vector = self.element()
            if self.indexed and not isinstance(vector, tuple):
                return (vector,)
        if not isinstance(vector, tuple) or isinstance(vector[0], tuple):
            self.refuse("Categorical takes a vector, such as w, a row G[z] or a list [p, 1 - p].")
        return vector

    def closed(self, value: Any) -> Any:
        if not self.take("]"):
            self.refuse("a closing square bracket is missing.")
        return value

    def nested(self, depth: int = 0) -> Any:
        if not self.take("["):
            value = self.sum().value
            return value if value.is_Rational else self.refuse("this must be a plain number.")
        if depth == 2:
            self.refuse("a start is a number, a list or a list of lists.")
        values = [self.nested(depth + 1)]
        while self.take(","):
            values.append(self.nested(depth + 1))
        return self.closed(tuple(values))

    def element(self) -> Any:
        name = self.tokens.pop()
        value, indices = self.names[name], []
        while self.take("["):
            indices += self.closed(self.several())
        if self.indexed and not (indices and all(index.is_Integer for index in indices)):
            return self.indexed(name, indices)
        for index in indices:
            if not isinstance(value, tuple):
                self.refuse(f"'{name}' has too many indices; give its start as a list.")
            if not index.is_Integer:
                self.refuse(
                    f"an index of '{name}' must be a whole number, a finite variable or a column."
                )
            if not 1 <= index <= len(value):
                hint = " For a variable that is 0 or 1, add 1." * (index == 0)
                self.refuse(
                    f"'{name}' has entries 1 to {len(value)}, but its index is {index}.{hint}"
                )
            value = value[index - 1]
        return value

    def atom(self) -> Parsed:
        token = self.tokens[-1]
        if token not in self.names or not (
            isinstance(self.names[token], tuple) or self.tokens[-2] == "["
        ):
            return super().atom()
        value = self.element()
        if isinstance(value, tuple):
            self.refuse(f"'{token}' is a list, so it needs an index, as in {token}[z].")
        return Parsed(value, degree=1)
