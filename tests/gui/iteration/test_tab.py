import csv
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QSizeF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.project import read_project, write_project
from engine.symbolic.gallery import NAMES
from engine.symbolic.jobs import derive, shared_service
from engine.work import finish
from gui.export.blocks import Grid, Methods, Picture
from gui.export.recording import Words, record
from gui.export.report import captured, write_report
from gui.iteration.scene import RunScenes
from tests.engine.studies.subjects import COLLAPSING
from tests.gui.impatient import pump

pytestmark = pytest.mark.slow
LEFT = Qt.MouseButton.LeftButton


def test_every_example_and_a_mixture_can_be_stepped_moved_and_compared(user):
    for name in (*NAMES, "mixture"):
        user.open(name)
        board, first = user.board, user.run
        assert "Converged" in user.verdict, name
        assert 0 < user.scene.step <= 8 and not (user.scene.expected or user.scene.pins)
        limits = board.landscapes.bound.limits
        for x, y in board.landscapes.bound.sketch.shapes[-4].points:
            assert limits.left < x < limits.right and limits.bottom < y < limits.top, name
        for chart in board.plots:
            assert max(np.isfinite(mark.points).sum() for mark in chart.sketch.shapes) > 20, name

        user.click(user.transport.first)
        user.click(board.player.e_step)
        curves = user.drawn(board.landscapes.bound)
        gap = curves["Log-likelihood"][:, 1] - curves["Bound at step 0"][:, 1]
        assert np.nanmin(gap) == pytest.approx(0, abs=1e-7), name
        user.click(board.player.m_step)
        assert board.player.sentence.text().startswith("M-step")
        assert board.table.view.currentIndex().row() == 1

        user.click(board.outcome.compare)
        assert user.run.evaluations[-1] != first.evaluations[-1] or user.run.steps < first.steps
        assert user.run.points[-1] == pytest.approx(first.points[-1], rel=1e-4, abs=1e-4), name
        assert "times as many map evaluations" in user.verdict, name

        axes = list(user.scene.axes)
        wanted = (first.points[0, axes] + first.points[-1, axes]) / 2
        user.click_at(board.landscapes.map, wanted[0], wanted[-1])
        widths = np.ptp(user.scene.spans, axis=1)
        assert (abs(user.run.points[0, axes] - wanted) < widths / 50).all(), name
        assert user.scene.pins[0].run is first


def test_half_steps_and_keys_walk_through_moons_table(user):
    user.open("moon")
    sentence = user.board.player.sentence
    user.board.plots[0].setFocus()
    user.press("Home")
    assert sentence.text().startswith("Start at p = 0.")
    assert list(user.drawn(user.board.plots[0])) == ["Log-likelihood"]
    user.press("E")
    assert "x1 = 31.5, x2 = 31.5, x3 = 37" in sentence.text()
    user.press("M")
    assert "p = 0.37956" in sentence.text()
    assert "Bound at step 0" in user.drawn(user.board.plots[0])
    user.press("E")
    assert "x1 = 26.475" in sentence.text()
    assert "Bound at step 1" in user.drawn(user.board.plots[0])
    for key, step in (("Right", 2), ("Right", 3), ("Left", 2), ("End", user.run.steps)):
        user.press(key)
        assert user.scene.step == step
    assert (user.cell(2, "p"), user.cell(2, "x1")) == ("0.4903000", "25.29816")


def test_play_pause_and_every_way_of_scrubbing(user, qtbot):
    user.open("hasselblad")
    transport, view = user.transport, user.board.table.view
    user.choose(transport.speed, "30 / s")
    QTest.mouseClick(transport.toggle, LEFT)
    qtbot.waitUntil(lambda: 2 < user.scene.step < 1000)
    QTest.keyClick(user.board.plots[0], Qt.Key.Key_Space)
    paused = user.scene.step
    pump(0.1)
    assert user.scene.step == paused and not transport.playing
    user.click(transport.back)
    assert user.scene.step == paused - 1

    user.click(transport.first)
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(3, 1)).center())
    assert user.scene.step == transport.position == 3
    user.click_at(user.board.traces.bits, 3000, 10)
    assert user.scene.step == pytest.approx(3000, abs=40)
    QTest.keyClick(transport.timeline, Qt.Key.Key_End)
    assert user.scene.step == user.run.steps


def test_a_dragged_start_ends_where_the_mouse_does_and_the_picture_holds_still(user):
    user.open("moon")
    chart, spans = user.board.landscapes.bound, user.scene.spans
    QTest.mousePress(chart.viewport(), LEFT, pos=user.spot(chart, 0.1, -68))
    for p in (0.3, 0.9, 7.0, 8.0, 0.8):
        QTest.mouseMove(chart.viewport(), user.spot(chart, p, -68))
        pump(0.02)
    QTest.mouseRelease(chart.viewport(), LEFT, pos=user.spot(chart, 0.8, -68))
    user.wait()
    assert user.run.points[0, 0] == pytest.approx(0.8, abs=0.02)
    assert float(user.board.start.fields[0].text()) == user.run.points[0, 0]
    assert user.scene.spans == spans
    user.click(user.board.start.reset)
    assert user.run.points[0, 0] == 0


