"""Compiling in child processes, which use every processor and leave this one's interpreter free.

Nothing here imports Numba until a kernel is wanted.
"""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import ClassVar, Self

from engine.errors import InputError
from engine.work.service import HEARTBEAT, Service
from engine.work.threads import thread_count

MOST_CHILDREN = 4  # More would hardly help: one module is a quarter of the work.
TIME_LIMIT = 1800.0


class Compilers:
    """While a `with` block lasts, the first kernel that is found missing starts the compiling of
    all that are, a module at a time. Those that someone is waiting for go first."""

    active: ClassVar["Compilers | None"] = None

    def __init__(self, report: Callable[[str], object]) -> None:
        self._report, self._lock = report, threading.Lock()
        self._missing: list[str] | None = None
        self._queue: list[str] = []
        self._unfinished: set[str] = set()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        Compilers.active = self
        return self

    def __exit__(self, *error: object) -> None:
        if Compilers.active is self:
            Compilers.active = None
        with self._lock:
            self._queue.clear()
            self._unfinished.clear()
        for thread in self._threads:
            thread.join()

    @property
    def busy(self) -> bool:
        return bool(self._unfinished)

    def start(self, first: str = "") -> None:
        from engine.compiled import cache

        with self._lock:
            if self._missing is None:
                self._missing = cache.modules_to_compile()
                self._queue, self._unfinished = list(self._missing), set(self._missing)
                for _ in self._missing[: min(thread_count(), MOST_CHILDREN)]:
                    self._threads.append(threading.Thread(target=self._serve, daemon=True))
                    self._threads[-1].start()
                if self._missing:
                    self._report_progress()
            self._queue.sort(key=lambda module: module != first)

    def wait_for(self, module: str) -> None:
        self.start(module)
        while module in self._unfinished:
            time.sleep(HEARTBEAT)

    def _serve(self) -> None:
        """What a child fails to compile is left to this process, which then meets the cause."""
        try:
            with closing(Service()) as service:
                while module := self._next():
                    self._compile(service, module)
        except OSError:
            self._unfinished.clear()

    def _next(self) -> str:
        with self._lock:
            return self._queue.pop(0) if self._queue else ""

    def _compile(self, service: Service, module: str) -> None:
        with suppress(InputError, RuntimeError):
            for _ in service.call(_compile, module, time_limit=TIME_LIMIT):
                if not self.busy:
                    service.close()
        with self._lock:
            self._unfinished.discard(module)
            if self.busy:
                self._report_progress()

    def _report_progress(self) -> None:
        parts = len(self._missing or ())
        place = f"part {parts - len(self._unfinished) + 1} of {parts}"
        self._report(f"Tuning the clustering code to this computer, only once: {place}")


def _compile(module: str) -> None:
    from engine.compiled import cache

    gc.disable()  # The compiler keeps most of what it makes, so collecting only takes time.
    for kernel in cache.all_kernels():
        if kernel.__module__ == module:
            kernel.load()


def get_ready() -> Iterator[str | None]:
    """Compile what is missing and load every kernel. The words on the progress end empty."""
    news: list[str] = []
    with Compilers(news.append) as compilers:
        compilers.start()
        compiled = compilers.busy
        while compilers.busy:
            time.sleep(HEARTBEAT)
            yield news.pop() if news else None
    if compiled:
        yield ""

    from engine.compiled import cache

    for kernel in cache.all_kernels():
        kernel.load()
        yield None
