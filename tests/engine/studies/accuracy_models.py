"""Models beyond the gallery for the accuracy tests, and short ways to study them."""

from functools import cache
from math import comb

import numpy as np
from scipy.stats import binom

from engine.studies.accuracy.model_truth import preparing
from engine.studies.accuracy.records import Plan
from engine.studies.accuracy.sampled import sweep_sampled
from engine.studies.subject import FittedTable, TypedModel
from engine.symbolic.jobs import compile_model, shared_service
from engine.symbolic.model_file import parse_model
from engine.work import finish
from engine.work.processes import ProcessPool
from tests.engine.families.checks import fitted
from tests.engine.families.tables import table
from tests.engine.studies.subjects import compiled

FAMILY_TABLES = {
    "categorical": ("yes-no", "free"),
    "t": ("heavy", "EEE"),
    "negative-binomial": ("counts", "shared"),
}
BLENDS = {
    "blend": ("t", [(7, 6), (3, 0), (2, 6)]),
    "square": ("t^2", [(4, 6), (7, 2), (1, 4)]),
}
TEXTS = {
    # Only a·b and c can be told.
    "ridge": """
        parameters = { a = { start = 0.3 }, b = { start = 0.6 }, c = { start = 0.5 } }
        cells = { x1 = "c*a*b", x2 = "c*a*(1-b)", x3 = "c*(1-a)", x4 = "1-c" }
        [observed]
        y1 = { cells = ["x1"], count = 20 }
        y2 = { cells = ["x2", "x3"], count = 50 }
        y3 = { cells = ["x4"], count = 30 }
    """,
    # Two classes answer three questions: label swapping, written as cells.
    "latent": "parameters = { w = { start = 0.4 }, a = { start = 0.3 }, b = { start = 0.6 } }\n"
    + "".join(
        f'cells.u{k} = "{comb(3, k)}*w*a^{k}*(1-a)^{3 - k}"\n'
        f'cells.v{k} = "{comb(3, k)}*(1-w)*b^{k}*(1-b)^{3 - k}"\n'
        f'observed.y{k} = {{ cells = ["u{k}", "v{k}"], count = {count} }}\n'
        for k, count in enumerate([50, 40, 45, 65])
    ),
    "inbreeding": """
        parameters.p = { start = 0.3, min = 0, max = 1 }
        parameters.f = { start = 0.3, min = 0, max = 1 }
        cells = { AA = "p^2 + f*p*(1-p)", Aa = "2*p*(1-p)*(1-f)", aa = "(1-p)^2 + f*p*(1-p)" }
        [observed]
        y1 = { cells = ["AA"], count = 30 }
        y2 = { cells = ["Aa"], count = 35 }
        y3 = { cells = ["aa"], count = 35 }
    """,
    "normal": """
        parameters = { m = { start = 1000000 }, s = { start = 1 } }
        components = [{ weight = "1", distribution = "Normal(m, s)" }]
        data = { values = [1000000.4, 1000001.1, 1000001.7, 1000002.3] }
    """,
    "three-rates": """
        components = [
            { weight = "u", distribution = "Poisson(a)" },
            { weight = "v", distribution = "Poisson(b)" },
            { weight = "1 - u - v", distribution = "Poisson(c)" },
        ]
        data = { values = [0, 1, 9, 11, 30, 33] }
        [parameters]
        u = { start = "1/3" }
        v = { start = "1/3" }
        a = { start = 1 }
        b = { start = 8 }
        c = { start = 25 }
    """,
    "proportion": """
        parameters = { p = { start = 0.3 } }
        cells = { x1 = "p", x2 = "1 - p" }
        observed = { y1 = { cells = ["x1"], count = 50 }, y2 = { cells = ["x2"], count = 50 } }
    """,
    # Three outcomes, each a blend of two ends; in "square" the blend is by t².
    **{
        name: "parameters.t = { start = 0.5, min = 0, max = 1 }\n"
        + "".join(
            f'cells.a{i} = "{a}/12*{u}"\ncells.b{i} = "{b}/12*(1-{u})"\n'
            f'observed.y{i} = {{ cells = ["a{i}", "b{i}"], count = 20 }}\n'
            for i, (a, b) in enumerate(ends)
        )
        for name, (u, ends) in BLENDS.items()
    },
    "offset": """
        components = [
            { weight = "w", distribution = "Normal(a, s)" },
            { weight = "1 - w", distribution = "Normal(b, s)" },
        ]
        data = { values = [1000000000.1, 1000000001, 1000000004, 1000000004.6] }
        [parameters]
        w = { start = 0.5 }
        a = { start = 1000000000 }
        b = { start = 1000000004 }
        s = { start = 1 }
    """,
    "lifetimes": """
        parameters = { lam = { start = 1 } }
        components = [{ weight = "1", distribution = "Exponential(lam)" }]
        data = { values = [1, 4, 10] }
    """,
    # The estimate is 0.7, but EM cannot leave 0.
    "stuck": """
        parameters = { p = { start = 0 } }
        cells = { x1 = "p/2", x2 = "1/4", x3 = "3/4 - p/2" }
        [observed]
        y1 = { cells = ["x1", "x2"], count = 60 }
        y2 = { cells = ["x3"], count = 40 }
    """,
    # One step finds c, and a takes many.
    "fast-and-slow": """
        parameters = { c = { start = 0.5 }, a = { start = 0.9 } }
        cells = { x1 = "c*a/4", x2 = "c*3/4", x3 = "c*(1-a)/4", x4 = "1-c" }
        [observed]
        y1 = { cells = ["x1", "x2"], count = 560 }
        y2 = { cells = ["x3"], count = 140 }
        y3 = { cells = ["x4"], count = 300 }
    """,
    "all-censored": """
        parameters = { lam = { start = 1 } }
        components = [{ weight = "1", distribution = "Exponential(lam)" }]
        data = { values = [1], counts = [0], right_censored = [2, 3] }
    """,
}


