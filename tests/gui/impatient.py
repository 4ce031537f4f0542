"""A seeded user who pokes at everything and never waits. The tests and the benchmark share it."""

import multiprocessing
import random
import threading
import time

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QSizeF, Qt
from PySide6.QtGui import QAction, QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QGraphicsView,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QWidget,
)

import resources
from gui import dialogs
from gui.export.pictures import Canvas
from gui.pages import TITLES
from tests.gui.clustering.hand import submenu
from tests.gui.disk import Witness

CONTROLS = (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QSlider,
    QTabBar,
)
TYPED = (
    "", "0", "1", "7", "40", "1/2", "0.3", "-1", "p", "1-p", "(", "9^9^9^9", "<b>", "1e308",
    "A & B", "Group 1", "[0.5, 0.5]", "Normal(0, 1)", "Poisson(x1)", "Categorical(w)",
)  # fmt: skip
PASTED = ("", "a\tb\n1\t2\n", "x\n" + "\n".join(f"{i % 2 * 9 + i / 40}" for i in range(60)))
# Even a user who has decided to wait presses Cancel after this long.
PATIENT_SECONDS = 3
MENU_ENTRIES = (
    "Start page", "Save picture…", "Save PDF report…", "Copy picture of this tab", "Light", "Dark",
    "Larger text", "Normal text size", "Help for this tab",
)  # fmt: skip
LEFT = Qt.MouseButton.LeftButton


