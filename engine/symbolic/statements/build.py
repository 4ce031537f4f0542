"""From statements as typed to their symbolic and numerical forms."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra.checking import check_rows
from engine.symbolic.algebra.region import as_fraction
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.statements import StatementProblem, StatementProgram
from engine.symbolic.spec import ModelError, ModelSpec, Place
from engine.symbolic.statements.collecting import CONJUGATE, Integral, integration
from engine.symbolic.statements.generating import Generator
from engine.symbolic.statements.maximising import MStep, Sum
from engine.symbolic.statements.model import StatementModel

MOST_SHOWN_SUMS = 12


@dataclass(frozen=True, eq=False)
class BuiltStatements:
    """`hidden` and `naturals` say how the hidden number is integrated out; see `integration`."""

    model: StatementModel
    hidden: str
    naturals: Mapping[int, tuple[sp.Expr, sp.Expr]]
    m_step: MStep
    sum_names: Mapping[sp.Symbol, str]
    numeric: StatementProgram

    @property
    def integrals(self) -> tuple[Integral, ...]:
        lines = tuple(map(self.model.lines.index, self.model.numbers))
        if self.naturals:
            return (Integral(lines, self.hidden, CONJUGATE[self.hidden], self.naturals),)
        return (Integral(lines, "quadrature"),) * len(lines)


@lru_cache(maxsize=2)
def build(spec: ModelSpec, closed_forms: bool) -> BuiltStatements:
    if spec.cells or spec.observed or spec.components:
        raise ModelError("a model with [model] has no [cells] or [[components]].", Place("file"))
    if spec.checks:
        check_rows("checks", len(spec.checks))
    model = StatementModel(spec)
    hidden, naturals = integration(model)
    m_step, parameters, region = MStep(model, closed_forms), model.parameters, model.region
    names = _sum_names(model, m_step)
    places = {
        symbol: (row, phase.sums.index(symbol))
        for row, phase in enumerate(m_step.phases)
        for symbol in phase.sums
    }
    shown = list(places)[:MOST_SHOWN_SUMS]
    low, high = (
        tuple(as_fraction(end) if end.is_finite else None for end in ends)
        for ends in zip(*region.intervals.values(), strict=True)
    )
    numeric = StatementProgram(
        kind="statements",
        title=spec.title,
        parameters=tuple(parameters.names.values()),
        start=tuple(map(as_fraction, parameters.start.values())),
        low=low,
        high=high,
        inside=tuple(map(as_fraction, region.inside.values())),
        statistics=tuple(names[symbol] for symbol in shown),
        data=Data(model.sheet.weights),
        blocks=(),
        rational=False,
        source=Generator(model, m_step, names).source(hidden, naturals),
        sheet=model.sheet,
        shown=tuple(places[symbol] for symbol in shown),
        entry_names=tuple(parameters.entries),
        entry_matrix=parameters.report(),
    )
    _check_start(model, numeric.problem())
    return BuiltStatements(model, hidden, naturals, m_step, names, numeric)


def principal(model: StatementModel) -> int | None:
    """The finite variable whose values number the components: the first hidden one, if any."""
    finite = [index for index, line in enumerate(model.lines) if line.role == "finite"]
    return min(finite, key=lambda index: model.lines[index].column is not None, default=None)


def component_of(model: StatementModel, key: Sum) -> int | None:
    """The principal variable's value, if the sum is over one."""
    index = principal(model)
    values = {
        model.configurations[c].values[index] for c in key.configurations if index is not None
    }
    return values.pop() if len(values) == 1 else None


def _sum_names(model: StatementModel, m_step: MStep) -> dict[sp.Symbol, str]:
    """N counts and S adds up. Sums that differ only in their component share a number."""
    names, forms = {}, {}  # type: ignore[var-annotated]
    taken, index = {*model.parameters.values, *model.column_names}, principal(model)
    for key, symbol in m_step.sums.items():
        k = component_of(model, key)
        if key.move:
            name = f"M{key.move[0]}_{key.move[1]}"
        else:
            neutral = {
                s: sp.Symbol(n.replace(f"[{k}]", "[j]", 1))
                for s, n in model.parameters.names.items()
            }
            others = frozenset(
                tuple(
                    v for i, v in model.configurations[c].values.items() if i != index or k is None
                )
                for c in key.configurations
            )
            letter = "N" if key.summand == 1 else "S"
            own = forms.setdefault(letter, {})
            number = own.setdefault(
                (key.summand.xreplace(neutral), key.line, others, k is None), len(own) + 1
            )
            name = f"{letter}{number}" + f"_{k}" * (k is not None)
        while name in taken:
            name += "_"
        names[symbol] = name
    return names


@np.errstate(all="ignore")
def _check_start(model: StatementModel, problem: StatementProblem) -> None:
    expect, columns = problem.expect, model.columns
    real = len(columns.numbers)
    for row in np.flatnonzero(np.max(expect.masks, 0)[:real] < 0)[:1]:
        number = int(columns.numbers[row])
        cells = (f"{n} = {shortened(columns.cells[n][number], 20)}" for n in model.column_names)
        cause = f"the model cannot give this row, with {shortened(', '.join(cells), 200)}."
        raise ModelError(cause, Place("data", number))
    if np.isfinite(problem.log_likelihood(problem.start)):
        return
    faulty = ~np.isfinite(getattr(expect, "marginals", np.zeros(0))[:real])
    rows = np.flatnonzero(faulty if expect.groups is None else faulty[expect.groups])
    where = f"row {columns.numbers[rows[0]] + 1:,} of the data is" if len(rows) else "the data are"
    raise ModelError(
        f"at this start {where} impossible, or an argument is out of its range; EM cannot "
        "take a step.",
        Place("parameters", 0, "start", model.spec.parameters[0].name),
    )
