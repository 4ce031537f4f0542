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
from engine.mixture.records import Fit, Mixture, Search, Settings
from engine.mixture.rows import SET_ASIDE, classifying
from engine.mixture.search import DEFAULTS, search
from engine.studies.agreement import adjusted_rand, cross_table
from engine.work import Work, finish


@dataclass(frozen=True, eq=False)
class Clustering:
    """One entry for each row of the table. Labels count from 0, and are -1 for rows set aside."""

    columns: tuple[str, ...]  # those that the mixture describes
    labels: Ints
    probabilities: Floats  # (rows, clusters); NaN for rows set aside
    agreement: float | None  # adjusted Rand index with the known labels
    notes: tuple[str, ...]


def cluster(
    table: Table, selection: Selection | None = None, settings: Settings = DEFAULTS
) -> tuple[Fit, Clustering]:
    """The best fit and what it says of each row."""
    observations = observe(table, selection or default_selection(table))
    best = finish(searching(observations, settings)).best
    assert best is not None
    return best, finish(concluding(observations, best))


def searching(
    observations: Observations, settings: Settings = DEFAULTS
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
    if blank.any():
        rows_without = rows_named(observations.row_numbers[blank])
        notes.append(f"Set aside with label -1, having no value to go by: {rows_without}.")
    blank[list(set_aside)] = True
    labels[blank], probabilities[blank] = SET_ASIDE, np.nan
    names = tuple(observations.names[column] for column in columns)
    return Clustering(names, labels, probabilities, _agreement(observations, labels), tuple(notes))


def _agreement(observations: Observations, labels: Ints) -> float | None:
    if observations.known is None:
        return None
    # The index counts pairs of rows, so it can use weights only where they are counts.
    weights = observations.weights
    if weights is not None and (weights != weights.round()).any():
        weights = (weights > 0).astype(np.float64)
    index = adjusted_rand(cross_table(observations.known, labels, weights))
    return None if np.isnan(index) else index
