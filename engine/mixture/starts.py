"""Random, k-means and k-medoids starts, and k-means and k-medoids on their own.

Starts measure distance in standard deviations of each column, so they do not depend on units.
With `scaled=False`, distance is Euclidean in the user's units. Centres are sought among a sample
of a large table, with gaps at their column's mean; EM itself never fills a gap that way.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.interface import Kernel
from engine.families.mixture import Mixture
from engine.families.proposals import Proposals
from engine.mixture.compiled.centres import spread_seeds, swap_medoid
from engine.mixture.dataset import as_table, prepare
from engine.mixture.em import kernel_for
from engine.mixture.moves import CountProposals
from engine.mixture.records import Partition
from engine.work import Work, finish

KMEANS_ROWS = 20_000
KMEDOIDS_ROWS = 2_000
LLOYD_STEPS = 300


def start(
    data: Dataset,
    k: int,
    method: str,
    seed: int | np.random.Generator = 0,
    like: Mixture | None = None,
    variant: str = "VVV",
) -> Mixture:
    """The mixture EM starts from, for the method "random", "kmeans" or "kmedoids". It is Gaussian,
    or of the kind of the mixture that it is to be `like`."""
    kernel = kernel_for(data, like)
    return kernel.unpack(finish(named(kernel, variant, k, method, np.random.default_rng(seed))))


def centre_steps(
    data: Dataset, k: int, method: str, seed: int = 0, scaled: bool = True
) -> Iterator[Floats]:
    """The centres (K, d) as they form: the first guess, then each Lloyd step or medoid swap.

    A long search for a swap repeats the centres. With the same seed, `from_centres` of the last
    ones is `start`.
    """
    for centres in _centres(data, k, method, np.random.default_rng(seed), scaled, watched=True):
        yield centres * data.units + data.centres


def from_centres(
    data: Dataset, centres: Floats, like: Mixture | None = None, variant: str = "VVV"
) -> Mixture:
    """The components formed by the rows nearest to each centre."""
    kernel, places = kernel_for(data, like), (centres - data.centres) / data.units
    around = _standardized_proposals(kernel, variant).around(places, np.eye(data.d), 1)
    return kernel.unpack(finish(around))


def from_counts(
    data: Dataset, counts: Floats, like: Mixture | None = None, variant: str = "VVV"
) -> Mixture:
    """The components formed by these parts (K, n) of each row's weight, in the data's order."""
    kernel = kernel_for(data, like)
    return kernel.unpack(kernel.start(counts, variant))


def kmeans(
    values: Floats, k: int, seed: int = 0, weights: Floats | None = None, scaled: bool = False
) -> Partition:
    """scikit-learn's k-means, from one k-means++ seeding."""
    return _partition(values, k, "kmeans", seed, weights, scaled)


def kmedoids(
    values: Floats, k: int, seed: int = 0, weights: Floats | None = None, scaled: bool = False
) -> Partition:
    """K rows that no single swap improves, as PAM's are, found without a distance matrix."""
    return _partition(values, k, "kmedoids", seed, weights, scaled)


def nearest(values: Floats, centres: Floats, units: Floats | float = 1.0) -> tuple[Ints, Floats]:
    """Each row's nearest centre and squared distance to it in `units`, over its observed cells."""
    labels, least = np.zeros(len(values), np.int64), np.full(len(values), math.inf)
    for index, centre in enumerate(centres):
        distances = np.nansum(((values - centre) / units) ** 2, axis=1)
        labels[distances < least] = index
        np.minimum(least, distances, out=least)
    return labels, least


def named(
    kernel: Kernel, variant: str, k: int, method: str, rng: np.random.Generator
) -> Work[Floats]:
    """`start` as a generator, giving the kernel's point."""
    data, proposals = kernel.data, _standardized_proposals(kernel, variant)
    for centres in _centres(data, k, method, rng, scaled=True, watched=False):  # noqa: B007
        yield
    if method == "random":
        return proposals.wide(centres)
    return (yield from proposals.around(centres, np.eye(data.d), 1))


def _standardized_proposals(kernel: Kernel, variant: str) -> Proposals:
    return kernel.proposals() or CountProposals(kernel, variant, kernel.data.columns)


def varied(
    kernel: Kernel, proposals: Proposals, k: int, count: int, rng: np.random.Generator
) -> Work[list[Floats]]:
    """Components around well-spread rows, by turns in standardised and in whitened distance."""
    data, weights = kernel.data, kernel.data.row_weights
    points, white, covariance = kernel.whitening
    chosen, found, identity = np.empty(k, np.int64), [], np.eye(len(points))
    for index in range(count):
        whiten, greedy = index % 3 == 1, index % 4 != 3
        tries = 2 + int(math.log(k)) if greedy else 1
        spread_seeds(white if whiten else points, weights, rng.random((k, tries)), chosen)
        metric = covariance if whiten else identity
        found.append((yield from proposals.around(points.T[chosen], metric, data.d + 1)))
    return found


