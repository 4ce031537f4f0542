"""What every family must satisfy. Each test file supplies its own plain density."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import logsumexp

from engine.families.interface import PLAIN
from engine.families.registry import family_named, family_of
from engine.mixture import dataset, em, parameters
from engine.work import finish


def with_gaps_and_weights(columns, seed=0, share=0.08):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(columns.values.shape) < share, np.nan, columns.values)
    values[np.isnan(values).all(axis=1)] = columns.values[0]
    return replace(columns, values=values, weights=rng.integers(1, 4, len(values)) * 1.0)


def started(family, columns, labels, variant, options=PLAIN):
    """A kernel, and its start from the labels with a fifth of them mixed up."""
    data = dataset.prepare(columns)
    kernel, k = family_named(family).kernel(data, options), labels.max() + 1
    labels = np.where(np.arange(len(labels)) % 5, labels, np.arange(len(labels)) % k)
    own = labels if data.source_rows is None else labels[data.source_rows]
    return kernel, kernel.start((np.arange(k)[:, None] == own) * data.row_weights, variant)


def fitted(family, columns, labels, variant, options=PLAIN):
    """The mixture and its log-likelihood."""
    kernel, start = started(family, columns, labels, variant, options)
    run = finish(kernel.run(start, variant).pursue(1e-11, 20_000))
    assert run.converged
    return kernel.unpack(run.point), run.likelihood + kernel.shift


def log_likelihood(weights, log_densities, columns):
    """From the components' log densities (K, n)."""
    rows = logsumexp(np.log(weights)[:, None] + log_densities, axis=0)
    return rows.sum() if columns.weights is None else columns.weights @ rows


def assert_is_maximum(function, at, likelihood, tolerance=1e-4):
    """`function` of free parameters gives this likelihood `at` the fit, and no more nearby."""
    assert_allclose(function(at), likelihood, atol=tolerance)
    best = minimize(lambda free: -function(free), at, method="BFGS", options={"maxiter": 4})
    assert -best.fun < likelihood + 10 * tolerance


def assert_never_falls(family, columns, labels, variant, options=PLAIN, slack=1e-9):
    """Neither in a run's own steps, nor along the `following` of single steps."""
    kernel, start = started(family, columns, labels, variant, options)
    for accelerate in (False, True):
        run, seen = kernel.run(start, variant, accelerate=accelerate), []
        for steps in range(1, 40):
            finish(run.pursue(0.0, steps))
            seen.append(kernel.log_likelihood(run.point) + run.log_prior)
        assert np.diff(seen[2:]).min() > -slack * abs(seen[0])
        assert seen[-1] > seen[0] or run.converged
    if not options.prior:
        mixture, seen = kernel.unpack(start), []
        for _ in range(8):
            step = em.step(kernel.data, mixture, variant)
            mixture = step.following
            seen.append(step.log_likelihood)
        assert np.diff(seen[1:]).min() > -slack * abs(seen[0])


def assert_is_consistent(mixture, columns, likelihood):
    """Its scores of rows, its parameter table and its samples all describe the same mixture."""
    family = family_of(mixture)
    parameters.check(mixture)
    densities = family.memberships(mixture, columns)[-1]
    weights = np.ones(len(densities)) if columns.weights is None else columns.weights
    assert_allclose(weights @ densities, likelihood, rtol=1e-9)
    again = parameters.from_flat(mixture, parameters.table(mixture, columns.names).values)
    assert_allclose(family.memberships(again, columns)[-1], densities, rtol=1e-9, atol=1e-9)
    drawn, groups = parameters.simulate(mixture, 40_000)
    for column in range(mixture.d if drawn.bounds is None else 0):
        xs = np.quantile(drawn.values[groups == 0, column], [0.2, 0.5, 0.9], method="lower")
        shares = (drawn.values[groups == 0, column, None] <= xs).mean(axis=0)
        assert_allclose(family.cumulative(mixture, column, xs)[0], shares, atol=0.025)
