"""A read-only table that asks for cells only as they come into view."""

import csv
import html
import io
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from engine.spreadsheets import inert
from gui.theme import appearance

Index = QModelIndex | QPersistentModelIndex
Cell = Callable[[int, int], str]
ROOT = QModelIndex()


class _Cells(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.headers: tuple[str, ...] = ()
        self.tips: Sequence[str] = ()
        self.rows = 0
        self.cell: Cell = lambda row, column: ""

    def rowCount(self, parent: Index = ROOT) -> int:
        return self.rows

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.headers)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cell(index.row(), index.column())
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.headers):
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return self.headers[section]
        if role == Qt.ItemDataRole.ToolTipRole and self.tips and self.tips[section]:
            return f"<p>{html.escape(self.tips[section])}</p>"
        return None


class TableView(QTableView):
    """Ctrl+C copies the selected rows, with the headers, ready to paste into a spreadsheet."""

    def __init__(self, name: str) -> None:
        super().__init__(showGrid=False)
        self.setAccessibleName(name)
        self.setAlternatingRowColors(True)
        self._cells = _Cells()
        self.setModel(self._cells)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(12)
        appearance().changed.connect(self.fit_columns)
        self.fit_columns()

    def show_cells(
        self, headers: Sequence[str], rows: int, cell: Cell, tips: Sequence[str] = ()
    ) -> None:
        """Show `rows` rows whose texts come from `cell(row, column)`. Cheap as rows grow."""
        cells = self._cells
        cells.cell, cells.tips = cell, tips
        if tuple(headers) != cells.headers or rows < cells.rows or not cells.rows:
            cells.beginResetModel()
            cells.headers, cells.rows = tuple(headers), rows
            cells.endResetModel()
            self.fit_columns()
        elif rows > cells.rows:
            cells.beginInsertRows(ROOT, cells.rows, rows - 1)
            cells.rows = rows
            cells.endInsertRows()
        self.viewport().update()

    def show_rows(
        self, headers: Sequence[str], rows: Sequence[Sequence[str]], tips: Sequence[str] = ()
    ) -> None:
        self.show_cells(headers, len(rows), lambda row, column: rows[row][column], tips)

    def fit_columns(self) -> None:
        self.verticalHeader().setDefaultSectionSize(appearance().pixels(23))
        for column in range(len(self._cells.headers)):
            needed = max(
                self.sizeHintForColumn(column), self.horizontalHeader().sectionSizeHint(column)
            )
            self.setColumnWidth(column, min(needed + 10, appearance().pixels(360)))

    def copy(self) -> None:
        """Copy the selected rows, or all rows when none is selected."""
        cells = self._cells
        selection = self.selectionModel().selection()
        spans = [
            (selection.at(i).top(), selection.at(i).bottom() + 1) for i in range(selection.count())
        ]
        rows = [row for span in sorted(spans) or [(0, cells.rows)] for row in range(*span)]
        columns = range(len(cells.headers))
        text = io.StringIO()
        writer = csv.writer(text, "excel-tab", lineterminator="\n")
        writer.writerow(map(inert, cells.headers))
        writer.writerows([inert(cells.cell(row, column)) for column in columns] for row in rows)
        QApplication.clipboard().setText(text.getvalue())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)
