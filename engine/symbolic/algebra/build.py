"""From a model as typed to its symbolic and numerical forms."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp

from engine.symbolic.algebra.checking import check_rows
from engine.symbolic.algebra.factors import degree
from engine.symbolic.algebra.functions import falling_root
from engine.symbolic.algebra.generate import generate, has_rational_shares
from engine.symbolic.algebra.model import CellModel, MixtureModel, Model
from engine.symbolic.algebra.mstep import Maximisation, maximisations
from engine.symbolic.algebra.read_cells import read_cells
from engine.symbolic.algebra.read_mixture import read_mixture
from engine.symbolic.algebra.region import as_fraction
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.program import ParameterBlock
from engine.symbolic.spec import DataSpec, ModelError, ModelSpec, Place


@dataclass(frozen=True)
class Built:
    model: Model
    blocks: tuple[Maximisation, ...]
    numeric: NumericModel


def read(spec: ModelSpec) -> Model:
    has_cells = bool(spec.cells or spec.observed)
    if has_cells == bool(spec.components or spec.data != DataSpec()):
        cause = "a model has either [cells] and [observed], or [[components]] and [data]."
        raise ModelError(cause, Place("file"))
    if spec.checks:
        check_rows("checks", len(spec.checks))
    return read_cells(spec) if has_cells else read_mixture(spec)


@lru_cache(maxsize=4)
def build(spec: ModelSpec, closed_forms: bool) -> Built:
    """Without `closed_forms` every M-step is numerical, which needs no algebra that could hang."""
    model = read(spec)
    blocks = maximisations(model, closed_forms)
    numeric = _numeric(model, blocks)
    problem = numeric.problem()
    if not np.isfinite(problem.e_step(problem.start)).all():
        raise ModelError(
            "at this start some of the data are impossible, so EM cannot take a step; "
            "move it off the boundary.",
            _start_on_boundary(model),
        )
    return Built(model, blocks, numeric)


def numeric_model(spec: ModelSpec, closed_forms: bool = True) -> NumericModel:
    return build(spec, closed_forms).numeric


def _start_on_boundary(model: Model) -> Place:
    tight = [c for c in model.region.constraints(model.parameters) if c.xreplace(model.start) == 0]
    row = next((row for row, s in enumerate(model.parameters) if any(c.has(s) for c in tight)), 0)
    return Place("parameters", row, "start", model.spec.parameters[row].name)


def _numeric(model: Model, blocks: tuple[Maximisation, ...]) -> NumericModel:
    region, parameters = model.region, model.parameters
    low, high = (
        tuple(as_fraction(end) if end.is_finite else None for end in ends)
        for ends in zip(*region.intervals.values(), strict=True)
    )
    cells = model if isinstance(model, CellModel) else None
    mixture = model if isinstance(model, MixtureModel) else None
    return NumericModel(
        kind="cells" if cells else "mixture",
        title=model.spec.title,
        parameters=tuple(model.names[symbol] for symbol in parameters),
        start=tuple(map(as_fraction, model.start.values())),
        low=low,
        high=high,
        inside=tuple(map(as_fraction, region.inside.values())),
        statistics=tuple(model.names[symbol] for symbol in model.statistics),
        data=model.data,
        blocks=tuple(
            ParameterBlock(
                tuple(map(parameters.index, block.parameters)),
                block.method,
                curved=any(degree(c) > 1 for c in region.joint if c.has(*block.parameters)),
            )
            for block in blocks
        ),
        rational=all(map(is_rational, blocks)) and (not mixture or _has_rational_e_step(mixture)),
        source=generate(model, blocks),
        categories=tuple(category.name for category in model.spec.observed),
        category_of_cell=tuple(
            list(cells.counts).index(cells.count_of[cell]) for cell in cells.cells
        )
        if cells
        else (),
        summands=mixture.summands if mixture else (),
        supports=tuple(c.distribution.support for c in mixture.components) if mixture else (),
        locations=tuple(map(parameters.index, mixture.locations)) if mixture else (),
    )


def is_rational(block: Maximisation) -> bool:
    solution = sp.Tuple(*block.solution)
    whole_powers = all(power.exp.is_Integer for power in solution.atoms(sp.Pow))
    return bool(block.solution) and whole_powers and not solution.has(falling_root)


def _has_rational_e_step(model: MixtureModel) -> bool:
    if len(model.components) > 1:
        return has_rational_shares(model)
    return not model.is_censored or not model.components[0].distribution.tail_mean.has(sp.Function)
