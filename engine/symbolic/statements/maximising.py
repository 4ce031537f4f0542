"""The M-step of a statement model, from Q in named sums: SymPy never sees the data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import sympy as sp

from engine.symbolic.algebra.em_map import solutions
from engine.symbolic.algebra.factors import is_rational
from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.mstep import Maximisation, closed_form, linked
from engine.symbolic.numeric.latent import active_rows
from engine.symbolic.numeric.program import Data
from engine.symbolic.statements.collecting import collect
from engine.symbolic.statements.model import StatementModel

Symbols = tuple[sp.Symbol, ...]


@dataclass(frozen=True)
class Sum:
    """The expected total of `summand` over some configurations, or a `move`'s expected count.

    `line` matters only if that variable does not count in every row, or has intervals.
    """

    summand: sp.Expr
    configurations: frozenset[int]
    line: int | None
    move: tuple[int, int] | None = None


@dataclass(frozen=True)
class Phase:
    """One update. `terms` has each piece's share of Q, and `summands` what it adds to which sum.

    `collected` is that share again, as the summands give it. A `conditional` update holds
    parameters that are only updated after it. `shared` is a positive factor left out of `q`.
    """

    unknowns: Symbols
    terms: dict[int, sp.Expr]
    method: Literal["closed", "linear", "numerical"] = "numerical"
    summands: dict[int, dict[sp.Symbol, sp.Expr]] = field(default_factory=dict)
    collected: dict[int, sp.Expr] = field(default_factory=dict)
    q: sp.Expr = sp.S.Zero
    part: Model | None = None
    block: Maximisation | None = None
    conditional: bool = False
    shared: sp.Expr = sp.S.One

    @property
    def solution(self) -> dict[sp.Symbol, sp.Expr]:
        """Each unknown's formula, if the update is in closed form."""
        return dict(solutions([self.block])) if self.block else {}

    @property
    def formulas(self) -> list[sp.Expr]:
        """The same in order, as they are computed."""
        return list(self.block.solution) if self.block else []

    @property
    def sums(self) -> list[sp.Symbol]:
        return sorted({symbol for own in self.summands.values() for symbol in own}, key=str)

    @property
    def held(self) -> set[sp.Symbol]:
        return set().union(
            *(v.free_symbols for own in self.summands.values() for v in own.values())
        )


