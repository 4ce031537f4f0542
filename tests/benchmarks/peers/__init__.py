"""Optional peers of the mixture benchmarks. Each gives None where it is not installed.

Debian's r-cran-mclust, g++ and libarmadillo-dev provide them, with R's poLCA and PyPI's stepmix
and studenttmixture. Public tables are read from the
packages that ship them, or from the folder of CSV files named by EM_WORKBENCH_DATA. To compare with
commit 474ca9d of this project, name a checkout of it in EM_WORKBENCH_OLDER.
"""

import contextlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn import datasets

from tests.benchmarks.measure import best_time

HERE = Path(__file__).resolve().parent
SCRATCH = tempfile.TemporaryDirectory()


def _numbers(*command, **options):
    if not shutil.which(command[0]):
        return None
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    return None if done.returncode else [float(word) for word in done.stdout.split()]


def _written(values):
    path = Path(SCRATCH.name) / "table"
    np.ascontiguousarray(values, dtype=np.float64).tofile(path)
    return path


@cache
def _built(name, *libraries):
    program = Path(SCRATCH.name) / name
    options = ("-O3", "-march=native", "-fopenmp", "-DARMA_NO_DEBUG")
    _numbers("g++", *options, HERE / f"{name}.cpp", "-o", program, *libraries)
    return program


def armadillo(values, means, steps):
    """Seconds for the steps, and the mean log-likelihood after them."""
    table = _written(np.vstack([values, means]))
    return _numbers(_built("gmm_full", "-larmadillo"), table, *values.shape, len(means), steps)


def peak_flops():
    found = _numbers(_built("peak"))
    return found and found[0]


def mclust(job, values, *sizes):
    """What mclust.R prints for this job."""
    return _numbers("Rscript", HERE / "mclust.R", job, _written(values), values.shape[1], *sizes)


def older(*job):
    """What older.py prints for this job."""
    if not (folder := os.environ.get("EM_WORKBENCH_OLDER")):
        return None
    environment = os.environ | {"PYTHONPATH": folder}
    return _numbers(sys.executable, HERE / "older.py", *job, cwd=folder, env=environment)


def older_search(values):
    return older("search", _written(values), values.shape[1])


def polca(values, most, starts):
    """Seconds for 1 to `most` classes, and then each one's log-likelihood."""
    return _numbers("Rscript", HERE / "polca.R", _written(values), values.shape[1], most, starts)


def _step_seconds(module, fit):
    """The time of one step: what a longer run takes beyond a shorter one."""
    if not importlib.util.find_spec(module):
        return None
    library = importlib.import_module(module)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
        short, long = (best_time(partial(fit, library, steps), 2) for steps in (2, 12))
    return (long - short) / 10


def stepmix_step(values, k):
    """For levels coded from 0."""
    options = {"measurement": "categorical", "abs_tol": 0, "random_state": 0, "progress_bar": 0}
    return _step_seconds(
        "stepmix", lambda peer, steps: peer.StepMix(k, max_iter=steps, **options).fit(values)
    )


def studenttmixture_step(values, k):
    """With fixed degrees of freedom, which is its default and the faster."""
    options = {"tol": 1e-300, "init_type": "k++"}
    return _step_seconds(
        "studenttmixture",
        lambda peer, steps: peer.EMStudentMixture(k, max_iter=steps, **options).fit(values),
    )


def public_table(name):
    """The values and, if known, the labels of a public table; None if it is not at hand."""
    if name in ("iris", "wine"):
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    path = Path(os.environ.get("EM_WORKBENCH_DATA", SCRATCH.name)) / f"{name}.csv"
    if path.exists():
        values = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
        labelled = path.read_text().partition("\n")[0].endswith("truth")
        return (values[:, :-1], values[:, -1]) if labelled else (values, None)
    path = Path(SCRATCH.name) / name
    found = _numbers("Rscript", HERE / "mclust.R", "export", path)
    return found and (np.fromfile(path).reshape(-1, int(found[0])), None)
