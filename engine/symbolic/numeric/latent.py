"""The E-step of a model in the statement notation. Exported scripts copy this file.

It completes the data. Finite variables take each of their values in turn (a configuration), a
continuous one its nodes, and so does a value seen only in an interval; each has a weight. Arrays
run over nodes, then rows. Formulas take the parameters t, the columns d, the hidden number u and
the variable's own value x.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.symbolic.numeric.conditional import (
    among_whole_numbers,
    between,
    conjugate,
    forward_backward,
    log_sum,
    quadrature,
)

Formula = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Sheet:
    """Each cell lies from `low` to `high`, of shape (columns, rows), and is NaN if missing.

    `groups` numbers the units that share a draw. For a truncated variable, the last rows are not
    data: they are its seen range and then its unseen ranges, once for each total in `totals`.
    """

    low: Any
    high: Any
    weights: Any
    groups: Any = None
    totals: Any = None


@dataclass(frozen=True)
class RandomVariable:
    """Its `role` is "finite", "continuous" (it is u) or "leaf". A hidden one has no column."""

    column: int | None
    role: str
    parents: tuple[int, ...] = ()
    shared: bool = False


@dataclass(frozen=True)
class Term:
    """One log-density. `shape` gives its lowest and highest value, mean and deviation.

    `natural` gives the coefficients of u's two statistics. `base` is a part of the log-density
    that depends only on the data, and is left out of `density`. Priors and moves have no variable.
    """

    density: Formula
    variable: int | None = None
    law: str = ""
    whole: bool = False
    arguments: Any = None
    shape: Any = None
    natural: Any = None
    base: Any = None


@dataclass(frozen=True)
class Configuration:
    """The finite variables' values, and the terms that then apply.

    Those with the same `outer` differ only in variables that are drawn anew for each row of a
    group. `state` is the chain's.
    """

    values: dict[int, int]
    terms: tuple[int, ...]
    outer: int
    state: int = 0


@dataclass(frozen=True)
class Structure:
    """`hidden` is how u is integrated out. `chain` has the first state's terms, then the moves'."""

    variables: Sequence[RandomVariable]
    terms: Sequence[Term]
    configurations: Sequence[Configuration]
    hidden: str = ""
    chain: tuple[int, ...] = ()
    priors: tuple[int, ...] = ()


@dataclass
class Completed:
    """For each term, batches of (weights, d, u, x); and each configuration's weights."""

    batches: list[list[tuple[Any, ...]]]
    shares: list[Any]
    log_likelihood: float

    def total(self, term: int, formula: Formula, t: Any) -> Any:
        """The weighted sum of each of the formula's results."""
        totals: Any = 0.0
        for weights, *given in self.batches[term]:
            totals = totals + np.array([_weighted(weights, value) for value in formula(t, *given)])
        return totals


def _weighted(weights: Any, value: Any) -> Any:
    if np.ndim(value) == 0:
        size = weights.sum()
        return size * value if size else 0.0
    total = np.einsum("...i,...i->...", weights, value).sum()
    return total if total == total else np.where(weights > 0, weights * value, 0).sum()


def active_rows(variables: Sequence[RandomVariable], sheet: Sheet) -> list[Any]:
    """Where each variable counts. A missing value that nothing seen depends on sums out to 1."""
    everywhere = np.ones(len(sheet.weights), bool)
    active = [everywhere if v.column is None else ~np.isnan(sheet.low[v.column]) for v in variables]
    for index in reversed(range(len(variables))):
        for parent in variables[index].parents:
            active[parent] = active[parent] | active[index]
    return active


