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
from engine.symbolic.statements.generating import Generator
from engine.symbolic.statements.integrals import Integral, integrals
from engine.symbolic.statements.maximising import MStep, Sum
from engine.symbolic.statements.model import StatementModel

MOST_SHOWN_SUMS = 12


@dataclass(frozen=True, eq=False)
class BuiltStatements:
    model: StatementModel
    integrals: tuple[Integral, ...]
    m_step: MStep
    sum_names: Mapping[sp.Symbol, str]
    numeric: StatementProgram


@lru_cache(maxsize=2)
def build(spec: ModelSpec, closed_forms: bool) -> BuiltStatements:
    if spec.cells or spec.observed or spec.components:
        raise ModelError("a model with [model] has no [cells] or [[components]].", Place("file"))
    if spec.checks:
        check_rows("checks", len(spec.checks))
    model = StatementModel(spec)
    hidden = integrals(model)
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
        has_prior=bool(model.priors),
        title=spec.title,
        parameters=tuple(parameters.names.values()),
        start=tuple(map(as_fraction, parameters.start.values())),
        low=low,
        high=high,
        inside=tuple(map(as_fraction, region.inside.values())),
        statistics=tuple(names[symbol] for symbol in shown),
        data=Data(model.sheet.weights),
        source=Generator(model, m_step, names).source(hidden),
        sheet=model.sheet,
        truncation=model.truncation,
        maximises_at_once=not any(phase.conditional for phase in m_step.phases),
        shown=tuple(places[symbol] for symbol in shown),
        entry_names=tuple(parameters.entries),
        entry_matrix=parameters.report(),
    )
    _check_start(model, numeric.problem())
    return BuiltStatements(model, hidden, m_step, names, numeric)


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
        if (
            key.move
            and key.summand == 1
            and len(key.configurations) * len(model.chain.values if model.chain else ())
            == len(model.configurations)
        ):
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
                (
                    key.summand.xreplace(neutral),
                    key.line,
                    key.move and key.move[0],
                    others,
                    k is None,
                ),
                len(own) + 1,
            )
            name = f"{letter}{number}" + f"_{k}" * (k is not None)
        while name in taken:
            name += "_"
        taken.add(name)
        names[symbol] = name
    return names


@np.errstate(all="ignore")
def _check_start(model: StatementModel, problem: StatementProblem) -> None:
    columns, expect = model.columns, problem.by_row(problem.start)
    real = len(columns.numbers)
    for row in expect.layout.impossible_rows()[:1]:
        if row < real:
            number, names = int(columns.numbers[row]), columns.cells.keys() & model.column_names
            cells = (
                f"{n} = {shortened(columns.cells[n][number], 20)}"
                for n in model.column_names
                if n in names
            )
            cause = f"the model cannot give this row, with {shortened(', '.join(cells), 200)}."
            raise ModelError(cause, Place("data", number))
    if np.isfinite(problem.log_likelihood(problem.start)):
        return
    faulty, groups = ~np.isfinite(expect(problem.start[None]).units).ravel(), model.sheet.groups
    rows = np.flatnonzero((faulty if groups is None else faulty[groups[0]])[:real])
    where = f"row {columns.numbers[rows[0]] + 1:,} of the data is" if len(rows) else "the data are"
    raise ModelError(
        f"at this start {where} impossible, or an argument is out of its range; EM cannot "
        "take a step.",
        Place("parameters", 0, "start", model.spec.parameters[0].name),
    )
