"""python older.py JOB …, inside a checkout of commit 474ca9d. Prints numbers."""

import sys
import time

import numpy as np


def search(path, columns):
    """The time of the Gaussian search, its BIC and its K."""
    from engine.mixture.search import best_fit

    values = np.fromfile(path).reshape(-1, int(columns))
    best_fit(values[:100])
    began = time.perf_counter()
    fit = best_fit(values)
    return time.perf_counter() - began, fit.bic, fit.k


def accuracy():
    """The time of the Accuracy tab's default study of 3 groups in 2 columns."""
    from gui.problems import MixtureProblem

    from tests.benchmarks.windows import shown_window
    from tests.engine.studies.subjects import fitted
    from tests.gui.impatient import pump, wait_for

    values, names, fit = fitted()
    with shown_window("accuracy") as window:
        pump(0.1)
        window.session.publish(MixtureProblem("Table", names, values, None, "VVV", fit))
        window.session.choose("table")
        return (wait_for(window.settled),)


if __name__ == "__main__":
    print(*{"search": search, "accuracy": accuracy}[sys.argv[1]](*sys.argv[2:]))
