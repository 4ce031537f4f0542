"""The accuracy study of fitted mixtures, against known information and independent fits."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from engine.columns import Columns, Variable
from engine.families.mixture import Mixture
from engine.mixture.dataset import as_columns
from engine.mixture.parameters import from_flat, sample
from engine.mixture.records import Settings
from engine.mixture.search import best_fit
from engine.studies.accuracy import mixture_truth, naming, sentences, study
from engine.studies.accuracy.needed import checking_bound
from engine.studies.accuracy.plans import PlanError
from engine.studies.accuracy.records import Plan, Results
from engine.studies.accuracy.recovery import sweep_recovery
from engine.studies.accuracy.sampled import sweep_sampled
from engine.studies.subject import FittedTable
from engine.work import finish
from engine.work.processes import ProcessPool

ALONE = ProcessPool(__name__, 1)


def pair(apart, variant="EEI"):
    """Unequal units, a large offset, and components out of canonical order."""
    means = np.array([[1e6 + 10 * apart, 0], [1e6, 0]])
    mixture = Mixture(np.array([0.3, 0.7]), means, np.tile(np.diag([100, 1e-4]), (2, 1, 1)))
    return FittedTable("Pair", as_columns(sample(mixture, 100)[0]), variant, mixture)


def prepared(subject, iterations=None, **settings):
    truth = finish(mixture_truth.preparing(subject))
    outlook = finish(truth.looking_ahead(iterations))
    plan = replace(study.default_plan(truth, outlook), iterations=iterations, **settings)
    return truth, outlook, plan


@pytest.mark.parametrize(
    ("variant", "rows_for_a_deviation"), [("EEI", 1), ("EEE", 1), ("VVI", 0.3), ("VVV", 0.3)]
)
def test_far_groups_have_the_information_of_labelled_rows(variant, rows_for_a_deviation):
    _, outlook, _ = prepared(pair(12, variant))
    expected = np.sqrt([0.21, 1 / 0.3, 1 / (2 * rows_for_a_deviation)])
    assert outlook.deviations == pytest.approx(expected, rel=0.025)
    assert outlook.hardest[1].endswith("in group 1")


def test_overlapping_groups_have_the_information_found_by_quadrature():
    def density(w, m1, m2, s1, s2):
        return w * norm.pdf(x, m1, s1) + (1 - w) * norm.pdf(x, m2, s2)

    x, at = np.linspace(-12, 16, 4001), np.array([0.4, 0, 3, 1, 1.5])
    slopes = np.array([density(*at + h) - density(*at - h) for h in 1e-6 * np.eye(5)]) / 2e-6
    information = slopes / density(*at) @ slopes.T * (x[1] - x[0])
    w, *rest = np.sqrt(np.linalg.inv(information).diagonal()) / [1, 1, 1.5, 1, 1.5]
    mixture = Mixture(np.array([0.4, 0.6]), at[1:3, None], at[3:, None, None] ** 2)
    subject = FittedTable("One", as_columns(sample(mixture, 50)[0]), "VVV", mixture)
    expected = [w, max(rest[:2]), max(rest[2:])]
    assert prepared(subject)[1].deviations == pytest.approx(expected, rel=0.04)


def latent_classes(chances):
    """Two classes, of weights 0.4 and 0.6, and each one's chance of a yes to each item."""
    variables = tuple(Variable(f"q{j}", "category", (0.0, 1.0)) for j in range(chances.shape[1]))
    classes = np.arange(200) % 2
    rows = Columns(
        variables,
        1.0 * (np.random.default_rng(0).random((200, chances.shape[1])) < chances[classes]),
    )
    like = best_fit(rows, Settings((2,), family="categorical", start="random")).mixture
    vector = np.append([0.4, 0.6], np.stack([1 - chances.T, chances.T], -1))
    return FittedTable("Items", rows, "free", from_flat(like, vector))


@pytest.mark.slow
def test_latent_classes_have_the_information_of_their_answer_patterns():
    def pattern_chances(w, *yes):
        each = np.reshape(yes, (2, 1, 4))
        return [w, 1 - w] @ np.where(patterns, each, 1 - each).prod(-1)

    patterns = np.array(list(product([False, True], repeat=4)))
    at = np.array([0.4, 0.9, 0.8, 0.7, 0.85, 0.2, 0.3, 0.1, 0.25])
    steps = 1e-6 * np.eye(9)
    slopes = np.array([pattern_chances(*at + h) - pattern_chances(*at - h) for h in steps]) / 2e-6
    bound = np.sqrt(np.linalg.inv(slopes / pattern_chances(*at) @ slopes.T).diagonal())
    truth, outlook, plan = prepared(latent_classes(at[1:].reshape(2, 4)))
    assert truth.names == ("weights", "item probabilities")
    assert outlook.deviations == pytest.approx([bound[0], bound[1:].max()], rel=0.02)
    assert finish(checking_bound(truth, outlook, plan, ALONE)).share == pytest.approx(
        0.95, abs=0.04
    )


def test_two_items_cannot_identify_two_classes_but_a_certain_answer_is_no_ridge():
    _, outlook, _ = prepared(latent_classes(np.array([[0.9, 0.8], [0.2, 0.3]])))
    assert not outlook.identified.any() and "cannot identify" in outlook.notes[0]
    certain = np.array([[1 - 1e-9, 0.8, 0.7, 0.9], [0.2, 1e-12, 0.1, 0.3]])
    assert prepared(latent_classes(certain))[1].identified.all()


