import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import GaussianMixture
from tests.engine.mixture.problems import blobs, tilted


@parametrize_with_checks([GaussianMixture(), GaussianMixture(2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(("d", "steps"), [(1, 3), (2, 1), (3, 25), (12, 6)])
def test_it_agrees_with_scikit_learn_step_for_step(kind, d, steps):
    values = tilted(np.random.default_rng(d), 700, d, 3, spread=1.5)[0] + 10
    unit = {"tied": np.eye(d), "diag": np.ones((3, d)), "spherical": np.ones(3)}
    options = {
        "n_components": 3,
        "covariance_type": kind,
        "tol": 0,
        "max_iter": steps,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": values[:3],
        "precisions_init": unit.get(kind, np.array([np.eye(d)] * 3)) / 2,
    }
    ours = GaussianMixture(**options, accelerate=False).fit(values)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = mixture.GaussianMixture(**options, reg_covar=0).fit(values)
    attributes = "weights means covariances precisions precisions_cholesky lower_bound lower_bounds"
    for name in [*attributes.split(), "n_iter", "converged"]:
        assert_allclose(getattr(ours, f"{name}_"), getattr(theirs, f"{name}_"), 1e-9, 1e-9)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, name)(values), getattr(theirs, name)(values), 1e-9, 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_fit_is_no_worse_than_ten_of_scikit_learns(seed):
    values = tilted(np.random.default_rng(seed), 500, 3, 5)[0]
    theirs = mixture.GaussianMixture(5, n_init=10, random_state=0).fit(values)
    assert GaussianMixture(5).fit(values).score(values) > theirs.score(values) - 1e-6


def test_outliers_and_idle_columns_keep_the_tables_shape():
    values = blobs(np.random.default_rng(0), [100, 100], [[0, 0], [9, 9]], [1, 1])[0]
    values[5, 0] = 900
    values = np.column_stack([values, values.sum(axis=1), np.full(200, 7.0)])
    model = pickle.loads(pickle.dumps(GaussianMixture(2).fit(values)))
    assert (model.columns_, model.set_aside_) == ((0, 1), (5,))
    assert_array_equal(np.flatnonzero(model.predict(values) < 0), [5])
    drawn = model.sample(50)[0]
    for points in (model.means_, drawn):
        assert_allclose(points[:, 2], points[:, :2].sum(axis=1), atol=1e-9)
        assert_allclose(points[:, 3], 7)


def test_too_few_iterations_warn():
    values = blobs(np.random.default_rng(0), [900, 300], [0, 2], [1, 1])[0]
    with pytest.warns(ConvergenceWarning):
        model = GaussianMixture(2, max_iter=3, init_params="kmeans").fit(values)
    assert (model.converged_, model.n_iter_) == (False, 3)


@pytest.mark.parametrize(
    "options",
    [{"n_components": 0}, {"tol": -1}, {"init_params": "best"}, {"means_init": np.zeros((2, 5))}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        GaussianMixture(**options).fit(np.random.default_rng(0).normal(size=(20, 2)))
