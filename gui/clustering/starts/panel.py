"""Which start is best? The second paper's study, run and replayed."""

from typing import TypeAlias, cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.families.registry import family_of
from engine.numerals import counted, significant
from engine.studies.starts import tables
from engine.studies.starts.export import writing_trials
from engine.studies.starts.paper import FIGURES, Illustration
from engine.studies.starts.records import ALONE, Replay, Study, Sweep
from engine.studies.subject import FittedTable
from gui import dialogs
from gui.clustering.starts import work
from gui.clustering.starts.controls import Controls
from gui.clustering.starts.pages import SweepsPage, TrialsPage
from gui.clustering.starts.report import study_blocks, sweep_blocks
from gui.clustering.starts.state import Detail, Page, State, StudyChoices
from gui.export.blocks import Block, Figure
from gui.jobs import describe
from gui.session import Session
from gui.theme import GAP
from gui.widgets.controls import Segmented
from gui.widgets.layout import column, row
from gui.widgets.message import Message

PAGES = {"trials": "Trials", "sweeps": "Sweeps"}
FIRST_REPLAY = (0, "kmeans_alone", "random")
NO_TABLE = "No table has been fitted yet."
SWEEPS_EXPLAINED = "The paper's three causes of sensitivity, each varied from the scene chosen."


