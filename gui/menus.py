"""Menus and shortcuts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QSettings
from PySide6.QtGui import QAction, QActionGroup, QKeySequence, QUndoGroup
from PySide6.QtWidgets import QMainWindow, QMenu, QMessageBox

import engine
from gui.documents import Documents
from gui.export.exporter import Exporter
from gui.manual import Manual
from gui.pages import SMALLEST_LAYOUT, TITLES, Pages
from gui.recent import recent
from gui.session import Session
from gui.theme import appearance

Key = QKeySequence.StandardKey
ZOOMS = (0.85, 1.0, 1.15, 1.3, 1.5, 1.75, 2.0)
THEMES = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}
ABOUT = (
    f"EM Workbench {engine.__version__}\n\nFinds the groups in a table, and derives, proves and "
    "runs the EM algorithm of a model. It never uses the network."
)


@dataclass
class Menus:
    window: QMainWindow
    session: Session
    pages: Pages
    documents: Documents
    exporter: Exporter
    show_start: Callable[[], object]
    # These are disabled while a project is being opened.
    needing_a_project: list[QAction] = field(default_factory=list)

    def build(self, history: QUndoGroup) -> None:
        bar = self.window.menuBar()
        self._fill_file(bar.addMenu("&File"))
        self._fill_edit(bar.addMenu("&Edit"), history)
        self._fill_view(bar.addMenu("&View"))
        self._fill_help(bar.addMenu("&Help"))

    def _fill_file(self, menu: QMenu) -> None:
        documents, exporter = self.documents, self.exporter
        _add(menu, "&New project", documents.new, Key.New)
        _add(menu, "&Open…", documents.choose, Key.Open)
        last = menu.addMenu("Open &recent")
        last.aboutToShow.connect(lambda: self._list_recent(last))
        menu.addSeparator()
        _add(menu, "&Save project", documents.save, Key.Save)
        _add(menu, "Save project &as…", documents.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        self.needing_a_project += [
            _add(menu, "Save &picture…", exporter.offer, "Ctrl+E"),
            _add(menu, "Save PDF repor&t…", exporter.ask_report, "Ctrl+P"),
            (results := menu.addMenu("&Export")).menuAction(),
        ]
        results.aboutToShow.connect(lambda: self._list_exports(results))
        menu.addSeparator()
        leave = _add(menu, "&Quit", self.window.close, Key.Quit, "Ctrl+Q")
        leave.setMenuRole(QAction.MenuRole.QuitRole)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in recent():
            _add(menu, str(path).replace("&", "&&"), partial(self.documents.open, path))
        if menu.isEmpty():
            menu.addAction("Nothing yet").setEnabled(False)

    def _list_exports(self, menu: QMenu) -> None:
        menu.clear()
        for name, title in TITLES.items():
            if (tab := self.pages.tabs.get(name)) and (actions := tab.export_actions()):
                menu.addSection(title)
                menu.addActions(actions)

    def _fill_edit(self, menu: QMenu, history: QUndoGroup) -> None:
        undo = history.createUndoAction(menu, "&Undo")
        redo = history.createRedoAction(menu, "&Redo")
        undo.setShortcuts(Key.Undo)
        redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menu.addActions([undo, redo])
        menu.addSeparator()
        self.needing_a_project.append(
            _add(menu, "&Copy picture of this tab", self.exporter.copy_tab, "Ctrl+Shift+C")
        )
        _add(menu, "&Paste table", self.documents.paste, Key.Paste)
        menu.addSeparator()
        _add(menu, "Cancel running &work", self.session.runner.cancel_visible, "Esc")

    def _fill_view(self, menu: QMenu) -> None:
        self.needing_a_project.append(_add(menu, "Start &page", self.show_start, "Ctrl+Shift+H"))
        self.needing_a_project += [
            _add(menu, f"&{title}", partial(self.pages.show_tab, name), f"Ctrl+{number}")
            for number, (name, title) in enumerate(TITLES.items(), 1)
        ]
        menu.addSeparator()
        _add(menu, "&Larger text", partial(self._zoom, 1), Key.ZoomIn, "Ctrl+=")
        _add(menu, "&Smaller text", partial(self._zoom, -1), Key.ZoomOut)
        _add(menu, "&Normal text size", partial(_choose_appearance, zoom=1.0), "Ctrl+0")
        themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
        for choice, text in THEMES.items():
            action = _add(themes, text, partial(_choose_appearance, choice))
            action.setCheckable(True)
            action.setChecked(choice == appearance().choice)
            group.addAction(action)
        _add(menu, "&Full screen", self._toggle_full_screen, Key.FullScreen, "F11")

    def _zoom(self, direction: int) -> None:
        nearest = min(range(len(ZOOMS)), key=lambda index: abs(ZOOMS[index] - appearance().zoom))
        zoom = ZOOMS[min(max(nearest + direction, 0), len(ZOOMS) - 1)]
        room = self.window.screen().availableSize()
        if direction > 0 and zoom > 1 and room.expandedTo(SMALLEST_LAYOUT * zoom) != room:
            self.session.announced.emit("Larger text would not fit on this screen.")
        else:
            _choose_appearance(zoom=zoom)

    def _toggle_full_screen(self) -> None:
        window = self.window
        window.showNormal() if window.isFullScreen() else window.showFullScreen()

    def _fill_help(self, menu: QMenu) -> None:
        def show(page: str) -> None:
            (self.window.findChild(Manual) or Manual(self.window)).open_page(page)

        def show_this() -> None:
            show(self.pages.name if self.pages.isVisible() else "index")

        _add(menu, "Help for this &tab", show_this, Key.HelpContents, "F1")
        _add(menu, "&Manual", lambda: show("index"))
        _add(menu, "&About", lambda: QMessageBox.about(self.window, "About EM Workbench", ABOUT))


def _add(menu: QMenu, text: str, act: Callable[[], object], *keys: str | Key) -> QAction:
    action = menu.addAction(text)
    bindings = [
        [QKeySequence(k)] if isinstance(k, str) else QKeySequence.keyBindings(k) for k in keys
    ]
    # A sequence bound twice would count as ambiguous and never fire.
    action.setShortcuts(list({key.toString(): key for found in bindings for key in found}.values()))
    action.triggered.connect(lambda: act())
    return action


def _choose_appearance(choice: str | None = None, zoom: float | None = None) -> None:
    appearance().choose(choice or appearance().choice, zoom)
    QSettings().setValue("theme", appearance().choice)
    QSettings().setValue("zoom", appearance().zoom)
