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


@pytest.mark.slow
@parametrize_with_checks([GaussianMixture(), GaussianMixture(2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(
    ("d", "steps", "ridge"), [(1, 3, 0), (2, 1, 0), (3, 25, 0), (12, 6, 0), (3, 9, 0.3)]
)
def test_it_agrees_with_scikit_learn_step_for_step(kind, d, steps, ridge):
    values = tilted(np.random.default_rng(d), 700, d, 3, spread=1.5)[0] + 10
    unit = {"tied": np.eye(d), "diag": np.ones((3, d)), "spherical": np.ones(3)}
    options = {
        "n_components": 3,
        "covariance_type": kind,
        "tol": 0,
        "reg_covar": ridge,
        "max_iter": steps,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": values[:3],
        "precisions_init": unit.get(kind, np.array([np.eye(d)] * 3)) / 2,
    }
    ours = GaussianMixture(**options, accelerate=False).fit(values)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = mixture.GaussianMixture(**options).fit(values)
    attributes = "weights means covariances precisions precisions_cholesky lower_bound lower_bounds"
    for name in [*attributes.split(), "n_iter", "converged"]:
        assert_allclose(getattr(ours, f"{name}_"), getattr(theirs, f"{name}_"), 1e-9, 1e-9)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, name)(values), getattr(theirs, name)(values), 1e-9, 1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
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
    with pytest.raises(ValueError, match=next(iter(options)).removesuffix("_init")):
        GaussianMixture(**options).fit(np.random.default_rng(0).normal(size=(20, 2)))


@pytest.fixture
def pair():
    return blobs(np.random.default_rng(0), [200, 100], [[0, 0], [3, 4]], [1, 1])[0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_warm_starts_of_one_step_add_up_to_the_whole_fit(pair):
    stepping = GaussianMixture(2, max_iter=1, warm_start=True)
    scores = [stepping.fit(pair).score(pair) for _ in range(2)]
    assert_allclose(stepping.means_, GaussianMixture(2, max_iter=2).fit(pair).means_)
    while not stepping.converged_:
        scores.append(stepping.fit(pair).score(pair))
    assert scores == sorted(scores)
    assert scores[-1] == pytest.approx(GaussianMixture(2).fit(pair).score(pair), abs=1e-7)


def test_a_ridge_fits_more_components_than_distinct_rows():
    model = GaussianMixture(4, reg_covar=0.01).fit(np.repeat([[0.0, 1], [5, 2]], 3, axis=0))
    assert_allclose(model.covariances_, [0.01 * np.eye(2)] * 4, atol=1e-9)


def test_verbose_prints_the_outcome(pair, capsys):
    GaussianMixture(2, means_init=pair[:2], verbose=1, verbose_interval=2).fit(pair)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("Iteration 2:")
    assert lines[-1].startswith("Converged")


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("spread", ["covariances_", "precisions_cholesky_"])
@pytest.mark.parametrize("fitted", [False, True])
def test_edited_and_hand_built_models_predict_from_their_attributes(pair, kind, spread, fitted):
    theirs = mixture.GaussianMixture(2, covariance_type=kind, random_state=0).fit(pair * 2 + 1)
    ours = GaussianMixture(2, covariance_type=kind)
    if fitted:
        ours.fit(pair)
    for name in ("weights_", "means_", spread):
        setattr(ours, name, getattr(theirs, name))
    for name in ("predict", "predict_proba", "score_samples", "bic"):
        assert_allclose(getattr(ours, name)(pair), getattr(theirs, name)(pair), 1e-9, 1e-9)


def test_samples_are_fresh_unless_the_seed_is_a_number(pair):
    for state, alike in ((None, False), (np.random.RandomState(0), False), (0, True)):
        model = GaussianMixture(2, random_state=state).fit(pair)
        assert np.array_equal(model.sample(5)[0], model.sample(5)[0]) == alike


def test_weights_too_small_for_counts_leave_the_criteria_as_they_are(pair):
    model, weights = GaussianMixture(2).fit(pair), np.full(len(pair), 1 / len(pair))
    assert model.bic(pair, weights) == pytest.approx(model.bic(pair))
    with pytest.raises(ValueError, match="weight of row 1"):
        model.score(pair, sample_weight=-weights)


def test_criteria_leave_out_only_the_rows_that_were_set_aside(pair):
    pair[5, 0] = 900
    model = GaussianMixture(2).fit(pair)
    assert model.bic(pair) == pytest.approx(model.bic(np.delete(pair, 5, axis=0)))
    assert model.bic(np.vstack([pair, [2000, 0]])) > model.bic(pair) + 1e6


def test_a_wild_value_in_a_column_that_was_constant_is_unlikely(pair):
    model = GaussianMixture(2).fit(np.column_stack([pair, np.full(len(pair), 0.1)]))
    usual, missing, wild = model.score_samples([[0, 0, 0.1], [0, 0, np.nan], [0, 0, 50]])
    assert usual == missing == pytest.approx(GaussianMixture(2).fit(pair).score([[0, 0]]))
    assert wild < usual - 1e6
