"""What can be checked, and a typed formula beside the derived one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    kinds: tuple[CheckKind, ...] = ("e-step", "m-step", "update")
    names = {kind: tuple(_names(built.model, kind)) for kind in kinds}
    return tuple(CheckTarget(k, target, names[k]) for k in kinds for target in _targets(built, k))


def _targets(built: Built, kind: CheckKind) -> list[str]:
    if kind == "e-step":
        return [target for block in built.model.exact for target in block.targets]
    too_many = kind == "update" and not built.numeric.problem().affords_precision
    return [] if too_many else list(built.numeric.parameters)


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
    names, row = _names(model, check.kind), targets.index(check.target)
    typed = parse_function(check.formula, names, replace(place, field="formula"))
    if check.kind != "e-step":
        derived = solutions(built.maximisations).get(model.parameters[row])
        return Question(built, check, row, typed, derived)
    block = next(block for block in model.exact if check.target in block.targets)
    cases = (block.cases(check.target, own_data) for own_data in (True, False))
    return Question(built, check, row, typed, block.targets[check.target], *cases)
