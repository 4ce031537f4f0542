"""Seeded models with zero and huge counts, boundaries, poles and unbounded ranges."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.symbolic.algebra.build import build
from engine.symbolic.spec import CheckSpec, ModelError, ModelSpec
from tests.engine.symbolic.typed_models import cells, mixture, two

SPLITS = ["{t}", "{t}", "{t}^2", "(1+{t})/2", "{t}/2", "1/3", "{t}*(1-{t})", "{t}/(1+{t})"]
UNIT, POSITIVE, REAL = (0, 1), (0, math.inf), (-math.inf, math.inf)


@dataclass(frozen=True)
class Case:
    """`checks` pairs each formula with its verdict: "always", "these data" or "never"."""

    spec: ModelSpec
    ranges: list
    checks: list
    unbounded: bool = False


def hard_case(seed):
    random = np.random.default_rng([12, seed])
    while True:
        case = (_mixture if seed % 4 == 3 else _multinomial)(random)
        try:
            build(case.spec, False)
        except ModelError as error:
            # Dividing by what is left can cancel a parameter.
            if "no formula depends" in error.cause:
                continue
        return case


def _counts(random, size):
    counts = random.integers(1, 150, size) * (random.random(size) > 0.25)
    counts[random.integers(size)] += 1
    if random.random() < 0.15:
        counts = counts * 10 ** random.choice([0, 6, 9, 12], size)
    return counts.tolist()


def _tree(random, names):
    """Leaves as lists of factors, and each parameter's range."""
    odds = {name: random.random() < 0.2 for name in names}
    leaves, plain = [[]], random.random() < 0.3
    for turn, name in enumerate([*names, *random.choice(names, random.integers(1, 4))]):
        form = "{t}" if plain or turn < len(names) else random.choice(SPLITS)
        chance = form.format(t=f"({name}/(1+{name}))" if odds[name] else name)
        leaf = leaves.pop(random.integers(len(leaves)))
        leaves += [[*leaf, f"({chance})"], [*leaf, f"(1-({chance}))"]]
    return leaves, {name: POSITIVE if odds[name] else UNIT for name in names}, plain


def _multinomial(random):
    names = list("abc"[: random.choice([1, 1, 2, 2, 3])])
    leaves, ranges, plain = _tree(random, names)
    starts = {name: (random.integers(1, 10) / 10, 0) for name in names}
    chances, kind = ["*".join(leaf) for leaf in leaves], random.random()
    if kind < 0.15 and len(leaves) > len(names) + 2:
        # One outcome is never seen, so the others are divided by what is left.
        unseen = chances.pop(random.integers(len(chances)))
        chances, plain = [f"{chance}/(1-{unseen})" for chance in chances], False
    elif kind < 0.25 and len(names) == 2:
        alleles = ["a", "b", "(1-a-b)"]
        chances, plain = [f"{x}*{y}" for x in alleles for y in alleles], False
        ranges, starts = {"a": UNIT, "b": UNIT}, {"a": (0.2, 0), "b": (0.3, 0)}
    elif kind < 0.35 and len(names) == 3:
        table = ["(a*b+c)", "(a*(1-b)-c)", "((1-a)*b-c)", "((1-a)*(1-b)+c)"]
        chances, plain = [f"{table[0]}/3", f"2*{table[0]}/3", *table[1:]], False
        ranges = {"a": UNIT, "b": UNIT, "c": (-0.25, 0.25)}
        starts = {"a": (0.5, 0), "b": (0.4, 0), "c": (0, -0.25)}
    for name, (low, high) in ranges.items():
        if high == 1 and random.random() < 0.1:
            high = round(starts[name][0] + 0.05, 2)
            ranges[name] = low, high
        starts[name] += (high,) * math.isfinite(high)
    size = random.integers(min(len(names) + 1, len(chances) - 1), len(chances) + 1)
    groups = [list(map(str, g)) for g in np.array_split(random.permutation(chances), max(size, 2))]
    counts = _counts(random, len(groups))
    spec = cells(starts, *((n, *group) for n, group in zip(counts, groups, strict=True)))
    row = int(np.argmax(counts))
    share, cell = f"({groups[row][0]})/({'+'.join(groups[row])})", spec.observed[row].cells[0]
    checks = [
        (CheckSpec("e-step", cell, f"y{row + 1}*{share}"), "always"),
        (CheckSpec("e-step", cell, f"{counts[row]}*{share}"), "these data"),
        (CheckSpec("e-step", cell, f"y{row + 1}*{share} + a/10^9"), "never"),
    ]
    if plain and ranges["a"] != POSITIVE:
        factors = {c.name: c.probability.split("*") for c in spec.cells}
        hits, misses = (
            "+".join(f"{own.count(factor)}*{name}" for name, own in factors.items())
            for factor in ("(a)", "(1-(a))")
        )
        checks += [
            (CheckSpec("m-step", "a", f"({hits})/({hits}+{misses})"), "always"),
            (CheckSpec("m-step", "a", f"({hits})/({hits}+{misses}) + 1/(n+10^6)"), "never"),
        ]
    return Case(spec, list(ranges.values()), checks)


