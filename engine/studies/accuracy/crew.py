"""Tasks on every processor, with their results in order whatever the number of workers."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, Self, TypeVar

from engine.work import Work, finish, reporting
from engine.work.service import Service
from engine.work.threads import thread_count, together

T = TypeVar("T")
# A picklable partial of a top-level generator function. Its result is never None.
Task = Callable[[], Work[T]]
WORTH_HELP = 0.5
PAUSE = 0.02
TASK_LIMIT = 3600.0


class Crew:
    """Work begins in this process, and moves to `size` helper processes if it proves long.

    Threads would not do: NumPy on small arrays holds the GIL most of the time, which would also
    slow a window. Each helper imports `module` before it takes a task.
    """

    def __init__(self, size: int | None = None, module: str = f"{__package__}.sampled") -> None:
        size = size or thread_count()
        due = time.monotonic() + WORTH_HELP if size > 1 else math.inf
        self._helpers = [_Helper(due, module) for _ in range(size)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for helper in self._helpers:
            helper.dismiss()

    def results(self, tasks: Iterable[Task[T]]) -> Generator[list[T], None, None]:
        """At least every 0.1 s, the results that have become due; often there are none."""
        queue, taking, exhausted = enumerate(tasks), threading.Lock(), threading.Event()
        finished: dict[int, T] = {}
        delivered = 0

        def lane(helper: _Helper) -> Work[None]:
            stands_in = helper is self._helpers[0]
            while not (stands_in or exhausted.is_set() or helper.is_ready()):
                exhausted.wait(PAUSE)
                yield
            try:
                while not exhausted.is_set():
                    with taking:
                        index, task = next(queue, (0, None))
                    if task is None:
                        return
                    work = helper.perform(task) if helper.is_ready() else task()
                    finished[index] = yield from work
                    yield
            finally:
                exhausted.set()

        def due() -> list[T]:
            nonlocal delivered
            ready = []
            while delivered in finished:
                ready.append(finished.pop(delivered))
                delivered += 1
            return ready

        with closing(together([lane(helper) for helper in self._helpers])) as work:
            for _ in work:
                yield due()
        yield due()


class _Helper:
    def __init__(self, due: float, module: str) -> None:
        self._due, self._module = due, module
        self._service: Service | None = None
        self._greeting: Work[Any] | None = None

    def is_ready(self) -> bool:
        if time.monotonic() < self._due:
            return False
        if self._service is None:
            self._service = Service([self._module])
            self._greeting = self._service.call(_give_way)
        return self._greeting is not None and next(self._greeting, True) is True

    def perform(self, task: Task[T]) -> Work[T]:
        assert self._service
        return self._service.call(_perform, task, time_limit=TASK_LIMIT)

    def dismiss(self) -> None:
        if self._service:
            self._service.close()


def _give_way() -> None:
    """Helpers fill every processor, and a window would have to queue behind them."""
    if sys.platform != "win32":
        os.nice(5)


def _perform(task: Task[T]) -> T:
    return finish(task())


def silently(sweep: Generator[Any, None, T]) -> Work[T]:
    """A sweep's result without its snapshots."""
    return reporting(sweep, lambda: None)
