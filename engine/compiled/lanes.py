"""Packs of SIMD registers as a Numba type.

Left to itself LLVM avoids 512-bit registers and keeps no tile of sums in them. A pack is a few
registers of LANES numbers, with arithmetic; a lone register or a float combines with each of a
pack's. Arrays are addressed by flat, unchecked offsets.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from engine.compiled.processors import ARCHITECTURE, FEATURES

LANES = 8 if "avx512f" in FEATURES else 4 if "avx" in FEATURES else 2
# A tile of TILE x TILE sums must fit the registers: 32 with AVX-512 or on Arm, otherwise 16.
TILE = 4 if "avx512f" in FEATURES or ARCHITECTURE != "x86_64" else 3

_REALS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_FUSE = ("contract",)
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in a float's low bits.
_TINIEST_POWER = -400.0  # Far enough from the subnormal numbers, which are slow.


class Pack(types.Type):
    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"Pack({size})")


@register_model(Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: Pack) -> None:
        super().__init__(manager, pack, ir.ArrayType(_REALS, pack.size))


def _registers(builder: Any, value: Any) -> list[Any]:
    if isinstance(value.type, ir.ArrayType):
        return cgutils.unpack_tuple(builder, value)
    first = builder.insert_element(_REALS(ir.Undefined), value, ir.IntType(32)(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))]


def _arithmetic(operations: list[Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    def result(left: Any, right: Any) -> Pack | None:
        sizes = [side.size for side in (left, right) if isinstance(side, Pack)]
        return Pack(max(sizes)) if sizes else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (_registers(builder, side) for side in arguments)
        indices = range(signature.return_type.size)
        results = [emit(builder, left[i % len(left)], right[i % len(right)]) for i in indices]
        return cgutils.pack_array(builder, results)

    for operation in operations:
        type_callable(operation)(lambda context: result)
        for sides in ((Pack, Pack), (Pack, types.Float), (types.Float, Pack)):
            lower_builtin(operation, *sides)(lower)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def larger(left: Any, right: Any) -> Any:
    """The larger in each lane; compiled code only."""


_arithmetic([operator.add, operator.iadd], lambda b, x, y: b.fadd(x, y, flags=_FUSE))
_arithmetic([operator.sub, operator.isub], lambda b, x, y: b.fsub(x, y, flags=_FUSE))
_arithmetic([operator.mul], lambda b, x, y: b.fmul(x, y, flags=_FUSE))
_arithmetic([operator.truediv], lambda b, x, y: b.fdiv(x, y))
_arithmetic([larger], _larger)


def _addresses(context: Any, builder: Any, kind: Any, arguments: Any, size: int) -> list[Any]:
    array, at, stride = arguments[:3]
    data = context.make_array(kind)(context, builder, array).data
    offsets = [builder.add(at, builder.mul(stride, stride.type(i))) for i in range(size)]
    return [builder.gep(data, [offset]) for offset in offsets]


def _operation(typer: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typer)


@_operation
def load(typing: Any, array: Any, at: Any, stride: Any, size: Any) -> Any:
    """`size` registers, read `stride` numbers apart."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = _addresses(context, builder, array, arguments, size.literal_value)
        places = [builder.bitcast(place, _REALS.as_pointer()) for place in places]
        return cgutils.pack_array(builder, [builder.load(place, align=8) for place in places])

    return Pack(size.literal_value)(array, types.intp, types.intp, size), emit


