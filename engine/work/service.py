"""A child process for work that cannot be interrupted, such as SymPy's: it is killed instead."""

import contextlib
import inspect
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from engine.errors import InputError

HEARTBEAT = 0.02
TIME_LIMIT = 20.0
START_LIMIT = 120.0

Task = str | Callable[..., Any]
_starting = threading.Lock()


class TimeLimitError(InputError):
    """A job passed its time limit."""


class ChildDiedError(InputError):
    """The child ended in the middle of a job, twice running."""


class Service:
    """One pre-started child that runs one job at a time; callers on other threads wait their turn.

    `preload` names the modules that each new child imports at once. A task is a top-level
    function or generator function, or its name as "module:function", which spares the caller
    the import. Both ways of running one are generators that yield None as a heartbeat while
    they wait. Closing one kills a busy child and starts the next.
    """

    def __init__(self, preload: Sequence[str] = ()) -> None:
        self._preload = tuple(preload)
        self._turn = threading.Lock()
        self._lifecycle = threading.Lock()
        self._closed = self._ready = self._busy = False
        self._start()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def call(
        self, task: Task, *arguments: Any, time_limit: float = TIME_LIMIT
    ) -> Generator[None, None, Any]:
        """`result = yield from service.call(function, ...)`; its exceptions are raised here."""
        result = None
        with contextlib.closing(self.stream(task, *arguments, time_limit=time_limit)) as items:
            for item in items:
                if item is None:
                    yield None
                else:
                    result = item
        return result

    def stream(
        self, task: Task, *arguments: Any, time_limit: float = TIME_LIMIT
    ) -> Generator[Any, None, None]:
        """Heartbeats, and what the task yields (or returns). The time limit is for each item."""
        while not self._turn.acquire(timeout=HEARTBEAT):
            yield None
        try:
            delivered = 0
            for retries_left in (1, 0):
                try:
                    for item in self._run((task, arguments, delivered), time_limit):
                        delivered += item is not None
                        yield item
                    return
                except (EOFError, OSError):
                    self._replace()
                    if self._closed or not retries_left:
                        raise ChildDiedError(
                            "The background process stopped unexpectedly; "
                            "it may have run out of memory."
                        ) from None
        finally:
            try:
                if self._busy:
                    self._replace()
            finally:
                self._turn.release()

    def close(self) -> None:
        with self._lifecycle:
            self._closed = True
            self._process.kill()
            self._process.join()

    def _run(self, job: tuple[Any, ...], time_limit: float) -> Generator[Any, None, None]:
        if not self._ready:
            yield from self._receive(START_LIMIT)
            self._ready = True
        self._busy = True
        self._pipe.send(job)
        while True:
            kind, content = yield from self._receive(time_limit)
            self._busy = kind == "item"
            if kind == "done":
                return
            if kind == "error":
                raise content
            yield content

    def _receive(self, time_limit: float) -> Generator[None, None, Any]:
        deadline = time.monotonic() + time_limit
        while not self._pipe.poll(HEARTBEAT):
            if time.monotonic() > deadline:
                raise TimeLimitError(f"The work passed its time limit of {time_limit:g} s.")
            yield None
        return self._pipe.recv()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, self._preload), daemon=True)
        with _main_hidden():
            self._process.start()
        far_end.close()
        self._ready = self._busy = False

    def _replace(self) -> None:
        with self._lifecycle:
            self._process.kill()
            self._pipe.close()
            self._busy = False
            if not self._closed:
                self._start()


@contextlib.contextmanager
def _main_hidden() -> Iterator[None]:
    """A new child would run the user's script again to find tasks, but none is defined there."""
    with _starting:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main


def _serve(pipe: Any, preload: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_with_parent()
    # The matrices here are tiny: a pool of BLAS threads would only slow the start.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for module in preload:
        import_module(module)
    with contextlib.suppress(EOFError, OSError):
        pipe.send(("ready", None))
        while True:
            for message in _answers(*pipe.recv()):
                pipe.send(message)


def _answers(task: Task, arguments: Sequence[Any], skip: int) -> Generator[Any, None, None]:
    try:
        result = (pkgutil.resolve_name(task) if isinstance(task, str) else task)(*arguments)
        items = result if inspect.isgenerator(result) else [result]
        for index, item in enumerate(item for item in items if item is not None):
            if index >= skip:
                yield "item", item
    except InputError as error:
        yield "error", error
    except Exception:
        # Sent as text, since not every exception survives pickling.
        yield "error", RuntimeError(traceback.format_exc())
    else:
        yield "done", None


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "linux":
        import fcntl

        # SIGIO ends the process even while a long integer operation holds the GIL.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
