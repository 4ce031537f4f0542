"""The list of a table's columns, with the role, type and scale of each."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QHeaderView, QTreeWidget, QTreeWidgetItem

from engine.columns import Scale
from engine.data.roles import Role
from engine.data.selection import Selection
from engine.data.table import Column, Table
from engine.numerals import counted
from gui.theme import appearance
from gui.widgets.controls import ElidedLabel, button, combo, label
from gui.widgets.layout import Card, row

NAME, ROLE, TYPE = range(3)
ROLES: dict[Role, str] = {
    "fit": "Fit",
    "compare": "Compare",
    "label": "Known labels",
    "weight": "Weight",
    "sample": "Sample",
    "identifier": "Identifier",
    "ignore": "Ignore",
}
TYPES = {"number": "Number", "count": "Count", "rating": "Rating", "category": "Category"}
SCALES = [Scale(), Scale("log"), *(Scale("arcsinh", cofactor) for cofactor in (5, 150, 1000))]


class ColumnChooser(Card):
    """`changed` carries the selection after each of the user's edits."""

    changed = Signal(Selection)

    def __init__(self) -> None:
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setStyleSheet("QTreeView::item { padding: 3px 10px 3px 3px; }")
        self.list.setAccessibleName("Columns")
        self.list.setHeaderLabels(["Column", "Use", "Type", "Remark"])
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for place in (ROLE, TYPE):
            self.list.header().setSectionResizeMode(place, QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setResizeContentsPrecision(50)
        self.selected = ElidedLabel(look="muted")
        self.role = combo(
            "Use",
            ROLES,
            "Fitted columns make the groups. The groups are then compared on others, or checked "
            "against known labels. Every column is carried into the results.",
        )
        self.type = combo(
            "Type",
            TYPES,
            "A rating has ordered levels and a category unordered ones. A weight that is a count "
            "stands for so many rows; one that is a number is a survey weight.",
        )
        self.scale = combo(
            "Scale",
            {},
            "Take the logarithm of positive values that span orders of magnitude. Arcsinh also "
            "takes zero and below: x/150 suits flow cytometry, and x/5 mass cytometry.",
        )
        boxes = {"Use": self.role, "Type": self.type, "Scale": self.scale}
        parts = (part for name, box in boxes.items() for part in (label(name), (box, 1)))
        super().__init__("Columns", (self.list, 1), self.selected, row(*parts))
        self.all = button("Fit all", self._fit_all, "Fit every measurement and item.")
        self.none = button("Fit none", self._fit_none, "Untick every column.")
        self.header.addWidget(self.all)
        self.header.addWidget(self.none)
        self._columns: tuple[Column, ...] = ()
        self._selection = Selection(())
        self._items: list[QTreeWidgetItem] = []
        self._scales = SCALES
        self.list.itemChanged.connect(self._ticked)
        self.list.itemSelectionChanged.connect(self._show_selected)
        self.role.activated.connect(self._choose_role)
        self.type.activated.connect(self._choose_type)
        self.scale.activated.connect(self._choose_scale)
        appearance().changed.connect(self._restyle)

    def show_table(self, table: Table | None) -> None:
        self._columns = table.columns if table else ()
        with QSignalBlocker(self.list):
            self.list.clear()
            self._items = [QTreeWidgetItem([column.name]) for column in self._columns]
            self.list.addTopLevelItems(self._items)
        metrics = self.list.fontMetrics()
        widest = max((metrics.horizontalAdvance(c.name) for c in self._columns[:200]), default=0)
        self.list.setColumnWidth(NAME, min(max(widest, 50) + 56, appearance().pixels(210)))
        self.setEnabled(table is not None)
        self._show_selected()

    def show_selection(self, selection: Selection) -> None:
        self._selection, roles, theme = selection, selection.roles(), appearance().theme
        ink, accent, muted = QColor(theme.ink), QColor(theme.accent), QColor(theme.muted)
        with QSignalBlocker(self.list), QSignalBlocker(self.list.model()):
            for item, column in zip(self._items, self._columns, strict=True):
                role = roles.get(column.name, "ignore")
                fitted = role == "fit"
                item.setCheckState(
                    NAME, Qt.CheckState.Checked if fitted else Qt.CheckState.Unchecked
                )
                texts = (
                    column.name,
                    ROLES[role],
                    self._type(column).title(),
                    self._remark(column, role),
                )
                for place, text in enumerate(texts):
                    item.setText(place, text)
                    item.setForeground(
                        place, (accent if place == ROLE else ink) if fitted else muted
                    )
        self.list.doItemsLayout()
        fitting = f"{len(selection.columns):,} of {counted(len(self._columns), 'column')} fitted"
        self.heading.setText(fitting if self._columns else "Columns")
        self._show_selected()

    def select(self, place: int) -> None:
        self.list.setCurrentItem(self._items[place])

    def give_role(self, role: Role, *names: str) -> None:
        order = [column.name for column in self._columns]
        self.changed.emit(self._selection.with_roles(dict.fromkeys(names, role), order))

    def _restyle(self) -> None:
        self.show_selection(self._selection)

    def _type(self, column: Column) -> str:
        unread = column.type in ("text", "date") and column.name not in self._selection.types
        return column.type if unread else self._selection.type(column)

    def _remark(self, column: Column, role: Role) -> str:
        if role != "fit":
            reason = self._selection.reasons.get(column.name, "")
            return reason[:1].upper() + reason[1:]
        scale = self._selection.scale(column.name)
        return "" if scale == Scale() else f"Fitted as {scale.title('x')}"

    def _chosen(self) -> list[Column]:
        return [self._columns[index.row()] for index in self.list.selectionModel().selectedRows()]

    def _show_selected(self) -> None:
        chosen, selection = self._chosen(), self._selection
        names = chosen[0].name if len(chosen) == 1 else counted(len(chosen), "column")
        self.selected.setText(f"Change {names}:" if chosen else "Select columns to change them:")
        scales = {selection.scale(column.name) for column in chosen}
        self._scales = list(dict.fromkeys([*SCALES, *scales]))
        self.scale.clear()
        for place, scale in enumerate(self._scales):
            self.scale.addItem("As it is" if scale == Scale() else scale.title("x"), place)
        roles = selection.roles()
        _show_common(self.role, {roles.get(column.name, "ignore") for column in chosen})
        _show_common(self.type, set(map(self._type, chosen)))
        _show_common(self.scale, set(map(self._scales.index, scales)))
        self.scale.setEnabled(any(column.name in selection.columns for column in chosen))

    def _ticked(self, item: QTreeWidgetItem) -> None:
        ticked = item.checkState(NAME) == Qt.CheckState.Checked
        self.give_role("fit" if ticked else "ignore", item.text(NAME))

    def _fit_all(self) -> None:
        roles = self._selection.roles()
        usable = (c.name for c in self._columns if self._type(c) in TYPES and not c.identifies)
        self.give_role("fit", *(n for n in usable if roles.get(n, "compare") == "compare"))

    def _fit_none(self) -> None:
        self.give_role("ignore", *self._selection.columns)

    def _choose_role(self) -> None:
        self.give_role(self.role.currentData(), *(column.name for column in self._chosen()))

    def _choose_type(self) -> None:
        selection, chosen = self._selection, self.type.currentData()
        names = [column.name for column in self._chosen()]
        for name in names if chosen != "number" else ():
            selection = selection.with_scale(name, Scale())
        self.changed.emit(replace(selection, types=selection.types | dict.fromkeys(names, chosen)))

    def _choose_scale(self) -> None:
        selection, scale = self._selection, self._scales[self.scale.currentData()]
        for column in self._chosen():
            if column.name in selection.columns:
                selection = selection.with_scale(column.name, scale)
        self.changed.emit(selection)


def _show_common(box: QComboBox, values: set[str] | set[int] | set[Role]) -> None:
    """Blank if the selected columns differ."""
    box.setEnabled(bool(values))
    box.setCurrentIndex(box.findData(next(iter(values))) if len(values) == 1 else -1)
