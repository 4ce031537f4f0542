"""The manual, read offline from the files in docs/."""

from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

import resources
from gui.theme import GAP, appearance
from gui.widgets.controls import IconButton, button
from gui.widgets.layout import column, row

MARGIN = 20


class _Page(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openExternalLinks=True)
        self.setAccessibleName("Manual")
        self.document().setDocumentMargin(MARGIN)
        self.sourceChanged.connect(self._space_out)

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        ratio = self.devicePixelRatioF()
        width = round((self.width() - 3 * MARGIN) * ratio)
        picture = QImage(str(resources.MANUAL / QUrl(name).path()))
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(ratio)
        return picture

    def _space_out(self) -> None:
        """Qt's Markdown reader sets headings and tables too tightly to read."""
        block = self.document().begin()
        while block.isValid():
            look = block.blockFormat()
            if look.headingLevel():
                look.setTopMargin(2 * GAP)
                look.setBottomMargin(GAP)
                QTextCursor(block).setBlockFormat(look)
            block = block.next()
        for frame in self.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                grid = frame.format()
                grid.setCellPadding(GAP / 2)
                grid.setBorderCollapse(True)
                grid.setBorderBrush(self.palette().mid())
                frame.setFormat(grid)


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("EM Workbench manual")
        self.page = _Page()
        back = IconButton("back", "Back", self.page.backward)
        forward = IconButton("forward", "Forward", self.page.forward)
        contents = button("Contents", lambda: self.open_page("index"))
        self.setLayout(column(row(back, forward, contents, None), self.page, margin=GAP))
        self.resize(appearance().pixels(900), 680)

    def open_page(self, name: str) -> None:
        self.show()
        self.raise_()
        self.page.setSource(QUrl.fromLocalFile(resources.MANUAL / f"{name}.md"))
