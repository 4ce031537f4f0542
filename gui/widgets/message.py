"""Messages with a button for each remedy."""

from functools import partial

from PySide6.QtWidgets import QWidget

from gui.jobs import Remedies, Setback, describe
from gui.theme import GAP
from gui.widgets.controls import IconButton, Level, Notice, button
from gui.widgets.layout import row


class Message(QWidget):
    """Hidden while there is none, and once a remedy has been chosen."""

    def __init__(self) -> None:
        super().__init__()
        self.notice, self._buttons = Notice(), row()
        self._remedies: Remedies = {}
        self.line = row((self.notice, 1), self._buttons)
        self.setLayout(self.line)
        self.hide()

    def text(self) -> str:
        return self.notice.text()

    def say(self, text: str, level: Level = "info", remedies: Remedies | None = None) -> None:
        before, self._remedies = self._remedies, remedies or {}
        if list(before) != list(self._remedies):
            while (item := self._buttons.takeAt(0)) and (old := item.widget()):
                old.hide()
                old.deleteLater()
            for title in self._remedies:
                choose = partial(self._choose, title)
                self._buttons.addWidget(button(title.replace("&", "&&"), choose))
        self.notice.say(text, level)
        self.setVisible(bool(text))

    def show_error(self, error: BaseException) -> None:
        self.say(describe(error), "error", error.remedies if isinstance(error, Setback) else None)

    def clear(self) -> None:
        self.say("")

    def _choose(self, title: str) -> None:
        act = self._remedies[title]
        self.clear()
        act()


class Banner(Message):
    """A message that the user can dismiss. `margin` is above and beside it."""

    def __init__(self, margin: int = GAP) -> None:
        super().__init__()
        self.dismiss = IconButton("close", "Dismiss this message", self.clear, flat=True)
        self.line.addWidget(self.dismiss)
        self.line.setContentsMargins(margin, margin, margin, 0)
