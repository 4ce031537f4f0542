"""A statement model's formulas as Python. The engine runs this text, and a script holds it."""

import builtins
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.functions import slope
from engine.symbolic.algebra.source import derivatives
from engine.symbolic.numeric import updates
from engine.symbolic.numeric.latent import Stage
from engine.symbolic.script.code import identifiers, wrapped
from engine.symbolic.statements.integrals import Integral
from engine.symbolic.statements.maximising import MStep, Phase
from engine.symbolic.statements.model import Piece, StatementModel
from engine.symbolic.statements.printing import Printer

OWN_WORDS = (*dir(builtins), *dir(updates), "t", "d", "u", "x", "sums")


class Generator:
    def __init__(
        self, model: StatementModel, m_step: MStep, sum_names: Mapping[sp.Symbol, str]
    ) -> None:
        self.model, self.m_step = model, m_step
        wanted = model.parameters.names | dict(zip(model.symbols, model.column_names, strict=True))
        wanted |= {line.symbol: line.name for line in model.numbers}
        self.names = identifiers({**wanted, **sum_names}, OWN_WORDS) | {X: "x"}
        self.sources = {s: f"t[{index}]" for index, s in enumerate(model.parameters.free)}
        self.sources |= {s: f"d[{index}]" for index, s in enumerate(model.symbols)}
        self.sources |= {line.symbol: f"u[{model.lines.index(line)}]" for line in model.numbers}
        self.functions: dict[str, str] = {}

    def function(
        self,
        purpose: str,
        results: Iterable[Any],
        takes: str = "t, d, u, x",
        sums: Sequence[sp.Symbol] = (),
    ) -> str:
        """The name of a function with those results; equal ones are written once."""
        values = list(map(sp.S, results))
        guarded = purpose not in ("solve", "arguments", "shape")
        printer = Printer(values, self.names, self.model.parameters.start, guarded)
        result = f"return [{', '.join(map(printer, values))}]"
        lines = [
            f"{self.names[s]} = {source}" for s, source in self.sources.items() if s in printer.uses
        ]
        lines += [f"[{', '.join(self.names[s] for s in sums)}] = sums"] * bool(sums)
        body = "\n".join(map(wrapped, [*lines, *printer.lines, result]))
        return self.functions.setdefault(
            f"({takes}):\n{body}", f"_{purpose}{len(self.functions) + 1}"
        )

    def _parts(self, purpose: str, results: Mapping[int, Mapping[int, sp.Expr]]) -> str:
        """From each term's results by their places."""
        parts = (
            f"({number}, {self.function(purpose, own.values())}, {list(own)})"
            for number, own in results.items()
            if own
        )
        return f"[{', '.join(parts)}]"

    def _update(self, phase: Phase) -> str:
        free, region, unknowns = self.model.parameters.free, self.model.region, phase.unknowns
        low, high = ([float(region.intervals[s][side]) for s in unknowns] for side in (0, 1))
        entries: list[Any] = [repr(phase.method), list(map(free.index, unknowns)), low, high]
        size = 1 + len(unknowns) * (len(unknowns) + 3) // 2
        if phase.method == "numerical" and not phase.summands:
            terms = {number: _taylor(value, unknowns) for number, value in phase.terms.items()}
            entries += [self._parts("slopes", terms), size]
        else:
            places = {symbol: place for place, symbol in enumerate(phase.sums)}
            summands = {
                n: {places[s]: v for s, v in own.items()} for n, own in phase.summands.items()
            }
            if phase.method == "closed":
                results = phase.formulas
            else:
                found = _taylor(phase.q, unknowns)
                results = [found.get(place, sp.S.Zero) for place in range(size)]
            if phase.method == "linear":
                results = [v.xreplace(dict.fromkeys(unknowns, sp.S.Zero)) for v in results[1:]]
            purpose = "slopes" if phase.method == "numerical" else "solve"
            solve = self.function(purpose, results, "t, sums", phase.sums)
            entries += [self._parts("summands", summands), len(places), solve]
        if phase.method == "numerical" and (rooms := region.constraints(unknowns)):
            walls = (v for room in rooms for v in (room, *(slope(room, s) for s in unknowns)))
            entries.append(f"walls={self.function('walls', walls, 't')}")
        return f"Update({', '.join(map(str, entries))})"

    def _term(self, piece: Piece, number: int, integrals: Sequence[Integral]) -> str:
        model = self.model
        if piece.line is None or piece.call is None:
            return f"Term({self.function('log_density', [piece.density])})"
        line, law, density = model.lines[piece.line], piece.call.law, piece.density
        if line.role == "leaf" and line.column is not None:
            # So that it serves for an interval too, even if the data have none.
            density = density.xreplace({model.symbols[line.column]: X})
        varying = (*model.parameters.free, *(other.symbol for other in model.numbers))
        base, density = density.as_independent(*varying, as_Add=True)
        entries = [
            self.function("log_density", [density]),
            piece.line,
            repr(piece.call.name),
            law.whole,
            self.function("arguments", piece.call.arguments),
            self.function("shape", [law.lowest, law.highest, law.mean, law.deviation]),
            self.function("base", [base]) if base else None,
        ]
        for stage, integral in enumerate(integrals):
            if number in integral.naturals:
                entries += [self.function("natural", integral.naturals[number]), stage]
        return f"Term({', '.join(map(str, entries))})"

    def source(self, integrals: Sequence[Integral]) -> str:
        model, free = self.model, self.model.parameters.free
        whole = {number: _taylor(value, free) for number, value in self.m_step.own(free).items()}
        gradient, hessian = (
            {
                n: {k - first: v for k, v in own.items() if first <= k < last}
                for n, own in whole.items()
            }
            for first, last in ((1, 1 + len(free)), (1 + len(free), 2 * (1 + len(free)) ** 2))
        )
        parts = [
            _listed("VARIABLES", map(repr, model.variables)),
            _listed("TERMS", (self._term(*pair, integrals) for pair in model.pieces.items())),
            _listed("CONFIGURATIONS", map(repr, model.configurations)),
            _listed("STAGES", (repr(Stage(each.lines, each.method)) for each in integrals)),
            wrapped(
                f"STRUCTURE = Structure(VARIABLES, TERMS, CONFIGURATIONS, STAGES, {model.priors})",
                0,
            ),
            _listed("UPDATES", map(self._update, self.m_step.phases)),
            wrapped(f"GRADIENT = {self._parts('gradient', gradient)}", 0),
            wrapped(f"HESSIAN = {self._parts('hessian', hessian)}", 0),
            f"ROOM = {self.function('room', model.region.constraints(free), 't')}",
        ]
        functions = [f"def {name}{body}" for body, name in self.functions.items()]
        return "\n\n\n".join([*functions, "\n".join(parts)]) + "\n"


