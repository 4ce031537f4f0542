"""A read-only table that asks for cells only as they come into view."""

import html
import io
import logging
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QMenu, QTableView

from engine.files import replacing
from engine.numerals import Estimate, plain
from engine.spreadsheets import write_rows
from gui import dialogs
from gui.frames import spread
from gui.session import Session
from gui.theme import appearance

Index = QModelIndex | QPersistentModelIndex
Cell = Callable[[int, int], str]
ROOT = QModelIndex()
# So many rows are looked at to tell which columns have intervals.
PROBED_ROWS = 60
COLUMNS_A_FRAME = 16
_DISPLAYED = re.compile(r"(−?[0-9][0-9,]*(?:\.[0-9]+)?)(?:×10([⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+))?")
_TYPED = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")
log = logging.getLogger(__name__)


class _Cells(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.headers: tuple[str, ...] = ()
        self.tips: Sequence[str] = ()
        self.rows, self.failed = 0, False
        self.cell: Cell = lambda row, column: ""

    def rowCount(self, parent: Index = ROOT) -> int:
        return self.rows

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.headers)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        try:
            return str(self.cell(index.row(), index.column()))
        except Exception:
            # Qt cannot pass an exception on, and may crash on what it gets instead.
            if not self.failed:
                log.exception("A table's cell cannot be shown")
            self.failed = True
            return "?"

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.headers):
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return self.headers[section]
        if role == Qt.ItemDataRole.ToolTipRole and any(self.tips[section : section + 1]):
            return f"<p>{html.escape(self.tips[section])}</p>"
        return None


class TableView(QTableView):
    """Ctrl+C copies the selected rows, with the headers, ready to paste into a spreadsheet.
    The context menu copies or saves them all, as numbers.

    A table that may be long needs the `session`, to be copied in a job.
    """

    def __init__(self, name: str, session: Session | None = None) -> None:
        super().__init__(showGrid=False)
        self._session, self._copying = session, session.job("Copying") if session else None
        self.setAccessibleName(name)
        self.setAlternatingRowColors(True)
        self._cells, self._fitting = _Cells(), self._fit(())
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
        appearance().zoomed.connect(self.fit_columns)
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
        """The first ones now, and the rest of a wide table over the next frames."""
        self.verticalHeader().setDefaultSectionSize(appearance().pixels(23))
        self._fitting.close()
        self._fitting = self._fit(range(len(self._cells.headers)))
        spread(self, self._fitting)

    def _fit(self, columns: Iterable[int]) -> Generator[None, None, None]:
        for column in columns:
            if column and not column % COLUMNS_A_FRAME:
                yield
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
        written = self._written(chain(*spans), "\t")

        def copied(text: str) -> None:
            QApplication.clipboard().setText(text)
            if self._session:
                rows = sum(map(len, spans))
                self._session.announced.emit(f"Copied {rows:,} row{'s' * (rows != 1)}")

        if self._copying:
            self._copying.start(lambda: written, copied)
        else:
            copied("".join(filter(None, written)))

    def save(self) -> None:
        session = self._session or self.window().findChild(Session)
        path = dialogs.ask_save(self, "Save the table", self.accessibleName(), {"CSV": ".csv"})
        if path and session:
            written = self._written(range(self._cells.rows), ",")
            session.writer.write(path, lambda: _saving(written, path))

    def actions_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy table", lambda: self.copy(everything=True))
        menu.addAction("Save table…", self.save)
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.actions_menu().popup(event.globalPos())

    def _written(self, rows: Iterable[int], separator: str) -> Iterator[str | None]:
        cells = self._cells
        return _as_numbers(cells.headers, cells.rows, cells.cell, rows, separator)

    def keyboardSearch(self, search: str) -> None:
        """Typing would read every row."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)


def _as_numbers(
    headers: Sequence[str], count: int, cell: Cell, rows: Iterable[int], separator: str
) -> Iterator[str | None]:
    """Pauses, and then the text."""
    parts: list[tuple[str, int, int]] = []
    for column, header in enumerate(headers):
        probed = (cell(row, column) for row in range(min(count, PROBED_ROWS)))
        ranged = any(isinstance(c, Estimate) and c.low is not None for c in probed)
        endings = ("", ", lower", ", upper")[: 3 if ranged else 1]
        parts += [(header + ending, column, part) for part, ending in enumerate(endings)]
        yield None

    def number(row: int, place: int) -> str:
        _, column, part = parts[place]
        shown = cell(row, column)
        if isinstance(shown, Estimate):
            value = (shown.value, shown.low, shown.high)[part]
            return "" if value is None else plain(float(value), 12)
        if not part and (found := _DISPLAYED.fullmatch(shown)):
            return "e".join(filter(None, found.groups())).translate(_TYPED)
        return "" if part else shown

    text = io.StringIO()
    yield from write_rows(text, [header for header, _, _ in parts], number, rows, separator)
    yield text.getvalue()


def _saving(written: Iterator[str | None], path: Path) -> Iterator[None]:
    for text in written:
        if text is not None:
            with replacing(path) as draft:
                # Excel needs the byte-order mark to recognise UTF-8.
                draft.write_text(text, "utf-8" if text.isascii() else "utf-8-sig")
        yield None
