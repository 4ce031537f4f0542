"""The default fit at one K against ten of scikit-learn's, and ten million rows."""

import tracemalloc
from functools import partial

import numpy as np
from sklearn import mixture
from threadpoolctl import threadpool_limits

from engine import GaussianMixture
from engine.compiled.background import get_ready
from engine.work import finish
from tests.benchmarks.measure import Figure, best_time, timed
from tests.engine.mixture.problems import tilted

FITS = [(400, 2, 4), (5_000, 5, 8), (100_000, 10, 8), (30_000, 32, 10), (1_000_000, 3, 4)]


def table(n, d, k):
    return tilted(np.random.default_rng(0), n, d, k, spread=4 * k ** (1 / d) / d**0.25)[0]


def better_threads(values, k):
    def one_start(threads):
        with threadpool_limits(threads):
            return best_time(partial(mixture.GaussianMixture(k, random_state=0).fit, values), 1)

    return min((1, None), key=one_start)


def fits():
    for n, d, k in FITS:
        values, name = table(n, d, k), f"Gaussian fit, {n:,} x {d}, K = {k}"
        ours, theirs = GaussianMixture(k), mixture.GaussianMixture(k, n_init=10, random_state=0)
        taken = best_time(partial(ours.fit, values), 1)
        with threadpool_limits(better_threads(values[:30_000], k)):
            peer = timed(theirs.fit, values)[0]
        yield Figure(name, taken, "s", "scikit-learn, n_init=10", peer, "1x")
        lead = n * (ours.score(values) - theirs.score(values))
        yield Figure(f"{name}: log-likelihood above scikit-learn's", lead, "", target="≥ 0")


def scale():
    values, model = table(10_000_000, 3, 4), GaussianMixture(4)
    million = timed(model.fit, values[:1_000_000])[0]
    whole = timed(model.fit, values)[0]
    yield Figure(
        "Gaussian fit, 10,000,000 x 3, K = 4", whole, "s", "ten fits of a tenth", 10 * million
    )
    tracemalloc.start()
    model.fit(values)
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure(
        "Its peak memory, data included", 1 + extra / values.nbytes, "x data", target="≤ 3"
    )


def figures():
    finish(get_ready())
    yield from fits()
    yield from scale()
