"""The main window: header, tabs, messages and status."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer, QUrl
from PySide6.QtGui import (
    QCloseEvent,
    QDesktopServices,
    QDragEnterEvent,
    QDropEvent,
    QIcon,
    QUndoGroup,
)
from PySide6.QtWidgets import QMainWindow

import resources
from engine.errors import InputError
from gui import places
from gui.documents import Documents
from gui.export.exporter import Exporter
from gui.export.request import ExportRequest
from gui.header import Header
from gui.jobs import describe
from gui.menus import build_menus
from gui.pages import TITLES, Pages
from gui.session import Session
from gui.status import Banner, StatusBar
from gui.theme import appearance
from gui.widgets.controls import button
from gui.widgets.layout import column, panel

DEFAULT_SIZE = (1366, 768)
FRAME = QSize(20, 60)
SETTLE_MS = 10


class Window(QMainWindow):
    def __init__(self, tabs: Sequence[str] = tuple(TITLES)) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        appearance()
        self.setWindowIcon(QIcon(str(resources.FOLDER / "icon.svg")))
        self.session = Session(self)
        self.header = Header(self.session)
        self.banner = Banner()
        self.pages = Pages(self.session, tabs)
        self.status = StatusBar(self.session.runner)
        self.undo_group = QUndoGroup(self)
        self.documents = Documents(self)
        self.exporter = Exporter(self)
        body = column(self.header, self.banner.widget, (self.pages, 1), spacing=0)
        self.setCentralWidget(panel(body))
        self.setStatusBar(self.status)
        self.resize(*DEFAULT_SIZE)
        build_menus(self)

        self.header.tabs.currentChanged.connect(self.pages.setCurrentIndex)
        self.pages.currentChanged.connect(self._follow_tab)
        self.pages.added.connect(self._adopt)
        self.session.announced.connect(self.status.say)
        self.session.runner.failed.connect(self.show_error)

    def show_tab(self, name: str) -> None:
        self.header.tabs.setCurrentIndex(list(TITLES).index(name))

    def show_error(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            self.banner.show(describe(error), "error")
        else:
            log = QUrl.fromLocalFile(places.log_file())
            open_log = button("Show the log", lambda: QDesktopServices.openUrl(log))
            self.banner.show(f"{describe(error)} You can keep working.", "error", open_log)

    def when(self, condition: Callable[[], bool], action: Callable[[], object]) -> None:
        """Do `action` as soon as `condition` holds, without blocking."""
        if condition():
            action()
        else:
            QTimer.singleShot(SETTLE_MS, self, lambda: self.when(condition, action))

    def settled(self, names: Sequence[str] = ()) -> bool:
        """Whether all work is over, after asking the named tabs to draw their final state."""
        runner = self.session.runner
        if self.pages.ready and runner.idle:
            for name in names:
                self.pages.tabs[name].catch_up()
                self.pages.tabs[name].finish()
        return self.pages.ready and runner.idle

    def restore_layout(self) -> None:
        settings = QSettings()
        geometry = settings.value("geometry")
        if isinstance(geometry, QByteArray):
            self.restoreGeometry(geometry)
        elif self.size().expandedTo(room := self.screen().availableSize() - FRAME) != room:
            self.resize(self.size().boundedTo(room))
            self.setWindowState(Qt.WindowState.WindowMaximized)
        if (tab := settings.value("tab")) in TITLES:
            self.show_tab(str(tab))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.documents.may_close():
            event.ignore()
            return
        QSettings().setValue("geometry", self.saveGeometry())
        QSettings().setValue("tab", self.pages.name)
        self.session.runner.cancel_all()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        dropped = next(url for url in event.mimeData().urls() if url.isLocalFile())
        self.documents.open(Path(dropped.toLocalFile()))

    def customEvent(self, event: QEvent) -> None:
        if isinstance(event, ExportRequest):
            self.exporter.offer(event.figure, event.to_clipboard)

    def _adopt(self, name: str) -> None:
        tab = self.pages.tabs[name]
        tab.edited.connect(self.documents.mark_edited)
        if tab.undo_stack:
            self.undo_group.addStack(tab.undo_stack)
        self._follow_tab()

    def _follow_tab(self) -> None:
        stack = self.pages.tab.undo_stack if self.pages.tab else None
        self.undo_group.setActiveStack(stack)  # type: ignore[arg-type]