class MStep:
    def __init__(self, model: StatementModel, closed_forms: bool) -> None:
        self.model, self.pieces = model, list(model.pieces)
        self.sums: dict[Sum, sp.Symbol] = {}
        self.terms = [
            (number, term)
            for number, piece in enumerate(self.pieces)
            for term in sp.Add.make_args(piece.density)
            if term.has(*model.parameters.free)
        ]
        active = active_rows(model.variables, model.sheet)
        self._partial = [
            not np.all(rows) or bool(line.per) or model.is_vague(line)
            for rows, line in zip(active, model.lines, strict=True)
        ]
        self._links = [*(term for _, term in self.terms), *model.region.joint]
        self.phases = [
            phase
            for block in linked(model.parameters.free, self._links)
            for phase in (closed_forms and self._solved(block))
            or [self._numerical(block, closed_forms)]
        ]
        used = {symbol for phase in self.phases for symbol in phase.sums}
        self.sums = {key: symbol for key, symbol in self.sums.items() if symbol in used}

    def own(self, unknowns: Symbols) -> dict[int, sp.Expr]:
        own: dict[int, sp.Expr] = defaultdict(int)
        for number, term in self.terms:
            if term.has(*unknowns):
                own[number] += term
        return dict(own)

    def _numerical(self, unknowns: Symbols, in_sums: bool = True) -> Phase:
        return (in_sums and self._in_sums(unknowns)) or Phase(unknowns, self.own(unknowns))

    def _solved(self, block: Symbols) -> list[Phase]:
        """All at once; or first the parameters in which Q is quadratic, then each of the others."""
        if whole := self._closed(block):
            return [whole]
        if any(joint.has(*block) for joint in self.model.region.joint):
            return []
        linear: Symbols = ()
        for symbol in block:
            if all(end.is_infinite for end in self.model.region.intervals[symbol]):
                linear += (symbol,) * self._is_quadratic((*linear, symbol))
        found = [
            self._closed(group) or self._linear(group) for group in linked(linear, self._links)
        ]
        found += [self._closed((symbol,)) for symbol in block if symbol not in linear]
        phases = [phase for phase in found if phase]
        if len(phases) < len(found):
            return []
        return [
            replace(phase, conditional=any(phase.held & set(s.unknowns) for s in phases[row + 1 :]))
            for row, phase in enumerate(phases)
        ]

    def _is_quadratic(self, unknowns: Symbols) -> bool:
        parts = [collect(value, unknowns) for value in self.own(unknowns).values()]
        return all(
            part is not None
            and all(f.is_polynomial(*unknowns) and sp.total_degree(f) <= 2 for f in part)
            for part in parts
        )

    def _linear(self, unknowns: Symbols) -> Phase | None:
        phase = self._in_sums(unknowns)
        return phase and replace(phase, method="linear")

    def _closed(self, unknowns: Symbols) -> Phase | None:
        phase = self._in_sums(unknowns)
        if phase is None:
            return None
        logs, rest = [], sp.S.Zero
        for function, weight in (collect(phase.q, unknowns) or {}).items():
            if isinstance(function, sp.log):
                logs.append((weight, function.args[0]))
            else:
                rest += weight * function
        if not is_rational(sp.Tuple(rest, *(base for _, base in logs))):
            return None
        model, sums = self.model, tuple(phase.sums)
        start = model.parameters.start
        part = Model(
            model.spec,
            {},
            unknowns,
            start,
            model.region,
            sums,
            tuple(logs),
            rest,
            Data(np.zeros(0)),
        )
        block = closed_form(part, unknowns, several=False)
        if block.method != "closed":
            return None
        return replace(phase, method="closed", part=part, block=block)

    def _in_sums(self, unknowns: Symbols) -> Phase | None:
        terms = self.own(unknowns)
        others = [s for s in self.model.parameters.free if s not in unknowns]
        varying = [*unknowns, *self.model.symbols, X, *(line.symbol for line in self.model.numbers)]
        # A positive factor that all the terms share, such as a precision, leaves the maximum be.
        factors = {
            term.as_independent(*varying, as_Add=False)[0].as_independent(*others, as_Add=False)[1]
            for value in terms.values()
            for term in sp.Add.make_args(value)
        }
        shared = factors.pop() if len(factors) == 1 and others else sp.S.One
        shared = shared if self.model.is_never_negative(shared) else sp.S.One
        found: dict[tuple[sp.Expr, ...], list[int]] = defaultdict(list)
        collected: dict[int, sp.Expr] = defaultdict(int)
        q = sp.S.Zero
        for number, value in terms.items():
            parts = collect(sp.Add(*(term / shared for term in sp.Add.make_args(value))), unknowns)
            if parts is None:
                return None
            piece = self.pieces[number]
            for function, coefficient in parts.items():
                for size, summand in _summands(coefficient) if function != 1 else ():
                    collected[number] += shared * size * summand * function
                    if piece.line is None and not piece.move:
                        q += size * summand * function
                    else:
                        found[function * size, summand, piece.line, piece.move].append(number)
        if q.has(*others):
            return None
        summands: dict[int, dict[sp.Symbol, sp.Expr]] = defaultdict(dict)
        sources: dict[sp.Symbol, list[int]] = {}
        for (function, summand, *_), numbers in found.items():
            symbol = self._sum(summand, numbers)
            q += symbol * function
            for number in sources.setdefault(symbol, numbers):
                summands[number][symbol] = summand
        return Phase(
            unknowns, terms, summands=dict(summands), collected=dict(collected), q=q, shared=shared
        )

    def _sum(self, summand: sp.Expr, numbers: Sequence[int]) -> sp.Symbol:
        piece = self.pieces[numbers[0]]
        where = (
            i for i, c in enumerate(self.model.configurations) if {*c.terms, *c.moves} & {*numbers}
        )
        line = piece.line if piece.line is not None and self._partial[piece.line] else None
        key = Sum(summand, frozenset(where), line, piece.move)
        if key not in self.sums:
            signed = not all(
                self.model.is_never_negative(summand, True, self.pieces[n]) for n in numbers
            )
            self.sums[key] = sp.Symbol(
                f"s{len(self.sums):04}", **({"real": True} if signed else {})
            )
        return self.sums[key]


def _summands(coefficient: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """A number and what it multiplies. A difference such as trials - x is kept whole."""
    size, summand = coefficient.as_content_primitive()
    if summand.could_extract_minus_sign() and not (
        summand.is_Add and any(not term.could_extract_minus_sign() for term in summand.args)
    ):
        size, summand = -size, -summand
    if coefficient != 0:
        yield size, summand
