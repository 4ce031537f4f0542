"""A document's fit, written out."""

from collections.abc import Generator
from pathlib import Path

import numpy as np

from engine.data.reader import Source, reading
from engine.data.results import check_result_path, writing_results
from engine.data.selection import observing
from engine.editing.document import Document
from engine.editing.points import edited_table, table_rows
from engine.mixture.rows import SET_ASIDE
from engine.studies.clustering import Clustering, concluding
from engine.studies.saved_model import SavedModel, applying, saved_model, selection_for
from engine.work import Progress, with_progress


def writing_rows(document: Document, path: Path) -> Generator[Progress | None, None, None]:
    """Every row of the table with its label. Rows erased by hand stay, as set aside."""
    data, table = document.data, document.data.table
    assert document.fit
    check_result_path(path, table)
    result = yield from concluding(data.observations, document.fit)
    labels, probabilities = result.labels, result.probabilities
    if data.edited:
        table, rows = (yield from with_progress(edited_table(data))), table_rows(data)
        labels = np.full(table.row_count, SET_ASIDE)
        probabilities = np.full((table.row_count, document.fit.k), np.nan)
        labels[rows], probabilities[rows] = result.labels, result.probabilities
    yield from with_progress(writing_results(path, table, labels, probabilities, _names(document)))


def model_of(document: Document) -> SavedModel:
    fit = document.fit
    assert fit
    return saved_model(
        document.data.selection, fit.mixture, fit.structure, fit.columns, _names(document)
    )


def labelling_file(
    document: Document, source: Path, path: Path
) -> Generator[Progress | None, None, Clustering]:
    """Label another table's rows by the fit, and write them to `path`."""
    model = model_of(document)
    table = yield from with_progress(reading(Source(str(source))))
    observations = yield from with_progress(
        observing(table, selection_for(model, table), model.variables)
    )
    result = yield from applying(model, observations)
    yield from with_progress(
        writing_results(path, table, result.labels, result.probabilities, _names(document))
    )
    return result


def _names(document: Document) -> tuple[str, ...]:
    """Until a group is renamed, files have the same default names as the command writes."""
    return document.group_names * document.renamed
