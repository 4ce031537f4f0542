"""The views, their exports, and reopening to the same picture."""

from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QSizeF, Qt
from PySide6.QtTest import QTest

from gui.export import pictures
from gui.export.blocks import Grid, Methods, Picture
from gui.export.recording import Raster, record
from tests.gui.clustering.hand import LEFT, click, drag
from tests.gui.impatient import pump, write_table

pytestmark = pytest.mark.slow


def look(ui):
    ui.rest()
    if focused := ui.window.focusWidget():
        focused.clearFocus()
    pump(0.05)
    ui.rest()
    return ui.page.grab().toImage()


def replayed(recording):
    """Its marks, with those that were left for the worker."""
    figure = SimpleNamespace(title="", paint_figure=lambda painter, *_: recording.replay(painter))
    return record(figure, recording.size, 1).marks


def test_every_view_draws_and_exports_as_vectors(ui, tmp_path):
    ui.tab.open_file(write_table(tmp_path / "six.csv", 200, 6), ask=False)
    ui.rest()
    seen = []
    for choice in list(ui.picture.bar.views.buttons.values())[:-1]:
        click(choice)
        ui.rest()
        image = ui.plot.grab().toImage()
        assert image not in seen
        seen.append(image)
        marks = replayed(record(ui.plot, QSizeF(600, 400), 3))
        assert len(marks) > 20 and not any(isinstance(mark.content, Raster) for mark in marks)
    click(ui.picture.bar.views.buttons["plane"])
    QTest.keyClick(ui.picture.bar.axes[0], Qt.Key.Key_End)
    ui.rest()
    assert ui.plot.sketch.labels == ("x6", "x2")


def test_many_points_are_exported_as_one_fine_raster(ui, tmp_path):
    ui.page.fit.fewest.setValue(3)
    ui.page.fit.most.setValue(3)
    ui.tab.open_file(write_table(tmp_path / "many.csv", 20_000, 2), ask=False)
    ui.rest()
    canvas = pictures.Canvas(QSizeF(600, 400), 288)
    recording = pictures.capture(ui.plot, canvas)
    (raster,) = [mark.content for mark in replayed(recording) if isinstance(mark.content, Raster)]
    assert raster.image.width() > 1500
    pictures.write(recording, canvas, tmp_path / "many.svg")
    assert (tmp_path / "many.svg").stat().st_size < 1_000_000


def test_a_project_reopens_to_the_same_picture_without_its_table(ui, choose_file, tmp_path):
    table = write_table(tmp_path / "three.csv", 300, 3)
    ui.tab.open_file(table, ask=False)
    ui.rest()
    viewport = ui.plot.viewport()
    QTest.mousePress(viewport, LEFT, pos=QPoint(30, 30))
    QTest.mouseMove(viewport, QPoint(90, 50))
    QTest.mouseRelease(viewport, LEFT, pos=QPoint(90, 50))
    assert (ui.plot.choice.azimuth, ui.plot.choice.elevation) == (5, 32)
    ui.rest()
    centre = ui.plot.sketch.grips.centres[0]
    drag(ui.plot, centre, centre + 0.3)
    ui.rest()
    click(ui.picture.lock)
    ui.rest()
    click(ui.picture.player.back)
    before, fit = look(ui), ui.tab.workspace.document.fit

    project = choose_file(tmp_path / "work.emproject")
    ui.window.documents.save()
    ui.rest()
    table.unlink()
    ui.page.open_example("Collapse")
    assert look(ui) != before
    ui.window.documents.open(project)
    assert look(ui) == before
    assert np.array_equal(ui.window.session.mixture.mixture.means, fit.mixture.means)
    assert not ui.window.documents.modified and not ui.tab.undo.isEnabled()


def test_the_report_has_figures_tables_and_the_settings(ui):
    blocks = ui.tab.report()
    (methods,) = [block.text for block in blocks if isinstance(block, Methods)]
    assert all(
        words in methods for words in ("400 rows", "1 to 5 components", "seed 0", "bootstrap")
    )
    figures = [block.figure for block in blocks if isinstance(block, Picture)]
    assert [len(record(figure, QSizeF(650, 280), 3).marks) > 30 for figure in figures] == [True] * 2
    clusters = next(block for block in blocks if isinstance(block, Grid))
    assert sum(int(row[1]) for row in clusters.rows) == 400


def test_the_starts_page_is_built_when_first_seen(ui):
    assert ui.tab.starts is None and ui.tab.state().starts is None
    QTest.mouseClick(ui.tab.pages, LEFT, pos=ui.tab.pages.tabRect(2).center())
    assert ui.tab.starts.isVisible() and not ui.tab.save.isVisible()
    assert ui.tab.state().starts is not None


def test_each_entry_of_the_show_menu_changes_the_picture(ui):
    for layer in ("contours", "true_means", "known_labels"):
        before = look(ui)
        ui.picture.bar.switches[layer].trigger()
        assert look(ui) != before and getattr(ui.tab.state().viewing.layers, layer)
    ui.picture.bar.switches["log_axes"].trigger()
    assert ui.plot.display.cloud.log_axes
