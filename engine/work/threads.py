"""The threads that share a fit's work."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from threadpoolctl import ThreadpoolController

from engine.work import T, Work

WORTH_A_THREAD = 3e-4
BETWEEN_PAUSES = 0.015
LONGEST_REST = 0.25  # Else a generator that is dropped half-way would hold up the exit.

_local = threading.local()


def thread_count() -> int:
    """The processors this thread may use; OMP_NUM_THREADS overrides it, as it does for NumPy."""
    if getattr(_local, "alone", False):
        return 1
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdecimal() else usable or 1


@contextmanager
def alone() -> Iterator[None]:
    """Keep this thread's work to itself, because its siblings fill the other processors."""
    before, _local.alone = getattr(_local, "alone", False), True
    try:
        yield
    finally:
        _local.alone = before


class _SerialBlas:
    """While any `with` block lasts, BLAS keeps to one thread. Its own threads would compete with
    ours, and make the last digits depend on their number."""

    def __init__(self) -> None:
        self._lock, self._users = threading.RLock(), 0

    @cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit = self._libraries.limit(limits=1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


class Team(ThreadPoolExecutor):
    """Threads that help the calling one, for as long as a `with` block lasts."""

    def __init__(self) -> None:
        self.size = thread_count()
        super().__init__(max(1, self.size - 1), thread_name_prefix="mixture")

    def share(self, task: Callable[[int], None], indices: range) -> None:
        """Run the task, which should release the GIL, once for each index."""
        queue = iter(indices)

        def drain() -> None:
            for index in queue:
                task(index)

        helping = [self.submit(drain) for _ in range(min(self.size, len(indices)) - 1)]
        drain()
        for helper in helping:
            if not helper.cancel():
                helper.result()


def together(works: Sequence[Work[T]], seconds: float = math.inf) -> Work[list[T]]:
    """Do independent works side by side, unless the `seconds` that they are thought to spend
    without the GIL are too few to gain by it. Their results come in the order given.

    While the caller keeps this generator paused, they rest too, and leave it the interpreter.
    """
    threads = min(thread_count(), len(works)) if seconds > WORTH_A_THREAD * len(works) else 1
    results: list[Any] = [None] * len(works)
    if threads <= 1:
        for index, work in enumerate(works):
            results[index] = yield from work
        return results
    queue, cancelled, wanted = iter(enumerate(works)), threading.Event(), threading.Event()
    rest_until = 0.0

    def drain() -> None:
        with alone():
            for index, work in queue:
                try:
                    while not cancelled.is_set():
                        next(work)
                        wanted.wait(rest_until - time.monotonic())
                    work.close()
                except StopIteration as stop:
                    results[index] = stop.value

    with ThreadPoolExecutor(threads, thread_name_prefix="mixture") as pool:
        helping = [pool.submit(drain) for _ in range(threads)]
        try:
            while wait(helping, timeout=BETWEEN_PAUSES).not_done:
                rest_until = time.monotonic() + LONGEST_REST
                wanted.clear()
                yield
                wanted.set()
        finally:
            cancelled.set()
            wanted.set()
    for helper in helping:
        helper.result()
    return results
