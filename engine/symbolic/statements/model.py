"""A statement model's complete log-density, in each configuration of its finite variables."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.functions import logistic, within
from engine.symbolic.numeric.latent import Configuration
from engine.symbolic.spec import ModelError, ModelSpec, Place
from engine.symbolic.statements.laws import Call
from engine.symbolic.statements.lines import MOST_CONFIGURATIONS, Line, Statements, U
from engine.symbolic.statements.parameters import parameter_part, rooms_of


@dataclass(frozen=True)
class Piece:
    """A term of the complete log-density: a variable's, a prior, or a chain's `move` (from, to)."""

    density: sp.Expr
    line: int | None = None
    call: Call | None = None
    move: tuple[int, int] | None = None


class StatementModel(Statements):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.pieces: dict[Piece, int] = {}
        self._rooms: dict[sp.Expr, Place] = {}
        self.configurations = list(self._configurations())
        self.moves = tuple(self._moves())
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
        self.region = self.parameters.region(self._rooms.items())

    def _configurations(self) -> Iterator[Configuration]:
        finite = [index for index, line in enumerate(self.lines) if line.role == "finite"]
        if math.prod(len(self.lines[index].values) for index in finite) > MOST_CONFIGURATIONS:
            self._refuse_size(next(line for line in self.lines[finite[-1] :] if line.statement))
        outer = [i for i in finite if self.sheet.groups is None or self.lines[i].per]
        inner = [index for index in finite if index not in outer]
        for number, chosen in enumerate(product(*(self.lines[index].values for index in outer))):
            for rest in product(*(self.lines[index].values for index in inner)):
                values = dict(zip(outer + inner, chosen + rest, strict=True))
                own = [
                    i
                    for i, line in enumerate(self.lines)
                    if line.statement and line is not self.chain
                ]
                state = values[self.lines.index(self.chain)] - 1 if self.chain else 0
                yield Configuration(
                    values, tuple(self._term(i, values) for i in own), number, state
                )

    def _term(self, index: int, values: Mapping[int, int]) -> int:
        line = self.lines[index]
        call = self._call(line, values)
        if line.role == "continuous" and (call.law.whole or call.name == "VonMises"):
            line.refuse(
                f"it is unseen, and the E-step cannot sum over the values of a {call.name} here."
            )
        if call.name == "VonMises" and self.is_vague(line):
            line.refuse("an angle cannot be seen as an interval, or be truncated.")
        value = sp.Integer(values[index]) if index in values else U
        if line.role == "leaf":
            assert line.column is not None
            value = X if self.is_vague(line) else self.symbols[line.column]
        guards = self._guards(call, line)
        return self._piece(Piece(call.at(value) + guards, index, call))

    def _guards(self, call: Call, line: Line) -> sp.Expr:
        """Requirements on the parameters alone go to the range; the rest is checked row by row."""
        guards = sp.S.Zero
        for room in rooms_of(call, line.place()):
            own, rest = parameter_part(room, self.parameters.free)
            if own.free_symbols:
                self._rooms.setdefault(own, line.place())
            roots = all(
                isinstance(f, logistic | sp.exp)
                or isinstance(1 - f, logistic)
                or (f.is_Pow and not f.exp.is_Integer)
                or self.is_never_negative(f, False)
                for f in sp.Mul.make_args(rest)
            )
            guards += 0 if roots and (own.free_symbols or own >= 0) else within(room)
        return guards

    def is_never_negative(
        self, value: sp.Expr, ranged: bool = True, piece: Piece | None = None
    ) -> bool:
        """From the signs of the columns, the supports and, once it is `ranged`, the parameters."""
        known = [
            s for s, low in zip(self.symbols, self.sheet.low, strict=True) if not (low < 0).any()
        ]
        known += [s for s, (low, _) in self.region.intervals.items() if low >= 0] if ranged else []
        laws = [
            own.call.law
            for own in self.pieces
            if own.call and own.line is not None and self.lines[own.line].role == "continuous"
        ]
        if laws and all((1 - law.highest).is_nonnegative for law in laws):
            value = value.xreplace({1 - U: sp.Dummy(nonnegative=True)})
        known += [U] * bool(laws and all(law.lowest.is_nonnegative for law in laws))
        if (
            piece
            and piece.call
            and piece.line is not None
            and (column := self.lines[piece.line].column) is not None
        ):
            law = piece.call.law
            for x in (X, self.symbols[column]):
                gaps = [law.highest - x, x - law.lowest]
                value = value.xreplace(
                    {gap: sp.Dummy(nonnegative=True) for gap in gaps if gap.is_Add}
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

    def _moves(self) -> Iterator[int]:
        if line := self.chain:
            for previous in (0, *line.values):
                call = self._call(line, {}, previous)
                self._guards(call, line)
                if not call.law.whole or any(a.has(*self.symbols) for a in call.arguments):
                    line.refuse("a chain's probabilities can depend only on parameters.")
                if call.law.highest > len(line.values):
                    line.refuse(f"the chain has only {len(line.values)} states.", "first")
                for state in line.values:
                    yield self._piece(
                        Piece(call.at(sp.Integer(state)), None, None, (previous, state))
                    )
