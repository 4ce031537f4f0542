import tracemalloc
from itertools import combinations, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from engine.errors import InputError
from engine.mixture import starts
from engine.mixture.dataset import prepare
from tests.engine.mixture.problems import blobs, tilted

METHODS = ["random", "kmeans", "kmedoids"]


@pytest.mark.parametrize("method", METHODS)
def test_a_start_does_not_depend_on_units(method):
    values, scales = tilted(np.random.default_rng(0), 300, 3, 4)[0], np.array([1e-6, 1, 1e7])
    plain, scaled = (starts.start(prepare(v), 4, method, 3) for v in (values, values * scales))
    assert_allclose(scaled.means / scales, plain.means, atol=1e-9)
    assert_allclose(scaled.weights, plain.weights, atol=1e-9)


@pytest.mark.parametrize(("method", "power"), [("kmeans", 2), ("kmedoids", 1)])
def test_centres_form_step_by_step_and_end_on_the_start(method, power):
    values = tilted(np.random.default_rng(1), 300, 2, 5)[0]
    data = prepare(values)
    film = list(starts.centre_steps(data, 5, method, 2))
    losses = [(starts.nearest(values, c, data.units)[1] ** (power / 2)).sum() for c in film]
    assert losses[-1] < losses[0]
    assert all(later <= earlier + 1e-9 for earlier, later in pairwise(losses))
    assert_allclose(
        starts.from_centres(data, film[-1]).means, starts.start(data, 5, method, 2).means
    )


@pytest.mark.parametrize("seed", range(5))
def test_no_single_swap_improves_the_medoids(seed):
    values = tilted(np.random.default_rng(seed), 60, 2, 4)[0]
    found, distances = starts.kmedoids(values, 4, seed), cdist(values, values)
    medoids = cdist(found.centres, values).argmin(axis=1)
    assert found.loss == pytest.approx(distances[medoids].min(axis=0).sum())
    for kept in combinations(medoids, 3):
        swapped = np.minimum(distances, distances[list(kept)].min(axis=0)).sum(axis=1)
        assert swapped.min() > found.loss - 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_tied_rows_give_distinct_medoids(seed):
    rng = np.random.default_rng(seed)
    values, labels = blobs(rng, [160, 60, 60], [[4, 4], [1, 6], [7, 2]], [0.4] * 3)
    found = starts.kmedoids(values.round(), 3, seed)
    assert sorted(found.centres.round(9).tolist()) == [[1, 6], [4, 4], [7, 2]]
    assert adjusted_rand_score(labels, found.labels) > 0.99


def test_medoids_of_many_rows_need_no_distance_matrix():
    values, labels = blobs(np.random.default_rng(0), [10_000] * 3, [25, 52, 80], [3.5] * 3)
    least = sum(
        np.abs(values[labels == k] - np.median(values[labels == k])).sum() for k in range(3)
    )
    starts.kmedoids(values[:10], 3)
    tracemalloc.start()
    found = starts.kmedoids(values, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.loss < 1.01 * least
    assert peak < 20e6


@pytest.mark.parametrize("method", METHODS)
def test_more_centres_than_distinct_rows_are_refused(method):
    with pytest.raises(InputError, match="3 distinct rows, fewer than K=4"):
        starts.start(prepare(np.tile([1.0, 2, 4], 9)), 4, method)
