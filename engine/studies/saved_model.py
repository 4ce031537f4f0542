"""A fitted mixture as a JSON file, and new tables labelled by it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from engine.arrays import Bools, Floats
from engine.columns import Columns, Variable
from engine.data.selection import Observations, Selection, default_selection
from engine.data.table import Table, rows_named
from engine.errors import InputError, require
from engine.families.mixture import Mixture, plain_variables
from engine.families.registry import family_of
from engine.files import decode_text, read_bytes, write_bytes
from engine.mixture import parameters, rows
from engine.studies.clustering import Clustering, labelling
from engine.work import Work

# A plain Gaussian mixture needs nothing beyond the first, and is written in it.
FORMATS = ("em-workbench mixture 1", "em-workbench mixture 2")
MAX_BYTES = 2**28
FAR = 10.0  # standard deviations
SLICE_ROWS = 2**15


class SavedModel(msgspec.Struct, frozen=True, omit_defaults=True):
    """`columns` are named as in the table; those in `log` were fitted as logarithms to base 10.
    `covariance` is the variant. The other fields are those of `Mixture` and `Selection`."""

    format: str
    columns: tuple[str, ...]
    log: tuple[str, ...]
    covariance: str
    weights: list[float]
    means: list[list[float]]
    covariances: list[list[list[float]]]
    family: str = "gaussian"
    arrays: dict[str, list[Any]] = {}
    shared: dict[str, Any] = {}
    variables: tuple[Variable, ...] = ()
    noise: float = 0.0
    groups: tuple[int, ...] = ()
    arcsinh: dict[str, float] = {}
    group_names: tuple[str, ...] = ()

    @property
    def mixture(self) -> Mixture:
        return Mixture(
            _array(self.weights),
            _array(self.means),
            _array(self.covariances),
            self.family,
            {name: _array(array) for name, array in self.arrays.items()},
            {name: _array(array) for name, array in self.shared.items()},
            self.variables,
            self.noise,
            self.groups,
        )


def _array(nested: Any) -> Floats:
    return np.array(nested, dtype=np.float64)


def _nested(array: Floats) -> Any:
    """JSON has no infinity, so that is written as text."""
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()


def saved_model(
    selection: Selection,
    mixture: Mixture,
    structure: str,
    columns: Sequence[int],
    group_names: Sequence[str] = (),
) -> SavedModel:
    """`columns` are the places in `selection.columns` of those that `mixture` describes."""
    names = tuple(selection.columns[column] for column in columns)
    arcsinh = {name: cofactor for name, cofactor in selection.arcsinh.items() if name in names}
    extended = mixture.arrays or mixture.shared or mixture.noise or mixture.groups or arcsinh
    return SavedModel(
        FORMATS[bool(extended or mixture.family != "gaussian")],
        names,
        tuple(name for name in names if name in selection.log),
        structure,
        mixture.weights.tolist(),
        mixture.means.tolist(),
        mixture.covariances.tolist(),
        mixture.family,
        {name: _nested(array) for name, array in mixture.arrays.items()},
        {name: _nested(array) for name, array in mixture.shared.items()},
        mixture.variables,
        float(mixture.noise),
        mixture.groups,
        arcsinh,
        tuple(group_names),
    )


def write_model(path: Path, model: SavedModel) -> None:
    write_bytes(path, msgspec.json.format(msgspec.json.encode(model)) + b"\n")


def read_model(path: Path) -> SavedModel:
    text = decode_text(read_bytes(path, MAX_BYTES), path.name)
    try:
        model = msgspec.json.decode(text, type=SavedModel)
        known = " or ".join(f"“{name}”" for name in FORMATS)
        require(model.format in FORMATS, f"its format is “{model.format}”, not {known}")
        mixture = model.mixture
        mixture.validate()
        require(mixture.d == len(model.columns), "its means do not match its columns")
        parameters.check(mixture)
        no_rows = Columns(mixture.variables or plain_variables(mixture.d), mixture.means[:0])
        variant = family_of(mixture).variant(model.covariance, no_rows)
    except (msgspec.DecodeError, ValueError, TypeError, LookupError, RecursionError) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{path.name} is not a saved mixture: {cause}.") from error
    weights = mixture.with_weights(mixture.weights).weights.tolist()
    return msgspec.structs.replace(model, covariance=variant, weights=weights)


def selection_for(model: SavedModel, table: Table) -> Selection:
    """The model's columns, found by name wherever they stand in `table`."""
    columns = tuple(table.column(name).name for name in model.columns)
    log = tuple(table.column(name).name for name in model.log)
    label = default_selection(table).label
    arcsinh = {table.column(name).name: cofactor for name, cofactor in model.arcsinh.items()}
    label = None if label in columns else label
    return Selection(columns, label=label, log=log, arcsinh=arcsinh)


def applying(model: SavedModel, observations: Observations) -> Work[Clustering]:
    """Label rows that were observed through `selection_for`, and like the model's `variables`.
    Those unlike any group get -1."""
    mixture, values = model.mixture, observations.values
    if mixture.family == "gaussian" and not mixture.noise:
        far = np.empty(len(values), bool)
        for first in range(0, len(values), SLICE_ROWS):
            piece = slice(first, first + SLICE_ROWS)
            far[piece] = _far_from_all(mixture, values[piece])
            yield
        cause, strange = f"over {FAR:g} standard deviations from every cluster", far
        # Rows set aside may be so far out that their densities overflow.
        observations = replace(observations, values=np.where(far[:, None], np.nan, values))
    else:
        usual = rows.memberships(mixture, parameters.simulate(mixture, 2000)[0]).log_densities
        found = (yield from rows.classifying(mixture, observations.columns)).log_densities
        observed = ~np.isnan(values).any(axis=1)  # A gap takes its column's units with it.
        far = observed & ~(found > usual.min() - FAR**2 / 2) | ~np.isfinite(found)
        cause, strange = "far too unlikely in every cluster", observed & (found < usual.min())
    notes = []
    if far.any():
        named = rows_named(observations.row_numbers[far])
        notes.append(f"In no group, being {cause}: {named}.")
    if strange.mean() > 0.5:
        notes.append("Most rows are unlike the model. Are the units those of the fitted table?")
    columns, set_aside = range(len(model.columns)), np.flatnonzero(far).tolist()
    return (yield from labelling(observations, mixture, columns, set_aside, notes))


def _far_from_all(mixture: Mixture, values: Floats) -> Bools:
    far = np.ones(len(values), bool)
    for mean, reach in zip(mixture.means, FAR * mixture.deviations, strict=True):
        far[far] = (np.abs(values[far] - mean) > reach).any(axis=1)
    return far
