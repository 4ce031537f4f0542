"""A step of a model written as statements on 100,000 rows, beside flexmix's and hmmlearn's."""

import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from engine.symbolic.spec import ModelSpec, ParameterSpec, StatementSpec, TableSpec
from engine.symbolic.statements.build import build
from tests.benchmarks.measure import Figure, best_time

ROWS, STEPS = 100_000, 10
# The difference between a long and a short run leaves out the setting up.
FLEXMIX = """
suppressMessages(library(flexmix)); d <- read.csv(commandArgs(TRUE)[1]); set.seed(1)
run <- function(n) system.time(
  flexmix(y ~ x, d, k = 2, control = list(iter.max = n, tolerance = 0)))
invisible(run(1)); cat((run(12)[1] - run(2)[1]) / 10)
"""


def step_time(starts, statements, **columns):
    cells = tuple(tuple(map(str, values.tolist())) for values in columns.values())
    parameters = tuple(ParameterSpec(*pair) for pair in starts.items())
    spec = ModelSpec("", parameters, statements=statements, table=TableSpec(tuple(columns), cells))
    problem = build(spec, True).numeric.problem()

    def run():
        point = problem.start
        for _ in range(STEPS):
            point = problem.update(point)

    return best_time(run) / STEPS


def flexmix(x, y):
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        np.savetxt(path, np.c_[x, y], delimiter=",", header="x,y", comments="")
        done = subprocess.run(["Rscript", "-e", FLEXMIX, path], capture_output=True, text=True)
    return None if done.returncode else float(done.stdout)


def hmmlearn(counts):
    if not find_spec("hmmlearn"):
        return None
    from hmmlearn.hmm import PoissonHMM

    def fit(steps):
        options = {"n_iter": steps, "tol": -np.inf, "random_state": 0, "implementation": "scaling"}
        return best_time(lambda: PoissonHMM(2, **options).fit(counts[:, None]), 1)

    return (fit(STEPS + 2) - fit(2)) / STEPS


def figures():
    random = np.random.default_rng(0)
    x, z = random.normal(size=ROWS), np.cumsum(random.random(ROWS) < 0.1) % 2
    y, counts = np.where(z, 1 + x, -x) + random.normal(0, 0.5, ROWS), random.poisson(5 + 6 * z)
    starts = {"w": "[0.5, 0.5]", "a": "[0, 1]", "b": "[-0.5, 0.5]", "s": "[1, 1]"}
    lines = (
        StatementSpec("z", ("Categorical(w)",)),
        StatementSpec("y", ("Normal(a[z] + b[z]*x, s[z])",)),
    )
    seconds = step_time(starts, lines, x=x, y=y)
    yield Figure("Two regressions, a step", seconds, "s", "flexmix", flexmix(x, y), "10x faster")
    chain = StatementSpec("z", ("Categorical(G[previous])",), first="Categorical([1/2, 1/2])")
    starts = {"m": "[3, 14]", "G": "[[0.8, 0.2], [0.2, 0.8]]"}
    seconds = step_time(starts, (chain, StatementSpec("y", ("Poisson(m[z])",))), y=counts)
    yield Figure(
        "Hidden Markov chain, a step", seconds, "s", "hmmlearn", hmmlearn(counts), "as fast"
    )