def sampled(starts, **samples):
    """Each sample has its categories, as `cells` takes them."""
    spec = cells(starts, *(category for own in samples.values() for category in own))
    names = (name for name, own in samples.items() for _ in own)
    observed = (replace(row, sample=name) for row, name in zip(spec.observed, names, strict=True))
    return replace(spec, observed=tuple(observed))


def sampled_case(seed):
    """Up to three samples that share parameters, some with categories that were never seen."""
    random = np.random.default_rng([13, seed])
    names, ranges, starts, samples = list("abc"[: random.choice([1, 1, 2, 2, 3])]), {}, {}, {}
    for name in names:
        ranges[name], starts[name] = UNIT, (random.integers(1, 10) / 10, 0, 1)
    for sample in "uvw"[: random.choice([1, 2, 2, 3])]:
        leaves = [[]]
        for turn, name in enumerate([*(names if sample == "u" else []), *random.choice(names, 2)]):
            plain = turn < len(names) or random.random() < 0.5
            chance, leaf = "{t}" if plain else random.choice(SPLITS), leaves.pop(-len(leaves) // 2)
            leaves += [[*leaf, form.format(chance.format(t=name))] for form in ("({})", "(1-({}))")]
        chances = random.permutation(["*".join(leaf) for leaf in leaves])
        groups = np.array_split(chances, random.integers(3, len(chances) + 1))
        lost = int(random.random() < 0.6) * random.integers(1, 2 + (len(groups) > 3))
        counts = [*_counts(random, len(groups) - lost), *["unknown"] * lost]
        samples[sample] = [(n, *map(str, group)) for n, group in zip(counts, groups, strict=True)]
    spec, checks = sampled(starts, **samples), []
    if (last := spec.observed[-1]).count == "unknown":
        seen = "+".join(p for count, *own in samples[sample] if count != "unknown" for p in own)
        formula = f"n_{sample}*{spec.cells[-1].probability}/({seen})"
        checks.append((CheckSpec("e-step", last.cells[-1], formula), "always"))
        checks.append((CheckSpec("e-step", last.cells[-1], f"{formula} + a/10^9"), "never"))
    return Case(spec, list(ranges.values()), checks)


def _mixture(random):
    p, n = random.uniform([0.05, 0.3], [0.6, 0.98]), random.integers(2, 12, 2)
    chance = np.repeat(p, n)
    counts = random.binomial(6, chance)
    times = random.exponential(9 * chance**2).round(1)
    normal = random.normal(8 * chance, 1).round(1)
    first, second, ranges, values = [
        ("Binomial(6, a)", "Binomial(6, b)", (UNIT, UNIT), counts),
        ("Binomial(6, a)", "Binomial(6, 1/2)", (UNIT,), counts),
        ("Poisson(a)", "Poisson(b)", (POSITIVE, POSITIVE), counts),
        ("Poisson(a)", "Poisson(3*a)", (POSITIVE,), counts),
        ("Poisson(a)", "Geometric0(b)", (POSITIVE, UNIT), counts),
        ("Poisson(a)", "PointMass(0)", (POSITIVE,), counts + (not counts.any())),
        ("Exponential(a)", "Exponential(b)", (POSITIVE, POSITIVE), times),
        ("Normal(a, 1)", "Normal(b, 2)", (REAL, REAL), normal),
        ("Normal(a, b)", "Normal(3, 2)", (REAL, POSITIVE), normal),
    ][random.integers(9)]
    end = np.quantile(values, 0.8, method="lower") if random.random() < 0.3 else np.inf
    seen, tallies = np.unique(values[values <= end], return_counts=True)
    if random.random() < 0.15:
        tallies = tallies * 10**9
    free = random.random() < 0.7
    starts = dict(zip("ab", (random.integers(1, 10, 2) / 10).tolist()[: len(ranges)], strict=False))
    parts = two(first, second) if free else [("1/3", first), ("2/3", second)]
    censored = [end] * int((values > end).sum())
    spec = mixture(starts | {"w": 0.5} if free else starts, parts, seen, tallies, censored)
    size = int(tallies.sum()) + len(censored)
    checks = [
        (CheckSpec("m-step", "w", "1 - N2/n"), "always"),
        (CheckSpec("m-step", "w", f"N1/{size}"), "these data"),
        (CheckSpec("m-step", "w", "N1/n + 1/10^12"), "never"),
    ] * free
    if first.startswith("Binomial"):
        checks.append((CheckSpec("m-step", "a", "S1/(6*N1)"), "always"))
        checks.append((CheckSpec("m-step", "a", "S1/(6*N1 + 1/10^6)"), "never"))
    if second == "PointMass(0)" and free and seen.any():
        checks.append((CheckSpec("e-step", "r2", "(1-w)/(1-w + w*exp(-a))"), "never"))
        checks.append((CheckSpec("e-step", "r2", "0^x*(1-w)/(1-w + w*exp(-a))"), "always"))
    unbounded = first == "Normal(a, b)" or (first == "Exponential(a)" and 0 in seen)
    return Case(spec, [*ranges, *[UNIT] * free], checks, unbounded)
