"""Child processes that take over tasks once the work has proved long."""

import ctypes
import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any, Self

from engine.work import T, Work, finish
from engine.work.service import Service
from engine.work.threads import alone, thread_count

SECONDS_BEFORE_START = 0.5
TASK_TIME_LIMIT = 3600.0
BELOW_NORMAL_PRIORITY = 0x4000


class ProcessPool:
    """For tasks that hold the GIL, as NumPy on small arrays does, and so gain nothing by threads.

    Each child imports the `modules` (names with spaces between) before it takes a task, and ends
    with the `with` block. None is started until the work has lasted about as long as that takes,
    which is several times longer if the tasks load `compiled` kernels.
    """

    def __init__(self, modules: str, size: int | None = None, compiled: bool = False) -> None:
        size = size or thread_count()
        delay = SECONDS_BEFORE_START * (5 if compiled else 1) if size > 1 else math.inf
        start = time.monotonic() + delay
        self.children = [Child(start, modules.split()) for _ in range(size)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.children:
            child.close()


class Child:
    def __init__(self, start: float, modules: list[str]) -> None:
        self._start, self._modules = start, modules
        self._service: Service | None = None
        self._starting: Work[Any] | None = None

    def is_ready(self) -> bool:
        """Starts the process when its time has come."""
        if time.monotonic() < self._start:
            return False
        if self._service is None:
            self._service = Service(self._modules)
            self._starting = self._service.call(_lower_priority)
        return self._starting is not None and next(self._starting, True) is True

    def run(self, task: Callable[[], Work[T]]) -> Work[T]:
        assert self._service
        return self._service.call(_run, task, time_limit=TASK_TIME_LIMIT)

    def close(self) -> None:
        if self._service:
            self._service.close()


def _lower_priority() -> None:
    """The children fill every processor, and the window must not queue behind them."""
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, BELOW_NORMAL_PRIORITY)
    else:
        os.nice(5)


def _run(task: Callable[[], Work[T]]) -> T:
    with alone():
        return finish(task())
