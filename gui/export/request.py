"""How a figure asks the window, which owns the export dialog, to save or copy it."""

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QWidget

from gui.export.blocks import Figure


class ExportRequest(QEvent):
    TYPE = QEvent.Type(QEvent.registerEventType())

    def __init__(self, figure: Figure, to_clipboard: bool) -> None:
        super().__init__(self.TYPE)
        self.figure, self.to_clipboard = figure, to_clipboard


def request_export(sender: QWidget, figure: Figure, to_clipboard: bool = False) -> None:
    while parent := sender.parentWidget():
        sender = parent
    QApplication.sendEvent(sender, ExportRequest(figure, to_clipboard))
