"""What can be checked, and a typed formula beside the derived one."""

from dataclasses import dataclass, replace

import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra.build import Built
from engine.symbolic.algebra.checking import is_name
from engine.symbolic.algebra.em_map import solutions
from engine.symbolic.algebra.families import N, X
from engine.symbolic.algebra.model import CellModel, MixtureModel, Model
from engine.symbolic.algebra.parser import parse_function, suggestion
from engine.symbolic.analysis.limit import MOST_PRECISE_TERMS, terms
from engine.symbolic.results import CheckTarget
from engine.symbolic.spec import CheckKind, CheckSpec, ModelError, Place


@dataclass(frozen=True)
class Question:
    """`derived` may hold the E-step's results, and is None where the step is numerical.

    For a mixture's E-step it is the formula for a value that every component can give.
    """

    built: Built
    check: CheckSpec
    row: int
    typed: sp.Expr
    derived: sp.Expr | None

    @property
    def is_share(self) -> bool:
        return self.check.kind == "e-step" and isinstance(self.built.model, MixtureModel)


def check_targets(built: Built) -> tuple[CheckTarget, ...]:
    kinds: tuple[CheckKind, ...] = ("e-step", "m-step", "update")
    names = {kind: tuple(_names(built.model, kind)) for kind in kinds}
    return tuple(CheckTarget(k, target, names[k]) for k in kinds for target in _targets(built, k))


def _targets(built: Built, kind: CheckKind) -> list[str]:
    model = built.model
    if kind == "update" and terms(built.numeric.problem()) > MOST_PRECISE_TERMS:
        return []
    if kind != "e-step":
        return list(built.numeric.parameters)
    if isinstance(model, MixtureModel):
        several = len(model.components) > 1 and model.data.values.size
        return [f"r{row + 1}" for row in range(len(model.components)) if several]
    return list(built.numeric.statistics)


def _names(model: Model, kind: CheckKind) -> dict[str, sp.Expr]:
    """What a formula may use. Of two things with one name, the one that the step is about wins."""
    named: list[tuple[str, sp.Expr]] = []
    own = model.statistics if kind == "m-step" else model.parameters
    if isinstance(model, CellModel) and kind == "m-step":
        named += [(model.names[c.count], sp.Add(*c.cells)) for c in model.categories]
        named.append(("n", sp.Add(*model.cells)))
    elif isinstance(model, CellModel):
        named += [(model.names[count], count) for count in model.counts]
        named += [(model.names[cell], model.count_of[cell]) for cell in model.seen_counts]
        named.append(("n", sp.Add(*model.counts)))
    elif isinstance(model, MixtureModel) and kind == "m-step":
        named.append(("n", sp.Add(*(c.statistics[N] for c in model.components))))
    elif kind == "e-step":
        named.append(("x", X))
    names: dict[str, sp.Expr] = {}
    for name, value in (*((model.names[symbol], symbol) for symbol in own), *named):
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
        derived = solutions(built.blocks).get(model.parameters[row])
    elif isinstance(model, CellModel):
        derived = model.expected[model.statistics[row]]
    else:
        derived = share(model, row)
    return Question(built, check, row, typed, derived)


def share(model: Model, row: int, possible: tuple[bool, ...] = ()) -> sp.Expr:
    """A component's share of a value x that only the `possible` components can give."""
    assert isinstance(model, MixtureModel)
    joints = []
    for index, component in enumerate(model.components):
        law = component.distribution
        if possible:
            joints.append(component.weight * law.density * int(possible[index]))
        else:
            point = law.support.lowest == law.support.highest
            density = sp.KroneckerDelta(X, law.mean) if point else law.density
            joints.append(component.weight * density)
    return joints[row] / sp.Add(*joints)
