"""The statistics against known truths. The benchmark repeats the error rates on more tables."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import binomtest, multivariate_normal, norm

from engine.columns import Columns, Variable
from engine.data.selection import Observations
from engine.families.registry import FAMILIES
from engine.mixture.bootstrap import bootstrap
from engine.mixture.records import Settings
from engine.mixture.rows import labels
from engine.mixture.search import best_fit
from engine.studies.inference import tables
from engine.studies.inference.analysis import Analysis
from engine.studies.inference.comparisons import comparing
from engine.studies.inference.goodness import binning
from engine.studies.inference.group_count import counting_groups
from engine.studies.inference.samples import sharing_out
from engine.studies.inference.shares import estimating_shares
from engine.studies.inference.stability import DOUBTFUL, STABLE, assessing_stability
from engine.work import finish
from tests.engine.studies.inference import simulations
from tests.engine.studies.inference.simulations import TITRE, analysed, normal_groups
from tests.engine.studies.subjects import family_table

pytestmark = pytest.mark.slow


def test_a_cut_off_is_in_the_tables_units_with_the_fitted_groups_error_rates():
    analysis = analysed(
        simulations.log_titres(np.random.default_rng(1), 500), 2, variables=(TITRE,)
    )
    found, mixture = finish(estimating_shares(analysis)), analysis.fit.mixture
    low, high = map(norm, mixture.means[:, 0], mixture.deviations[:, 0])
    errors = lambda x: mixture.weights @ [low.sf(x), high.cdf(x)]  # noqa: E731
    best = minimize_scalar(errors, bounds=(-0.6, 0.6), options={"xatol": 1e-8}).x
    (threshold,) = found.thresholds
    assert threshold.cutoff.value == pytest.approx(10**best, rel=1e-4)
    assert threshold.cutoff.lower < 10**simulations.CUTOFF < threshold.cutoff.upper
    assert threshold.sensitivity.value == pytest.approx(high.sf(best), abs=1e-5)
    assert threshold.specificity.value == pytest.approx(low.cdf(best), abs=1e-5)
    same = finish(bootstrap(analysis.observations.columns, analysis.fit)).weights
    assert np.array([[g.lower, g.upper] for g in found.groups]) == pytest.approx(same.T)


def test_intervals_cover():
    assert simulations.serology_coverage(15).mean() > 0.85


def test_the_likelihood_ratio_test_keeps_its_level():
    p = simulations.null_p_values(80, 150, 1, 1)
    assert (p <= 0.05).sum() <= 9 and 0.4 < p.mean() < 0.62


def test_the_table_for_each_k_is_the_textbooks_and_the_test_stops_at_the_truth():
    values = normal_groups(np.random.default_rng(0), 300, 2, 3)[0]
    found = finish(counting_groups(analysed(values, 3), 39))
    assert [each.p for each in found.candidates[:2]] == [1 / 40] * 2
    assert found.candidates[2].p > 0.05 and found.candidates[3].p is None
    assert "no need for more than 3 groups" in tables.group_counts(found).finding
    one, two = found.candidates[:2]
    mixture = two.mixture
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    joint = np.array([w * multivariate_normal(m, c).pdf(values) for w, m, c in parts])
    shares, likelihood = joint / joint.sum(axis=0), np.log(joint.sum(axis=0)).sum()
    assert (two.log_likelihood, two.parameters) == (pytest.approx(likelihood), 11)
    assert two.bic == pytest.approx(11 * np.log(300) - 2 * likelihood)
    assert two.aic == pytest.approx(22 - 2 * likelihood)
    assert two.icl == pytest.approx(two.bic - 2 * np.log(shares.max(axis=0)).sum())
    assert two.entropy == pytest.approx(1 + (shares * np.log(shares)).sum() / 300 / np.log(2))
    assert one.statistic == pytest.approx(2 * (likelihood - one.log_likelihood))


def test_bch_undoes_the_shrinking_that_plain_labels_cause():
    analysis = simulations.compared_table(0, rows=20_000, apart=2.0)
    differs, alike, answer, _ = finish(comparing(analysis))
    found, column = (
        labels(analysis.fit, analysis.observations.values),
        analysis.observations.compared.values[:, 0],
    )
    assert column[found == 1].mean() - column[found == 0].mean() < 1.5
    assert differs.estimates[:, 0] == pytest.approx([0, 2], abs=0.08)
    assert answer.estimates == pytest.approx(np.array([[0.8, 0.2], [0.3, 0.7]]), abs=0.03)
    assert differs.p < 1e-10 and alike.p > 0.01


def test_bch_intervals_cover_and_its_test_keeps_its_level():
    _, covered, p = simulations.comparisons(30)
    assert covered.mean() > 0.9 and (p < 0.05).mean() < 0.13


def test_certain_groups_give_plain_means_and_counts_equal_repeated_rows():
    rng = np.random.default_rng(2)
    values, groups = normal_groups(rng, 60, 1, 2, apart=30)
    ages, counts = rng.normal(50, 9, (60, 1)), rng.integers(1, 4, 60)
    ages[:5] = np.nan
    weighted, repeated = (
        finish(comparing(analysed(x, 2, weights=w, compared=Columns((Variable("age"),), y))))[0]
        for x, y, w in (
            (values, ages, counts.astype(float)),
            (values.repeat(counts, 0), ages.repeat(counts, 0), None),
        )
    )
    by_group = [ages.repeat(counts)[groups.repeat(counts) == group] for group in range(2)]
    assert weighted.estimates[:, 0] == pytest.approx(list(map(np.nanmean, by_group)))
    plain = [np.nanstd(own, ddof=1) / np.sqrt(np.isfinite(own).sum()) for own in by_group]
    assert weighted.standard_errors[:, 0] == pytest.approx(plain, rel=0.03)
    assert weighted.standard_errors == pytest.approx(repeated.standard_errors)
    assert weighted.p == pytest.approx(repeated.p)


def test_a_column_that_is_empty_constant_or_absent_from_a_group_gives_no_number():
    values, groups = normal_groups(np.random.default_rng(3), 80, 1, 2, apart=30)
    others = np.column_stack(
        [np.full(80, np.nan), np.ones(80), np.where(groups, values[:, 0], np.nan)]
    )
    found = finish(
        comparing(analysed(values, 2, compared=Columns(tuple(map(Variable, "abc")), others)))
    )
    assert [np.isnan(each.estimates[:, 0]).tolist() for each in found] == [
        [True, True],
        [False, False],
        [True, False],
    ]
    assert np.isnan([each.p for each in found]).all()
    assert tables.comparisons(found, ["A", "B"]).rows[0] == ("a", "–", "–", "–")


def pooled(shares, shift=0.0, k=2, rows=3000):
    rng = np.random.default_rng(4)
    parts = [normal_groups(rng, rows, 2, 2, 2.5, [1 - share, share])[0] for share in shares]
    parts[-1][:, 1] += shift
    names, samples = tuple("abcdef"[: len(shares)]), np.arange(len(shares)).repeat(rows)
    return finish(sharing_out(analysed(np.vstack(parts), k, samples=samples, sample_names=names)))


def test_each_samples_shares_are_estimated_not_counted():
    truth = [0.0, 0.05, 0.5, 0.9, 0.6]
    found = pooled(truth)
    assert [each.shares[1] for each in found] == pytest.approx(truth, abs=0.04)
    assert found[0].shares[1] < 0.015  # Counting labels would give about 0.08.
    assert not any(each.warning for each in found)


@pytest.mark.parametrize(("shift", "k"), [(1.0, 2), (8.0, 4)])
def test_a_shifted_sample_is_flagged_even_if_it_gets_groups_of_its_own(shift, k):
    found = pooled([0.3, 0.5, 0.4, 0.6, 0.5, 0.4], shift, k, rows=800)
    assert [bool(each.warning) for each in found] == [False] * 5 + [True]


def test_real_groups_are_stable_and_slices_of_one_cloud_are_not():
    rng = np.random.default_rng(5)
    values = np.vstack([rng.normal(size=(200, 6)), rng.normal(12, 1, (40, 6))])
    assert finish(assessing_stability(analysed(values, 2), 30)).means == pytest.approx(1, abs=0.01)
    *slices, real = finish(assessing_stability(analysed(values, 3, "EII"), 30)).means
    assert min(slices) < DOUBTFUL and max(slices) < STABLE < real


def test_stable_slices_of_one_long_cloud_are_said_to_have_no_gap():
    rng = np.random.default_rng(5)
    cloud = rng.uniform(-1, 1, (600, 2)) * [8, 1]
    values = np.vstack([cloud, rng.normal([0, 40], 1, (80, 2))])
    analysis = analysed(values, 3, "EII")
    found = finish(assessing_stability(analysis, 20))
    real = analysis.fit.mixture.means[:, 1].argmax()
    verdicts = [row[-1] for row in tables.stability(found, "ABC").rows]
    assert verdicts.pop(real) == "Stable"
    assert verdicts == ["Stable, but runs into a neighbour"] * 2


def test_a_share_of_none_or_all_still_has_an_interval():
    values, groups = normal_groups(np.random.default_rng(3), 80, 1, 2, apart=30)
    answers = Columns(simulations.COMPARED[2:3], groups[:, None].astype(float))
    (found,) = finish(comparing(analysed(values, 2, compared=answers)))
    for group, size in enumerate(np.bincount(groups)):
        expected = binomtest(group * size, size).proportion_ci(method="wilson")
        assert found.ends[:, group, 1] == pytest.approx(expected, abs=1e-6)


def test_the_data_stay_in_the_band_of_a_right_fit_and_leave_that_of_a_wrong_one():
    def outside(values):
        return [
            np.mean((each.observed < each.usual[0]) | (each.observed > each.usual[1]))
            for each in finish(binning(analysed(values, 1)))
        ]

    values = np.random.default_rng(6).normal(size=(2000, 2)).round(1)
    assert max(outside(values)) < 0.2
    values[:, 1] = np.exp(values[:, 1])
    together, normal, skewed = outside(values)
    assert normal < 0.2 < 0.3 < min(together, skewed)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_has_every_statistic_on_a_table_with_gaps(family):
    table, rng = family_table(family).table, np.random.default_rng(7)
    values = np.where(rng.random(table.values.shape) < 0.05, np.nan, table.values)
    observations = Observations(
        table.names, values, None, None, (), np.arange(400), (), table.variables
    )
    observations = replace(
        observations,
        compared=Columns((Variable("noise"),), rng.normal(size=(400, 1))),
        samples=np.arange(400) % 2,
        sample_names=("odd", "even"),
    )
    analysis = Analysis(observations, best_fit(observations.columns, Settings((2,), family=family)))
    shares = finish(estimating_shares(analysis, 50)).groups
    assert all(each.lower < each.value < each.upper < each.lower + 0.4 for each in shares)
    assert finish(counting_groups(analysis, 19)).candidates[0].p == 0.05
    assert finish(comparing(analysis))[0].estimates == pytest.approx(0, abs=0.3)
    for sample in finish(sharing_out(analysis)):
        assert sample.shares == pytest.approx([each.value for each in shares], abs=0.1)
        assert not sample.warning
    assert finish(assessing_stability(analysis, 10)).means.min() > 0.75
    assert all(
        each.observed.sum() == pytest.approx(each.expected.sum())
        for each in finish(binning(analysis))
    )
