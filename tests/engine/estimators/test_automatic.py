import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import AutoMixture
from tests.engine.families.tables import table


@pytest.mark.slow
@parametrize_with_checks([AutoMixture((1, 2))])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "family"),
    [("log-normal", "skew"), ("yes-no", "categorical"), ("counts", "negative-binomial")],
)
@pytest.mark.slow
def test_it_chooses_the_family_and_the_groups_from_a_plain_array(kind, family):
    columns, labels = table(kind, 1)
    values = columns.values.copy()
    values[3, 0] = np.nan
    model = pickle.loads(pickle.dumps(AutoMixture().fit(values)))
    assert (model.family_, model.n_groups_) == (family, labels.max() + 1)
    assert adjusted_rand_score(labels, model.predict(values)) > 0.8
    assert model.bic(values) == pytest.approx(model.fit_.bic)
    assert_allclose(model.weights_ @ model.means_, np.nanmean(values, axis=0), rtol=0.1)
    assert model.sample(7)[0].shape == (7, values.shape[1])


def test_the_family_types_and_number_of_groups_can_be_given():
    values = table("ratings")[0].values
    model = AutoMixture(2, family="poisson", column_types="count").fit(values)
    assert (model.family_, model.n_groups_) == ("poisson", 2)
    assert_allclose(model.predict_proba(values).sum(axis=1), 1)


@pytest.mark.slow
def test_outliers_and_idle_columns_keep_the_tables_shape():
    columns, _ = table("gaussian")
    values = np.column_stack([columns.values, np.full(len(columns.values), 7.0)])
    values[5, 0] = 9e5
    model = AutoMixture().fit(values)
    assert_array_equal(np.flatnonzero(model.predict(values) < 0), [5])
    assert_allclose(model.means_[:, -1], 7)


@pytest.mark.parametrize(
    "options", [{"n_groups": 1.5}, {"column_types": "date"}, {"family": "best"}, {"n_init": 0}]
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        AutoMixture(**options).fit(np.random.default_rng(0).normal(size=(20, 2)))
