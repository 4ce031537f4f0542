"""The bootstrap likelihood-ratio test beside mclust's."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from engine.studies.inference.group_count import counting_groups
from engine.work import finish
from tests.benchmarks.measure import Figure, best_time
from tests.engine.studies.inference.simulations import analysed, normal_groups

SCRIPT = Path(__file__).with_name("likelihood_ratio.R")


def mclust_seconds(values, k, resamples):
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        values.tofile(path := Path(folder) / "table")
        words = [SCRIPT, path, values.shape[1], "VVV", k, resamples]
        done = subprocess.run(["Rscript", *map(str, words)], capture_output=True, text=True)
    return None if done.returncode else float(done.stdout.split()[0])


def figures():
    for rows, columns, k, resamples in ((300, 2, 2, 499), (2000, 5, 3, 59)):
        values = normal_groups(np.random.default_rng(0), rows, columns, k)[0]
        analysis = analysed(values, k)
        seconds = best_time(lambda a=analysis, b=resamples: finish(counting_groups(a, b)), 2)
        name = f"Testing K = 1 to {k} on {rows:,} x {columns}, {resamples} resamples"
        peer = mclust_seconds(values, k, resamples)
        yield Figure(name, seconds, "s", "mclustBootstrapLRT", peer, "10x")
