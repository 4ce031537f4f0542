import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from engine.data.examples import load_example
from engine.data.reader import read_text
from engine.data.selection import Selection, observe
from engine.editing import gestures, groups, results, tasks
from engine.editing.document import Document, OpenTable
from engine.editing.dragging import Plane
from engine.families.gaussian.structures import STRUCTURES
from engine.mixture.records import Settings
from engine.plots.projections import Projection, onto_columns

SCALES = np.array([40.0, -25.0])


def last(task):
    return [step for step in task if isinstance(step, Document)][-1]


@pytest.fixture(scope="module")
def scene():
    return last(tasks.showing(load_example("Four clusters in 2-D"), Settings((4,), ("VVV",))))


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("method", ["random", "kmedoids"])
def test_a_run_only_climbs_even_from_a_start_outside_the_structure(scene, structure, method):
    document = last(tasks.running(scene, 4, "gaussian", structure, method, 1))
    assert np.diff(document.history.log_likelihoods).min() > -1e-8
    added = last(groups.adding(document, structure))
    # A component collapsed to the variance floor magnifies rounding errors.
    assert np.diff(added.history.log_likelihoods).min() > (-1e-4 if added.fit.collapsed else -1e-8)


def test_each_frame_reports_its_own_likelihood_and_bic(scene):
    document = last(tasks.running(scene, 4, "gaussian", "VVV", "random", 3))
    values = scene.data.observations.values
    for position in (0, 1, 2, 7, document.history.last):
        fit = document.at(position).fit
        parts = zip(fit.mixture.weights, fit.mixture.means, fit.mixture.covariances, strict=True)
        total = np.log(sum(w * multivariate_normal(m, c).pdf(values) for w, m, c in parts)).sum()
        assert (fit.log_likelihood, fit.bic) == pytest.approx(
            (total, -2 * total + 23 * np.log(400))
        )


def test_a_run_that_ends_below_the_search_says_so(scene):
    ends = [
        last(tasks.running(scene, 4, "gaussian", "VVV", "random", seed)).fit for seed in range(15)
    ]
    worse = [fit.log_likelihood < scene.fit.log_likelihood - 1 for fit in ends]
    assert 0 < sum(worse) < 15
    assert ["lesser optimum" in " ".join(fit.notes) for fit in ends] == worse


@pytest.mark.parametrize("seed", range(10))
def test_reshaping_in_any_projection_carries_the_grip_to_the_pointer(seed):
    rng = np.random.default_rng(seed)
    units, root = 10.0 ** rng.integers(-4, 4, 5), rng.normal(size=(5, 5))
    covariance = root @ root.T * np.outer(units, units)
    axes = rng.normal(size=(5, 2)) / units[:, None]
    grip, pull = rng.normal(size=(2, 2))
    change = Plane(Projection(axes, np.zeros(5)), SCALES, units).stretching(grip, pull)
    changed = change.T @ covariance @ change
    before = grip @ np.linalg.solve(axes.T @ covariance @ axes, grip)
    assert pull @ np.linalg.solve(axes.T @ changed @ axes, pull) == pytest.approx(before)
    assert np.linalg.eigvalsh(changed / np.outer(units, units)).min() > 0


def test_the_eraser_misses_nothing_between_two_distant_mouse_events(scene):
    plane, path = Plane(onto_columns(2, 0, 1), SCALES, np.ones(2)), np.array([[-9.0, 2], [9, 2]])
    eraser = gestures.Erasing(scene, plane, "VVV", True)
    eraser.advance(path[:1])
    left = last(eraser.release(path)).data.observations
    rows = scene.data.observations
    pixels = 25 * np.abs(rows.values[:, 1] - 2)
    kept = np.isin(rows.row_numbers, left.row_numbers)
    assert kept[pixels > 18].all() and not kept[pixels < 17.8].any()
    assert np.array_equal(left.known, rows.known[kept])


@pytest.mark.parametrize("count", [40, 511, 512])
def test_edits_are_written_in_the_tables_own_notation_and_units(count, tmp_path):
    masses = np.random.default_rng(0).uniform(10, 1000, count).round(1)
    lines = [f"s{row};{mass};2".replace(".", ",") for row, mass in enumerate(masses)]
    table = read_text("\n".join(["name;mass;count", *lines]))
    selection = Selection(("mass",), weight="count", log=("mass",))
    data = OpenTable(table, selection, observe(table, selection))
    document = last(tasks.searching(Document(data, Settings((1,), ("VVV",)))))
    plane = Plane(onto_columns(1, 0), np.array([4000.0, -1]), np.ones(1))
    first = np.log10(masses[0])
    for brush, path in (
        (gestures.Shifting, [[first, 0], [first - 0.5, 0]]),
        (gestures.Painting, [[2, 0]]),
    ):
        document = last(brush(document, plane, "VVV", True).release(np.array(path)))
    list(results.writing_rows(document, tmp_path / "out.csv"))
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines(), delimiter=";"))
    written = [float(row["mass"].replace(",", ".")) for row in rows]
    assert written == pytest.approx(10 ** document.data.observations.values[:, 0])
    assert (written[0], written[-1]) == pytest.approx((masses[0] / 10**0.5, 100), rel=0.03)
    assert [row["name"] for row in rows[count - 1 :]] == [f"s{count - 1}", "", "", ""]
    assert {row["count"] for row in rows} == {"2", "2,0"}


def test_a_document_whose_parts_disagree_is_refused(scene):
    run = last(tasks.resampling(last(tasks.running(scene, 4, "gaussian", "VVV", "kmeans", 0))))
    for sound in (run, run.history, run.history.start, run.data, run.palette):
        sound.validate()
    three = np.arange(3)
    for broken in (
        replace(run, styles=run.styles[:2]),
        replace(run, locked=(4,)),
        replace(run, fit=replace(run.fit, set_aside=(400,))),
        replace(run, history=run.history.take(three)),
        replace(run, tally=replace(run.tally, sizes=run.tally.sizes[:2])),
        replace(run, tally=replace(run.tally, crossing=run.tally.crossing[1:])),
        replace(run, intervals=replace(run.intervals, means=run.intervals.means[:, three])),
        replace(run.history, log_likelihoods=run.history.log_likelihoods[1:]),
        replace(run.palette, styles=()),
    ):
        with pytest.raises(Exception, match=r"not|shape|no group"):
            broken.validate()


def test_edits_keep_the_searchs_outliers_and_make_none_of_their_own(scene):
    rows = scene.data.observations
    values = rows.values.copy()
    values[399] = (5000, 0)
    data = replace(scene.data, observations=replace(rows, values=values))
    document = last(tasks.searching(Document(data, scene.settings)))
    plane = Plane(onto_columns(2, 0, 1), SCALES, np.ones(2))
    for brush, path in ((gestures.Erasing, [[0.0, 0]]), (gestures.Painting, [[-900.0, 0]])):
        document = last(brush(document, plane, "VVV", True).release(np.array(path)))
        left = document.data.observations
        assert left.row_numbers[list(document.fit.set_aside)].tolist() == [400]
    carrying = gestures.Shifting(document, plane, "VVV", True)
    assert last(carrying.release(np.array([[5000.0, 0], [0, 0]]))).fit.set_aside == ()
