"""The table as it was read, or the whole sheet to choose its cells from."""

from collections.abc import Collection

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QStackedWidget, QStyledItemDelegate, QStyleOptionViewItem

from engine.data.sheets import Sheet, column_letters
from engine.data.table import Table
from gui.session import Session
from gui.theme import appearance
from gui.widgets.controls import button, label
from gui.widgets.layout import Card
from gui.widgets.table import Index, TableView

SHOWN_COLUMNS = 100
SHOWN_LETTERS = 200


class Tint(QStyledItemDelegate):
    """Tints the fitted columns, greys the rest, and marks a cell that cannot be used."""

    fitted: Collection[int] = ()
    faulty: tuple[int, int] | None = None

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if (index.row(), index.column()) == self.faulty:
            option.backgroundBrush = QColor(appearance().theme.error)  # type: ignore[assignment]
            option.palette.setColor(QPalette.ColorRole.Text, QColor(appearance().theme.surface))
        elif index.column() in self.fitted:
            option.backgroundBrush = QColor(appearance().theme.accent_wash)  # type: ignore[assignment]
        else:
            option.palette.setColor(QPalette.ColorRole.Text, QColor(appearance().theme.muted))


class Preview(Card):
    """`sheet_wanted` asks for `show_sheet`, and `cells_chosen` carries a range such as B3:F60."""

    sheet_wanted = Signal()
    cells_chosen = Signal(str)
    column_clicked = Signal(int)

    def __init__(self, session: Session) -> None:
        self.rows, self.cells = TableView("Preview", session), TableView("Whole sheet", session)
        self.tint = Tint(self.rows)
        self.rows.setItemDelegate(self.tint)
        self.cells.setSelectionBehavior(TableView.SelectionBehavior.SelectItems)
        self.cells.setSelectionMode(TableView.SelectionMode.ContiguousSelection)
        self.cells.setShowGrid(True)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.rows)
        self._pages.addWidget(self.cells)
        self._hint = label(
            "Drag over the table, starting at its column names. Select only the names to read "
            "from there to the end.",
            "muted",
            wrap=True,
        )
        super().__init__("Preview", self._hint, (self._pages, 1))
        tip = "See the whole sheet, and drag over the column names and the data."
        self.choose = button("Choose cells…", self.sheet_wanted.emit, tip)
        self.back = button("Back", lambda: self._turn(self.rows))
        self.read = button("Read these cells", self._read_selected)
        for each in (self.choose, self.back, self.read):
            self.header.addWidget(each)
        self._names: tuple[str, ...] = ()
        self._sheet: Sheet | None = None
        self._choosable = False
        self.cells.selectionModel().selectionChanged.connect(self._offer_reading)
        self.rows.horizontalHeader().sectionClicked.connect(self._header_clicked)
        self._turn(self.rows)

    def show_table(self, table: Table | None, choosable: bool) -> None:
        self._choosable, self._sheet = choosable, None
        self._names = table.names[:SHOWN_COLUMNS] if table else ()
        for view in (self.rows, self.cells):
            view.show_rows((), ())
        self._turn(self.rows)
        if table:

            def cell(row: int, across: int) -> str:
                column = table.columns[across - 1]
                text = column.cell(row) if across else str(table.row_numbers[row])
                return column.value_labels.get(text, text)[:SHOWN_LETTERS] if across else text

            self.rows.show_cells(["Row", *self._names], table.row_count, cell)

    def show_fitted(self, names: Collection[str]) -> None:
        self.tint.fitted = {place for place, name in enumerate(self._names, 1) if name in names}
        self.tint.faulty = None
        self.rows.viewport().update()

    def show_cell(self, row: int, place: int) -> None:
        self.tint.faulty = (row, place + 1)
        self.rows.viewport().update()
        index = self.rows.model().index(row, min(place + 1, SHOWN_COLUMNS))
        self.rows.scrollTo(index, TableView.ScrollHint.PositionAtCenter)

    def show_sheet(self, sheet: Sheet) -> None:
        self._sheet = sheet

        def cell(row: int, across: int) -> str:
            return (
                sheet.cell(row, across - 1)[:SHOWN_LETTERS] if across else str(sheet.numbers[row])
            )

        places = range(sheet.left, sheet.left + min(sheet.width, SHOWN_COLUMNS))
        self.cells.show_cells(["Row", *map(column_letters, places)], len(sheet), cell)
        self._turn(self.cells)
        self.cells.setFocus()

    def _turn(self, page: TableView) -> None:
        choosing = page is self.cells
        self._pages.setCurrentWidget(page)
        self.heading.setText("Whole sheet" if choosing else "Preview")
        self.choose.setVisible(self._choosable and not choosing)
        for part in (self._hint, self.back, self.read):
            part.setVisible(choosing)
        self._offer_reading()

    def _offer_reading(self) -> None:
        self.read.setEnabled(self.cells.selectionModel().hasSelection())

    def _header_clicked(self, across: int) -> None:
        if across:
            self.column_clicked.emit(across - 1)

    def _read_selected(self) -> None:
        sheet, chosen = self._sheet, self.cells.selectionModel().selection()
        assert sheet
        areas = [chosen.at(place) for place in range(chosen.count())]
        top, bottom = min(area.top() for area in areas), max(area.bottom() for area in areas)
        left, right = min(area.left() for area in areas), max(area.right() for area in areas)
        # A row's number, or the last column shown, stands for all the columns to its right.
        right = sheet.width if right in (0, SHOWN_COLUMNS) else right
        first, last = (column_letters(sheet.left + max(0, end - 1)) for end in (left, right))
        ending = sheet.numbers[bottom] if bottom > top else ""
        self.cells_chosen.emit(f"{first}{sheet.numbers[top]}:{last}{ending}")
