"""The search for a state at which two formulas differ, in interval arithmetic."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import sympy as sp

from engine.em.loop import quietly
from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.intervals import IV, UndefinedError, enclose
from engine.symbolic.algebra.region import as_fraction
from engine.symbolic.checking import states
from engine.symbolic.checking.question import Question
from engine.symbolic.checking.states import State
from engine.symbolic.proofs.formulas import is_equal, is_equal_for_the_data
from engine.symbolic.spec import ModelError, Place

# How closely a step that has no formula is known, in high precision, floats and quadrature.
PRECISE_ERROR, FLOAT_ERROR, ROW_ERROR = 1e-30, 1e-10, 1e-7


class Trial:
    """Both formulas at one state. Either value is None where it has none.

    `exact` says that the enclosures are rigorous: no number in them came from a numerical step.
    """

    def __init__(self, asked: Question, state: State) -> None:
        self.asked, self.state, self.exact = asked, state, True
        self.formula = asked.derived if state.formula is None else state.formula
        self.values = {symbol: enclose(value, {}) for symbol, value in state.at.items()}
        self.typed = self.derived = None
        with suppress(UndefinedError):
            if asked.check.kind != "e-step":
                self._take_e_step()
            self.derived = self._numerical() if self.formula is None else self._of(self.formula)
            self.typed = self._of(asked.typed)

    @property
    def differs(self) -> bool:
        return self.typed is not None and 0 not in self.typed - self.derived

    def _of(self, formula: sp.Expr) -> Any:
        # With x put in, a power or binomial is of whole numbers, where those matter.
        return enclose(formula.xreplace({X: self.state.at.get(X, X)}), self.values)

    @cached_property
    def _problem(self) -> Any:
        return self.state.problem.finest(300)

    @cached_property
    def _point(self) -> Any:
        parameters = self.asked.built.model.parameters
        return self._problem.arithmetic.array([as_fraction(self.state.at[s]) for s in parameters])

    def _widened(self, value: Any, error: float = 0) -> Any:
        if not np.isfinite(float(value)):
            raise UndefinedError
        self.exact = False
        error = error or (PRECISE_ERROR if self._point.dtype == object else FLOAT_ERROR)
        return IV.mpf(str(value)) * (1 + IV.mpf([-error, error])) + IV.mpf([-error, error]) / 1e5

    def _take_e_step(self) -> None:
        statistics, expected = self.asked.built.model.statistics, self.state.expected
        if not expected:
            found = self.asked.built.model.blocks[0].expectations(self._problem, self._point)
            sums = map(self._widened, found)
            self.values |= dict(zip(statistics, sums, strict=True))
        for symbol, value in expected.items():
            with suppress(UndefinedError):
                self.values[symbol] = enclose(value, self.values)

    def _numerical(self) -> Any:
        problem, row = self._problem, self.asked.row
        if self.state.value is not None:
            return self._widened(self.state.value, ROW_ERROR)
        if not self.asked.built.model.is_exact:
            return self._widened(problem.update(self._point)[row])
        sums, inside = problem.e_step(self._point), problem.arithmetic.array(problem.model.inside)
        first, second = (
            self._widened(problem.m_step(sums, current)[row])
            for current in (self._point, (2 * self._point + 5 * inside) / 7)
        )
        # Where Q has several maxima, no one formula is the M-step.
        if 0 not in first - second or np.array_equal(self._point, inside):
            raise UndefinedError
        return first


@dataclass
class Survey:
    """What some states showed, up to the first at which the formulas differ."""

    agreed: list[Trial] = field(default_factory=list)
    difference: Trial | None = None
    undefined: Trial | None = None

    @classmethod
    def of(cls, asked: Question, candidates: Iterable[State]) -> "Survey":
        found = cls()
        for state in candidates:
            trial = Trial(asked, state)
            if trial.differs:
                found.difference = trial
                break
            if trial.typed is not None:
                found.agreed.append(trial)
            elif trial.derived is not None and not _is_on_boundary(asked, state):
                found.undefined = found.undefined or trial
        return found


def _is_on_boundary(asked: Question, state: State) -> bool:
    model = asked.built.model
    return any(not room.xreplace(state.at) for room in model.region.constraints(model.parameters))


@dataclass(frozen=True)
class Comparison:
    """With "these data", the `counterexample` is on other data, if the formula could take any."""

    scope: Literal["always", "these data", "never"]
    exact: bool
    agreed: tuple[Trial, ...]
    counterexample: Trial | None = None


@quietly
def compare(asked: Question) -> Comparison:
    model, at = asked.built.model, states.points(asked.built)
    if asked.cases:
        mine, others = (
            states.on_values(asked.built, own, at) for own in (asked.own_cases, asked.cases)
        )
    elif asked.check.kind == "e-step" and not model.expected:
        mine, others = states.on_rows(asked.built, asked.check.target, at), iter(())
    else:
        mine, others = states.on_data(asked.built, at), states.on_other_data(asked.built, at)
    own = Survey.of(asked, mine)
    if own.difference:
        return Comparison("never", own.difference.exact, tuple(own.agreed), own.difference)
    # An update that has no names for the data can only be meant for these.
    general = bool(model.counts) or asked.check.kind != "update"
    other = Survey.of(asked, others if general else ())
    agreed, wrong = (*own.agreed, *other.agreed), other.difference or other.undefined
    if general and agreed and not other.difference and is_equal(asked):
        return Comparison("always", True, agreed)
    exact = bool(own.agreed and (wrong or not general) and is_equal_for_the_data(asked))
    if (own.undefined and not exact) or (wrong and not own.agreed):
        refuted = other.difference or own.undefined or other.undefined
        return Comparison("never", bool(refuted and refuted.differs and refuted.exact), (), refuted)
    if not agreed:
        raise ModelError("the derived step has no value to compare with.", Place("checks"))
    if wrong or not other.agreed:
        return Comparison("these data", exact, tuple(own.agreed), wrong)
    return Comparison("always", False, agreed)
