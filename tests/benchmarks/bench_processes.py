"""Whole processes, as a user starts them."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import Figure, best_time
from tests.gui.impatient import write_table

ROOT = Path(__file__).parents[2]
SCIKIT_LEARN = """
import sys, numpy
from sklearn.mixture import GaussianMixture
rows = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
kinds = "full", "tied", "diag", "spherical"
min(GaussianMixture(k, covariance_type=c).fit(rows).bic(rows) for k in range(1, 10) for c in kinds)
"""


def python(*words, **options):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, **options).stdout


def figures():
    python("-m", "compileall", "-q", "engine", "gui")
    with tempfile.TemporaryDirectory() as folder:
        table = write_table(Path(folder, "small.csv"), 300, 2)
        for words, target in (
            ("derive moon", "2 s"),
            ("derive hasselblad", "2 s"),
            ("iterate abo", ""),
            ("sweep moon --truth p=1/2 --n 100:120", ""),
            ("compare", ""),
        ):
            seconds = best_time(lambda words=words: python("main.py", *words.split()), 2)
            yield Figure(f"`{words}`", seconds, target=target)
        yield Figure(
            "`cluster`, 300 x 2",
            best_time(lambda: python("main.py", "cluster", table)),
            peer="a scikit-learn script (4 structures, one start)",
            peer_value=best_time(lambda: python("-c", SCIKIT_LEARN, table)),
            target="2 s",
        )
        began = time.perf_counter()
        python("main.py", "cluster", table, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        yield Figure("`cluster`, the first time ever", time.perf_counter() - began)
