"""A read-only table that asks for cells only as they come into view."""

import html
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from engine.spreadsheets import write_rows
from gui.session import Session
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
    """Ctrl+C copies the selected rows, with the headers, ready to paste into a spreadsheet.

    A table that may be long needs the `session`, to be copied in a job.
    """

    def __init__(self, name: str, session: Session | None = None) -> None:
        super().__init__(showGrid=False)
        self._session, self._copying = session, session.job("Copying") if session else None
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

    def copy(self, everything: bool = False) -> None:
        """Copy the selected rows, or all rows when none is selected."""
        chosen = self.selectionModel().selection()
        ends = sorted(
            (chosen.at(i).top(), chosen.at(i).bottom() + 1) for i in range(chosen.count())
        )
        spans = [range(*each) for each in ends if not everything] or [range(self._cells.rows)]
        written = _written(self._cells.headers, self._cells.cell, chain(*spans))

        def copied(text: str) -> None:
            QApplication.clipboard().setText(text)
            if self._session:
                rows = sum(map(len, spans))
                self._session.announced.emit(f"Copied {rows:,} row{'s' * (rows != 1)}")

        if self._copying:
            self._copying.start(lambda: written, copied)
        else:
            copied("".join(filter(None, written)))

    def keyboardSearch(self, search: str) -> None:
        """Typing would read every row."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)


def _written(headers: Sequence[str], cell: Cell, rows: Iterable[int]) -> Iterator[str | None]:
    text = io.StringIO()
    yield from write_rows(text, headers, cell, rows, "\t")
    yield text.getvalue()
