"""From a model as typed to its symbolic and numerical forms."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp

from engine.symbolic.algebra.checking import check_rows
from engine.symbolic.algebra.factors import degree
from engine.symbolic.algebra.functions import falling_root
from engine.symbolic.algebra.generate import generate
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.mstep import Maximisation, maximisations
from engine.symbolic.algebra.region import as_fraction
from engine.symbolic.blocks.read_cells import read_cells
from engine.symbolic.blocks.read_components import read_components
from engine.symbolic.blocks.statements import read_statements
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.program import ParameterBlock
from engine.symbolic.spec import DataSpec, ModelError, ModelSpec, Place


@dataclass(frozen=True)
class Built:
    model: Model
    maximisations: tuple[Maximisation, ...]
    numeric: NumericModel


@lru_cache(maxsize=4)
def build(spec: ModelSpec, closed_forms: bool) -> Built:
    """Without `closed_forms` every M-step is numerical, which needs no algebra that could hang."""
    if spec.statements:
        model, block = read_statements(spec, closed_forms)
        return Built(model, (), block.numeric)
    has_cells = bool(spec.cells or spec.observed)
    if has_cells == bool(spec.components or spec.data != DataSpec()):
        cause = "a model has either [cells] and [observed], or [[components]] and [data]."
        raise ModelError(cause, Place("file"))
    if spec.checks:
        check_rows("checks", len(spec.checks))
    model = read_cells(spec) if has_cells else read_components(spec)
    found = maximisations(model, closed_forms)
    numeric = _numeric(model, found)
    problem = numeric.problem()
    if not np.isfinite(problem.e_step(problem.start)).all():
        raise ModelError(
            "at this start some of the data are impossible, so EM cannot take a step; "
            "move it off the boundary.",
            _start_on_boundary(model),
        )
    return Built(model, found, numeric)


def numeric_model(spec: ModelSpec, closed_forms: bool = True) -> NumericModel:
    return build(spec, closed_forms).numeric


def _start_on_boundary(model: Model) -> Place:
    tight = [c for c in model.region.constraints(model.parameters) if c.xreplace(model.start) == 0]
    row = next((row for row, s in enumerate(model.parameters) if any(c.has(s) for c in tight)), 0)
    return Place("parameters", row, "start", model.spec.parameters[row].name)


def _numeric(model: Model, found: tuple[Maximisation, ...]) -> NumericModel:
    region, parameters = model.region, model.parameters
    low, high = (
        tuple(as_fraction(end) if end.is_finite else None for end in ends)
        for ends in zip(*region.intervals.values(), strict=True)
    )
    return NumericModel(
        title=model.spec.title,
        parameters=tuple(model.names[symbol] for symbol in parameters),
        start=tuple(map(as_fraction, model.start.values())),
        low=low,
        high=high,
        inside=tuple(map(as_fraction, region.inside.values())),
        statistics=tuple(model.names[symbol] for symbol in model.statistics),
        data=model.data,
        maximisations=tuple(
            ParameterBlock(
                tuple(map(parameters.index, block.parameters)),
                block.method,
                curved=any(degree(c) > 1 for c in region.joint if c.has(*block.parameters)),
            )
            for block in found
        ),
        rational=all(map(is_rational, found)) and all(block.is_rational for block in model.exact),
        source=generate(model, found),
        blocks=tuple(block.compiled() for block in model.exact),
        locations=tuple(parameters.index(s) for block in model.exact for s in block.locations),
    )


def is_rational(block: Maximisation) -> bool:
    solution = sp.Tuple(*block.solution)
    whole_powers = all(power.exp.is_Integer for power in solution.atoms(sp.Pow))
    return bool(block.solution) and whole_powers and not solution.has(falling_root)
