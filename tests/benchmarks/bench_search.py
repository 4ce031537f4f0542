"""The Gaussian search against Mclust(), and on large tables against commit 474ca9d."""

import time
from functools import partial

import numpy as np

from engine.compiled.background import get_ready
from engine.mixture.search import best_fit, search
from engine.work import finish
from tests.benchmarks import peers
from tests.benchmarks.measure import Figure, best_time
from tests.engine.mixture.problems import blobs, tilted

SEARCHES = {"faithful": "4x", "iris": "4x", "wine": "", "gvhd_pos": "10x"}


def large_tables():
    rng = np.random.default_rng(0)
    for n in (100_000, 1_000_000):
        yield f"{n:,} x 3, 4 tilted groups", tilted(rng, n, 3, 4, spread=4.8)[0]
        centres = rng.uniform(-6, 6, (5, 3))
        yield f"{n:,} x 3, 5 round groups", blobs(rng, [n // 5] * 5, centres, [1] * 5)[0]
        if n < 1_000_000:
            yield f"{n:,} x 3, 6 overlapping groups", tilted(rng, n, 3, 6)[0]


def beside(name, taken, fit, peer, found, target):
    seconds, bic, _ = found or (None, None, None)
    yield Figure(f"Gaussian search, {name}", taken, "s", peer, seconds, target)
    if bic:
        yield Figure(f"Its BIC minus that of {peer}", round(fit.bic - bic, 2), "", target="≤ 0")


def figures():
    finish(get_ready())
    for name, target in SEARCHES.items():
        if found := peers.public_table(name):
            values = found[0]
            taken, peer = best_time(partial(best_fit, values)), peers.mclust("search", values)
            yield from beside(name, taken, best_fit(values), "Mclust()", peer, target)
    for name, values in large_tables():
        moments = [(time.perf_counter(), None)]
        moments += [(time.perf_counter(), snapshot.best) for snapshot in search(values)]
        gaps, fit = np.diff([moment for moment, _ in moments]), moments[-1][1]
        yield from beside(name, gaps.sum(), fit, "474ca9d", peers.older_search(values), "2.5x")
        yield Figure("Its longest time between pauses", gaps.max(), target="≤ 0.1")
