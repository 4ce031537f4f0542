"""Problems for the convergence study's tests, in the engine and in the window."""

from functools import cache

import numpy as np

import resources
from engine.columns import Columns, Variable
from engine.families.mixture import Mixture
from engine.mixture import em
from engine.mixture.dataset import prepare
from engine.mixture.records import Settings
from engine.mixture.search import best_fit
from engine.studies.subject import FittedTable
from engine.symbolic.jobs import compile_model, shared_service
from engine.symbolic.model_file import parse_model
from engine.work import finish

COLLAPSING = """
parameters = { m = { start = 0 }, s = { start = 0.3 } }
components = [
    { weight = "1/2", distribution = "Normal(m, s)" },
    { weight = "1/2", distribution = "Normal(3, 1)" },
]
data = { values = [0, 0, 0, 2, 3, 4, 5] }
"""


@cache
def compiled(name, y1=None):
    """A gallery model's spec and numerical form; Moon's with `y1` of 100 objects if given."""
    text = (resources.FOLDER / "models" / f"{name}.toml").read_text("utf-8")
    if y1 is not None:
        text = text.replace("count = 63", f"count = {y1}").replace("= 37", f"= {100 - y1}")
    spec = parse_model(text)
    return spec, finish(compile_model(shared_service(), spec))


def fitted(rows=300, columns=2, k=3, structure="VVV", apart=4.0, gaps=0.0):
    """Values in unequal units, their columns' names, and the fit from the true parameters."""
    random = np.random.default_rng(rows + columns)
    units = 10.0 ** (np.arange(columns) % 2)
    means = (apart * np.arange(k)[:, None] / columns**0.5 + random.normal(size=columns)) * units
    values = means[random.integers(k, size=rows)] + random.normal(size=(rows, columns)) * units
    values[:, 1:][random.random((rows, columns - 1)) < gaps] = np.nan
    truth = Mixture(np.full(k, 1 / k), means, np.tile(np.diag(units**2), (k, 1, 1)))
    fit = em.converge(prepare(values), truth, structure, tolerance=1e-13).mixture
    return values, tuple(f"x{index + 1}" for index in range(columns)), fit


def fitted_table(rows=300, columns=2, k=3, structure="VVV", **shape):
    values, names, fit = fitted(rows, columns, k, structure, **shape)
    return FittedTable("Three", Columns(tuple(map(Variable, names)), values), structure, fit)


def family_table(family, rows=400, k=2):
    """A table of a kind that the family describes, and its best fit."""
    random = np.random.default_rng(0)
    groups = random.integers(2, size=(rows, 1))
    if family == "categorical":
        values = random.binomial(2, 0.25 + 0.5 * groups, (rows, 5))
        kind = {"type": "category", "levels": (0, 1, 2), "level_names": ("no", "maybe", "yes")}
    elif family in ("poisson", "negative-binomial"):
        values = random.poisson(random.gamma(8, (2 + 10 * groups) / 8, (rows, 2)))
        kind = {"type": "count"}
    else:
        values, kind = random.standard_t(4, (rows, 2)) + 7 * groups, {}
        values = np.exp(values / 6) if family == "skew" else values
    variables = tuple(Variable(f"q{index + 1}", **kind) for index in range(values.shape[1]))
    table = Columns(variables, values.astype(float))
    fit = best_fit(table, Settings(ks=(k,), family=family, keep_outliers=True))
    return FittedTable(family, table, fit.structure, fit.mixture)
