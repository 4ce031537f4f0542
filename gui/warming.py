"""Getting the compiled kernels ready without stalling the window."""

from collections.abc import Iterator
from contextlib import closing

from engine.compiled.cache import NotStoredError, stored_only
from engine.mixture import warming
from engine.work.service import Service

COMPILE_LIMIT = 1800.0


def is_compiled() -> bool:
    """Whether every kernel could be loaded from a sound file."""
    try:
        with stored_only():
            warming.warm_up()
    except NotStoredError:
        return False
    return True


def compile_kernels() -> Iterator[None]:
    """In a child process, because the compiler holds the interpreter for seconds on end."""
    with closing(Service()) as service:
        yield from service.call(warming.warm_up, time_limit=COMPILE_LIMIT)


def load_kernels() -> None:
    warming.warm_up()
