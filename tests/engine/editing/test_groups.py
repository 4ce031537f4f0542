import numpy as np
import pytest

from engine.data.examples import load_example
from engine.editing import gestures, groups, tasks
from engine.editing.dragging import Plane
from engine.mixture.records import Settings
from engine.plots.palette import Style
from engine.plots.projections import onto_columns
from tests.engine.editing.test_editing import SCALES, last


@pytest.fixture(scope="module")
def scene():
    found = last(tasks.showing(load_example("Four clusters in 2-D"), Settings((3, 4), ("VVV",))))
    return last(groups.styling(found, 3, Style(3, "Sick", "#ff0000")))


def test_joined_groups_keep_the_mixture_and_can_be_parted_again(scene):
    joined = last(groups.joining(scene, 3, 1))
    joined.validate()
    assert joined.group_names == ("Group 1", "Sick", "Group 3") and joined.fit.bic == scene.fit.bic
    sizes = scene.tally.sizes
    assert joined.tally.sizes == pytest.approx([sizes[0], sizes[1] + sizes[3], sizes[2]], abs=2)
    assert last(tasks.resampling(joined)).intervals.weights.shape == (2, 3)
    parted = last(groups.splitting(joined, "VVV", 1))
    assert parted.tally.sizes.tolist() == sizes.tolist()
    assert len({style.slot for style in parted.styles}) == 4


def test_a_joined_group_moves_and_is_removed_as_one(scene):
    joined = last(groups.joining(scene, 1, 3))
    drag = gestures.Moving(joined, Plane(onto_columns(2, 0, 1), SCALES, np.ones(2)), "VVV", True, 1)
    held = drag.advance(np.array([[0.0, 0], [1, 2]])).fit.mixture
    assert (held.means - scene.fit.mixture.means)[[1, 3]] == pytest.approx(np.array([[1, 2]] * 2))
    released = last(drag.release(np.array([[0.0, 0], [1, 2]])))
    released.validate()
    assert (released.fit.k, released.fit.components) == (3, 4)
    assert last(groups.removing(released, "VVV", 1)).fit.components == 2


def test_splitting_the_group_that_covers_two_finds_both(scene):
    three = last(tasks.choosing(scene, scene.search.cell(3, "VVV")))
    widest = int(np.linalg.det(three.fit.mixture.covariances).argmax())
    four = last(groups.splitting(three, "VVV", widest))
    assert four.fit.log_likelihood == pytest.approx(scene.fit.log_likelihood, abs=0.01)


def test_an_order_moves_everything_and_outlasts_a_new_search(scene):
    run, order = last(groups.locking(scene, "VVV", 3)), [3, 0, 2, 1]
    moved = last(groups.ordering(run, order))
    moved.validate()
    assert (moved.group_names[0], moved.locked) == ("Sick", (0,))
    assert moved.tally.sizes.tolist() == run.tally.sizes[order].tolist()
    assert np.array_equal(moved.at(0).fit.mixture.means, run.at(0).fit.mixture.means[order])
    again = last(tasks.searching(moved))
    assert again.styles == moved.styles
    assert np.array_equal(again.fit.mixture.means, scene.fit.mixture.means[order])
