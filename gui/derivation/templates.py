"""The dialog that fits a common model to columns of a table, and fills in the form."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QWidget

from engine.errors import InputError
from engine.numerals import counted, fixed
from engine.plots.model_fit import views
from engine.plots.sketch import Sketch
from engine.symbolic import templates
from engine.symbolic.fit import fitting
from engine.symbolic.spec import TableSpec
from engine.symbolic.templates import TEMPLATES, USUAL_COMPONENTS, Choice, Fitted, Template
from engine.work.service import Service, TimeLimitError
from gui import dialogs
from gui.derivation.data import Reading, from_file, from_open_table
from gui.derivation.form.draft import Draft
from gui.derivation.form.sections import at_its_place
from gui.jobs import Job
from gui.session import Session
from gui.theme import GAP, SERIES, appearance
from gui.widgets.controls import Notice, button, combo, label, set_look
from gui.widgets.layout import Card, column, form, panel, row
from gui.widgets.plot import BLANK, Plot, PlotCard
from gui.widgets.table import TableView

BIC = "BIC weighs fit against parameters, and the lowest is best. Click a row to see its fit."
SIZE, LEFT_WIDTH = (1060, 560), 430


@dataclass(frozen=True, eq=False)
class Offer:
    """A table that can be chosen. `path` is its file, if the project does not have it yet."""

    name: str
    cells: Callable[[], Generator[None, None, TableSpec]]
    path: Path | None = None


@dataclass(frozen=True, eq=False)
class Loaded:
    cells: TableSpec
    numeric: list[str]
    statuses: list[tuple[str, str]]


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


def _cells(source: Reading) -> Generator[None, None, TableSpec]:
    return (yield from source()).cells()


def _typed(draft: Draft) -> Generator[None, None, TableSpec]:
    yield None
    return draft.cells_of_table()


class TemplateDialog(QDialog):
    """`chosen` carries the draft, and the file that its data were read from, if any."""

    chosen = Signal(Draft, object)

    def __init__(self, parent: QWidget, session: Session, job: Job, service: Service) -> None:
        super().__init__(parent)
        self.setWindowTitle("Fit a model to a table")
        self.resize(*map(appearance().pixels, SIZE))
        self._session, self._job, self._service = session, job, service
        self._offers: list[Offer] = []
        self._loaded: Loaded | None = None
        self.trials: list[Trial] = []
        self._picked = False
        self.source, self.kind = combo("Table", {}), combo("Model", {t: t for t in TEMPLATES})
        self.open_button = button("Open…", self.ask_file, "Use a table from a file.")
        self.columns = combo("", {}), combo("", {})
        self.unended, self.weights = combo("", {}), combo("", {})
        self._about = label(look="muted", wrap=True)
        self._fields = form(
            ("Table", row((self.source, 1), self.open_button), ""),
            ("Model", self.kind, ""),
            ("", self._about, ""),
            *((" ", box, "") for box in self.columns),
            ("Not yet ended", self.unended, "The rows whose time is only a lower bound."),
            ("Weights", self.weights, "The column that says how often each row was seen."),
        )
        self.sizes, self.notice = TableView("Number of components"), Notice()
        self.sizes.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.picture = PlotCard(Plot("The data with the fit"))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.use = buttons.addButton("Use this model", QDialogButtonBox.ButtonRole.AcceptRole)
        set_look(self.use, "primary")
        self._how_many = Card("", (self.sizes, 1), label(BIC, "muted", wrap=True))
        left = panel(column(self._fields, (self._how_many, 1), self.notice))
        left.setFixedWidth(appearance().pixels(LEFT_WIDTH))
        both = row(left, (self.picture, 1), spacing=2 * GAP)
        self.setLayout(column((both, 1), buttons, margin=2 * GAP))
        buttons.accepted.connect(self._use)
        buttons.rejected.connect(self.reject)
        self.finished.connect(job.cancel)
        self.source.currentIndexChanged.connect(self._load)
        self.kind.currentIndexChanged.connect(self._offer_columns)
        for box in (*self.columns, self.unended, self.weights):
            box.currentIndexChanged.connect(self._compare)
        self.sizes.selectionModel().currentRowChanged.connect(self._pick)
        self.sizes.clicked.connect(self._pick)
        self._offer_columns()

    @property
    def _template(self) -> Template:
        return TEMPLATES[self.kind.currentText()]

    def offer_tables(self, draft: Draft, own_first: bool) -> None:
        """The open table, and the one in the form."""
        offers = []
        if data := self._session.table:
            offers.append(Offer(data.table.name, partial(_cells, partial(from_open_table, data))))
        if draft.kind == "statements" and draft.table[0]:
            offers.insert(0 if own_first else 1, Offer("The model's table", partial(_typed, draft)))
        for offer in offers:
            self._add(offer)

    def ask_file(self) -> None:
        if path := dialogs.ask_open(self, "Open a table", dialogs.TABLES):
            self.open_file(path)

    def open_file(self, path: Path) -> None:
        self._add(Offer(path.name, partial(_cells, partial(from_file, path)), path))
        self.source.setCurrentIndex(len(self._offers) - 1)

    def _add(self, offer: Offer) -> None:
        self._offers.append(offer)
        self.source.addItem(offer.name)

    def _load(self) -> None:
        offer = self._offers[self.source.currentIndex()]

        def work() -> Iterator[Loaded | None]:
            cells = yield from offer.cells()
            if not (numeric := templates.numeric_columns(cells)):
                raise InputError(f"{offer.name} has no column of numbers.")
            yield Loaded(cells, numeric, templates.statuses(cells))

        self._loaded = None
        self._job.start(work, self._show_table, failed=self._fail)
        self._begin("Reading the table…")

    def _show_table(self, loaded: Loaded) -> None:
        self._loaded, weights = loaded, loaded.cells.weights
        _fill(self.weights, ["Each row counts once", *loaded.numeric], 0)
        with QSignalBlocker(self.weights):
            self.weights.setCurrentText(weights)
        _fill(self.unended, ["Cells such as >30", *(f"{n} is {v}" for n, v in loaded.statuses)], 0)
        self._offer_columns()

    def _offer_columns(self) -> None:
        template, loaded = self._template, self._loaded
        self._about.setText(template.about)
        self._how_many.heading.setText(f"How many {template.part}s?")
        names = loaded.numeric if loaded else []
        likely = [
            place for place, name in enumerate(names) if loaded and name not in _aside(loaded.cells)
        ]
        # A table has x before y, but a value before its error.
        likely = likely[1::-1] if template.columns[0].startswith("Response") else likely
        for place, box in enumerate(self.columns):
            title = "".join(template.columns[place : place + 1])
            self._fields.labelForField(box).setProperty("text", title)
            self._fields.setRowVisible(box, bool(title))
            box.setAccessibleName(title)
            _fill(box, names, next(iter(likely[place:]), 0))
        self._fields.setRowVisible(self.unended, template.censored)
        self._fields.setRowVisible(self.weights, template.hidden != "chain")
        self._compare()

    def _choice(self, loaded: Loaded) -> Choice:
        title, status = self.kind.currentText(), self.unended.currentIndex()
        template = TEMPLATES[title]
        return Choice(
            title,
            tuple(box.currentText() for box in self.columns[: len(template.columns)]),
            self.weights.currentText()
            * (self.weights.currentIndex() > 0 and template.hidden != "chain"),
            loaded.statuses[status - 1] if status and template.censored else None,
        )

    def _compare(self) -> None:
        if not (loaded := self._loaded):
            return self._begin("Reading the table…" if self._job.running else "No table is open.")
        choice, service = self._choice(loaded), self._service

        def work() -> Iterator[Trial | None]:
            table, columns, note = templates.prepared(loaded.cells, choice)
            for fitted in templates.comparing(service, choice.title, table, columns):
                sketch = replace(BLANK, message="EM reaches no regular maximum.")
                if fitted and fitted.point:
                    fit = yield from fitting(service, fitted.spec, fitted.point)
                    sketch = next(iter(views(fit, SERIES).values()))()
                yield Trial(fitted, sketch, table, note) if fitted else None

        self._job.collect(work, self._show_trials, lambda: self._show_trials([]), self._fail)
        return self._begin("Fitting…")

    def _begin(self, message: str) -> None:
        self.trials, self._picked = [], False
        self.notice.say("")
        self._show_trials([])
        self.picture.plot.show_sketch(replace(BLANK, message=message, grid=False))

    def _fail(self, error: Exception) -> None:
        self._show_trials([])
        if isinstance(error, TimeLimitError):
            size = counted(len(self.trials) + 1, self._template.part)
            self.notice.say(f"Fitting {size} took too long, so no more were tried.", "warning")
        else:
            self.notice.say(at_its_place(error), "error")
        if not self.trials:
            self.picture.plot.show_sketch(replace(BLANK, grid=False))

    def _show_trials(self, new: list[Trial]) -> None:
        self.trials += new
        fits = [trial.fitted for trial in self.trials]
        scored = [(one.bic, place) for place, one in enumerate(fits) if one.bic is not None]
        least, best = min(scored, default=(0.0, 0))

        def cells(k: int) -> list[str]:
            if k > len(fits):
                return [str(k), "fitting…" * (k == len(fits) + 1 and self._job.running), "", "", ""]
            one = fits[k - 1]
            if one.bic is None:
                return [str(k), "no maximum", "", "", ""]
            behind = "best" if k - 1 == best else f"+{fixed(one.bic - least, 1)}"
            return [
                str(k),
                fixed(one.log_likelihood, 2),
                str(len(one.point or ())),
                fixed(one.bic, 1),
                behind,
            ]

        part = self._template.part
        headers = (f"{part.title()}s", "Log-likelihood", "Parameters", "BIC", "")
        self.sizes.show_rows(
            headers,
            list(map(cells, range(1, max(USUAL_COMPONENTS, len(fits) + self._job.running) + 1))),
        )
        self.sizes.fit_columns()
        if not self._picked:
            self.sizes.selectRow(best)
            self._picked = False
        if new:
            self.notice.say(new[0].note)
        self._show_picked()

    def _pick(self) -> None:
        self._picked = True
        self._show_picked()

    @property
    def _trial(self) -> Trial | None:
        place = self.sizes.currentIndex().row()
        return self.trials[place] if 0 <= place < len(self.trials) else None

    def _show_picked(self) -> None:
        trial, part = self._trial, self._template.part
        # Until all are fitted, the best so far may not be the best.
        decided = self._picked or not self._job.running
        self.use.setEnabled(bool(trial and trial.fitted.point and decided))
        size = f": {counted(trial.fitted.k, part)}" if trial else ""
        self.picture.set_title(f"The data with the fit{size}")
        if trial or self.trials:
            waiting = replace(BLANK, message="Fitting…", grid=False)
            self.picture.plot.show_sketch(trial.sketch if trial else waiting)

    def _use(self) -> None:
        if not (trial := self._trial):
            return
        offer, part = (
            self._offers[self.source.currentIndex()],
            self._template.part,
        )
        scores = "; ".join(
            f"{fixed(each.fitted.bic, 1)} with {counted(each.fitted.k, part)}"
            for each in self.trials
            if each.fitted.bic is not None
        )
        about = f"From a template, for {offer.name}. Its BIC was {scores}. {trial.note}".strip()
        spec = replace(trial.fitted.spec, table=trial.table, background=about)

        def use(draft: Draft) -> None:
            self.accept()
            self.chosen.emit(draft, offer.path)

        self._job.call(lambda: Draft.of(spec), use, self._fail)


def _aside(table: TableSpec) -> set[str]:
    """The columns that are unlikely to be wanted: the weights, and any that numbers the rows."""
    return {table.weights} | {
        name
        for name, cells in zip(table.names[:1], table.columns, strict=False)
        if len(table.names) > 2 and cells[:9] == tuple("123456789")
    }


def _fill(box: QComboBox, texts: list[str], current: int) -> None:
    with QSignalBlocker(box):
        box.clear()
        box.addItems(texts)
        box.setCurrentIndex(current)
