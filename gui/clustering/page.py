"""The tab's first page: the cards around the picture, and what their buttons start."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSplitter, QWidget

from engine.data.examples import EXAMPLES, FAILURES, load_example, scene_example
from engine.data.reader import Source
from engine.data.scenes import Scene
from engine.data.selection import Observations, Selection
from engine.data.table import Table
from engine.editing import tasks
from engine.editing.document import Document, OpenTable
from engine.mixture.records import Fit
from gui import dialogs
from gui.clustering.charts import ChartCard
from gui.clustering.choices import Choices, FitCard
from gui.clustering.group_menu import GroupMenu
from gui.clustering.picture import RUNNING, PictureCard
from gui.clustering.source import SourceCard
from gui.clustering.summary import NotesCard, ResultCard
from gui.clustering.tables import TablesCard
from gui.clustering.workspace import Workspace
from gui.importing.dialog import ImportDialog
from gui.jobs import Setback
from gui.session import Session
from gui.theme import GAP
from gui.widgets.layout import Sidebar, column, row

SEARCHING = "Finding groups"
# The picture follows every frame; the cards around it need not.
CARDS_MS = 120


class GroupsPage(QWidget):
    def __init__(self, session: Session, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self.workspace = session, workspace
        self.importer: ImportDialog | None = None
        self._followed: tuple[object, ...] = ()
        self._offered: object = None
        self._sources: list[Path] = []
        self._reading = session.job("Reading the table")
        self.source, self.fit = SourceCard(), FitCard()
        self.picture = PictureCard(session, workspace, self.fit)
        self.result = ResultCard(self._choose_from_search, self._try_more)
        self.charts, self.notes = ChartCard(), NotesCard()
        self.tables = TablesCard()
        self.group_menu = GroupMenu(workspace, self.picture, self)
        self.tables.offer(self.group_menu)
        self._cards = QTimer(self, singleShot=True, interval=CARDS_MS)
        self._cards.timeout.connect(self.show_cards)
        self._lay_out()
        self._connect()

    def open_first_example(self) -> None:
        self.workspace.run(SEARCHING, self._example(next(iter(EXAMPLES))))

    def open_example(self, title: str) -> None:
        def show() -> None:
            self.fit.start_afresh()
            self.fit.show_choices(replace(self.fit.choices(), family=self.fit.DEFAULTS.family))
            self.fit.show_mode("steps" if title in FAILURES else "automatic")
            self.workspace.edit(f"Open {title}", SEARCHING, self._example(title))

        self._session.start_project(show)

    def open_sources(self, sources: Sequence[Source], ask: bool = True) -> None:
        """Several files make one table. With `ask`, the preview comes first."""

        def show(news: object) -> None:
            if isinstance(news, OpenTable):
                self.open_table(news.table, news.selection, news.observations)

        self._sources = [Path(source.path) for source in sources if source.path]
        if ask:
            self._importer().open_source(*sources)
        else:
            self._reading.start(partial(tasks.opening, sources), show)

    def finish(self) -> None:
        self.picture.finish()
        if self._cards.isActive():
            self.show_cards()

    def histogram_column(self) -> int | None:
        """Its place among the fitted columns, while that view is shown."""
        plot = self.picture.plot
        if plot.kind != "histogram" or not plot.display:
            return None
        return plot.choice.columns_of(plot.display.cloud.d)[0]

    def show_cards(self) -> None:
        self._cards.stop()
        workspace, shown = self.workspace, self.picture.shown
        if not shown or not workspace.document:
            return
        self.source.show_table(shown.data)
        self.result.show_document(shown, workspace.busy)
        self.charts.show_document(shown)
        self.notes.show_document(workspace.document)
        idle = not (workspace.busy or workspace.resampling)
        self.tables.show_document(shown, self.picture.selected, self.histogram_column(), idle)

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
        workspace.failed.connect(self._complain)
        self.picture.moved.connect(lambda: self._cards.isActive() or self._cards.start())
        source.open_asked.connect(self._ask_for_table)
        source.columns_asked.connect(self._choose_columns)
        source.example_chosen.connect(self.open_example)
        source.scene_chosen.connect(self._change_scene)
        self.fit.search_asked.connect(lambda: self._search("Find groups"))
        self.fit.run_asked.connect(self._run)
        self.charts.chart.fit_chosen.connect(self._choose_fit)
        self.notes.outliers_toggled.connect(self._toggle_outliers)
        self.tables.picked.connect(self.picture.select)
        self.tables.rename_asked.connect(self.group_menu.rename)
        self.tables.fit_chosen.connect(self._choose_fit)
        self.tables.turned.connect(self.show_cards)
        self.tables.intervals_asked.connect(workspace.resample)

    def _complain(self, error: Exception) -> None:
        remedies = {"Choose columns…": self._choose_columns}
        choices = self.fit.choices()
        if choices.settings() != Choices(seed=choices.seed).settings() or choices.mode == "steps":
            remedies["Choose automatically"] = self._search_automatically
        self.picture.complaint.show_error(Setback(error, remedies))

    def _search_automatically(self) -> None:
        self.fit.show_choices(Choices(seed=self.fit.choices().seed))
        self._search("Find groups")

    def _follow_fit(self) -> None:
        if not (document := self.workspace.document):
            return
        if (document.data.table, document.data.selection) != self._offered:
            self._offered = (document.data.table, document.data.selection)
            self.fit.show_table(document.data.observations.columns)
        if (fit := document.fit) and (fit.components, fit.family, fit.structure) != self._followed:
            self._followed = (fit.components, fit.family, fit.structure)
            self.fit.follow_fit(fit)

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
        if paths := dialogs.ask_open_several(self, "Open a table", dialogs.TABLES):
            self.open_sources([Source(str(path)) for path in paths])

    def _choose_columns(self) -> None:
        if document := self.workspace.document:
            self._importer().edit(document.data.table, document.data.selection)

    def open_table(self, table: Table, selection: Selection, observations: Observations) -> None:
        """Another table starts another project. The same one, read as before, changes nothing."""

        def show() -> None:
            self.fit.show_mode("automatic")
            self.fit.show_table(observations.columns)
            data = OpenTable(table, selection, observations)
            document = Document(data, self.fit.choices().settings())
            self.workspace.edit("Open a table", SEARCHING, partial(tasks.searching, document))

        def show_another() -> None:
            self.fit.start_afresh()
            show()

        before = self.workspace.document
        if not before or table is not before.data.table:
            self._session.start_project(show_another, self._sources)
        elif selection != before.data.selection:
            show()

    def _search(self, text: str, toggling: bool = False) -> None:
        if document := self.workspace.document:
            settings = self.fit.choices().settings(document.settings.keep_outliers != toggling)
            work = partial(tasks.searching, replace(document, settings=settings))
            self.workspace.edit(text, SEARCHING, work)

    def _toggle_outliers(self) -> None:
        self._search("Change the outliers", toggling=True)

    def _try_more(self) -> None:
        self.fit.most.setValue(0)
        self._search("Try more groups")

    def _choose_from_search(self, which: str) -> None:
        if (document := self.workspace.document) and (fit := getattr(document.search, which, None)):
            self._choose_fit(fit)

    def _run(self) -> None:
        if document := self.workspace.document:
            choices = self.fit.choices()
            model = (choices.k, self.fit.run_family, choices.shape)
            work = partial(tasks.running, document, *model, choices.start, choices.seed)
            self.workspace.edit("Run EM", RUNNING, work)

    def _choose_fit(self, fit: Fit) -> None:
        document = self.workspace.document
        search = document.search if document else None
        # The chart lags a moment behind, and a search under way would be lost.
        if (
            document
            and search
            and any(fit is each for each in (*search.fits, search.best, search.rival))
            and (search.done or not self.workspace.busy)
        ):
            self.workspace.begin("Choose a fit", merge=True)
            self.workspace.run("Labelling the rows", partial(tasks.choosing, document, fit))
