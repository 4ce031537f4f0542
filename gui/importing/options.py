"""The controls that overrule the reader."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from engine.data.reader import ENCODINGS, Source
from engine.data.selection import Selection
from engine.data.table import Table
from gui.theme import GAP
from gui.widgets.controls import combo, explain, label
from gui.widgets.layout import row

MARKS = {None: "Automatic", ".": "Point: 1,234.5", ",": "Comma: 1.234,5"}


class ReadingOptions(QWidget):
    """`reread` carries a changed source, and `settled` a selection that reads cells otherwise."""

    reread = Signal(Source)
    settled = Signal(Selection)

    def __init__(self) -> None:
        super().__init__()
        self.sheet = combo("Sheet", {}, "The workbook's sheet that holds the table.")
        self.table = combo("Table", {}, "Several tables were found. Only one is read.")
        tip = "Change it if letters such as ł, ж or 質 look wrong in the preview."
        self.encoding = combo("Encoding", {None: "Automatic", **ENCODINGS}, tip)
        self.mark = combo("Decimal mark", MARKS, "Settles numbers such as 1,234.")
        self.missing = QLineEdit(placeholderText="such as n.d.; 0")
        self.missing.setAccessibleName("Also missing")
        explain(self.missing, "Cells that stand for a missing value, with semicolons between them.")
        self.has_header = QCheckBox("Has column names")
        explain(self.has_header, "Untick it if the table's first row is data.")
        self._labels: dict[QWidget, QWidget] = {}
        line = row(spacing=GAP)
        for field in (self.sheet, self.table, self.encoding, self.mark, self.missing):
            self._labels[field] = label(field.accessibleName())
            field.setMaximumWidth(300 if field is self.table else 170)
            line.addWidget(self._labels[field])
            line.addWidget(field, 200 if field is self.table else 100)
        line.addWidget(self.has_header)
        line.addStretch(1)
        self.setLayout(line)
        self._source, self._selection = Source(), Selection(())
        self.sheet.activated.connect(self._choose_sheet)
        self.table.activated.connect(lambda place: self._read(table=place, cells=None))
        self.encoding.activated.connect(lambda: self._read(encoding=self.encoding.currentData()))
        self.has_header.clicked.connect(lambda ticked: self._read(has_header=ticked))
        self.mark.activated.connect(self._settle)
        self.missing.editingFinished.connect(self._settle)

    def show_source(self, source: Source | None) -> None:
        """None if the table cannot be read again."""
        self._source = source or Source()
        self.encoding.setCurrentIndex(max(self.encoding.findData(self._source.encoding), 0))
        self._offer(self.encoding, bool(self._source.path))
        self._list(self.sheet, (), 0)
        self._list(self.table, (), 0)
        self.has_header.setVisible(source is not None)

    def show_table(self, table: Table | None, rereadable: bool) -> None:
        self.mark.setEnabled(table is not None)
        self.missing.setEnabled(table is not None)
        if table and rereadable:
            self._source = replace(self._source, sheet=table.sheet)
            current = table.sheets.index(table.sheet) if table.sheet else 0
            self._list(self.sheet, table.sheets, current)
            if table.tables or not self._source.cells:
                self._list(self.table, table.tables, table.place)
            else:
                self.table.setCurrentIndex(-1)
            self._offer(self.encoding, bool(self._source.path and table.cells and not table.sheets))
            self.has_header.setChecked(table.has_header)
            self.has_header.setVisible(bool(table.cells))

    def show_selection(self, selection: Selection) -> None:
        self._selection = selection
        self.mark.setCurrentIndex(list(MARKS).index(selection.decimal_mark))
        self.missing.setText("; ".join(selection.missing))

    def _list(self, box: QComboBox, entries: tuple[str, ...], current: int) -> None:
        box.clear()
        box.addItems(entries)
        box.setCurrentIndex(current)
        self._offer(box, len(entries) > 1)

    def _offer(self, field: QWidget, offered: bool) -> None:
        field.setVisible(offered)
        self._labels[field].setVisible(offered)

    def read_cells(self, cells: str) -> None:
        self._read(cells=cells, table=None, has_header=None)

    def _choose_sheet(self) -> None:
        self._read(sheet=self.sheet.currentText(), table=None, cells=None, has_header=None)

    def _read(self, **changes: Any) -> None:
        self._source = replace(self._source, **changes)
        self.reread.emit(self._source)

    def _settle(self) -> None:
        old, typed = self._selection, self.missing.text()
        words = tuple(filter(None, map(str.strip, typed.split(";"))))
        missing = old.missing if typed == "; ".join(old.missing) else words
        if (new := replace(old, decimal_mark=self.mark.currentData(), missing=missing)) != old:
            self.settled.emit(new)
