"""Latent classes and t mixtures, beside StepMix, poLCA and studenttmixture."""

import numpy as np

from engine.families.registry import family_named
from engine.mixture import dataset, search
from engine.mixture.records import Settings
from engine.work import finish
from tests.benchmarks import peers
from tests.benchmarks.measure import Figure, best_time
from tests.engine.families import tables

STEPS = 30


def answers(n, d, k, seed=0):
    """Items of four levels, coded from 1."""
    rng = np.random.default_rng(seed)
    chances, labels = rng.dirichlet(np.ones(4), (k, d)), rng.integers(k, size=n)
    return 1.0 + (rng.random((n, d, 1)) > chances.cumsum(axis=2)[labels, :, :-1]).sum(axis=2)


def step_seconds(family, values, k):
    """Plain steps, from a poor start so that none is skipped."""
    kernel = family_named(family).kernel(dataset.prepare(values))
    variant = kernel.family.variant("VVV", kernel.data.table)
    start = kernel.start(np.random.default_rng(0).dirichlet(np.ones(k), len(values)).T, variant)

    def run():
        done = finish(kernel.run(start, variant, accelerate=False).pursue(0.0, STEPS - 1))
        assert done.steps == STEPS - 1

    return best_time(run, 5) / STEPS


def figures():
    items = answers(100_000, 20, 6)
    numbers = tables.heavy(np.random.default_rng(0), k=6, n=100_000, d=5)[0]
    for name, ours, peer, theirs, target in (
        (
            "A latent-class step, 100,000 x 20 items, K = 6",
            step_seconds("categorical", items, 6),
            "StepMix",
            peers.stepmix_step(items - 1, 6),
            "20x, aim 50x",
        ),
        (
            "A t step, 100,000 x 5, K = 6",
            step_seconds("t", numbers, 6),
            "studenttmixture",
            peers.studenttmixture_step(numbers, 6),
            "25x, aim 50x",
        ),
    ):
        yield Figure(name, 1e3 * ours, "ms", peer, theirs and 1e3 * theirs, target)

    wide = tables.heavy(np.random.default_rng(0), k=4, n=3000, d=60)[0]
    gappy = np.where(np.random.default_rng(0).random(wide.shape) < 0.1, np.nan, wide)
    name = "A t step, 3,000 x 60, K = 4, with a tenth of the cells missing"
    ours, whole = (1e3 * step_seconds("t", values, 4) for values in (gappy, wide))
    yield Figure(name, ours, "ms", "with none missing", whole)

    name, columns = (
        "Latent classes, K = 1 to 6 on 2,000 x 12",
        tables.typed(answers(2000, 12, 4), "category"),
    )
    settings = Settings(ks=tuple(range(1, 7)), family="categorical")
    taken = best_time(lambda: finish(search.search(columns, settings)))
    theirs = peers.polca(columns.values, 6, 10)
    yield Figure(name, taken, "s", "poLCA, 10 starts", theirs and theirs[0], "10x, aim 30x")
    if theirs:
        ours = [fit.log_likelihood for fit in finish(search.search(columns, settings)).fits]
        lead = np.min(np.subtract(ours, theirs[1:]))
        yield Figure(f"{name}: least lead over poLCA in log-likelihood", lead, "", target="0")
