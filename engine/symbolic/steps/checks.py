"""“Check my formula”: a verdict in words, for one typed formula or for those in the model file."""

import re
from typing import Any

import mpmath
import sympy as sp

from engine.numerals import counted
from engine.symbolic.algebra.build import build
from engine.symbolic.algebra.em_map import data_map, general_map
from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.parser import NAME
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.checking.comparison import Comparison, Trial, compare
from engine.symbolic.checking.question import Question, question
from engine.symbolic.results import Claim, Formula, Step, Verdict
from engine.symbolic.spec import CheckSpec, ModelError, ModelSpec, Place
from engine.symbolic.steps.lines import words
from engine.symbolic.steps.style import Style, claim, step
from engine.symbolic.steps.work import Work

KINDS = {"e-step": "E-step", "m-step": "M-step", "update": "update"}
LARGEST_SHOWN = 10**12
LONGEST_SHOWN = 400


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
    check, outcome, write = asked.check, compare(asked), style.hatted
    subject = f"“{check.title}”" if check.title else "Your formula"
    derived = f"the derived {KINDS[check.kind]} for {check.target}"
    formulas = [Formula(write.pieces(asked.typed), caption=_as_typed(asked))]
    if (shown := _derived(asked)) is not None:
        formulas.append(Formula(write.pieces(shown), caption="As derived:"))

    def marked(statement: str, evidence: str) -> Claim:
        return claim(statement, outcome.exact, evidence, *formulas, otherwise="checked numerically")

    if outcome.scope == "never":
        assert outcome.counterexample is not None
        where, yours, ours = _counterexample(outcome.counterexample)
        evidence = _told(outcome.counterexample) + _right_at(outcome)
        return Verdict(
            False, marked(f"{subject} is not equal to {derived}.", evidence), where, yours, ours
        )
    if outcome.exact:
        evidence = (
            "With the E-step's results tied as they really are, their difference is identically 0."
        )
    else:
        evidence = (
            f"They agree, to within rounding, at {counted(len(outcome.agreed), 'state')} of EM."
        )
    if outcome.counterexample:
        evidence += f" On other data they differ. {_told(outcome.counterexample)}"
    scope = ", for these data" * (outcome.scope == "these data")
    return Verdict(True, marked(f"{subject} is equal to {derived}{scope}.", evidence))


def _derived(asked: Question) -> sp.Expr | None:
    model, blocks, shown = asked.built.model, asked.built.maximisations, asked.derived
    if asked.check.kind == "update" and shown is not None:
        maps = (general_map if asked.typed.has(*model.counts) else data_map)(model, blocks)
        whole = maps.get(model.parameters[asked.row], shown)
        return shown if is_longer(whole, LONGEST_SHOWN) else whole
    return shown


def _told(trial: Trial) -> str:
    pairs, yours, ours = _counterexample(trial)
    where, model = ", ".join(f"{name} = {value}" for name, value in pairs), trial.asked.built.model
    if trial.asked.check.kind == "m-step" and where:
        point = ", ".join(f"{model.names[s]} = {trial.state.at[s]}" for s in model.parameters)
        where += f", which the E-step gives from {point},"
    return f"{f'At {where} it' if where else 'It'} gives {yours}, but the derived one gives {ours}."


def _right_at(outcome: Comparison) -> str:
    """For a formula that holds only at a point mass."""
    wrong = outcome.counterexample
    values = {t.state.at[X] for t in outcome.agreed if wrong and t.formula != wrong.formula}
    return f" They do agree at x = {values.pop()}." if len(values) == 1 else ""


def _counterexample(trial: Trial) -> tuple[tuple[tuple[str, str], ...], str, str]:
    """The state by name, and the two values, with digits enough to tell them apart."""
    asked, state, model = trial.asked, trial.state, trial.asked.built.model
    digits = 16
    while (
        digits < 100
        and trial.differs
        and _text(trial.typed, digits) == _text(trial.derived, digits)
    ):
        digits += 8

    def shown(formula: sp.Expr | None, value: Any, roughly: bool = False) -> str:
        if value is None:
            return "no real value"
        exact = sp.nan if formula is None else formula.xreplace(state.expected).xreplace(state.at)
        if not (exact.is_Rational and exact.q < LARGEST_SHOWN):
            return _text(value, digits)
        return f"{exact} ({float(exact):.7g})" if roughly and not exact.is_Integer else str(exact)

    symbols = list(state.at)
    if asked.check.kind == "m-step":
        used = (
            asked.typed.free_symbols | (asked.derived or sp.Tuple(*model.statistics)).free_symbols
        )
        symbols = [symbol for symbol in model.statistics if symbol in used]
    elif asked.check.kind == "e-step" and trial.formula is not None:
        symbols = [s for s in symbols if s == X or asked.typed.has(s) or trial.formula.has(s)]
    names = {X: "x", **model.names}
    pairs = tuple((names[s], shown(s, trial.values.get(s))) for s in symbols)
    return pairs, shown(asked.typed, trial.typed, True), shown(trial.formula, trial.derived, True)


def _text(value: Any, digits: int) -> str:
    return str(mpmath.nstr(mpmath.mp.make_mpf(value.mid._mpi_[0]), digits))


def _as_typed(asked: Question) -> str:
    """Says where a cell that is counted by itself has become its category."""
    model, used = asked.built.model, re.findall(NAME, asked.check.formula)
    named = [pair for block in model.blocks for pair in block.named(asked.check.kind)]
    pairs = [(name, model.names[value]) for name, value in named if value in model.counts]
    same = [f"{cell} = {count}" for cell, count in pairs if cell in used and cell != count]
    return f"As typed, with {words(same)}:" if same else "As typed:"
