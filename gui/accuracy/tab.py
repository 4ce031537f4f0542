"""How much data do I need? The study reruns, as far as it must, whenever a setting changes."""

from dataclasses import dataclass, replace
from typing import cast

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction

from engine.errors import require
from engine.numerals import plain
from engine.studies.accuracy import naming, sentences, study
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
WORKING, STOPPED = "Computing…", "Not computed. Press Continue."
QUESTION, NO_STUDY = "How much data do I need?", "Not available for this problem."
NO_PROBLEM = "Waiting for a valid model or a fitted mixture."
COUNTS_TIPS = {
    "rounded": "Every count is its expected value, rounded: no randomness.",
    "sampled": "The counts vary at random, as those of real data do.",
}


@dataclass(frozen=True)
class PlannedStudy:
    """The latest plan that was typed, and the latest results, which may be of an earlier one."""

    plan: Plan
    results: Results

    def validate(self) -> None:
        self.results.require_match(self.plan)


@dataclass(frozen=True)
class AccuracyState:
    """The study of the typed model, and that of the fitted table."""

    view: Counts = "sampled"
    model: PlannedStudy | None = None
    table: PlannedStudy | None = None

    def validate(self) -> None:
        swapped = (self.model and self.model.results.of_mixture) or (
            self.table and not self.table.results.of_mixture
        )
        require(not swapped, "a study is of another kind of problem")


