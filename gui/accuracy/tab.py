"""How much data do I need? The study reruns, as far as it must, whenever a setting changes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction

from engine.studies.accuracy import sentences, study
from engine.studies.accuracy.plans import GAUSSIAN_NAMES, PlanError, gaussian_fields
from engine.studies.accuracy.records import Plan, Results
from engine.studies.accuracy.tidy import write_csv
from engine.symbolic.results import Point
from gui import dialogs
from gui.accuracy import report
from gui.accuracy.board import Board, View
from gui.accuracy.form import PlanForm
from gui.export.blocks import Block, Figure
from gui.problems import MixtureProblem, ModelProblem
from gui.session import Problem, Session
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
    """`plan` is None until the default one is known. Without `own_truth`, the truth follows the
    current estimate."""

    view: View = "rounded"
    plan: Plan | None = None
    results: Results | None = None
    own_truth: bool = False


class AccuracyTab(Tab):
    State = AccuracyState

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._state = AccuracyState()
        self._problem: Problem | None = None
        # Each kind's last problem, so that going to the table and back loses nothing.
        self._kept: dict[type, tuple[Problem, AccuracyState]] = {}
        self.job = session.job("Studying accuracy")
        self._saving = session.job("Saving the results")
        self.form, self.board = PlanForm(), Board()
        self.counts = Segmented(
            "Counts", {"rounded": "Rounded counts", "sampled": "Sampled counts"}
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
        self.session.derivation_changed.connect(self._follow_derivation)
        self.session.problem_changed.connect(self._drop_if_stale)

    @property
    def results(self) -> Results | None:
        return self._state.results

    def show_problem(self, problem: Problem) -> None:
        self._turn_to(problem)
        view: View = "gaussian"
        if isinstance(problem, ModelProblem):
            view = "rounded" if problem.model.kind == "cells" else "sampled"
            self.form.prepare(problem.model.parameters, problem.model.parameters, gaussian=False)
        else:
            self.form.prepare(GAUSSIAN_NAMES, gaussian_fields(problem.mixture.k), gaussian=True)
        before, state = self._kept.pop(type(problem), (None, None))
        self.restore(state if state and before is problem else AccuracyState(view))
        if self.results and self.results.progress < 1:
            self._start()
        self._follow_derivation()

    def show_nothing(self) -> None:
        self.job.cancel()
        self._turn_to(None)
        self.form.prepare((), (), gaussian=False)
        self._refresh()

    def state(self) -> AccuracyState:
        return self._state

    def restore(self, state: AccuracyState) -> None:
        self._typing.stop()
        self.job.cancel()
        self._state = state
        self.form.complain(None)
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
        return [self.board.graph(key) for key in self.board.shown]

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

    def _turn_to(self, problem: Problem | None) -> None:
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
            own_truth = self._state.own_truth or plan.truth != before.truth
            self._state = replace(self._state, plan=plan, own_truth=own_truth)
            self.edited.emit()
        if self.results and self.results.plan == plan == before:
            self.form.complain(None)
        else:
            self._start()

    def _choose_parameter(self, index: int) -> None:
        """A margin that the user has not set follows the parameter's magnitude."""
        plan, outlook = self._state.plan, self.results and self.results.outlook
        if plan and outlook and plan.margin == outlook.margins[plan.parameter]:
            self.form.fields["margin"].setText(f"{outlook.margins[index]:g}")
        self._apply()

    def _choose_view(self, view: View) -> None:
        self._state = replace(self._state, view=view)
        self.edited.emit()
        self._refresh()

    def _use_estimate(self) -> None:
        self._state = replace(self._state, own_truth=False)
        self.edited.emit()
        self._start(from_estimate=True)

    def _follow_derivation(self) -> None:
        """The derivation may know a better maximum than EM's limit, and knows more bits."""
        if not (self.is_current and isinstance(self._problem, ModelProblem)):
            return
        estimate, outlook = self._estimate(), self.results and self.results.outlook
        followed = not estimate or (outlook and np.allclose(outlook.truth, estimate, 1e-3, 0))
        if not (followed or self._state.own_truth):
            self._start(from_estimate=True)
        elif self.results:
            self._keep(self.results)

    def _estimate(self) -> Point | None:
        return self.session.derivation.findings.estimate if self.session.derivation else None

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
        problem, plan, earlier, estimate = (
            self._problem,
            self._state.plan,
            self.results,
            self._estimate(),
        )

        def work() -> Iterator[Results | None]:
            if isinstance(problem, ModelProblem):
                return _model_study(problem, plan, from_estimate, estimate, earlier)
            assert problem
            return _gaussian_study(problem, plan, from_estimate, earlier)

        self.job.start(work, self._arrive, failed=self._fail)

    def _arrive(self, results: Results) -> None:
        if self._state.plan is None:
            self.form.show_plan(results.plan)
        elif self._state.plan.truth != results.plan.truth:
            self.form.show_truth(results.plan.truth)
        if not self.results or self.results.plan is not results.plan:
            self.form.complain(None)
        self._state = replace(self._state, plan=results.plan)
        self._keep(results)

    def _keep(self, results: Results) -> None:
        derivation = self.session.derivation if results.outlook else None
        if derivation and derivation.findings.convergence:
            results = replace(results, convergence=derivation.findings.convergence)
        self._state = replace(self._state, results=results)
        self._refresh()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, PlanError) and self._state.plan:
            self.form.complain(error)
        else:
            self.session.runner.failed.emit(error)

    def _refresh(self) -> None:
        results, view, running = self.results, self._state.view, self.job.running
        self.counts.setVisible(view != "gaussian")
        if view != "gaussian":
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
        if results and results.budget:
            detail += f" {sentences.enough_steps(results.budget, results.plan.parameter)}"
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


def _model_study(
    problem: ModelProblem,
    plan: Plan | None,
    from_estimate: bool,
    estimate: Point | None,
    earlier: Results | None,
) -> Iterator[Results | None]:
    if plan is None or from_estimate:
        default = yield from study.default_plan(problem.model, estimate)
        plan = replace(plan, truth=default.truth) if plan else default
    yield from study.study(problem.model, plan, earlier)


def _gaussian_study(
    problem: MixtureProblem, plan: Plan | None, from_estimate: bool, earlier: Results | None
) -> Iterator[Results | None]:
    # Imported here, on the worker, because it loads Numba.
    from engine.studies.accuracy import gaussian

    if plan is None or from_estimate:
        n = len(problem.values) if problem.weights is None else problem.weights.sum()
        default = gaussian.default_plan(problem.mixture, problem.structure, float(n))
        plan = replace(plan, truth=default.truth) if plan else default
    yield from gaussian.study(problem.mixture, problem.structure, plan, earlier)
