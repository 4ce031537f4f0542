"""The dialog that fills in a common model for the form's table."""

from collections.abc import Iterator

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QListWidget, QWidget

from engine.numerals import fixed
from engine.symbolic.spec import ModelSpec, TableSpec
from engine.symbolic.templates import MOST_COMPONENTS, TEMPLATES, Fitted, comparing
from engine.work.service import Service
from gui.jobs import Job, describe
from gui.theme import GAP
from gui.widgets.controls import Notice, label
from gui.widgets.layout import column, row


class TemplateDialog(QDialog):
    chosen = Signal(ModelSpec)

    def __init__(self, parent: QWidget, job: Job, service: Service, table: TableSpec) -> None:
        super().__init__(parent)
        self.setWindowTitle("Fill in a model")
        self.setMinimumWidth(440)
        self._job, self._service, self._table = job, service, table
        self._fitted: tuple[Fitted, ...] = ()
        self.kind, self.columns = QComboBox(), (QComboBox(), QComboBox())
        self.kind.addItems(list(TEMPLATES))
        self.kind.setAccessibleName("Model")
        self._titles = label(), label()
        self.sizes, self.notice = QListWidget(), Notice()
        self.sizes.setAccessibleName("Number of components")
        self.sizes.setFixedHeight(self.fontMetrics().lineSpacing() * 2 * MOST_COMPONENTS)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.use = buttons.addButton("Use this model", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._use)
        buttons.rejected.connect(self.reject)
        self.finished.connect(job.cancel)
        for place, box in enumerate(self.columns):
            box.addItems(table.names)
            box.setCurrentIndex(min(place, len(table.names) - 1))
        for box in (self.kind, *self.columns):
            box.currentIndexChanged.connect(self._compare)
        pairs = zip((label("Model"), *self._titles), (self.kind, *self.columns), strict=True)
        lines = [row((title, 1), (box, 2)) for title, box in pairs]
        about = label("Number of components. A lower BIC is better.", "muted")
        self.setLayout(column(*lines, about, self.sizes, self.notice, buttons, margin=2 * GAP))
        self._compare()

    def _compare(self) -> None:
        title = self.kind.currentText()
        wanted = TEMPLATES[title].columns
        for place, (name, box) in enumerate(zip(self._titles, self.columns, strict=True)):
            name.setText("".join(wanted[place : place + 1]))
            box.setAccessibleName(name.text())
            box.setVisible(place < len(wanted))
        columns = [box.currentText() for box in self.columns[: len(wanted)]]

        def work() -> Iterator[tuple[Fitted, ...] | None]:
            return comparing(self._service, title, self._table, columns)

        self._show(())
        self._job.start(
            work, self._show, failed=lambda error: self.notice.say(describe(error), "error")
        )

    def _show(self, fitted: tuple[Fitted, ...]) -> None:
        self._fitted = fitted
        self.notice.say("Fitting…" * (len(fitted) < MOST_COMPONENTS))
        self.sizes.clear()
        for one in fitted:
            self.sizes.addItem(
                f"K = {one.k}:  "
                + ("no regular maximum" if one.bic is None else f"BIC {fixed(one.bic, 1)}")
            )
        scores = [(one.bic, place) for place, one in enumerate(fitted) if one.bic is not None]
        self.sizes.setCurrentRow(min(scores, default=(0, 0))[1])
        self.use.setEnabled(bool(fitted))

    def _use(self) -> None:
        self.accept()
        self.chosen.emit(self._fitted[self.sizes.currentRow()].spec)
