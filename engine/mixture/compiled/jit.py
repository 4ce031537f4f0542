"""How functions are compiled, and where the machine code is kept."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

import engine
from engine.em import acceleration, stopping

# No "nnan" or "reassoc": gaps are NaN, and sums must keep their order.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def _fingerprint() -> str:
    """Changes with any compiled source. Numba itself watches only a function's own file."""
    digest = hashlib.sha256(f"{engine.__version__} {numba.__version__} {sys.version}".encode())
    if getattr(sys, "frozen", False):
        program = Path(sys.executable).stat()
        digest.update(f"{program.st_size} {program.st_mtime}".encode())
    else:
        shared = [Path(str(module.__file__)) for module in (acceleration, stopping)]
        for source in sorted(Path(__file__).parent.glob("*.py")) + shared:
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


FOLDER = (
    Path(numba.config.CACHE_DIR or user_cache_path("em-workbench")) / "kernels" / _fingerprint()
)


class _Locator(caching._CacheLocator):
    _py_file = __file__

    def get_cache_path(self) -> str:
        return str(FOLDER)

    def get_source_stamp(self) -> str:
        return FOLDER.name

    def get_disambiguator(self) -> str:
        return "entry"

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls()


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing the compiler's whole library, which takes half a second."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # With nowhere to write, each process compiles for itself.
            super().save_overload(signature, compiled)


def entry(function: Callable[..., Any]) -> Any:
    """Callable from Python, without the GIL, and cached. Pass writable C-ordered arrays."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def inner(function: Callable[..., Any]) -> Any:
    """Callable from compiled code only. It cannot allocate, and so counts no references."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **OPTIONS)(function)


def allocating(function: Callable[..., Any]) -> Any:
    """Callable from compiled code only, and free to make arrays."""
    return numba.njit(no_cpython_wrapper=True, **OPTIONS)(function)
