"""The Derivation tab: the model's form beside its derivation."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QMenu,
    QSizePolicy,
    QSplitter,
    QStackedLayout,
    QStackedWidget,
)

from engine.studies.subject import FittedTable, Subject
from engine.symbolic import jobs
from engine.symbolic.gallery import example
from engine.symbolic.model_file import named_table, read_model
from engine.symbolic.results import Derivation
from engine.symbolic.spec import ModelError, ModelSpec
from gui import dialogs, recent
from gui.derivation.checker import Checked, Checker
from gui.derivation.data import DataMenu
from gui.derivation.deriver import Accuracy, Deriver, Outcome
from gui.derivation.exports import Saver
from gui.derivation.fit_page import writing_hidden_values
from gui.derivation.form.draft import Draft, fits_the_form
from gui.derivation.form.editor import ModelForm
from gui.derivation.gallery import Gallery
from gui.derivation.page.content import Entry, page_entries, pieces
from gui.derivation.page.figures import PageFigure
from gui.derivation.page.typesetter import Typesetter
from gui.derivation.pages import ModelPages, Page
from gui.derivation.reader import Reader, Reading
from gui.derivation.report import methods, report_blocks
from gui.derivation.sidebar import ModelSidebar
from gui.derivation.templates.dialog import TemplateDialog
from gui.derivation.theory import TheoryPane, TheoryState
from gui.export.blocks import Block, Figure, Heading, Paragraph
from gui.export.request import request_export
from gui.session import Session
from gui.tab import Tab
from gui.theme import GAP
from gui.widgets.layout import column

FIRST_EXAMPLE = "moon"
PATIENCE_MS = 50


@dataclass(frozen=True)
class DerivationState:
    """`outcome` is of the last valid model, which the other tabs show while `draft` is invalid.

    `view` is the title of the picture chosen on the fit's page.
    """

    draft: Draft
    outcome: Outcome | None = None
    accuracy: Accuracy = field(default_factory=Accuracy)
    reading: Reading = field(default_factory=Reading)
    checked: Checked = field(default_factory=Checked)
    theory: TheoryState | None = None
    page: Page = "derivation"
    view: str = ""


class DerivationTab(Tab):
    State = DerivationState

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        service = self.service = jobs.symbolic_service()
        self.destroyed.connect(lambda: service.close())
        self.typesetter = Typesetter(session.job(), self)
        self.deriver = Deriver(session, service, self)
        self._saver = Saver(self, session, service)
        self._opening = session.job("Opening the model")
        self._comparing = session.job("Fitting the template")
        self._exports = QMenu(self)
        self.save_latex = self._exports.addAction("&LaTeX document…", self._save_latex)
        self.save_script = self._exports.addAction("Python &script…", self._save_script)
        self.save_picture = self._exports.addAction("Derivation as a &picture…", self._save_picture)
        self.save_hidden = self._exports.addAction("Each row's &hidden values…", self._save_hidden)
        self.form = ModelForm()
        self.undo_stack = self.form.history
        self.data_menu = DataMenu(self, session, self.form)
        self.sidebar = ModelSidebar(self.form, self.data_menu)
        self.reader = Reader("Derivation", self.typesetter, self._exports)
        self.checker = Checker(session.job("Checking your formula"), service, self.typesetter)
        self._theory: TheoryPane | None = None
        self.pages = ModelPages(session, self.deriver, self.sidebar, self.save_hidden)
        self.gallery: Gallery | None = None
        self._lay_out()
        self._connect()
        self.form.reset(Draft.of(example(FIRST_EXAMPLE)))
        self.deriver.derive(self.form.draft, self.sidebar.accuracy)

    def _lay_out(self) -> None:
        # From the outside in, because Qt styles a widget anew each time that an ancestor moves.
        self._panes = QStackedLayout(self)
        halves = QSplitter(handleWidth=GAP)
        halves.setContentsMargins(GAP, GAP, GAP, GAP)
        self._panes.addWidget(halves)
        self._right = QStackedWidget()
        self._right.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        halves.addWidget(self.sidebar)
        halves.addWidget(self._right)
        halves.setStretchFactor(1, 1)
        halves.setCollapsible(1, False)
        self._right.addWidget(self.pages)
        self.pages.algorithm.setLayout(column((self.reader, 1), self.checker))

    def _connect(self) -> None:
        sidebar = self.sidebar
        self.form.changed.connect(self._model_edited)
        sidebar.accuracy_changed.connect(lambda: self._model_edited(typing=True))
        sidebar.examples.toggled.connect(self._show_gallery)
        sidebar.new_chosen.connect(lambda draft: self._load(draft, "starting a new model"))
        sidebar.open_clicked.connect(self._choose_file)
        sidebar.template_clicked.connect(lambda: self._open_templates(own_first=True))
        self.form.marked.connect(self.pages.fault.point_at)
        self.form.assistant.explained.connect(self.pages.arguments.point_at)
        sidebar.save_clicked.connect(lambda: self._saver.model(self.form.draft))
        self.deriver.changed.connect(self._show_derivation)
        self.reader.resumed.connect(self._try_again)
        for signal in (self.reader.rearranged, self.checker.edited, self.pages.edited):
            signal.connect(self.edited)
        for view in (self.reader.view, self.checker.view):
            view.copied.connect(self.session.announced)
        self.session.problem_changed.connect(self._follow_problem)

    @property
    def theory(self) -> TheoryPane:
        if not self._theory:
            self._theory = TheoryPane(self.session, self.service, self.typesetter, self._exports)
            self._theory.changed.connect(self._follow_problem)
            self._theory.reader.rearranged.connect(self.edited)
            self._panes.addWidget(self._theory)
        return self._theory

    def offer_templates(self, from_file: bool = False) -> None:
        path = dialogs.ask_open(self, "Open a table", dialogs.TABLES) if from_file else None
        if path or not from_file:
            self._open_templates(path)

    def _open_templates(self, path: Path | None = None, own_first: bool = False) -> None:
        dialog = TemplateDialog(self, self.session, self._comparing, self.service)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.chosen.connect(self._use_template)
        if path:
            dialog.open_file(path)
        dialog.offer_tables(self.form.draft, own_first)
        dialog.open()

    def show_problem(self, problem: Subject) -> None:
        if isinstance(problem, FittedTable):
            self.theory.show_problem(problem)

    def show_nothing(self) -> None:
        if self.session.kind == "table":
            self.theory.show_nothing()

    def open_file(self, path: Path, ask: bool = True) -> None:
        """A faulty model opens for mending; without `ask` it is refused instead."""

        def read() -> Iterator[tuple[Draft, Path | None] | None]:
            spec = read_model(path)
            if not (ask and fits_the_form(spec)):
                yield from jobs.compile_model(self.service, spec)
            yield Draft.of(replace(spec, title=spec.title or path.stem)), named_table(path)

        self._opening.start(
            read, lambda got: self._load(got[0], "opening a model", path.name, got[1])
        )

    def state(self) -> DerivationState:
        return DerivationState(
            self.form.draft,
            self.deriver.outcome,
            self.sidebar.accuracy,
            self.reader.reading,
            self.checker.checked if self.deriver.complete else Checked(self.checker.checked.check),
            self._theory.state() if self._theory else None,
            self.pages.page,
            self.pages.made_fit.view if self.pages.made_fit else "",
        )

    @property
    def has_published(self) -> bool:
        return self.deriver.has_published

    def restore(self, state: DerivationState) -> None:
        self.sidebar.examples.setChecked(False)
        self.form.reset(state.draft)
        self.sidebar.show_accuracy(state.accuracy)
        self.deriver.restore(state.draft, self.sidebar.accuracy, state.outcome)
        self.reader.restore(state.reading)
        self.checker.restore(state.checked, state.outcome.model if state.outcome else None)
        if state.view or self.pages.made_fit:
            self.pages.fit.view = state.view
        self.pages.turn_to(state.page)
        if state.theory:
            self.theory.restore(state.theory)

    def finish(self) -> None:
        self.typesetter.want("export", pieces(self._whole_page()))
        if self.session.kind == "model":
            self.pages.fit.finish()

    def figures(self) -> list[Figure]:
        entries = self._whole_page()
        self.typesetter.want("export", pieces(entries))
        page: list[Figure] = [PageFigure("Derivation", entries, self.typesetter.drawings)]
        made = self.pages.made_fit
        fit = made.figures() if made and self.session.kind == "model" else []
        return (fit + page if self.pages.page == "fit" else page + fit) if entries else []

    def export_actions(self) -> list[QAction]:
        return [action for action in self._exports.actions() if action.isVisible()]

    def report(self) -> list[Block]:
        derivation, problem = self._exportable(), self.session.model
        if not derivation:
            told = f"{self._shown_reader.notice.text()} {self.pages.fault.text()}".strip()
            return [Paragraph(f"There is no derivation. {told}")]
        blocks = list(report_blocks(self._whole_page()[1:], self.typesetter.drawings))
        if problem and self._shown_reader is self.reader:
            # The pictures follow the answer, which ends at the first step's heading.
            first = next((i for i, block in enumerate(blocks) if isinstance(block, Heading)), 0)
            blocks[first:first] = self.pages.fit.report()
            blocks.append(methods(derivation, problem.model.parameters, problem.model.start))
        return blocks

    @property
    def _shown_reader(self) -> Reader:
        return self.theory.reader if self.session.kind == "table" else self.reader

    def _exportable(self) -> Derivation | None:
        """The derivation on show, unless it is out of date."""
        reader = self._shown_reader
        return reader.derivation if reader is not self.reader or self.deriver.current else None

    def _whole_page(self) -> list[Entry]:
        derivation, with_numbers = self._exportable(), self._shown_reader.reading.with_numbers
        return page_entries(derivation, with_numbers, waiting="not derived") if derivation else []

    def _follow_problem(self) -> None:
        is_model = self.session.kind == "model"
        derivation = self._exportable()
        self._panes.setCurrentIndex(0 if is_model else self._panes.indexOf(self.theory))
        whole = derivation is not None and not derivation.pending
        self.save_latex.setEnabled(whole)
        self.save_picture.setEnabled(whole)
        self.save_script.setEnabled(whole and is_model)
        self.save_hidden.setVisible(is_model and self.form.draft.kind != "cells")
        top = derivation.findings.supremum if derivation else None
        self.save_hidden.setEnabled(bool(top and top.point) and self.save_hidden.isVisible())

    def _choose_file(self) -> None:
        if path := dialogs.ask_open(self, "Open a model", dialogs.MODELS):
            recent.remember(path)
            self.open_file(path)

    def _use_template(self, draft: Draft, file: Path | None) -> None:
        """A model of a table that the project has already stays in that project."""
        if file:
            self._load(draft, "using a template", table=file, page="fit")
        else:
            self._show_another(draft, "using a template", "fit")

    def _load(
        self,
        draft: Draft,
        action: str,
        name: str = "",
        table: Path | None = None,
        page: Page = "derivation",
    ) -> None:
        def load() -> None:
            self._show_another(draft, action, page)
            if name:
                self.session.announced.emit(f"Opened {name}")

        self.session.start_project(load, [table] if table else [])

    def _show_another(self, draft: Draft, action: str, page: Page) -> None:
        self.deriver.forget_page()
        self.checker.restore(Checked(), None)
        self.form.load(draft, action)
        self.reader.turn_to_top()
        self.sidebar.verticalScrollBar().setValue(0)
        self.pages.turn_to(page)

    def _model_edited(self, typing: bool) -> None:
        self.sidebar.examples.setChecked(False)
        self.session.choose("model")
        if not typing:
            self.form.mark(None)
            self.reader.say("")
        self.deriver.derive(self.form.draft, self.sidebar.accuracy, typing)
        self.edited.emit()

    def _try_again(self) -> None:
        self.reader.say("")
        self.deriver.derive_afresh(self.form.draft, self.sidebar.accuracy)

    def _show_gallery(self, shown: bool) -> None:
        if not self.gallery:
            self.gallery = Gallery()
            self.gallery.chosen.connect(self._open_example)
            self.gallery.dismissed.connect(self.sidebar.examples.toggle)
            self._right.addWidget(self.gallery)
        self._right.setCurrentIndex(int(shown))

    def _open_example(self, spec: ModelSpec) -> None:
        self._load(Draft.of(spec), "opening an example", f"the example “{spec.title}”")
        self.reader.view.setFocus()

    def _show_derivation(self) -> None:
        deriver = self.deriver
        derivation, running = deriver.derivation, deriver.job.running
        self.reader.show_derivation(derivation, running, not deriver.current, deriver.earlier)
        # A mark stays while the typist mends it, so that it does not flicker at every key.
        if deriver.current or not running:
            self.form.mark(deriver.error if isinstance(deriver.error, ModelError) else None)
            self.reader.say(*deriver.notice())
        self.checker.show_model(
            deriver.outcome.model if deriver.outcome and deriver.current else None,
            derivation.check_targets if derivation else (),
            self.form.draft.current_checks,
        )
        self._follow_problem()

    def _save_latex(self) -> None:
        if derivation := self._exportable():
            self._saver.latex(derivation)

    def _save_script(self) -> None:
        if self.deriver.outcome and (derivation := self._exportable()):
            self._saver.script(self.deriver.outcome.model, derivation)

    def _save_hidden(self) -> None:
        derivation, outcome = self._exportable(), self.deriver.outcome
        if outcome and derivation and (top := derivation.findings.supremum) and top.point:
            name = f"{outcome.model.title} hidden values".strip()
            if path := dialogs.ask_save(self, "Save the hidden values", name, {"CSV": ".csv"}):
                work = partial(writing_hidden_values, self.service, outcome.model, top.point, path)
                self.session.writer.write(path, work)

    def _save_picture(self) -> None:
        figures = self.figures()
        if self.typesetter.busy:
            QTimer.singleShot(PATIENCE_MS, self, self._save_picture)
        elif figures:
            request_export(self, next(f for f in figures if isinstance(f, PageFigure)))
