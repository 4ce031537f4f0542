"""The M-step of a statement model, from Q in named sums: SymPy never sees the data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import sympy as sp

from engine.symbolic.algebra.em_map import solutions
from engine.symbolic.algebra.factors import is_rational
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.mstep import Maximisation, closed_form, linked
from engine.symbolic.numeric.latent import active_rows
from engine.symbolic.numeric.program import Data
from engine.symbolic.statements.collecting import collect
from engine.symbolic.statements.model import StatementModel
from engine.symbolic.statements.roots import nearest, only_peak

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
    A closed update has a `block`, or else one unknown and its `peak`.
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
    peak: sp.Expr | None = None

    @property
    def solution(self) -> dict[sp.Symbol, sp.Expr]:
        """Each unknown's formula, if the update is in closed form."""
        if self.peak is not None:
            return {self.unknowns[0]: self.peak}
        return dict(solutions([self.block])) if self.block else {}

    @property
    def formulas(self) -> list[sp.Expr]:
        """The same in order, as they are computed."""
        return list(self.block.solution) if self.block else [nearest(self.peak, self.unknowns[0])]

    @cached_property
    def sums(self) -> list[sp.Symbol]:
        return sorted({symbol for own in self.summands.values() for symbol in own}, key=str)

    @property
    def held(self) -> set[sp.Symbol]:
        """What the update depends on, besides its sums."""
        summands = (value for own in self.summands.values() for value in own.values())
        found = sp.Tuple(*summands, *self.solution.values()).free_symbols
        return found if self.summands else sp.Tuple(*self.terms.values()).free_symbols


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
        self._symbols = {term: term.free_symbols for _, term in self.terms}
        self._places = defaultdict(list)
        for place, configuration in enumerate(model.configurations):
            for number in (*configuration.terms, *configuration.moves):
                self._places[number].append(place)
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
        own = defaultdict(list)
        for number, term in self.terms:
            if not self._symbols[term].isdisjoint(unknowns):
                own[number].append(term)
        return {number: sp.Add(*terms) for number, terms in own.items()}

    def _numerical(self, unknowns: Symbols, in_sums: bool = True) -> Phase:
        return (in_sums and self._in_sums(unknowns)) or Phase(unknowns, self.own(unknowns))

    def _solved(self, block: Symbols) -> list[Phase]:
        """All at once; or first the parameters in which Q is quadratic, then each of the others.

        Those with no closed form are found together. So is any whose closed form holds one of
        them, since conditional steps between the two would be slow.
        """
        if whole := self._closed(block):
            return [whole]
        intervals, joints = self.model.region.intervals, self.model.region.joint
        untied = [s for s in block if not any(joint.has(s) for joint in joints)]
        linear = free = tuple(s for s in untied if all(end.is_infinite for end in intervals[s]))
        if free and not self._is_quadratic(free):
            linear = ()
            for symbol in free:
                linear += (symbol,) * self._is_quadratic((*linear, symbol))
        found = [
            self._closed(group) or self._linear(group) for group in linked(linear, self._links)
        ]
        others = [
            self._closed((symbol,)) for symbol in untied if symbol not in linear and block[1:]
        ]
        phases = list(filter(None, found + others))
        if rest := set(block).difference(*(phase.unknowns for phase in phases)):
            phases = [p for p in phases if p.unknowns[0] in linear or not p.held & set(block)]
            rest = set(block).difference(*(phase.unknowns for phase in phases))
            phases += map(self._numerical, linked(sorted(rest, key=str), self._links))
        return [
            replace(phase, conditional=any(phase.held & set(s.unknowns) for s in phases[row + 1 :]))
            for row, phase in enumerate(phases)
        ]

    def _is_quadratic(self, unknowns: Symbols) -> bool:
        return all(_degree(value, unknowns) <= 2 for value in self.own(unknowns).values())

    def _linear(self, unknowns: Symbols) -> Phase | None:
        phase = self._in_sums(unknowns)
        return phase and replace(phase, method="linear")

    def _closed(self, unknowns: Symbols) -> Phase | None:
        region = self.model.region
        if unknowns[1:] and not any(joint.has(*unknowns) for joint in region.joint):
            return None  # Only probabilities with a sum of 1 have a closed form together.
        phase = self._in_sums(unknowns)
        found = phase and self._algebraic(phase)
        if found or unknowns[1:] or any(joint.has(*unknowns) for joint in region.joint):
            return found
        if not (phase := phase or self._in_sums(unknowns, together=True)):
            return None
        positive = [symbol for symbol, (low, _) in region.intervals.items() if low >= 0]
        peak = only_peak(
            phase.q, unknowns[0], [*positive, *(s for s in phase.sums if not s.is_real)]
        )
        return None if peak is None else replace(phase, method="closed", peak=peak)

    def _algebraic(self, phase: Phase) -> Phase | None:
        unknowns = phase.unknowns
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

    def _in_sums(self, unknowns: Symbols, together: bool = False) -> Phase | None:
        """The other parameters go into the sums, or stay outside `together` with these."""
        terms = self.own(unknowns)
        present = sp.Tuple(*terms.values()).free_symbols
        others = [s for s in self.model.parameters.free if s in present and s not in unknowns]
        varying = present.difference(others)
        # A positive factor that all the terms share, such as a precision, leaves the maximum be.
        factors = {
            term.as_independent(*varying, as_Add=False)[0].as_independent(*others, as_Add=False)[1]
            for value in terms.values()
            for term in sp.Add.make_args(value)
        }
        shared = factors.pop() if len(factors) == 1 and others else sp.S.One
        shared = shared if self.model.is_never_negative(shared) else sp.S.One
        found: dict[tuple[sp.Expr, ...], list[int]] = defaultdict(list)
        collected, q = defaultdict(list), []
        for number, value in terms.items():
            parted = sp.Add(*(term / shared for term in sp.Add.make_args(value)))
            parts = collect(parted, [*unknowns, *others * together])
            if parts is None:
                return None
            piece = self.pieces[number]
            for function, coefficient in parts.items():
                for size, summand in _summands(coefficient) if function.has(*unknowns) else ():
                    if isinstance(summand, sp.log) and self.model.is_never_negative(
                        -summand, True, piece
                    ):
                        size, summand = -size, -summand
                    collected[number].append(sp.Mul(shared, size, summand, function))
                    if piece.line is None and not piece.move:
                        q.append(size * summand * function)
                    else:
                        found[function * size, summand, piece.line, piece.move].append(number)
        if sp.Tuple(*q).has(*others) and not together:
            return None
        summands: dict[int, dict[sp.Symbol, sp.Expr]] = defaultdict(dict)
        sources: dict[sp.Symbol, list[int]] = {}
        for (function, summand, *_), numbers in found.items():
            symbol = self._sum(summand, numbers)
            q.append(symbol * function)
            for number in sources.setdefault(symbol, numbers):
                summands[number][symbol] = summand
        return Phase(
            unknowns,
            terms,
            summands=dict(summands),
            collected={number: sp.Add(*own) for number, own in collected.items()},
            q=sp.Add(*q),
            shared=shared,
        )

    def _sum(self, summand: sp.Expr, numbers: Sequence[int]) -> sp.Symbol:
        piece = self.pieces[numbers[0]]
        where = (place for number in numbers for place in self._places[number])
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


def _degree(value: sp.Expr, unknowns: Symbols) -> float:
    """As a polynomial in the unknowns, or infinity if it is none."""
    if value.is_Symbol or not value.has(*unknowns):
        return value in unknowns
    degrees = [_degree(part, unknowns) for part in value.args]
    if value.is_Pow and value.exp.is_Integer and value.exp > 0:
        return degrees[0] * int(value.exp)
    return max(degrees) if value.is_Add else sum(degrees) if value.is_Mul else np.inf


def _summands(coefficient: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """A number and what it multiplies. A difference such as trials - x is kept whole."""
    size, summand = coefficient.as_content_primitive()
    if summand.could_extract_minus_sign() and not (
        summand.is_Add and any(not term.could_extract_minus_sign() for term in summand.args)
    ):
        size, summand = -size, -summand
    if coefficient != 0:
        yield size, summand
