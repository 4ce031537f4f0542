"""Statements about the columns of a table, as one block. It computes in floats."""

from dataclasses import fields

import sympy as sp

from engine.symbolic.algebra.model import Model
from engine.symbolic.blocks.interface import LatentBlock
from engine.symbolic.spec import ModelSpec
from engine.symbolic.statements.build import BuiltStatements, build


class StatementBlock(BuiltStatements, LatentBlock):
    @property
    def statistics(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.sum_names)


def read_statements(spec: ModelSpec, closed_forms: bool) -> tuple[Model, StatementBlock]:
    built = build(spec, closed_forms)
    block = StatementBlock(*(getattr(built, field.name) for field in fields(built)))
    parameters = built.model.parameters
    model = Model(
        spec,
        {**parameters.names, **built.sum_names},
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
