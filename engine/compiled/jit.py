"""How functions are compiled."""

from collections.abc import Callable
from typing import Any

import numba

from engine.compiled.cache import KernelCache

# No "nnan" or "reassoc": gaps are NaN, and sums must keep their order.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def entry(function: Callable[..., Any]) -> Any:
    """Callable from Python, without the GIL, and cached. Pass writable C-ordered arrays."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def inner(function: Callable[..., Any]) -> Any:
    """Callable from compiled code only. It cannot allocate, and so counts no references."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **OPTIONS)(function)


def allocating(function: Callable[..., Any]) -> Any:
    """Callable from compiled code only, and free to make arrays."""
    return numba.njit(no_cpython_wrapper=True, **OPTIONS)(function)
