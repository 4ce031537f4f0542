"""“Check my formula”: a verdict in words, for one typed formula or for those in the model file."""

import re

from engine.symbolic.algebra.build import build
from engine.symbolic.algebra.comparison import Question, compare, question
from engine.symbolic.algebra.model import CellModel
from engine.symbolic.algebra.parser import NAME
from engine.symbolic.results import Claim, Formula, Status, Step, Verdict
from engine.symbolic.spec import CheckSpec, ModelError, ModelSpec, Place
from engine.symbolic.steps.style import Style, step, words
from engine.symbolic.steps.work import Work

KINDS = {"e-step": "E-step", "m-step": "M-step", "update": "update"}


def check_formula(spec: ModelSpec, closed_forms: bool, check: CheckSpec) -> Verdict:
    built = build(spec, closed_forms)
    return _verdict(question(built, check, Place("checks")), Style(built.model))


def checks_step(work: Work) -> Step:
    """A formula left behind by a change to the model must not stop the derivation."""
    claims, remarks = [], []
    for row, check in enumerate(work.model.spec.checks):
        try:
            asked = question(work.built, check, Place("checks", row))
            claims.append(_verdict(asked, work.style).claim)
        except ModelError as error:
            remarks.append(work.note(f"A formula could not be checked. {error}"))
    sentence = "Each formula that comes with the model, compared with the derived one."
    return step(sentence, remarks=remarks, claims=claims)


def _verdict(asked: Question, style: Style) -> Verdict:
    check, outcome = asked.check, compare(asked)
    subject = f"“{check.title}”" if check.title else "Your formula"
    derived = f"the derived {KINDS[check.kind]} for {check.target}"
    write = style.hatted
    formulas: tuple[Formula, ...] = (Formula(write.pieces(asked.typed), caption=_as_typed(asked)),)
    if asked.derived is not None:
        formulas += (Formula(write.pieces(asked.derived), caption="As derived:"),)
    status: Status = "proved" if outcome.exact else "checked numerically"
    if outcome.equal:
        scope = ", for the current data" * asked.for_these_data
        if outcome.exact:
            evidence = "Their difference, brought over one denominator, is identically 0."
        else:
            evidence = f"They agree to 30 digits at {outcome.points} random points."
        return Verdict(
            True, Claim(f"{subject} is equal to {derived}{scope}.", status, evidence, formulas)
        )
    where = ", ".join(f"{name} = {value}" for name, value in outcome.counterexample)
    opening = f"At {where} it" if where else "It"
    evidence = f"{opening} gives {outcome.typed}, but the derived one gives {outcome.derived}."
    claim = Claim(f"{subject} is not equal to {derived}.", status, evidence, formulas)
    return Verdict(False, claim, outcome.counterexample, outcome.typed, outcome.derived)


def _as_typed(asked: Question) -> str:
    """Says where a cell that is counted by itself has become its category."""
    model, used = asked.built.model, re.findall(NAME, asked.check.formula)
    if not isinstance(model, CellModel) or asked.check.kind == "m-step":
        return "As typed:"
    pairs = [(model.names[cell], model.names[model.count_of[cell]]) for cell in model.seen_counts]
    same = [f"{cell} = {count}" for cell, count in pairs if cell in used and cell != count]
    return f"As typed, with {words(same)}:" if same else "As typed:"
