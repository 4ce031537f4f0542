"""Models of the kinds that users type, none of them like the gallery's."""

from itertools import combinations_with_replacement, product

import numpy as np

from engine.symbolic.spec import (
    CategorySpec,
    CellSpec,
    ComponentSpec,
    DataSpec,
    ModelSpec,
    ParameterSpec,
)


def parameters(starts):
    """A start, or (start, min, max), by name."""
    rows = ((name, v if isinstance(v, tuple) else (v,)) for name, v in starts.items())
    return tuple(ParameterSpec(name, *map(str, values)) for name, values in rows)


def cells(starts, *categories):
    """Each category is its count, then its cells' probabilities."""
    rows, observed = [], []
    for count, *chances in categories:
        own = [CellSpec(f"x{len(rows) + i + 1}", chance) for i, chance in enumerate(chances)]
        rows += own
        name = f"y{len(observed) + 1}"
        observed.append(CategorySpec(name, tuple(cell.name for cell in own), str(count)))
    return ModelSpec("", parameters(starts), tuple(rows), tuple(observed))


def mixture(starts, components, values, counts=(), censored=()):
    data = DataSpec(*(tuple(map(str, column)) for column in (values, counts, censored)))
    parts = tuple(ComponentSpec(*component) for component in components)
    return ModelSpec("", parameters(starts), components=parts, data=data)


def genotypes(alleles, phenotype, counts, starts):
    """Hardy-Weinberg pairs of alleles, grouped by what `phenotype` sees of them."""
    groups = {}
    for a, b in combinations_with_replacement(alleles, 2):
        chance = f"{1 if a == b else 2}*({alleles[a]})*({alleles[b]})"
        groups.setdefault(phenotype(a, b), []).append(chance)
    return cells(starts, *((n, *group) for n, group in zip(counts, groups.values(), strict=True)))


def latent_classes(tests, counts, prevalence=0.3):
    starts = {"prev": prevalence}
    for test in range(1, tests + 1):
        starts |= {f"se{test}": 0.8, f"sp{test}": 0.85}
    categories = []
    for count, results in zip(counts, product((1, 0), repeat=tests), strict=True):
        ill = [f"se{i}" if r else f"(1-se{i})" for i, r in enumerate(results, 1)]
        well = [f"(1-sp{i})" if r else f"sp{i}" for i, r in enumerate(results, 1)]
        categories.append((count, "*".join(["prev", *ill]), "*".join(["(1-prev)", *well])))
    return cells(starts, *categories)


def normals(seed, *groups):
    random = np.random.default_rng(seed)
    return np.concatenate([random.normal(*group) for group in groups]).round(3)


def two(first, second):
    return [("w", first), ("1-w", second)]


HAPLOTYPES = {"MS": "a", "Ms": "b", "NS": "c", "Ns": "1-a-b-c"}
QUARTERS = dict.fromkeys("abc", "1/4")
TWO_GROUPS = normals(1, (0, 1, 40), (4, 1.3, 25))
LIFETIMES = [0.1, 0.15, 0.3, 0.32, 0.4, 0.55, 0.7, 0.9, 1.3, 2.2, 3.9, 5.5, 7.1, 9.4]

