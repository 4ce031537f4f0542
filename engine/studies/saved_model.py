"""A fitted mixture as a JSON file, and new tables labelled by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from engine.arrays import Bools, Floats
from engine.data.selection import Observations, Selection, default_selection
from engine.data.table import Table, rows_named
from engine.errors import InputError
from engine.families.gaussian.structures import structure_code
from engine.files import decode_text, read_bytes, write_bytes
from engine.mixture.parameters import checked
from engine.mixture.records import Mixture
from engine.studies.clustering import Clustering, labelling
from engine.work import Work

FORMAT = "em-workbench mixture 1"
MAX_BYTES = 2**28
FAR = 10.0  # standard deviations
SLICE_ROWS = 2**15


@dataclass(frozen=True)
class SavedModel:
    """`columns` are named as in the table; those in `log` were fitted as logarithms to base 10."""

    format: str
    columns: tuple[str, ...]
    log: tuple[str, ...]
    covariance: str
    weights: list[float]
    means: list[list[float]]
    covariances: list[list[list[float]]]

    @property
    def mixture(self) -> Mixture:
        weights, means, covariances = map(np.array, (self.weights, self.means, self.covariances))
        return checked(Mixture(weights, means, covariances), len(self.columns))


def saved_model(
    selection: Selection, mixture: Mixture, structure: str, columns: Sequence[int]
) -> SavedModel:
    """`columns` are the places in `selection.columns` of those that `mixture` describes."""
    names = tuple(selection.columns[column] for column in columns)
    log = tuple(name for name in names if name in selection.log)
    parts = (part.tolist() for part in (mixture.weights, mixture.means, mixture.covariances))
    return SavedModel(FORMAT, names, log, structure, *parts)


def write_model(path: Path, model: SavedModel) -> None:
    write_bytes(path, msgspec.json.format(msgspec.json.encode(model)) + b"\n")


def read_model(path: Path) -> SavedModel:
    text = decode_text(read_bytes(path, MAX_BYTES), path.name)
    try:
        model = msgspec.json.decode(text, type=SavedModel)
        if model.format != FORMAT:
            raise ValueError(f"its format is “{model.format}”, not “{FORMAT}”")
        covariances = model.mixture.covariances
        if not np.allclose(covariances, covariances.mT, rtol=1e-6, atol=0):
            raise ValueError("a covariance is not symmetric")
        np.linalg.cholesky(covariances)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{path.name} is not a saved mixture: {cause}.") from error
    return replace(model, covariance=structure_code(model.covariance))


def selection_for(model: SavedModel, table: Table) -> Selection:
    """The model's columns, found by name wherever they stand in `table`."""
    columns = tuple(table.column(name).name for name in model.columns)
    log = tuple(table.column(name).name for name in model.log)
    label = default_selection(table).label
    return Selection(columns, label=None if label in columns else label, log=log)


def applying(model: SavedModel, observations: Observations) -> Work[Clustering]:
    """Label rows that were read through `selection_for`. Those unlike any cluster get -1."""
    mixture, values = model.mixture, observations.values
    far = np.empty(len(values), bool)
    for first in range(0, len(values), SLICE_ROWS):
        far[first : first + SLICE_ROWS] = _far_from_all(mixture, values[first : first + SLICE_ROWS])
        yield
    notes = []
    if far.any():
        notes.append(
            f"Set aside with label -1, being over {FAR:g} standard deviations from every cluster: "
            f"{rows_named(observations.row_numbers[far])}."
            + " Are the units those of the fitted table?"
            * bool(far.mean() > 0.5)
        )
    # Rows set aside may be so far out that their densities overflow.
    tame = replace(observations, values=np.where(far[:, None], mixture.means[0], values))
    columns, set_aside = range(len(model.columns)), np.flatnonzero(far).tolist()
    return (yield from labelling(tame, mixture, columns, set_aside, notes))


def _far_from_all(mixture: Mixture, values: Floats) -> Bools:
    reaches = FAR * np.sqrt(mixture.covariances.diagonal(axis1=1, axis2=2))
    far = np.ones(len(values), bool)
    for mean, reach in zip(mixture.means, reaches, strict=True):
        far[far] = (np.abs(values[far] - mean) > reach).any(axis=1)
    return far
