"""The dialog itself: its tables, its one job, and the picture of the selected fit."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from engine.numerals import counted
from engine.symbolic.spec import TableSpec
from engine.work.service import Service, TimeLimitError
from gui import dialogs
from gui.derivation.data import Reading, from_file, from_open_table
from gui.derivation.fit_page import TITLE, saying
from gui.derivation.form.draft import Draft
from gui.derivation.form.sections import at_its_place
from gui.derivation.templates.choices import Choices, Columns
from gui.derivation.templates.trials import Trial, TrialsCard, trying
from gui.jobs import Job
from gui.session import Session
from gui.theme import GAP, appearance
from gui.widgets.controls import Notice, button, combo, set_look
from gui.widgets.layout import column, panel, row
from gui.widgets.plot import Plot, PlotCard

SIZE, LEFT_WIDTH = (1060, 560), 430


@dataclass(frozen=True, eq=False)
class Offer:
    """A table that can be chosen. `path` is its file, if the project does not have it yet."""

    name: str
    cells: Callable[[], Generator[None, None, TableSpec]]
    path: Path | None = None


def _read(source: Reading) -> Generator[None, None, TableSpec]:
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
        self._table: Columns | None = None
        self.source = combo("Table", {})
        another = button("Open…", self._ask_file, "Use a table from a file.")
        self.choices, self.fits = Choices(row((self.source, 1), another)), TrialsCard()
        self.notice, self.picture = Notice(), PlotCard(Plot(TITLE))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.use = buttons.addButton("Use this model", QDialogButtonBox.ButtonRole.AcceptRole)
        set_look(self.use, "primary")
        left = panel(column(self.choices, (self.fits, 1), self.notice))
        left.setFixedWidth(appearance().pixels(LEFT_WIDTH))
        both = row(left, (self.picture, 1), spacing=2 * GAP)
        self.setLayout(column((both, 1), buttons, margin=2 * GAP))
        buttons.accepted.connect(self._use)
        buttons.rejected.connect(self.reject)
        self.finished.connect(job.cancel)
        self.source.currentIndexChanged.connect(self._load)
        self.choices.changed.connect(self._compare)
        self.fits.selected.connect(self._show_selected)
        self._begin()

    def offer_tables(self, draft: Draft, own_first: bool) -> None:
        """The open table, and the one in the form."""
        offers = []
        if data := self._session.table:
            offers.append(Offer(data.table.name, partial(_read, partial(from_open_table, data))))
        if draft.kind == "statements" and draft.table[0]:
            offers.insert(0 if own_first else 1, Offer("The model's table", partial(_typed, draft)))
        for offer in offers:
            self._add(offer)

    def open_file(self, path: Path) -> None:
        self._add(Offer(path.name, partial(_read, partial(from_file, path)), path))
        self.source.setCurrentIndex(len(self._offers) - 1)

    def _ask_file(self) -> None:
        if path := dialogs.ask_open(self, "Open a table", dialogs.TABLES):
            self.open_file(path)

    def _add(self, offer: Offer) -> None:
        self._offers.append(offer)
        self.source.addItem(offer.name)

    def _load(self) -> None:
        offer = self._offers[self.source.currentIndex()]

        def work() -> Iterator[Columns | None]:
            yield Columns.of((yield from offer.cells()))

        def show(table: Columns) -> None:
            self._table = table
            self.choices.show_table(table)
            self._compare()

        self._table = None
        self._job.start(work, show, failed=self._fail)
        self._begin()

    def _compare(self) -> None:
        if table := self._table:
            work = partial(trying, self._service, table.cells, self.choices.choice(table))
            self._job.collect(work, self._show, lambda: self._show([]), self._fail)
            self._begin()

    def _begin(self) -> None:
        self.notice.say("")
        self.fits.begin(self.choices.template.part)
        self._show([])

    def _show(self, new: list[Trial]) -> None:
        self.fits.add(new, self._job.running)
        if new:
            self.notice.say(new[0].note)

    def _fail(self, error: Exception) -> None:
        self._show([])
        if isinstance(error, TimeLimitError):
            size = counted(len(self.fits.trials) + 1, self.fits.part)
            self.notice.say(f"Fitting {size} took too long, so no more were tried.", "warning")
        else:
            self.notice.say(at_its_place(error), "error")

    def _show_selected(self) -> None:
        trial, running = self.fits.current, self._job.running
        # Until all are fitted, the best so far may not be the best.
        self.use.setEnabled(
            bool(trial and trial.fitted.point and (self.fits.picked or not running))
        )
        size = f": {counted(trial.fitted.k, self.fits.part)}" if trial else ""
        self.picture.set_title(TITLE + size)
        waiting = "Fitting…" * running if self._offers else "No table is open."
        self.picture.plot.show_sketch(trial.sketch if trial else saying(waiting))

    def _use(self) -> None:
        def use(draft: Draft) -> None:
            self.accept()
            self.chosen.emit(draft, offer.path)

        offer = self._offers[self.source.currentIndex()]
        if trial := self.fits.current:
            self._job.call(partial(Draft.of, self.fits.model(trial, offer.name)), use, self._fail)
