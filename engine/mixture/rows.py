"""What a mixture says of each row of a table, in the table's order. Rows may have gaps."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.mixture.dataset import UNWEIGHTED, Dataset, as_table, pack, transposed
from engine.mixture.parameters import checked
from engine.mixture.records import Fit, Memberships, Mixture
from engine.mixture.runs import row_report
from engine.work import Work, finish

SET_ASIDE = -1


def memberships(mixture: Mixture, values: Floats) -> Memberships:
    """Labels, responsibilities and log densities; `values` has just the mixture's columns."""
    return finish(classifying(mixture, values))


def classifying(mixture: Mixture, values: Floats) -> Work[Memberships]:
    """`memberships` as a generator."""
    values = as_table(values)
    n = len(values)
    labels, shares, densities = np.empty(n, np.int64), np.empty((mixture.k, n)), np.empty(n)
    for rows, report in reports(mixture, values, range(values.shape[1])):
        shares[:, rows], densities[rows] = report[:-1], report[-1]
        labels[rows] = likeliest(report)
        yield
    return Memberships(labels, shares.T, densities)


def labels(fit: Fit, values: Floats) -> Ints:
    """The label of each row of the whole table that was fitted; -1 for those set aside.

    It needs no rows x K array. For a new table, use `memberships` on the fit's columns.
    """
    return finish(labelling(fit, values))


def labelling(fit: Fit, values: Floats) -> Work[Ints]:
    """`labels` as a generator."""
    found = np.empty(len(values), np.int64)
    for rows, report in reports(fit.mixture, as_table(values), fit.columns):
        found[rows] = likeliest(report)
        yield
    found[list(fit.set_aside)] = SET_ASIDE
    return found


def likeliest(report: Floats) -> Ints:
    return report[:-1].argmax(axis=0)


def reports(
    mixture: Mixture, values: Floats, chosen: Sequence[int]
) -> Iterator[tuple[slice, Floats]]:
    """For one slice of rows after another: responsibilities (K, rows) above log densities."""
    d = len(chosen)
    mixture = checked(mixture, d)
    centres = mixture.weights @ mixture.means
    units = np.sqrt(np.abs(mixture.weights @ mixture.covariances.diagonal(axis1=1, axis2=2)))
    packed, logarithms = pack(mixture, centres, units), np.log(units)
    step = max(256, (1 << 18) // (mixture.k * (1 + d * d // 16)))
    for first in range(0, len(values), step):
        rows = slice(first, first + step)
        columns = finish(transposed(values[rows], chosen))
        columns -= centres[:, None]
        columns /= units[:, None]
        complete = bool(np.isfinite(columns).all())
        if not complete and np.isinf(columns).any():
            row = first + int(np.isinf(columns).any(axis=0).argmax())
            raise InputError(f"Row {row + 1} holds an infinite value.")
        n = columns.shape[1]
        report = row_report(
            Dataset(columns, UNWEIGHTED, n * complete, centres, units, units, n, 0.0), packed
        )
        report[-1] -= logarithms.sum() if complete else logarithms @ ~np.isnan(columns)
        yield rows, report
