"""The results of one study, and of the three sweeps."""

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.studies.starts import tables
from engine.studies.starts.records import Cause, Study, Sweep
from gui.clustering.starts.charts import RateChart, SweepChart, TrialChart
from gui.clustering.starts.replaying import ReplayPane
from gui.session import Session
from gui.theme import appearance
from gui.widgets.controls import ElidedLabel, Segmented
from gui.widgets.layout import Card, column, row
from gui.widgets.plot import PlotCard
from gui.widgets.table import TableView

DETAILS = {"successes": "Summary", "rates": "Chart", "paper": "As in the paper", "paired": "Tests"}
TABLES = dict(zip(("successes", "paper", "paired"), tables.STUDY_TABLES, strict=True))
SWEEP_TITLES: dict[Cause, str] = {
    "clusters": "More clusters",
    "separation": "Closer means",
    "spread": "Larger spread",
}
SIX_ROWS = 216  # pixels for a card with a table of the methods


def show_table(view: TableView, table: tables.TextTable) -> None:
    view.show_rows(list(table.columns), table.rows, list(table.columns.values()))
    view.fit_columns()


class TrialsPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._study: Study | None = None
        self.chart, self.rates, self.table = TrialChart(), RateChart(), TableView("Results")
        self.detail = Segmented("Results shown", DETAILS)
        self.detail.chosen.connect(self.show_detail)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.table)
        self._stack.addWidget(self.rates)
        self._footnote = ElidedLabel(look="muted")
        self._results = Card("Successes", (self._stack, 1), self._footnote)
        self._results.header.addWidget(self.detail)
        self._trials = PlotCard(self.chart, self.chart.accessibleDescription())
        self._trials.heading.setText("Every trial: click one to replay it")
        self.pane = ReplayPane(session)
        self.setLayout(column(row((self._trials, 1), (self._results, 1)), (self.pane, 1)))
        appearance().zoomed.connect(self._resize)
        self._resize()

    def show_study(self, study: Study | None) -> None:
        self._study = study
        self.chart.show_study(study)
        self.rates.show_study(study)
        self.show_detail(self.detail.value())

    def show_detail(self, detail: str) -> None:
        self.detail.set_value(detail)
        self._stack.setCurrentWidget(self.table if detail in TABLES else self.rates)
        table = tables.TextTable(self.rates.title, {}, [])
        if detail in TABLES and self._study:
            table = TABLES[detail](self._study)
        self._results.heading.setText(table.title)
        self._footnote.setText(table.footnote)
        self._footnote.setVisible(bool(table.footnote))
        show_table(self.table, table)

    def _resize(self) -> None:
        for card in (self._trials, self._results):
            card.setFixedHeight(appearance().pixels(SIX_ROWS))


class SweepsPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.charts = [SweepChart(cause, title) for cause, title in SWEEP_TITLES.items()]
        tip = "Bars are 95% intervals. Click a setting to see its trials."
        self.table = TableView("Successes in the sweep")
        self.table.activated.connect(self._open_row)
        self.cause = Segmented("Sweep shown", {str(k): text for k, text in SWEEP_TITLES.items()})
        self.cause.chosen.connect(self._show_table)
        self._card = Card("Successes: click a chart or open a row to see its trials", self.table)
        self._card.header.addWidget(self.cause)
        cards = row(*((PlotCard(chart, tip), 1) for chart in self.charts))
        self.setLayout(column((cards, 1), self._card))
        appearance().zoomed.connect(self._resize)
        self._resize()

    def show_sweeps(self, sweeps: tuple[Sweep, ...]) -> None:
        known, listed = {sweep.cause: sweep for sweep in sweeps}, self._listed.sweep
        for cause, chart in zip(SWEEP_TITLES, self.charts, strict=True):
            chart.show_sweep(known.get(cause, Sweep(cause)))
        if self._listed.sweep is not listed:
            self._show_table()

    @property
    def _listed(self) -> SweepChart:
        return next(chart for chart in self.charts if chart.sweep.cause == self.cause.value())

    def _show_table(self) -> None:
        show_table(self.table, tables.swept(self._listed.sweep))

    def _open_row(self, index: QModelIndex) -> None:
        self._listed.choose(index.row())

    def _resize(self) -> None:
        self._card.setFixedHeight(appearance().pixels(SIX_ROWS))
