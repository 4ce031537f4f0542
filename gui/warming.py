"""Getting the compiled kernels ready without stalling the window."""

from collections.abc import Iterator
from contextlib import closing

from engine.compiled.cache import NotStoredError, stored_only
from engine.mixture import warming
from engine.work import Work
from engine.work.service import Service
from engine.work.threads import together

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
    """In child processes, because the compiler holds the interpreter for seconds on end."""
    yield from together([_compiling(names) for names in warming.APART])


def _compiling(names: tuple[str, ...]) -> Work[None]:
    with closing(Service()) as service:
        yield from service.call(warming.warm_up, names, time_limit=COMPILE_LIMIT)


def load_kernels() -> None:
    warming.warm_up()
