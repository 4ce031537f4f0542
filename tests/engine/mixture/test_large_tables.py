"""The short cuts of a large table's search, against the work that they spare."""

import numpy as np
import pytest
from scipy.linalg import eigvalsh

from engine.families.gaussian.compiled.luck import THIN, find_luck
from engine.mixture import em, rows
from engine.mixture.dataset import prepare
from engine.mixture.records import Settings
from engine.mixture.search import search
from engine.mixture.stand_in import stand_in
from engine.work import finish
from tests.engine.mixture import problems


@pytest.mark.parametrize("kind", ["plain", "weighted", "gappy", "rounded"])
def test_a_fit_to_the_stand_in_is_far_nearer_than_one_to_a_random_sample(kind):
    rng = np.random.default_rng(0)
    values, labels = problems.tilted(rng, 40_000, 2, 4)
    start = problems.from_labels(values, labels)
    values = values.round(1) if kind == "rounded" else values
    values[::20, 0] = np.nan if kind == "gappy" else values[::20, 0]
    data = prepare(values, rng.integers(1, 9, len(values)) if kind == "weighted" else None)
    few, best = finish(stand_in(data, 0)), em.converge(data, start).log_likelihood
    assert few.n < data.n / 4 and few.total_weight == pytest.approx(data.total_weight)
    near, far = (
        best - em.log_likelihood(data, em.converge(sample, start).mixture)
        for sample in (few, data.sample(few.n, rng))
    )
    assert 0 < near < far / 5


def test_identical_rows_have_a_stand_in():
    few = finish(stand_in(prepare(np.ones((30_000, 2))), 0))
    assert few.total_weight == 30_000 and few.n == 1


@pytest.mark.slow
def test_every_cell_reports_its_likelihood_and_icl_on_all_rows():
    values = problems.tilted(np.random.default_rng(1), 30_000, 3, 3)[0]
    found = finish(search(values, Settings((1, 2, 3, 4), ("VVV", "EEE", "VEV"))))
    data = prepare(values)
    for fit in found.fits:
        assert fit.log_likelihood == pytest.approx(em.log_likelihood(data, fit.mixture), abs=1e-5)
        likeliest = rows.memberships(fit.mixture, values).responsibilities.max(axis=1)
        assert fit.icl == pytest.approx(fit.bic - 2 * np.log(likeliest).sum(), abs=1e-4)
        left = em.converge(data, fit.mixture, fit.structure, max_iterations=30).log_likelihood
        assert 2 * (left - fit.log_likelihood) < 0.01 + 0.05 * (fit.bic - found.best.bic)


@pytest.mark.parametrize("d", [1, 2, 5, 30])
def test_a_thin_components_luck_follows_its_eigenvalues(d):
    rng, packed = np.random.default_rng(d), np.zeros((2, d + 1, d + 1))
    for component, powers in zip(packed, ((0, 1), (-4, -1)), strict=True):
        axes = problems.rotation(rng, d)
        component[:d, :d], component[d, d] = axes * 10 ** rng.uniform(*powers, d) @ axes.T, 0.5
    ratios = eigvalsh(packed[1, :d, :d], packed[:, :d, :d].mean(axis=0))
    found, held, floored = np.empty(2), np.array([1e4, d + 1.0]), np.zeros(2, bool)
    find_luck(packed, np.full((1, d), 1e-20), held, d + 1, floored, np.empty(0), found)
    expected = (d + 1) * np.log(np.maximum(THIN / ratios, 1)).sum() / 2
    assert found == pytest.approx([0, expected], rel=1e-6) and expected > 0
