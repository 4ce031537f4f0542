"""How functions are compiled."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import codegen, compiler
from numba.core.registry import CPUDispatcher

from engine.compiled.cache import StoredKernel
from engine.compiled.signatures import argument_types

# No "nnan" or "reassoc": gaps are NaN, and sums must keep their order.
OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
_INNER = OPTIONS | {"no_cpython_wrapper": True}


def entry(function: Callable[..., Any]) -> Any:
    """Callable from Python, without the GIL, and stored. Annotate it as `signatures` says."""
    options = OPTIONS | {"nogil": True}
    return StoredKernel(function, argument_types(function), options, allocating(function))


def addressed(function: Callable[..., Any], arguments: tuple[Any, ...], allocates: bool) -> Any:
    """Callable by its address only, and stored."""
    return StoredKernel(function, arguments, _INNER | {"_nrt": allocates}, None)


def inner(function: Callable[..., Any]) -> Any:
    """Callable from compiled code only. It cannot allocate, and so counts no references."""
    return _Inner(function, {}, _INNER | {"_nrt": False}, _FragmentCompiler)


def allocating(function: Callable[..., Any]) -> Any:
    """Callable from compiled code only, and free to make arrays."""
    return _Inner(function, {}, _INNER | {"_nrt": True}, _FragmentCompiler)


class _Inner(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile the function anew for each constant that it is called with."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


class _Fragment(codegen.JITCodeLibrary):
    """Code that is only ever linked into its callers. Numba would optimise and assemble it on its
    own, and again in each function on the way up; here only the stored kernel does so."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> "_Fragment":
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """There is no machine code to tell."""


class _FragmentCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
