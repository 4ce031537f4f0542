"""Steering the fit with mouse and keys."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.gui.clustering.hand import LEFT, click, drag, move, pick, release, spot, type_into

pytestmark = pytest.mark.slow

Key = Qt.Key


def open_example(ui, title):
    (action,) = [each for each in ui.page.source.examples.actions() if each.text() == title]
    action.trigger()
    return ui.rest()


def test_a_dragged_mean_stays_under_the_pointer_while_the_others_follow(ui):
    before = ui.rest()
    means = before.fit.mixture.means
    drag(ui.plot, means[1], [-4, -3], let_go=False)
    held = ui.rest().fit.mixture
    assert held.means[1] == pytest.approx([-4, -3], abs=0.1)
    assert np.abs(held.means[[0, 2, 3]] - means[[0, 2, 3]]).max() > 0.3
    release(ui.plot, [-4, -3])
    after = ui.rest()
    assert after.fit.converged and after.styles == before.styles
    assert ui.window.session.mixture.start.means[1] == pytest.approx([-4, -3], abs=0.1)
    assert ui.tab.undo_stack.count() == 1
    QTest.keyClick(ui.plot, Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert ui.rest() is before
    click(ui.tab.redo)
    assert ui.rest() is after


def test_a_reshaped_ellipse_passes_through_the_pointer(ui):
    drag(ui.plot, ui.plot.sketch.grips.outlines[1, 0], [3, 4], let_go=False)
    fit = ui.rest().fit
    reach = np.array([3, 4]) - fit.mixture.means[1]
    distance = reach @ np.linalg.solve(fit.mixture.covariances[1], reach)
    assert (fit.structure, distance) == ("VVV", pytest.approx(5.991, rel=0.06))
    release(ui.plot, [3, 4])


def test_components_are_added_locked_moved_and_removed_with_keys(ui):
    start = ui.rest()
    ui.plot.setFocus()
    QTest.keyClicks(ui.plot, "2l")
    assert ui.rest().locked == (1,)
    assert ui.page.tables.table.selectionModel().selectedRows()[0].row() == 1
    QTest.keyClick(ui.plot, Key.Key_Right)
    moved = ui.rest().fit.mixture.means[1]
    assert moved - start.fit.mixture.means[1] == pytest.approx(
        [8 / ui.plot.pixels()[0], 0], rel=0.02
    )
    QTest.keyClicks(ui.plot, "1")
    QTest.keyClick(ui.plot, Key.Key_Delete)
    fewer = ui.rest()
    assert (fewer.locked, fewer.styles) == ((0,), start.styles[1:])
    assert fewer.fit.mixture.means[0] == pytest.approx(moved)
    QTest.mouseDClick(ui.plot.viewport(), LEFT, pos=spot(ui.plot, [-6, 5.5]))
    assert ui.rest().history.start.mixture.means[3] == pytest.approx([-6, 5.5], abs=0.1)
    QTest.keyClicks(ui.plot, "a")
    assert ui.rest().fit.k == 5
    for _ in range(5):
        click(ui.tab.undo)
    assert ui.rest() is start


def test_points_under_the_ring_are_carried_along(ui):
    before = ui.rest().data.observations.values
    click(ui.picture.tools["shift"])
    drag(ui.plot, [0, 0], [-3, -2])
    moves = ui.rest().data.observations.values - before
    carried = moves.any(axis=1)
    assert 3 < carried.sum() < 60 and np.abs(before[carried]).max() < 1
    assert np.abs(moves[carried] - [-3, -2]).max() < 0.1


@pytest.mark.parametrize("start", ["kmeans", "kmedoids"])
def test_the_start_forms_and_then_e_and_m_steps_alternate_both_ways(ui, start):
    click(ui.page.fit.mode.buttons["steps"])
    pick(ui.page.fit.start, start)
    click(ui.page.fit.run)
    ui.rest(to_the_end=False)
    player = ui.picture.player
    click(player.first)
    assert ui.plot.display.centres.shape == (4, 2) and ui.plot.display.mixture is None
    while ui.plot.display.centres is not None:
        click(player.forward)
    begun = ui.plot.display
    assert begun.shading is None
    click(player.forward)
    assert np.array_equal(ui.plot.display.shading.means, begun.mixture.means)
    click(player.forward)
    ui.rest()
    assert ui.picture.hint.text().startswith("M step 1")
    assert np.array_equal(ui.plot.display.shading.means, begun.mixture.means)
    assert not np.array_equal(ui.plot.display.mixture.means, begun.mixture.means)
    click(player.back)
    assert np.array_equal(ui.plot.display.mixture.means, begun.mixture.means)


def test_without_following_a_dropped_component_waits(ui):
    means = ui.rest().fit.mixture.means
    click(ui.page.fit.mode.buttons["steps"])
    click(ui.page.fit.following)
    drag(ui.plot, means[1], [-4, -3])
    shown = ui.rest().fit.mixture.means
    assert shown[1] == pytest.approx([-4, -3], abs=0.1)
    assert shown[[0, 2, 3]] == pytest.approx(means[[0, 2, 3]])


def test_the_failures_fail_and_the_button_cures_them(ui):
    assert open_example(ui, "Collapse").fit.collapsed == (2,)
    assert ui.page.result.verdict.text() == "Collapsed"
    assert open_example(ui, "Slow convergence").fit.iterations > 200
    stuck = open_example(ui, "Local optimum").fit
    click(ui.page.fit.mode.buttons["automatic"])
    click(ui.page.fit.search)
    assert ui.rest().fit.log_likelihood > stuck.log_likelihood + 100


def test_a_click_on_the_bic_chart_shows_that_fit_and_colours_stay(ui):
    best, chart = ui.rest(), ui.page.charts.chart
    for kind, k, structure in (("curves", 2, "VVV"), ("grid", 5, "EEE")):
        click(ui.page.charts.kinds.buttons[kind])
        ui.rest()
        drawn = chart.fits_drawn(chart.port())
        place = drawn.places[[(fit.k, fit.structure) for fit in drawn.fits].index((k, structure))]
        QTest.mouseClick(chart.viewport(), LEFT, pos=spot(chart, place))
        shown = ui.rest()
        assert shown.fit is best.search.cell(k, structure)
    for slot, mean in zip(best.styles, best.fit.mixture.means, strict=True):
        assert np.linalg.norm(shown.fit.mixture.means[shown.styles.index(slot)] - mean) < 1.2
    QTest.keyClick(chart, Key.Key_Left)
    assert ui.rest().fit is best.search.cell(4, "EEE")
    assert ui.window.session.mixture.variant == "EEE"


def test_the_sliders_regenerate_the_scene_as_one_edit(ui):
    slider = ui.page.source.sliders["clusters"]
    for _ in range(2):
        QTest.keyClick(slider, Key.Key_Left)
    assert ui.rest().fit.k == 2
    click(ui.tab.undo)
    assert (ui.rest().fit.k, slider.value()) == (4, 4)


def test_hovering_names_the_row_and_its_probabilities(ui):
    values = ui.rest().data.observations.values
    row = int(values[:, 0].argmax())
    move(ui.plot, values[row])
    ui.rest()
    lines = ui.plot.tip.text().splitlines()
    assert lines[:2] == [f"Row {row + 1}", f"x: {values[row, 0]:.6g}"]
    assert lines[-1].startswith("Group") and lines[-1].endswith(("100.0%", ">99.9%"))


def test_a_cancelled_search_says_so_and_redo_finishes_an_undone_one(ui, qtbot):
    workspace = ui.tab.workspace
    type_into(ui.page.fit.most, 30)
    click(ui.page.fit.search)
    qtbot.waitUntil(
        lambda: workspace.document.progress is not None and bool(workspace.document.fit)
    )
    ui.window.session.runner.cancel_visible()
    assert ui.rest().fit and ui.page.result.verdict.text() == "Search stopped early"

    type_into(ui.page.fit.most, 6)
    click(ui.page.fit.search)
    qtbot.waitUntil(lambda: workspace.stack.count() == 2)
    click(ui.tab.undo)
    click(ui.tab.redo)
    assert ui.rest().search.done and ui.rest().search.ks[-1] == 6
