"""Whole processes, as a user starts them: each command, and the window."""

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
WATCHED_WINDOW = """
import time, main
from PySide6.QtCore import QTimer
from gui.window import Window

def show(window, show=Window.show):
    show(window)
    QTimer.singleShot(0, lambda: print(time.time()))
    derived = lambda: window.session.derivation
    window.when(derived, lambda: print(time.time()))
    window.when(lambda: derived() and window.settled(), lambda: finish(window))

def finish(window):
    print(time.time(), flush=True)
    window.close()

Window.show = show
main.main([])
"""


def python(*words, **options):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, **options).stdout


def window_times(folder):
    own = {"XDG_CONFIG_HOME": folder, "XDG_STATE_HOME": folder}
    screen = {} if "DISPLAY" in os.environ else {"QT_QPA_PLATFORM": "offscreen"}
    began = time.time()
    printed = python("-c", WATCHED_WINDOW, env=os.environ | own | screen)
    return [float(moment) - began for moment in printed.split()]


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
        shown, derived, ready = map(
            min, zip(*(window_times(folder) for _ in range(3)), strict=True)
        )
        yield Figure("Window shown", shown, target="1 s")
        yield Figure("Its example derived", derived)
        yield Figure("All four tabs at rest", ready)
        began = time.perf_counter()
        python("main.py", "cluster", table, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        yield Figure("`cluster`, the first time ever", time.perf_counter() - began)