@pytest.mark.slow
def test_the_answer_holds_for_scikit_learns_fits_and_states_its_uncertainty():
    truth, outlook, plan = prepared(pair(4), margin=0.2)
    needed = finish(checking_bound(truth, outlook, plan, ALONE))
    assert needed.samples == 400 and needed.interval[0] < needed.n < needed.interval[1]
    random, errors = np.random.default_rng(5), []
    for _ in range(300):
        first = random.random(needed.n) < 0.3
        rows = random.standard_normal((needed.n, 2)) + np.outer(first, [4, 0])
        peer = GaussianMixture(2, covariance_type="tied", tol=1e-6, init_params="random_from_data")
        peer.set_params(
            weights_init=[0.3, 0.7], means_init=[[4, 0], [0, 0]], precisions_init=np.eye(2)
        )
        errors.append(peer.fit(rows).means_[0, 0] - 4)
    assert np.mean(np.abs(errors) <= 0.2) == pytest.approx(0.95, abs=0.035)


def test_sampling_overrules_a_bound_that_small_samples_cannot_meet():
    truth, outlook, plan = prepared(pair(12, "VVV"), margin=1.2)
    needed = finish(checking_bound(truth, outlook, plan, ALONE))
    assert needed.basis == "measured" and needed.n > needed.by_bound and needed.share > 0.92


@pytest.mark.slow
def test_overlap_limits_the_rand_index_and_bic_needs_data():
    truth, _, plan = prepared(pair(2.5), samples=96)
    found = finish(sweep_recovery(truth, np.array([20, 1000]), plan, ALONE))
    cut = 1.25 + math.log(0.7 / 0.3) / 2.5
    table = np.array([[0.7], [0.3]]) * [norm.cdf([cut, -cut]), norm.cdf([cut - 2.5, 2.5 - cut])]
    rows, columns = (table.sum(1) ** 2).sum(), (table.sum(0) ** 2).sum()
    best = ((table**2).sum() - rows * columns) / ((rows + columns) / 2 - rows * columns)
    assert found.best_rand == pytest.approx(best, abs=0.02)
    assert found.rand[1] == pytest.approx(best, abs=0.04)
    assert found.right_k[0] < 0.7 and found.right_k[1] == 1
    # Wilson's interval for 12 of 12.
    assert found.right_k_low[1] == pytest.approx(12 / (12 + 1.96**2), abs=1e-4)
    assert sentences.choice_of_k(found, plan).endswith("from n = 1,000.")


@pytest.mark.slow
def test_joined_components_are_studied_as_one_group():
    halves = Mixture(np.full(2, 0.5), np.array([[0.0], [1.0]]), np.array([[[0.3]], [[1.5]]]))
    whole = FittedTable("One", as_columns(sample(halves, 50)[0]), "VII", halves.joined([0, 0]))
    truth, outlook, plan = prepared(whole, samples=32)
    # A sample's mean is the fitted mixture's, whatever its components.
    assert outlook.deviations[:2] == pytest.approx([0, 1], abs=0.02)
    found = finish(sweep_recovery(truth, np.array([1000]), plan, ALONE))
    assert (found.k, found.right_k[0], found.rand[0]) == (2, 1, 1)
    assert "K counts the components" in outlook.notes[0]


def test_stopping_early_costs_accuracy():
    def rmse(iterations):
        truth, outlook, plan = prepared(pair(2.5), iterations, samples=6)
        return finish(sweep_sampled(truth, outlook, np.array([3000]), plan, ALONE)).rmse[0, 1]

    assert rmse(0) > 2 * rmse(None)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (("0", "1; 1", "0; 0", "1; 1"), "Spread must be above 0"),
        (("1", "1; -1", "0; 0", "1; 1"), "Weights must be above 0"),
        (("1", "1; 1", "0", "1; 1"), "Mean of group 1 takes 2 numbers"),
        (("1", "1; 1", "0; 0", "1; x"), "Mean of group 2 must be a number"),
    ],
)
def test_bad_truth(truth, message):
    with pytest.raises(PlanError, match=message):
        mixture_truth.read_truth(pair(3), truth)


@pytest.mark.parametrize(
    ("sizes", "message"), [((3, 100), "at least 4"), ((10, 10**7), "limited to 2,500,000")]
)
def test_sizes_past_the_limits_are_refused(sizes, message):
    with pytest.raises(PlanError, match=message):
        finish(study.study(pair(3), Plan((), *sizes, 100, 10)))


def test_a_study_follows_its_groups_through_a_new_order_and_new_names():
    old = pair(8)
    truth, outlook, plan = prepared(old)
    new = replace(old, mixture=old.mixture.take([1, 0]), group_names=("Common", "Rare"))
    assert naming.component_order(old, pair(7)) is None
    order = naming.component_order(old, new)
    assert order == [1, 0]
    moved = naming.reordered(Results(plan, truth.names, truth.fields, outlook), old, new, order)
    assert moved.plan.truth == prepared(new)[0].texts
    shown = naming.named(moved, new)
    assert shown.fields[2:] == ("Mean of Common", "Mean of Rare")
    assert outlook.hardest[1].endswith(" in group 1")
    assert shown.outlook.hardest[1].endswith(" in Rare")
