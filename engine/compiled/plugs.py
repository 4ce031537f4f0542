"""Compiled functions called by their address, and arrays laid over shared memory.

A loop that calls a function by its address does not contain that function's code, so each is
compiled once, and neither again when the other changes.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from engine.compiled.jit import addressed


class Socket:
    """The arguments of some functions that return a float.

    Decorate each with `plug`. Compiled code runs one by `call(address, arguments)`.
    """

    def __init__(self, *arguments: Any, allocates: bool = False) -> None:
        self._arguments, self._allocates = arguments, allocates

        @intrinsic
        def call(typing: Any, address: Any, given: Any) -> Any:
            def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                convention = context.call_conv
                kind = convention.get_function_type(types.float64, arguments)
                function = builder.inttoptr(values[0], kind.as_pointer())
                passed = cgutils.unpack_tuple(builder, values[1])
                status, result = convention.call_function(
                    builder, function, types.float64, arguments, passed
                )
                with cgutils.if_unlikely(builder, status.is_error):
                    convention.return_status_propagate(builder, status)
                return result

            return types.float64(types.intp, types.Tuple(arguments)), emit

        self.call = call

    def plug(self, function: Callable[..., float]) -> Callable[[], int]:
        """Gives a function that compiles or loads this one, and returns its address."""
        kernel = addressed(function, self._arguments, self._allocates)

        def address() -> int:
            compiled = kernel.load()
            if compiled.signature.return_type != types.float64:
                raise TypeError(f"{kernel.name} must return a float")
            return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)

        return address


@intrinsic
def carved(typing: Any, memory: Any, at: Any, shape: Any) -> Any:
    """An array of this shape over `memory` from `at` on, unchecked; and the next cache line."""
    kind = types.Array(memory.dtype, len(shape), "C")
    result = types.Tuple((kind, types.intp))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(memory)(context, builder, values[0])
        extents, sizes = cgutils.unpack_tuple(builder, values[2]), [cgutils.intp_t(1)]
        for extent in reversed(extents):
            sizes.insert(0, builder.mul(sizes[0], extent))
        array = context.make_array(kind)(context, builder)
        populate_array(
            array,
            data=builder.gep(source.data, [values[1]]),
            shape=extents,
            strides=[builder.mul(size, source.itemsize) for size in sizes[1:]],
            itemsize=source.itemsize,
            meminfo=None,
        )
        padded = builder.and_(builder.add(sizes[0], cgutils.intp_t(7)), cgutils.intp_t(-8))
        return context.make_tuple(
            builder, result, [array._getvalue(), builder.add(values[1], padded)]
        )

    return result(memory, types.intp, types.UniTuple(types.intp, len(shape))), emit
