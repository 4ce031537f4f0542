"""The card under the picture: the clusters' numbers, known labels and cut-offs."""

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from engine.arrays import Floats
from engine.editing import tasks
from engine.editing.document import Document
from engine.plots.display import number
from gui.clustering import grids
from gui.clustering.displays import colours
from gui.export.blocks import Grid
from gui.widgets.controls import Segmented, button, explain
from gui.widgets.layout import Card
from gui.widgets.table import Index, TableView

PAGES = {
    "clusters": ("Clusters", "Each cluster's share of the rows, mean and standard deviation."),
    "known": ("Known labels", "How the known labels fall among the clusters."),
    "cutoffs": ("Cut-offs", "Where the histogram's groups part, and how often that errs."),
}
INTERVALS = "A 95% bootstrap interval is the range of the estimate over refits to resampled rows."
WIDEST_COLUMN = 260
TIPS = (
    "Select a cluster to pick it out in the picture.",
    "The rows for which this cluster is the likeliest.",
    "The cluster's weight in the mixture.",
)


class _Swatches(QStyledItemDelegate):
    """Puts each cluster's colour at the end of its first cell."""

    colours: tuple[str, ...] = ()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if index.row() < len(self.colours):
            cell = option.rect
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(self.colours[index.row()]))
            radius = cell.height() / 4.5
            painter.drawEllipse(
                QPointF(cell.left() + 7 * radius, cell.center().y() + 1), radius, radius
            )
            painter.restore()


class TablesCard(Card):
    picked = Signal(object)
    intervals_asked = Signal()
    turned = Signal()

    def __init__(self) -> None:
        self.table = TableView("Clusters")
        super().__init__("Clusters", (self.table, 1))
        self._swatches = _Swatches(self)
        self._measured: object = None
        self._selecting = False
        self.table.setItemDelegateForColumn(0, self._swatches)
        self.table.setMinimumHeight(60)
        self.table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.horizontalHeader().setMaximumSectionSize(WIDEST_COLUMN)
        self.pages = Segmented("Table", {page: name for page, (name, _) in PAGES.items()})
        for page, (_, tip) in PAGES.items():
            explain(self.pages.buttons[page], tip)
        self.resample = button("Add 95% intervals", self.intervals_asked.emit, INTERVALS)
        self.resample.setStyleSheet("padding: 3px 9px;")
        self.resample.hide()
        self.header.addWidget(self.resample)
        self.header.addWidget(self.pages)
        self.pages.chosen.connect(self.turned)
        self.table.selectionModel().selectionChanged.connect(self._pick)

    def show_document(
        self, document: Document, selected: int | None, cut: tuple[int, Floats] | None, idle: bool
    ) -> None:
        """`cut` is the histogram's column and its extent, while that view is shown."""
        offered = {"known": document.subject.observations.known is not None, "cutoffs": bool(cut)}
        for page, there in offered.items():
            self.pages.buttons[page].setVisible(there)
        if not offered.get(self.pages.value(), True):
            self.pages.set_value("clusters")
        self.pages.setVisible(any(offered.values()))
        page = self.pages.value()
        self.resample.setVisible(idle and not document.intervals and tasks.can_resample(document))
        self._swatches.colours = () if page == "cutoffs" else colours(document)
        self._selecting = True
        if not document.fit:
            self._show_grid("Clusters", None)
        elif page == "known":
            self._show_grid("Rows of each known label", grids.known_grid(document))
        elif page == "cutoffs" and cut:
            self._show_grid("Cut-offs", grids.cutoff_grid(document, *cut))
        else:
            self._show_clusters(document)
        measured = (page, document.intervals is None, document.findings)
        if measured != self._measured:
            self._measured = measured
            self.table.fit_columns()
        if page != "cutoffs" and selected != self._selected():
            self.table.clearSelection() if selected is None else self.table.selectRow(selected)
        self._selecting = False

    def _show_grid(self, title: str, grid: Grid | None) -> None:
        self.heading.setText(title)
        self.table.show_rows(*((grid.headers, grid.rows) if grid else ((), ())))

    def _show_clusters(self, document: Document) -> None:
        self.heading.setText("Clusters, with 95% intervals" if document.intervals else "Clusters")
        explain(self.heading, INTERVALS if document.intervals else "")
        estimates, names = grids.Estimates(document), grids.column_names(document)
        headers = ["Cluster", "Rows", "Share"]
        headers += [f"{what} {name}" for what in ("Mean", "SD") for name in names]

        def cell(k: int, place: int) -> str:
            if place < len(TIPS):
                return (number, estimates.rows, estimates.share)[place](k)
            spread, column = divmod(place - len(TIPS), len(names))
            return (estimates.deviation if spread else estimates.mean)(k, column)

        tips = [
            *TIPS,
            *(f"{w} of {name}" for w in ("Mean", "Standard deviation") for name in names),
        ]
        self.table.show_cells(headers, len(document.slots), cell, tips)

    def _selected(self) -> int | None:
        rows = self.table.selectionModel().selectedRows()
        return rows[0].row() if len(rows) == 1 else None

    def _pick(self) -> None:
        if not self._selecting and self.pages.value() != "cutoffs":
            self.picked.emit(self._selected())
