"""The part each column plays: fitted, on a log scale, weight or known labels."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QHeaderView, QTreeWidget, QTreeWidgetItem

from engine.data.selection import Selection
from engine.data.table import Table
from gui.widgets.controls import button, combo, explain
from gui.widgets.layout import Card, form

NAME, KIND, LOG = range(3)


class ColumnChooser(Card):
    """`changed` carries the selection after each of the user's edits."""

    changed = Signal(Selection)

    def __init__(self) -> None:
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setStyleSheet("QTreeView::item { padding: 3px; }")
        self.list.setAccessibleName("Columns to fit")
        self.list.setHeaderLabels(["Fit", "Holds", "log₁₀"])
        self.list.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        explain(
            self.list,
            "Ticked columns are clustered; the others are carried along to the results. Take the "
            "logarithm of positive measurements that span orders of magnitude.",
        )
        self.weight, self.label = combo("Weights", {}), combo("Known labels", {})
        parts = form(
            ("Weights", self.weight, "A row of weight 3 counts as three identical rows."),
            ("Known labels", self.label, "Never fitted: only compared with the clusters found."),
        )
        super().__init__("Columns", (self.list, 1), parts)
        self.all = button("All", self._fit_all, "Fit every column of numbers.")
        self.none = button("None", lambda: self._emit(self._fitting(())), "Untick every column.")
        self.header.addWidget(self.all)
        self.header.addWidget(self.none)
        self._table: Table | None = None
        self._selection = Selection(())
        self._items: list[QTreeWidgetItem] = []
        self.list.itemChanged.connect(self._ticked)
        self.weight.activated.connect(lambda: self._give_part("weight", self.weight))
        self.label.activated.connect(lambda: self._give_part("label", self.label))

    def show_table(self, table: Table | None) -> None:
        self._table = table
        columns = table.columns if table else ()
        self.list.clear()
        self._items = [QTreeWidgetItem([column.name, column.kind, ""]) for column in columns]
        self.list.addTopLevelItems(self._items)
        numbers = [column for column in columns if column.kind in ("number", "row number")]
        for box, offered in ((self.weight, numbers), (self.label, columns)):
            box.clear()
            box.addItem("None", None)
            for column in offered:
                box.addItem(column.name, column.name)
        self.setEnabled(table is not None)

    def show_selection(self, selection: Selection) -> None:
        self._selection = selection
        fitted, logged = set(selection.columns), set(selection.log)
        with QSignalBlocker(self.list):
            for item in self._items:
                name = item.text(NAME)
                item.setCheckState(NAME, _state(name in fitted))
                log = _state(name in logged) if name in fitted else None
                item.setData(LOG, Qt.ItemDataRole.CheckStateRole, log)
        for box, chosen in ((self.weight, selection.weight), (self.label, selection.label)):
            box.setCurrentIndex(max(0, box.findData(chosen)))

    def leave_out(self, name: str) -> None:
        self._emit(self._without(name))

    def _ticked(self) -> None:
        fitted, logged = (
            tuple(item.text(NAME) for item in self._items if item.checkState(place) == _state(True))
            for place in (NAME, LOG)
        )
        self._selection = replace(self._selection, log=logged)
        self._emit(self._fitting(fitted))

    def _fit_all(self) -> None:
        assert self._table
        old = self._selection
        numbers = {c.name for c in self._table.columns if c.kind == "number"} - {
            old.weight,
            old.label,
        }
        wanted = numbers | set(old.columns)
        self._emit(self._fitting(tuple(name for name in self._table.names if name in wanted)))

    def _give_part(self, part: str, box: QComboBox) -> None:
        self._emit(replace(self._without(box.currentData()), **{part: box.currentData()}))

    def _fitting(self, names: tuple[str, ...]) -> Selection:
        """A column has one part, so fitting it takes away any other."""
        old = self._selection
        return replace(
            old,
            columns=names,
            log=tuple(name for name in old.log if name in names),
            weight=None if old.weight in names else old.weight,
            label=None if old.label in names else old.label,
        )

    def _without(self, name: str | None) -> Selection:
        rest = self._fitting(tuple(other for other in self._selection.columns if other != name))
        return replace(
            rest,
            weight=None if rest.weight == name else rest.weight,
            label=None if rest.label == name else rest.label,
        )

    def _emit(self, selection: Selection) -> None:
        self.show_selection(selection)
        self.changed.emit(selection)


def _state(ticked: bool) -> Qt.CheckState:
    return Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked
