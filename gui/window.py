"""The main window: header, tabs, messages and status."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QIcon,
    QUndoGroup,
)
from PySide6.QtWidgets import QDialog, QMainWindow, QStackedWidget, QWidget

import resources
from engine.errors import InputError
from gui import dialogs, places
from gui.documents import Documents
from gui.export.exporter import Exporter
from gui.export.request import ExportRequest
from gui.header import Header
from gui.jobs import describe
from gui.menus import Menus
from gui.pages import TITLES, Pages
from gui.session import Session
from gui.status import StatusBar
from gui.theme import appearance
from gui.welcome import Welcome
from gui.widgets.layout import column, panel
from gui.widgets.message import Banner

DEFAULT_SIZE = (1366, 768)
START = "start"
FRAME = QSize(20, 60)


class Window(QMainWindow):
    def __init__(self, tabs: Sequence[str] = tuple(TITLES)) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        appearance().dress(self)
        self.setWindowIcon(QIcon(str(resources.FOLDER / "icon.svg")))
        self.session = Session(self)
        self.header = Header(self.session)
        self.banner = Banner()
        self.pages = Pages(self.session, tabs)
        self.status = StatusBar(self.session.runner)
        self.undo_group = QUndoGroup(self)
        self.documents = Documents(self, self.session, self.pages)
        self.exporter = Exporter(self, self.session, self.pages)
        body = column(self.header, self.documents.banners, self.banner, spacing=0)
        self._body = QStackedWidget()
        self._body.addWidget(self.pages)
        body.addWidget(self._body, 1)
        self.setCentralWidget(panel(body))
        self.setStatusBar(self.status)
        self.resize(*DEFAULT_SIZE)
        self.menus = Menus(
            self, self.session, self.pages, self.documents, self.exporter, self.show_start
        )
        self.menus.build(self.undo_group)

        self.header.tabs.currentChanged.connect(self.pages.setCurrentIndex)
        self.pages.currentChanged.connect(self.header.tabs.setCurrentIndex)
        self.pages.currentChanged.connect(self._follow_tab)
        self.documents.locked.connect(self._lock)
        self.documents.opened.connect(self.banner.clear)
        self.header.tabs.tabBarClicked.connect(lambda: self._turn_to(self.pages))
        self.pages.turned.connect(lambda: self._turn_to(self.pages))
        self.pages.currentChanged.connect(self.pages.turned)
        self.header.start.clicked.connect(self.show_start)
        self.pages.added.connect(self._adopt)
        self.session.template_asked.connect(self.documents.offer_templates)
        self.session.report_asked.connect(self.exporter.ask_report)
        self.session.announced.connect(self.status.say)
        self.session.held_up.connect(self.status.explain_wait)
        self.session.runner.failed.connect(self.show_error)

    def show_tab(self, name: str) -> None:
        self.pages.show_tab(name)

    @cached_property
    def welcome(self) -> Welcome:
        page = Welcome(self.documents)
        self._body.addWidget(page)
        return page

    @property
    def place(self) -> str:
        """The tab on show, or the start page."""
        return self.pages.name if self._body.currentWidget() is self.pages else START

    def show_start(self) -> None:
        self._turn_to(self.welcome)

    def show_error(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            self.banner.show_error(error)
        else:
            log = {"Show the log": lambda: dialogs.open_outside(places.log_file())}
            self.banner.say(f"{describe(error)} You can keep working.", "error", log)

    def settled(self, names: Sequence[str] = ()) -> bool:
        """Whether all work is over, after asking the named tabs to draw their final state."""
        busy = self.documents.busy or self.session.writer.unfinished
        return not busy and self.pages.settled(names)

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
        else:
            self.show_start()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()  # Also if the question fails: closing must never lose work.
        if not self.documents.may_close():
            return
        event.accept()
        QSettings().setValue("geometry", self.saveGeometry())
        QSettings().setValue("tab", self.place)
        self.session.runner.cancel_all()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.documents.open_all([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def customEvent(self, event: QEvent) -> None:
        if isinstance(event, ExportRequest):
            self.exporter.offer(event.figure, event.to_clipboard)

    def _adopt(self, name: str) -> None:
        tab = self.pages.tabs[name]
        tab.edited.connect(self.documents.mark_edited)
        if tab.undo_stack:
            self.undo_group.addStack(tab.undo_stack)
        self._follow_tab()

    def _turn_to(self, page: QWidget) -> None:
        self._body.setCurrentWidget(page)
        self.header.show_start(self.place == START)
        self._follow_tab()

    def _lock(self, locked: bool) -> None:
        if locked:
            for dialog in self.findChildren(QDialog):
                if dialog.isModal():
                    dialog.reject()
        self.header.setDisabled(locked)
        self.pages.setDisabled(locked)
        for action in self.menus.needing_a_project:
            action.setDisabled(locked)
        self._follow_tab()

    def _follow_tab(self) -> None:
        tab = None if self.documents.restoring or self.place == START else self.pages.tab
        stack = tab.undo_stack if tab else None
        self.undo_group.setActiveStack(stack)  # type: ignore[arg-type]
