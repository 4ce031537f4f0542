"""From a table to a label for each of its rows, for the command and the window alike.

    observations = observe(table, selection)
    search = yield from searching(observations, settings)
    result = yield from concluding(observations, search.best)
    yield from writing_results(path, table, result.labels, result.probabilities)

`cluster` does the first three at once. `saved_model` keeps a fit and labels new tables with it.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.selection import Observations, Selection, default_selection, observe
from engine.data.table import Table, rows_named
from engine.families.mixture import Mixture
from engine.mixture.records import AUTOMATIC, Fit, Search, Settings
from engine.mixture.rows import SET_ASIDE, classifying, entropy
from engine.mixture.search import search
from engine.studies.agreement import adjusted_rand, cross_table
from engine.work import Work, finish


@dataclass(frozen=True, eq=False)
class Clustering:
    """One entry for each row of the table. Labels count from 0, and are -1 for rows in no group.

    `shares`, `background` and `set_aside` are parts of the whole table, and add up to one.
    """

    columns: tuple[str, ...]  # those that the mixture describes
    labels: Ints
    probabilities: Floats  # (rows, groups); NaN for rows set aside
    agreement: float | None  # adjusted Rand index with the known labels
    notes: tuple[str, ...]
    shares: Floats  # expected in each group
    background: float
    set_aside: float
    entropy: float  # 1 if every row's group is certain, 0 if the groups cannot be told apart


def cluster(
    table: Table, selection: Selection | None = None, settings: Settings = AUTOMATIC
) -> tuple[Fit, Clustering]:
    """The best fit and what it says of each row."""
    observations = observe(table, selection or default_selection(table))
    best = finish(searching(observations, settings)).best
    assert best is not None
    return best, finish(concluding(observations, best))


def searching(
    observations: Observations, settings: Settings = AUTOMATIC
) -> Generator[Search, None, Search]:
    """The mixture search, with notes in the file's own column names and row numbers."""
    return search(observations.columns, settings, row_numbers=observations.row_numbers)


def concluding(observations: Observations, fit: Fit) -> Work[Clustering]:
    """Label the rows by any fit of the search."""
    return labelling(observations, fit.mixture, fit.columns, fit.set_aside, fit.notes)


def labelling(
    observations: Observations,
    mixture: Mixture,
    columns: Sequence[int],
    set_aside: Sequence[int] = (),
    notes: Sequence[str] = (),
) -> Work[Clustering]:
    """Label the rows by a mixture over these `columns` of the observations."""
    table = observations.columns
    found = yield from classifying(mixture, table, columns)
    labels, probabilities = found.labels, found.responsibilities
    blank = np.ones(len(labels), bool)
    for column in columns:
        blank[blank] = np.isnan(table.values[blank, column])
        yield
    notes = [*observations.notes, *notes]
    blank[list(set_aside)] = False
    if blank.any():
        rows_without = rows_named(observations.row_numbers[blank])
        notes.append(f"In no group, having no value to go by: {rows_without}.")
    blank[list(set_aside)] = True
    weights = np.ones(len(labels)) if table.weights is None else table.weights
    parts = weights / (weights.sum() or 1.0)
    probabilities[blank] = 0.0
    shares, aside = parts @ probabilities, float(parts @ blank)
    labels[blank], probabilities[blank] = SET_ASIDE, np.nan
    yield
    return Clustering(
        tuple(observations.names[column] for column in columns),
        labels,
        probabilities,
        _agreement(observations, labels),
        tuple(notes),
        shares,
        max(1 - aside - float(shares.sum()), 0.0) * (mixture.noise > 0),
        aside,
        entropy(probabilities, table.weights),
    )


def _agreement(observations: Observations, labels: Ints) -> float | None:
    if observations.known is None:
        return None
    # The index counts pairs of rows, so it can use weights only where they are counts.
    weights = observations.weights
    if weights is not None and (weights != weights.round()).any():
        weights = (weights > 0).astype(np.float64)
    index = adjusted_rand(cross_table(observations.known, labels, weights))
    return None if np.isnan(index) else index
