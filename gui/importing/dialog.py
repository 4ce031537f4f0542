"""The preview dialog. Reading and checking happen in jobs, so it never blocks the window."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QDialog, QProgressBar, QPushButton, QWidget

from engine.columns import MAX_VARIABLES, Scale
from engine.data.numbers import CellError
from engine.data.reader import PASTED, Source, reading_cells
from engine.data.selection import (
    CARRIED,
    Observations,
    Selection,
    default_selection,
    observing,
)
from engine.data.several import reading_several
from engine.data.sheets import Sheet
from engine.data.table import Table
from engine.data.variables import CODE_NOTE
from engine.errors import require
from engine.files import TABLE_SUFFIXES
from engine.numerals import counted, shortened
from engine.work import Progress, with_progress
from gui import dialogs
from gui.importing.columns import ColumnChooser
from gui.importing.options import ReadingOptions
from gui.importing.preview import SHOWN_COLUMNS, Preview
from gui.jobs import describe
from gui.session import Session
from gui.theme import GAP, appearance
from gui.widgets.controls import ElidedLabel, Notice, button
from gui.widgets.layout import column, row

SHOWN_NOTES = 6
NOTHING_COPIED = "Copy the cells in your spreadsheet first, with the names of their columns."

Fixes = dict[str, Callable[[], None]]


@dataclass(frozen=True)
class _Read:
    table: Table
    selection: Selection


@dataclass(frozen=True)
class _Checked:
    observations: Observations
    gaps: int


class ImportDialog(QDialog):
    """Make one and keep it. `open_source` previews files or pasted text, and `edit` changes the
    columns of a table already read. `imported(table, selection, observations)` fires when the
    user accepts, which is possible only once every chosen cell has been read without fault.
    """

    imported = Signal(Table, Selection, Observations)

    def __init__(self, session: Session, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import a table")
        self._job, self._sheet_job = (
            session.job("Reading the table"),
            session.job("Reading the sheet"),
        )
        self._sources: Sequence[Source] = ()
        self._table: Table | None = None
        self._selection = Selection(())
        self._observations: Observations | None = None
        # The last selection of this table that could be fitted.
        self._sound: Selection | None = None
        self._accept_when_ready = False
        self._build(session)
        self._job.running_changed.connect(self._show_busy)
        self._job.cancelled.connect(self.reject)

    def open_source(self, *sources: Source) -> None:
        """`Source(path=str(path))` for a file, `Source(text=text)` for pasted cells. Several files
        are read as one table."""
        first = sources[0]
        name = Path(first.path).name if first.path else PASTED
        self.heading.setText(name if len(sources) == 1 else counted(len(sources), "file"))
        self.options.show_source(first if len(sources) == 1 else None)
        self._read(*sources)
        self._appear()

    def edit(self, table: Table, selection: Selection) -> None:
        self._sources = ()
        self.heading.setText(table.name)
        self.options.show_source(None)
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
        self._sources = ()
        self._clear()
        self._job.cancel()

    def _build(self, session: Session) -> None:
        self.heading, self.summary = ElidedLabel(look="title"), ElidedLabel(look="muted")
        self.options, self.columns, self.preview = (
            ReadingOptions(),
            ColumnChooser(),
            Preview(session),
        )
        self.options.reread.connect(self._read)
        self.options.settled.connect(self._check)
        self.columns.changed.connect(self._check)
        self.preview.column_clicked.connect(self.columns.select)
        self.preview.sheet_wanted.connect(self._read_sheet)
        self.preview.cells_chosen.connect(self.options.read_cells)
        self.notice = Notice()
        self.fixes: list[QPushButton] = []
        self._fix_row = row(None)
        self.progress = QProgressBar(textVisible=False, maximum=100)
        self.progress.hide()
        self.cancel = button("Cancel", self.reject)
        self.use = button("Use this table", self.accept, primary=True)
        self.use.setDefault(True)
        top = column(self.heading, self.summary, spacing=0)
        middle = row((self.columns, 6), (self.preview, 5))
        bottom = row((self._fix_row, 1), self.progress, self.cancel, self.use)
        self.setLayout(column(top, self.options, (middle, 1), self.notice, bottom, margin=GAP + 4))
        wanted = (appearance().pixels(1180), appearance().pixels(640))
        room = self.screen().availableSize() * 0.92
        self.resize(min(wanted[0], room.width()), min(wanted[1], room.height()))

    def _appear(self) -> None:
        self.open()
        self.use.setFocus()

    def _clear(self) -> None:
        self._table, self._observations, self._accept_when_ready = None, None, False
        self._sound = None
        self._sheet_job.cancel()
        self.options.show_table(None, rereadable=False)
        self.columns.show_table(None)
        self.preview.show_table(None, choosable=False)
        self.summary.setText("")
        self.notice.say("")
        self._offer_fixes({})

    def _read(self, *sources: Source) -> None:
        self._sources = sources
        self._clear()
        self.summary.setText("Reading…")
        self.use.setEnabled(True)
        self._job.start(lambda: _reading(sources), self._arrived, failed=self._show_fault)

    def _read_sheet(self) -> None:
        source = (
            replace(self._sources[0], sheet=self._table.sheet) if self._table else self._sources[0]
        )
        self._sheet_job.start(lambda: _reading_sheet(source), self._arrived, failed=self._say_fault)

    def _check(self, selection: Selection) -> None:
        if not (table := self._table):
            return
        self._selection, self._observations = selection, None
        self.columns.show_selection(selection)
        self.options.show_selection(selection)
        self.preview.show_fitted(selection.columns)
        self._offer_fixes({})
        self.use.setEnabled(True)
        self._job.start(lambda: _checking(table, selection), self._arrived, failed=self._show_fault)

    def _change(self, **changes: Any) -> None:
        self._check(replace(self._selection, **changes))

    def _arrived(self, snapshot: Progress | _Read | _Checked | Sheet) -> None:
        if isinstance(snapshot, Progress):
            self.progress.setValue(round(100 * snapshot.progress))
            self.progress.setVisible(self._job.running and self._job.seconds > 0.3)
        elif isinstance(snapshot, _Read):
            self._show_table(snapshot)
        elif isinstance(snapshot, Sheet):
            self.preview.show_sheet(snapshot)
        else:
            self._show_checked(snapshot)

    def _show_busy(self, busy: bool) -> None:
        if not busy:
            self.progress.hide()

    def _show_table(self, read: _Read) -> None:
        table = self._table = read.table
        size = f"{counted(table.row_count, 'row')}, {counted(len(table.columns), 'column')}"
        place = f", in cells {table.cells}" * bool(table.cells)
        cut = f"; the first {SHOWN_COLUMNS} are previewed" * (len(table.columns) > SHOWN_COLUMNS)
        self.summary.setText(size + place + cut)
        rereadable = len(self._sources) == 1
        self.options.show_table(table, rereadable)
        self.columns.show_table(table)
        self.preview.show_table(table, choosable=rereadable and bool(table.cells))
        self._check(read.selection)

    def _show_checked(self, checked: _Checked) -> None:
        self._observations, self._sound = checked.observations, self._selection
        rows, columns = checked.observations.values.shape
        gaps = f", with {counted(checked.gaps, 'missing cell')}" if checked.gaps else ""
        ready = f"Ready to fit {counted(columns, 'column')} of {counted(rows, 'row')}{gaps}."
        # The list of columns says already why some are not fitted.
        notes = [note for note in checked.observations.notes if not note.startswith(CARRIED)]
        more = [f"The result has {len(notes) - SHOWN_NOTES} more notes."] * (
            len(notes) > SHOWN_NOTES + 1
        )
        self.notice.say(" ".join([ready, *(notes[:SHOWN_NOTES] if more else notes), *more]))
        fixes: Fixes = {}
        if any(note.endswith(CODE_NOTE) for note in notes):
            fixes["Read such codes as numbers"] = lambda: self._change(keep_codes=True)
        elif self._selection.keep_codes:
            fixes["Count codes such as -999 as missing"] = lambda: self._change(keep_codes=False)
        if self._selection.brackets and self._sources:
            fixes["Ask again about (2) and 2-"] = lambda: self._change(brackets=None)
        self._offer_fixes(fixes)
        if self._accept_when_ready:
            self.accept()

    def _say_fault(self, error: Exception) -> None:
        self.notice.say(describe(error), "error")

    def _show_fault(self, error: Exception) -> None:
        self._accept_when_ready = False
        self.use.setEnabled(False)
        self._say_fault(error)
        if self._table is None:
            self.summary.setText("Not read")
            self.preview.show_table(None, choosable=len(self._sources) == 1)
        fixes = self._fixes_for(error) if isinstance(error, CellError) else {}
        if self._table and (extra := self._selection.columns[MAX_VARIABLES:]):
            fewer = partial(self.columns.give_role, "ignore", *extra)
            fixes[f"Fit the first {MAX_VARIABLES}"] = fewer
        if sound := self._sound:
            fixes["Undo my change"] = lambda: self._check(sound)
        self._offer_fixes(fixes | self._file_fixes())
        (self.fixes[0] if self.fixes else self.cancel).setFocus()
        if isinstance(error, CellError) and self._table:
            place = self._table.names.index(error.column)
            self.columns.select(place)
            self.preview.show_cell(error.row, place)

    def _file_fixes(self) -> Fixes:
        """For what has to be mended in the file itself."""
        sources, fixes = self._sources, Fixes()
        if not (sources and sources[0].path):
            return {"Paste again": self._paste_again} if sources else {}
        path = Path(sources[0].path)
        # The system would run a file of some other kinds.
        if len(sources) == 1 and path.suffix.lower() in TABLE_SUFFIXES and path.is_file():
            fixes["Edit the file…"] = lambda: dialogs.open_outside(path)
        elif path.parent.is_dir():
            fixes["Show the folder…"] = lambda: dialogs.open_outside(path.parent)
        fixes[f"Read the file{'s' * (len(sources) > 1)} again"] = lambda: self._read(*sources)
        return fixes

    def _paste_again(self) -> None:
        self.open_source(Source(text=QApplication.clipboard().text()))

    def _fixes_for(self, error: CellError) -> Fixes:
        old, name = self._selection, error.column
        word = shortened(error.cell, 16).replace("&", "&&")
        as_missing: Fixes = {
            f"Count “{word}” as missing": lambda: self._change(missing=(*old.missing, error.cell))
        }
        by_fault: dict[str, Fixes] = {
            "word": as_missing,
            "ambiguous": {
                "The decimal mark is a point": lambda: self._change(decimal_mark="."),
                "The decimal mark is a comma": lambda: self._change(decimal_mark=","),
            },
            "sign": {
                "They are positive": lambda: self._change(brackets="positive"),
                "They are negative": lambda: self._change(brackets="negative"),
            },
            "log": {
                "Fit it without the logarithm": lambda: self._check(old.with_scale(name, Scale()))
            },
            "count": {
                "Read it as numbers": lambda: self._change(types=old.types | {name: "number"})
            },
        }
        fixes = by_fault.get(error.fault, {})
        itemised = self._table and old.type(self._table.column(name)) in ("rating", "category")
        if itemised and error.fault in ("word", "sign"):
            fixes["Read it as categories"] = lambda: self._change(
                types=old.types | {name: "category"}
            )
        return fixes | {"Leave the column out": lambda: self.columns.give_role("ignore", name)}

    def _offer_fixes(self, fixes: Fixes) -> None:
        for old in self.fixes:
            old.hide()
            old.deleteLater()
        self.fixes = [button(title, fix) for title, fix in fixes.items()]
        for place, fix_button in enumerate(self.fixes):
            self._fix_row.insertWidget(place, fix_button)


def _reading(sources: Sequence[Source]) -> Iterator[Progress | _Read]:
    require(sources[0].path or sources[0].text.strip(), NOTHING_COPIED)
    table = yield from with_progress(reading_several(sources))
    yield _Read(table, default_selection(table))


def _reading_sheet(source: Source) -> Iterator[Progress | Sheet]:
    yield (yield from with_progress(reading_cells(source)))


def _checking(table: Table, selection: Selection) -> Iterator[Progress | _Checked]:
    observations = yield from with_progress(observing(table, selection))
    yield _Checked(observations, int(np.isnan(observations.values).sum()))
