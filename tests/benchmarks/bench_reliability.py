"""How often the defaults are right, beside scikit-learn's and mclust's.

s2, s4, a3, d31, unbalance and galaxies may not be redistributed: name a folder that holds them as
CSV files in EM_WORKBENCH_DATA. Labels go in a last column named "truth".
"""

import numpy as np
from sklearn import mixture

from engine import GaussianMixture
from engine.mixture.search import best_fit
from tests.benchmarks import peers
from tests.benchmarks.measure import Figure
from tests.engine.mixture import problems

SEEDS = range(20)


def fresh_problems(name, room, count, target):
    ours = theirs = 0
    for seed in range(1000, 1000 + count):
        values, labels = problems.fresh_problem(seed, room)
        k, n = labels.max() + 1, len(values)
        bar = problems.reference_likelihood(values, labels) - 1
        ours += n * GaussianMixture(k).fit(values).score(values) > bar
        theirs += n * mixture.GaussianMixture(k, random_state=0).fit(values).score(values) > bar
    name = f"Within 1 of EM from the true labels, {name}"
    return Figure(name, ours, f"of {count}", "scikit-learn", theirs, target)


def every_cluster(table, values, labels):
    k = len(set(labels))

    def hits(kind):
        models = (kind(k, random_state=seed).fit(values) for seed in SEEDS)
        return [int(problems.finds_every_cluster(m.means_, values, labels)) for m in models]

    ours, theirs = hits(GaussianMixture), hits(mixture.GaussianMixture)
    name = f"Seeds that find every cluster of {table}"
    yield Figure(name, sum(ours), "of 20", "scikit-learn", sum(theirs), "19")
    if peer := peers.mclust("fit", values, k):
        hit = problems.finds_every_cluster(np.reshape(peer[1:], (k, -1)), values, labels)
        yield Figure(f"The same for one run, {table}", ours[0], "of 1", "mclust", int(hit))


def figures():
    yield fresh_problems("overlapping clusters", 2.0, 100, "98")
    yield fresh_problems("clusters on top of each other", 1.0, 40, "")
    for n, d in ((30, 1), (30, 2), (60, 3)):
        right = sum(
            best_fit(problems.one_gaussian(seed, n, d)).k == 1 for seed in range(1000, 1100)
        )
        yield Figure(
            f"One Gaussian, {n} x {d}: the search picks K = 1", right, "of 100", target="95"
        )
    for name in ("s2", "s4", "a3", "d31", "unbalance"):
        if found := peers.public_table(name):
            yield from every_cluster(name, *found)
    for name in ("faithful", "iris", "wine", "galaxies"):
        if found := peers.public_table(name):
            fit, peer = best_fit(found[0]), peers.mclust("search", found[0])
            label = f"BIC of {name} ({fit.structure}, K = {fit.k})"
            yield Figure(label, fit.bic, "", "mclust", peer and peer[1], "no higher")
