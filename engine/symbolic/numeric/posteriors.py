"""What an E-step of a statement model says about single rows."""

from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.em.loop import quietly
from engine.symbolic.numeric.expectation import EStep
from engine.symbolic.numeric.latent import Completed, Sheet, Structure, Term


def _by_unit(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1]).sum(0)


@quietly
def chances(expect: EStep, point: Floats) -> Floats:
    """(configurations, rows): each one's chance, given the data."""
    shares, weights = expect(point[None]).completion.shares, expect.sheet.weights
    totals = np.array([_by_unit(shares[number]) for number in sorted(shares)])
    return totals[:, weights > 0] / weights[weights > 0]


@quietly
def log_chances(expect: EStep, point: Floats) -> Floats:
    """Of each row, or of each of the coarsest groups."""
    return np.ravel(expect(point[None]).units + np.zeros(expect.layout.levels[0].size))


@quietly
def means(expect: EStep, point: Floats, index: int) -> Floats:
    """A variable's mean in each row, given the data."""
    sheet, structure, layout = expect.sheet, expect.structure, expect.layout
    level = structure.variables[index].level
    totals, sizes = np.zeros((2, layout.levels[level].size))
    for term, batches in zip(structure.terms, expect(point[None]).completion.batches, strict=True):
        for batch in batches if term.variable == index else ():
            values = batch.u[index] if batch.x is None else batch.x
            totals[batch.rows] += _by_unit(np.where(batch.weights > 0, batch.weights * values, 0))
            sizes[batch.rows] += _by_unit(batch.weights)
    found = totals / sizes
    return (found if level == len(layout.levels) - 1 else found[sheet.groups[level]])[
        sheet.weights > 0
    ]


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


def alone(like: Sheet, low: Floats, high: Floats) -> Sheet:
    """New rows, each a group of its own."""
    rows = np.arange(low.shape[1])
    groups = None if like.groups is None else np.tile(rows, (len(like.groups), 1))
    return Sheet(low, high, np.ones(len(rows)), groups)


def unchained(structure: Structure, shares: Floats) -> Structure:
    """With a mixture in place of the chain, from each configuration's share of the data."""
    chain, configurations = structure.chain, structure.configurations
    logs = np.log(np.bincount([each.state for each in configurations], shares))
    terms = [Term(lambda *_, own=own: [own], chain) for own in logs]
    return replace(
        structure,
        variables=[replace(variable, is_chain=False) for variable in structure.variables],
        terms=[*structure.terms, *terms],
        configurations=[
            replace(each, terms=(*each.terms, len(structure.terms) + each.state))
            for each in configurations
        ],
    )
