"""Where machine code is kept between runs: one file a kernel, with a checksum.

Numba's own cache watches only a function's own file, goes by its path and date, and raises on a
damaged one. Here a file is named by the text of all that the kernel's module imports, so it can be
built on another computer, and a file that is not whole is compiled again.
"""

import hashlib
import os
import pickle
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from numba.core import caching, compiler, serialize
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.typeconv import Conversion
from platformdirs import user_cache_path

from engine.compiled.background import Compilers
from engine.compiled.processors import ARCHITECTURE, FEATURES, PROCESSOR, SHIPPED
from engine.errors import InputError
from engine.files import write_bytes

FOLDER = Path(numba.config.CACHE_DIR or user_cache_path("em-workbench")) / "kernels"
MOST_BYTES = 60e6  # Beyond this the files longest unused are deleted.
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (engine[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_NEVER_COMPILED = (__name__, "engine.arrays", "engine.errors", "engine.compiled.processors")
_kernels: dict[str, "StoredKernel"] = {}


class SignatureWarning(UserWarning):
    """A kernel was given other types than it declares, and so had to be compiled for them."""


@cache
def _source(module: str) -> str:
    """Empty for what is no module, or holds nothing that a kernel calls."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text("utf-8") if module not in _NEVER_COMPILED and path.is_file() else ""


@cache
def _imports(module: str) -> list[str]:
    found = []
    for origin, members in _IMPORT.findall(_source(module)):
        found += [origin, *(f"{origin}.{word}" for word in re.findall(r"\w+", members))]
    return list(filter(_source, found))


def dependencies(module: str) -> list[str]:
    """The module, and the engine's modules that it imports, directly or not."""
    found = [module]
    for name in found:
        found += [other for other in _imports(name) if other not in found]
    return found


class _Files(caching.NullCache):
    def __init__(self, name: str, module: str) -> None:
        self._name, self._module = name, module

    @cached_property
    def _fingerprint(self) -> str:
        tools = (sys.version_info[:2], numba.__version__, llvmlite.__version__)
        target = (sys.platform, ARCHITECTURE, PROCESSOR, FEATURES)
        return f"{tools} {target}" + "".join(map(_source, dependencies(self._module)))

    def file_name(self, arguments: tuple[Any, ...]) -> str:
        key = f"{arguments} {self._fingerprint}"
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def read(self, arguments: tuple[Any, ...]) -> bytes | None:
        name = self.file_name(arguments)
        with suppress(OSError):
            os.utime(FOLDER / name)
        for folder in (SHIPPED / PROCESSOR, FOLDER):
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                checksum, content = stored[:32], stored[32:]
                if checksum == hashlib.sha256(content).digest():
                    return content
        return None

    def load_overload(self, arguments: tuple[Any, ...], context: Any) -> Any:
        """Without first importing the compiler's whole library, which takes half a second."""
        rtsys.initialize(context)
        content = self.read(arguments)
        return content and compiler.CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, arguments: tuple[Any, ...], compiled: Any) -> None:
        (name, kind, (machine_code, _)), *rest = compiled._replace(type_annotation="")._reduce()
        content = serialize.dumps(((name, kind, (machine_code, _symbols(compiled.fndesc))), *rest))
        with suppress(OSError, InputError):  # With nowhere to write, each process compiles.
            FOLDER.mkdir(parents=True, exist_ok=True)
            path = FOLDER / self.file_name(arguments)
            write_bytes(path, hashlib.sha256(content).digest() + content)
            _prune()


def _symbols(function: Any) -> bytes:
    """In place of the whole bitcode, which takes five times as long to load as the machine code.
    Numba looks there for the names that it may ask for."""
    names = (function.llvm_func_name, function.llvm_cpython_wrapper_name)
    text = "".join(f'@"{name}" = global i8 0\n' for name in names)
    return llvmlite.binding.parse_assembly(text).as_bitcode()


def _prune() -> None:
    files = [(path.stat(), path) for path in FOLDER.iterdir() if path.is_file()]
    kept = 0
    for facts, path in sorted(files, key=lambda file: -file[0].st_mtime):
        kept += facts.st_size
        if kept > MOST_BYTES:
            path.unlink()


class StoredKernel(CPUDispatcher):
    """A function with one signature, which is loaded or else compiled at its first use.

    Its file holds only machine code, so compiled code that calls it gets `linked` instead.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        options: Mapping[str, Any],
        linked: Any,
    ) -> None:
        super().__init__(function, targetoptions=dict(options))
        self.arguments, self._linked = arguments, linked
        self.name = f"{function.__module__}.{function.__qualname__}"
        # Without the words that they all share, for Windows limits the length of a path.
        short_name = re.sub(r"\b(engine|families|compiled)\.", "", self.name)
        self._cache = _Files(short_name, function.__module__)
        _kernels[self.name] = self

    @property
    def _numba_type_(self) -> Any:
        return self._linked._numba_type_

    @property
    def file_name(self) -> str:
        return self._cache.file_name(self.arguments)

    def is_stored(self) -> bool:
        return self._cache.read(self.arguments) is not None

    def load(self) -> Any:
        if not self.overloads and (compilers := Compilers.active) and not self.is_stored():
            compilers.wait_for(self.__module__)
        super().compile(self.arguments)
        return self.overloads[self.arguments]

    def compile(self, given: tuple[Any, ...]) -> Any:
        """Numba asks for this whenever it meets new types of argument."""
        pairs = zip(given, self.arguments, strict=True)
        conversions = [self.typingctx.can_convert(*pair) for pair in pairs]
        if all(kind is not None and kind <= Conversion.safe for kind in conversions):
            return self.load().entry_point
        warnings.warn(f"{self.name} was given {given}", SignatureWarning, stacklevel=3)
        return super().compile(given)


def all_kernels() -> list[StoredKernel]:
    """Those of the engine, whose kernels are all in modules or packages named `compiled`."""
    for module in _compiled_modules():
        import_module(module)
    return [kernel for name, kernel in _kernels.items() if name.startswith("engine.")]


def modules_to_compile() -> list[str]:
    """Those whose kernels are not all stored, the largest first. None if nothing can be stored."""
    missing = {kernel.__module__ for kernel in all_kernels() if not kernel.is_stored()}
    if not missing or not _can_store():
        return []
    return sorted(missing, key=lambda module: -sum(map(len, map(_source, dependencies(module)))))


def _can_store() -> bool:
    try:
        FOLDER.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(FOLDER, os.W_OK)


def _compiled_modules() -> Iterator[str]:
    for path in sorted((_ROOT / "engine").rglob("*.py")):
        words = path.relative_to(_ROOT).with_suffix("").parts
        if "compiled" in words[2:] and words[-1] != "__init__":
            yield ".".join(words)
