"""Every method on the same rows, trial after trial."""

import time
from collections.abc import Generator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.mixture import Mixture
from engine.mixture import starts
from engine.mixture.dataset import prepare
from engine.mixture.records import Fit, Partition, Settings, Step
from engine.mixture.rows import classifying
from engine.studies.agreement import adjusted_rand, cross_table
from engine.studies.starts.cases import (
    fitting,
    running_plain_em,
    trial_case,
    trial_seed,
)
from engine.studies.starts.records import (
    LIKELIHOOD_MARGIN,
    MAX_ROWS,
    METHODS,
    SWEEPS,
    Case,
    Cause,
    Design,
    Performance,
    Study,
    Sweep,
    Trial,
)
from engine.work import Work, timed
from engine.work.processes import ProcessPool
from engine.work.replicates import replicates

# Cells times clusters. Smaller trials spend their time in Python, where threads only queue.
WORTH_THREADS = 30_000
MODULES = f"{__name__} sklearn.cluster"


def studying(design: Design) -> Generator[Study, None, Study]:
    """Snapshots of the study, the last of them whole."""
    design.validate()
    with ProcessPool(MODULES, compiled=True) as pool:
        return (yield from _trials(design, pool))


def sweeping(design: Design, cause: Cause) -> Generator[Sweep, None, Sweep]:
    """The study at each of `SWEEPS[cause]`, on the same seeds. Clusters keep their size."""
    if design.table:
        raise InputError("A sweep varies generated scenes, so it cannot be run on a table.")
    design.validate()
    done: tuple[Study, ...] = ()
    with ProcessPool(MODULES, compiled=True) as pool:
        for value in SWEEPS[cause]:
            for study in _trials(_varied(design, cause, value), pool):
                yield Sweep(cause, (*done, study))
            done = (*done, study)
    return Sweep(cause, done)


def _trials(design: Design, pool: ProcessPool) -> Generator[Study, None, Study]:
    def so_far(trials: list[Trial]) -> Study:
        return Study(design, tuple(trials))

    scene, case = design.scene, design.table
    size = (
        case.table.values.size * case.reference.k
        if case
        else scene.size * scene.dimensions * scene.clusters
    )
    workers = None if size >= WORTH_THREADS else pool
    return replicates(partial(trial, design), design.trials, scene.seed, so_far, workers)


def trial(design: Design, random: np.random.Generator) -> Work[Trial]:
    _warm_up()
    seed, results = trial_seed(random), {}
    case, data = yield from trial_case(design, seed)
    for method in ("random", "kmeans", "kmedoids"):
        began = time.perf_counter()
        found = None if method == "random" else partition(case, method, seed)
        partitioned = time.perf_counter() - began
        start = first_mixture(case, data, found, seed)
        started = time.perf_counter() - began
        yield
        end, seconds = yield from timed(running_plain_em(data, start, case.variant))
        results[method] = yield from _judged_em(case, end, started + seconds)
        if found:
            results[f"{method}_alone"] = _judged(case, found.labels, partitioned)
    results["auto"] = yield from _judged_em(case, *(yield from timed(automatic(case, seed))))
    return {method: results[method] for method in METHODS}


def partition(case: Case, method: str, seed: int) -> Partition:
    find = starts.kmeans if method == "kmeans" else starts.kmedoids
    return find(case.table.values, case.reference.k, seed, case.table.weights, scaled=True)


def first_mixture(case: Case, data: Dataset, found: Partition | None, seed: int) -> Mixture:
    """Where EM starts: from a partition, or without one from random rows."""
    if found:
        return starts.from_centres(data, found.centres, case.reference, case.variant)
    return starts.start(data, case.reference.k, "random", seed, case.reference, case.variant)


def automatic(case: Case, seed: int) -> Work[Fit]:
    settings = Settings((case.reference.k,), (case.variant,), seed=seed, keep_outliers=True)
    fit = yield from fitting(case.table, settings, case.reference)
    if fit.left_out:
        name = case.table.names[fit.left_out[0]]
        raise InputError(f"The starts cannot be compared: {name} follows from the other columns.")
    return replace(fit, mixture=replace(fit.mixture, groups=()))


def least_overlap(counts: Floats) -> float:
    """Of the reference clusters (down), the overlap of the one that is matched worst. A cluster's
    overlap is the most, over found clusters (across), of rows in both over rows in either."""
    counts = counts[counts.any(axis=1)]
    either = counts.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
    return float((counts / either).max(axis=1).min())


def _judged(case: Case, labels: Ints, seconds: float) -> Performance:
    overlap = least_overlap(cross_table(case.labels, labels, case.table.weights))
    return Performance(overlap, adjusted_rand(cross_table(case.labels, labels)), seconds)


def _judged_em(case: Case, end: Step | Fit, seconds: float) -> Work[Performance]:
    labels = (yield from classifying(end.mixture, case.table)).labels
    shortfall = case.log_likelihood - end.log_likelihood
    # A collapse can lift the likelihood above that of any real fit.
    inflated = end.collapsed and shortfall < -LIKELIHOOD_MARGIN
    return replace(
        _judged(case, labels, seconds),
        shortfall=None if inflated else shortfall,
        iterations=end.iteration if isinstance(end, Step) else None,
        converged=end.converged,
    )


def _varied(design: Design, cause: Cause, value: float) -> Design:
    scene = design.scene
    if cause == "clusters":
        size = min(scene.size * int(value) // scene.clusters, MAX_ROWS)
        scene = replace(scene, clusters=int(value), size=size)
    elif cause == "separation":
        scene = replace(scene, separation=value)
    else:
        scene = replace(scene, spread=value)
    return replace(design, scene=scene)


@cache
def _warm_up() -> None:
    """Load the libraries now, so that no trial's time includes it."""
    data = prepare(np.arange(12.0).reshape(6, 2) ** 2)
    for method in ("kmeans", "kmedoids"):
        starts.start(data, 2, method)
