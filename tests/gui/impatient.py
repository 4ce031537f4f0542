"""A seeded user who pokes at everything and never waits. The tests and the benchmark share it."""

import multiprocessing
import random
import threading
import time

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QSizeF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QGraphicsView,
    QLineEdit,
    QMenu,
    QSlider,
    QTabBar,
    QWidget,
)

import resources
from gui import dialogs
from gui.export.pictures import Canvas
from gui.pages import TITLES
from tests.gui.disk import Witness

CONTROLS = (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QSlider,
    QTabBar,
    QGraphicsView,
)
TYPED = ("", "0", "1", "7", "40", "1/2", "0.3", "-1", "p", "1-p", "(", "9^9^9^9", "<b>", "1e308")
LEFT = Qt.MouseButton.LeftButton


def write_table(path, rows, columns, seed=0):
    """Three well separated groups."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns)) + 7 * rng.integers(3, size=(rows, 1))
    header = ",".join(f"x{index + 1}" for index in range(columns))
    np.savetxt(path, values, "%.4f", ",", header=header, comments="")
    return path


def pump(seconds):
    """Run the event loop; unlike QTest.qWait, this lets the workers have the interpreter."""
    end = time.monotonic() + seconds
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if time.monotonic() >= end:
            return
        time.sleep(0.001)


def wait_for(condition, patience=120):
    """The seconds until `condition` holds, with the event loop running."""
    began = time.perf_counter()
    while not condition():
        assert time.perf_counter() - began < patience, "the window is stuck"
        pump(0.001)
    return time.perf_counter() - began


class ImpatientUser:
    def __init__(self, window, folder, seed, patch):
        self.window, self.folder, self.rng = window, folder, random.Random(seed)
        (folder / "broken.emproject").write_bytes(b"PK nonsense")
        self.tables = [write_table(folder / f"{d}.csv", 300 * d, d) for d in (1, 2, 3, 5)]
        self.projects = [folder / f"{name}.emproject" for name in ("work", "trial 1.5", "other")]
        models = sorted((resources.FOLDER / "models").glob("*.toml"))
        self.files = [*self.rng.sample(models, 6), *self.tables, folder / "broken.emproject"]
        self.witness = Witness(window, folder)
        self._answer = None
        patch(dialogs, "ask_unsaved", self._answer_for_unsaved_work)
        patch(dialogs, "ask_replace", lambda *_: self.rng.random() < 0.5)
        patch(dialogs, "ask_open", lambda *_: self.rng.choice(self.files))
        patch(
            dialogs,
            "ask_open_several",
            lambda *_: self.rng.sample(self.tables, 2)[self.rng.randrange(2) :],
        )
        patch(dialogs, "ask_save", self._name_a_file)

    def act(self):
        window, rng = self.window, self.rng
        actions = {
            self._poke: 60,
            self._switch_tab: 10,
            lambda: window.documents.open(rng.choice(self.files), ask=rng.random() < 0.3): 4,
            window.undo_group.undo: 6,
            window.undo_group.redo: 3,
            window.session.runner.cancel_visible: 4,
            lambda: window.documents.open(rng.choice(self.projects)): 2,
            window.documents.save: 3,
            window.documents.save_as: 1.5,
            window.documents.new: 0.3,
            self._quit: 1,
            self._export: 1,
            self._export_results: 1.5,
            self._kill_a_child: 0.5,
        }
        rng.choices(list(actions), list(actions.values()))[0]()
        pump(rng.choice((0, 0, 0.005, 0.02, 0.1)))
        self._start_again_if_closed()
        self.witness.check()

    def _answer_for_unsaved_work(self, parent):
        self._answer = self.rng.choice(("save", "discard", "discard", "cancel"))
        return self._answer

    def _quit(self):
        documents, self._answer = self.window.documents, None
        unanswered = documents.modified and not documents.restoring
        unfinished = bool(self.window.session.writer.unfinished)
        if self.window.close():
            assert not unfinished, "an export was dropped"
            assert self._answer == "discard" or not unanswered, "unsaved work was dropped"

    def _start_again_if_closed(self):
        if not self.window.isVisible():
            wait_for(self.window.settled)
            self.witness.check_tidy()
            self.window.show()

    def close_dialogs(self):
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()

    def _switch_tab(self):
        if self.window.header.isEnabled():
            self.window.show_tab(self.rng.choice(list(TITLES)))

    def _name_a_file(self, parent, title, name, kinds):
        ending, table = (
            self.rng.choice(list(kinds.values())).split()[0],
            self.window.session.mixture,
        )
        if ending == ".emproject":
            # Typing a name takes a moment, in which a table that was just opened arrives.
            workspace, end = self.window.pages.tabs["clustering"].workspace, time.monotonic() + 2
            wait_for(lambda: not workspace.busy or time.monotonic() > end)
            return self.witness.named(self.rng.choice(self.projects))
        source = table and self.folder / table.title
        if ending == ".csv" and source in self.tables and self.rng.random() < 0.5:
            return source  # A slip, which the witness does not allow.
        return self.witness.named(self.folder / f"work{ending}")

    def _poke(self):
        dialogs_open = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        area = dialogs_open[-1] if dialogs_open else self.window.centralWidget()
        usable = [
            widget
            for widget in area.findChildren(QWidget)
            if isinstance(widget, CONTROLS) and widget.isVisible() and widget.isEnabled()
        ]
        if usable:
            self._use(self.rng.choice(usable))
        if isinstance(menu := QApplication.activePopupWidget(), QMenu):
            entries = [entry for entry in menu.actions() if entry.isEnabled()]
            menu.close()
            if entries:
                self.rng.choice(entries).trigger()

    def _use(self, widget):
        rng = self.rng
        if isinstance(widget, QLineEdit):
            widget.selectAll()
            QTest.keyClicks(widget, rng.choice(TYPED))
            QTest.keyClick(widget, Qt.Key.Key_Tab)
        elif isinstance(widget, QComboBox | QAbstractSpinBox | QSlider):
            keys = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_PageUp)
            QTest.keyClick(widget, rng.choice(keys))
        elif isinstance(widget, QGraphicsView):
            surface = widget.viewport()
            QTest.mousePress(surface, LEFT, pos=self._somewhere(surface))
            for _ in range(rng.randrange(3)):
                pump(0.012)
                QTest.mouseMove(surface, self._somewhere(surface))
            QTest.mouseRelease(surface, LEFT, pos=self._somewhere(surface))
        elif isinstance(widget, QTabBar):
            QTest.mouseClick(widget, LEFT, pos=self._somewhere(widget))
        elif getattr(widget, "menu", lambda: None)():
            widget.menu().popup(QPoint())
        else:
            widget.click()

    def _somewhere(self, widget):
        return QPoint(*(self.rng.randrange(max(side, 1)) for side in widget.size().toTuple()))

    def _export(self):
        if self.window.documents.restoring:
            return
        exporter = self.window.exporter
        figure = self.rng.choice([*self.window.pages.tab.figures(), exporter.tab_figure()])
        path = self.folder / f"picture{self.rng.choice(('.png', '.svg', '.pdf'))}"
        exporter.save(
            figure, Canvas(QSizeF(500, 350), 96, on_white=False), self.witness.named(path)
        )

    def _export_results(self):
        actions = [each for each in self.window.pages.tab.export_actions() if each.isEnabled()]
        if actions and not self.window.documents.restoring:
            self.rng.choice(actions).trigger()

    def _kill_a_child(self):
        if children := sorted(multiprocessing.active_children(), key=lambda child: child.pid):
            self.rng.choice(children).kill()

    def calm_down(self):
        """Leave the window as a user would who then waits; raise if it shows anything stale."""
        window, session = self.window, self.window.session
        self.close_dialogs()
        wait_for(lambda: not window.documents.busy)
        self._start_again_if_closed()
        for name in TITLES:
            window.show_tab(name)
            wait_for(lambda name=name: window.settled([name]))
            assert window.pages.tab.is_current
        pump(0.05)
        assert not window.status.bar.isVisible()
        assert window.pages.isEnabled()
        # The copy of unsaved work starts on a timer, and may be under way.
        wait_for(lambda: all(thread.name != "job" for thread in threading.enumerate()), 20)
        self.witness.check_tidy()
        if session.derivation:
            names = tuple(parameter.name.strip() for parameter in session.model.spec.parameters)
            assert session.derivation.parameters == names
        document = window.pages.tabs["clustering"].state().document
        if document and document.tally:
            assert np.array_equal(session.mixture.mixture.means, document.fit.mixture.means)
