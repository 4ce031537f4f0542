"""A kernel's annotations are its one signature, so it can be compiled without being run.

An array's name ends in its number of dimensions. It must be writable and in C order.
"""

from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from numba import types

from engine.arrays import Bools, Floats, Ints

Floats1 = Annotated[Floats, types.float64[::1]]
Floats2 = Annotated[Floats, types.float64[:, ::1]]
Floats3 = Annotated[Floats, types.float64[:, :, ::1]]
Floats4 = Annotated[Floats, types.float64[:, :, :, ::1]]
Ints1 = Annotated[Ints, types.int64[::1]]
Ints2 = Annotated[Ints, types.int64[:, ::1]]
Bools1 = Annotated[Bools, types.bool_[::1]]
Bools2 = Annotated[Bools, types.bool_[:, ::1]]

_SCALARS = {int: types.int64, float: types.float64, bool: types.bool_}


def numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    if get_origin(annotation) is tuple:
        return types.Tuple([numba_type(member) for member in get_args(annotation)])
    if annotation not in _SCALARS:
        raise TypeError(f"{annotation} is not one of the types in {__name__}")
    return _SCALARS[annotation]


def argument_types(function: Callable[..., Any]) -> tuple[Any, ...]:
    annotations = function.__annotations__.items()
    return tuple(numba_type(annotation) for name, annotation in annotations if name != "return")
