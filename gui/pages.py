"""The four tabs, loaded behind a window that is already showing."""

import logging
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget

from engine.errors import InputError
from gui.handlers import guard_handlers
from gui.jobs import describe
from gui.session import Session
from gui.widgets.controls import label
from gui.widgets.layout import column, panel

if TYPE_CHECKING:
    from gui.tab import Tab

TITLES = {
    "derivation": "Derivation",
    "iteration": "Iteration",
    "accuracy": "Accuracy",
    "clustering": "Clustering",
}
COMPILING = "Tuning the clustering code to this computer. This takes up to a minute, only once."
log = logging.getLogger(__name__)


class Pages(QStackedWidget):
    """Tab `name` is the class `NameTab` in `gui.name.tab`."""

    added = Signal(str)
    # A tab was asked for, be it the current one.
    turned = Signal()

    def __init__(self, session: Session, names: Sequence[str]) -> None:
        super().__init__()
        self.tabs: dict[str, Tab] = {}
        self.names = tuple(names)
        # What each tab shows in a new project.
        self.first_states: dict[str, Any] = {}
        # Why a tab could not be loaded. The others work without it.
        self.failed: dict[str, str] = {}
        self.ready = False
        self._session = session
        self._remaining = list(names)
        self._wanted = ""
        self._waiting = {name: label(f"Preparing the {name} tab…", "muted") for name in TITLES}
        for message in self._waiting.values():
            message.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self.addWidget(panel(column(message)))
        self.currentChanged.connect(self._note_wanted)
        self._job = session.job()
        self._load_next()

    @property
    def name(self) -> str:
        return list(TITLES)[self.currentIndex()]

    @property
    def tab(self) -> "Tab | None":
        return self.tabs.get(self.name)

    def show_tab(self, name: str) -> None:
        self.setCurrentIndex(list(TITLES).index(name))
        self.turned.emit()

    def settled(self, names: Sequence[str] = ()) -> bool:
        """Whether all jobs are over, after asking the named tabs to draw their final state."""
        runner = self._session.runner
        if self.ready and runner.idle:
            for tab in filter(None, map(self.tabs.get, names)):
                tab.catch_up()
                tab.finish()
        return self.ready and runner.idle

    def _note_wanted(self) -> None:
        self._wanted = self.name

    def _load_next(self) -> None:
        """One at a time, so that no import competes with the building of a tab. The one that the
        user is looking at goes first."""
        if not self._remaining:
            self.ready = True
            return
        name = min(self._remaining, key=lambda name: name != self._wanted)
        self._remaining.remove(name)

        def failed(error: Exception) -> None:
            self._give_up(name, error)
            self._load_next()

        self._job.start(
            lambda: _load(name), lambda news: self._receive(name, news), self._load_next, failed
        )

    def _receive(self, name: str, news: "type[Tab] | str") -> None:
        if isinstance(news, str):
            self._waiting[name].setText(news)
            self._session.announced.emit(news)
            return
        try:
            self._add(name, news)
        except Exception as error:
            log.error("The %s tab could not be built", name, exc_info=error)
            self._give_up(name, error)

    def _give_up(self, name: str, error: Exception) -> None:
        self.failed[name] = f"The {TITLES[name]} tab could not be loaded. {describe(error)}"
        self._waiting[name].setWordWrap(True)
        self._waiting[name].setText(self.failed[name])
        self._session.runner.failed.emit(InputError(self.failed[name]))

    def _add(self, name: str, tab_class: type["Tab"]) -> None:
        guard_handlers()
        tab = tab_class(self._session)
        self.first_states[name], self.tabs[name] = tab.state(), tab
        message = self._waiting.pop(name)
        page = message.parentWidget()
        message.hide()
        if page and (layout := page.layout()):
            layout.addWidget(self.tabs[name])
        if message.text() == COMPILING:
            self._session.announced.emit("Ready")
        self.added.emit(name)


def _load(name: str) -> Iterator["type[Tab] | str | None"]:
    """The tab's class, after words on why it takes a while if it does."""
    if name == "clustering":
        yield from _prepare_kernels()
    yield getattr(import_module(f"gui.{name}.tab"), f"{TITLES[name]}Tab")


def _prepare_kernels() -> Iterator[str | None]:
    from gui import warming

    if not warming.is_compiled():
        yield COMPILING
        yield from warming.compile_kernels()
    warming.load_kernels()