@_operation
def spread(typing: Any, array: Any, at: Any, stride: Any, size: Any) -> Any:
    """`size` numbers, read `stride` apart, each filling a register."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = _addresses(context, builder, array, arguments, size.literal_value)
        return cgutils.pack_array(
            builder, [_registers(builder, builder.load(p))[0] for p in places]
        )

    return Pack(size.literal_value)(array, types.intp, types.intp, size), emit


@_operation
def store(typing: Any, array: Any, at: Any, stride: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        places = _addresses(context, builder, array, arguments, pack.size)
        for place, register in zip(places, _registers(builder, arguments[3]), strict=True):
            builder.store(register, builder.bitcast(place, _REALS.as_pointer()), align=8)

    return types.void(array, types.intp, types.intp, pack), emit


@_operation
def add_tile(typing: Any, array: Any, at: Any, stride: Any, pack: Any, height: Any) -> Any:
    """Add a tile of registers to `height` runs of the array, which lie `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        runs = _addresses(context, builder, array, arguments, height.literal_value)
        for index, register in enumerate(_registers(builder, arguments[3])):
            run, column = divmod(index, pack.size // len(runs))
            place = builder.gep(runs[run], [cgutils.intp_t(column * LANES)])
            place = builder.bitcast(place, _REALS.as_pointer())
            builder.store(builder.fadd(builder.load(place, align=8), register), place, align=8)

    return types.void(array, types.intp, types.intp, pack, height), emit


@_operation
def filled(typing: Any, value: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, _registers(builder, arguments[0]) * size.literal_value)

    return Pack(size.literal_value)(types.float64, size), emit


def _tile_product(wanted: Callable[[int, int], bool]) -> Any:
    @_operation
    def add_products(typing: Any, tile: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            sums, rows, columns = (_registers(builder, pack) for pack in arguments)
            for index in range(tile.size):
                i, j = divmod(index, right.size)
                if wanted(i, j):
                    product = builder.fmul(rows[i], columns[j], flags=_FUSE)
                    sums[index] = builder.fadd(sums[index], product, flags=_FUSE)
            return cgutils.pack_array(builder, sums)

        return tile(tile, left, right), emit

    return add_products


add_outer = _tile_product(lambda i, j: True)
add_lower_outer = _tile_product(lambda i, j: j <= i)


@_operation
def total(typing: Any, pack: Any) -> Any:
    """The sum of all lanes, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        summed, *others = _registers(builder, arguments[0])
        for register in others:
            summed = builder.fadd(summed, register)
        for level in range(1, LANES.bit_length()):
            partners = [lane ^ (LANES >> level) for lane in range(LANES)]
            order = ir.VectorType(ir.IntType(32), LANES)(partners)
            summed = builder.fadd(summed, builder.shuffle_vector(summed, summed, order))
        return builder.extract_element(summed, ir.IntType(32)(0))

    return types.float64(pack), emit


@_operation
def where_positive(typing: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = zip(*(_registers(builder, pack) for pack in arguments), strict=True)
        results = [
            builder.select(builder.fcmp_ordered(">", x, _REALS(0.0)), a, b) for x, a, b in lanes
        ]
        return cgutils.pack_array(builder, results)

    return test(test, test, test), emit


def _lanewise(function: Callable[[Any, Any], Any]) -> Any:
    @_operation
    def apply(typing: Any, pack: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            results = [function(builder, x) for x in _registers(builder, arguments[0])]
            return cgutils.pack_array(builder, results)

        return pack(pack), emit

    return apply


def _polynomial(builder: Any, x: Any, coefficients: Any) -> Any:
    value = _REALS(float(coefficients[-1]))
    for coefficient in coefficients[-2::-1]:
        product = builder.fmul(value, x, flags=_FUSE)
        value = builder.fadd(product, _REALS(float(coefficient)), flags=_FUSE)
    return value


@_lanewise
def exp2(builder: Any, x: Any) -> Any:
    """2^x for x < 1000, to a relative 3e-14, and never below 2^-400."""
    series = np.polynomial.Chebyshev.interpolate(np.exp2, 9, domain=(-0.5, 0.5))
    x = _larger(builder, x, _REALS(_TINIEST_POWER))
    rounded = builder.fadd(x, _REALS(_ROUNDER))
    fraction = builder.fsub(x, builder.fsub(rounded, _REALS(_ROUNDER)))
    power = _polynomial(builder, fraction, series.convert(kind=np.polynomial.Polynomial).coef)
    exponent = builder.shl(builder.bitcast(rounded, _BITS), _BITS(52))
    return builder.bitcast(builder.add(builder.bitcast(power, _BITS), exponent), _REALS)


@_lanewise
def log2(builder: Any, x: Any) -> Any:
    """log2(x) for x > 0, to 2e-14: the exponent, and an arctanh series for the rest."""
    root_half, rounder = (int(np.float64(v).view(np.int64)) for v in (math.sqrt(0.5), _ROUNDER))
    bits = builder.bitcast(x, _BITS)
    exponent = builder.ashr(builder.sub(bits, _BITS(root_half)), _BITS(52))
    rest = builder.bitcast(builder.sub(bits, builder.shl(exponent, _BITS(52))), _REALS)
    ratio = builder.fdiv(builder.fsub(rest, _REALS(1.0)), builder.fadd(rest, _REALS(1.0)))
    terms = [2 / math.log(2) / power for power in range(1, 17, 2)]
    series = _polynomial(builder, builder.fmul(ratio, ratio), terms)
    whole = builder.bitcast(builder.add(exponent, _BITS(rounder)), _REALS)
    whole = builder.fsub(whole, _REALS(_ROUNDER))
    return builder.fadd(builder.fmul(ratio, series, flags=_FUSE), whole, flags=_FUSE)


@_lanewise
def sqrt(builder: Any, x: Any) -> Any:
    kind = ir.FunctionType(_REALS, [_REALS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64")
    return builder.call(function, [x])


@_lanewise
def mills_ratio(builder: Any, x: Any) -> Any:
    """The normal tail beyond x >= 0, over the density there, to a relative 1e-14."""
    from scipy.special import erfcx  # Only the compiler needs it.

    def smooth(mapped: Any) -> Any:
        at = 5 * (1 + mapped) / (1 - mapped)
        return (at + 5) * erfcx(at / math.sqrt(2)) * math.sqrt(math.pi / 2)

    series = np.polynomial.Chebyshev.interpolate(smooth, 22).convert(kind=np.polynomial.Polynomial)
    inverse = builder.fdiv(_REALS(1.0), builder.fadd(x, _REALS(5.0)))
    mapped = builder.fmul(builder.fsub(x, _REALS(5.0)), inverse)
    return builder.fmul(_polynomial(builder, mapped, series.coef), inverse)
