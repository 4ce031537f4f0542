"""The E-step of a model in the statement notation. Exported scripts copy this file.

The likelihood is a nest of sums and integrals: at each level, from the coarsest groups down to the
rows, over the finite variables' values and then over each stage of hidden numbers. Each of them
gives its logarithm, and a function that shares a weight out among its parts by Bayes' rule. The
weights that arrive at the terms complete the data.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.symbolic.numeric.chains import forward_backward, forward_backward_in_logs
from engine.symbolic.numeric.conditional import (
    RULES,
    conjugate,
    log_sum,
    possible,
    quadrature,
    scaled,
    summation,
)
from engine.symbolic.numeric.intervals import FEW_NODES, in_interval
from engine.symbolic.numeric.latent import (
    Batch,
    Completed,
    Completion,
    Sheet,
    Stage,
    Structure,
    Term,
)
from engine.symbolic.numeric.layout import EVERY, Branch, Layout, Part

Sharing = Callable[[Any, Completion], None]
Summed = tuple[Any, Sharing]
NEGLIGIBLE = 1e-9
# The logarithm of a chance. Below it, products of many moves could underflow.
RARE_MOVE = -200


@dataclass(frozen=True)
class Given:
    """The parameters, and the nodes chosen so far. `zero` has as many axes as they all together.

    Within another quadrature only the first of the `rules` is used. For `tilt`, see `EStep`.
    """

    t: Any
    u: dict[int, Any]
    zero: Any
    rules: Any
    tilt: Any

    def with_nodes(self, stage: Stage, nodes: Sequence[Any]) -> "Given":
        u = self.u | dict(zip(stage.variables, nodes, strict=True))
        rules = self.rules[:1] if stage.method == "quadrature" else self.rules
        return Given(self.t, u, self.zero[None], rules, self.tilt)

    def within(self, part: Part) -> dict[int, Any]:
        return self.u if part.rows is EVERY else {k: part.of(u) for k, u in self.u.items()}


class EStep:
    """Without `two_nodes`, the nodes also give every hidden value's mean."""

    def __init__(
        self,
        structure: Structure,
        sheet: Sheet,
        start: Any,
        two_nodes: bool = True,
        rules: Any = RULES,
    ) -> None:
        self.structure, self.sheet, self.two_nodes, self.rules = structure, sheet, two_nodes, rules
        self.layout = layout = Layout(structure, sheet, start)
        self.stages = [layout.stages(level, two_nodes) for level in range(len(layout.levels))]
        self.cells = {i: layout.cell(i) for stage in structure.stages for i in stage.variables}
        self.parts = [layout.split(index) for index in range(len(structure.variables))]
        if any(stage.method == "sum" for stage in structure.stages):
            counts = {
                structure.variables[t.variable].column
                for t in structure.terms
                if t.whole and t.variable is not None
            }
            self.largest_count = np.nanmax(sheet.low[list(counts - {None})], initial=0)
        if structure.chain is not None:
            runs = np.zeros(len(sheet.weights)) if sheet.sequences is None else sheet.sequences
            self.firsts = np.unique(runs, return_index=True)[1]
            self.order = np.argsort(runs, kind="stable") if (np.diff(runs) < 0).any() else None

    def __call__(self, points: Any, tilt: Any = None) -> Completed:
        """At points of shape (count, parameters).

        To make random starts, `tilt(level, count)` gives log-weights for so many branches, in
        place of what the data say of them.
        """
        structure, top = self.structure, self.layout.levels[0]
        t = np.ascontiguousarray(np.transpose(points))[..., None]
        given = Given(t, {}, np.zeros((1, 1)), self.rules, tilt)
        units, share = self._level(self.layout.branches, given)
        ones = np.ones((len(points), 1))
        height = top.summed(units) * ones
        for number in structure.priors:
            height = height + structure.terms[number].density(t, None, None, None)[0]

        def complete() -> Completion:
            completion = Completion([[] for _ in structure.terms], {})
            share(ones, completion)
            for number in structure.priors:
                completion.batches[number].append(Batch(ones, EVERY, None, None))
            return completion

        return Completed(height[:, 0], units, complete)

    def _level(self, branches: Sequence[Branch], given: Given) -> Summed:
        """Each unit's log-likelihood, and the sharing of a weight from the level above."""
        depth = branches[0].level
        level, known = self.layout.levels[depth], {}  # type: ignore[var-annotated]
        logs, sharings = [], []
        for branch in branches:
            own, sharing = self._integral(branch, 0, given, known)
            logs.append(own if branch.barred is None else np.where(branch.barred, -np.inf, own))
            sharings.append(sharing)
        if given.tilt and len(branches) > 1:
            tilts = given.tilt(depth, len(branches))
            logs = [np.where(own > -np.inf, new, own) for own, new in zip(logs, tilts, strict=True)]
        if self.structure.chain is not None and level.firsts is EVERY:
            total, divided = self._along_chain(branches, logs, given)
        else:
            total, divided = _by_bayes_rule(logs)

        def share(above: Any, completion: Completion) -> None:
            weights = level.handed_down(above) * level.weights
            if level.firsts is EVERY and self.sheet.totals is not None:
                weights = self._with_unseen(weights, level.handed_down(above), total)
            for sharing, own in zip(sharings, divided(weights, completion), strict=True):
                sharing(own, completion)

        return total, share

    def _with_unseen(self, weights: Any, above: Any, logs: Any) -> Any:
        """For the rows that were seen, so many are expected in each range that is not."""
        totals, real = self.sheet.totals, np.count_nonzero(self.sheet.weights)
        ranges = (len(self.sheet.weights) - real) // len(totals) - 1
        seen, unseen = slice(real, real + len(totals)), slice(real + len(totals), None)
        odds = np.exp(logs[..., unseen] - np.tile(logs[..., seen], ranges))
        above = np.broadcast_to(above, weights.shape)[..., unseen]
        weights[..., unseen] = np.where(above > 0, above * np.tile(totals, ranges) * odds, 0)
        return weights

    def _along_chain(self, branches: Sequence[Branch], logs: Sequence[Any], given: Given) -> Any:
        """As `_by_bayes_rule`, with each row's log-likelihood given the rows before it."""
        structure, d, firsts = self.structure, self.sheet.low, self.firsts
        configurations = [structure.configurations[branch.configuration] for branch in branches]
        chances = [
            [structure.terms[k].density(given.t, d, given.u, None)[0] for k in own.moves]
            for own in configurations
        ]
        reached = np.array([own.state for own in configurations])
        peak, emissions = scaled(logs)
        shapes = (np.shape(chance) for row in chances for chance in row)
        shape = np.broadcast_shapes(peak.shape, given.zero.shape, *shapes)

        def moves(emissions: Sequence[Any], form: Any, times: Any) -> Any:
            found = np.empty((len(chances[0]) - 1, len(branches), *shape))
            for way, (emission, (first, *others)) in enumerate(
                zip(emissions, chances, strict=True)
            ):
                for before, chance in enumerate(others):
                    times(form(chance), emission, out=found[before, way])
                first = np.broadcast_to(form(first), shape)[..., firsts]
                found[:, way][..., firsts] = times(first, emission[..., firsts])
            return found

        total = np.full(1, np.nan)
        if not any(np.any(chance < RARE_MOVE) for row in chances for chance in row[1:]):
            total, paired = forward_backward(
                moves(emissions, np.exp, np.multiply), reached, self.order
            )
        if np.isnan(total.sum()):
            in_logs = moves([own - peak for own in logs], np.positive, np.add)
            total, paired = forward_backward_in_logs(in_logs, reached, self.order)

        def divided(weights: Any, completion: Completion) -> list[Any]:
            shares = []
            for own, pairs in zip(configurations, paired(weights), strict=True):
                if np.isnan(pairs.sum()):
                    pairs = np.where(weights > 0, pairs, 0)
                shares.append(pairs.sum(0))
                pairs[..., firsts] = 0
                start = Part(firsts, d[:, firsts], None)
                batch = Batch(start.of(shares[-1]), firsts, start.low, given.within(start))
                batches = [batch, *(Batch(pair, EVERY, d, given.u) for pair in pairs)]
                for number, batch in zip(own.moves, batches, strict=True):
                    completion.batches[number].append(batch)
            return shares

        return peak + total, divided

    def _integral(self, branch: Branch, place: int, given: Given, known: Any = None) -> Summed:
        """Over the level's hidden numbers, from this place among its stages on."""
        stages = self.stages[branch.level]
        if place == len(stages):
            return self._densities(branch, given, {} if known is None else known)
        number, stage = stages[place]

        def inner(*nodes: Any) -> Summed:
            return self._integral(branch, place + 1, given.with_nodes(stage, nodes))

        ranges = self._ranges(branch, stage, given)
        low, high, mean, deviation = ranges[0]
        if stage.method == "quadrature":
            # A class that is hidden in each row of a group gives the group's number several peaks.
            many_peaks = self.layout.finest_class > branch.level
            logs, sharing = quadrature(inner, given.rules, low, high, mean, deviation, many_peaks)
        elif stage.method == "sum":
            middle = np.median(mean + 8 * deviation, tuple(range(mean.ndim - 2)))
            enough = np.fmax(middle, self.largest_count) + 8 + given.zero
            logs, sharing = summation(inner, low, high, enough)
        else:
            # Where no row needs these numbers, they have no terms.
            count = len(ranges) * (len(ranges) + 3) // 2
            naturals = [
                v + given.zero for v in self._naturals(branch, number, given) or [0] * count
            ]
            seen = [np.where(a == b, a, np.nan) if np.any(a == b) else None for a, b, *_ in ranges]
            nodes, weights = conjugate(stage.method, naturals, seen)
            logs, sharing = inner(*nodes)
            logs = possible(logs + weights)
        total = log_sum(logs)
        return total, lambda weights, completion: sharing(
            weights * np.exp(logs - np.maximum(total, -1e300)), completion
        )

    def _ranges(self, branch: Branch, stage: Stage, given: Given) -> list[tuple[Any, ...]]:
        """For each number of a stage: the ends between which it lies, and its rough moments."""
        d, u, ranges = self.layout.levels[branch.level].low, dict(given.u), []
        for index, number in branch.terms.items():
            if index in self.cells and index not in u and index <= stage.variables[-1]:
                lowest, highest, mean, deviation = self.structure.terms[number].shape(
                    given.t, d, u, None
                )
                low, high = self.cells[index]
                if np.ndim(low):
                    seen = low == high
                    lowest = np.where(seen, low, np.maximum(low, lowest))
                    highest = np.where(seen, low, np.minimum(high, highest))
                    mean, deviation = np.where(seen, low, mean), np.where(seen, 1, deviation)
                # A number of a later stage stands at its mean.
                u[index] = mean + given.zero
                ranges += [(lowest, highest, u[index], deviation)] * (index in stage.variables)
        return ranges

    def _naturals(self, branch: Branch, stage: int, given: Given) -> list[Any]:
        """The sum of the terms' coefficients. Below the stage's level, every branch is seen."""
        layout, parts = self.layout, []
        for index, number in branch.terms.items():
            term = self.structure.terms[number]
            if term.stage == stage and (part := layout.exact[index]):
                own = term.natural(given.t, part.low, given.within(part), None)
                parts.append([part.among(v, layout.levels[branch.level].size) for v in own])
        for child in branch.children:
            level = layout.levels[child.level]
            own = self._naturals(child, stage, self._below(child, given))
            barred = False if child.barred is None else child.barred
            parts += [[level.summed(np.where(barred, 0, v)) for v in own]] * bool(own)
        return [sum(values) for values in zip(*parts, strict=True)]

    def _below(self, child: Branch, given: Given) -> Given:
        level = self.layout.levels[child.level]
        return replace(given, u={k: level.handed_down(u) for k, u in given.u.items()})

    def _densities(self, branch: Branch, given: Given, known: dict[int, Any]) -> Summed:
        """With all that is hidden at this level chosen. Branches share the `known` terms."""
        logs, sharings = branch.base, []
        for number in branch.terms.values():
            if number not in known:
                known[number] = list(self._term(number, given))
            for own, sharing in known[number]:
                logs = logs + own
                sharings.append(sharing)
        if branch.children:
            child = branch.children[0]
            inner, sharing = self._level(branch.children, self._below(child, given))
            logs = logs + self.layout.levels[child.level].summed(inner)
            sharings.append(sharing)

        def share(weights: Any, completion: Completion) -> None:
            if not branch.children:
                completion.shares[branch.configuration] = weights
            for sharing in sharings:
                sharing(weights, completion)

        return logs, share

    def _term(self, number: int, given: Given) -> Iterator[Summed]:
        index = self.structure.terms[number].variable
        assert index is not None
        level = self.structure.variables[index].level
        for pair in self.parts[index]:
            for part, method in zip(pair, (self._exact, self._interval), strict=True):
                if part:
                    yield self._on_part(number, level, part, method, given)

    def _on_part(self, number: int, level: int, part: Part, method: Any, given: Given) -> Summed:
        u, variables = given.within(part), self.structure.variables
        axes = len(self.stages[level]) * part.settled
        if part.settled:
            u = u | {k: part.of(self.cells[k][0]) for k in u if variables[k].level == level}
        logs, batch = method(
            self.structure.terms[number], part, given.t, u, given.zero[(0,) * axes], given.rules
        )

        def share(weights: Any, completion: Completion) -> None:
            own = part.of(weights)
            completion.batches[number].append(batch(own.sum(tuple(range(axes))) if axes else own))

        return part.among(logs, self.layout.levels[level].size), share

    def _exact(self, term: Term, part: Part, t: Any, u: Any, *_: Any) -> tuple[Any, Any]:
        variable = self.structure.variables[term.variable or 0]
        x = part.low[variable.column] if variable.role == "leaf" else None
        logs = term.density(t, part.low, u, x)[0]
        return logs, lambda weights: Batch(weights, part.rows, part.low, u, x)

    def _interval(self, term: Term, part: Part, t: Any, u: Any, zero: Any, rules: Any) -> Any:
        column = self.structure.variables[term.variable or 0].column

        def inside(d: Any, ends: Any, u: Any, zero: Any) -> tuple[Any, Any]:
            return in_interval(
                term, (t, d, u), d[column] + zero, ends + zero, self.two_nodes, rules
            )

        def batch(weights: Any) -> Batch:
            d, rows, at, own = part.low, part.rows, u, nodes
            if weights.ndim > 2 and self.two_nodes and term.law not in FEW_NODES:
                # Most nodes of a quadrature have no weight, and need no nodes of their own.
                heavy = weights > NEGLIGIBLE * weights.max(tuple(range(weights.ndim - 2)))
                *front, rows = np.nonzero(heavy.any(-2))
                chosen: Any = (*front, slice(None), rows)
                at = {k: np.broadcast_to(v, weights.shape)[chosen].T for k, v in u.items()}
                d, weights = d[:, rows], weights[chosen].T
                own = inside(d, part.high[column, rows], at, np.zeros((1, 1)))[1]
            values, chances = own()
            weights = np.broadcast_to(weights, (len(values), *weights.shape))
            return Batch(np.where(weights > 0, weights * chances, 0), rows, d, at, values)

        chance, nodes = inside(part.low, part.high[column], u, zero)
        return chance, batch


def _by_bayes_rule(logs: Sequence[Any]) -> tuple[Any, Callable[[Any, Completion], list[Any]]]:
    """The logarithm of the branches' total, and what divides a weight among them."""
    if len(logs) == 1:
        return logs[0], lambda weights, _: [weights]
    peak, parts = scaled(logs)
    whole = sum(parts[1:], parts[0])

    def divided(weights: Any, _: Completion) -> list[Any]:
        weights = weights / np.maximum(whole, 1e-100)
        return [weights * part for part in parts]

    return peak + np.log(whole), divided
