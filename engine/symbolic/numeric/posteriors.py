"""What an E-step of a statement model says about single rows."""

from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.em.loop import quietly
from engine.symbolic.numeric.expectation import EStep
from engine.symbolic.numeric.latent import Completed, Sheet, Structure, Term
from engine.symbolic.numeric.sheets import Truncation, patterns, with_unseen


class RowPosteriors:
    """`sheet` has the table's rows and any that were never seen, and `seen` only the first."""

    structure: Structure
    sheet: Sheet
    seen: Sheet
    truncation: Truncation

    @quietly
    def by_row(self, point: Floats) -> EStep:
        """With no rows merged, and with nodes that give each hidden value's mean."""
        return EStep(self.structure, self.sheet, point, two_nodes=False)

    @quietly
    def chances(self, point: Floats) -> Floats:
        """(configurations, rows): each one's chance, given the data."""
        weights = self.seen.weights
        return _shares(self.by_row(point)(point[None]))[:, : len(weights)] / weights

    @quietly
    def means(self, point: Floats, variable: int) -> Floats:
        """In each row, given the data; NaN where a gap is left out. Not for a finite variable."""
        expect, level = self.by_row(point), self.structure.variables[variable].level
        totals, sizes = np.zeros((2, expect.layout.levels[level].size))
        pairs = zip(self.structure.terms, expect(point[None]).completion.batches, strict=True)
        for batch in (each for term, own in pairs if term.variable == variable for each in own):
            values = batch.u[variable] if batch.x is None else batch.x
            totals[batch.rows] += _by_unit(np.where(batch.weights > 0, batch.weights * values, 0))
            sizes[batch.rows] += _by_unit(batch.weights)
        shared = level < len(expect.layout.levels) - 1
        return (totals / sizes)[
            self.seen.groups[level] if shared else slice(len(self.seen.weights))
        ]

    @quietly
    def joint(self, point: Floats, low: Floats, high: Floats) -> Floats:
        """(configurations, rows): the chance or density of each together with some new cells.

        NaN is summed out. Each row stands alone, so a chain is in each state as often as in the
        data, and a truncation is left out.
        """
        completed = EStep(self._unchained(point), self._alone(low, high), point)(point[None])
        return np.nan_to_num(_shares(completed) * np.exp(completed.units))

    @quietly
    def log_chances(self, point: Floats, low: Floats, high: Floats) -> Floats:
        """The logarithm of the same for any configuration, given that the row is seen."""
        alone, size = self._alone(low, high), low.shape[1]
        expect = EStep(self._unchained(point), with_unseen(alone, self.truncation), point)
        logs = np.ravel(expect(point[None]).units + np.zeros(expect.layout.levels[0].size))
        if len(logs) == size:
            return logs
        return logs[:size] - logs[size + patterns(alone, self.truncation)[1]]

    def _alone(self, low: Floats, high: Floats) -> Sheet:
        rows, levels = np.arange(low.shape[1]), self.seen.groups
        groups = None if levels is None else np.tile(rows, (len(levels), 1))
        return Sheet(low, high, np.ones(len(rows)), groups)

    def _unchained(self, point: Floats) -> Structure:
        """With a mixture in place of any chain."""
        structure, configurations = self.structure, self.structure.configurations
        if structure.chain is None:
            return structure
        shares = np.average(self.chances(point), 1, self.seen.weights)
        logs = np.log(np.bincount([each.state for each in configurations], shares))
        terms = [Term(lambda *_, own=own: [own], structure.chain) for own in logs]
        return replace(
            structure,
            variables=[replace(variable, is_chain=False) for variable in structure.variables],
            terms=[*structure.terms, *terms],
            configurations=[
                replace(each, terms=(*each.terms, len(structure.terms) + each.state))
                for each in configurations
            ],
        )


def _by_unit(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1]).sum(0)


def _shares(completed: Completed) -> Floats:
    return np.array([_by_unit(own) for _, own in sorted(completed.completion.shares.items())])


def densities(expect: EStep) -> list[int]:
    """The terms that are densities of values seen exactly."""
    variables, exact = expect.structure.variables, expect.layout.exact
    return [
        number
        for number, term in enumerate(expect.structure.terms)
        if (index := term.variable) is not None and exact[index]
        if variables[index].role == "leaf" and not term.whole
    ]


def widths(expect: EStep, numbers: list[int], completed: Completed, points: Floats) -> Floats:
    """(points, 2, terms): each one's width over its column's spread, and the rows that it holds."""
    found = []
    for number in numbers:
        totals: Floats = np.zeros((2, len(points)))
        for batch in (each for each in completed.completion.batches[number] if each.x.ndim == 1):
            shape = expect.structure.terms[number].shape(
                points.T[..., None], batch.d, batch.u, None
            )
            spread = np.ptp(batch.x) or abs(batch.x).max() or 1
            totals += batch.totals([np.log(shape[3] / spread), 1])
        found.append([np.where(totals[1] > 0, np.exp(totals[0] / totals[1]), 1), totals[1]])
    return np.transpose(found)
