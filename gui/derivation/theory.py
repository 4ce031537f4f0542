"""What the tab shows while the current problem is a clustering."""

from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from engine.families.theory import Theory
from engine.numerals import counted
from engine.studies.subject import FittedTable
from engine.symbolic import jobs
from engine.symbolic.results import Derivation
from engine.work.service import Service
from gui.derivation.page.typesetter import Typesetter
from gui.derivation.reader import Reader, Reading
from gui.jobs import describe
from gui.session import Session
from gui.theme import GAP
from gui.widgets.controls import button, label
from gui.widgets.layout import Card, Sidebar, row


@dataclass(frozen=True)
class TheoryState:
    structure: str
    derivation: Derivation | None
    reading: Reading


class TheoryPane(QWidget):
    changed = Signal()

    def __init__(
        self, session: Session, service: Service, typesetter: Typesetter, exports: QMenu
    ) -> None:
        super().__init__()
        self._service, self._variant = service, ""
        self._theory: Theory | None = None
        self._job = session.job("Deriving the theory")
        self._job.cancelled.connect(lambda: self._stop("Cancelled."))
        self.reader = Reader("General theory", typesetter, exports)
        self.reader.notation.hide()
        self.reader.view.copied.connect(session.announced)
        self.reader.resumed.connect(self._derive)
        self._title, self._facts = label(look="title", wrap=True), label(look="accent", wrap=True)
        about = "This page shows why EM works, and its steps for the mixture that was fitted."
        self.back = button("Back to my model", lambda: session.choose("model"), primary=True)
        kept = "Your typed model and its derivation are kept as you left them."
        sidebar = Sidebar(
            Card(
                "The current problem is a clustering",
                self._title,
                self._facts,
                label(about, wrap=True),
            ),
            Card("Typed model", label(kept, wrap=True), self.back),
            None,
        )
        self.setLayout(row(sidebar, (self.reader, 1), margin=GAP))

    def show_problem(self, problem: FittedTable) -> None:
        # Not before there is a fit, so that the window opens without the families' kernels.
        from engine.families.interface import Explained
        from engine.families.registry import family_of

        rows, columns = problem.table.values.shape
        family, variant = family_of(problem.mixture), problem.variant
        facts = f"{counted(rows, 'row')}, {counted(columns, 'column')}"
        self._title.setText(problem.title)
        self._facts.setText(
            f"{facts} · {family.title} · {family.describe(problem.mixture, variant)}"
        )
        theory = Theory(f"EM for a mixture ({family.title})", ())
        if isinstance(family, Explained):
            theory = family.theory(variant, problem.mixture.variables or problem.table.variables)
        shown = self.reader.derivation
        restored = self._theory is None and shown and shown.title == theory.title
        changed = (theory, variant) != (self._theory, self._variant)
        self._theory, self._variant = theory, variant
        if changed and not restored:
            self._derive()

    def show_nothing(self) -> None:
        self._job.cancel()
        self._theory, self._variant = None, ""
        self._title.setText("No fit yet")
        self._facts.clear()
        self._show(None)
        self.reader.say("The steps appear as soon as the Clustering tab has fitted a mixture.")

    def state(self) -> TheoryState:
        return TheoryState(self._variant, self.reader.derivation, self.reader.reading)

    def restore(self, state: TheoryState) -> None:
        self._theory, self._variant = None, state.structure
        self.reader.say("")
        self._show(state.derivation)
        self.reader.restore(state.reading)

    def _derive(self) -> None:
        theory, variant = self._theory, self._variant
        if theory is None:
            return
        self.reader.say("")
        self.reader.show_derivation(None, running=True)
        self.changed.emit()

        def work() -> Iterator[Derivation | None]:
            yield (yield from jobs.explain(self._service, theory, variant))

        self._job.start(work, self._show, failed=lambda error: self._stop(describe(error)))

    def _show(self, derivation: Derivation | None) -> None:
        self.reader.show_derivation(derivation, running=False)
        self.changed.emit()

    def _stop(self, reason: str) -> None:
        self.reader.show_derivation(self.reader.derivation, running=False)
        self.reader.say(reason, "warning", resumable=True)