def test_pins_survive_switching_problem_and_back_and_a_project_keeps_both(user):
    for name in ("moon", "mixture"):
        user.open(name)
        user.click(user.board.outcome.compare)
    table = user.scene
    user.session.choose("model")
    user.wait()
    assert user.cell(1, "p") and len(user.scene.pins) == 1 and user.run.settings.accelerate
    assert (user.tab.state().model, user.tab.state().table) == (user.scene, table)
    user.open("abo")
    assert not user.scene.pins
    user.session.choose("table")
    user.wait()
    assert user.scene.pins == table.pins and user.run is table.run


def test_pins_survive_renaming_the_groups(user):
    user.open("mixture")
    user.click(user.board.outcome.compare)
    pins, table = user.scene.pins, user.session.mixture
    names = tuple(f"Kind {k}" for k in range(table.mixture.group_count))
    user.session.publish(replace(table, group_names=names))
    user.wait()
    assert user.scene.pins == pins and len(pins) == 1
    assert user.tab.algorithm.parameters[0] == "weight of Kind 0"


def test_a_bad_start_is_explained_in_place_and_can_be_completed(user):
    user.open("abo")
    start, before = user.board.start, user.run
    for text, cause in (("half", "must be a number"), ("0.9", "outside the valid range")):
        user.type(start.fields[0], text)
        assert cause in start.notice.text() and user.run is before
    user.type(start.fields[1], "1/20")
    assert not start.notice.isVisible()
    assert user.run.points[0].tolist() == [0.9, 0.05]


def test_word_length_and_fractions(user):
    user.open("moon")
    method = user.board.method
    user.choose(method.stop, "A number of steps")
    user.type(method.steps, "30")
    user.choose(method.precision, "float32 (24 bits)")
    assert user.run.steps == 30 and 23 < float(user.cell(30, "Bits")) < 30
    assert "24-bit word" in user.drawn(user.board.traces.bits)
    user.click(user.board.table.all_digits)
    assert user.cell(1, "p") == str(np.float32(52 / 137))
    user.choose(method.precision, "Exact fractions")
    assert user.cell(1, "p") == "52/137" and user.cell(30, "p").startswith("0.51999999999999999999")


def test_the_derivation_lays_its_closed_form_over_the_run(user):
    user.open("moon")
    user.session.publish_derivation(finish(derive(shared_service(), user.session.model.spec)))
    user.wait()
    law = user.drawn(user.board.traces.bits)["Closed form, rate 0.196"]
    assert law[[10, 11], 1] == pytest.approx([23.867, 26.220], abs=1e-3)


def test_a_saddle_is_named_and_pins_come_and_go(user):
    user.open("two-coins")
    user.board.plots[1].setFocus()
    user.press("P")
    assert not user.board.outcome.pin.isEnabled()
    user.type(user.board.start.fields[0], "1/2")
    assert "saddle" in user.verdict
    user.click(user.board.outcome.pin)
    user.click(user.board.outcome.rows[0].remove)
    assert [pin.name for pin in user.scene.pins] == ["Pin 2"]


def test_copy_and_csv(user, choose_file, tmp_path):
    user.open("linkage")
    steps = user.board.table
    user.click(steps.copy_all)
    assert len(QApplication.clipboard().text().splitlines()) == user.run.steps + 2
    user.click(user.transport.first)
    steps.view.setFocus()
    user.press("Shift+Down")
    user.press("Ctrl+C")
    rows = [line.split("\t")[:2] for line in QApplication.clipboard().text().splitlines()]
    assert rows == [["k", "t"], ["0", "0.5000000"], ["1", "0.6082474"]]
    path = choose_file(tmp_path / "steps.csv")
    user.click(steps.save)
    with path.open(encoding="utf-8-sig") as stream:
        saved = [float(row["t"]) for row in csv.DictReader(stream)]
    assert saved == user.run.points[:, 0].tolist()
    assert saved[-1] == pytest.approx((15 + 53809**0.5) / 394, abs=1e-10)


def test_a_mixtures_axes_and_origin_can_be_chosen(user):
    user.open("mixture")
    landscapes, start = user.board.landscapes, user.board.start
    user.choose(landscapes.across, "weight 1")
    assert start.fields[0].accessibleName() == "Start of weight 1"
    user.type(start.fields[0], "0.6")
    assert user.run.points[0, :3] == pytest.approx([0.6, 0.2, 0.2])
    user.choose(user.board.method.stop, "A number of steps")
    user.choose(start.origin, "Random rows")
    first = user.run.points[0]
    user.type(start.seed, "5")
    assert user.run.settings.seed == 5 and not np.allclose(first, user.run.points[0])


