"""Optional peers of the mixture benchmarks. Each gives None where it is not installed.

Debian's r-cran-mclust, g++ and libarmadillo-dev provide them. Public tables are read from the
packages that ship them, or from the folder of CSV files named by EM_WORKBENCH_DATA.
"""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from sklearn import datasets

HERE = Path(__file__).parent
SCRATCH = tempfile.TemporaryDirectory()


def _numbers(*command):
    if not shutil.which(command[0]):
        return None
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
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
