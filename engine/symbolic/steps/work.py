"""What the steps of one derivation share. Each result is computed once, when first needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.em.driver import Trace, run_em
from engine.numerals import plain
from engine.symbolic.algebra.build import Built
from engine.symbolic.algebra.em_map import data_map, general_map, is_reduced
from engine.symbolic.algebra.likelihood import Likelihood, likelihood
from engine.symbolic.algebra.mobius import K, Mobius, mobius, projective_iterate
from engine.symbolic.algebra.orbit import Orbit
from engine.symbolic.algebra.reals import Range, exact_range
from engine.symbolic.algebra.region import Interval, as_fraction
from engine.symbolic.algebra.text import text
from engine.symbolic.analysis.accuracy import ErrorCurve, progress
from engine.symbolic.analysis.limit import described, limit_of, plain_run, runs_off
from engine.symbolic.analysis.rest import Rest
from engine.symbolic.analysis.search import Found, search
from engine.symbolic.blocks.interface import Formulas
from engine.symbolic.proofs.dynamics import Proof, RationalMap
from engine.symbolic.proofs.iterates import is_em_map
from engine.symbolic.results import Derivation, Point
from engine.symbolic.steps.style import Style
from engine.work import finish

T = TypeVar("T")
OPENING_STEPS = 12
MOST_NAMED = 12


def result_of(key: str) -> Callable[[Callable[["Work"], T]], "cached_property[T | None]"]:
    """None once the step `key` has been given up, so that later steps do not stall on it too."""
    return lambda compute: cached_property(lambda w: None if key in w.skipped else compute(w))


@dataclass(frozen=True)
class ClosedForm:
    """Each parameter's k-th iterate from the start, and its own map if they do not interact."""

    iterates: tuple[sp.Expr, ...]
    laws: tuple[Mobius, ...] = ()


