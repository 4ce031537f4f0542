"""Where a model's data can come from: the open table, or a file."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QMenu, QWidget

from engine.data.reader import Source, reading
from engine.data.selection import Selection, default_selection
from engine.data.table import Table, packed
from engine.errors import InputError
from engine.numerals import shortened
from engine.symbolic.spec import TableSpec
from engine.symbolic.tables import table_spec
from engine.work import silently
from gui import dialogs
from gui.derivation.form.editor import ModelForm
from gui.session import Session

if TYPE_CHECKING:
    from engine.editing.document import OpenTable

MOST_OFFERED_COLUMNS = 40


@dataclass(frozen=True, eq=False)
class DataSource:
    table: Table
    selection: Selection

    def cells(self) -> TableSpec:
        return table_spec(self.table, self.selection.weight or "", (), self.selection)


Reading = Callable[[], Generator[None, None, DataSource]]


def from_file(path: Path) -> Generator[None, None, DataSource]:
    table = yield from silently(reading(Source(str(path))))
    return DataSource(table, default_selection(table))


def from_open_table(data: "OpenTable") -> Generator[None, None, DataSource]:
    """With any points that were moved, painted or erased by hand."""
    table = data.table
    if data.edited:
        # The Clustering tab has loaded this by now, but it would delay the window's start.
        from engine.editing.points import edited_table, table_rows

        table, rows = (yield from silently(edited_table(data))), np.sort(table_rows(data))
        columns = (
            replace(column, blocks=packed(np.array(list(column.cells()), object)[rows]))
            for column in table.columns
        )
        table = replace(table, columns=tuple(columns), row_numbers=table.row_numbers[rows])
    return DataSource(table, data.selection)


class DataMenu(QMenu):
    """Puts a table's cells into the form, so that the project keeps them."""

    def __init__(self, parent: QWidget, session: Session, form: ModelForm) -> None:
        super().__init__(parent)
        self._session, self._form = session, form
        self._job = session.job("Reading the table")
        self.open_table = self.addAction("", self._use_open_table)
        self.file = self.addAction("A &file…", self._use_file)
        self.aboutToShow.connect(self._name_open_table)

    def _name_open_table(self) -> None:
        data = self._session.table
        name = f": {shortened(data.table.name, 40)}".replace("&", "&&") if data else ""
        self.open_table.setText(f"The &open table{name}")
        self.open_table.setEnabled(data is not None)

    def _use_open_table(self) -> None:
        if data := self._session.table:
            self._read(partial(from_open_table, data))

    def _use_file(self) -> None:
        if path := dialogs.ask_open(self._form, "Choose the model's data", dialogs.TABLES):
            self._session.writer.protect(path)
            self._read(partial(from_file, path))

    def _read(self, source: Reading) -> None:
        def work() -> Iterator[DataSource | None]:
            yield (yield from source())

        self._job.start(work, self._ask_column)

    def _ask_column(self, source: DataSource) -> None:
        """A mixture is of one column."""
        table, selection = source.table, source.selection
        if self._form.draft.kind != "mixture":
            return self._use(source)
        others = [column for column in table.columns if column.name != selection.weight]
        names = [column.name for column in others if column.type not in ("text", "date")]
        choices = [replace(source, selection=replace(selection, columns=(n,))) for n in names]
        if not choices:
            return self._session.runner.failed.emit(InputError(f"{table.name} has no numbers."))
        if not choices[1:]:
            return self._use(choices[0])
        menu = QMenu(self._form)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.addAction("Which column holds the values?").setEnabled(False)
        for name, choice in zip(names[:MOST_OFFERED_COLUMNS], choices, strict=False):
            menu.addAction(shortened(name).replace("&", "&&"), partial(self._use, choice))
        return menu.popup(self._form.data.mapToGlobal(self._form.data.rect().topLeft()))

    def _use(self, source: DataSource) -> None:
        draft = self._form.draft
        self._job.call(
            lambda: draft.data_from(source.table, source.selection),
            lambda fields: self._form.load(
                replace(self._form.draft, **fields), "choosing the data"
            ),
        )
