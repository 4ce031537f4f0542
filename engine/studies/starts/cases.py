"""The rows of a trial, and the reference they are judged by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.scenes import axis_names, generate
from engine.mixture import em
from engine.mixture.dataset import Dataset, prepare
from engine.mixture.records import MAX_ITERATIONS, TOLERANCE, Fit, Mixture, Settings, Step
from engine.mixture.rows import classifying
from engine.mixture.runs import Run
from engine.mixture.search import search
from engine.studies.starts.records import MAX_ROWS, Case, Design
from engine.work import Work

REFERENCE_EFFORT = 5


def trial_seed(random: np.random.Generator) -> int:
    """One number that seeds a trial's scene and all its methods."""
    return int(random.bit_generator.seed_seq.generate_state(1)[0])


def trial_case(design: Design, seed: int) -> Work[tuple[Case, Dataset]]:
    if table := design.table:
        return table, prepare(table.values, table.weights)
    sample = generate(replace(design.scene, seed=seed))
    values, data = sample.points, prepare(sample.points)
    truth = Mixture(sample.truth.weights, sample.truth.means, sample.truth.covariances)
    labels = (yield from classifying(truth, values)).labels
    summit = yield from climbing(data, truth, "VVV")
    names = axis_names(data.d)
    return Case(names, values, None, "VVV", truth, labels, summit.log_likelihood), data


def table_case(
    title: str,
    names: Sequence[str],
    values: Floats,
    weights: Floats | None,
    k: int,
    structure: str = "VVV",
    seed: int = 0,
    row_numbers: Ints | None = None,
    notes: Sequence[str] = (),
) -> Work[Case]:
    """A table with its best fit, less the rows and columns which that fit leaves out."""
    notes = list(notes)
    usable = ~np.isnan(values).all(axis=1)
    rows = np.flatnonzero(usable if weights is None else usable & (weights > 0))
    if len(rows) > MAX_ROWS:
        notes.append(f"The study uses {MAX_ROWS:,} of the {len(rows):,} rows, drawn at random.")
        rows = np.sort(np.random.default_rng(0).choice(rows, MAX_ROWS, replace=False))
    numbers = rows + 1 if row_numbers is None else row_numbers[rows]
    settings = Settings((k,), (structure,), seed=seed, restarts=REFERENCE_EFFORT)
    fit = yield from fitting(values[rows], _part(weights, rows), settings, names, numbers)
    rows = np.delete(rows, fit.set_aside)
    values = values[rows][:, list(fit.columns)]
    return Case(
        tuple(names[column] for column in fit.columns),
        values,
        _part(weights, rows),
        fit.structure,
        fit.mixture,
        (yield from classifying(fit.mixture, values)).labels,
        fit.log_likelihood,
        title,
        (*notes, *fit.notes),
    )


def climbing(data: Dataset, start: Mixture, structure: str) -> Work[Step]:
    """Plain EM, as the paper runs it, to its end."""
    run = Run(data, data.pack(start), structure, accelerate=False)
    return em.snapshot((yield from run.pursue(TOLERANCE, MAX_ITERATIONS)))


def fitting(
    values: Floats,
    weights: Floats | None,
    settings: Settings,
    names: Sequence[str],
    row_numbers: Ints | None = None,
) -> Work[Fit]:
    for found in search(values, settings, weights, names, row_numbers):  # noqa: B007
        yield
    assert found.best is not None
    return found.best


def _part(weights: Floats | None, rows: Ints) -> Floats | None:
    return None if weights is None else weights[rows]
