"""“Check my formula” for a statement model's M-step, on the sums that its E-step really gives."""

import re
from dataclasses import replace

import numpy as np
import sympy as sp

from engine.numerals import counted, plain, shortened
from engine.symbolic.algebra.em_map import solutions
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.parser import parse_function, suggestion
from engine.symbolic.results import CheckTarget, Claim, Formula, Step, Verdict
from engine.symbolic.spec import CheckSpec, ModelError, Place
from engine.symbolic.statements.build import BuiltStatements
from engine.symbolic.statements.generating import normal_equations
from engine.symbolic.statements.writing import Writer
from engine.symbolic.steps.statement_work import StatementWork
from engine.symbolic.steps.style import claim, step

STATES = 8
AGREEMENT = 1e-9
MOST_SOLVED = 3


def check_targets(built: BuiltStatements) -> tuple[CheckTarget, ...]:
    names = built.model.parameters.names
    return tuple(
        CheckTarget("m-step", names[symbol], (*(built.sum_names[s] for s in phase.sums), "n"))
        for phase in built.m_step.phases
        if phase.method != "numerical"
        for symbol in phase.unknowns
    )


def checks_step(work: StatementWork) -> Step:
    claims, remarks = [], []
    for row, check in enumerate(work.model.spec.checks):
        try:
            claims.append(verdict(work.built, check, Place("checks", row)).claim)
        except ModelError as error:
            remarks.append(work.note(f"A formula could not be checked. {error}"))
    sentence = "Each formula that comes with the model, compared with the derived one."
    return step(sentence, remarks=remarks, claims=claims)


@np.errstate(all="ignore")
def verdict(built: BuiltStatements, check: CheckSpec, place: Place) -> Verdict:
    targets = [target.target for target in check_targets(built)] * (check.kind == "m-step")
    if check.target not in targets:
        hint = (
            suggestion(check.target, targets)
            if targets
            else "statements offer only M-steps in closed form."
        )
        cause = f"there is no {check.kind} for '{shortened(check.target)}'; {hint}"
        raise ModelError(cause, replace(place, field="target"))
    symbol = next(s for s, name in built.model.parameters.names.items() if name == check.target)
    phase = next(phase for phase in built.m_step.phases if symbol in phase.unknowns)
    names = {"n": sp.Rational(repr(float(built.numeric.data.size)))}
    names |= {name: own for own, name in built.sum_names.items()}
    typed = parse_function(check.formula, names, replace(place, field="formula"))
    derived = solutions([phase.block])[symbol] if phase.block else None
    if derived is None and len(phase.unknowns) <= MOST_SOLVED:
        matrix, vector = map(sp.Matrix, normal_equations(phase))
        derived = (matrix.adjugate() * vector)[phase.unknowns.index(symbol)] / matrix.det()
    write = Writer(built).notation()
    formulas = [Formula(write.pieces(typed), caption="As typed:")]
    formulas += [Formula(write.pieces(derived), caption="As derived:")] if phase.block else []
    subject = f"“{check.title}”" if check.title else "Your formula"
    what = f"the derived M-step for {check.target}"
    if derived is not None and vanishes(typed - derived):
        evidence = "Their difference, brought over one denominator, is identically 0."
        return Verdict(True, claim(f"{subject} is equal to {what}.", True, evidence, *formulas))
    problem, agreed = built.numeric.problem(), 0
    for point in (problem.start, *problem.guesses(np.random.default_rng(0), STATES)):
        following, used = problem.stepped(point)
        phases = zip(built.m_step.phases, used, strict=True)
        at = {s: sp.Float(v) for own, sums in phases for s, v in zip(own.sums, sums, strict=False)}
        ours = (
            complex(derived.xreplace(at))
            if derived is not None
            else following[built.model.parameters.free.index(symbol)]
        )
        yours = complex(typed.xreplace(at).evalf())
        if not np.isfinite(ours):
            continue
        if not abs(yours - ours) <= AGREEMENT * abs(ours):
            mentioned = set(re.findall(r"\w+", check.formula)) | {
                built.sum_names[s] for s in phase.sums
            }
            where = tuple(
                (n, plain(float(at[s]), 12)) for s, n in built.sum_names.items() if n in mentioned
            )
            first, second = (
                plain(v.real, 12) if not v.imag and v == v else "no real value"
                for v in (yours, complex(ours))
            )
            evidence = (
                f"At {', '.join(map(' = '.join, where))}, which the E-step gives on these data, "
                f"it gives {first}, but the derived one gives {second}."
            )
            return Verdict(
                False,
                Claim(
                    f"{subject} is not equal to {what}.",
                    "checked numerically",
                    evidence,
                    tuple(formulas),
                ),
                where,
                first,
                second,
            )
        agreed += 1
    if not agreed:
        raise ModelError("the derived step has no value to compare with.", place)
    evidence = f"They agree to 9 digits at {counted(agreed, 'state')} of EM."
    return Verdict(
        True,
        Claim(
            f"{subject} is equal to {what}, for these data.",
            "checked numerically",
            evidence,
            tuple(formulas),
        ),
    )
