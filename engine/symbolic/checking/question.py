"""What can be checked, and a typed formula beside the derived one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra.build import Built
from engine.symbolic.algebra.checking import is_name
from engine.symbolic.algebra.em_map import solutions
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.parser import parse_function, suggestion
from engine.symbolic.blocks.interface import Case
from engine.symbolic.results import CheckTarget
from engine.symbolic.spec import CheckKind, CheckSpec, ModelError, Place


@dataclass(frozen=True)
class Question:
    """`derived` may hold the E-step's results, and is None where the step is numerical.
    `row` is the place of the parameter that is asked about.

    A formula in one value x has `cases`: in the model's own data, then in any.
    """

    built: Built
    check: CheckSpec
    row: int
    typed: sp.Expr
    derived: sp.Expr | None
    own_cases: Sequence[Case] = ()
    cases: Sequence[Case] = ()


def check_targets(built: Built) -> tuple[CheckTarget, ...]:
    model, kinds = built.model, get_args(CheckKind)
    names = {kind: _names(model, kind) for kind in kinds}
    # Of the many sums that statements can have, an M-step is offered only its own.
    own = {model.names[s]: set(sums) for b in model.blocks for s, sums in b.own_m_steps.items()}
    return tuple(
        CheckTarget(
            kind,
            target,
            tuple(
                n
                for n, v in names[kind].items()
                if v.free_symbols <= own.get(target, v.free_symbols)
            ),
        )
        for kind in kinds
        for target in _targets(built, kind)
    )


def _targets(built: Built, kind: CheckKind) -> list[str]:
    model = built.model
    if kind == "e-step":
        return [target for block in model.blocks for target in block.targets]
    if kind == "update" and not (model.is_exact and built.numeric.problem().affords_precision):
        return []
    solved = {s for each in built.maximisations for s in each.parameters}
    solved |= {s for block in model.blocks for s in block.own_m_steps}
    return [model.names[symbol] for symbol in model.parameters if symbol in solved]


def _names(model: Model, kind: CheckKind) -> dict[str, sp.Expr]:
    """What a formula may use. Of two things with one name, the one that the step is about wins."""
    own = model.statistics if kind == "m-step" else model.parameters
    named = [(model.names[symbol], symbol) for symbol in own]
    named += [pair for block in model.blocks for pair in block.named(kind)]
    named += [("n", total) for total in model.totals[kind != "m-step" :]]
    names: dict[str, sp.Expr] = {}
    for name, value in named:
        if is_name(name):
            names.setdefault(name, value)
    return names


def question(built: Built, check: CheckSpec, place: Place) -> Question:
    model, targets = built.model, _targets(built, check.kind)
    if check.target not in targets:
        hint = suggestion(check.target, targets) if targets else "this model offers none."
        cause = f"there is no {check.kind} for '{shortened(check.target)}'; {hint}"
        raise ModelError(cause, replace(place, field="target"))
    typed = parse_function(
        check.formula, _names(model, check.kind), replace(place, field="formula")
    )
    if check.kind != "e-step":
        row = built.numeric.parameters.index(check.target)
        symbol = model.parameters[row]
        own = (block.solution(symbol) for block in model.blocks if symbol in block.own_m_steps)
        return Question(
            built, check, row, typed, next(own, solutions(built.maximisations).get(symbol))
        )
    block = next(block for block in model.blocks if check.target in block.targets)
    cases = (block.cases(check.target, own_data) for own_data in (True, False))
    return Question(built, check, 0, typed, block.targets[check.target], *cases)