def distinct_rows(columns: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """One index for each distinct row of `columns` (d, n), in sorted order, and its weight."""
    order = np.lexsort(columns[::-1])
    columns = columns.take(order, axis=1)
    same = (columns[:, 1:] == columns[:, :-1]) | np.isnan(columns[:, 1:]) & np.isnan(
        columns[:, :-1]
    )
    firsts = np.flatnonzero(np.concatenate([[True], ~same.all(axis=0)]))
    return order[firsts], np.add.reduceat(weights[order], firsts)


def too_few_rows(distinct: int, k: int) -> InputError:
    rows = "1 distinct row" if distinct == 1 else f"{distinct} distinct rows"
    return InputError(f"The table has {rows}, fewer than K={k}.")


def _centres(
    data: Dataset, k: int, method: str, rng: np.random.Generator, scaled: bool, watched: bool
) -> Iterator[Floats]:
    if method not in ("random", "kmeans", "kmedoids"):
        raise InputError(f"{method!r} is not a start. Choose from random, kmeans and kmedoids.")
    points, weights = _candidates(data, k, KMEANS_ROWS, rng)
    if method == "kmedoids" and len(weights) > KMEDOIDS_ROWS:
        points, weights = _candidates(data, k, max(KMEDOIDS_ROWS, 10 * k), rng)
    if method == "random":
        yield points.T[rng.choice(len(weights), k, replace=False, p=weights / weights.sum())]
        return
    stretch = np.ones(data.d) if scaled else data.units / data.units.max()
    points = points * stretch[:, None]
    if method == "kmeans":
        found = _lloyd_steps(points.T, weights, k, rng, watched)
    else:
        found = _medoid_swaps(points, weights, k, rng)
    for centres in found:
        yield centres / stretch


def _candidates(
    data: Dataset, k: int, size: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    for rows in (data.sample(size, rng), data):
        points = np.nan_to_num(rows.columns)
        kept, weights = distinct_rows(points, rows.row_weights)
        if len(weights) >= k >= 1:
            return points.take(kept, axis=1), weights
    raise too_few_rows(len(weights), k)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def _lloyd_steps(
    rows: Floats, weights: Floats, k: int, rng: np.random.Generator, watched: bool
) -> Iterator[Floats]:
    from sklearn.cluster import KMeans, kmeans_plusplus  # Takes a second to import.

    seed = int(rng.integers(2**31))
    centres = kmeans_plusplus(rows, k, sample_weight=weights, random_state=seed)[0]
    yield centres
    stride = 1 if watched else min(LLOYD_STEPS, 1 + 20_000_000 // (k * (rows.size + 8 * len(rows))))
    for _ in range(LLOYD_STEPS // stride):
        lloyd = KMeans(k, init=centres, n_init=1, max_iter=stride, tol=0.0)
        with _thread_pools().limit(limits=1):  # Its threads sum in no fixed order.
            lloyd.fit(rows, sample_weight=weights)
        if np.abs(lloyd.cluster_centers_ - centres).max() < 1e-12:
            return
        centres = lloyd.cluster_centers_
        yield centres
        if lloyd.n_iter_ < stride:
            return


def _medoid_swaps(
    points: Floats, weights: Floats, k: int, rng: np.random.Generator
) -> Iterator[Floats]:
    order = rng.permutation(len(weights))  # Sorted candidates would improve by tiny steps.
    points, weights, n = points.take(order, axis=1), weights[order], len(order)
    medoids = np.empty(k, np.int64)
    spread_seeds(points, weights, rng.random((k, 2 + int(math.log(k)))), medoids)
    yield points.T[medoids]
    candidate = in_vain = 0
    while in_vain < n:
        tries = min(n - in_vain, 1 + 20_000_000 // (points.size + 8 * n))
        tried, _ = swap_medoid(points, weights, medoids, candidate, tries)
        swapped = tried < tries
        candidate += tried + swapped
        in_vain = 0 if swapped else in_vain + tried
        if in_vain < n:
            yield points.T[medoids]


def _partition(
    values: Floats, k: int, method: str, seed: int, weights: Floats | None, scaled: bool
) -> Partition:
    data = prepare(values, weights)
    *_, centres = _centres(data, k, method, np.random.default_rng(seed), scaled, watched=False)
    centres = centres * data.units + data.centres
    labels, squares = nearest(as_table(values), centres, data.units if scaled else 1.0)
    losses = squares if method == "kmeans" else np.sqrt(squares)
    return Partition(centres, labels, float(losses.sum() if weights is None else losses @ weights))
