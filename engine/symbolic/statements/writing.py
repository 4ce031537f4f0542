"""A statement model's symbols and sums in LaTeX, with an index in place of many like lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.notation import Notation, name_latex
from engine.symbolic.results import Formula
from engine.symbolic.spec import Place
from engine.symbolic.statements.build import BuiltStatements, principal
from engine.symbolic.statements.laws import Call
from engine.symbolic.statements.lines import Line, U
from engine.symbolic.statements.maximising import Sum
from engine.symbolic.statements.parsing import parse_distribution

# Makes a formula with j written for that value of the principal variable; None writes no j.
Render = Callable[[int | None], Formula]
MOST_FORMULAS = 24


class _Notation(Notation):
    def _print_Function(self, value: sp.Expr, exp: str | None = None) -> str:
        inner = [self(argument) for argument in value.args]
        body = {
            "softplus": rf"\log\left(1 + \exp\left({inner[0]}\right)\right)",
            "loggamma": rf"\log \Gamma\left({inner[0]}\right)",
            "log_bessel": rf"\log I_{{0}}\left({inner[0]}\right)",
            "indicator": rf"\left[{inner[0]} = {inner[-1]}\right]",
            "within": rf"\log \left[{inner[0]} \ge 0\right]",
        }.get(value.func.__name__)
        if body is None:
            return super()._print_Function(value, exp)
        return rf"\left({body}\right)^{{{exp}}}" if exp else body

    def _print_log(self, value: sp.Expr, exp: str | None = None) -> str:
        body = super()._print_log(value)
        return rf"\left({body}\right)^{{{exp}}}" if exp else body

    def _print_Rational(self, value: sp.Rational) -> str:
        """Decimals stay decimals."""
        return (
            f"{float(value):.12g}"
            if value.q % 5 == 0 and 10**4 % value.q == 0
            else super()._print_Rational(value)
        )


def indexed(name: str, indices: Sequence[Any]) -> str:
    """A name, with these added to any subscript that it has."""
    written = name_latex(name) or rf"\mathit{{{re.sub('[^A-Za-z0-9]+', '.', name)}}}"
    head, _, own = written.partition("_")
    parts = [*([own[1:-1]] if own else []), *map(str, indices)]
    return f"{head}_{{{','.join(parts)}}}" if parts else head


class Writer:
    def __init__(self, built: BuiltStatements) -> None:
        self.built, self.model = built, built.model
        self.principal = principal(built.model)
        self.components = () if self.principal is None else self.model.lines[self.principal].values
        self.notation = cache(self._notation)
        self.weight = "c_{i}" if "c" not in self.model.column_names else r"\omega_{i}"

    def variable(self, line: Line) -> str:
        return indexed(line.name, ["g(i)" if line.per else "i"])

    def _notation(self, j: int | None = None, line: int | None = None) -> Notation:
        model, names = self.model, {}
        for symbol, name in model.parameters.names.items():
            head, *indices = re.findall(r"\w+", name)
            names[symbol] = indexed(
                head,
                [
                    indices[0].replace(str(j), "j") if indices[0] == str(j) else indices[0],
                    *indices[1:],
                ]
                if indices
                else [],
            )
        names |= {
            s: indexed(n, "i") for s, n in zip(model.symbols, model.column_names, strict=True)
        }
        for symbol, name in self.built.sum_names.items():
            first, *rest = re.findall("[0-9]+", name)
            rest = ["j" if part == str(j) and name[0] != "M" else part for part in rest]
            names[symbol] = f"{name[0]}_{{{','.join([first, *rest])}}}"
        names |= {U: self.variable(model.continuous)} if model.continuous else {}
        return _Notation(names | ({} if line is None else {X: self.variable(model.lines[line])}))

    def formulas(self, renders: Iterable[Render]) -> list[Formula]:
        """Formulas that are the same for every component are given once, with j for it."""
        renders, alike = list(renders), defaultdict(dict)  # type: ignore[var-annotated]
        for row, render in enumerate(renders):
            plain = render(None)
            for j in self.components if len(self.components) > 1 else ():
                if (general := render(j)) != plain:
                    alike[general][j] = row
        merged = {
            row: g
            for g, rows in alike.items()
            if len(rows) == len(self.components)
            for row in rows.values()
        }
        shown = list(
            dict.fromkeys(merged.get(row) or render(None) for row, render in enumerate(renders))
        )
        if len(shown) > MOST_FORMULAS:
            rest = Formula((r"\dots",), caption=f"And {len(shown) - MOST_FORMULAS} more of these:")
            return [*shown[:MOST_FORMULAS], rest]
        return shown

    def statement(self, line: Line) -> Iterator[Formula]:
        """As typed, with its indices as symbols."""
        statement, model = line.statement, self.model
        assert statement is not None
        latex = {name: indexed(name, "i") for name in model.columns.cells}
        latex |= {other.name: self.variable(other) for other in model.lines}
        latex |= {"previous": indexed(line.name, ["i-1"])} if statement.first else {}
        names: dict[str, Any] = {name: sp.Symbol(text) for name, text in latex.items()}
        write = self.notation()

        def element(name: str, indices: Sequence[sp.Expr]) -> sp.Expr:
            return sp.Symbol(indexed(name, [write(index) for index in indices]))

        def shown(left: str, text: str, condition: str) -> Formula:
            call = parse_distribution(
                text, names | model.parameters.values, Place("model"), element
            )
            return Formula((left, rf"\sim {self.call(call, write)}", *filter(None, [condition])))

        if statement.first:
            yield shown(indexed(line.name, [1]), statement.first, "")
        chooser = next((other for other in model.lines if other.name == statement.by), None)
        for place, text in enumerate(statement.distributions):
            condition = (
                rf"\quad\text{{if }} {self.variable(chooser)} = {chooser.values[place]}"
                if chooser
                else ""
            )
            yield shown(self.variable(line), text, condition)

    @staticmethod
    def call(call: Call, write: Notation) -> str:
        return rf"\mathrm{{{call.name}}}\left({', '.join(map(write, call.arguments))}\right)"

    def given(self, configurations: Iterable[int], j: int | None) -> str:
        """The values that all these configurations share, such as z = j, if any."""
        every = [self.model.configurations[index].values for index in configurations]
        parts = []
        for index in every[0] if every else ():
            values, line = sorted({values[index] for values in every}), self.model.lines[index]
            if len(values) < len(line.values):
                texts = ["j" if index == self.principal and v == j else str(v) for v in values]
                sign = "=" if len(texts) == 1 else r"\in"
                parts.append(
                    f"{self.variable(line)} {sign} "
                    f"{texts[0] if len(texts) == 1 else '(' + ', '.join(texts) + ')'}"
                )
        return r",\, ".join(parts)

    def expectation(
        self, value: sp.Expr, configurations: Iterable[int], line: int | None, j: int | None
    ) -> tuple[str, ...]:
        """The sum over the rows of an expected value, in those configurations."""
        write, condition, sheet = (
            self.notation(j, line),
            self.given(configurations, j),
            self.model.sheet,
        )
        own = line is not None and bool(self.model.lines[line].per)
        weight = (
            rf" {self.weight}"
            if not own and (self.model.spec.table.weights or sheet.totals is not None)
            else ""
        )
        head = rf"\sum_{{{'g' if own else 'i'}}}{weight}" + rf" \, r({condition})" * bool(condition)
        if value == 1:
            return (head if condition or weight else f"{head} 1",)
        pieces = write.pieces(value)
        if value.has(U, X) or value.is_Add or value.could_extract_minus_sign():
            opening = r"\mathrm{E}" * value.has(U, X)
            if len(pieces) == 1:
                pieces = (rf"{opening}\left[{pieces[0]}\right]",)
            else:
                pieces = (f"{opening}[ {pieces[0]}", *pieces[1:-1], f"{pieces[-1]} ]")
        parts = (head, rf"\, {pieces[0]}", *pieces[1:])
        return tuple(part.replace("g(i)", "g") for part in parts) if own else parts

    def sums(self) -> list[Formula]:
        def render(key: Sum, symbol: sp.Symbol, j: int | None) -> Formula:
            if key.move and (chain := self.model.chain):
                before, after = key.move
                moved = (
                    rf"\sum_{{i > 1}} r({indexed(chain.name, ['i-1'])} = {before},\, "
                    rf"{self.variable(chain)} = {after})"
                )
                first = f"r({indexed(chain.name, [1])} = {after})"
                factor = (
                    "" if key.summand == 1 else rf" \, {self.notation().bracketed(key.summand)}"
                )
                return Formula((self.notation()(symbol), f"= {moved if before else first}{factor}"))
            first, *rest = self.expectation(key.summand, key.configurations, key.line, j)
            return Formula((self.notation(j)(symbol), f"= {first}", *rest))

        return self.formulas(partial(render, *pair) for pair in self.built.m_step.sums.items())