@cache
def spec_and_model(name):
    if name not in TEXTS:
        return compiled(name)
    spec = parse_model(TEXTS[name])
    return spec, finish(compile_model(shared_service(), spec))


def subject(name):
    return TypedModel(name, *spec_and_model(name))


@cache
def family_subject(family):
    """Two groups of a generated table that suits the family."""
    kind, variant = FAMILY_TABLES[family]
    columns, labels = table(kind, 0)
    rows = np.flatnonzero(labels < 2)[:150]
    columns = columns.rows(rows).columns(list(range(min(len(columns.variables), 6))))
    return FittedTable(kind, columns, variant, fitted(family, columns, labels[rows], variant)[0])


def model(name):
    return spec_and_model(name)[1]


def at_truth(name, *texts, iterations=None):
    truth = finish(preparing(model(name), texts))
    return truth, finish(truth.looking_ahead(iterations))


def sampled(name, texts, n, samples=1000, workers=1, **settings):
    plan = Plan(texts, n[0], n[-1], n[0], samples, **settings)
    truth, outlook = at_truth(name, *texts, iterations=plan.iterations)
    with ProcessPool(type(truth).__module__, workers) as pool:
        return finish(sweep_sampled(truth, outlook, np.array(n), plan, pool))


def share_within(estimate, chance, truth, margin, n):
    """Exactly, for an `estimate(y, n)` from a binomial count."""
    y = np.arange(n + 1)
    return binom.pmf(y, n, chance) @ (abs(estimate(y, n) - truth) <= margin + 1e-10)


def least_for_good(estimate, chance, truth, margin, level, sizes):
    """The size after the last one that falls short."""
    short = (n for n in sizes[::-1] if share_within(estimate, chance, truth, margin, n) < level)
    return next(short, sizes[0] - 1) + 1
