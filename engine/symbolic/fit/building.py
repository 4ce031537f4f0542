"""The part of a fit that needs SymPy, and so runs in the child process."""

from dataclasses import replace

import numpy as np

from engine.data.table import unused_name
from engine.symbolic.algebra import build as algebra
from engine.symbolic.fit import CategoryFit
from engine.symbolic.fit.rows import NamedVariable, RowFit
from engine.symbolic.results import Point
from engine.symbolic.spec import ModelSpec, StatementSpec, TableSpec, in_formulas
from engine.symbolic.statements.build import build


def model_fit(spec: ModelSpec, point: Point) -> RowFit | CategoryFit:
    if spec.cells:
        return _category_fit(spec, point)
    spec = spec if spec.statements else as_statements(spec)
    built = build(spec, True)
    model, names = built.model, spec.table.names
    headings = {in_formulas(name): name for name in names} | {name: name for name in names}
    return RowFit(
        built.numeric,
        np.array(point),
        tuple(
            NamedVariable(line.name, line.values, tuple(line.levels), bool(line.statement))
            for line in model.lines
        ),
        tuple(headings.get(name, name) for name in model.column_names),
        spec.table,
        model.columns.numbers,
        max(((line.level, line.per) for line in model.lines if line.per), default=(0, ""))[1],
    )


def _category_fit(spec: ModelSpec, point: Point) -> CategoryFit:
    """A category that was never seen has only its expected count."""
    cells = algebra.build(spec, True)
    model, problem, at = cells.model, cells.numeric.exact(), np.array(point)
    names = [model.names[count] for count in model.counts]
    fitted = dict(zip(names, problem.expected_data(at).counts * model.data.size, strict=True))
    observed = dict(zip(names, model.data.counts, strict=True))
    in_cell = dict(zip(cells.numeric.statistics, problem.e_step(at), strict=True))
    return CategoryFit(
        tuple(row.name for row in spec.observed),
        np.array([observed.get(row.name, np.nan) for row in spec.observed]),
        np.array([fitted.get(r.name, sum(in_cell[c] for c in r.cells)) for r in spec.observed]),
    )


def as_statements(mixture: ModelSpec) -> ModelSpec:
    data, taken = mixture.data, {row.name for row in mixture.parameters}
    z, value, count = (unused_name(name, taken) for name in ("component", "value", "count"))
    weights = ", ".join(row.weight for row in mixture.components)
    laws = tuple(row.distribution for row in mixture.components)
    lines = (StatementSpec(z, (f"Categorical([{weights}])",)), StatementSpec(value, laws, by=z))
    values = (*data.values, *(f">{end}" for end in data.right_censored))
    counts = (
        *(data.counts or ["1"] * len(data.values)),
        *(data.right_censored_counts or ["1"] * len(data.right_censored)),
    )
    return replace(
        ModelSpec(mixture.title, mixture.parameters),
        statements=lines if laws[1:] else (StatementSpec(value, laws),),
        table=TableSpec((value, count), (values, counts), count),
    )
