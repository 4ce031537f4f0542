"""Seeded random models: multinomials from random trees, and mixtures of random families."""

import numpy as np

from tests.engine.symbolic.typed_models import cells, mixture

SPLITS = ["{t}", "{t}", "{t}^2", "(1+{t})/3", "{t}/(1+{t})", "1/3"]


def random_model(seed):
    random = np.random.default_rng(seed)
    return (_mixture if seed % 3 == 2 else _multinomial)(random)


def _multinomial(random):
    names = list("abc"[: random.integers(1, 4)])
    leaves = ["1"]
    for turn, name in enumerate([*names, *random.choice(names, random.integers(1, 4))]):
        chance = (random.choice(SPLITS) if turn >= len(names) else "{t}").format(t=name)
        leaf = leaves.pop(random.integers(len(leaves)))
        leaves += [f"{leaf}*({chance})", f"{leaf}*(1-({chance}))"]
    size = random.integers(len(names) + 1, len(leaves))
    groups = np.array_split(random.permutation(leaves), size)
    counts = random.integers(1, 80, size) * (random.random(size) > 0.1)
    counts[0] += 1
    starts = {name: (random.integers(1, 10) / 10, 0, 1) for name in names}
    return cells(starts, *((n, *map(str, group)) for n, group in zip(counts, groups, strict=True)))


def _mixture(random):
    sizes = random.integers(15, 60, 2)
    low, high = random.uniform(0.1, 0.4), random.uniform(0.55, 0.9)
    first, second, starts, draw = [
        ("Binomial(9, a)", "Binomial(9, b)", (0.3, 0.6), lambda p, n: random.binomial(9, p, n)),
        ("Poisson(a)", "Poisson(b)", (1, 5), lambda p, n: random.poisson(10 * p, n)),
        ("Geometric(a)", "Poisson(b)", (0.5, 5), lambda p, n: random.poisson(10 * p, n)),
        (
            "Exponential(a)",
            "Exponential(b)",
            (3, 0.5),
            lambda p, n: random.exponential(9 * p**2, n),
        ),
        ("Normal(a, 1)", "Normal(b, 2)", (0, 5), lambda p, n: random.normal(8 * p, 1, n)),
    ][random.integers(5)]
    values = np.concatenate([draw(low, sizes[0]), draw(high, sizes[1])]).round(2)
    values = values + 0.01 * first.startswith("Exp")
    end = np.quantile(values, 0.85, method="lower") if random.random() < 0.4 else np.inf
    return mixture(
        {"w": 0.5, "a": starts[0], "b": starts[1]},
        [("w", first), ("1-w", second)],
        values[values <= end].round(2),
        censored=[round(end, 2)] * int((values > end).sum()) if end < np.inf else [],
    )
