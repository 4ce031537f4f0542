"""The bootstrap likelihood-ratio test of K components against K + 1 (McLachlan 1987).

A harder search finds a larger ratio by chance alone. So the table is ranked among the simulated
tables by the ratio that the same quick search, from the same starts, finds in each.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.arrays import Floats
from engine.families.dataset import Dataset
from engine.families.interface import Kernel
from engine.families.mixture import Mixture
from engine.mixture.dataset import preparing
from engine.mixture.em import kernel_for
from engine.studies.inference.analysis import Study, best_run, height, simulated, tracked
from engine.work import Work
from engine.work.replicates import random_stream, summarised

FEWEST_STARTS = 3
# The ratio's distribution under K hardly depends on the number of rows beyond this.
MOST_ROWS = 20_000
# Small tables are simulated together, up to so many and so many rows in all.
BATCH, BATCH_ROWS = 25, 20_000
ROWS_FOR_STARTS = 2000


def p_value_of(
    data: Dataset, null: Mixture, variant: str, resamples: int, seed: int, at_least: float = 0.0
) -> Study[float]:
    """The p-value of the fit `null`. The table's own ratio is taken to be `at_least` this."""
    rows = min(max(round(data.sample_size), 2), MOST_ROWS)
    starts = [null, *(yield from _splits(data, null, variant, random_stream(seed, null.k)))]
    kernel = kernel_for(data, null)
    ratio = yield from _ratio(kernel, list(map(kernel.pack, starts)), variant)
    observed = max(ratio * data.rows_a_weight, at_least)

    def batch(first: int) -> Work[list[float]]:
        count, rng = min(size, resamples - first), random_stream(seed, null.k, first + 1)
        pool = yield from preparing(simulated(null, data.table, count * rows, rng))
        pooled, ratios = kernel_for(pool, null), []
        points = list(map(pooled.pack, starts))
        for index in range(count):
            own = np.arange(index, pool.n, count)
            table = pool.subset(own, pool.row_weights[own])
            ratios.append((yield from _ratio(pooled.over(table), points, variant)))
        return ratios

    size = min(max(BATCH_ROWS // rows, 1), BATCH)
    tasks = [partial(batch, first) for first in range(0, resamples, size)]
    ratios = np.concatenate((yield from tracked(summarised(tasks, tuple), len(tasks))))
    return float(1 + (ratios >= observed).sum()) / (1 + resamples)


def _ratio(kernel: Kernel, starts: Sequence[Floats], variant: str) -> Work[float]:
    """Twice the gain from the first start's K to the others' K + 1."""
    fewer = yield from best_run(kernel, starts[:1], variant)
    more = yield from best_run(kernel, starts[1:], variant)
    return max(2 * (height(more) - fewer.likelihood - fewer.log_prior), 0) if fewer.valid else 0.0


def _splits(
    data: Dataset, null: Mixture, variant: str, rng: np.random.Generator
) -> Work[list[Mixture]]:
    """Each component cut across its longest axis, then further cuts at random if they are few.

    They are made on simulated rows, so that they favour the real table no more than any other.
    """
    rows = yield from preparing(simulated(null, data.table, ROWS_FOR_STARTS, rng))
    kernel = kernel_for(rows, null)
    counts, places = kernel.report(kernel.pack(null))[:-1], np.nan_to_num(kernel.coordinates)
    found = []
    for index in range(max(null.k, FEWEST_STARTS)):
        own = counts[index % null.k] + 1e-12
        centred = places - (places @ own / own.sum())[:, None]
        longest = np.linalg.eigh((centred * own) @ centred.T)[1][:, -1]
        first = index < null.k
        along = (longest if first else rng.standard_normal(len(places))) @ centred
        spread = np.sqrt(own @ along**2 / own.sum())
        beyond = own * (along > (0 if first else 0.8 * spread))
        parts = np.vstack([counts, beyond])
        parts[index % null.k] = own - beyond
        found.append(kernel.unpack(kernel.start(parts, variant)))
        yield
    return found
