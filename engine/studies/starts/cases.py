"""The rows of a trial, and the reference they are judged by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Ints
from engine.columns import Columns, Variable
from engine.data.scenes import axis_names, generate
from engine.families.dataset import Dataset
from engine.families.mixture import Mixture
from engine.mixture import em
from engine.mixture.dataset import prepare
from engine.mixture.records import MAX_ITERATIONS, TOLERANCE, Fit, Settings, Step
from engine.mixture.rows import classifying
from engine.mixture.search import search
from engine.studies.starts.records import MAX_ROWS, Case, Design
from engine.work import Work, silently

REFERENCE_EFFORT = 5


def trial_seed(random: np.random.Generator) -> int:
    """One number that seeds a trial's scene and all its methods."""
    return int(random.bit_generator.seed_seq.generate_state(1)[0])


def trial_case(design: Design, seed: int) -> Work[tuple[Case, Dataset]]:
    if case := design.table:
        return case, prepare(case.table)
    sample = generate(replace(design.scene, seed=seed))
    table = Columns(tuple(map(Variable, axis_names(design.scene.dimensions))), sample.points)
    truth = Mixture(sample.truth.weights, sample.truth.means, sample.truth.covariances)
    labels = (yield from classifying(truth, table)).labels
    end = yield from running_plain_em(data := prepare(table), truth, "VVV")
    return Case(table, "VVV", truth, labels, end.log_likelihood), data


def table_case(
    title: str,
    table: Columns,
    settings: Settings,
    row_numbers: Ints | None = None,
    notes: Sequence[str] = (),
    like: Mixture | None = None,
) -> Work[Case]:
    """A table with its best fit under `settings`, less the rows and columns that it leaves out."""
    usable = ~np.isnan(table.values).all(axis=1)
    rows = np.flatnonzero(usable if table.weights is None else usable & (table.weights > 0))
    if len(rows) > MAX_ROWS:
        notes = [*notes, f"The study uses {MAX_ROWS:,} of the {len(rows):,} rows, drawn at random."]
        rows = np.sort(np.random.default_rng(0).choice(rows, MAX_ROWS, replace=False))
    numbers = rows + 1 if row_numbers is None else row_numbers[rows]
    fit = yield from fitting(
        table.rows(rows), replace(settings, restarts=REFERENCE_EFFORT), like, numbers
    )
    table = table.rows(np.delete(rows, fit.set_aside)).columns(list(fit.columns))
    # The starts are judged by components, whichever of them the search joined into groups.
    reference = replace(fit.mixture, groups=())
    labels = (yield from classifying(reference, table)).labels
    notes = (*notes, *fit.notes)
    return Case(table, fit.structure, reference, labels, fit.log_likelihood, title, notes)


def running_plain_em(data: Dataset, start: Mixture, variant: str) -> Work[Step]:
    """As the paper runs it, without acceleration, to its end."""
    run = em.running(data, start, variant, accelerate=False)
    return em.snapshot((yield from run.pursue(TOLERANCE, MAX_ITERATIONS)))


def fitting(
    table: Columns, settings: Settings, like: Mixture | None, row_numbers: Ints | None = None
) -> Work[Fit]:
    found = yield from silently(search(table, settings, row_numbers=row_numbers, like=like))
    assert found.best is not None
    return found.best
