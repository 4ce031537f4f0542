"""A statement model's complete log-density, in each configuration of its finite variables."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.functions import logistic, within
from engine.symbolic.numeric.latent import Configuration
from engine.symbolic.spec import ModelError, ModelSpec, Place
from engine.symbolic.statements.laws import Call
from engine.symbolic.statements.line import Line
from engine.symbolic.statements.lines import MOST_CONFIGURATIONS, Statements
from engine.symbolic.statements.parameters import parameter_part, rooms_of
from engine.symbolic.statements.walls import walls_of_rows


@dataclass(frozen=True)
class Piece:
    """A term of the complete log-density: a variable's, a prior, or a chain's `move`.

    A move is from one state to another, counted from 1; in a first row it is from 0.
    """

    density: sp.Expr
    line: int | None = None
    call: Call | None = None
    move: tuple[int, int] | None = None


class StatementModel(Statements):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.pieces: dict[Piece, int] = {}
        self._rooms: dict[sp.Expr, Place] = {}
        # What must not be negative in any row where a line has these arguments.
        self._row_rooms: dict[tuple[int, Call], list[sp.Expr]] = defaultdict(list)
        self._terms: dict[tuple[int, Call, int | None], int] = {}
        self.configurations = list(self._configurations())
        self.priors = tuple(
            self._piece(Piece(call.at(value), None, call)) for value, call in self.parameters.priors
        )
        used = set().union(
            *(
                piece.density.free_symbols
                for piece in self.pieces
                if piece.line is not None or piece.move
            )
        )
        for symbol in (symbol for symbol in self.parameters.free if symbol not in used):
            cause = f"no statement depends on {self.parameters.names[symbol]}."
            raise ModelError(cause, self.parameters.place(self.parameters.rows[symbol], "name"))
        self.region = self.parameters.region([*self._rooms.items(), *self._walls()])

    def _walls(self) -> Iterator[tuple[sp.Expr, Place]]:
        """Newton's method can slide along a wall that it knows, but sticks at any other."""
        low, high, pieces = self.sheet.low, self.sheet.high, list(self.pieces)
        for (index, call), rooms in self._row_rooms.items():
            line, rows = self.lines[index], np.zeros(low.shape[1], bool)
            for configuration in self.configurations:
                used = (pieces[number] for number in configuration.terms)
                if any(piece.line == index and piece.call == call for piece in used):
                    possible = np.ones(len(rows), bool)
                    for other, value in configuration.values.items():
                        if (column := self.lines[other].column) is not None:
                            possible &= ~((value < low[column]) | (value > high[column]))
                    rows |= possible
            exact = np.where(low == high, low, np.nan)[:, rows]
            columns = dict(zip(self.symbols, exact, strict=True))
            for room in dict.fromkeys(rooms):
                walls = walls_of_rows(room, self.parameters.free, columns)
                yield from ((wall, line.place()) for wall in walls)

    def _configurations(self) -> Iterator[Configuration]:
        finite = [index for index, line in enumerate(self.lines) if line.role == "finite"]
        if math.prod(len(self.lines[index].values) for index in finite) > MOST_CONFIGURATIONS:
            self._refuse_size(next(line for line in self.lines[finite[-1] :] if line.statement))
        own = [i for i, line in enumerate(self.lines) if line.statement and not line.is_chain]
        for chosen in product(*(self.lines[index].values for index in finite)):
            values = dict(zip(finite, chosen, strict=True))
            terms = tuple(self._term(index, values) for index in own)
            yield Configuration(values, terms, *self._moves(values))

    def _term(self, index: int, values: Mapping[int, int]) -> int:
        line = self.lines[index]
        call = self._call(line, values)
        if (index, call, values.get(index)) not in self._terms:
            value = sp.Integer(values[index]) if index in values else line.symbol
            if line.role == "leaf":
                assert line.column is not None
                value = X if self.is_vague(line) else self.symbols[line.column]
            density = call.at(value) + self._guards(call, line) + self._limits(call, line, value)
            self._terms[index, call, values.get(index)] = self._piece(Piece(density, index, call))
        return self._terms[index, call, values.get(index)]

    def _limits(self, call: Call, line: Line, value: sp.Expr) -> sp.Expr:
        """Only a hidden count may move the ends of a support. A value that it fixes must match."""
        if call.name == "VonMises" and line.column is not None:
            width = self.sheet.high[line.column] - self.sheet.low[line.column]
            if (width > 2 * math.pi + 0.01).any():
                line.refuse(
                    "an angle's interval must lie within one turn, and it cannot be truncated."
                )
        law, numbers = call.law, {other.symbol: other for other in self.numbers}
        ends = sp.Tuple(law.lowest, law.highest)
        moving = [numbers[symbol] for symbol in ends.free_symbols & numbers.keys()]
        for other in moving:
            if not all(
                p.call and p.call.law.whole
                for p in self.pieces
                if p.line == self.lines.index(other)
            ):
                line.refuse(
                    f"the ends of a {call.name} cannot depend on '{other.name}', which is unseen "
                    "and not a count."
                )
        return (
            within(-((value - law.lowest) ** 2))
            if moving and call.name == "PointMass"
            else sp.S.Zero
        )

    def _guards(self, call: Call, line: Line) -> sp.Expr:
        """Requirements on the parameters alone go to the range; the rest is checked row by row."""
        guards = sp.S.Zero
        for room in rooms_of(call, line.place()):
            own, rest = parameter_part(room, self.parameters.free)
            if own.free_symbols:
                self._rooms.setdefault(own, line.place())
            doubtful = [f for f in sp.Mul.make_args(rest) if not self._is_positive(f)]
            if doubtful or not (own.free_symbols or own >= 0):
                guards += within(room)
                rooms = self._row_rooms[self.lines.index(line), call]
                rooms.append(sp.Mul(*doubtful, 1 if own.free_symbols else sp.sign(own)))
        return guards

    def _is_positive(self, factor: sp.Expr) -> bool:
        return (
            isinstance(factor, logistic | sp.exp)
            or isinstance(1 - factor, logistic)
            or (factor.is_Pow and not factor.exp.is_Integer)
            or self.is_never_negative(factor, False)
        )

    @cached_property
    def _never_negative_columns(self) -> list[sp.Symbol]:
        return [
            s for s, low in zip(self.symbols, self.sheet.low, strict=True) if not (low < 0).any()
        ]

    @cached_property
    def _never_negative_parameters(self) -> set[sp.Symbol]:
        return {symbol for symbol, (low, _) in self.region.intervals.items() if low >= 0}

    def is_never_negative(
        self, value: sp.Expr, ranged: bool = True, piece: Piece | None = None
    ) -> bool:
        """From the signs of the columns, the supports and, once it is `ranged`, the parameters."""
        known = list(self._never_negative_columns)
        known += [s for s in value.free_symbols if ranged and s in self._never_negative_parameters]
        for line in (line for line in self.numbers if value.has(line.symbol)):
            index = self.lines.index(line)
            laws = [own.call.law for own in self.pieces if own.call and own.line == index]
            if all((1 - law.highest).is_nonnegative for law in laws):
                value = value.xreplace({1 - line.symbol: sp.Dummy(nonnegative=True)})
            known += [line.symbol] * all(law.lowest.is_nonnegative for law in laws)
        if piece and piece.call and piece.line is not None:
            law, line = piece.call.law, self.lines[piece.line]
            for x in (
                X,
                line.symbol,
                *([] if line.column is None else [self.symbols[line.column]]),
            ):
                gaps = [law.highest - x, x - law.lowest]
                value = value.xreplace(
                    {gap: sp.Dummy(nonnegative=True) for gap in gaps if gap.is_Add}
                )
                if (1 - law.highest).is_nonnegative:
                    value = value.xreplace(
                        {sp.log(own): -sp.Dummy(nonnegative=True) for own in (x, 1 - x)}
                    )
                known += [x] * bool(law.lowest.is_nonnegative)
        signs = {
            s: sp.Dummy(nonnegative=True) if s in known else sp.Dummy(real=True)
            for s in value.free_symbols
            if not s.is_Dummy
        }
        factors = (
            f.base if f.is_Pow and f.exp.is_Integer and f.exp % 2 else f
            for f in sp.Mul.make_args(value)
        )
        return all(
            (f.is_Pow and f.exp.is_even) or f.xreplace(signs).is_nonnegative for f in factors
        )

    def _piece(self, piece: Piece) -> int:
        return self.pieces.setdefault(piece, len(self.pieces))

    def _moves(self, values: Mapping[int, int]) -> tuple[int, tuple[int, ...]]:
        """The chain's state, counted from 0, and the pieces for reaching it."""
        if not (line := self.chain):
            return 0, ()
        value, moves = values[self.lines.index(line)], []
        state = line.values.index(value)
        for before, previous in enumerate((None, *line.values)):
            call = self._call(line, values, previous)
            law, part = call.law, "distributions" if before else "first"
            if not (law.whole and {law.lowest, law.highest} <= set(map(sp.Integer, line.values))):
                line.refuse(f"this must give one of the chain's {len(line.values)} states.", part)
            density = call.at(sp.Integer(value)) + self._guards(call, line)
            moves.append(self._piece(Piece(density, None, None, (before, state + 1))))
        return state, tuple(moves)
