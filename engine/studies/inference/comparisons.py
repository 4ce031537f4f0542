"""The groups compared on columns that were not fitted, allowing for uncertain membership.

Plain labels misplace some rows, which shrinks the differences. The BCH method (Bolck, Croon &
Hagenaars 2004; Vermunt 2010) undoes that. With rows shared out by their probabilities, it is the
least-squares regression of the column on those probabilities.
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.columns import Variable
from engine.intervals import Z_95, wilson
from engine.studies.inference.analysis import (
    Analysis,
    Study,
    bootstrapping,
    probabilities,
    row_weights,
)
from engine.work import Work
from engine.work.replicates import random_stream

RESAMPLES = 100
# So many rows show how the estimates move when the fit does.
MOST_PROBED_ROWS = 5000
# A group with less than this many rows' worth of values has no estimate.
FEWEST_ROWS = 1.5


@dataclass(frozen=True)
class Comparison:
    """`estimates` and `standard_errors` are (groups, m): a mean, or a category's share of each
    level. They are NaN for a group without values. `p` tests that all groups are alike, and `sizes`
    are the groups' rows that have a value."""

    variable: Variable
    estimates: Floats
    standard_errors: Floats
    p: float
    sizes: Floats

    @property
    def of_shares(self) -> bool:
        return self.variable.type == "category"

    @property
    @np.errstate(invalid="ignore", divide="ignore")
    def ends(self) -> Floats:
        """(2, groups, m): the 95% intervals."""
        values, errors = self.estimates, self.standard_errors
        if not self.of_shares:
            return np.array([values - Z_95 * errors, values + Z_95 * errors])
        sizes = self.sizes[:, None]
        beyond_binomial = np.maximum(errors**2 - values * (1 - values) / sizes, 0)
        return np.array(wilson(values * sizes, sizes, added=beyond_binomial)).clip(0, 1)


@dataclass(frozen=True)
class _Rows:
    """`weights` (n,) enter the estimates, and `counts` say how many real rows each stands for."""

    shares: Floats  # (n, groups)
    outcomes: Floats  # (n, m)
    weights: Floats
    counts: Floats

    def regression(self, design: Floats, outcomes: Floats) -> Floats:
        weighted = design.T * self.weights
        return np.linalg.pinv(weighted @ design, hermitian=True) @ (weighted @ outcomes)


def comparing(analysis: Analysis) -> Study[tuple[Comparison, ...]]:
    """The standard errors include the uncertainty of the fit itself (Bakk et al. 2014)."""
    if (compared := analysis.observations.compared) is None:
        return ()
    used, groups = analysis.fitted_rows(), analysis.fit.k
    table, values = analysis.table(used), compared.values[used]
    shares = (yield from probabilities(analysis.fit.mixture, table)).T
    weights = row_weights(table)
    counts = np.ones(len(used)) if table.survey_weights else weights
    found, coefficients = [], []
    for variable, column in zip(compared.variables, values.T, strict=True):
        seen = ~np.isnan(column)
        outcomes = column[seen, None]
        if variable.type == "category":
            outcomes = (outcomes == np.array(variable.levels)).astype(float)
        rows = _Rows(shares[seen], outcomes, weights[seen], counts[seen])
        estimates, variances = _estimated(rows)
        sizes = rows.counts @ rows.shares
        variances[sizes < FEWEST_ROWS] = np.nan
        coefficients.append(estimates)
        found.append((variable, estimates, variances, _p_value(rows, groups), sizes[:groups]))
        yield None

    added = yield from _variance_from_fit(analysis, np.hstack(coefficients))
    ends = np.cumsum([each.shape[1] for each in coefficients])[:-1]
    comparisons = []
    for (variable, estimates, variances, p, sizes), more in zip(
        found, np.hsplit(added, ends), strict=True
    ):
        if variable.type == "category":  # The correction can overshoot 0 and 1.
            estimates = estimates.clip(0) / np.maximum(estimates.clip(0).sum(1)[:, None], 1e-300)
        errors = np.sqrt(variances + more)[:groups]
        estimates = np.where(np.isnan(errors), np.nan, estimates[:groups])
        comparisons.append(Comparison(variable, estimates, errors, p, sizes))
    return tuple(comparisons)


def _estimated(rows: _Rows) -> tuple[Floats, Floats]:
    """With sandwich variances, each residual scaled up for its row's own pull on the fit (HC3)."""
    design, weights = rows.shares, rows.weights
    pull = design @ np.linalg.pinv((design.T * weights) @ design, hermitian=True)
    estimates = pull.T @ (weights[:, None] * rows.outcomes)
    leverage = np.minimum((pull * design).sum(axis=1) * weights / rows.counts, 0.75)
    residuals = (rows.outcomes - design @ estimates) / (1 - leverage[:, None])
    return estimates, (pull**2).T @ ((weights**2 / rows.counts)[:, None] * residuals**2)


def _p_value(rows: _Rows, groups: int) -> float:
    """The score test with a sandwich variance, which keeps its level better than Wald's."""
    from scipy.special import chdtrc  # Slow to import.

    if groups < 2 or not len(rows.weights) or not np.ptp(rows.outcomes, axis=0).any():
        return math.nan
    # If the groups are alike, only being in any of them, or in the background, can matter.
    alike = np.column_stack([rows.shares[:, :groups].sum(axis=1), rows.shares[:, groups:]])
    tested, outcomes = (
        each - alike @ rows.regression(alike, each)
        for each in (rows.shares[:, 1:groups], rows.outcomes)
    )
    score = ((tested.T * rows.weights) @ outcomes).ravel()
    squares = rows.weights**2 / rows.counts
    if outcomes.shape[1] == 1:
        variance = (tested.T * (squares * outcomes[:, 0] ** 2)) @ tested
    else:  # Equal shares imply equal variances.
        pooled = (outcomes.T * rows.weights) @ outcomes / rows.weights.sum()
        variance = np.kron((tested.T * squares) @ tested, pooled)
    sizes, axes = np.linalg.eigh(variance)
    kept = sizes > 1e-10 * sizes[-1]
    statistic = ((score @ axes[:, kept]) ** 2 / sizes[kept]).sum()
    return float(chdtrc(kept.sum(), statistic)) if kept.any() else math.nan


def _variance_from_fit(analysis: Analysis, estimates: Floats) -> Study[Floats]:
    """How the estimates would vary with the fit, if the compared columns had no noise."""
    mixtures, shrink = yield from bootstrapping(analysis, RESAMPLES)
    used = analysis.fitted_rows()
    if len(used) > MOST_PROBED_ROWS:
        used = np.sort(random_stream(analysis.seed).choice(used, MOST_PROBED_ROWS, replace=False))
    table = analysis.table(used)
    shares = (yield from probabilities(analysis.fit.mixture, table)).T
    rows = _Rows(shares, shares @ estimates, row_weights(table), row_weights(table))

    def moved() -> Work[list[Floats]]:
        found = []
        for mixture in mixtures:
            design = (yield from probabilities(mixture, table)).T
            if design.shape == shares.shape:  # A resample may have lost the background.
                found.append(rows.regression(design, rows.outcomes))
        return found

    return shrink**2 * np.var((yield from moved()) or [estimates], axis=0)
