"""Work off the GUI thread.

A `Job` is a place for one piece of work at a time: starting another cancels the old one, whose
results are dropped. Workers only leave snapshots in their run; a timer hands them to the views.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from engine.errors import InputError

T = TypeVar("T")
# A button's title -> what it does.
Remedies = Mapping[str, Callable[[], object]]
DELIVERY_MS = 8
# The GUI thread counts as busy once it is this late, and as blocked after the second.
BUSY_SECONDS, BLOCKED_SECONDS = 0.011, 0.25
log = logging.getLogger(__name__)
_worker = threading.local()


def give_way() -> None:
    """For long work that is no generator, and may also be done on the GUI thread."""
    if runner := getattr(_worker, "runner", None):
        runner.give_way()


@dataclass(eq=False)
class Run:
    """One start of a job. It ends in exactly one way: done, failed or cancelled."""

    work: Callable[[], Iterable[Any]]
    show: Callable[[list[Any]], object]
    done: Callable[[], object] | None
    failed: Callable[[Exception], object] | None
    snapshots: deque[Any]
    began: float = field(default_factory=time.monotonic)
    cancelled: bool = False
    ended: bool = False
    error: Exception | None = None

    def perform(self, runner: "Runner") -> None:
        _worker.runner = runner
        try:
            stream = () if self.cancelled else self.work()
            for snapshot in chain([None], stream):
                if snapshot is not None:
                    self.snapshots.append(snapshot)
                if isinstance(stream, Generator) and not self.cancelled:
                    runner.give_way()
                if self.cancelled:
                    break
            if isinstance(stream, Generator):
                stream.close()
        except Exception as error:
            self.error = error
        self.ended = True


class Job(QObject):
    """A job with a `title` shows in the status bar with Cancel; one without is housekeeping.

    Work yields immutable snapshots, or None when it has nothing new. A snapshot's `progress`
    (0 to 1), if it has one, drives the progress bar. Errors go to `failed`, or without it to the
    window's banner; those that are not an `InputError` are also logged.
    """

    running_changed = Signal(bool)
    cancelled = Signal()

    def __init__(self, runner: "Runner", title: str = "", writes: bool = False) -> None:
        super().__init__(runner)
        self.title, self.writes = title, writes
        self.progress: float | None = None
        self._runner = runner
        self._run: Run | None = None
        self._waiting: Run | None = None
        self._worker: threading.Thread | None = None
        self._worker_run: Run | None = None

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._run.began if self._run else 0.0

    def start(
        self,
        work: Callable[[], Iterable[T | None]],
        show: Callable[[T], object],
        done: Callable[[], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Run a generator and show its newest snapshot; the last is always shown."""
        self._replace(Run(work, lambda new: show(new[-1]), done, failed, deque(maxlen=1)))

    def collect(
        self,
        work: Callable[[], Iterable[T | None]],
        show: Callable[[list[T]], object],
        done: Callable[[], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Run a generator and show every snapshot, in batches."""
        self._replace(Run(work, show, done, failed, deque()))

    def call(
        self,
        function: Callable[[], T],
        show: Callable[[T], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Run a plain function and show what it returns."""
        self._replace(_calling(function, show, failed))

    def follow(self, function: Callable[[], T], show: Callable[[T], object]) -> None:
        """Like `call`, but a call under way is finished and shown first, so a drag keeps moving."""
        run = _calling(function, show, None)
        if self._run:
            self._waiting = run
        else:
            self._replace(run)

    def awaited(
        self, work: Callable[[], Iterable[T | None]]
    ) -> Generator[None, None, list[T] | None]:
        """For a task on the GUI thread: every snapshot, or None if cancelled. Errors are raised."""
        snapshots: list[T] = []
        ends: list[Exception | None] = []
        self.collect(work, snapshots.extend, lambda: ends.append(None), ends.append)
        while self.running:
            yield
        if ends and (error := ends[0]):
            raise InputError(describe(error)) from error
        return snapshots if ends else None

    def cancel(self) -> None:
        """Stop at once as far as the views can tell; the worker leaves at its next yield."""
        if self._run:
            self._replace(None)
            self.cancelled.emit()

    def join(self, seconds: float) -> None:
        if self._worker:
            self._worker.join(seconds)

    def poll(self) -> bool:
        """Deliver what has arrived, and say whether there is anything left to watch."""
        if run := self._run:
            ended = run.ended
            if batch := [run.snapshots.popleft() for _ in range(len(run.snapshots))]:
                self.progress = getattr(batch[-1], "progress", None)
                run.show(batch)
            if ended and run is self._run:
                self._finish(run)
        self._launch()
        return self.running or bool(self._worker and self._worker.is_alive())

    def _finish(self, run: Run) -> None:
        self._replace(self._waiting)
        # Its traceback leads back to the run, and that cycle would keep the work's tables alive.
        error, run.error = run.error, None
        if error is None:
            if run.done:
                run.done()
            return
        if not isinstance(error, InputError):
            log.error("%s failed", self.title or "A job", exc_info=error)
        (run.failed or self._runner.failed.emit)(error)

    def _replace(self, run: Run | None) -> None:
        was_running = self.running
        if self._run:
            self._run.cancelled = True
        self._run, self._waiting, self.progress = run, None, None
        self._runner.watch(self)
        self._launch()
        if self.running != was_running:
            self.running_changed.emit(self.running)

    def _launch(self) -> None:
        # One worker at a time, so that impatient restarts cannot pile up threads.
        if self._worker_run and self._worker_run.ended:
            self._worker_run = None
        if self._run and not self._worker_run and not self._run.ended:
            self._worker_run = self._run
            self._worker = threading.Thread(
                target=self._run.perform, args=[self._runner], name="job", daemon=True
            )
            self._worker.start()


def _calling(
    function: Callable[[], T],
    show: Callable[[T], object],
    failed: Callable[[Exception], object] | None,
) -> Run:
    return Run(lambda: [(function(),)], lambda new: show(new[0][0]), None, failed, deque())


class Runner(QObject):
    """Delivers every job's results on the GUI thread."""

    ticked = Signal()
    failed = Signal(Exception)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        # False while stopping would leave the tabs at odds with each other.
        self.cancellable = True
        self._watched: list[Job] = []
        self._last_tick = 0.0
        self._timer = QTimer(self, interval=DELIVERY_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._deliver)

    @property
    def idle(self) -> bool:
        """No job is running and every worker has left."""
        return not self._watched

    def visible_jobs(self) -> list[Job]:
        return [job for job in self._watched if job.running and job.title]

    def cancel_visible(self) -> None:
        """A file is given up only when there is nothing else to stop."""
        jobs = self.visible_jobs() if self.cancellable else []
        for job in [job for job in jobs if not job.writes] or jobs:
            job.cancel()

    def cancel_all(self) -> None:
        for job in list(self._watched):
            job.cancel()

    def wait(self, seconds: float) -> None:
        """Give cancelled workers a moment to tidy up, when the application ends."""
        deadline = time.monotonic() + seconds
        for job in self._watched:
            job.join(max(deadline - time.monotonic(), 0))

    def watch(self, job: Job) -> None:
        if job not in self._watched:
            self._watched.append(job)
        if not self._timer.isActive():
            self._last_tick = time.monotonic()
            self._timer.start()

    def give_way(self) -> None:
        """In a worker: leave the interpreter to a busy GUI thread, which else gets only half."""
        while BUSY_SECONDS < time.monotonic() - self._last_tick < BLOCKED_SECONDS:
            time.sleep(0.002)

    def _deliver(self) -> None:
        self._last_tick = time.monotonic()
        for job in list(self._watched):
            try:
                if not job.poll() and job in self._watched:
                    self._watched.remove(job)
            except Exception:
                # A view that cannot show one snapshot would fail on the next ones too.
                job.cancel()
                raise
        if self.idle:
            self._timer.stop()
        self.ticked.emit()


class Setback(InputError):
    """An error with remedies, each of which the window offers as a button. They follow any that
    `error` has already."""

    def __init__(self, error: Exception, remedies: Remedies) -> None:
        super().__init__(describe(error))
        self.remedies: Remedies = {**getattr(error, "remedies", {}), **remedies}


def describe(error: BaseException) -> str:
    """What to tell the user about an error."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Your work is unchanged."
    return f"Something unexpected went wrong ({type(error).__name__}: {error})."
