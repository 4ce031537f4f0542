"""Getting the compiled kernels ready without stalling the window."""

from collections.abc import Iterator

from engine.compiled import background, cache
from engine.work import finish


def is_compiled() -> bool:
    return not cache.modules_to_compile()


def compile_kernels() -> Iterator[None]:
    for _ in background.get_ready():
        yield


def load_kernels() -> None:
    finish(background.get_ready())
