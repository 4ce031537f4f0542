"""The four tabs, loaded behind a window that is already showing."""

import gc
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget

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


class Pages(QStackedWidget):
    """Tab `name` is the class `NameTab` in `gui.name.tab`."""

    added = Signal(str)
    loaded = Signal()

    def __init__(self, session: Session, names: Sequence[str]) -> None:
        super().__init__()
        self.tabs: dict[str, Tab] = {}
        self.ready = False
        self._session = session
        self._waiting = {name: label(f"Preparing the {name} tab…", "muted") for name in TITLES}
        for message in self._waiting.values():
            message.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self.addWidget(panel(column(message)))
        self._job = session.job()
        self._job.collect(lambda: _load(names), self._add, self._finish)

    @property
    def name(self) -> str:
        return list(TITLES)[self.currentIndex()]

    @property
    def tab(self) -> "Tab | None":
        return self.tabs.get(self.name)

    def _add(self, classes: list[tuple[str, type["Tab"]]]) -> None:
        for name, tab_class in classes:
            self.tabs[name] = tab_class(self._session)
            message = self._waiting.pop(name)
            page = message.parentWidget()
            message.hide()
            if page and (layout := page.layout()):
                layout.addWidget(self.tabs[name])
            self.added.emit(name)

    def _finish(self) -> None:
        # The libraries' objects live for ever; sweeping them would stall the window each time.
        gc.freeze()
        self.ready = True
        self.loaded.emit()


def _load(names: Sequence[str]) -> Iterator[tuple[str, type["Tab"]]]:
    for name in names:
        yield name, getattr(import_module(f"gui.{name}.tab"), f"{TITLES[name]}Tab")
