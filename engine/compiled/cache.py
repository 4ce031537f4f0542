"""Where machine code is kept between runs: one file a kernel, with a checksum.

Numba's own cache watches only a function's own file, and raises on a damaged one. Here a kernel
is compiled again if anything that its module imports has changed, or if its file is not whole.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from engine.errors import InputError
from engine.files import write_bytes

FOLDER = Path(numba.config.CACHE_DIR or user_cache_path("em-workbench")) / "kernels"
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (engine[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_may_compile = ContextVar("may_compile", default=True)


class NotStoredError(Exception):
    """A kernel would have to be compiled."""


@contextmanager
def stored_only() -> Iterator[None]:
    """Within this block, this thread raises NotStoredError instead of compiling."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


@cache
def _source(module: str) -> str:
    """Empty for what is no module, and for this one, which no kernel calls."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text("utf-8") if path.is_file() and module != __name__ else ""


def dependencies(module: str) -> list[str]:
    """The module, and the engine's modules that it imports, directly or not."""
    found = [module]
    for name in found:
        for origin, members in _IMPORT.findall(_source(name)):
            candidates = [origin, *(f"{origin}.{word}" for word in re.findall(r"\w+", members))]
            found += [other for other in candidates if _source(other) and other not in found]
    return found


def _fingerprint(module: str) -> str:
    versions = f"{module} {numba.__version__} {sys.version}"
    if getattr(sys, "frozen", False):
        program = Path(sys.executable).stat()
        return f"{versions} {program.st_size} {program.st_mtime}"
    return versions + "".join(map(_source, dependencies(module)))


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name, self._fingerprint = function.__qualname__, _fingerprint(function.__module__)

    def _path(self, signature: Any, context: Any) -> Path:
        arguments = tuple(getattr(signature, "args", signature))
        key = f"{self._fingerprint} {arguments} {context.codegen().magic_tuple()}"
        return FOLDER / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing the compiler's whole library, which takes half a second."""
        rtsys.initialize(context)
        with suppress(OSError):
            stored = self._path(signature, context).read_bytes()
            checksum, content = stored[:32], stored[32:]
            if checksum == hashlib.sha256(content).digest():
                return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        if not _may_compile.get():
            raise NotStoredError(self._name)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        content = serialize.dumps(compiled._reduce())
        with suppress(OSError, InputError):  # With nowhere to write, each process compiles.
            FOLDER.mkdir(parents=True, exist_ok=True)
            path = self._path(signature, compiled.target_context)
            write_bytes(path, hashlib.sha256(content).digest() + content)
