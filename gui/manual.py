"""The manual, read offline from the files in docs/."""

from itertools import product
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextCursor, QTextDocument, QTextFrameFormat, QTextTable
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
        block, edit = self.document().begin(), QTextCursor(self.document())
        edit.beginEditBlock()  # Else each change lays out the page again.
        while block.isValid():
            look = block.blockFormat()
            if look.headingLevel():
                look.setTopMargin(2 * GAP)
                look.setBottomMargin(GAP)
            elif not (look.nonBreakableLines() or QTextCursor(block).currentTable()):
                look.setTopMargin(GAP / 2 if block.textList() else GAP)
            QTextCursor(block).setBlockFormat(look)
            block = block.next()
        for frame in self.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                grid = frame.format()
                grid.setCellPadding(GAP / 2)
                grid.setBorder(0)
                grid.setBorderCollapse(True)
                grid.setTopMargin(GAP)
                frame.setFormat(grid)
                self._rule(frame)
        edit.endEditBlock()

    def _rule(self, table: QTextTable) -> None:
        for place in product(range(table.rows()), range(table.columns())):
            cell = table.cellAt(*place)
            look = cell.format().toTableCellFormat()
            look.setBottomBorder(1)
            look.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            look.setBottomBorderBrush(QColor(appearance().theme.border))
            cell.setFormat(look)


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
