"""What a mixture says of each row of a table, in the table's order. Rows may have gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.errors import InputError
from engine.families.mixture import Mixture
from engine.families.registry import family_of
from engine.mixture.dataset import as_columns
from engine.mixture.records import Fit, Memberships
from engine.work import Work, finish

SET_ASIDE = -1  # The label of a row in no group: an outlier, or part of the background.


def memberships(mixture: Mixture, values: Floats | Columns) -> Memberships:
    """Labels and responsibilities by group, and log densities. `values` has just the mixture's
    columns."""
    return finish(classifying(mixture, values))


def classifying(
    mixture: Mixture, values: Floats | Columns, chosen: Sequence[int] | None = None
) -> Work[Memberships]:
    """`memberships` as a generator, for a mixture over the `chosen` columns."""
    table = as_columns(values)
    n = len(table.values)
    labels, densities = np.empty(n, np.int64), np.empty(n)
    shares = np.empty((mixture.group_count, n))
    for rows, report in reports(mixture, table, chosen):
        shares[:, rows], densities[rows] = mixture.by_group(report[:-1]), report[-1]
        labels[rows] = _likeliest(mixture, shares[:, rows])
        yield
    return Memberships(labels, shares.T, densities)


def labels(fit: Fit, values: Floats | Columns) -> Ints:
    """The group of each row of the whole table that was fitted; -1 for those in none.

    It needs no rows x K array. For a new table, use `memberships` on the fit's columns.
    """
    return finish(labelling(fit, values))


def labelling(fit: Fit, values: Floats | Columns) -> Work[Ints]:
    """`labels` as a generator."""
    table, mixture = as_columns(values), fit.mixture
    found = np.empty(len(table.values), np.int64)
    for rows, report in reports(mixture, table, fit.columns):
        found[rows] = _likeliest(mixture, mixture.by_group(report[:-1]))
        yield
    found[list(fit.set_aside)] = SET_ASIDE
    return found


def _likeliest(mixture: Mixture, shares: Floats) -> Ints:
    found = shares.argmax(axis=0)
    if mixture.noise:
        found[1 - shares.sum(axis=0) > shares.max(axis=0)] = SET_ASIDE
    return found


def reports(
    mixture: Mixture, values: Floats | Columns, chosen: Sequence[int] | None = None
) -> Iterator[tuple[slice, Floats]]:
    """For one slice of rows after another: each component's responsibilities (K, rows), above
    the log densities."""
    table, family = as_columns(values), family_of(mixture)
    every = list(range(len(table.variables)))
    places = every if chosen is None else list(chosen)
    step = max(2048, (1 << 18) // (len(mixture.weights) * (1 + len(places) ** 2 // 16) or 1))
    for first in range(0, len(table.values), step):
        rows = slice(first, first + step)
        piece = table.rows(rows) if places == every else table.rows(rows).columns(places)
        if len(mixture.variables) == len(places):
            piece = replace(piece, variables=mixture.variables)
        if np.isinf(piece.values).any():
            row = first + int(np.isinf(piece.values).any(axis=1).argmax())
            raise InputError(f"Row {row + 1} holds an infinite value.")
        yield rows, family.memberships(mixture, piece)


def entropy(responsibilities: Floats, weights: Floats | None = None) -> float:
    """The relative entropy of Ramaswamy et al. (1993), from rows x groups with NaN for rows left
    out: 1 if every row's group is certain, and 0 if all groups are equally likely."""
    n, k = responsibilities.shape
    doubt = count = 0.0
    for first in range(0, n if k > 1 else 0, 1 << 15):
        shares = responsibilities[first : first + (1 << 15)]
        own = np.nansum(shares, axis=1)  # Less than 1 beside a background.
        given = np.nan_to_num(shares) / np.maximum(own, 1e-300)[:, None]
        own *= 1.0 if weights is None else weights[first : first + len(own)]
        doubt -= own @ (given * np.log(np.maximum(given, 1e-300))).sum(axis=1)
        count += own.sum()
    return float(1 - doubt / (count * np.log(k))) if count else 1.0