def test_the_wheel_zooms_the_linked_plots_and_widens_the_cobweb(user):
    def wheel(chart, turns):
        chart.grab()  # A plot knows its scale once it has been painted.
        at = QPointF(chart.viewport().rect().center())
        rest = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
        where = at, chart.viewport().mapToGlobal(at), QPoint(), QPoint(0, 120 * turns)
        QApplication.sendEvent(chart.viewport(), QWheelEvent(*where, *rest, False))
        user.wait()

    user.open("moon")
    traces, cobweb = user.board.traces, user.board.landscapes.map
    wheel(traces.bits, 3)
    assert traces.parameters.spans[0] == traces.bits.spans[0]
    assert np.ptp(traces.bits.spans[0]) < 10
    traces.likelihood.reset_view()
    assert np.ptp(traces.bits.spans[0]) > user.run.steps
    spans = user.scene.spans
    wheel(cobweb, -3)
    assert user.drawn(cobweb)["EM map"][[0, -1], 0].tolist() == [-1, 2]
    cobweb.reset_view()
    assert user.scene.spans == spans


def test_a_long_run_shows_as_it_grows_and_survives_cancel(user, qtbot):
    user.publish("moon", 25)
    qtbot.waitUntil(lambda: user.verdict.startswith("Running"), timeout=60_000)
    user.session.runner.cancel_visible()
    user.wait()
    assert user.verdict == f"Cancelled after {user.run.steps:,} steps."
    user.click(user.board.outcome.rerun)
    assert user.run.steps == 100_000 and "sublinear" in user.verdict
    assert user.cell(100_000, "p") == f"{-1 + 3 / 400_003:.7f}"
    assert max(len(mark.points) for chart in user.board.plots for mark in chart.sketch.shapes) < 400


def test_no_run_is_shown_for_a_problem_that_is_not_there(user):
    assert "Derivation tab" in user.tab.message.text() and user.tab.report() == []
    user.open("moon")
    user.session.choose("table")
    user.wait()
    assert not user.board.isVisible() and "Clustering tab" in user.tab.message.text()
    user.session.choose("model")
    user.wait()
    assert user.board.isVisible()


@pytest.mark.parametrize("name", ["moon", "mixture"])
def test_a_stored_scene_gives_the_same_picture_without_a_run(name, new_user, tmp_path, monkeypatch):
    def picture(user):
        user.window.setFocus()
        pump(0.02)
        return user.board.grab().toImage()

    user = new_user()
    user.open(name)
    user.click(user.board.outcome.compare)
    user.click(user.board.traces.log_steps)
    user.board.player.go(2, False)
    user.wait()
    before, path = picture(user), tmp_path / "a.emproject"
    finish(write_project(path, {"scene": user.tab.state()}))
    scene = read_project(path, {"scene": user.tab.State})["scene"]

    other, edits = new_user(), []
    other.tab.edited.connect(lambda: edits.append(1))
    with monkeypatch.context() as patch:
        patch.setattr("gui.iteration.tab.running", None)
        other.publish(name)
        other.tab.catch_up()
        other.tab.restore(scene)
        other.wait()
    assert picture(other) == before and not edits

    other.tab.restore(RunScenes(scene.table, scene.model))
    other.wait()
    assert "Converged" in other.verdict and not other.scene.pins


def test_the_report_of_a_tab_never_shown(user, tmp_path):
    user.window.show_tab("derivation")
    user.open("hasselblad")
    user.board.outcome.compare.click()
    user.wait()
    blocks = user.tab.report()
    assert "SQUAREM was run from w = 0.3" in next(b.text for b in blocks if isinstance(b, Methods))
    assert [row[:2] for row in next(b for b in blocks if isinstance(b, Grid)).rows] == [
        ("This run", "SQUAREM"),
        ("Pin 1", "Plain EM"),
    ]
    bits = [block.figure for block in blocks if isinstance(block, Picture)][-1]
    marks = record(bits, QSizeF(600, 300), 1).marks
    assert {"Pin 1", "This run"} <= {m.content.text for m in marks if isinstance(m.content, Words)}
    write_report(tmp_path / "report.pdf", "Report", {"Iteration": list(map(captured, blocks))})
    assert (tmp_path / "report.pdf").stat().st_size > 10_000


def test_a_degenerate_fit_from_a_file_still_fills_the_landscapes(new_user, tmp_path):
    user, path = new_user("derivation"), tmp_path / "collapsing.toml"
    path.write_text(COLLAPSING)
    user.window.documents.open(path)
    user.wait()
    user.transport.jump(user.run.steps)
    user.wait()
    assert "degenerates" in user.verdict and "no next step" in user.board.player.sentence.text()
    for chart in user.board.plots[:2]:
        assert max(np.isfinite(mark.points).all(axis=1).sum() for mark in chart.sketch.shapes) > 20


def test_a_vectors_entries_share_the_plots_and_a_short_run_can_go_further(user):
    user.open("two-lines")
    board = user.board
    assert [board.landscapes.across.currentText(), board.landscapes.up.currentText()] == [
        "a[1]",
        "a[2]",
    ]
    assert list(user.drawn(board.traces.parameters)) == ["a[1]", "a[2]"]
    assert not board.outcome.further.isVisible()
    user.choose(board.method.stop, "A number of steps")
    user.type(board.method.steps, "2")
    user.click(board.outcome.further)
    assert user.run.steps == 20
