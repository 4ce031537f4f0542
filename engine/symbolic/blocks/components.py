"""Values that each come from one of some named distributions, and may be right-censored."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.symbolic.algebra.families import FAMILIES, Distribution, F, M, N, S, V, X
from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.algebra.source import Source, derivatives, symbols
from engine.symbolic.blocks import component_rows, component_script
from engine.symbolic.blocks.interface import (
    Case,
    Density,
    ExactBlock,
    Formulas,
    Logs,
    ScriptPart,
    denominators,
)
from engine.symbolic.numeric.components import CompiledComponents, Summand
from engine.symbolic.numeric.support import Support, sources
from engine.symbolic.script.code import Code
from engine.symbolic.spec import CheckKind

MOST_LISTED_VALUES = 60
# For each component, whether it can give a value.
Sources = tuple[bool, ...]


@dataclass(frozen=True)
class Component:
    """`statistics` maps the family's own symbols (N, S, ...) to this component's."""

    weight: sp.Expr
    family: str
    arguments: tuple[sp.Expr, ...]
    distribution: Distribution
    statistics: Mapping[sp.Symbol, sp.Symbol]


@dataclass(frozen=True, eq=False)
class Components(ExactBlock):
    components: tuple[Component, ...]

    @property
    def statistics(self) -> tuple[sp.Symbol, ...]:
        return tuple(symbol for c in self.components for symbol in c.statistics.values())

    @property
    def supports(self) -> list[Support]:
        return [component.distribution.support for component in self.components]

    @property
    def is_censored(self) -> bool:
        return bool(self.data.censored.size)

    @property
    def q(self) -> tuple[Logs, sp.Expr]:
        logs = [
            (weight.xreplace(c.statistics), base)
            for c in self.components
            for weight, base in ((N, c.weight), *c.distribution.logs)
        ]
        return logs, sp.Add(*(c.distribution.rest.xreplace(c.statistics) for c in self.components))

    @property
    def likelihood(self) -> tuple[Logs, sp.Expr] | None:
        return component_rows.likelihood(self)

    @cached_property
    def expected_with_data(self) -> Formulas:
        return component_rows.expected(self)

    @property
    def divisors(self) -> list[sp.Expr]:
        return denominators(v for c in self.components for v in (c.weight, *c.arguments)) + [
            value
            for c in self.components
            for value, kind in zip(c.arguments, FAMILIES[c.family].arguments.values(), strict=True)
            if kind in ("positive", "chance") and value.free_symbols
        ]

    @property
    def densities(self) -> list[Density]:
        laws = [(c.distribution, M in c.statistics) for c in self.components]
        return [Density(d.mean, d.deviation, free) for d, free in laws if not d.support.discrete]

    @property
    def locations(self) -> list[sp.Symbol]:
        """The parameters in a normal's mean but in no spread."""
        laws = [component.distribution for component in self.components]
        return [
            symbol
            for symbol in self.parameters
            if any(law.mean.has(symbol) for law in laws)
            and not any(law.deviation.has(symbol) for law in laws)
        ]

    @property
    def totals(self) -> list[sp.Expr]:
        return [sp.Add(*self.splits[self.size])]

    @property
    def splits(self) -> dict[sp.Expr, list[sp.Symbol]]:
        return {self.size: [component.statistics[N] for component in self.components]}

    @property
    def ties(self) -> Formulas:
        """Successes and failures add up to the trials."""
        return {
            c.statistics[F]: sp.expand(c.distribution.sums[F].xreplace({X: S / N}) * N).xreplace(
                c.statistics
            )
            for c in self.components
            if S in c.statistics and F in c.statistics
        }

    @property
    def ties_with_data(self) -> Formulas:
        return component_rows.tied_to_totals(self)

    def named(self, kind: CheckKind) -> Iterator[tuple[str, sp.Expr]]:
        if kind == "e-step":
            yield "x", X

    @property
    def targets(self) -> dict[str, sp.Expr]:
        several = len(self.components) > 1 and self.data.values.size
        return {f"r{row + 1}": self._share(row) for row in range(len(self.components)) if several}

    def _share(self, row: int, possible: Sources = ()) -> sp.Expr:
        """A component's share of a value x that only the `possible` components can give."""
        joints = []
        for index, component in enumerate(self.components):
            law = component.distribution
            if possible:
                joints.append(component.weight * law.density * int(possible[index]))
            else:
                point = law.support.lowest == law.support.highest
                density = sp.KroneckerDelta(X, law.mean) if point else law.density
                joints.append(component.weight * density)
        return joints[row] / sp.Add(*joints)

    def cases(self, target: str, own_data: bool) -> list[Case]:
        row, kinds = list(self.targets).index(target), self._kinds_of_value()
        groups, cases = self._by_sources(self.data.values) if own_data else kinds, []
        for possible, examples in groups.items():
            values = examples if own_data else self._listed(possible)
            few = 0 < len(values) <= MOST_LISTED_VALUES + 1
            # The examples of a kind include 0, and a negative number, if the kind has any.
            positive = min(kinds[possible]) > 0
            cases.append(
                Case(self._share(row, possible), examples, values if few else None, positive)
            )
        return cases

    def _kinds_of_value(self) -> dict[Sources, list[float]]:
        """The sources change only at a support's ends, and between whole and other numbers."""
        ends = {0.0, *(e for s in self.supports for e in (s.lowest, s.highest) if math.isfinite(e))}
        near = [math.floor(end) + float(step) for end in ends for step in (-2, -1, 0, 1, 2, 3, 7)]
        near += [end + step for end in ends for step in (0, -0.375, 0.375, -2.5, 2.5)]
        return self._by_sources(np.array(sorted(set(near), key=abs), float))

    def _by_sources(self, values: Floats) -> dict[Sources, list[float]]:
        groups = defaultdict(list)
        rows = np.transpose(sources(self.supports, values)).tolist()
        for value, possible in zip(values.tolist(), rows, strict=True):
            if any(possible):
                groups[tuple(possible)].append(value)
        return groups

    def _listed(self, possible: Sources) -> list[float]:
        """Every value with those sources, or none if they are many."""
        own = [s for s, gives in zip(self.supports, possible, strict=True) if gives]
        lowest, highest = min(((s.lowest, s.highest) for s in own), key=lambda e: e[1] - e[0])
        if highest - lowest > MOST_LISTED_VALUES:
            return []
        return self._by_sources(lowest + np.arange(highest - lowest + 1))[possible]

    @property
    def _has_rational_shares(self) -> bool:
        """Whether the chance of each component, given a value, is rational in the parameters."""
        densities = [component.distribution.density for component in self.components]
        return not self.is_censored and not any(density.has(sp.exp) for density in densities)

    @property
    def is_rational(self) -> bool:
        if len(self.components) > 1:
            return self._has_rational_shares
        return not (self.is_censored and self.components[0].distribution.tail_mean.has(sp.Function))

    def compiled(self) -> CompiledComponents:
        source = Source()
        t, xs = self.parameters, symbols("x", len(self.components))
        weights = [component.weight for component in self.components]
        laws = [component.distribution for component in self.components]

        def each(values: Sequence[sp.Expr]) -> list[sp.Expr]:
            return [value.xreplace({X: x}) for value, x in zip(values, xs, strict=True)]

        def joint(logs: Sequence[sp.Expr]) -> list[sp.Expr]:
            return each(
                [xlogy(1, w) + log if w != 1 else log for w, log in zip(weights, logs, strict=True)]
            )

        kernels = joint([law.log_kernel for law in laws])
        source.define("log_bases", [xs], each([law.log_base for law in laws]))
        source.define("log_kernels", [t, xs], kernels)
        source.define("derivatives", [t, xs], [derivatives(kernel, t) for kernel in kernels])
        if self._has_rational_shares:
            source.define(
                "joints",
                [t, xs],
                each([w * law.density for w, law in zip(weights, laws, strict=True)]),
            )
        if self.is_censored:
            tails = joint([law.log_tail for law in laws])
            moments = (
                each([law.tail_mean for law in laws]),
                each([law.tail_variance for law in laws]),
            )
            source.define("log_tails", [t, xs], tails)
            source.define("tail_moments", [t, xs], list(zip(*moments, strict=True)))
            source.define("tail_derivatives", [t, xs], [derivatives(tail, t) for tail in tails])
        source.define("weights", [t], weights)
        source.define("means", [t], [law.mean for law in laws])
        source.define("deviations", [t], [law.deviation for law in laws])
        source.define("arguments", [t], [component.arguments for component in self.components])
        rows = list(enumerate(self.components))
        return CompiledComponents(
            source.text(),
            self.data,
            False,
            tuple(component.family for component in self.components),
            tuple(self.supports),
            tuple(_summand(row, own, c.distribution) for row, c in rows for own in c.statistics),
            tuple(
                r for r, c in rows if M in c.statistics and c.distribution.deviation.free_symbols
            ),
            self.is_rational,
        )

    def script(self, code: Code) -> ScriptPart:
        return component_script.script(self, code)


def _summand(row: int, statistic: sp.Symbol, law: Distribution) -> Summand:
    if statistic in (M, V):
        return Summand(row, "mean" if statistic == M else "scatter")
    term = law.sums.get(statistic, sp.S.One)
    return Summand(row, "sum", int(term.coeff(X)), int(term.subs(X, 0)))