def _taylor(value: sp.Expr, unknowns: Sequence[sp.Symbol]) -> dict[int, sp.Expr]:
    """It, its gradient, and its Hessian row by row from the diagonal: by place, unless 0."""
    size, symbols, found = len(unknowns), value.free_symbols, {0: value}
    own = [index for index, symbol in enumerate(unknowns) if symbol in symbols]
    for i in own:
        found[1 + i] = first = slope(value, unknowns[i])
        row = 1 + size + i * (2 * size - i - 1) // 2
        found |= {row + j: slope(first, unknowns[j]) for j in own if j >= i}
    return {place: part for place, part in found.items() if part != 0}


def _listed(name: str, items: Iterable[str]) -> str:
    return "\n".join([f"{name} = [", *(wrapped(f"{item},") for item in items), "]"])


def normal_equations(phase: Phase) -> tuple[list[list[sp.Expr]], list[sp.Expr]]:
    """The matrix and the vector of the linear equations that make a quadratic Q level."""
    gradient, hessian = derivatives(phase.q, phase.unknowns)
    size, origin = len(gradient), dict.fromkeys(phase.unknowns, sp.S.Zero)
    matrix = [[-entry for entry in hessian[row * size : (row + 1) * size]] for row in range(size)]
    return matrix, [slope.xreplace(origin) for slope in gradient]
