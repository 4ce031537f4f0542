"""How often the search finds a mixture's groups again, in samples drawn from it."""

import math
from collections.abc import Generator
from dataclasses import replace
from functools import partial

import numpy as np

from engine.arrays import Ints
from engine.columns import Columns
from engine.errors import InputError
from engine.families.mixture import Mixture
from engine.intervals import Z_95, wilson
from engine.mixture import rows
from engine.mixture.parameters import match, simulate
from engine.mixture.records import Settings
from engine.mixture.search import search
from engine.studies.accuracy.mixture_truth import MixtureTruth
from engine.studies.accuracy.records import Plan, Recovery
from engine.studies.agreement import adjusted_rand, cross_table
from engine.work import Work, finish, silently
from engine.work.processes import ProcessPool
from engine.work.replicates import random_stream, summarised

# A search costs as much as fifty fits, so it gets one sample for so many of the plan's.
SAMPLES_A_SEARCH = 8
# BIC needs each log-likelihood no closer than this.
GAIN_LEFT = 0.05


def sweep_recovery(
    truth: MixtureTruth, n: Ints, plan: Plan, pool: ProcessPool
) -> Generator[Recovery, None, Recovery]:
    """One sample at every size, then another, so that the whole curve shows early."""
    mixture, planned = truth.mixture, max(plan.samples // SAMPLES_A_SEARCH, 2)
    # Fits with too many components are by far the slowest, and BIC turns at the first of them.
    ks = tuple(sorted({1, *range(max(mixture.k - 2, 1), mixture.k + 2)}))
    large = simulate(mixture, min(20_000, 200_000 // mixture.d), plan.seed)
    best_rand = finish(_agreement(mixture, *large))
    tasks = (
        partial(_searching, truth, ks, size, random_stream(plan.seed, size, index))
        for index in range(planned)
        for size in n.tolist()
    )

    @np.errstate(all="ignore")
    def so_far(trials: list[tuple[float, bool]]) -> Recovery:
        places = np.arange(len(trials)) % len(n)
        rands, rights = np.reshape(trials, (-1, 2)).T
        counts = np.bincount(places, minlength=len(n))
        rand, square, right = (
            np.bincount(places, values, len(n)) / counts for values in (rands, rands**2, rights)
        )
        margin = Z_95 * np.sqrt((square - rand**2).clip(0) / np.maximum(counts - 1, 1))
        return Recovery(
            *(n, counts, rand, margin, best_rand, right, *wilson(right * counts, counts)),
            *(mixture.k, ks, len(trials) / (planned * len(n))),
        )

    return summarised(tasks, so_far, pool)


def _searching(
    truth: MixtureTruth, ks: tuple[int, ...], n: int, random: np.random.Generator
) -> Work[tuple[float, bool]]:
    """The adjusted Rand index of the fit with the true K, and whether BIC chose that K."""
    mixture = truth.mixture
    table, groups = simulate(mixture, n, random)
    settings = Settings(
        ks,
        (truth.variant,),
        seed=int(random.integers(2**31)),
        keep_outliers=True,
        tolerance=GAIN_LEFT / n,
    )
    try:
        like = replace(mixture, groups=())
        found = yield from silently(search(table, settings, like=like, brief=True))
    except InputError:
        return 0.0, False
    if not (found.best and (own := found.cell(mixture.k, truth.variant))):
        return 0.0, False
    fitted = own.mixture
    if mixture.groups and fitted.d == mixture.d:
        fitted = fitted.take(match(mixture, fitted)).joined(mixture.group_of)
    rand = yield from _agreement(fitted, table.columns(list(own.columns)), groups)
    return rand, found.best.components == mixture.k


def _agreement(mixture: Mixture, table: Columns, groups: Ints) -> Work[float]:
    labels = (yield from rows.classifying(mixture, table)).labels
    # The background, labelled -1, counts as one more group.
    rand = adjusted_rand(cross_table(groups + 1, labels + 1))
    return 0.0 if math.isnan(rand) else rand