class StartsPanel(QWidget):
    """Offers what a `Tab` does. Each page is computed when first seen, and after any change."""

    State: TypeAlias = State
    edited = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._job, self._replay_job = session.job("Comparing starts"), session.job()
        self.study: Study | None = None
        self.sweeps: tuple[Sweep, ...] = ()
        self._begun: set[str] = set()
        self._fingerprint = 0
        self._fault = ""
        self._sought: Illustration | None = None
        self._picked: tuple[int, str, str] | None = None
        self._sweep_page: SweepsPage | None = None
        self._build()
        self._job.running_changed.connect(self.controls.show_running)
        self._job.cancelled.connect(self._ended)
        session.problem_changed.connect(self._explain)

    @property
    def sweep_page(self) -> SweepsPage:
        """Built when first needed."""
        if self._sweep_page is None:
            self._sweep_page = SweepsPage()
            self._stack.addWidget(self._sweep_page)
            for chart in self._sweep_page.charts:
                chart.chosen.connect(self._open_study)
        return self._sweep_page

    def state(self) -> State:
        return State(
            self.controls.choices(),
            cast(Page, self.page.value()),
            cast(Detail, self.trials.detail.value()),
            self.study,
            self._fingerprint,
            self.trials.pane.playback(),
            self.sweeps,
        )

    def restore(self, state: State) -> None:
        self._forget()
        self.controls.show_choices(state.choices)
        self._fingerprint = state.fingerprint
        self._begun = {
            page for page, had in zip(PAGES, (state.study, state.sweeps), strict=True) if had
        }
        self._adopt(state.study)
        self._show_sweeps(work.Sweeps(state.sweeps))
        self.trials.show_detail(state.detail)
        if state.study and (replay := state.playback.replay):
            self._ring(replay.index, replay.rival, replay.start)
            self.trials.pane.restore(state.playback, state.study.trials[replay.index])
        self._turn_to(state.page)

    def finish(self) -> None:
        transport = self.trials.pane.transport
        if transport.playing:
            transport.jump(transport.last)

    def figures(self) -> list[Figure]:
        if self.page.value() == "sweeps":
            return [*self.sweep_page.charts]
        replayed = self.trials.pane.views if self.trials.pane.replay else []
        return [self.trials.rates, self.trials.chart, *replayed]

    def export_actions(self) -> list[QAction]:
        return [self._save]

    def report(self) -> list[Block]:
        """Nothing, unless a study has been run."""
        swept = sweep_blocks(self.sweep_page) if self.sweeps else []
        return study_blocks(self.study, self.trials) + swept

    def showEvent(self, event: QShowEvent) -> None:
        self._turn_to(self.page.value())

    def _build(self) -> None:
        self.controls, self.notice = Controls(), Message()
        self.page = Segmented("Page", PAGES)
        self.trials = TrialsPage(self._session)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.trials)
        self._save = QAction("&Trials of the starts as CSV…", self)
        self._save.setEnabled(False)
        self._save.triggered.connect(self._ask_save)
        results = column(row(self.page, (self.notice, 1)), (self._stack, 1))
        self.setLayout(row(self.controls, (results, 1), spacing=GAP))
        self.controls.changed.connect(self._changed)
        self.controls.run_clicked.connect(self._run_or_cancel)
        self.controls.figure_chosen.connect(self._seek_figure)
        self.page.chosen.connect(self._turn_to)
        self.trials.chart.chosen.connect(self._pick)
        trials = self.trials
        for signal in (
            self.page.chosen,
            trials.chart.chosen,
            trials.detail.chosen,
            trials.pane.moved,
        ):
            signal.connect(self.edited)

    def _turn_to(self, page: str) -> None:
        own_table = self.controls.choices().own_table
        page = "trials" if own_table else page
        self.page.buttons["sweeps"].setEnabled(not own_table)
        self.page.set_value(page)
        self._stack.setCurrentWidget(self.sweep_page if page == "sweeps" else self.trials)
        if self.isVisible() and page not in self._begun:
            self._run()
        self._explain()

    def _forget(self) -> None:
        self._job.cancel()
        self._begun, self._fault = set(), ""
        self._clear_trials()
        self._show_sweeps(work.Sweeps(()))

    def _clear_trials(self) -> None:
        self._replay_job.cancel()
        self._picked = self._sought = None
        self.trials.pane.clear()
        self.trials.chart.ring(0, ())
        self._adopt(None)

    def _changed(self) -> None:
        self._forget()
        self._turn_to(self.page.value())
        self.edited.emit()

    def _run_or_cancel(self) -> None:
        if self._job.running:
            self._job.cancel()
        else:
            self._run()
            self.edited.emit()

    def _run(self) -> None:
        choices, problem, page = self.controls.choices(), self._session.mixture, self.page.value()
        if self._job.running:
            self._begun.clear()  # The other page is cut short, and starts afresh when next seen.
        self._begun.add(page)
        self._fault = ""
        self.controls.show_progress(0)
        if page == "sweeps":
            self._job.start(
                lambda: work.sweeps(choices), self._show_sweeps, self._ended, self._fail
            )
        else:
            self._clear_trials()
            self._fingerprint = work.fingerprint(problem)
            self._job.start(
                lambda: work.study(choices, problem), self._grow, self._ended, self._fail
            )
        self._explain()

    def _adopt(self, study: Study | None) -> None:
        self.study = study
        self.trials.show_study(study)

    def _grow(self, study: Study) -> None:
        self._adopt(study)
        self.controls.show_progress(study.progress)
        self._explain()
        if self._picked is None:
            # A start that fails has the most to show.
            failures = (i for i, trial in enumerate(study.trials) if not trial["random"].well)
            index = self._sought.trial_in(study) if self._sought else next(failures, None)
            if index is not None:
                self._pick(index, "random")

    def _show_sweeps(self, found: work.Sweeps) -> None:
        self.sweeps = found.sweeps
        if found.sweeps or self._sweep_page:
            self.sweep_page.show_sweeps(found.sweeps)
        self.controls.show_progress(found.progress)
        self._explain()

    def _ended(self) -> None:
        if self._picked is None and self.study and self.study.trials:
            if self._sought:
                self._fault = f"None of these trials is of that kind ({self._sought.caption})."
            self._pick(0, "random")
        self._explain()

    def _fail(self, error: Exception) -> None:
        self._fault = describe(error)
        self._explain()

    def _pick(self, index: int, method: str) -> None:
        assert self.study
        _, rival, start = self._picked or FIRST_REPLAY
        rival, start = (method, start) if method in ALONE else (rival, method)
        design, trial = self.study.design, self.study.trials[index]
        self._ring(index, rival, start)

        def play(replay: Replay) -> None:
            self.trials.pane.show_replay(replay, trial)
            self.trials.pane.transport.play()

        self._replay_job.start(
            lambda: work.replay(design, index, start, rival), play, failed=self._fail
        )

    def _ring(self, index: int, rival: str, start: str) -> None:
        self._picked = (index, rival, start)
        self.trials.chart.ring(index, (rival, start))

    def _seek_figure(self, number: int) -> None:
        design = FIGURES[number].design
        self.controls.show_choices(StudyChoices(False, design.scene, design.trials))
        self.page.set_value("trials")
        self._changed()
        self._sought = FIGURES[number]

    def _open_study(self, study: Study) -> None:
        if study.trials:
            self._clear_trials()
            self._begun.add("trials")
            self._adopt(study)
            self._pick(0, "random")
            self._turn_to("trials")
            self.edited.emit()

    def _studies(self) -> list[Study]:
        """Those on the page in view."""
        swept = [study for sweep in self.sweeps for study in sweep.studies]
        shown = swept if self.page.value() == "sweeps" else filter(None, [self.study])
        return [study for study in shown if study.trials]

    def _explain(self) -> None:
        problem, study = self._session.mixture, self.study
        self._save.setEnabled(bool(self._studies()))
        self.controls.table.setText(_described(problem) if problem else NO_TABLE)
        finished = study and study.progress == 1 and self.page.value() == "trials"
        self.controls.show_notes(tables.notes(study) if study and finished else [])
        again = {"Run again": self._run_or_cancel}
        if self._fault:
            generated = {"Use generated data": self.controls.source.buttons["scenes"].click}
            own = self.controls.choices().own_table
            self.notice.say(self._fault, "error", generated if own else None)
        elif self.page.value() == "sweeps":
            stopped = work.Sweeps(self.sweeps).progress < 1 and not self._job.running
            self.notice.say(
                SWEEPS_EXPLAINED + " Stopped before the end." * stopped,
                "info",
                again if stopped else None,
            )
        elif study and study.design.table and self._fingerprint != work.fingerprint(problem):
            self.notice.say("The table or its fit has changed since.", "warning", again)
        elif study and study.progress == 1:
            self.notice.say(" ".join([*self._elsewhere(study), tables.verdict(study)]))
        else:
            done = f"{len(study.trials)} of {study.design.trials} trials" if study else "no trials"
            self.notice.say(f"{'Running' if self._job.running else 'Stopped'}: {done} done.")

    def _elsewhere(self, study: Study) -> list[str]:
        """Where a study that was opened from a sweep differs from the sidebar."""
        shown, chosen = study.design.scene, self.controls.choices().scene
        return [
            f"From the sweep: {words.lower()} {significant(getattr(shown, cause))}."
            for cause, words in tables.CAUSES.items()
            if getattr(shown, cause) != getattr(chosen, cause)
        ]

    def _ask_save(self) -> None:
        studies = self._studies()
        if path := dialogs.ask_save(self, "Save the trials", "starts", {"CSV": ".csv"}):
            self._session.writer.write(path, lambda: writing_trials(path, studies))


def _described(fitted: FittedTable) -> str:
    mixture, family = fitted.mixture, family_of(fitted.mixture)
    sizes = f"{counted(len(fitted.table.values), 'row')}, {counted(mixture.k, 'component')}"
    kind = f"{family.title} ({family.describe(mixture, fitted.variant)})"
    return f"{fitted.title}: {sizes}, {kind}, as fitted on the first page."
