"""The Iteration tab: see why EM converges, and how fast."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeyEvent, QShortcut
from PySide6.QtWidgets import QStackedLayout

from engine.errors import InputError
from engine.studies.iteration.algorithm import Algorithm, RunSettings, pointed_at
from engine.studies.iteration.landscape import telling_step
from engine.studies.iteration.model import ModelAlgorithm
from engine.studies.iteration.run import RecordedRun, running
from engine.studies.subject import Subject, TypedModel, is_same_problem
from engine.symbolic.results import Findings, Supremum
from gui.export.blocks import Block, Figure
from gui.frames import Frames, spread
from gui.iteration.board import Board, new_plots
from gui.iteration.report import report
from gui.iteration.scene import Pin, RunScene, RunScenes
from gui.jobs import describe
from gui.session import Session
from gui.tab import Tab
from gui.theme import appearance
from gui.widgets.controls import button, label
from gui.widgets.layout import column, panel, row
from gui.widgets.plot import Plot

WAITING = {
    "model": "EM runs here as soon as the Derivation tab has a valid model.",
    "table": "EM runs here as soon as the Clustering tab has fitted a mixture.",
}


class IterationTab(Tab):
    State = RunScenes

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.algorithm: Algorithm | None = None
        self.scene: RunScene | None = None
        # What the next run is to be, which is ahead of the scene while a start is being dragged.
        self._settings = RunSettings()
        self._delivered = self._overtaken = False
        self._subject: Subject | None = None
        # Scenes that are not on show: the other subject's, or one whose algorithm is being built.
        self._kept: dict[Subject, RunScene] = {}
        self._job = session.job("Running EM")
        self._job.running_changed.connect(self._redraw)
        self._job.cancelled.connect(self._abandon)
        self.frames = Frames(self, self._drawing)
        self._plots: list[Plot] = []
        self._plots_to_come = new_plots()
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
        board = Board(self.session, [*self._plots, *self._plots_to_come])
        self._pages.addWidget(board)
        self._connect(board)
        return board

    def _building(self) -> Iterator[None]:
        yield
        for plot in self._plots_to_come:
            self._plots.append(plot)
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
        outcome.further_wanted.connect(self._go_further)
        for key, act in (("E", player.expect), ("M", player.maximise), ("P", self._pin)):
            shortcut = QShortcut(key, board, act)
            shortcut.setContext(Qt.ShortcutContext.WindowShortcut)

    def show_problem(self, subject: Subject) -> None:
        self._prepare()

    def show_nothing(self) -> None:
        self._job.cancel()
        self._put_away()

    def state(self) -> RunScenes | None:
        scenes, subjects = self._scenes(), (self.session.model, self.session.mixture)
        model, table = (scenes.get(subject) if subject else None for subject in subjects)
        return RunScenes(model, table) if scenes else None

    def restore(self, state: RunScenes) -> None:
        pairs = (self.session.model, state.model), (self.session.mixture, state.table)
        self._kept = {subject: scene for subject, scene in pairs if subject and scene}
        self.scene = None
        self._prepare()

    def finish(self) -> None:
        transport = self.board.player.transport
        if transport.playing:
            transport.jump(transport.last)
        self.frames.draw_now()

    def figures(self) -> list[Figure]:
        return list(self.board.plots) if self.scene else []

    def export_actions(self) -> list[QAction]:
        return [self.board.table.save_action] if self.scene else []

    def report(self) -> list[Block]:
        if not (self.algorithm and self.scene):
            return []
        return report(self.algorithm, self.scene, self._best(), self.board.plots)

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

    def _scenes(self) -> dict[Subject, RunScene]:
        """Those of the session's present subjects."""
        scenes = self._kept | ({self._subject: self.scene} if self._subject and self.scene else {})
        present = self.session.model, self.session.mixture
        return {
            subject: scene
            for subject in present
            for owner, scene in scenes.items()
            if subject and is_same_problem(owner, subject)
        }

    def _put_away(self) -> None:
        self._kept = self._scenes()
        self.algorithm = self.scene = None

    def _prepare(self) -> None:
        """Put the scene away, and build the algorithm that the next one belongs to."""
        self._put_away()
        subject = self._subject = self.session.problem
        self._overtaken = False
        self.board.clear()
        self.message.setText("Running EM…")
        if subject:
            self._job.start(lambda: _algorithm_of(subject), self._adopt, failed=self._refuse)
        self.frames.draw_now()

    def _adopt(self, algorithm: Algorithm) -> None:
        self.algorithm, self._settings = algorithm, algorithm.defaults
        self.board.show_algorithm(algorithm)
        restored = self._kept.pop(self._subject, None) if self._subject else None
        try:
            if restored:
                restored.check(algorithm)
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
        if algorithm := self.algorithm:
            settings, self._delivered, self._overtaken = self._settings, False, False
            work = partial(_running, algorithm, settings, opening=self.scene is None)
            self._job.start(work, lambda news: self._show_run(*news), None, self._refuse)

    def _show_run(self, run: RecordedRun, telling: int | None) -> None:
        assert self.algorithm
        scene, transport = self.scene, self.board.player.transport
        if scene is None:
            scene = RunScene(run, self.algorithm.axes, speed=transport.speed.currentData())
            scene = replace(scene, step=(telling or 0) + 1).framed(self.algorithm, afresh=True)
            at_end = telling is None
        else:
            at_end = scene.step == scene.run.steps and not transport.playing
            scene = replace(scene, run=run).framed(self.algorithm)
        if at_end or scene.step > run.steps:
            scene = replace(scene, step=run.steps, expected=True)
        self._delivered = True
        self._stage(scene)
        if self._overtaken:
            self._run()

    def _stage(self, scene: RunScene) -> None:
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
        if self.algorithm and self.scene:
            framed = replace(self.scene, axes=axes).framed(self.algorithm, afresh=True)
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

    def _go_further(self) -> None:
        if self.algorithm and self.scene:
            self._ask(steps=min(10 * max(self.scene.run.steps, 1), self.algorithm.step_limit))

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

    def _best(self) -> Supremum | None:
        """The top of the likelihood, as the other tabs know it."""
        if findings := self._findings():
            if findings.supremum or findings.log_likelihood is None:
                return findings.supremum
            return Supremum("attained", findings.log_likelihood, (), None)
        known = self.algorithm.best_log_likelihood if self.algorithm else None
        return None if known is None else Supremum("attained", known, (), None)


def _running(
    algorithm: Algorithm, settings: RunSettings, opening: bool
) -> Iterator[tuple[RecordedRun, int | None] | None]:
    """Each snapshot, with the step to show at first if the tab is `opening`."""
    telling = None
    for run in running(algorithm, settings):
        if run and opening:
            telling, opening = telling_step(algorithm, run), False
        yield (run, telling) if run else None


def _algorithm_of(subject: Subject) -> Iterator[Algorithm | None]:
    if isinstance(subject, TypedModel):
        yield ModelAlgorithm(subject.model)
        return
    # Imported in the worker, because Numba takes a while to load.
    from engine.mixture.dataset import preparing
    from engine.studies.iteration.mixture import MixtureAlgorithm

    yield MixtureAlgorithm(subject, (yield from preparing(subject.table)))
