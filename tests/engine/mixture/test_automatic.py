"""The default choice of family and K."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score

from engine.columns import Columns, Variable
from engine.mixture import parameters, rows
from engine.mixture.records import AUTOMATIC, Settings
from engine.mixture.search import best_fit, search
from engine.work import finish
from tests.engine.families.tables import KINDS, table, typed

pytestmark = pytest.mark.slow
FAMILIES = {
    "gaussian": "gaussian",
    "log-normal": "skew",
    "heavy": "t",
    "counts": "negative-binomial",
    "yes-no": "categorical",
    "mixed": "mixed",
    "factors": "factor",
    "many": "gaussian",
}


def normals(seed, *groups):
    """One column from (mean, deviation, rows) for each group."""
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.normal(*group) for group in groups])[:, None]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_table_gives_its_groups(kind):
    columns, labels = table(kind, 1)
    fit, own = best_fit(columns, AUTOMATIC), labels >= 0
    found = rows.memberships(fit.mixture, columns.columns(list(fit.columns)))
    assert (fit.k, fit.family) == (labels.max() + 1, FAMILIES.get(kind, fit.family))
    assert fit.k == 1 or adjusted_rand_score(labels[own], found.labels[own]) > 0.8
    kept = np.delete(found.log_densities, list(fit.set_aside))
    assert fit.log_likelihood == pytest.approx(kept.sum(), rel=1e-5)


def test_a_log_scale_is_compared_in_the_tables_units_and_explained():
    values = np.exp(normals(0, (1, 0.8, 500)))
    found = finish(search(values, AUTOMATIC))
    logs = np.log(values)
    expected = (norm.logpdf(logs, logs.mean(), logs.std()) - logs).sum()
    assert found.best.log_likelihood == pytest.approx(expected)
    lead = min(fit.bic for fit in found.fits if fit.sound and fit.title == "Gaussian")
    assert "log scale" in found.reason
    assert f"better than Gaussian by {lead - found.best.bic:.0f} in BIC" in found.reason


def test_gaussian_groups_get_the_gaussian_searchs_own_fit():
    values = normals(0, (0, 1, 300), (3.5, 1, 200))
    assert best_fit(values, AUTOMATIC).bic == best_fit(values).bic


def test_k_grows_only_if_it_was_not_set():
    values = normals(0, *((10 * group, 1, 40) for group in range(13)))
    assert best_fit(values, AUTOMATIC).k == 13
    capped = finish(search(values, replace(AUTOMATIC, grow=False)))
    assert (capped.best.k, capped.verdict) == (9, "poor")


@pytest.mark.parametrize("far", [[1.0, 1.5, 1.6, 1.7, 2.4, 2.5], [1.2, 1.9, 2.2, 3.1]])
def test_a_rare_group_is_a_group(far):
    values = np.vstack([normals(0, (0.08, 0.025, 294)).round(3), np.c_[far]])
    fit = best_fit(values, AUTOMATIC)
    assert rows.labels(fit, values).tolist() == [0] * 294 + [1] * len(far)


@pytest.mark.parametrize("errors", [[1780.0], [999.0] * 5])
def test_a_typing_error_or_a_code_is_no_group(errors):
    values = np.vstack([normals(0, (160, 4, 150), (182, 4, 150)), np.c_[errors]])
    fit = best_fit(values, AUTOMATIC)
    assert (fit.k, fit.set_aside) == (2, tuple(range(300, len(values))))


def test_a_handful_of_rows_in_a_tail_belongs_to_the_group_beside_it():
    values = normals(0, (2, 0.26, 1000), (4.5, 1, 1000), (0.85, 0.06, 9))
    fit = best_fit(values, AUTOMATIC)
    assert (fit.k, set(rows.labels(fit, values)[2000:])) == (2, {0})


def test_a_pile_far_from_the_other_rows_is_a_group():
    values = normals(0, (0, 0, 300), (5, 1, 400), (12, 1.5, 400))
    assert best_fit(values, AUTOMATIC).mixture.group_moments().weights == pytest.approx(
        [3 / 11, 4 / 11, 4 / 11], abs=0.01
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_group_of_exact_zeros_is_reported_at_zero_and_takes_no_other_row(seed):
    values = normals(seed, (0, 0, 440), (5, 1, 680), (12, 1.5, 380))
    fit = best_fit(values, AUTOMATIC)
    assert fit.mixture.means[0, 0] == pytest.approx(0, abs=0.05)
    assert np.flatnonzero(rows.labels(fit, values) == 0).tolist() == list(range(440))


def test_survey_weights_count_as_their_effective_sample():
    values, rng = normals(0, (0, 1, 200), (6, 1, 200)), np.random.default_rng(0)
    weights = rng.uniform(500, 3000, 400).round()
    fit = best_fit(replace(typed(values, weights=weights), survey_weights=True), AUTOMATIC)
    effective = weights.sum() ** 2 / (weights @ weights)
    assert fit.k == 2
    assert fit.bic == pytest.approx(fit.df * np.log(effective) - 2 * fit.log_likelihood)


def test_an_even_spread_is_one_group_with_no_background():
    values = np.random.default_rng(0).random((800, 2))
    fit = best_fit(values, AUTOMATIC)
    assert fit.components > fit.k == 1
    assert not rows.labels(fit, values).any()
    assert best_fit(values, replace(AUTOMATIC, ks=(3,), grow=False)).k == 3


def test_every_fit_with_a_lower_bic_says_why_it_lost():
    found = finish(search(np.random.default_rng(0).random((400, 2)), AUTOMATIC))
    lower = [fit for fit in found.fits if fit.bic < found.best.bic]
    assert lower
    assert all(fit.passed_over for fit in lower)
    assert any(fit is found.best for fit in found.fits)


def test_the_verdict_admits_a_close_rival_and_a_bad_fit():
    close = finish(search(normals(1, (0, 1, 100), (2.5, 1, 100)), Settings(ks=(1, 2, 3))))
    assert (close.verdict, close.rival.k + close.best.k) == ("close", 3)
    bad = finish(search(np.exp(normals(0, (0, 1, 1000))), Settings(ks=(1,))))
    assert (bad.verdict, "column 1 badly" in bad.caution) == ("poor", True)
    assert finish(search(normals(0, (0, 1, 300), (8, 1, 300)), AUTOMATIC)).verdict == "clear"


@pytest.mark.parametrize("kind", ["log-normal", "noisy", "below-limit", "mixed", "one-uniform"])
def test_a_saved_model_gives_the_same_labels(command, tmp_path, kind):
    columns, path, model = table(kind, 1)[0], tmp_path / "table.csv", tmp_path / "model.json"
    np.savetxt(path, columns.values, "%.6g", ",", header=",".join(columns.names), comments="")
    fitted = command("cluster", path, "--save-model", model)
    again = command("cluster", path, "--model", model)
    assert json.loads(model.read_text())["format"] == "em-workbench mixture 2"
    assert all(again[key] == fitted[key] for key in ("k", "family", "labels"))
    shares = [*fitted["shares"], fitted["background_share"], fitted["set_aside_share"]]
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("kind", ["gaussian", "heavy", "noisy", "ratings", "mixed"])
def test_parameters_go_to_a_vector_and_back(kind):
    columns = table(kind, 1)[0]
    mixture = best_fit(columns, replace(AUTOMATIC, ks=(2,), grow=False)).mixture
    named = parameters.table(mixture, columns.names)
    back = parameters.from_flat(mixture, named.values)
    assert back.means == pytest.approx(mixture.means)
    assert parameters.is_valid(back)
    assert not parameters.is_valid(parameters.from_flat(mixture, -named.values))
    in_one = named.simplexes >= 0
    assert np.bincount(named.simplexes[in_one], named.values[in_one]) == pytest.approx(1)


def test_a_ratio_of_other_columns_is_left_out():
    rng, group = np.random.default_rng(0), np.arange(300) % 2
    height, mass = (
        (rng.normal(np.outer(group, [0.25, 30]) + np.array([1.6, 58]), [0.05, 6])).round(2).T
    )
    values = np.c_[height, mass, (mass / height**2).round(2)]
    fit = best_fit(values, AUTOMATIC)
    assert (fit.k, fit.left_out) == (2, (2,))
    assert best_fit(values).left_out == ()


@pytest.mark.parametrize("seed", [2, 8, 10])
def test_a_small_narrow_age_class_is_found_in_binned_lengths(seed):
    lows = normals(seed, (22.4, 1.6, 36), (34.5, 4.3, 310), (46, 9.5, 175)) // 2 * 2
    lengths = Columns((Variable("length"),), lows + 1, bounds=np.array([lows, lows + 2]))
    fit = best_fit(lengths, AUTOMATIC)
    assert fit.k == 3 and fit.mixture.means[0, 0] == pytest.approx(22.4, abs=2)


@pytest.mark.parametrize("seed", [2, 10])
def test_two_components_with_no_gap_and_only_a_slight_lead_are_one_group(seed):
    rng = np.random.default_rng(seed)
    groups = rng.normal(size=(3, 150, 4))
    groups[2, :, :2] += rng.choice([-0.7, 0.7], (150, 1)) * [1, -1]
    assert best_fit((groups + 5 * np.eye(4)[:3, None]).reshape(-1, 4), AUTOMATIC).k == 3


def test_round_components_that_tile_a_peaked_oval_group_are_joined():
    rng = np.random.default_rng(0)
    spreads = np.where(rng.random((5, 400, 1)) < 0.25, 0.12, 1.0)
    groups = rng.standard_normal((5, 400, 2)) * spreads
    groups[4] *= [2.5, 0.8]
    values = (groups + [[[30 * place, 0]] for place in range(5)]).reshape(-1, 2)
    fit = best_fit(values, Settings(tuple(range(1, 15)), ("VII",), family="auto"))
    assert fit.k == 5 and fit.components > 10
