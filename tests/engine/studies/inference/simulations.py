"""Tables whose truth is known, and how often the statistics are right about it."""

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm

from engine.columns import Columns, Scale, Variable
from engine.data.selection import Observations
from engine.mixture.records import Settings
from engine.mixture.search import search
from engine.studies.inference.analysis import Analysis
from engine.studies.inference.comparisons import comparing
from engine.studies.inference.likelihood_ratio import p_value_of
from engine.studies.inference.shares import estimating_shares
from engine.work import finish

TITRE = Variable("log10(titre)", scale=Scale("log"), column="titre")
PREVALENCE, NEGATIVE, POSITIVE = 0.25, norm(-0.6, 0.25), norm(0.6, 0.33)
CUTOFF = brentq(
    lambda x: (1 - PREVALENCE) * NEGATIVE.pdf(x) - PREVALENCE * POSITIVE.pdf(x), -0.6, 0.6
)
COMPARED = (
    Variable("differs"),
    Variable("alike"),
    Variable("answer", "category", (0, 1), ("no", "yes")),
    Variable("site", "category", (1, 2, 3), ("a", "b", "c")),
)


def analysed(values, k, variant="VVV", seed=0, family="gaussian", weights=None, **more):
    """The best fit with `k` components. `more` are further fields of the observations."""
    values = values.reshape(len(values), -1)
    names = tuple(f"x{index}" for index in range(values.shape[1]))
    observations = Observations(
        names, values, weights, None, (), 1 + np.arange(len(values)), (), **more
    )
    variants = {"structures": (variant,)} if variant else {}
    settings = Settings(ks=(k,), keep_outliers=True, family=family, **variants)
    found = finish(search(observations.columns, settings))
    return Analysis(observations, found.best, found.fits, seed)


def normal_groups(rng, rows, columns, k, apart=4.0, shares=None):
    groups = rng.choice(k, rows, p=shares)
    values = rng.normal(size=(rows, columns))
    values[:, 0] += apart * groups
    return values, groups


def null_p_values(tables, rows, columns, k):
    found = []
    for seed in range(tables):
        analysis = analysed(normal_groups(np.random.default_rng(seed), rows, columns, k)[0], k)
        data = finish(analysis.prepared())
        found.append(finish(p_value_of(data, analysis.fit.mixture, "VVV", 39, seed)))
    return np.array(found)


def log_titres(rng, rows):
    positive = rng.random(rows) < PREVALENCE
    return np.where(positive, POSITIVE.rvs(rows, rng), NEGATIVE.rvs(rows, rng))


def serology_coverage(tables, rows=400):
    """For each table: whether the prevalence, cut-off, sensitivity and specificity are covered.

    The spreads differ so little that BIC often takes them as equal.
    """
    covered = []
    for seed in range(tables):
        values = log_titres(np.random.default_rng(seed), rows)
        found = finish(estimating_shares(analysed(values, 2, "", seed, variables=(TITRE,))))
        (threshold,) = found.thresholds
        used = np.log10(threshold.cutoff.value)
        intervals = found.groups[1], threshold.cutoff, threshold.sensitivity, threshold.specificity
        truths = PREVALENCE, 10**CUTOFF, POSITIVE.sf(used), NEGATIVE.cdf(used)
        covered.append([i.lower <= t <= i.upper for i, t in zip(intervals, truths, strict=True)])
    return np.array(covered)


def compared_table(seed, rows=400, apart=2.5):
    """Two overlapping groups that differ by 2 in one column, and by 20% against 70% in another."""
    rng = np.random.default_rng(seed)
    values, groups = normal_groups(rng, rows, 2, 2, apart, [0.65, 0.35])
    others = [
        2 * groups + rng.normal(size=rows),
        rng.exponential(size=rows),
        rng.random(rows) < 0.2 + 0.5 * groups,
        rng.choice([1, 2, 3], rows, p=[0.6, 0.3, 0.1]),
    ]
    return analysed(values, 2, "EII", seed, compared=Columns(COMPARED, np.column_stack(others)))


def comparisons(tables):
    """The estimates of 0, 2, 0.2 and 0.7, whether each is covered, and the true nulls' p-values."""
    estimates, ends, p = [], [], []
    for seed in range(tables):
        differs, alike, answer, site = finish(comparing(compared_table(seed)))
        estimates.append([*differs.estimates[:, 0], *answer.estimates[:, 1]])
        ends.append(np.hstack([differs.ends[..., 0], answer.ends[..., 1]]))
        p.append([alike.p, site.p])
    lows, highs = np.transpose(ends, (1, 0, 2)) - [0, 2, 0.2, 0.7]
    covered = (lows < 0) & (highs > 0)
    return np.array(estimates), covered, np.array(p)