def write_table(path, rows, columns, seed=0):
    """Three well separated groups."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns)) + 7 * rng.integers(3, size=(rows, 1))
    header = ",".join(f"x{index + 1}" for index in range(columns))
    np.savetxt(path, values, "%.4f", ",", header=header, comments="")
    return path


def write_other_tables(folder):
    """Two groups as titres, as counts and as answers, and a table with a faulty cell."""
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=200)
    titres = np.exp(rng.normal(3 * group - 2, 0.6))
    answers = {f"Q{i}": np.where(rng.random(200) < 0.15 + 0.7 * group, "yes", "no") for i in "1234"}
    tables = {
        "titres": {"titre": np.where(titres < 0.1, "<0.1", titres.round(3).astype(str))},
        "counts": {"eggs": rng.poisson(1 + 9 * group), "mass": rng.normal(5 * group).round(2)},
        "answers": answers | {"age": rng.normal(40 + 9 * group, 5).round()},
        "faulty": {"x1": [*titres[1:].round(3), "lost"], "site": np.where(group, "N", "S")},
    }
    for name, columns in tables.items():
        rows = [columns, *zip(*columns.values(), strict=True)]
        (folder / f"{name}.csv").write_text("".join(f"{','.join(map(str, r))}\n" for r in rows))
    return [folder / f"{name}.csv" for name in tables]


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
        self.tables += write_other_tables(folder)
        self.projects = [folder / f"{name}.emproject" for name in ("work", "trial 1.5", "other")]
        models = sorted((resources.FOLDER / "models").glob("*.toml"))
        self.files = [*self.rng.sample(models, 12), *self.tables, folder / "broken.emproject"]
        self.witness = Witness(window, folder)
        self._answer = None
        patch(dialogs, "ask_unsaved", self._answer_for_unsaved_work)
        patch(dialogs, "ask_replace", lambda *_: self.rng.random() < 0.5)
        patch(dialogs, "ask_open", lambda *_: self.rng.choice(self.files))
        patch(dialogs, "ask_open_several", lambda *_: self._some_tables())
        patch(dialogs, "open_outside", lambda path: None)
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
            self._edit_a_group: 3,
            self._use_a_menu: 4,
            self._paste: 0.3,
            lambda: window.documents.open_all(self._some_tables()): 1,
            self._ask_for_a_template: 1,
            self._ask_how_sure: 2,
            self._confirm: 6,
            self.close_dialogs: 1,
        }
        rng.choices(list(actions), list(actions.values()))[0]()
        pump(rng.choice((0, 0, 0.005, 0.02, 0.1)))
        self._start_again_if_closed()
        self.witness.check()

    def _some_tables(self):
        return self.rng.sample(self.tables, self.rng.choice((1, 1, 2, 3)))

    def _paste(self):
        QApplication.clipboard().setText(self.rng.choice(PASTED))
        self.window.documents.paste()

    def _use_a_menu(self):
        entries = [
            entry
            for entry in self.window.menuBar().findChildren(QAction)
            if entry.text().replace("&", "") in MENU_ENTRIES and entry.isEnabled()
        ]
        if not QApplication.activeModalWidget():
            self.rng.choice(entries).trigger()

    def _edit_a_group(self):
        page = self.window.pages.tabs["clustering"].page
        if page.isVisible() and page.isEnabled() and not QApplication.activeModalWidget():
            page.group_menu.popup(QPoint())
            self._choose_from_menu()

    def _choose_from_menu(self):
        if not isinstance(menu := QApplication.activePopupWidget(), QMenu):
            return
        entries = menu.actions()
        while entries := [entry for entry in entries if entry.isEnabled()]:
            entry = self.rng.choice(entries)
            if not (below := submenu(menu, entry)):
                menu.close()
                entry.trigger()
                return
            entries = below.actions()
        menu.close()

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

    def _wait(self, *tabs):
        def settled():
            if time.monotonic() > end:
                self.window.session.runner.cancel_visible()
            return self.window.settled(tabs)

        end = time.monotonic() + PATIENT_SECONDS
        wait_for(settled)

    def _start_again_if_closed(self):
        if not self.window.isVisible():
            self._wait()
            self.witness.check_tidy()
            self.window.show()

    def close_dialogs(self):
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()

    def start_afresh(self):
        QApplication.clipboard().clear()
        while self.window.documents.modified or self.window.documents.path:
            self.window.documents.new()
            self._wait()
        self.window.documents.new()
        self._wait()

    def _switch_tab(self):
        if self.window.header.isEnabled():
            self.window.show_tab(self.rng.choice(list(TITLES)))
            for pages in self.window.pages.tab.findChildren(QTabBar):
                if pages.isVisible() and self.rng.random() < 0.5:
                    pages.setCurrentIndex(self.rng.randrange(pages.count()))

    def _ask_how_sure(self):
        tab = self.window.pages.tabs["clustering"]
        if tab.isEnabled() and not QApplication.activeModalWidget():
            self.window.show_tab("clustering")
            tab.turn_to("inference")
            self.rng.choice(list(tab.inference.topics.buttons.values())).click()
            pump(0.2)

    def _ask_for_a_template(self):
        if not QApplication.activeModalWidget():
            self.window.documents.offer_templates(from_file=self.rng.random() < 0.3)
            self._confirm(patience=self.rng.choice((0, 0.5)))

    def _confirm(self, patience=0.0):
        """Press Enter in a dialog, where a hand that pokes at random would seldom get further."""
        pump(patience)
        if dialog := QApplication.activeModalWidget():
            QTest.keyClick(dialog, Qt.Key.Key_Return)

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
        beside = self.rng.choice([*dialogs_open, *[self.window.centralWidget()] * 9])
        area = QApplication.activeModalWidget() or beside
        usable = [
            widget
            for widget in area.findChildren(QWidget)
            if isinstance(widget, CONTROLS) and widget.isVisible() and widget.isEnabled()
        ]
        if usable:
            self._use(self.rng.choice(usable))
        self._choose_from_menu()

    def _use(self, widget):
        rng = self.rng
        if isinstance(widget, QLineEdit | QPlainTextEdit):
            widget.selectAll()
            QTest.keyClicks(widget, rng.choice(TYPED))
            QTest.keyClick(widget, Qt.Key.Key_Tab)
        elif isinstance(widget, QComboBox | QAbstractSpinBox | QSlider):
            keys = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_PageUp)
            QTest.keyClick(widget, rng.choice(keys))
        elif isinstance(widget, QAbstractScrollArea) and rng.random() < 0.2:
            place = self._somewhere(widget.viewport())
            event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, place)
            QApplication.sendEvent(widget.viewport(), event)
        elif isinstance(widget, QAbstractScrollArea) and rng.random() < 0.2:
            QTest.mouseDClick(widget.viewport(), LEFT, pos=self._somewhere(widget.viewport()))
        elif isinstance(widget, QAbstractScrollArea):
            bar = widget.verticalScrollBar()
            if not isinstance(widget, QGraphicsView):
                bar.setValue(rng.randint(0, bar.maximum()))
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
        self._wait()
        self.close_dialogs()
        self._start_again_if_closed()
        for name in TITLES:
            window.show_tab(name)
            self._wait(name)
            assert window.pages.tab.is_current
        pump(0.05)
        assert not window.status.bar.isVisible()
        assert window.pages.isEnabled()
        # The copy of unsaved work starts on a timer, and may be under way.
        wait_for(lambda: all(thread.name != "job" for thread in threading.enumerate()), 20)
        self.witness.check_tidy()
        if session.derivation:
            names = {parameter.name.strip() for parameter in session.model.spec.parameters}
            assert {name.partition("[")[0] for name in session.derivation.parameters} == names
        document = window.pages.tabs["clustering"].state().document
        if document and document.tally:
            assert np.array_equal(session.mixture.mixture.means, document.fit.mixture.means)