class EStep:
    def __init__(self, structure: Structure, sheet: Sheet, start: Any) -> None:
        self.structure, self.sheet, self.size = structure, sheet, len(sheet.weights)
        self.active = active_rows(structure.variables, sheet)
        self.groups, self.units = sheet.groups, self.size
        self.once: Any = 1.0
        if self.groups is not None:
            self.units = self.groups.max() + 1
            self.once = 1 / np.bincount(self.groups, sheet.weights)[self.groups]
        self.exact, self.vague = zip(*map(self._rows, range(len(structure.variables))), strict=True)
        self.masks = [self._mask(each) for each in structure.configurations]
        self._exclude_impossible_values(start)
        self.bases = [self._base(index, start) for index in range(len(self.masks))]
        self.outers: list[list[int]] = [[] for _ in range(structure.configurations[-1].outer + 1)]
        for index, configuration in enumerate(structure.configurations):
            self.outers[configuration.outer].append(index)

    def _rows(self, index: int) -> tuple[Any, Any]:
        """The rows in which a variable's value is at hand, and those with only an interval."""
        variable, sheet, vague = self.structure.variables[index], self.sheet, False
        if variable.role == "leaf":
            vague = sheet.low[variable.column] < sheet.high[variable.column]
        parts = []
        for chosen in (self.active[index] & ~np.array(vague), self.active[index] & vague):
            rows: Any = slice(None) if chosen.all() else np.flatnonzero(chosen)
            parts.append((rows, sheet.low[:, rows]) if chosen.any() else None)
        return parts[0], parts[1]

    def _mask(self, configuration: Configuration) -> Any:
        """0 for the rows that agree with a configuration, and minus infinity for the rest."""
        allowed, first = np.ones(self.size, bool), self.structure.configurations[0]
        for index, value in configuration.values.items():
            if (column := self.structure.variables[index].column) is not None:
                differs = (value < self.sheet.low[column]) | (value > self.sheet.high[column])
                allowed &= np.where(self.active[index], ~differs, value == first.values[index])
        return np.where(allowed, 0.0, -np.inf)

    def _exclude_impossible_values(self, start: Any) -> None:
        terms, configurations = self.structure.terms, self.structure.configurations
        for index, variable in enumerate(self.structure.variables):
            if variable.role == "finite" or variable.column is None or not self.exact[index]:
                continue
            (rows, d), holds = self.exact[index], []
            x = d[variable.column]
            own = [
                next(terms[k] for k in c.terms if terms[k].variable == index)
                for c in configurations
            ]
            for term in own:
                lowest, highest, _, _ = term.shape(start, d, np.nan, x)
                whole = (x % 1 == 0) | (not term.whole or term.law == "PointMass")
                holds.append((x >= lowest) & (x <= highest) & whole)
            # A value that has a probability of its own cannot have come from a density.
            atom = np.any([held & term.whole for held, term in zip(holds, own, strict=True)], 0)
            for mask, held, term in zip(self.masks, holds, own, strict=True):
                mask[rows] += np.where((held & (term.whole | ~atom)) | np.isnan(x), 0, -np.inf)

    def _base(self, index: int, start: Any) -> Any:
        base = self.masks[index].copy()
        for term in (self.structure.terms[k] for k in self.structure.configurations[index].terms):
            if term.base and term.variable is not None and (exact := self.exact[term.variable]):
                base[exact[0]] += term.base(start, exact[1], None, None)[0]
        return np.where(self.masks[index] < 0, -np.inf, base)

    def _logs(self, index: int, t: Any, u: Any, found: dict[int, Any]) -> Any:
        """Each row's complete log-density in a configuration. `found` collects intervals' nodes."""
        mask = self.masks[index]
        logs = np.tile(self.bases[index], (1 if u is None else len(u), 1))
        for number in self.structure.configurations[index].terms:
            term = self.structure.terms[number]
            assert term.variable is not None
            variable = self.structure.variables[term.variable]
            if exact := self.exact[term.variable]:
                value = term.density(t, *self._given(variable, exact, u))[0]
                logs[:, exact[0]] += value * self.once if variable.shared else value
            if vague := self.vague[term.variable]:
                found[number] = self._interval(term, variable, t, vague, u)
                logs[:, vague[0]] += found[number][0]
        return logs if logs.max() < np.inf else np.where(mask < 0, -np.inf, logs)

    def _given(self, variable: RandomVariable, part: Any, u: Any) -> tuple[Any, Any, Any]:
        rows, d = part
        x = d[variable.column] if variable.role == "leaf" else None
        return d, None if u is None else u[:, rows], x

    def _interval(self, term: Term, variable: RandomVariable, t: Any, part: Any, u: Any) -> Any:
        d, u, low = self._given(variable, part, u)
        lowest, highest, mean, deviation = term.shape(t, d, u, None)
        low = np.atleast_2d(np.maximum(low, lowest))
        high = np.atleast_2d(np.minimum(self.sheet.high[variable.column, part[0]], highest))
        if term.law == "PointMass":
            return np.where(low <= high, 0, -np.inf), low[None], 1.0
        if term.whole:
            return among_whole_numbers(
                lambda x: term.density(t, d, u, x)[0], low, high, mean, deviation
            )
        chance, nodes, weights = between(term.law, term.arguments(t, d, u, None), low, high)
        return np.where(low < high, chance, -np.inf), nodes, weights

    def _by_unit(self, values: Any) -> Any:
        if self.groups is None:
            return values
        return np.array([np.bincount(self.groups, row * self.sheet.weights) for row in values])

    def _by_row(self, values: Any) -> Any:
        return values if self.groups is None or values is None else values[:, self.groups]

    def _nodes(self, inner: list[int], t: Any) -> tuple[Any, Any]:
        """u's nodes for each unit, and the log-weights that integrate over it."""
        structure, kind = self.structure, self.structure.hidden
        if not kind:
            return None, 0.0
        index, variable = next(
            (i, v) for i, v in enumerate(structure.variables) if v.role == "continuous"
        )
        sums = np.zeros((2, self.size))
        for number in inner:
            agrees = np.ones(self.size) if self.groups is None else self.masks[number] == 0
            for term in (structure.terms[k] for k in structure.configurations[number].terms):
                assert term.variable is not None
                own, exact = structure.variables[term.variable], self.exact[term.variable]
                if not (term.natural or term.variable == index) or not exact:
                    continue
                given = self._given(own, exact, None)
                values = term.natural(t, *given) if term.natural else term.shape(t, *given)[2:]
                for total, value in zip(sums, values, strict=True):
                    part = np.where(agrees[exact[0]], value, 0)
                    total[exact[0]] += part * self.once if own.shared else part

        def log_joint(u: Any) -> Any:
            rows = self._by_row(u)
            return self._by_unit(log_sum([self._logs(number, t, rows, {}) for number in inner]))

        if kind in ("Normal", "Gamma", "Beta"):
            nodes, weights = conjugate(kind, *self._by_unit(sums))
        else:
            centre, spread = self._by_unit(sums)
            start = np.where(spread > 0, centre, 0.5), np.where(spread > 0, spread, 1.0)
            nodes, weights = quadrature(kind, log_joint, *start)
        if variable.column is None:
            return nodes, weights
        seen = self.sheet.low[variable.column]
        known = ~np.isnan(seen) | ~self.active[index]
        return np.where(known, seen, nodes), np.where(known, -np.log(len(nodes)), weights)

    def __call__(self, t: Any, tilt: Any = None) -> Completed:
        """A `tilt` replaces each outer configuration's chance, to make a random start."""
        structure, parts, joints = self.structure, [], []
        for inner in self.outers:
            nodes, log_weights = self._nodes(inner, t)
            u, found = self._by_row(nodes), {}  # type: ignore[var-annotated]
            logs = [self._logs(index, t, u, found) for index in inner]
            row = log_sum(logs)
            joint = self._by_unit(row) + log_weights if structure.hidden else self._by_unit(row)
            if structure.hidden and len(self.outers) > 1:
                # A configuration that the row rules out may have no nodes at all.
                joint = np.where(
                    self._by_unit(np.max([self.masks[i] for i in inner], 0)[None]) < 0,
                    -np.inf,
                    joint,
                )
            joints.append(joint)
            parts.append((u, found, logs, row))
        batches: list[list[tuple[Any, ...]]] = [[] for _ in structure.terms]
        posterior, weights, height = self._posterior(np.array(joints), t, batches)
        if tilt is not None:
            posterior = (
                np.nan_to_num(np.exp([joint - log_sum(joint) for joint in joints])) * tilt[:, None]
            )
            posterior /= posterior.sum((0, 1))
        for number in structure.priors:
            batches[number].append((np.ones(1), None, None, None))
            height += structure.terms[number].density(t, None, None, None)[0]
        shares = []
        for inner, chances, (u, found, logs, row) in zip(
            self.outers, posterior, parts, strict=True
        ):
            for index, own in zip(inner, logs, strict=True):
                share = self._by_row(chances) * weights
                shares.append(share * np.exp(own - np.maximum(row, -1e300)) if inner[1:] else share)
                self._complete(index, shares[-1], u, found, batches)
        return Completed(batches, shares, float(height))

    def _posterior(self, joints: Any, t: Any, batches: Any) -> tuple[Any, Any, float]:
        """The chance of each outer configuration and node, the rows' weights, the likelihood."""
        structure, weights = self.structure, self.sheet.weights
        peak = np.maximum(joints.max((0, 1)), -1e300)
        scaled = joints - peak
        np.exp(scaled, out=scaled)
        if structure.chain:
            states = np.array([structure.configurations[inner[0]].state for inner in self.outers])
            emissions = np.zeros((states.max() + 1, self.size))
            for state, own in zip(states, scaled, strict=True):
                emissions[state] += own.sum(0)
            logs = [structure.terms[k].density(t, None, None, None)[0] for k in structure.chain]
            first, *moves = np.exp(logs).reshape(-1, len(emissions))
            chances, counts, height = forward_backward(first, np.array(moves), emissions)
            for number, count in zip(structure.chain, [*chances[:, 0], *counts.flat], strict=True):
                batches[number].append((count, None, None, None))
            for state, own in zip(states, scaled, strict=True):
                own *= chances[state] / np.maximum(emissions[state], 1e-308)
            return scaled, weights, height + peak.sum()
        whole = scaled.sum((0, 1))
        self.marginals = marginals = peak + np.log(whole)
        posterior = scaled / np.maximum(whole, 1e-308)
        if self.groups is not None:
            return posterior, weights, marginals.sum()
        if (totals := self.sheet.totals) is None:
            return posterior, weights, (weights * marginals).sum()
        real = np.count_nonzero(weights)
        seen, *unseen = marginals[real:].reshape(-1, len(totals))
        expected = [totals * np.exp(side - seen) for side in unseen]
        height = weights[:real] @ marginals[:real] - totals @ seen
        return posterior, np.concatenate([weights[:real], 0 * totals, *expected]), height

    def _complete(self, index: int, share: Any, u: Any, found: Any, batches: Any) -> None:
        for number in self.structure.configurations[index].terms:
            own = self.structure.terms[number].variable
            assert own is not None
            variable = self.structure.variables[own]
            if exact := self.exact[own]:
                weights = share * self.once if variable.shared else share[:, exact[0]]
                batches[number].append((weights, *self._given(variable, exact, u)))
            if vague := self.vague[own]:
                _, nodes, node_weights = found[number]
                rows = share[:, vague[0]]
                weights = np.where(rows > 0, rows * node_weights * np.ones(nodes.shape), 0)
                batches[number].append((weights, *self._given(variable, vague, u)[:2], nodes))

    def means(self, completed: Completed, index: int) -> Any:
        """A variable's mean in each row, where its nodes give that exactly; else NaN."""
        totals, sizes = np.zeros((2, self.size))
        terms = zip(self.structure.terms, completed.batches, strict=True)
        for term, batches in terms:
            for weights, _, u, x in batches if term.variable == index else ():
                rows = (self.vague if weights.ndim == 3 else self.exact)[index][0]
                # Two nodes that match the means of logarithms need not match the mean itself.
                logarithmic = term.law == "LogNormal" and weights.ndim == 3
                logarithmic |= x is None and self.structure.hidden == "Beta"
                values = np.where(
                    weights > 0, weights * (np.nan if logarithmic else u if x is None else x), 0
                )
                totals[rows] += values.reshape(-1, values.shape[-1]).sum(0)
                sizes[rows] += weights.reshape(-1, weights.shape[-1]).sum(0)
        return totals / sizes
