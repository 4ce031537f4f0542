"""From the form's draft to a published model and its derivation, off the GUI thread."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from engine.studies.subject import TypedModel
from engine.symbolic import jobs
from engine.symbolic.results import Derivation, Step
from engine.symbolic.spec import ModelError, ModelSpec
from engine.work.service import HEARTBEAT, Service
from gui.derivation.form.draft import Draft
from gui.derivation.form.sections import TITLES, is_in_form
from gui.derivation.page.content import UNTITLED
from gui.jobs import describe
from gui.session import Session
from gui.widgets.controls import Level

# Work begun at every keystroke would have its child process killed by the next one.
TYPING_PAUSE = 0.2
REMEMBERED = 16
GREYED = " The grey page is out of date."


@dataclass(frozen=True)
class Accuracy:
    bits: int = 24
    digits: int = 6


@dataclass(frozen=True)
class Outcome:
    """A valid model, with as much of its derivation as there is."""

    model: ModelSpec
    derivation: Derivation | None = None


@dataclass(frozen=True)
class Snapshot:
    """`current` is false for an earlier model than the form's, which a project brings back."""

    problem: TypedModel
    derivation: Derivation | None = None
    current: bool = True

    @property
    def progress(self) -> float | None:
        if not self.derivation:
            return None
        done = len(self.derivation.steps)
        return done / max(done + len(self.derivation.pending), 1)


class Deriver(QObject):
    """`derivation` is the newest there is, and `current` says whether it is of the form's model.

    `earlier` holds the steps of the one before it. `error` ended the last run.
    """

    changed = Signal()

    def __init__(self, session: Session, service: Service, parent: QObject) -> None:
        super().__init__(parent)
        self.job = session.job("Deriving")
        self.job.cancelled.connect(self.changed)
        self.outcome: Outcome | None = None
        self.derivation: Derivation | None = None
        self.earlier: tuple[Step, ...] = ()
        self.current = self._compiled = False
        self.error: Exception | None = None
        self._session, self.service = session, service
        self._finished: deque[Outcome] = deque(maxlen=REMEMBERED)

    @property
    def complete(self) -> bool:
        return self.current and self.derivation is not None and not self.derivation.pending

    @property
    def has_published(self) -> bool:
        """Whether the form's model has been either published or found faulty."""
        return self._compiled or bool(self.error and is_in_form(self.error))

    def notice(self) -> tuple[str, Level, bool]:
        """What is amiss, if anything, and whether trying again could mend it."""
        steps = self.derivation.steps if self.derivation and self.current else ()
        greyed = GREYED * (bool(self.derivation) and not self.current)
        if isinstance(self.error, ModelError) and is_in_form(self.error):
            return (
                f"There is an error in {TITLES[self.error.place.section]}.{greyed}",
                "error",
                False,
            )
        if self.error:
            return f"{describe(self.error)}{greyed}", "error", True
        if not self.job.running and not self.complete:
            return f"The derivation was cancelled.{greyed}", "warning", True
        for step in (step for step in steps if step.timed_out):
            told = f"{step.title}: {step.sentence} The other steps are kept."
            return told, "warning", not self.job.running
        return "", "info", False

    def derive(self, draft: Draft, accuracy: Accuracy, typing: bool = False) -> None:
        published, finished = self._session.model, tuple(self._finished)

        def work() -> Iterator[Snapshot | None]:
            yield from pause(typing)
            yield from self._deriving(draft, accuracy, published, finished)

        self._start(work)

    def derive_afresh(self, draft: Draft, accuracy: Accuracy) -> None:
        self._finished.clear()
        self.derive(draft, accuracy)

    def restore(self, draft: Draft, accuracy: Accuracy, outcome: Outcome | None) -> None:
        """Publish the last valid model again, even if the form has moved on to an invalid one."""
        self.outcome, self.derivation = outcome, outcome.derivation if outcome else None
        finished = (outcome,) if outcome and _is_whole(outcome.derivation) else ()
        # Nothing would replace the last project's model if this one has no valid model.
        self._session.withdraw_model()

        def work() -> Iterator[Snapshot | None]:
            problem = None
            if outcome:
                problem = yield from self._compiling(outcome.model)
                yield Snapshot(problem, outcome.derivation, current=False)
            yield from self._deriving(draft, accuracy, problem, finished)

        self._start(work)

    def forget_page(self) -> None:
        """The next model is another one altogether, so its page starts empty."""
        self.derivation, self.earlier = None, ()

    def _start(self, work: Callable[[], Iterator[Snapshot | None]]) -> None:
        if _is_whole(self.derivation) and self.derivation:
            self.earlier = self.derivation.steps
        self.current, self._compiled, self.error = False, False, None
        self.job.collect(work, self._show, self.changed.emit, self._fail)
        self.changed.emit()

    def _compiling(self, spec: ModelSpec) -> Generator[None, None, TypedModel]:
        model = yield from jobs.compile_model(self.service, spec)
        return TypedModel(spec.title or UNTITLED, spec, model)

    def _deriving(
        self,
        draft: Draft,
        accuracy: Accuracy,
        problem: TypedModel | None,
        finished: tuple[Outcome, ...],
    ) -> Iterator[Snapshot | None]:
        spec = draft.spec()
        if not problem or problem.spec != spec:
            problem = yield from self._compiling(spec)
        for outcome in finished:
            known = outcome.derivation
            if known and outcome.model == spec and Accuracy(known.bits, known.digits) == accuracy:
                yield Snapshot(problem, known)
                return
        yield Snapshot(problem)
        with closing(jobs.derive(self.service, spec, accuracy.bits, accuracy.digits)) as steps:
            for derivation in steps:
                yield Snapshot(problem, derivation) if derivation else None

    def _show(self, snapshots: list[Snapshot]) -> None:
        session, snapshot = self._session, snapshots[-1]
        derivation = snapshot.derivation
        self.outcome, self._compiled = Outcome(snapshot.problem.spec, derivation), snapshot.current
        if derivation:
            self.derivation, self.current = derivation, snapshot.current
        if snapshot.problem is not session.model:
            session.publish(snapshot.problem)
        if derivation and _is_whole(derivation) and derivation is not session.derivation:
            self._finished.appendleft(self.outcome)
            session.publish_derivation(derivation)
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.error = error
        self.changed.emit()
        if not is_in_form(error):
            self._session.runner.failed.emit(error)


def pause(typing: bool) -> Iterator[None]:
    """Wait for the typist's next key, which cancels the job."""
    end = time.monotonic() + TYPING_PAUSE * typing
    while time.monotonic() < end:
        time.sleep(HEARTBEAT / 2)
        yield None


def _is_whole(derivation: Derivation | None) -> bool:
    return derivation is not None and not derivation.pending and not derivation.outdated
