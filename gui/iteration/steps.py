"""The table of every step, to check work done by hand."""

from PySide6.QtCore import QItemSelectionModel, QModelIndex, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox

from engine.studies.iteration import table
from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.run import RecordedRun
from gui import dialogs, glossary
from gui.iteration.scene import RunScene
from gui.session import Session
from gui.widgets.controls import IconButton, explain
from gui.widgets.layout import Card
from gui.widgets.table import TableView

DIGITS = 7
MOST_PARAMETERS = 24
MEASURED_ROWS = 12
TIPS = {
    "step": "Row 0 is the start.",
    "parameter": "The estimate after k steps.",
    "count": "What the E-step expects at this row's parameters. "
    "The M-step turns it into the next row's parameters.",
    "log-likelihood": glossary.LOG_LIKELIHOOD,
    "bits": glossary.BITS,
    "evaluations": "How often the EM map has been evaluated so far.",
}


def shown_columns(algorithm: Algorithm, scene: RunScene, digits: int | None) -> list[table.Column]:
    """Of many parameters, only those in the plots."""
    parameters = algorithm.offered
    if len(parameters) > MOST_PARAMETERS:
        parameters = sorted({*algorithm.siblings(scene.axes[0])[1], *scene.axes})
    return table.columns(algorithm, scene.run, parameters, digits)


class StepView(TableView):
    def sizeHintForColumn(self, column: int) -> int:
        """From the first rows and the last: a tenth of the cost of asking the delegate."""
        cells, width = self._cells, self.fontMetrics().horizontalAdvance
        rows = {*range(min(cells.rows, MEASURED_ROWS)), cells.rows - 1}
        return 8 + max(width(cells.cell(row, column)) for row in rows)


class StepTable(Card):
    """The selected row is the current step."""

    step_chosen = Signal(int)
    digits_chosen = Signal(bool)

    def __init__(self, session: Session) -> None:
        self.view = StepView("Steps", session)
        super().__init__("Steps and expected counts", (self.view, 1), tip=TIPS["count"])
        self._session = session
        self._shown: tuple[RecordedRun, bool, tuple[int, ...]] | None = None
        self._algorithm: Algorithm
        self._following = False
        self.all_digits = QCheckBox("All digits")
        explain(self.all_digits, "Show every digit that the run's numbers hold.")
        self.all_digits.clicked.connect(self.digits_chosen)
        self.copy_all = IconButton(
            "copy", "Copy the whole table", lambda: self.view.copy(everything=True), flat=True
        )
        self.save = IconButton("save", "Save every step as CSV", self.ask_save, flat=True)
        for control in (self.all_digits, self.copy_all, self.save):
            self.header.addWidget(control)
        self.save_action = QAction("&Steps as CSV…", self)
        self.save_action.triggered.connect(self.ask_save)
        self.view.selectionModel().currentRowChanged.connect(self._row_chosen)

    def draw(self, algorithm: Algorithm, scene: RunScene) -> None:
        view, before = self.view, self._shown
        self._algorithm, self._shown = algorithm, (scene.run, scene.all_digits, scene.axes)
        self._following = True
        if before != self._shown:
            self.all_digits.setChecked(scene.all_digits)
            columns = shown_columns(algorithm, scene, None if scene.all_digits else DIGITS)
            view.show_cells(
                [each.header for each in columns],
                scene.run.steps + 1,
                lambda row, column: columns[column].text(row),
                [TIPS[each.role] for each in columns],
            )
        if view.currentIndex().row() != scene.step:
            # A new run opens at its end, but its first rows are the ones worth reading.
            opening = (not before or before[0] is not scene.run) and scene.step == scene.run.steps
            across, flag = view.horizontalScrollBar().value(), QItemSelectionModel.SelectionFlag
            row = view.model().index(scene.step, 0)
            view.setAutoScroll(False)
            view.selectionModel().setCurrentIndex(row, flag.ClearAndSelect | flag.Rows)
            view.setAutoScroll(True)
            if not opening:
                view.scrollTo(row.siblingAtRow(max(scene.step - 1, 0)))
                view.scrollTo(row)
                view.horizontalScrollBar().setValue(across)
        if before != self._shown and scene.run.stop:
            view.fit_columns()
        self._following = False

    def ask_save(self) -> None:
        if not self._shown or not (problem := self._session.problem):
            return
        algorithm, run = self._algorithm, self._shown[0]
        if path := dialogs.ask_save(
            self, "Save the steps", f"{problem.title} steps", {"CSV": ".csv"}
        ):
            self._session.writer.write(path, lambda: table.write_csv(path, algorithm, run))

    def clear(self) -> None:
        self._shown = None

    def _row_chosen(self, current: QModelIndex) -> None:
        if not self._following and current.isValid():
            self.step_chosen.emit(current.row())