class Work:
    """`findings` are those so far, which each step adds to."""

    def __init__(self, built: Built, so_far: Derivation, closed_forms: bool) -> None:
        self.findings, self.bits, self.digits = so_far.findings, so_far.bits, so_far.digits
        self.skipped = {step.key for step in so_far.steps if step.timed_out}
        self.built, self.model, self.maximisations = built, built.model, built.maximisations
        self.parameters, self.closed_forms = built.model.parameters, closed_forms
        self.problem = built.numeric.problem()
        self.names = tuple(built.numeric.entries(self.problem.start))
        self.style = Style(built.model)

    def report(self, **found: Any) -> None:
        self.findings = replace(self.findings, **found)

    def warn(self, sentence: str) -> str:
        self.report(warnings=(*self.findings.warnings, sentence))
        return self.note(sentence)

    def note(self, sentence: str) -> str:
        self.report(notes=(*self.findings.notes, sentence))
        return sentence

    def entries(self, point: Floats) -> Point:
        """A value for each of the `names`, among which is the last probability of a vector."""
        return tuple(self.built.numeric.entries(np.asarray(point, float)).values())

    def likelihood_at(self, point: Floats, height: float) -> float:
        """From the height that EM climbs, which includes any prior."""
        return float(height) - self.problem.log_prior(np.asarray(point, float))

    def text(self, value: sp.Expr) -> str:
        return text(value, self.model.names)

    def name(self, symbol: sp.Symbol) -> str:
        return self.model.names[symbol]

    def where(self, point: Sequence[float] | Any) -> str:
        pairs = zip(self.names, self.entries(np.asarray(point)), strict=True)
        told = [f"{name} = {_number(value)}" for name, value in pairs]
        return ", ".join(told if len(told) <= MOST_NAMED else [*told[: MOST_NAMED - 1], "…"])

    def towards(self, limit: Floats) -> str:
        """Like `where`, with an arrow for each parameter that runs to an end of its range."""
        ends = zip(self.parameters, limit, *self.built.numeric.bounds, strict=True)
        return ", ".join(
            f"{self.name(symbol)} {'→' if value in bounds else '='} {_number(value)}"
            for symbol, value, *bounds in ends
        )

    @property
    def interval(self) -> Interval:
        """The first parameter's."""
        return self.model.region.intervals[self.parameters[0]]

    @property
    def within(self) -> Range:
        return exact_range(self.interval)

    @result_of("fixed-points")
    def likelihood(self) -> Likelihood | None:
        return likelihood(self.model)

    @cached_property
    def has_checked_map(self) -> bool:
        return bool(self.data_map) and is_em_map(
            self.model, self.maximisations, self.data_map or {}
        )

    @cached_property
    def opening(self) -> Trace:
        return finish(run_em(self.problem, self.problem.start, OPENING_STEPS))

    @result_of("map")
    def general_map(self) -> Formulas:
        return general_map(self.model, self.maximisations) if self.model.counts else {}

    @result_of("map")
    def data_map(self) -> Formulas:
        return data_map(self.model, self.maximisations)

    @cached_property
    def rational_map(self) -> RationalMap | None:
        symbol, *others = self.parameters
        value = (self.data_map or {}).get(symbol)
        if others or value is None or not is_reduced(value) or not self.has_checked_map:
            return None
        return RationalMap.of(value, symbol, self.within)

    @result_of("closed-form")
    def closed_form(self) -> ClosedForm | None:
        known, start = self.data_map or {}, self.model.start
        if len(known) < len(self.parameters):
            return None
        maps = {symbol: known[symbol] for symbol in self.parameters}
        apart = all(value.free_symbols <= {symbol} for symbol, value in maps.items())
        laws = [law for s, value in maps.items() if apart and (law := mobius(value, s, {}))]
        if len(laws) == len(maps):
            iterates = [self._clipped(law, law.written_out(start[law.symbol])) for law in laws]
            found = ClosedForm(tuple(iterates), tuple(laws))
        else:
            found = ClosedForm(projective_iterate(maps, start) if len(maps) > 1 else ())
        return found if found.iterates and self._matches_the_run(found.iterates) else None

    @cached_property
    def orbit(self) -> Orbit | None:
        """If there is one parameter, whose closed form moves steadily to a limit."""
        if not self.closed_form or len(self.parameters) > 1:
            return None
        (law,) = self.closed_form.laws
        settles = law.kind == "parabolic" or bool(0 <= law.rate < 1)
        start = self.model.start[law.symbol]
        if not settles or (law.kind == "parabolic" and law.bend * (start - law.fixed) < 0):
            return None
        return Orbit(law, start, self.interval)

    @result_of("limit")
    def run(self) -> Trace:
        return plain_run(self.problem)

    @result_of("limit")
    def limit(self) -> Rest | None:
        if self.orbit:
            return self.exactly_at(as_fraction(self.orbit.limit))
        rest = limit_of(self.problem, self.run) if self.run else None
        return None if rest and runs_off(self.problem, rest) else rest

    @result_of("bits")
    def progress(self) -> ErrorCurve | None:
        most = max(self.bits, 4 * self.digits, 64)
        run, limit = self.run, self.limit
        return progress(self.problem, run, limit, most) if run and limit else None

    @result_of("convergence")
    def proof(self) -> Proof | None:
        return self.rational_map.convergence() if self.rational_map else None

    @cached_property
    def searched(self) -> list[Found]:
        if "fixed-points" in self.skipped:
            return [Found(self.limit)] if self.limit else []
        return search(self.problem, self.limit)

    def exactly_at(self, value: Fraction) -> Rest:
        fine = self.problem.finest()
        return described(fine, fine.arithmetic.array([value]))

    def _clipped(self, law: Mobius, iterate: sp.Expr) -> sp.Expr:
        low, high = self.model.region.intervals[law.symbol]
        if law.fixed is sp.nan or low <= law.fixed <= high or not iterate.has(K):
            return iterate if iterate.has(K) else min(max(iterate, low), high)
        end, stop = (low, sp.Max) if law.fixed < low else (high, sp.Min)
        return stop(end, iterate, evaluate=False)

    def _matches_the_run(self, iterates: Sequence[sp.Expr]) -> bool:
        """It does not if a joint constraint stops the M-step."""
        run = self.opening.iterates
        steps = sorted({1, len(run) - 1} & set(range(1, len(run))))
        values = [
            [complex(v.xreplace({K: sp.Integer(k)}).evalf(20)) for v in iterates] for k in steps
        ]
        return bool(steps) and np.allclose(values, run[steps], 1e-8, 1e-12)


def _number(value: float) -> str:
    return plain(float(value), 7 if abs(value) < 1000 else 12).replace("inf", "∞")
