"""How often the default finds the groups that are there, and how long it takes, beside the
Gaussian search.

For real tables, name a folder of CSV files in EM_WORKBENCH_GROUPS. Their known classes go in a
column named "truth".
"""

import os
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from engine.data.reader import read_table
from engine.mixture import rows
from engine.mixture.records import AUTOMATIC, Settings
from engine.mixture.search import best_fit
from engine.studies.clustering import cluster
from tests.benchmarks.measure import Figure
from tests.engine.families.tables import KINDS, table

SEEDS = range(1000, 1005)


def is_right(fit, columns, labels):
    """The true number of groups, and an adjusted Rand index of 0.8 on the rows that have one."""
    own, k = labels >= 0, labels.max() + 1
    agreement = adjusted_rand_score(labels[own], rows.labels(fit, columns)[own])
    return bool(fit.k == k and (k == 1 or agreement >= 0.8))


def trial(kind, seed, settings):
    columns, labels = table(kind, seed)
    began = time.perf_counter()
    fit = best_fit(columns, settings)
    seconds = time.perf_counter() - began
    return is_right(fit, columns, labels), seconds


def figures():
    for kind in ("clipped", "mixed", "counts", "gamma"):  # Load every kernel.
        trial(kind, 0, AUTOMATIC)
    right, ratios = [], {}
    for kind in KINDS:
        ours = np.array([trial(kind, seed, AUTOMATIC) for seed in SEEDS])
        ratios[kind] = ours[0, 1] / trial(kind, SEEDS[0], Settings())[1]
        right += ours[:, 0].tolist()
        yield Figure(f"Right on tables of the kind {kind}", ours[:, 0].sum(), f"of {len(SEEDS)}")
    yield Figure("Right on all kinds", 100 * np.mean(right), "%", target="90")
    name, slowest = "Time of the default over the Gaussian search's", max(ratios, key=ratios.get)
    yield Figure(f"{name}, median of the kinds", np.median([*ratios.values()]), "x", target="1.5")
    yield Figure(f"{name}, slowest kind ({slowest})", ratios[slowest], "x", target="3")
    if folder := os.environ.get("EM_WORKBENCH_GROUPS"):
        found = [cluster(read_table(path))[1].agreement for path in Path(folder).glob("*.csv")]
        name = f"Mean adjusted Rand index on {len(found)} real tables"
        yield Figure(name, np.mean(found), "", target="0.62")
