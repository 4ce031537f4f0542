"""Menus and shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSettings, QSize
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox

import engine
from gui import documents
from gui.manual import Manual
from gui.pages import TITLES
from gui.theme import appearance

if TYPE_CHECKING:
    from gui.window import Window

Key = QKeySequence.StandardKey
ZOOMS = (0.85, 1.0, 1.15, 1.3, 1.5, 1.75, 2.0)
SMALLEST_LAYOUT = QSize(1000, 540)
THEMES = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}


def build_menus(window: "Window") -> None:
    bar = window.menuBar()
    _fill_file(bar.addMenu("&File"), window)
    _fill_edit(bar.addMenu("&Edit"), window)
    _fill_view(bar.addMenu("&View"), window)
    _fill_help(bar.addMenu("&Help"), window)


def _add(menu: QMenu, text: str, act: Callable[[], object], *keys: str | Key) -> QAction:
    action = menu.addAction(text)
    bindings = [
        [QKeySequence(k)] if isinstance(k, str) else QKeySequence.keyBindings(k) for k in keys
    ]
    # A sequence bound twice would count as ambiguous and never fire.
    action.setShortcuts(list({key.toString(): key for found in bindings for key in found}.values()))
    action.triggered.connect(lambda: act())
    return action


def _fill_file(menu: QMenu, window: "Window") -> None:
    files, exporter = window.documents, window.exporter
    _add(menu, "&Open…", files.choose, Key.Open)
    recent = menu.addMenu("Open &recent")
    recent.aboutToShow.connect(lambda: _list_recent(recent, window))
    menu.addSeparator()
    _add(menu, "&Save project", files.save, Key.Save)
    _add(menu, "Save project &as…", files.save_as, "Ctrl+Shift+S")
    menu.addSeparator()
    _add(menu, "Save &picture…", exporter.offer, "Ctrl+E")
    _add(menu, "Save PDF repor&t…", exporter.ask_report, "Ctrl+P")
    results = menu.addMenu("&Export")
    results.aboutToShow.connect(lambda: _list_exports(results, window))
    menu.addSeparator()
    _add(menu, "&Quit", window.close, Key.Quit, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)


def _list_recent(menu: QMenu, window: "Window") -> None:
    menu.clear()
    for path in documents.recent():
        _add(menu, str(path).replace("&", "&&"), partial(window.documents.open, path))
    if menu.isEmpty():
        menu.addAction("Nothing yet").setEnabled(False)


def _list_exports(menu: QMenu, window: "Window") -> None:
    menu.clear()
    for name, title in TITLES.items():
        if (tab := window.pages.tabs.get(name)) and (actions := tab.export_actions()):
            menu.addSection(title)
            menu.addActions(actions)


def _fill_edit(menu: QMenu, window: "Window") -> None:
    undo = window.undo_group.createUndoAction(menu, "&Undo")
    redo = window.undo_group.createRedoAction(menu, "&Redo")
    undo.setShortcuts(Key.Undo)
    redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
    menu.addActions([undo, redo])
    menu.addSeparator()
    _add(menu, "&Copy picture of this tab", window.exporter.copy_tab, "Ctrl+Shift+C")
    _add(menu, "&Paste table", lambda: _paste(window), Key.Paste)
    menu.addSeparator()
    _add(menu, "Cancel running &work", window.session.runner.cancel_visible, "Esc")


def _paste(window: "Window") -> None:
    tabs, text = window.pages.tabs, QApplication.clipboard().text()
    window.show_tab("clustering")
    window.when(lambda: "clustering" in tabs, lambda: tabs["clustering"].paste(text))


def _fill_view(menu: QMenu, window: "Window") -> None:
    for number, (name, title) in enumerate(TITLES.items(), 1):
        _add(menu, f"&{title}", partial(window.show_tab, name), f"Ctrl+{number}")
    menu.addSeparator()
    _add(menu, "&Larger text", partial(_zoom, window, 1), Key.ZoomIn, "Ctrl+=")
    _add(menu, "&Smaller text", partial(_zoom, window, -1), Key.ZoomOut)
    _add(menu, "&Normal text size", lambda: _choose_appearance(appearance().choice, 1.0), "Ctrl+0")
    themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
    for choice, text in THEMES.items():
        action = _add(themes, text, partial(_choose_appearance, choice))
        action.setCheckable(True)
        action.setChecked(choice == appearance().choice)
        group.addAction(action)
    _add(menu, "&Full screen", lambda: _toggle_full_screen(window), Key.FullScreen, "F11")


def _zoom(window: "Window", direction: int) -> None:
    nearest = min(range(len(ZOOMS)), key=lambda index: abs(ZOOMS[index] - appearance().zoom))
    zoom = ZOOMS[min(max(nearest + direction, 0), len(ZOOMS) - 1)]
    room = window.screen().availableSize()
    if direction > 0 and zoom > 1 and room.expandedTo(SMALLEST_LAYOUT * zoom) != room:
        window.session.announced.emit("Larger text would not fit on this screen.")
    else:
        _choose_appearance(appearance().choice, zoom)


def _choose_appearance(choice: str, zoom: float | None = None) -> None:
    appearance().choose(choice, zoom)
    QSettings().setValue("theme", choice)
    QSettings().setValue("zoom", appearance().zoom)


def _toggle_full_screen(window: "Window") -> None:
    window.showNormal() if window.isFullScreen() else window.showFullScreen()


def _fill_help(menu: QMenu, window: "Window") -> None:
    def open_manual(page: str) -> None:
        manual = window.findChild(Manual) or Manual(window)
        manual.open_page(page)

    about = (
        f"EM Workbench {engine.__version__}\n\nDerives, proves and runs the EM algorithm of a "
        "model, and clusters tables with Gaussian mixtures. It never uses the network."
    )
    _add(menu, "Help for this &tab", lambda: open_manual(window.pages.name), Key.HelpContents, "F1")
    _add(menu, "&Manual", lambda: open_manual("index"))
    _add(menu, "&About", lambda: QMessageBox.about(window, "About EM Workbench", about))
