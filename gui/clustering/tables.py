"""The card under the picture: the fit's numbers, one table at a time."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QMenu, QStyledItemDelegate, QStyleOptionViewItem

from engine.editing import tasks
from engine.editing.document import Document
from engine.mixture.records import Fit
from engine.plots.criteria import distinct_fits
from engine.plots.display import number
from gui.clustering import grids
from gui.clustering.displays import colours
from gui.export.blocks import Grid
from gui.widgets.controls import (
    Segmented,
    button,
    explain,
    menu_button,
    save_button,
    small,
)
from gui.widgets.layout import Card
from gui.widgets.table import Index, TableView

# A page -> its button, its heading, and its tooltip.
PAGES = {
    "groups": ("Groups", "Groups", "Each group's share of the rows, means and spreads."),
    "answers": ("Answers", "Probability of each answer", "Item probabilities, group by group."),
    "cutoffs": ("Cut-offs", "Cut-offs", "Where the groups part, and how often that errs."),
    "known": ("Known labels", "Rows of each known label", "Known labels against the groups."),
    "fits": ("All fits", "All fits, best first", "Every fit tried. Double-click one to see it."),
    "parameters": ("Parameters", "Parameters", "The numbers that define the mixture."),
}  # fmt: skip
GRIDS = {
    "answers": grids.answers_grid,
    "known": grids.known_grid,
    "parameters": grids.parameters_grid,
}
# These have a row for each group.
BY_GROUP = ("groups", "known")
INTERVALS = "A 95% bootstrap interval is the range of the estimate over refits to resampled rows."
WIDEST_COLUMN = 380
TIPS = (
    "Select a group to pick it out in the picture, and double-click it to rename it.",
    "The rows for which this group is the likeliest.",
    "The group's estimated share of all rows. Rows that could belong to two count partly in each.",
)


class _Swatches(QStyledItemDelegate):
    """Puts each group's colour before its name."""

    colours: tuple[str, ...] = ()

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if self.colours:
            option.features |= option.ViewItemFeature.HasDecoration

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if index.row() < len(self.colours):
            radius = option.rect.height() / 4.2
            centre = QPointF(option.rect.left() + 2.6 * radius, option.rect.center().y() + 1)
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(self.colours[index.row()]))
            painter.drawEllipse(centre, radius, radius)
            painter.restore()


class TablesCard(Card):
    picked = Signal(object)
    rename_asked = Signal(int)
    fit_chosen = Signal(Fit)
    intervals_asked = Signal()
    turned = Signal()

    def __init__(self) -> None:
        self.table = TableView("Groups")
        super().__init__("Groups", (self.table, 1))
        self._swatches = _Swatches(self)
        self._shown: tuple[object, ...] = ()
        self._measured: object = None
        self._fits: Sequence[Fit] = ()
        self._selecting = False
        self.table.setItemDelegateForColumn(0, self._swatches)
        self.table.setMinimumHeight(60)
        self.table.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.horizontalHeader().setMaximumSectionSize(WIDEST_COLUMN)
        self.pages = Segmented("Table", {page: name for page, (name, _, _) in PAGES.items()})
        for page, (_, _, tip) in PAGES.items():
            explain(self.pages.buttons[page], tip)
        self.resample = small(button("Add 95% intervals", self.intervals_asked.emit, INTERVALS))
        self.resample.hide()
        for part in (self.resample, self.pages, save_button("table", self.table.actions_menu)):
            self.header.addWidget(part)
        self.pages.chosen.connect(self.turned)
        self.table.selectionModel().selectionChanged.connect(self._pick)
        self.table.doubleClicked.connect(self._activate)

    def offer(self, menu: QMenu) -> None:
        edit = menu_button("Edit groups", menu, "Rename, recolour, reorder, join or split a group.")
        self.header.insertWidget(2, small(edit))

    def show_document(
        self, document: Document, selected: int | None, column: int | None, idle: bool
    ) -> None:
        """`column` is the histogram's, while that view is shown."""
        observations = document.data.observations
        offered = {
            "answers": any(variable.levels for variable in observations.variables),
            "cutoffs": column is not None,
            "known": observations.known is not None,
            "fits": document.search is not None,
        }
        for page, there in offered.items():
            self.pages.buttons[page].setVisible(there)
        if not offered.get(self.pages.value(), True):
            self.pages.set_value("groups")
        page = self.pages.value()
        self.resample.setVisible(idle and not document.intervals and tasks.can_resample(document))
        self._selecting = True
        if (document, page, column) != self._shown:
            self._shown = (document, page, column)
            self._show_page(document, page, column or 0)
        measured = (page, document.intervals is None, document.tally, document.styles)
        if measured != self._measured:
            self._measured = measured
            self.table.fit_columns()
        if page in BY_GROUP and selected != self._selected():
            self.table.clearSelection() if selected is None else self.table.selectRow(selected)
        self._selecting = False

    def _show_page(self, document: Document, page: str, column: int) -> None:
        ranged, search = page == "groups" and bool(document.intervals), document.search
        self.heading.setText(PAGES[page][1] + ", with 95% intervals" * ranged)
        explain(self.heading, INTERVALS * ranged)
        self.table.setAccessibleName(PAGES[page][0])
        self._swatches.colours = colours(document) if page in BY_GROUP else ()
        grid = Grid((), ())
        if not document.fit:
            pass
        elif page == "groups":
            self._show_groups(document)
            return
        elif page == "fits" and search and search.best:
            self._fits = distinct_fits(search)
            grid = grids.fits_grid(search, self._fits)
        elif page == "cutoffs":
            grid = grids.cutoff_grid(document, column)
        elif page in GRIDS:
            grid = GRIDS[page](document)
        self.table.show_rows(grid.headers, grid.rows)

    def _show_groups(self, document: Document) -> None:
        """Cells are worked out only as they come into view, since a table may be very wide."""
        shares, measures = grids.shares(document), grids.measures(document)
        titles = [title for title, _ in measures]

        def cell(k: int, place: int) -> str:
            if place < len(TIPS):
                named = not place and k < len(document.styles) and document.styles[k].name
                return f"{number(k)} {named}" if named else shares[k][place]
            return measures[place - len(TIPS)][1](k) if k < len(document.styles) else ""

        self.table.show_cells(
            ["Group", "Rows", "Share", *titles], len(shares), cell, [*TIPS, *titles]
        )

    def _selected(self) -> int | None:
        rows = self.table.selectionModel().selectedRows()
        return rows[0].row() if len(rows) == 1 else None

    def _pick(self) -> None:
        if not self._selecting and self.pages.value() in BY_GROUP:
            self.picked.emit(self._selected())

    def _activate(self, index: Index) -> None:
        if self.pages.value() in BY_GROUP:
            self.rename_asked.emit(index.row())
        elif self.pages.value() == "fits":
            self.fit_chosen.emit(self._fits[index.row()])
