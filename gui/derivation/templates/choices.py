"""The dialog's fields: which template, and which columns of the table."""

from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QLayout, QWidget

from engine.errors import InputError
from engine.symbolic import templates
from engine.symbolic.spec import TableSpec
from engine.symbolic.templates import TEMPLATES, Choice, Template
from gui.widgets.controls import combo, label
from gui.widgets.layout import form


@dataclass(frozen=True, eq=False)
class Columns:
    """What a table offers. `likely` has the first guess at each template's columns, if it suits."""

    cells: TableSpec
    numeric: list[str]
    statuses: list[tuple[str, str]]
    likely: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, cells: TableSpec) -> "Columns":
        if not (numeric := templates.numeric_columns(cells)):
            raise InputError("The table has no column of numbers.")
        return cls(cells, numeric, templates.statuses(cells), templates.likely_columns(cells))


class Choices(QWidget):
    """The controls that choose the `table` go in the first row."""

    changed = Signal()

    def __init__(self, table: QLayout) -> None:
        super().__init__()
        self._table: Columns | None = None
        self._kind_chosen = False
        self.kind = combo("Model", {title: title for title in TEMPLATES})
        self.columns = combo("", {}), combo("", {})
        self.unended, self.weights = combo("", {}), combo("", {})
        self._about = label(look="muted", wrap=True)
        self._fields = form(
            ("Table", table, ""),
            ("Model", self.kind, ""),
            ("", self._about, ""),
            *((" ", box, "") for box in self.columns),
            ("Not yet ended", self.unended, "The rows whose time is only a lower bound."),
            ("Weights", self.weights, "The column that says how often each row was seen."),
        )
        self.setLayout(self._fields)
        self.kind.currentIndexChanged.connect(self._choose_kind)
        for box in (*self.columns, self.unended, self.weights):
            box.currentIndexChanged.connect(lambda: self.changed.emit())
        self._offer_columns()

    @property
    def template(self) -> Template:
        return TEMPLATES[self.kind.currentText()]

    def choice(self, table: Columns) -> Choice:
        template, status = self.template, self.unended.currentIndex()
        weighted = self.weights.currentIndex() > 0 and template.hidden != "chain"
        return Choice(
            self.kind.currentText(),
            tuple(box.currentText() for box in self.columns[: len(template.columns)]),
            self.weights.currentText() if weighted else "",
            table.statuses[status - 1] if status and template.censored else None,
        )

    def show_table(self, table: Columns) -> None:
        """Until the user has chosen a template, the first that suits the table is shown."""
        self._table = table
        _fill(self.weights, ["Each row counts once", *table.numeric], table.cells.weights)
        _fill(self.unended, ["Cells such as >30", *(f"{n} is {v}" for n, v in table.statuses)])
        if not self._kind_chosen:
            _fill(self.kind, list(TEMPLATES), next(iter(table.likely), ""))
        self._offer_columns()

    def _choose_kind(self) -> None:
        self._kind_chosen = True
        self._offer_columns()
        self.changed.emit()

    def _offer_columns(self) -> None:
        template, table = self.template, self._table
        likely = table.likely.get(self.kind.currentText(), table.numeric) if table else ()
        self._about.setText(template.about)
        for place, box in enumerate(self.columns):
            title = "".join(template.columns[place : place + 1])
            self._fields.labelForField(box).setProperty("text", title)
            self._fields.setRowVisible(box, bool(title))
            box.setAccessibleName(title)
            _fill(box, table.numeric if table else [], "".join(likely[place : place + 1]))
        self._fields.setRowVisible(self.unended, template.censored)
        self._fields.setRowVisible(self.weights, template.hidden != "chain")


def _fill(box: QComboBox, texts: list[str], current: str = "") -> None:
    with QSignalBlocker(box):
        box.clear()
        box.addItems(texts)
        box.setCurrentText(current)
