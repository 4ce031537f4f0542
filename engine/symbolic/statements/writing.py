"""A statement model's symbols and sums in LaTeX."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.notation import Named, Notation, Over, indexed, stand_ins
from engine.symbolic.algebra.typed import as_typed
from engine.symbolic.numeric.latent import active_rows
from engine.symbolic.results import Formula
from engine.symbolic.statements.build import BuiltStatements
from engine.symbolic.statements.line import Line
from engine.symbolic.statements.maximising import Sum
from engine.symbolic.statements.model import Piece


class Writer:
    """`plain` writes the last probability of a vector as 1 less the others, and `write` by name."""

    def __init__(self, built: BuiltStatements, decimals: Collection[sp.Rational]) -> None:
        model = self.model = built.model
        self.pieces = list(model.pieces)
        pers = dict.fromkeys(line.statement.per for line in model.lines if line.statement)
        self.groups = dict(zip(filter(None, pers), "ghmqabdeuv", strict=False))
        taken = {*model.column_names, *model.parameters.values, *(x.name for x in model.lines)}
        self.stand_ins = stand_ins(sorted(taken))
        self.count, self.p, self.r = (
            next((letter for letter in letters if letter not in taken), letters[0])
            for letters in ("cnvk", "pfP", "rqR")
        )
        self.weight = indexed(self.count, "i")
        self.is_weighted = bool(model.spec.table.weights or model.cuts)
        self.has_gaps = [
            not np.all(rows[: len(model.columns.numbers)])
            for rows in active_rows(model.variables, model.sheet)
        ]
        entries = {v: self._entry(name) for name, v in model.parameters.entries.items()}
        names = {symbol: entries[symbol] for symbol in model.parameters.free}
        names |= {
            s: self.name(n, "i") for s, n in zip(model.symbols, model.column_names, strict=True)
        }
        users = {*names.values(), *entries.values()}
        for symbol, name in built.sum_names.items():
            own = indexed(name[0], re.findall("[0-9]+", name))
            names[symbol] = rf"\tilde{{{own[0]}}}{own[1:]}" if own in users else own
        if "n" not in {*taken, self.count * self.is_weighted} and not model.cuts:
            names |= {s: "n" for key, s in built.m_step.sums.items() if self._counts_rows(key)}
        names |= {line.symbol: self.variable(line) for line in model.numbers}
        self.plain = Notation(names, decimals)
        self.write = self.plain.renamed(entries)
        self.hidden = {line.symbol for line in model.numbers}
        self.hidden |= {
            model.symbols[x.column or 0]
            for x in model.lines
            if x.role == "leaf" and model.is_vague(x)
        }
        self.places: dict[int, list[int]] = {number: [] for number in range(len(self.pieces))}
        for place, configuration in enumerate(model.configurations):
            for number in (*configuration.terms, *configuration.moves):
                self.places[number].append(place)

    def _counts_rows(self, key: Sum) -> bool:
        line = key.line
        in_some = line is not None and (self.has_gaps[line] or self.model.lines[line].per)
        in_all = len(key.configurations) == len(self.model.configurations)
        return key.summand == 1 and in_all and not (key.move or in_some)

    def name(self, name: str, indices: Sequence[str] = ()) -> str:
        return indexed(self.stand_ins.get(name, name), indices)

    def _entry(self, name: str) -> str:
        head, *indices = re.findall(r"\w+", name)
        return self.name(head, indices)

    def variable(self, line: Line, row: str = "i") -> str:
        return self.name(line.name, [self.groups[line.per] if line.per else row])

    def own(self, value: sp.Expr, line: int | None) -> sp.Expr:
        """With the line's column in place of x."""
        column = None if line is None else self.model.lines[line].column
        return value if column is None else value.xreplace({X: self.model.symbols[column]})

    def typed(self, text: str, line: Line | None = None) -> str:
        model = self.model

        def naming(name: str, indices: Sequence[str]) -> str:
            if name in model.parameters.values:
                return self.name(name, indices)
            if other := next((each for each in model.lines if each.name == name), None):
                return self.variable(other)
            if name == "previous" and line and line is model.chain:
                return self.variable(line, "i-1")
            return (
                self.name(name, "i")
                if name in model.columns.cells
                else rf"\{name}".replace("inf", "infty")
            )

        return as_typed(text, naming).latex

    def statement(self, line: Line) -> Iterator[Formula]:
        statement = line.statement
        assert statement is not None
        if statement.first:
            yield Formula((self.variable(line, "1"), rf"\sim {self.typed(statement.first)}"))
        chooser = next((other for other in self.model.lines if other.name == statement.by), None)
        for place, text in enumerate(statement.distributions):
            case = (
                [rf"\quad\text{{if }} {self.variable(chooser)} = {chooser.values[place]}"]
                if chooser
                else []
            )
            yield Formula((self.variable(line), rf"\sim {self.typed(text, line)}", *case))

    def given(self, configurations: Collection[int], among: Collection[int] | None = None) -> str:
        """The values that all these configurations share, such as z = 1, of the lines `among`."""
        every = [self.model.configurations[index].values for index in configurations]
        parts = []
        for index in every[0] if every else ():
            values, line = sorted({values[index] for values in every}), self.model.lines[index]
            if len(values) < len(line.values) and (among is None or index in among):
                listed = rf"\in \{{{', '.join(map(str, values))}\}}"
                parts.append(f"{self.variable(line)} {listed if values[1:] else f'= {values[0]}'}")
        return r",\, ".join(parts)

    def probability(self, piece: Piece) -> str:
        """What the piece is the logarithm of, such as p(yᵢ | zᵢ = 1)."""
        model, places = self.model, self.places[self.model.pieces[piece]]
        if piece.move:
            state, *given = self._move(piece.move, places)
            return f"{self.p}({state}" + (r" \mid " + r",\, ".join(given) if given else "") + ")"
        assert piece.line is not None
        line = model.lines[piece.line]
        numbers = [
            self.variable(model.lines[p])
            for p in line.parents
            if model.lines[p].role == "continuous"
        ]
        conditions = r",\, ".join(filter(None, [*numbers, self.given(places, line.parents)]))
        own = self.given(places, [piece.line]) or self.variable(line)
        return f"{self.p}({own}" + rf" \mid {conditions}" * bool(conditions) + ")"

    def _move(self, move: tuple[int, int], configurations: Collection[int]) -> list[str]:
        """The chain's new state, then any state before it, then any other values."""
        model, chain = self.model, self.model.chain
        assert chain is not None
        rows = zip(("i", "i-1") if move[0] else ("1",), move[::-1], strict=False)
        states = [f"{self.variable(chain, row)} = {chain.values[state - 1]}" for row, state in rows]
        others = [index for index, line in enumerate(model.lines) if line is not chain]
        return [*states, *filter(None, [self.given(configurations, others)])]

    def rows(
        self, configurations: Collection[int], line: int | None, move: tuple[int, int] | None
    ) -> str:
        """The sum over the rows, each weighted by its chance of being in those configurations."""
        model = self.model
        if move and model.chain and model.chain.statement:
            parts = self._move(move, configurations)
            parts[: 1 + bool(move[0])] = parts[: 1 + bool(move[0])][::-1]
            sign = r"\sum_{i > 1} " if move[0] else r"\sum " * bool(model.chain.statement.per)
            return f"{sign}{self.r}(" + r",\, ".join(parts) + ")"
        own, condition = None if line is None else model.lines[line], self.given(configurations)
        over = self.groups[own.per] if own and own.per else "i"
        weight = f" {self.weight}" * (self.is_weighted and over == "i")
        if own and line is not None and self.has_gaps[line] and own.role == "leaf":
            over += rf":\, {self.variable(own)} \text{{ seen}}"
        return rf"\sum_{{{over}}}{weight}" + rf" \, {self.r}({condition})" * bool(condition)

    def sign(self, rows: str, body: sp.Expr) -> sp.Expr:
        """The operator that sums the expected value of `body` over those rows."""
        return Named(rows + r" \, \mathrm{E}" * bool(body.free_symbols & self.hidden))

    def sum(self, key: Sum) -> sp.Expr:
        """What is known in a row stands outside its expected value."""
        rows, body = (
            self.rows(key.configurations, key.line, key.move),
            self.own(key.summand, key.line),
        )
        known, unknown = body.as_independent(*self.hidden, as_Add=False)
        if unknown != 1:
            return Over(
                Named(rows), known * Named(rf"\mathrm{{E}}\left[{self.write(unknown)}\right]")
            )
        return Over(Named(rows), body)
