"""A statement model's formulas as Python. The engine runs this text, and a script holds it."""

import builtins
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.generate import derivatives
from engine.symbolic.algebra.text import TextPrinter
from engine.symbolic.numeric import updates
from engine.symbolic.script.code import identifiers, wrapped
from engine.symbolic.statements.lines import U
from engine.symbolic.statements.maximising import MStep, Phase
from engine.symbolic.statements.model import StatementModel

OWN_WORDS = (*dir(builtins), *dir(updates), "t", "d", "u", "x", "sums", "falling_root")


class _Printer(TextPrinter):
    def _print_Mul(self, value: sp.Expr) -> str:
        """A logarithm or a reciprocal may be infinite where its weight is 0."""
        risky = [f for f in value.args if isinstance(f, sp.log) or (f.is_Pow and f.exp.is_negative)]
        risky = [factor for factor in risky if factor.free_symbols]
        weight = sp.Mul(*(factor for factor in value.args if factor not in risky))
        if (
            not risky
            or not weight.free_symbols
            or any(f.is_Pow and not f.exp.is_Integer for f in risky)
        ):
            return str(super()._print_Mul(value))
        return f"times({self._print(weight)}, {self._print(sp.Mul(*risky))})"

    def _print_Infinity(self, value: sp.Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, value: sp.Expr) -> str:
        return "-inf"

    def _print_Exp1(self, value: sp.Expr) -> str:
        return "exp(1)"

    def _print_Rational(self, value: sp.Rational) -> str:
        return str(value) if max(abs(value.p), value.q) < 10**9 else repr(float(value))

    _print_Integer = _print_Rational


class Generator:
    def __init__(
        self, model: StatementModel, m_step: MStep, sum_names: Mapping[sp.Symbol, str]
    ) -> None:
        self.model, self.m_step = model, m_step
        wanted = model.parameters.names | dict(zip(model.symbols, model.column_names, strict=True))
        self.names = identifiers({**wanted, **sum_names}, OWN_WORDS) | {U: "u", X: "x"}
        self.printer = _Printer(self.names, ordered=False)
        self.sources = {s: f"t[{index}]" for index, s in enumerate(model.parameters.free)}
        self.sources |= {s: f"d[{index}]" for index, s in enumerate(model.symbols)}
        self.functions: dict[str, str] = {}

    def _code(self, value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self._code, value))}]"
        return str(self.printer.doprint(sp.S(value)))

    def function(
        self, purpose: str, result: Any, takes: str = "t, d, u, x", sums: Sequence[sp.Symbol] = ()
    ) -> str:
        """The name of a function with that result; equal ones are written once."""
        used = sp.Tuple(*sp.flatten(result)).free_symbols
        lines = [f"{self.names[s]} = {source}" for s, source in self.sources.items() if s in used]
        lines += [f"[{', '.join(self.names[s] for s in sums)}] = sums"] * bool(sums)
        body = "\n".join(map(wrapped, [*lines, f"return {self._code(result)}"]))
        return self.functions.setdefault(
            f"({takes}):\n{body}", f"_{purpose}{len(self.functions) + 1}"
        )

    def _slopes(
        self, terms: Mapping[int, sp.Expr], unknowns: Sequence[sp.Symbol], second: bool
    ) -> str:
        """The parts that add up Q's gradient, and after it the Hessian row by row."""
        parts, size = [], len(unknowns)
        for number, value in terms.items():
            own = [index for index, symbol in enumerate(unknowns) if value.has(symbol)]
            symbols = [unknowns[index] for index in own]
            gradient, hessian = derivatives(value, symbols)
            places = own + [size + i * size + j for i in own for j in own] * second
            parts.append(
                f"({number}, {self.function('slopes', gradient + hessian * second)}, {places})"
            )
        return f"[{', '.join(parts)}]"

    def _update(self, phase: Phase) -> str:
        free, region = self.model.parameters.free, self.model.region
        low, high = ([float(region.intervals[s][side]) for s in phase.unknowns] for side in (0, 1))
        head = f"Update({phase.method!r}, {list(map(free.index, phase.unknowns))}, {low}, {high}"
        if phase.method == "numerical":
            parts = (
                f"({n}, {self.function('q', [value])}, [0])" for n, value in phase.terms.items()
            )
            rooms = region.constraints(phase.unknowns) or [sp.S.One]
            normals, bends = zip(
                *(derivatives(room, phase.unknowns) for room in rooms), strict=True
            )
            walls = self.function("walls", [rooms, normals, bends], "t")
            slopes = self._slopes(phase.terms, phase.unknowns, True)
            return f"{head}, [{', '.join(parts)}], slopes={slopes}, walls={walls})"
        sums = phase.sums
        parts = (
            f"({n}, {self.function('summands', list(own.values()))}, {list(map(sums.index, own))})"
            for n, own in phase.summands.items()
        )
        result = phase.block.solution if phase.block else normal_equations(phase)
        solve = self.function("solve", result, "sums", sums)
        return f"{head}, [{', '.join(parts)}], {len(sums)}, {solve})"

    def source(self, hidden: str, naturals: Mapping[int, tuple[sp.Expr, sp.Expr]]) -> str:
        model, free, terms = self.model, self.model.parameters.free, []
        for piece, number in model.pieces.items():
            base, density = sp.S.Zero, piece.density
            if piece.line is not None and not density.has(X) and not model.lines[piece.line].per:
                base, density = density.as_independent(*free, U, as_Add=True)
            entries = [self.function("log_density", [density])]
            if piece.line is not None and piece.call:
                law = piece.call.law
                entries += [str(piece.line), repr(piece.call.name), str(law.whole)]
                entries.append(self.function("arguments", piece.call.arguments))
                entries.append(
                    self.function("shape", [law.lowest, law.highest, law.mean, law.deviation])
                )
                entries += (
                    [self.function("natural", naturals[number])] if number in naturals else []
                )
                entries += [f"base={self.function('base', [base])}"] if base else []
            terms.append(f"Term({', '.join(entries)})")
        whole = self.m_step.own(free)
        parts = [
            _listed("VARIABLES", map(repr, model.variables)),
            _listed("TERMS", terms),
            _listed("CONFIGURATIONS", map(repr, model.configurations)),
            wrapped(
                f"STRUCTURE = Structure(VARIABLES, TERMS, CONFIGURATIONS, {hidden!r}, "
                f"{model.moves}, {model.priors})",
                0,
            ),
            _listed("UPDATES", map(self._update, self.m_step.phases)),
            wrapped(f"SLOPES = {self._slopes(whole, free, True)}", 0),
            f"ROOM = {self.function('room', model.region.constraints(free), 't')}",
        ]
        functions = [f"def {name}{body}" for body, name in self.functions.items()]
        return "\n\n\n".join([*functions, "\n".join(parts)]) + "\n"


def _listed(name: str, items: Iterable[str]) -> str:
    return "\n".join([f"{name} = [", *(wrapped(f"{item},") for item in items), "]"])


def normal_equations(phase: Phase) -> tuple[list[list[sp.Expr]], list[sp.Expr]]:
    """The matrix and the vector of the linear equations that make a quadratic Q level."""
    gradient, hessian = derivatives(phase.q, phase.unknowns)
    size, origin = len(gradient), dict.fromkeys(phase.unknowns, sp.S.Zero)
    matrix = [[-entry for entry in hessian[row * size : (row + 1) * size]] for row in range(size)]
    return matrix, [slope.xreplace(origin) for slope in gradient]
