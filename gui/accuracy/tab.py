"""How much data do I need? The study reruns, as far as it must, whenever a setting changes."""

from dataclasses import dataclass, replace

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction

from engine.errors import require
from engine.numerals import plain
from engine.studies.accuracy import sentences, study
from engine.studies.accuracy.export import write_csv
from engine.studies.accuracy.plans import PlanError
from engine.studies.accuracy.records import Plan, Results
from engine.studies.subject import FittedTable, Subject, TypedModel
from engine.symbolic.results import Findings
from gui import dialogs
from gui.accuracy import report
from gui.accuracy.board import Board, Counts, View
from gui.accuracy.form import PlanForm
from gui.export.blocks import Block, Figure
from gui.session import Session
from gui.tab import Tab
from gui.theme import GAP
from gui.widgets.controls import Notice, Segmented, button, explain, label
from gui.widgets.layout import Card, column, row

TYPING_MS = 450
DRAWING_MS = 25
WORKING, STOPPED = "Computing…", "Not computed. Press Continue."
NO_PROBLEM = "Waiting for a valid model or a fitted mixture."
COUNTS_TIPS = {
    "rounded": "Every count is its expected value, rounded: no randomness.",
    "sampled": "The counts vary at random, as those of real data do.",
}


@dataclass(frozen=True)
class AccuracyState:
    """`plan` is the latest that was typed, and None until there are results."""

    view: Counts = "sampled"
    plan: Plan | None = None
    results: Results | None = None

    def validate(self) -> None:
        require(
            (self.plan is None) == (self.results is None), "the plan or its results are missing"
        )
        if self.plan and self.results:
            self.results.require_match(self.plan)


