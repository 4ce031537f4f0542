"""The Iteration tab: see why EM converges, and how fast."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeyEvent, QShortcut
from PySide6.QtWidgets import QStackedLayout

from engine.errors import InputError
from engine.studies.iteration.model import ModelSubject
from engine.studies.iteration.run import Run, running
from engine.studies.iteration.subject import Settings, Subject, pointed_at
from engine.symbolic.results import Findings
from gui.export.blocks import Block, Figure
from gui.frames import Frames, spread
from gui.iteration.board import Board, new_charts
from gui.iteration.report import report
from gui.iteration.scene import Pin, Scene
from gui.jobs import describe
from gui.problems import ModelProblem
from gui.session import Problem, Session
from gui.tab import Tab
from gui.theme import appearance
from gui.widgets.chart import Chart
from gui.widgets.controls import button, label
from gui.widgets.layout import column, panel, row

WAITING = {
    "model": "EM runs here as soon as the Derivation tab has a valid model.",
    "table": "EM runs here as soon as the Clustering tab has fitted a mixture.",
}


class IterationTab(Tab):
    State = Scene

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.subject: Subject | None = None
        self.scene: Scene | None = None
        # What the next run is to be, which is ahead of the scene while a start is being dragged.
        self._settings = Settings()
        self._delivered = self._overtaken = False
        self._restored: Scene | None = None
        self._job = session.job("Running EM")
        self._job.running_changed.connect(self._redraw)
        self._job.cancelled.connect(self._abandon)
        self.frames = Frames(self, self._drawing)
        self._charts: list[Chart] = []
        self._charts_to_come = new_charts()
        self.message = label(look="muted")
        self.retry = button("Run EM", self._prepare, primary=True)
        self._pages = QStackedLayout(self)
        waiting = column(None, row(None, self.message, None), row(None, self.retry, None), None)
        self._pages.addWidget(panel(waiting))
        session.problem_changed.connect(self._redraw)
        appearance().changed.connect(self._redraw)
        session.derivation_changed.connect(self._redraw)
        self.frames.draw_now()
        spread(self, self._building())

    @cached_property
    def board(self) -> Board:
        board = Board(self.session, [*self._charts, *self._charts_to_come])
        self._pages.addWidget(board)
        self._connect(board)
        return board

    def _building(self) -> Iterator[None]:
        yield
        for chart in self._charts_to_come:
            self._charts.append(chart)
            yield
        board = self.board
        yield
        board.ensurePolished()

    def _connect(self, board: Board) -> None:
        player, outcome, landscapes = board.player, board.outcome, board.landscapes
        for card in (board.start, board.method):
            card.changed.connect(lambda changes: self._ask(**changes))
        board.start.moved.connect(self._move_start)
        landscapes.start_picked.connect(self._pick_start)
        landscapes.axes_chosen.connect(self._choose_axes)
        landscapes.zoomed.connect(lambda spans: self._edit(spans=spans))
        player.moved.connect(lambda step, expected: self._show(step=step, expected=expected))
        player.transport.speed.activated.connect(
            lambda: self._show(speed=player.transport.speed.currentData())
        )
        for view in (board.table, board.traces):
            view.step_chosen.connect(lambda step: player.go(step, step > 0))
        board.table.digits_chosen.connect(lambda chosen: self._edit(all_digits=chosen))
        board.traces.scale_chosen.connect(lambda chosen: self._edit(log_steps=chosen))
        board.traces.zoomed.connect(self._redraw)
        outcome.pin_wanted.connect(self._pin)
        outcome.unpinned.connect(self._unpin)
        outcome.comparison_wanted.connect(self._compare)
        outcome.rerun_wanted.connect(self._ask)
        for key, act in (("E", player.expect), ("M", player.maximise), ("P", self._pin)):
            shortcut = QShortcut(key, board, act)
            shortcut.setContext(Qt.ShortcutContext.WindowShortcut)

    def show_problem(self, problem: Problem) -> None:
        self._restored = None
        self._prepare()

    def show_nothing(self) -> None:
        self._job.cancel()
        self.subject = self.scene = self._restored = None

    def state(self) -> Scene | None:
        return self.scene or self._restored

    def restore(self, state: Scene) -> None:
        self._restored = state
        self._prepare()

    def finish(self) -> None:
        transport = self.board.player.transport
        if transport.playing:
            transport.jump(transport.last)
        self.frames.draw_now()

    def figures(self) -> list[Figure]:
        return list(self.board.charts) if self.scene else []

    def export_actions(self) -> list[QAction]:
        return [self.board.table.save_action] if self.scene else []

    def report(self) -> list[Block]:
        if not (self.subject and self.scene):
            return []
        return report(self.subject, self.scene, self._best(), self.board.charts)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The transport's keys, wherever the focus has no use for them."""
        transport = self.board.player.transport
        buttons: dict[int, Any] = {
            Qt.Key.Key_Space: transport.toggle,
            Qt.Key.Key_Left: transport.back,
            Qt.Key.Key_Right: transport.forward,
            Qt.Key.Key_Home: transport.first,
            Qt.Key.Key_End: transport.end,
        }
        if event.key() in buttons and self.scene:
            buttons[event.key()].click()
        else:
            event.ignore()

    def _prepare(self) -> None:
        """Forget the scene, and build the subject that the next one belongs to."""
        problem = self.session.problem
        self.subject = self.scene = None
        self._overtaken = False
        self.board.clear()
        self.message.setText("Running EM…")
        if problem:
            self._job.start(lambda: _subject_of(problem), self._adopt, failed=self._refuse)
        self.frames.draw_now()

    def _adopt(self, subject: Subject) -> None:
        self.subject, self._settings = subject, subject.defaults
        self.board.show_subject(subject)
        restored, self._restored = self._restored, None
        try:
            if restored:
                restored.check(subject)
        except InputError:
            restored = None
            self.session.announced.emit("The saved run did not fit the problem, so EM ran again.")
        if restored:
            self._settings = restored.run.settings
            speed = self.board.player.transport.speed
            speed.setCurrentIndex(max(speed.findData(restored.speed), 0))
            self._stage(restored)
        else:
            self._run()

    def _ask(self, **changes: Any) -> None:
        """Run with other settings. A run that has shown nothing yet is given the chance first."""
        self._settings = replace(self._settings, **changes)
        self.board.start.notice.say("")
        if self._job.running and not self._delivered:
            self._overtaken = True
        else:
            self._run()
        self.edited.emit()

    def _run(self) -> None:
        if subject := self.subject:
            settings, self._delivered, self._overtaken = self._settings, False, False
            self._job.start(lambda: running(subject, settings), self._show_run, None, self._refuse)

    def _show_run(self, run: Run) -> None:
        assert self.subject
        scene, transport = self.scene, self.board.player.transport
        if scene is None:
            scene = Scene(run, self.subject.axes, speed=transport.speed.currentData())
            scene, at_end = scene.framed(self.subject, afresh=True), True
        else:
            at_end = scene.step == scene.run.steps and not transport.playing
            scene = replace(scene, run=run).framed(self.subject)
        if at_end or scene.step > run.steps:
            scene = replace(scene, step=run.steps, expected=True)
        self._delivered = True
        self._stage(scene)
        if self._overtaken:
            self._run()

    def _stage(self, scene: Scene) -> None:
        self.scene, player = scene, self.board.player
        player.transport.set_last(scene.run.steps, self._job.running and not scene.run.stop)
        player.place(scene.step, scene.expected)
        self._redraw()

    def _refuse(self, error: Exception) -> None:
        if self._overtaken:
            self._run()
        elif self.scene:
            self.board.start.notice.say(describe(error), "error")
        else:
            self.message.setText(describe(error))

    def _abandon(self) -> None:
        self._overtaken = False
        self.message.setText("EM was cancelled.")
        if self.scene:
            self._settings = self.scene.run.settings
            self._stage(self.scene)

    def _move_start(self, values: Mapping[int, Fraction]) -> None:
        self._ask(moved={**self._settings.moved, **values})

    def _pick_start(self, place: tuple[float, float]) -> None:
        if self.scene:
            picks = zip(self.scene.axes, place, self.scene.spans, strict=False)
            self._move_start({index: pointed_at(value, span) for index, value, span in picks})

    def _choose_axes(self, axes: tuple[int, ...]) -> None:
        if self.subject and self.scene:
            framed = replace(self.scene, axes=axes).framed(self.subject, afresh=True)
            self._edit(axes=axes, spans=framed.spans)

    def _pin(self) -> None:
        if self.scene and self.scene.can_pin:
            self._edit(pins=self.scene.pinned().pins)

    def _unpin(self, pin: Pin) -> None:
        if self.scene:
            self._edit(pins=tuple(other for other in self.scene.pins if other is not pin))

    def _compare(self) -> None:
        self._pin()
        self._ask(accelerate=not self._settings.accelerate)

    def _edit(self, **changes: Any) -> None:
        self._show(**changes)
        self.edited.emit()

    def _show(self, **changes: Any) -> None:
        if self.scene:
            self.scene = replace(self.scene, **changes)
            self._redraw()

    def _redraw(self) -> None:
        self.frames.request()

    def _drawing(self) -> Iterator[None]:
        problem = self.session.problem
        scene = self.scene if problem and self.is_current else None
        if scene:
            extras = self._findings(), self._best(), self._job.running
            yield from self.board.drawing(scene, self._settings, *extras)
            yield
        elif not problem:
            self.message.setText(WAITING[self.session.kind])
        self.retry.setVisible(bool(problem) and not scene and not self._job.running)
        self._pages.setCurrentIndex(bool(scene))
        if scene:
            yield from self.board.revealing()

    def _findings(self) -> Findings | None:
        derivation = self.session.derivation if self.session.kind == "model" else None
        return derivation.findings if derivation else None

    def _best(self) -> float | None:
        """The highest log-likelihood known from the other tabs."""
        findings = self._findings()
        known = self.subject.best_log_likelihood if self.subject else None
        return findings.log_likelihood if findings else known


def _subject_of(problem: Problem) -> Iterator[Subject | None]:
    if isinstance(problem, ModelProblem):
        yield ModelSubject(problem.model)
        return
    # Imported in the worker, because Numba takes a while to load.
    from engine.mixture.dataset import preparing
    from engine.studies.iteration.mixture import MixtureSubject

    data = yield from preparing(problem.values, problem.weights)
    yield MixtureSubject(
        data, problem.columns, problem.structure, problem.mixture, problem.start, problem.locks
    )
