"""The four tabs, loaded behind a window that is already showing."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QStackedWidget

from engine.compiled.background import get_ready
from engine.errors import InputError
from gui.frames import spread
from gui.handlers import guard_handlers
from gui.jobs import describe
from gui.session import Session
from gui.theme import appearance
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
SMALLEST_LAYOUT = QSize(1012, 540)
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
        self._wanted = ""
        self._waiting = {name: label(f"Preparing the {name} tab…", "muted") for name in TITLES}
        for message in self._waiting.values():
            message.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self.addWidget(panel(column(message)))
        self.currentChanged.connect(self._note_wanted)
        appearance().zoomed.connect(self._limit_size)
        self._limit_size()
        spread(self, self._loading())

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

    def _limit_size(self) -> None:
        """Left to itself, a tab that has not been shown asks for room for all its hidden parts."""
        self.setMinimumWidth(appearance().pixels(SMALLEST_LAYOUT.width()))

    def _note_wanted(self) -> None:
        self._wanted = self.name

    def _loading(self) -> Iterator[None]:
        """One at a time, so that no import competes with the building of a tab. The one that the
        user is looking at goes first."""
        session, remaining = self._session, list(self.names)
        importing, kernels = session.job(), session.job()
        while remaining:
            name = min(remaining, key=lambda name: name != self._wanted)
            remaining.remove(name)
            if name == "clustering":
                kernels.running_changed.connect(lambda: session.held_up.emit(""))
                kernels.start(get_ready, session.held_up.emit)
            try:
                if not (found := (yield from importing.awaited(partial(_load, name)))):
                    return  # The window is closing.
                yield from self._adding(name, found[0])
            except Exception as error:
                log.error("The %s tab could not be loaded", name, exc_info=error)
                self._give_up(name, error)
        self.ready = True

    def _give_up(self, name: str, error: Exception) -> None:
        self.failed[name] = f"The {TITLES[name]} tab could not be loaded. {describe(error)}"
        self._waiting[name].setWordWrap(True)
        self._waiting[name].setText(self.failed[name])
        self._session.runner.failed.emit(InputError(self.failed[name]))

    def _adding(self, name: str, tab_class: type["Tab"]) -> Iterator[None]:
        """Building a tab, giving it a parent and showing it each take a frame's time."""
        guard_handlers()
        tab = tab_class(self._session)
        self.first_states[name] = tab.state()
        tab.hide()
        yield
        message = self._waiting.pop(name)
        if (page := message.parentWidget()) and (layout := page.layout()):
            layout.addWidget(tab)
        yield
        message.hide()
        tab.show()
        self.tabs[name] = tab
        self.added.emit(name)
        yield


def _load(name: str) -> Iterator[type["Tab"]]:
    yield getattr(import_module(f"gui.{name}.tab"), f"{TITLES[name]}Tab")