class AccuracyTab(Tab):
    State = AccuracyState

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._state = AccuracyState()
        self._problem: Subject | None = None
        # Each kind's last problem, so that going to the table and back loses nothing.
        self._kept: dict[type, tuple[Subject, AccuracyState]] = {}
        self.job = session.job("Studying accuracy")
        self._saving = session.job("Saving the results")
        self.form, self.board = PlanForm(), Board()
        self.counts = Segmented(
            "Counts", {"sampled": "Sampled counts", "rounded": "Rounded counts"}
        )
        self.finding = label(look="muted", wrap=True)
        self.detail = label(wrap=True)
        self.notes = Notice()
        self.answer = label("", "figure", wrap=True)
        self.run_button = button(
            "Stop", self._stop_or_continue, "Stopping keeps what is found so far."
        )
        self.save_button = button("Save CSV…", self.save_csv, "Every result, one value a row.")
        self._save_action = QAction("Accuracy results as CSV…", self)
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._drawing = QTimer(self, singleShot=True, interval=DRAWING_MS)
        self._lay_out()
        self._connect()
        self._refresh()

    def _lay_out(self) -> None:
        for key, tip in COUNTS_TIPS.items():
            explain(self.counts.buttons[key], tip)
        for words in (self.answer, self.detail, self.finding):
            words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        verdict = Card("The answer", self.detail)
        verdict.heading.hide()
        verdict.header.addWidget(self.answer, 1)
        tools = row(self.counts, (self.finding, 1), self.run_button, self.save_button)
        main = column(verdict, self.notes, tools, (self.board, 1))
        self.setLayout(row(self.form, (main, 1), margin=GAP))
        self.form.setEnabled(False)

    def _connect(self) -> None:
        self.form.typed.connect(self._typing.start)
        self.form.entered.connect(self._apply)
        self.form.complained.connect(self._refresh)
        self.form.reset.connect(self._use_estimate)
        self.form.parameter.activated.connect(self._choose_parameter)
        self.counts.chosen.connect(self._choose_view)
        self._typing.timeout.connect(self._apply)
        self._drawing.timeout.connect(self._draw)
        self._save_action.triggered.connect(self.save_csv)
        self.job.running_changed.connect(self._refresh)
        self.session.derivation_changed.connect(self._take_convergence)
        self.session.problem_changed.connect(self._drop_if_stale)

    @property
    def results(self) -> Results | None:
        return self._state.results

    def show_problem(self, problem: Subject) -> None:
        self._turn_to(problem)
        before, state = self._kept.pop(type(problem), (None, None))
        self.restore(state if state and before is problem else AccuracyState())
        if self.results and self.results.progress < 1:
            self._start()
        self._take_convergence()

    def show_nothing(self) -> None:
        self.job.cancel()
        self._turn_to(None)
        self.form.prepare(None)
        self._refresh()

    def state(self) -> AccuracyState:
        return self._state

    def restore(self, state: AccuracyState) -> None:
        self._typing.stop()
        self.job.cancel()
        self._state = state
        self.form.prepare(state.results)
        if state.plan:
            self.form.show_plan(state.plan)
        if state.results is None or state.results.plan != state.plan:
            self._start()
        self._refresh()

    def finish(self) -> None:
        if self._typing.isActive():
            self._apply()
        while self.board.draw_next():
            pass

    def figures(self) -> list[Figure]:
        return [self.board.plot(key) for key in self.board.shown]

    def export_actions(self) -> list[QAction]:
        return [self._save_action]

    def report(self) -> list[Block]:
        return report.report(self.results, self.board) if self.results else []

    def save_csv(self) -> None:
        results, problem = self.results, self._problem
        if not (results and problem):
            return
        name = f"{problem.title} accuracy"
        if path := dialogs.ask_save(self, "Save the results", name, {"CSV": ".csv"}):
            announce = self.session.announced.emit
            self._saving.start(
                lambda: write_csv(path, results), id, lambda: announce(f"Saved {path.name}")
            )

    def _turn_to(self, problem: Subject | None) -> None:
        if self._problem:
            self._kept[type(self._problem)] = self._problem, self._state
        self._problem, self._state = problem, AccuracyState()

    def _apply(self) -> None:
        self._typing.stop()
        if (before := self._state.plan) is None or not self.is_current:
            return
        try:
            plan = self.form.plan()
        except PlanError as error:
            self.form.complain(error)
            return
        if plan != before:
            self._state = replace(self._state, plan=plan)
            self.edited.emit()
        if self.results and self.results.plan == plan == before:
            self.form.complain(None)
        else:
            self._start()

    def _choose_parameter(self, index: int) -> None:
        """A margin that the user has not set follows the parameter's magnitude."""
        plan, outlook = self._state.plan, self.results and self.results.outlook
        if plan and outlook and plan.margin == outlook.margins[plan.parameter]:
            self.form.fields["margin"].setText(plain(float(outlook.margins[index])))
        self._apply()

    def _choose_view(self, view: Counts) -> None:
        self._state = replace(self._state, view=view)
        self.edited.emit()
        self._refresh()

    def _use_estimate(self) -> None:
        self.edited.emit()
        self._start(from_estimate=True)

    def _take_convergence(self) -> None:
        if self.is_current and self.results:
            self._keep(self.results)

    @property
    def _findings(self) -> Findings | None:
        """A model's derivation has its estimate already, and knows more bits than a run."""
        derivation = self.session.derivation
        return derivation.findings if derivation and isinstance(self._problem, TypedModel) else None

    def _drop_if_stale(self) -> None:
        if not self.is_current:
            self.job.cancel()
            self._shown = None

    def _stop_or_continue(self) -> None:
        if self.job.running:
            self.job.cancel()
        else:
            self._start()

    def _start(self, from_estimate: bool = False) -> None:
        problem, plan, earlier = self._problem, self._state.plan, self.results
        assert problem
        plan = replace(plan, truth=()) if plan and from_estimate else plan
        top = self._findings.supremum if self._findings else None
        self.job.start(
            lambda: study.study(problem, plan, earlier, top), self._arrive, failed=self._fail
        )

    def _arrive(self, results: Results) -> None:
        if self._state.plan is None:
            self.form.prepare(results)
            self.form.show_plan(results.plan)
        elif self._state.plan.truth != results.plan.truth:
            self.form.show_truth(results.plan.truth)
        if not self.results or self.results.plan is not results.plan:
            self.form.complain(None)
        self._state = replace(self._state, plan=results.plan)
        self._keep(results)

    def _keep(self, results: Results) -> None:
        if self._findings and self._findings.convergence:
            results = replace(results, convergence=self._findings.convergence)
        self._state = replace(self._state, results=results)
        self._refresh()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, PlanError) and self._state.plan:
            self.form.complain(error)
        else:
            self.session.runner.failed.emit(error)

    def _refresh(self) -> None:
        results, running = self.results, self.job.running
        of_mixture = results.recovery if results else isinstance(self._problem, FittedTable)
        view: View = "mixture" if of_mixture else self._state.view
        self.counts.setVisible(view != "mixture")
        if view != "mixture":
            self.counts.set_value(view)
        stopped = bool(self._problem) and not running and not (results and results.progress == 1)
        self.run_button.setText("Continue" if stopped else "Stop")
        self.run_button.setEnabled(running or stopped)
        self.save_button.setEnabled(results is not None)
        self._save_action.setEnabled(results is not None)
        waiting = WORKING if self._problem else NO_PROBLEM
        self.board.present(view, results, STOPPED if stopped else waiting)
        if not self._drawing.isActive():
            self._drawing.start()
        answer, detail = sentences.answer(results) if results else ("How much data do I need?", "")
        detail = f"{detail}\n{sentences.enough_steps(results)}".strip() if results else detail
        self.answer.setText(answer)
        self.detail.setText(detail)
        self.finding.setText(report.finding(results, view) if results else "")
        notes = report.remarks(results, view) if results else []
        notes += ["Stopped early: these results are partial."] * (stopped and results is not None)
        if outdated := self.form.faulty and results is not None:
            notes = ["A setting needs correcting; these results are for the last valid ones."]
        self.notes.say(" ".join(notes), "warning" if stopped or outdated else "info")

    def _draw(self) -> None:
        if self.board.draw_next():
            self._drawing.start()
