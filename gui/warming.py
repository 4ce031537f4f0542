"""Getting the compiled kernels ready without stalling the window."""

from collections.abc import Iterator
from contextlib import closing, suppress

from engine.mixture import warming
from engine.mixture.compiled.jit import FOLDER
from engine.work.service import Service

COMPLETE = FOLDER / "complete"
COMPILE_LIMIT = 1800.0


def is_compiled() -> bool:
    return COMPLETE.exists()


def compile_kernels() -> Iterator[None]:
    """In a child process, because the compiler holds the interpreter for seconds on end."""
    with closing(Service()) as service:
        yield from service.call(warming.warm_up, time_limit=COMPILE_LIMIT)
    with suppress(OSError):
        COMPLETE.touch()


def load_kernels() -> None:
    warming.warm_up()
