"""The same EM steps from the same start, through `GaussianMixture.fit` and through the peers."""

import time
import warnings

import numpy as np
from sklearn import mixture
from threadpoolctl import threadpool_limits

from engine import GaussianMixture
from tests.benchmarks import peers
from tests.benchmarks.measure import Figure, best_time
from tests.engine.mixture.problems import tilted

# Rows, columns, K, steps, and the ratios to scikit-learn that are required and aimed at.
SHAPES = [
    (400, 2, 4, 20, 15, 50),
    (200_000, 2, 4, 20, 30, 80),
    (1_000_000, 3, 8, 8, 40, 80),
    (100_000, 10, 8, 10, 12, 20),
    (30_000, 32, 10, 10, 4, 6),
]


def problem(n, d, k, steps, kind="full"):
    """Overlapping clusters and a poor start, so that no peer converges early."""
    values = tilted(np.random.default_rng(0), n, d, k, spread=3 / d**0.5)[0]
    unit = {"tied": np.eye(d), "diag": np.ones((k, d)), "spherical": np.ones(k)}
    return values, {
        "n_components": k,
        "covariance_type": kind,
        "tol": 0,
        "max_iter": steps,
        "weights_init": np.full(k, 1 / k),
        "means_init": values[:k].copy(),
        "precisions_init": unit.get(kind, np.array([np.eye(d)] * k)),
    }


def ours(values, options, weights=None):
    model = GaussianMixture(**options, accelerate=False)
    repeats = 100 if len(values) < 10_000 else 5
    return 1e3 * best_time(lambda: model.fit(values, sample_weight=weights), repeats), model


def theirs(values, options):
    """At the better of one thread and all, with the cheapest of the starts that it discards."""
    model = mixture.GaussianMixture(**options, reg_covar=0, init_params="random_from_data")
    times = []
    for threads in (1, None) * (5 if len(values) < 10_000 else 1):
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            began = time.perf_counter()
            model.fit(values)
            times.append(time.perf_counter() - began)
    return 1e3 * min(times), model


def operations(n, d, k):
    """Useful floating-point operations in a step: distances, exponentials and moments."""
    return n * k * (2 * d * d + 9 * d + 28)


def figures():
    peak = max(peers.peak_flops() or 0 for _ in range(5))
    for n, d, k, steps, least, aim in SHAPES:
        values, options = problem(n, d, k, steps)
        name = f"{steps} steps, {n:,} x {d}, K = {k}"
        (taken, model), (peer, peer_model) = ours(values, options), theirs(values, options)
        np.testing.assert_allclose(model.means_, peer_model.means_, atol=1e-7)
        yield Figure(name, taken, "ms", "scikit-learn", peer, f"{least}x, aim {aim}x")
        if found := peers.armadillo(values, options["means_init"], steps):
            np.testing.assert_allclose(found[1], model.score(values), rtol=1e-6)
            yield Figure(name, taken, "ms", "Armadillo", 1e3 * found[0], "2x")
        if found := peers.mclust("steps", np.vstack([values, options["means_init"]]), k, steps):
            yield Figure(name, taken, "ms", "mclust", 1e3 * found[0])
        if peak:
            share = steps * operations(n, d, k) / (taken / 1e3) / peak
            yield Figure(f"{name}: share of the {peak / 1e9:.0f} GFLOP/s peak", 100 * share, "%")

    name = "10 steps, 100,000 x 10, K = 8"
    for kind in ("tied", "diag", "spherical"):
        values, options = problem(100_000, 10, 8, 10, kind)
        taken, peer = ours(values, options)[0], theirs(values, options)[0]
        yield Figure(f"{name}, {kind}", taken, "ms", "scikit-learn", peer)
    values, options = problem(100_000, 10, 8, 10)
    rng, plain = np.random.default_rng(0), ours(values, options)[0]
    weighted = ours(values, options, rng.uniform(1, 3, len(values)))[0]
    yield Figure(f"{name}, row weights", weighted, "ms", "ours without", plain)
    values[rng.random(values.shape) < 0.1] = np.nan
    gappy = ours(values, options)[0]
    yield Figure(f"{name}, a tenth of cells missing", gappy, "ms", "ours without", plain)
