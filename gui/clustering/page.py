"""The tab's first page: the cards around the picture, and what their buttons start."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSplitter, QWidget

from engine.arrays import Floats
from engine.data.examples import EXAMPLES, FAILURES, load_example, scene_example
from engine.data.reader import Source
from engine.data.scenes import Scene
from engine.data.selection import Observations, Selection
from engine.data.table import Table
from engine.editing import tasks
from engine.editing.document import Document, Subject
from engine.mixture.records import Fit
from gui import dialogs
from gui.clustering.charts import ChartCard
from gui.clustering.choices import FitCard
from gui.clustering.exports import TABLES
from gui.clustering.picture import RUNNING, PictureCard
from gui.clustering.source import SourceCard
from gui.clustering.summary import NotesCard, ResultCard
from gui.clustering.tables import TablesCard
from gui.clustering.workspace import Workspace
from gui.importing.dialog import ImportDialog
from gui.session import Session
from gui.theme import GAP
from gui.widgets.layout import Sidebar, column, row

SEARCHING = "Finding clusters"
# The picture follows every frame; the cards around it need not.
CARDS_MS = 120


class ClustersPage(QWidget):
    def __init__(self, session: Session, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self.workspace = session, workspace
        self.importer: ImportDialog | None = None
        self._followed: tuple[int, str] | None = None
        self.source, self.fit = SourceCard(), FitCard()
        self.picture = PictureCard(session, workspace, self.fit.steering)
        self.result, self.charts, self.notes = ResultCard(), ChartCard(), NotesCard()
        self.tables = TablesCard()
        self._cards = QTimer(self, singleShot=True, interval=CARDS_MS)
        self._cards.timeout.connect(self.show_cards)
        self._lay_out()
        self._connect()

    def open_first_example(self) -> None:
        self.workspace.run(SEARCHING, self._example(next(iter(EXAMPLES))))

    def open_example(self, title: str) -> None:
        self.fit.show_mode("steps" if title in FAILURES else "automatic")
        self.workspace.edit(f"Open {title}", SEARCHING, self._example(title))

    def open_unasked(self, path: Path) -> None:
        self.workspace.begin("Open a table")
        work = partial(tasks.opening, path, self.fit.choices().settings())
        self.workspace.run(SEARCHING, work, in_place=False)

    def preview(self, source: Source) -> None:
        self._importer().open_source(source)

    def finish(self) -> None:
        self.picture.finish()
        if self._cards.isActive():
            self.show_cards()

    def cut(self) -> tuple[int, Floats] | None:
        """The histogram's column and its extent, while that view is shown."""
        stage = self.picture.stage
        if stage.kind != "histogram" or not stage.display:
            return None
        column = stage.lens.columns_of(stage.display.cloud.d)[0]
        return column, stage.display.cloud.extent[:, column]

    def show_cards(self) -> None:
        self._cards.stop()
        workspace, shown = self.workspace, self.picture.shown
        if not shown or not workspace.document:
            return
        self.source.show_subject(shown.subject)
        self.result.show_document(shown, workspace.busy)
        self.charts.show_document(shown)
        self.notes.show_document(workspace.document)
        idle = not (workspace.busy or workspace.resampling)
        self.tables.show_document(shown, self.picture.selected, self.cut(), idle)

    def _lay_out(self) -> None:
        # From the outside in: Qt restyles a widget's whole family each time it gets a new parent.
        whole = QSplitter(childrenCollapsible=False, handleWidth=GAP)
        self.setLayout(column(whole))
        left = QSplitter(Qt.Orientation.Vertical, whole, childrenCollapsible=False, handleWidth=GAP)
        right, upper, sidebar = QWidget(whole), QWidget(left), Sidebar(width=274)
        upper.setLayout(row(sidebar, (self.picture, 1)))
        sidebar.body.addLayout(column(self.source, self.fit, None))
        left.addWidget(self.tables)
        right.setLayout(column(self.result, (self.charts, 2), (self.notes, 1)))
        for splitter, last in ((left, 180), (whole, 350)):
            splitter.setStretchFactor(0, 1)
            splitter.setSizes([2000, last])

    def _connect(self) -> None:
        workspace, source = self.workspace, self.source
        workspace.changed.connect(self._follow_fit)
        self.picture.moved.connect(lambda: self._cards.isActive() or self._cards.start())
        source.open_asked.connect(self._ask_for_table)
        source.columns_asked.connect(self._choose_columns)
        source.example_chosen.connect(self.open_example)
        source.scene_chosen.connect(self._change_scene)
        self.fit.search_asked.connect(lambda: self._search("Find clusters"))
        self.fit.run_asked.connect(self._run)
        self.charts.chart.fit_chosen.connect(self._choose_fit)
        self.notes.outliers_toggled.connect(self._toggle_outliers)
        self.tables.picked.connect(self.picture.select)
        self.tables.turned.connect(self.show_cards)
        self.tables.intervals_asked.connect(workspace.resample)

    def _follow_fit(self) -> None:
        fit = self.workspace.document.fit if self.workspace.document else None
        if fit and (fit.k, fit.structure) != self._followed:
            self._followed = (fit.k, fit.structure)
            self.fit.follow_fit(*self._followed)

    def _example(self, title: str) -> Callable[[], tasks.Task]:
        settings = self.fit.choices().settings()
        return lambda: tasks.showing(load_example(title), settings)

    def _change_scene(self, scene: Scene) -> None:
        document, settings = self.workspace.document, self.fit.choices().settings()
        palette = document.palette if document else None
        self.workspace.begin("Change the scene", merge=True)
        self.workspace.run(
            SEARCHING, lambda: tasks.showing(scene_example(scene), settings, palette)
        )

    def _importer(self) -> ImportDialog:
        if self.importer is None:
            self.importer = ImportDialog(self._session, self)
            self.importer.imported.connect(self.open_table)
        return self.importer

    def _ask_for_table(self) -> None:
        if path := dialogs.ask_open(self, "Open a table", TABLES):
            self.preview(Source(str(path)))

    def _choose_columns(self) -> None:
        if document := self.workspace.document:
            self._importer().edit(document.subject.table, document.subject.selection)

    def open_table(self, table: Table, selection: Selection, observations: Observations) -> None:
        self.fit.show_mode("automatic")
        document = Document(Subject(table, selection, observations), self.fit.choices().settings())
        self.workspace.edit("Open a table", SEARCHING, partial(tasks.searching, document))

    def _search(self, text: str, toggling: bool = False) -> None:
        if document := self.workspace.document:
            settings = self.fit.choices().settings(document.settings.keep_outliers != toggling)
            work = partial(tasks.searching, replace(document, settings=settings))
            self.workspace.edit(text, SEARCHING, work)

    def _toggle_outliers(self) -> None:
        self._search("Change the outliers", toggling=True)

    def _run(self) -> None:
        if document := self.workspace.document:
            choices = self.fit.choices()
            work = partial(
                tasks.running, document, choices.k, choices.shape, choices.start, choices.seed
            )
            self.workspace.edit("Run EM", RUNNING, work)

    def _choose_fit(self, fit: Fit) -> None:
        document = self.workspace.document
        search = document.search if document else None
        # The chart lags a moment behind, and a search under way would be lost.
        if (
            document
            and search
            and search.cell(fit.k, fit.structure) is fit
            and (search.done or not self.workspace.busy)
        ):
            self.workspace.begin("Choose a fit", merge=True)
            self.workspace.run("Labelling the rows", partial(tasks.choosing, document, fit))
