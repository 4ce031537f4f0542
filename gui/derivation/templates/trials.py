"""A template's fits with one, two and more components: working them out, and their BIC table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from PySide6.QtCore import Signal

from engine.numerals import counted, fixed
from engine.plots.model_fit import views
from engine.plots.sketch import Sketch
from engine.symbolic import templates
from engine.symbolic.fit import fitting
from engine.symbolic.spec import ModelSpec, TableSpec
from engine.symbolic.templates import USUAL_COMPONENTS, Choice, Fitted
from engine.work.service import Service
from gui.derivation.fit_page import saying
from gui.theme import SERIES
from gui.widgets.controls import label
from gui.widgets.layout import Card
from gui.widgets.table import TableView

BIC = "BIC weighs fit against parameters, and the lowest is best. Click a row to see its fit."


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit with its picture, the whole table that it is for, and the rows left out of that."""

    fitted: Fitted
    sketch: Sketch
    table: TableSpec
    note: str

    @property
    def progress(self) -> float:
        return self.fitted.k / max(USUAL_COMPONENTS, self.fitted.k + 1)


def trying(service: Service, cells: TableSpec, choice: Choice) -> Iterator[Trial | None]:
    table, columns, note = templates.prepared(cells, choice)
    for fitted in templates.comparing(service, choice.title, table, columns):
        sketch = saying("EM reaches no regular maximum.")
        if fitted and fitted.point:
            fit = yield from fitting(service, fitted.spec, fitted.point)
            first = next(iter(views(fit, SERIES).values()), None)
            sketch = first() if first else saying("These data have no picture.")
        yield Trial(fitted, sketch, table, note) if fitted else None


class TrialsCard(Card):
    """The best row is selected until the user has `picked` one. `part` names a component."""

    selected = Signal()

    def __init__(self) -> None:
        self.table = TableView("Number of components")
        super().__init__("", (self.table, 1), label(BIC, "muted", wrap=True))
        self.trials: list[Trial] = []
        self.picked, self.part = False, ""
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.table.selectionModel().currentRowChanged.connect(self._pick)
        self.table.clicked.connect(self._pick)

    @property
    def current(self) -> Trial | None:
        place = self.table.currentIndex().row()
        return self.trials[place] if 0 <= place < len(self.trials) else None

    def begin(self, part: str) -> None:
        self.trials, self.picked, self.part = [], False, part
        self.heading.setText(f"How many {part}s?")

    def add(self, new: list[Trial], running: bool) -> None:
        self.trials += new
        fits = [trial.fitted for trial in self.trials]
        scored = [(one.bic, place) for place, one in enumerate(fits) if one.bic is not None]
        least, best = min(scored, default=(0.0, 0))
        rows = [_cells(one, least) for one in fits]
        rows += [(str(len(fits) + 1), "fitting…", "", "", "")] * running
        picked, place = self.picked, self.table.currentIndex().row()
        headers = (f"{self.part.title()}s", "Log-likelihood", "Parameters", "BIC", "")
        self.table.show_rows(headers, rows)
        self.table.fit_columns()
        self.table.selectRow(place if picked and place < len(rows) else best)
        self.picked = picked
        self.selected.emit()

    def model(self, trial: Trial, table_name: str) -> ModelSpec:
        """On the whole table, with the comparison for its background."""
        scores = "; ".join(
            f"{fixed(each.fitted.bic, 1)} with {counted(each.fitted.k, self.part)}"
            for each in self.trials
            if each.fitted.bic is not None
        )
        about = f"From a template, for {table_name}. Its BIC was {scores}. {trial.note}"
        return replace(trial.fitted.spec, table=trial.table, background=about.strip())

    def _pick(self) -> None:
        self.picked = True
        self.selected.emit()


def _cells(one: Fitted, least: float) -> tuple[str, ...]:
    if one.bic is None or one.point is None:
        return str(one.k), "no maximum", "", "", ""
    behind = "best" if one.bic == least else f"+{fixed(one.bic - least, 1)}"
    return str(one.k), fixed(one.log_likelihood, 2), str(len(one.point)), fixed(one.bic, 1), behind
