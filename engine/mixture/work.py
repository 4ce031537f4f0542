"""Long work as generators that pause often, and the threads that share it."""

import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
Work = Generator[None, None, T]
"""Yields at least every 0.1 s, so that it can be cancelled, and returns its result."""

_local = threading.local()


def finish(work: Generator[Any, None, T]) -> T:
    try:
        while True:
            next(work)
    except StopIteration as stop:
        return stop.value


def thread_count() -> int:
    """The processors this thread may use; OMP_NUM_THREADS lowers it, as it does for NumPy."""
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


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool a process: threads do not survive a fork."""
    return ThreadPoolExecutor(64, thread_name_prefix="mixture")


def share(task: Callable[[int], None], count: int) -> None:
    """Run task(0) … task(count − 1), each brief and without the GIL, on all processors."""
    indices = iter(range(count))

    def drain() -> None:
        for index in indices:
            task(index)

    helping = [_helpers(os.getpid()).submit(drain) for _ in range(min(thread_count(), count) - 1)]
    drain()
    for helper in helping:
        if not helper.cancel():
            helper.result()


def together(works: Sequence[Work[T]]) -> Work[list[T]]:
    """Do independent works side by side. Their results come in the order given."""
    threads = min(thread_count(), len(works))
    results: list[Any] = [None] * len(works)
    if threads <= 1:
        for index, work in enumerate(works):
            results[index] = yield from work
        return results
    queue, cancelled = iter(enumerate(works)), threading.Event()

    def drain() -> None:
        with alone():
            for index, work in queue:
                try:
                    while not cancelled.is_set():
                        next(work)
                except StopIteration as stop:
                    results[index] = stop.value

    helping = [_helpers(os.getpid()).submit(drain) for _ in range(threads)]
    try:
        while wait(helping, timeout=0.04).not_done:
            yield
    finally:
        cancelled.set()
        wait(helping)
    for helper in helping:
        helper.result()
    return results