class AccuracyTab(Tab):
    State = AccuracyState

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._problem: Subject | None = None
        self._studies: dict[Subject | None, PlannedStudy] = {}
        # Why this problem cannot be studied at all.
        self._refusal = ""
        self.job = session.job("Studying accuracy")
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
        self.limit_button = button(
            "Run EM to its limit", self._run_to_limit, "Empties the Iterations field."
        )
        self.save_button = button("Save CSV…", self.save_csv, "Every result, one value a row.")
        self._save_action = QAction("Accuracy results as CSV…", self)
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MS)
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
        verdict.header.addWidget(self.limit_button)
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
        self._save_action.triggered.connect(self.save_csv)
        self.job.running_changed.connect(self._refresh)
        self.session.derivation_changed.connect(self._take_convergence)
        self.session.problem_changed.connect(self._drop_if_stale)

    @property
    def results(self) -> Results | None:
        """With a mixture's groups under their present names."""
        return naming.named(self._study.results, self._problem) if self._study else None

    @property
    def _plan(self) -> Plan | None:
        return self._study.plan if self._study else None

    @property
    def _study(self) -> PlannedStudy | None:
        return self._studies.get(self._problem)

    def show_problem(self, problem: Subject) -> None:
        self._turn_to(problem)
        if self.results and self.results.progress < 1 and not self.job.running:
            self._start()
        self._take_convergence()

    def show_nothing(self) -> None:
        self._turn_to(None)

    def state(self) -> AccuracyState:
        model, table = map(self._present_studies().get, (self.session.model, self.session.mixture))
        return AccuracyState(cast(Counts, self.counts.value()), model, table)

    def restore(self, state: AccuracyState) -> None:
        model = self.session.model
        fits = model and state.model and state.model.results.fields == model.model.parameters
        pairs = (model, state.model if fits else None), (self.session.mixture, state.table)
        self._studies = {subject: kept for subject, kept in pairs if subject and kept}
        self.counts.set_value(state.view)
        self._turn_to(self._problem if self.is_current else None)

    def finish(self) -> None:
        if self._typing.isActive():
            self._apply()
        self.board.frames.draw_now()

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
            self.session.writer.write(path, lambda: write_csv(path, results))

    def _present_studies(self) -> dict[Subject | None, PlannedStudy]:
        """Those of the session's subjects. A study outlives its groups' names and order."""
        found: dict[Subject | None, PlannedStudy] = {}
        for new in filter(None, (self.session.model, self.session.mixture)):
            for old, kept in self._studies.items():
                if old is new:
                    found[new] = kept
                elif (
                    isinstance(old, FittedTable)
                    and isinstance(new, FittedTable)
                    and (order := naming.component_order(old, new))
                ):
                    results = naming.reordered(kept.results, old, new, order)
                    found[new] = PlannedStudy(naming.reordered_plan(kept.plan, order), results)
        return found

    def _prepare_form(self, results: Results | None) -> None:
        table = self._problem if isinstance(self._problem, FittedTable) else None
        self.form.prepare(results, naming.names_of_components(table) if table else ())

    def _turn_to(self, problem: Subject | None) -> None:
        self._typing.stop()
        self.job.cancel()
        self._studies = self._present_studies()
        self._problem, self._refusal = problem, ""
        self._prepare_form(self.results)
        if kept := self._study:
            self.form.show_plan(kept.plan)
        if problem and not (kept and kept.results.plan == kept.plan):
            self._start()
        self._refresh()

    def _apply(self) -> None:
        self._typing.stop()
        if not ((before := self._study) and self.is_current):
            return
        try:
            plan = self.form.plan()
        except PlanError as error:
            self.form.complain(error)
            return
        if plan != before.plan:
            self._studies[self._problem] = replace(before, plan=plan)
            self.edited.emit()
        if plan == before.plan == before.results.plan:
            self.form.complain(None)
        else:
            self._start()

    def _choose_parameter(self, index: int) -> None:
        """A margin that the user has not set follows the parameter's magnitude."""
        plan, outlook = self._plan, self.results and self.results.outlook
        if plan and outlook and plan.margin == outlook.margins[plan.parameter]:
            self.form.fields["margin"].setText(plain(float(outlook.margins[index])))
        self._apply()

    def _choose_view(self) -> None:
        self.edited.emit()
        self._refresh()

    def _run_to_limit(self) -> None:
        self.form.fields["iterations"].clear()
        self._apply()

    def _use_estimate(self) -> None:
        self.edited.emit()
        self._start(from_estimate=True)

    def _take_convergence(self) -> None:
        if self.is_current and self._study:
            self._keep(self._study)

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
        problem, plan, earlier = self._problem, self._plan, self.results
        assert problem
        plan = replace(plan, truth=()) if plan and from_estimate else plan
        top = self._findings.supremum if self._findings else None
        self.job.start(
            lambda: study.study(problem, plan, earlier, top), self._arrive, failed=self._fail
        )

    def _arrive(self, results: Results) -> None:
        if not (before := self._study):
            self._prepare_form(naming.named(results, self._problem))
            self.form.show_plan(results.plan)
        elif before.plan.truth != results.plan.truth:
            self.form.show_truth(results.plan.truth)
        if before and before.results.plan is not results.plan:
            self.form.complain(None)
        self._keep(PlannedStudy(results.plan, results))

    def _keep(self, kept: PlannedStudy) -> None:
        if self._findings and (convergence := self._findings.convergence):
            kept = replace(kept, results=replace(kept.results, convergence=convergence))
        self._studies[self._problem] = kept
        self._refresh()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, PlanError):
            self.session.runner.failed.emit(error)
        elif self._study:
            self.form.complain(error)
        else:
            self._refusal = str(error)
            self._refresh()

    def _refresh(self) -> None:
        results, running = self.results, self.job.running
        of_mixture = results.of_mixture if results else isinstance(self._problem, FittedTable)
        problem = self._problem
        has_counts = isinstance(problem, TypedModel) and problem.model.is_exact
        counts = cast(Counts, self.counts.value()) if has_counts else "sampled"
        view: View = "mixture" if of_mixture else counts
        self.counts.setVisible(has_counts)
        finished = self._refusal or not self._problem or (results and results.progress == 1)
        stopped = not (running or finished)
        self.run_button.setText("Continue" if stopped else "Stop")
        self.run_button.setEnabled(running or stopped)
        self.save_button.setEnabled(results is not None)
        self._save_action.setEnabled(results is not None)
        waiting = NO_STUDY if self._refusal else WORKING if self._problem else NO_PROBLEM
        self.board.present(view, results, STOPPED if stopped else waiting)
        answer, detail = sentences.answer(results) if results else (QUESTION, self._refusal)
        detail = f"{detail}\n{sentences.enough_steps(results)}".strip() if results else detail
        self.answer.setText(answer)
        needed = results.needed if results else None
        self.limit_button.setVisible(needed is not None and needed.basis == "too few iterations")
        self.detail.setText(detail)
        self.finding.setText(report.finding(results, view) if results else "")
        notes = report.remarks(results, view) if results else []
        notes += ["Stopped early: these results are partial."] * (stopped and results is not None)
        if outdated := self.form.faulty and results is not None:
            notes = ["A setting needs correcting; these results are for the last valid ones."]
        self.notes.say(" ".join(notes), "warning" if stopped or outdated else "info")