MODELS = {
    "haplotypes": genotypes(
        HAPLOTYPES,
        lambda a, b: (*sorted(a[0] + b[0]), *sorted(a[1] + b[1])),
        [57, 140, 39, 224, 101, 226, 3, 54, 156],
        QUARTERS,
    ),
    "mns-dominant": genotypes(
        HAPLOTYPES,
        lambda a, b: (*sorted(a[0] + b[0]), "S" in a + b),
        [197, 263, 101, 226, 57, 156],
        QUARTERS,
    ),
    "a1a2bo": genotypes(
        {"1": "p1", "2": "p2", "B": "q", "O": "1-p1-p2-q"},
        lambda a, b: (a if a in "12" else "", "B" in a + b),
        [1204, 88, 342, 24, 297, 1503],
        {"p1": 0.25, "p2": 0.25, "q": 0.25},
    ),
    "inbreeding": cells(
        {"p": 0.5, "f": 0.2},
        (50, "f*p", "(1-f)*p^2"),
        (30, "2*(1-f)*p*(1-p)"),
        (20, "f*(1-p)", "(1-f)*(1-p)^2"),
    ),
    "inbreeding-unsplit": cells(
        {"p": 0.5, "f": 0.2},
        (50, "p^2+f*p*(1-p)"),
        (30, "2*(1-f)*p*(1-p)"),
        (20, "(1-p)^2+f*p*(1-p)"),
    ),
    "outbred": cells(
        {"p": 0.5, "f": 0.2},
        (20, "f*p", "(1-f)*p^2"),
        (60, "2*(1-f)*p*(1-p)"),
        (20, "f*(1-p)", "(1-f)*(1-p)^2"),
    ),
    "abo-inbred": cells(
        {"p": 0.3, "q": 0.3, "F": 0.1},
        (182, "p^2+F*p*(1-p)", "2*(1-F)*p*(1-p-q)"),
        (60, "q^2+F*q*(1-q)", "2*(1-F)*q*(1-p-q)"),
        (17, "2*(1-F)*p*q"),
        (176, "(1-p-q)^2+F*(1-p-q)*(p+q)"),
    ),
    "three-tests": latent_classes(3, [95, 21, 28, 47, 17, 60, 52, 680]),
    "two-tests": latent_classes(2, [116, 75, 77, 732]),
    "recessive": cells({"q": 0.5}, (91, "(1-q)^2", "2*q*(1-q)"), (9, "q^2")),
    "recombination": cells(
        {"r": (0.25, 0, 0.5)},
        (187, "(1-r)^2/4", "r*(1-r)", "(1-r)^2/2", "r^2/2"),
        (35, "r^2/4", "r*(1-r)/2"),
        (37, "r^2/4", "r*(1-r)/2"),
        (31, "(1-r)^2/4"),
    ),
    "rational": cells(
        {"t": 1}, (30, "1/(1+t)^2", "t/(1+t)^2"), (50, "t/(1+t)^2"), (45, "t^2/(1+t)^2")
    ),
    "selection": cells(
        {"p": 0.5, "s": 0.1},
        (40, "p^2/(1-s*(1-p)^2)"),
        (48, "2*p*(1-p)/(1-s*(1-p)^2)"),
        (7, "(1-s)*(1-p)^2/(1-s*(1-p)^2)"),
    ),
    "quadratic-m-step": cells({"t": 0.5}, (60, "1/4", "t/4"), (25, "(1-t)/2"), (40, "(1+t)/4")),
    "cubic-m-step": cells(
        {"t": 0.5}, (60, "(1+t)/8", "t/8"), (25, "(1-t)/8"), (40, "(2+t)/8"), (33, "(4-2*t)/8")
    ),
    "two-maxima": cells(
        {"t": 0.2}, (30, "t^2", "(1-t)^2*9/10"), (12, "2*t*(1-t)"), (1, "(1-t)^2/10")
    ),
    "mirror": cells({"t": 0.5}, (70, "t^2", "(1-t)^2"), (30, "2*t*(1-t)")),
    "no-b-allele": cells(
        {"p": 0.3, "q": 0.3},
        (40, "p^2", "2*p*(1-p-q)"),
        (0, "q^2", "2*q*(1-p-q)"),
        (60, "(1-p-q)^2"),
        (0, "2*p*q"),
    ),
    "no-o-group": cells(
        {"p": 0.3, "q": 0.3},
        (20, "p^2", "2*p*(1-p-q)"),
        (15, "q^2", "2*q*(1-p-q)"),
        (0, "(1-p-q)^2"),
        (50, "2*p*q"),
    ),
    "narrow-abo": cells(
        {"p": (0.3, 0.25, 0.6), "q": (0.2, 0.1, 0.3)},
        (186, "p^2", "2*p*(1-p-q)"),
        (38, "q^2", "2*q*(1-p-q)"),
        (284, "(1-p-q)^2"),
        (13, "2*p*q"),
    ),
    "product-only": cells({"a": 0.5, "b": 0.6}, (30, "a*b"), (70, "a*(1-b)", "1-a")),
    "all-in-one": cells({"a": 0.4}, (30, "a", "1-a")),
    "randomised-response": cells(
        {"pi": 0.5}, (380, "0.7*pi", "0.3*(1-pi)"), (620, "0.3*pi", "0.7*(1-pi)")
    ),
    "missing-at-random": cells(
        {"p": 0.5, "m": 0.5}, (30, "p*(1-m)"), (50, "(1-p)*(1-m)"), (20, "p*m", "(1-p)*m")
    ),
    "affine-three": cells(
        {"p": 0.2, "q": 0.2},
        (30, "p/2"),
        (20, "q/2"),
        (10, "(1-p-q)/2"),
        (40, "p/2", "q/2", "(1-p-q)/2"),
    ),
    "nothing-hidden": cells({"p": 0.5}, (36, "p^2"), (48, "2*p*(1-p)"), (16, "(1-p)^2")),
    "rare-allele": cells({"q": 0.5}, (10**12, "(1-q)^2", "2*q*(1-q)"), (3, "q^2")),
    "shared-variance": mixture(
        {"w": 0.5, "mu1": -1, "mu2": 5, "sigma": 2},
        two("Normal(mu1, sigma)", "Normal(mu2, sigma)"),
        TWO_GROUPS,
    ),
    "own-variances": mixture(
        {"w": 0.5, "mu1": -1, "mu2": 5, "s1": 1, "s2": 1},
        two("Normal(mu1, s1)", "Normal(mu2, s2)"),
        TWO_GROUPS,
    ),
    "symmetric-means": mixture(
        {"m": 1}, [("1/2", "Normal(m, 1)"), ("1/2", "Normal(-m, 1)")], TWO_GROUPS - 2
    ),
    "outliers": mixture(
        {"w": 0.8, "mu": 1, "s": 1},
        two("Normal(mu, s)", "Normal(mu, 3*s)"),
        normals(2, (5, 1, 50), (5, 4, 10)),
    ),
    "shared-mean": mixture(
        {"w": 0.8, "mu": 1, "s1": 1, "s2": 4},
        two("Normal(mu, s1)", "Normal(mu, s2)"),
        normals(2, (5, 1, 50), (5, 5, 20)),
    ),
    "three-normals-bad-start": mixture(
        {"a": -0.5, "b": 0.5, "c": 20},
        [("1/3", f"Normal({mean}, 1)") for mean in "abc"],
        normals(3, (0, 1, 20), (17, 1, 20), (24, 1, 20)),
    ),
    "far-from-zero": mixture(
        {"w": 0.5, "a": 999999, "b": 1000005, "s": 2},
        two("Normal(a, s)", "Normal(b, s)"),
        (TWO_GROUPS + 1e6).round(3),
    ),
    "censored-normal": mixture(
        {"mu": 0, "sigma": 1}, [("1", "Normal(mu, sigma)")], LIFETIMES, censored=[3, 6, 6, 10]
    ),
    "censored-exponentials": mixture(
        {"w": 0.5, "a": 2, "b": 0.2},
        two("Exponential(a)", "Exponential(b)"),
        LIFETIMES,
        censored=[3, 6, 10, 10],
    ),
    "mean-lifetime": mixture({"mu": 1}, [("1", "Exponential(1/mu)")], LIFETIMES, censored=[3, 6]),
    "cured": mixture(
        {"w": 0.5, "a": 1},
        two("Exponential(a)", "PointMass(1000)"),
        LIFETIMES,
        censored=[8, 12, 15, 20, 20, 20],
    ),
    "censored-poisson": mixture(
        {"lam": 1}, [("1", "Poisson(lam)")], [0, 1, 2, 3], [10, 22, 25, 18], [3] * 15
    ),
    "censored-geometric": mixture(
        {"p": 0.5}, [("1", "Geometric(p)")], [1, 2, 3, 4], [29, 16, 17, 4], [4] * 12
    ),
    "zero-inflated-geometric": mixture(
        {"w": 0.5, "p": 0.5},
        two("PointMass(0)", "Geometric0(p)"),
        range(6),
        [70, 20, 12, 8, 5, 2],
        [5] * 3,
    ),
    "hurdle": mixture(
        {"w": 0.5, "p": 0.5}, two("PointMass(0)", "Geometric(p)"), range(6), [50, 20, 12, 8, 5, 2]
    ),
    "one-inflated-geometric": mixture(
        {"w": 0.5, "p": 0.5},
        two("PointMass(1)", "Geometric(p)"),
        range(1, 7),
        [70, 20, 12, 8, 5, 2],
    ),
    "too-few-zeros": mixture(
        {"w": 0.5, "lam": 1}, two("PointMass(0)", "Poisson(lam)"), range(5), [5, 30, 35, 20, 8]
    ),
    "zero-inflated-binomial": mixture(
        {"w": 0.5, "p": 0.5},
        two("PointMass(0)", "Binomial(6, p)"),
        range(7),
        [42, 9, 17, 20, 13, 4, 1],
    ),
    "known-coins": mixture(
        {"w": 0.5}, two("Binomial(5, 0.2)", "Binomial(5, 0.7)"), range(6), [20, 28, 19, 16, 14, 7]
    ),
    "known-rates": mixture(
        {"w": 0.5}, two("Poisson(1)", "Poisson(4)"), range(7), [20, 28, 19, 16, 14, 7, 5]
    ),
    "doubled-rate": mixture(
        {"w": 0.5, "r": 1},
        two("Poisson(r)", "Poisson(2*r)"),
        range(9),
        [20, 28, 22, 16, 14, 7, 5, 2, 1],
    ),
    "two-bernoullis": mixture(
        {"w": 0.4, "a": 0.2, "b": 0.7}, two("Bernoulli(a)", "Bernoulli(b)"), [0, 1], [30, 45]
    ),
    "coins-from-the-saddle": mixture(
        {"a": 0.5, "b": 0.5},
        [("1/2", "Binomial(10, a)"), ("1/2", "Binomial(10, b)")],
        [5, 9, 8, 4, 7],
    ),
    "one-poisson-is-enough": mixture(
        {"w": 0.4, "a": 1, "b": 3}, two("Poisson(a)", "Poisson(b)"), range(5), [8, 30, 35, 20, 7]
    ),
    "three-poissons": mixture(
        {"u": 0.3, "v": 0.3, "a": 1, "b": 5, "c": 12},
        [("u", "Poisson(a)"), ("v", "Poisson(b)"), ("1-u-v", "Poisson(c)")],
        range(20),
        [60, 41, 25, 22, 27, 28, 24, 18, 13, 10, 10, 11, 12, 12, 11, 9, 7, 5, 3, 2],
    ),
    "exact-hardy-weinberg": cells(
        {"p": 0.4, "f": 0.2},
        (25, "f*p", "(1-f)*p^2"),
        (50, "2*(1-f)*p*(1-p)"),
        (25, "f*(1-p)", "(1-f)*(1-p)^2"),
    ),
    "no-recessives": cells({"q": 0.5}, (40, "(1-q)^2", "2*q*(1-q)"), (0, "q^2")),
    "pooled-testing": cells(
        {"p": 0.1}, (70, "(1-p)^30"), (30, "30*p*(1-p)^29", "1-(1-p)^30-30*p*(1-p)^29")
    ),
    "odd-names": ModelSpec(
        'Odd & "names": 100% \\input{x} Müller 漢字 """',
        parameters({"lambda": 0.3, "E": 0.3, "β": 0.5, "k": 0.5}),
        (
            CellSpec("I", "lambda*β"),
            CellSpec("N", "lambda*(1-β)"),
            CellSpec("A+ / rh−", "E*k"),
            CellSpec("$\\bad{", "E*(1-k)"),
            CellSpec("log", "(1-lambda-E)*β"),
            CellSpec("E", "(1-lambda-E)*(1-β)*k"),
            CellSpec("x1", "(1-lambda-E)*(1-β)*(1-k)"),
        ),
        (
            CategorySpec("n", ("I",), "12"),
            CategorySpec("two words", ("N", "A+ / rh−"), "40"),
            CategorySpec("#%", ("$\\bad{",), "11"),
            CategorySpec("x1", ("log",), "14"),
            CategorySpec("é", ("E",), "9"),
            CategorySpec("[1]", ("x1",), "8"),
        ),
    ),
}
