"""The Clustering tab: from a table to its groups, how sure they are, and which start is best."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMenu, QStackedWidget, QTabBar

from engine.data.reader import Source
from engine.editing.document import Document
from engine.errors import require
from engine.studies.subject import FittedTable
from gui.clustering import report
from gui.clustering.charts import CHARTS
from gui.clustering.choices import Choices
from gui.clustering.displays import colours
from gui.clustering.exports import Exports
from gui.clustering.page import GroupsPage
from gui.clustering.picture import Viewing
from gui.clustering.starts.panel import StartsPanel
from gui.clustering.starts.state import State as StartsState
from gui.clustering.tables import PAGES as TABLES
from gui.clustering.workspace import Workspace
from gui.export.blocks import Block, Figure
from gui.inference.panel import InferencePanel, InferenceState
from gui.session import Session
from gui.tab import Tab
from gui.theme import GAP
from gui.widgets.controls import IconButton, button, menu_button
from gui.widgets.layout import column, panel, row
from gui.widgets.message import Banner

Page = Literal["groups", "inference", "starts"]
PAGES: dict[Page, str] = {
    "groups": "Find groups", "inference": "How sure is it?", "starts": "Which start is best?",
}  # fmt: skip
TEMPLATES_TIP = (
    "Regression lines, ages with errors, lifetimes, counts with extra zeros or a hidden Markov "
    "chain, for columns of this table."
)


@dataclass(frozen=True)
class TabState:
    document: Document | None = None
    choices: Choices = field(default_factory=Choices)
    viewing: Viewing = field(default_factory=Viewing)
    chart: str = "curves"
    table: str = "groups"
    page: Page = "groups"
    starts: StartsState | None = None
    inference: InferenceState | None = None

    def validate(self) -> None:
        require(self.chart in CHARTS and self.table in TABLES, "a chart or table is unknown")


class ClusteringTab(Tab):
    State = TabState

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.workspace = Workspace(session, self)
        self.undo_stack = self.workspace.stack
        self._stack = QStackedWidget(self)
        self.page = GroupsPage(session, self.workspace, self._stack)
        # Above the pages, since results can be saved from more than one.
        self.message = Banner(margin=0)
        self.starts: StartsPanel | None = None
        self.inference: InferencePanel | None = None
        self.exports = Exports(session, self, self.workspace, self._exported, self.message)
        self._publishing = session.job()
        self._published: tuple[object, ...] = ()
        self._figures = report.Figures(session, self)
        self._build()
        self.workspace.touched.connect(lambda: session.choose("table"))
        self.workspace.edited.connect(self.edited)
        self.workspace.moved_on.connect(self.message.clear)
        self.workspace.rested.connect(self._publish)
        self.workspace.rested.connect(self._inform)
        self.workspace.changed.connect(self._follow_work)
        self.page.source.samples.clicked.connect(self._show_samples)
        self.page.fit.changed.connect(self.edited)
        self.page.source.paste_asked.connect(lambda: self.paste(QApplication.clipboard().text()))
        self.page.open_first_example()

    def open_file(self, path: Path, ask: bool = True) -> None:
        self.open_files([path], ask)

    def open_files(self, paths: Sequence[Path], ask: bool = True) -> None:
        self.turn_to("groups")
        self.page.open_sources([Source(str(path)) for path in paths], ask)

    def open_example(self, title: str) -> None:
        self.turn_to("groups")
        self.page.open_example(title)

    def turn_to(self, page: Page) -> None:
        self.pages.setCurrentIndex(list(PAGES).index(page))

    def paste(self, text: str) -> None:
        self.turn_to("groups")
        self.page.open_sources([Source(text=text)])

    def state(self) -> TabState:
        page = self.page
        return TabState(
            self.workspace.document,
            page.fit.choices(),
            page.picture.viewing(),
            page.charts.chart.kind,
            page.tables.pages.value(),
            self._page,
            self.starts.state() if self.starts else None,
            self.inference.state() if self.inference else None,
        )

    @property
    def has_published(self) -> bool:
        document, problem = self.workspace.document, self.session.mixture
        return bool(
            document and document.fit and problem and problem.mixture is document.fit.mixture
        )

    def restore(self, state: TabState) -> None:
        page = self.page
        self._published = ()
        self.workspace.reset(state.document)
        page.fit.restore(state.choices)
        page.picture.restore(state.viewing)
        page.tables.pages.set_value(state.table)
        page.show_cards()
        page.charts.turn_to(state.chart)
        if state.starts or self.starts:
            self._starts().restore(state.starts or StartsState())
        if state.inference or self.inference:
            self._inference().restore(state.inference or InferenceState())
            self._inform()
        self.turn_to(state.page)
        if state.document is None:
            page.open_first_example()

    def finish(self) -> None:
        self.page.finish()
        for other in self._others():
            other.finish()

    def figures(self) -> list[Figure]:
        if self._page != "groups":
            return (self._starts() if self._page == "starts" else self._inference()).figures()
        return super().figures()

    def export_actions(self) -> list[QAction]:
        return [*self.exports.actions, *(self.starts.export_actions() if self.starts else ())]

    def report(self) -> list[Block]:
        shown = self.page.picture.shown
        own: Iterable[Block] = ()
        if shown:
            pictures = self._figures.pictures(shown, self.page.picture.plot)
            own = report.blocks(shown, pictures, self.page.histogram_column())
        others = [block for other in self._others() for block in other.report()]
        return [*own, *others, *(report.notes(shown) if shown else ())]

    def _build(self) -> None:
        self.pages = QTabBar(expanding=False)
        self.pages.setAccessibleName("Clustering pages")
        for title in PAGES.values():
            self.pages.addTab(title)
        self.pages.currentChanged.connect(self._turned)
        self._stack.addWidget(self.page)
        tip = "Your rows, in order, each with its group, probabilities and uncertainty."
        self.save = button(self.exports.rows.text(), self.exports.rows.trigger, tip)
        self.save.setEnabled(False)
        self.exports.rows.enabledChanged.connect(self.save.setEnabled)
        other = button("Fit another model…", self.session.template_asked.emit, TEMPLATES_TIP)
        more = QMenu(self)
        more.addActions(self.exports.actions[1:])
        stack = self.workspace.stack
        self.undo = IconButton("undo", "Undo (Ctrl+Z)", stack.undo)
        self.redo = IconButton("redo", "Redo (Ctrl+Shift+Z)", stack.redo)
        for step, can in ((self.undo, stack.canUndoChanged), (self.redo, stack.canRedoChanged)):
            step.setEnabled(False)
            can.connect(step.setEnabled)
        history = row(self.undo, self.redo, spacing=2)
        tip = "A PDF with the methods, figures and tables (Ctrl+P)."
        self.save_report = button("Save report…", self.session.report_asked.emit, tip)
        saving = row(self.save, self.save_report, menu_button("More", more), spacing=4)
        self._saving = panel(row(history, other, saving))
        whole = column(
            row(self.pages, None, self._saving), self.message, (self._stack, 1), spacing=GAP - 2
        )
        whole.setContentsMargins(GAP, GAP - 3, GAP, GAP)
        self.setLayout(whole)

    @property
    def _page(self) -> Page:
        return list(PAGES)[self.pages.currentIndex()]

    def _turned(self) -> None:
        others = {"inference": self._inference, "starts": self._starts}
        self._stack.setCurrentWidget(others[self._page]() if self._page in others else self.page)
        self._saving.setVisible(self._page != "starts")

    def _others(self) -> list[InferencePanel | StartsPanel]:
        """Inference may have something to report on a table before its page has been seen."""
        return [self._inference(), *filter(None, [self.starts])]

    def _inference(self) -> InferencePanel:
        if self.inference is None:
            self.inference = InferencePanel(self.session)
            self.inference.edited.connect(self.edited)
            self.inference.columns_asked.connect(self.page.source.columns_asked)
            self.inference.open_asked.connect(self.page.source.open_asked)
            self._stack.addWidget(self.inference)
            self._inform()
        return self.inference

    def _follow_work(self) -> None:
        document = self.workspace.document
        self.session.table = document.data if document else None
        if self.workspace.busy:
            self._inform()

    def _inform(self) -> None:
        """Inference is only for a finished fit."""
        document = self.workspace.document
        if self.inference and document and document.tally:
            self.inference.show_document(document, colours(document))
        elif self.inference:
            self.inference.show_document(None)

    def _show_samples(self) -> None:
        self._inference().topics.set_value("samples")
        self.turn_to("inference")

    def _starts(self) -> StartsPanel:
        if self.starts is None:
            self.starts = StartsPanel(self.session)
            self.starts.edited.connect(self.edited)
            self._stack.addWidget(self.starts)
        return self.starts

    def _exported(self) -> Document | None:
        """What is on show, once a run that is playing has been taken to its end."""
        self.page.finish()
        return self.page.picture.shown

    def _publish(self) -> None:
        document = self.workspace.document
        if document and document.fit:
            parts = (document.fit, document.styles)
            if self._published and all(map(operator.is_, parts, self._published)):
                return
            self._published = parts
            self._publishing.call(lambda: _problem(document), self.session.publish)
        elif document:
            self._published = ()
            self._publishing.cancel()
            self.session.withdraw_mixture()


def _problem(document: Document) -> FittedTable:
    table, fit = document.data.observations.columns, document.fit
    assert fit
    if len(fit.columns) < len(table.variables):
        table = table.columns(list(fit.columns))
    if fit.set_aside:
        table = table.rows(np.delete(np.arange(len(table.values)), list(fit.set_aside)))
    return FittedTable(
        document.data.table.name,
        table,
        fit.structure,
        fit.mixture,
        document.history.start.mixture if document.history else None,
        document.locks,
        group_names=document.group_names * document.renamed,
        colours=colours(document),
    )
