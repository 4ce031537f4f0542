"""The first minutes."""

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

import resources
from engine.data.examples import EXAMPLES
from gui import welcome
from tests.gui.clustering.hand import choose
from tests.gui.impatient import pump, write_table

pytestmark = pytest.mark.slow
LEFT = Qt.MouseButton.LeftButton


def test_every_example_exists():
    assert welcome.TABLES.keys() <= EXAMPLES.keys()
    assert all((resources.FOLDER / "models" / f"{name}.toml").exists() for name in welcome.MODELS)


def test_the_window_first_opens_on_the_two_ways_in_and_then_where_it_was(open_window, qtbot):
    for last in ("start", "derivation"):
        window = open_window("derivation")
        window.restore_layout()
        assert window.place == "start"
        if last == "derivation":
            tabs = window.header.tabs
            qtbot.mouseClick(tabs, LEFT, pos=tabs.tabRect(0).center())
        window.close()
    window = open_window("derivation")
    window.show_start()
    window.restore_layout()
    assert window.place == "derivation"


def test_an_example_and_recent_work_open_with_one_click(open_window, settle, choose_file, tmp_path):
    window = open_window("derivation")
    window.header.start.click()
    choose(window.welcome, "Blood groups")
    settle(window)
    assert (window.place, window.session.model.title) == ("derivation", "ABO blood groups")
    path = choose_file(tmp_path / "blood.emproject")
    window.documents.save()
    window.documents.new()
    settle(window)
    window.header.start.click()
    pump(0)
    choose(window.welcome, "blood.emproject")
    settle(window)
    assert (window.place, window.documents.path) == ("derivation", path)


def test_dropped_tables_arrive_together(open_window, settle, tmp_path, monkeypatch):
    def drop(*paths):
        dropped = QMimeData()
        dropped.setUrls([QUrl.fromLocalFile(path) for path in paths])
        copy, plain = Qt.DropAction.CopyAction, Qt.KeyboardModifier.NoModifier
        window.dropEvent(QDropEvent(QPointF(), copy, dropped, LEFT, plain))

    window, given = open_window("clustering"), []
    monkeypatch.setattr(window.pages.tab, "open_files", given.append)
    tables = [write_table(tmp_path / f"{name}.csv", 30, 2) for name in "ab"]
    window.show_start()
    drop(*tables)
    settle(window)
    assert (window.place, given) == ("clustering", [tables])
    drop(*tables, tmp_path / "c.toml")
    assert "Only tables" in window.banner.notice.text() and len(given) == 1
