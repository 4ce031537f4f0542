"""Statements about the columns of a table, as one block. It computes in floats."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import sympy as sp

from engine.em.problem import Numbers
from engine.symbolic.algebra.model import Model
from engine.symbolic.blocks import statement_script
from engine.symbolic.blocks.interface import Formulas, LatentBlock, Script
from engine.symbolic.spec import CheckKind, ModelSpec
from engine.symbolic.statements.build import BuiltStatements, build
from engine.symbolic.statements.generating import normal_equations
from engine.symbolic.statements.questions import RowTarget, row_names, row_targets

MOST_SOLVED = 3


class StatementBlock(BuiltStatements, LatentBlock):
    @property
    def statistics(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.sum_names)

    def named(self, kind: CheckKind) -> Iterator[tuple[str, sp.Expr]]:
        if kind == "e-step":
            yield from row_names(self.model)
        else:
            yield "n", sp.Rational(repr(float(self.numeric.data.size)))

    @cached_property
    def _row_targets(self) -> dict[str, RowTarget]:
        return row_targets(self)

    @property
    def targets(self) -> Mapping[str, sp.Expr | None]:
        return {name: target.formula for name, target in self._row_targets.items()}

    def rows(self, target: str, problem: Any, point: Numbers) -> list[tuple[Formulas, float]]:
        return list(self._row_targets[target].examples(self.model, problem, point))

    @property
    def own_m_steps(self) -> Mapping[sp.Symbol, Sequence[sp.Symbol]]:
        return {s: phase.sums for phase in self.m_step.phases if phase.sums for s in phase.unknowns}

    def solution(self, parameter: sp.Symbol) -> sp.Expr | None:
        phase = next(phase for phase in self.m_step.phases if parameter in phase.unknowns)
        if phase.method != "linear" or len(phase.unknowns) > MOST_SOLVED:
            return phase.solution.get(parameter)
        matrix, vector = map(sp.Matrix, normal_equations(phase))
        return (matrix.adjugate() * vector)[phase.unknowns.index(parameter)] / matrix.det()

    def expectations(self, problem: Any, point: Numbers) -> Sequence[Any]:
        phases = zip(self.m_step.phases, problem.stepped(point)[1], strict=True)
        found = {
            s: value for phase, sums in phases for s, value in zip(phase.sums, sums, strict=False)
        }
        return [found[symbol] for symbol in self.statistics]

    def own_script(self) -> Script:
        return statement_script.script(self)

    @cached_property
    def can_collapse(self) -> bool:
        """A component must have a place and a spread of its own, with nothing to hold them."""
        model = self.model
        held = {s for value, _ in model.parameters.priors for s in value.free_symbols}
        held |= {
            s
            for s, ends in model.parameters.limits.items()
            if any(e.is_finite and e != 0 for e in ends)
        }
        hidden = any(
            line.role == "finite" and line.column is None and not line.per for line in model.lines
        )
        for index, line in enumerate(model.lines):
            if (
                hidden
                and line.role == "leaf"
                and line.column is not None
                and (model.sheet.low == model.sheet.high)[line.column].any()
            ):
                laws = [
                    p.call.law
                    for p in model.pieces
                    if p.line == index and p.call and not p.call.law.whole
                ]
                for law in laws if len(set(laws)) > 1 else ():
                    others = sp.Tuple(
                        *(other.deviation for other in laws if other != law)
                    ).free_symbols
                    own = (law.deviation.free_symbols & set(model.parameters.free)) - others - held
                    if own and (law.mean / law.deviation).has(*model.parameters.free):
                        return True
        return False


def read_statements(spec: ModelSpec, closed_forms: bool) -> tuple[Model, StatementBlock]:
    built = build(spec, closed_forms)
    block = StatementBlock(*(getattr(built, field.name) for field in fields(built)))
    parameters = built.model.parameters
    columns = dict(zip(built.model.symbols, built.model.column_names, strict=True))
    model = Model(
        spec,
        {**parameters.names, **built.sum_names, **columns},
        parameters.free,
        parameters.start,
        built.model.region,
        block.statistics,
        logs=(),
        rest=sp.S.Zero,
        data=built.numeric.data,
        blocks=(block,),
        has_prior=bool(built.model.priors),
    )
    return model, block
