"""The preview dialog. Reading and checking happen in jobs, so it never blocks the window."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QProgressBar, QPushButton, QWidget

from engine.data.numbers import CellError
from engine.data.reader import ENCODINGS, PASTED, Source, reading
from engine.data.selection import Observations, Selection, default_selection, observing
from engine.data.table import Table
from engine.work import Progress, with_progress
from gui.importing.columns import ColumnChooser
from gui.jobs import describe
from gui.session import Session
from gui.theme import GAP, appearance
from gui.widgets.controls import ElidedLabel, Notice, button, combo, explain, label
from gui.widgets.layout import Card, column, row
from gui.widgets.table import TableView

PREVIEW_COLUMNS = 100
MARKS = {None: "Automatic", ".": "Point: 1,234.5", ",": "Comma: 1.234,5"}


@dataclass(frozen=True)
class _Read:
    table: Table
    selection: Selection


@dataclass(frozen=True)
class _Checked:
    observations: Observations
    gaps: int


class ImportDialog(QDialog):
    """Make one and keep it. `open_source` previews a file or pasted text, and `edit` changes the
    columns of a table already read. `imported(table, selection, observations)` fires when the
    user accepts, which is possible only once every chosen cell has been read without fault.
    """

    imported = Signal(Table, Selection, Observations)

    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import a table")
        self._job = session.job("Reading the table")
        self._source: Source | None = None
        self._table: Table | None = None
        self._selection = Selection(())
        self._observations: Observations | None = None
        self._accept_when_ready = False
        self._build(session)
        self._job.running_changed.connect(self._show_busy)
        self._job.cancelled.connect(self.reject)

    def open_source(self, source: Source) -> None:
        """`Source(path=str(path))` for a file, `Source(text=text)` for pasted cells."""
        self.heading.setText(Path(source.path).name if source.path else PASTED)
        self._offer_sheets((), None)
        self.encoding.setCurrentIndex(max(self.encoding.findData(source.encoding), 0))
        self._offer_encodings(source.path is not None)
        self._read(source)
        self._appear()

    def edit(self, table: Table, selection: Selection) -> None:
        self._source = None
        self.heading.setText(table.name)
        self._show_table(_Read(table, selection))
        self._appear()

    def accept(self) -> None:
        table, selection, observations = self._table, self._selection, self._observations
        if table and observations:
            super().accept()
            self.imported.emit(table, selection, observations)
        else:
            self._accept_when_ready = self._job.running

    def done(self, result: int) -> None:
        super().done(result)
        self._source = None
        self._clear()
        self._job.cancel()

    def _build(self, session: Session) -> None:
        self.heading, self.summary = ElidedLabel(look="title"), ElidedLabel(look="muted")
        self.sheet = combo("Sheet", {}, "The workbook's sheet that holds the table.")
        self.sheet.setMinimumContentsLength(14)
        self.sheet.activated.connect(self._choose_sheet)
        self._sheet_label = label("Sheet")
        tip = "Change it if letters such as ł, ж or 質 look wrong in the preview."
        self.encoding = combo("Encoding", {None: "Automatic", **ENCODINGS}, tip)
        self.encoding.setMinimumContentsLength(12)
        self.encoding.activated.connect(self._choose_encoding)
        self._encoding_label = label("Encoding")
        self.has_header = QCheckBox("Has column names")
        explain(self.has_header, "Untick it if the table's first row is data.")
        self.has_header.clicked.connect(self._choose_header)
        self.mark = combo("Decimal mark", MARKS, "Settles numbers such as 1,234.")
        self.mark.setMinimumContentsLength(12)
        self.mark.activated.connect(lambda: self._change(decimal_mark=self.mark.currentData()))
        self.columns = ColumnChooser()
        self.columns.changed.connect(self._check)
        self.preview = TableView("Preview", session)
        self.notice = Notice()
        self.fixes: list[QPushButton] = []
        self._fix_row = row(None)
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.progress.hide()
        self.cancel = button("Cancel", self.reject)
        self.use = button("Use this table", self.accept, primary=True)
        self.use.setDefault(True)
        top = row(
            (column(self.heading, self.summary, spacing=0), 1),
            row(self._sheet_label, self.sheet, self._encoding_label, self.encoding),
            row(label("Decimal mark"), self.mark),
            self.has_header,
            spacing=2 * GAP,
        )
        middle = row((self.columns, 1), (Card("Preview", (self.preview, 1)), 2))
        bottom = row((self._fix_row, 1), self.progress, self.cancel, self.use)
        self.setLayout(column(top, (middle, 1), self.notice, bottom, margin=GAP + 4))
        wanted = (appearance().pixels(980), appearance().pixels(600))
        room = self.screen().availableSize() * 0.92
        self.resize(min(wanted[0], room.width()), min(wanted[1], room.height()))

    def _appear(self) -> None:
        self.open()
        self.use.setFocus()

    def _clear(self) -> None:
        self._table, self._observations, self._accept_when_ready = None, None, False
        self.columns.show_table(None)
        self.preview.show_rows((), ())
        self.summary.setText("")
        self.mark.setEnabled(False)
        self.notice.say("")
        self._offer_fixes({})

    def _read(self, source: Source) -> None:
        self._source = source
        self._clear()
        self.summary.setText("Reading…")
        self.use.setEnabled(True)
        self._job.start(lambda: _reading(source), self._arrived, failed=self._show_fault)

    def _check(self, selection: Selection) -> None:
        table = self._table
        assert table
        self._selection, self._observations = selection, None
        self.columns.show_selection(selection)
        self.mark.setCurrentIndex(list(MARKS).index(selection.decimal_mark))
        self._offer_fixes({})
        self.use.setEnabled(True)
        self._job.start(lambda: _checking(table, selection), self._arrived, failed=self._show_fault)

    def _arrived(self, snapshot: Progress | _Read | _Checked) -> None:
        if isinstance(snapshot, Progress):
            self.progress.setValue(round(100 * snapshot.progress))
            self.progress.setVisible(self._job.seconds > 0.3)
        elif isinstance(snapshot, _Read):
            self._show_table(snapshot)
        else:
            self._show_checked(snapshot)

    def _show_busy(self, busy: bool) -> None:
        if not busy:
            self.progress.hide()

    def _show_table(self, read: _Read) -> None:
        table = self._table = read.table
        shown = table.columns[:PREVIEW_COLUMNS]
        size = f"{_counted(table.row_count, 'row')}, {_counted(len(table.columns), 'column')}"
        cut = (
            f"; the first {PREVIEW_COLUMNS} are previewed"
            if len(shown) < len(table.columns)
            else ""
        )
        self.summary.setText(size + cut)
        self._offer_sheets(table.sheets if self._source else (), table.sheet)
        self._offer_encodings(bool(self._source and self._source.path and not table.sheets))
        self.has_header.setChecked(table.has_header)
        self.has_header.setEnabled(self._source is not None)
        self.mark.setEnabled(True)
        self.columns.show_table(table)

        def cell(place: int, across: int) -> str:
            return shown[across - 1].cell(place)[:200] if across else str(table.row_numbers[place])

        self.preview.show_rows((), ())
        self.preview.show_cells(["Row", *(column.name for column in shown)], table.row_count, cell)
        self._check(read.selection)

    def _show_checked(self, checked: _Checked) -> None:
        self._observations = checked.observations
        rows, columns = checked.observations.values.shape
        gaps = f", with {_counted(checked.gaps, 'missing cell')}" if checked.gaps else ""
        ready = f"Ready to fit {_counted(columns, 'column')} of {_counted(rows, 'row')}{gaps}."
        self.notice.say(" ".join([ready, *checked.observations.notes]))
        self.preview.clearSelection()
        if self._accept_when_ready:
            self.accept()

    def _show_fault(self, error: Exception) -> None:
        self._accept_when_ready = False
        self.use.setEnabled(False)
        self.notice.say(describe(error), "error")
        if self._table is None:
            self.summary.setText("Not read")
        fixes = self._fixes_for(error) if isinstance(error, CellError) else {}
        if (source := self._source) and source.path:
            fixes["Read the file again"] = lambda: self._read(source)
        self._offer_fixes(fixes)
        if isinstance(error, CellError) and self._table:
            across = min(self._table.names.index(error.column) + 1, PREVIEW_COLUMNS)
            self.preview.selectRow(error.row)
            place = self.preview.model().index(error.row, across)
            self.preview.scrollTo(place, TableView.ScrollHint.PositionAtCenter)

    def _fixes_for(self, error: CellError) -> dict[str, Callable[[], None]]:
        old = self._selection
        fixes: dict[str, Callable[[], None]] = {}
        if error.fault == "word":
            word = error.cell if len(error.cell) <= 16 else error.cell[:15] + "…"
            title = f"Count “{word.replace('&', '&&')}” as missing"
            fixes[title] = lambda: self._change(missing=(*old.missing, error.cell))
        elif error.fault == "ambiguous":
            fixes["The decimal mark is a point"] = lambda: self._change(decimal_mark=".")
            fixes["The decimal mark is a comma"] = lambda: self._change(decimal_mark=",")
        elif error.fault == "log":
            plain = tuple(name for name in old.log if name != error.column)
            fixes["Fit it without the logarithm"] = lambda: self._change(log=plain)
        fixes["Leave the column out"] = lambda: self.columns.leave_out(error.column)
        return fixes

    def _offer_fixes(self, fixes: dict[str, Callable[[], None]]) -> None:
        for old in self.fixes:
            old.hide()
            old.deleteLater()
        self.fixes = [button(title, fix) for title, fix in fixes.items()]
        for place, fix_button in enumerate(self.fixes):
            self._fix_row.insertWidget(place, fix_button)

    def _offer_sheets(self, sheets: tuple[str, ...], current: str | None) -> None:
        self.sheet.clear()
        self.sheet.addItems(sheets)
        self.sheet.setCurrentText(current or "")
        for part in (self._sheet_label, self.sheet):
            part.setVisible(len(sheets) > 1)

    def _offer_encodings(self, offered: bool) -> None:
        for part in (self._encoding_label, self.encoding):
            part.setVisible(offered)

    def _choose_encoding(self) -> None:
        assert self._source
        self._read(replace(self._source, encoding=self.encoding.currentData()))

    def _change(self, **changes: Any) -> None:
        self._check(replace(self._selection, **changes))

    def _choose_sheet(self) -> None:
        assert self._source
        self._read(replace(self._source, sheet=self.sheet.currentText(), has_header=None))

    def _choose_header(self, ticked: bool) -> None:
        assert self._source
        sheet = self._table.sheet if self._table else self._source.sheet
        self._read(replace(self._source, sheet=sheet, has_header=ticked))


def _reading(source: Source) -> Iterator[Progress | _Read]:
    table = yield from with_progress(reading(source))
    yield _Read(table, default_selection(table))


def _checking(table: Table, selection: Selection) -> Iterator[Progress | _Checked]:
    observations = yield from with_progress(observing(table, selection))
    yield _Checked(observations, int(np.isnan(observations.values).sum()))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
