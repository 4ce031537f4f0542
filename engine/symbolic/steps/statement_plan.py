"""What `jobs` asks of a model written as statements. `plan` serves the other two kinds."""

from collections.abc import Callable, Iterator

import numpy as np

from engine.numerals import plain
from engine.symbolic.model_file import table_text
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.results import Derivation, Point, Step, Supremum, Verdict
from engine.symbolic.spec import CheckSpec, ModelSpec, Place, TableSpec
from engine.symbolic.statements.build import build
from engine.symbolic.steps import statement_algorithm as algorithm
from engine.symbolic.steps import statement_checks as checks
from engine.symbolic.steps import statement_results as results
from engine.symbolic.steps.statement_work import StatementWork
from engine.symbolic.steps.work import bare, taking

STEPS: dict[str, tuple[str, Callable[[StatementWork], Step]]] = {
    "model": ("The model", algorithm.model_step),
    "range": ("Valid range", algorithm.range_step),
    "complete": ("Complete data", algorithm.complete_step),
    "conditional": ("Conditional distribution", algorithm.conditional_step),
    "e-step": ("E-step", algorithm.e_step),
    "q": ("The function Q", algorithm.q_step),
    "m-step": ("M-step", algorithm.m_step_step),
    "iterations": ("The first iterations", results.iterations_step),
    "limit": ("Limit and rate", results.limit_step),
    "bits": ("Bits and iterations", results.bits_step),
    "estimate": ("Estimate", results.estimate_step),
    "information": ("Information and standard errors", results.information_step),
    "checks": ("Formulas checked", checks.checks_step),
}


def numeric_model(spec: ModelSpec, closed_forms: bool = True) -> NumericModel:
    return build(spec, closed_forms).numeric


def outline(spec: ModelSpec, closed_forms: bool, bits: int, digits: int) -> tuple[bool, Derivation]:
    built = build(spec, closed_forms)
    names = tuple(built.model.parameters.entries)
    return closed_forms, bare(spec, names, STEPS, checks.check_targets(built), bits, digits)


def work_through(spec: ModelSpec, closed_forms: bool, so_far: Derivation) -> Iterator[Derivation]:
    return taking(STEPS, StatementWork(build(spec, closed_forms), so_far), so_far)


def supremum(spec: ModelSpec, closed_forms: bool) -> Supremum:
    return results.supremum(StatementWork(build(spec, closed_forms), Derivation(spec.title)))


def check_formula(spec: ModelSpec, closed_forms: bool, check: CheckSpec) -> Verdict:
    return checks.verdict(build(spec, closed_forms), check, Place("checks"))


@np.errstate(all="ignore")
def hidden_values(spec: ModelSpec, closed_forms: bool, point: Point) -> str:
    """Each finite variable's chances, and the mean of any other that is not seen exactly."""
    built = build(spec, closed_forms)
    model, problem = built.model, built.numeric.problem()
    columns = {"row": model.columns.numbers + 1.0}
    for index, line in enumerate(model.lines):
        if line.role == "finite" and model.is_unseen(line):
            for value in line.values:
                chosen = [own.values[index] == value for own in model.configurations]
                columns[f"P({line.name} = {value})"] = chosen @ problem.chances(np.array(point))
        elif model.is_unseen(line):
            columns[f"Expected {line.name}"] = problem.means(np.array(point), index)
    cells = (
        tuple("" if np.isnan(v) else plain(v, 10) for v in values.tolist())
        for values in columns.values()
    )
    return table_text(TableSpec(tuple(columns), tuple(cells)))
