"""What the kernels share. A set of rows is a list of 64-bit words, one bit to a row."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types

# Numba's own annotations describe neither its private options nor the call of an intrinsic.
compiler: Any = njit
intrinsic: Any = extending.intrinsic
Array = Any  # inside compiled code
NONE, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
# An unsigned index spares the test for a negative one, which would keep a loop from being vectorised.
index = np.uint64


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled at its first call, and kept on disk where there is somewhere to write."""
    compiled = compiler(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        return compiled
    return compiled


# Part of a kernel. It allocates nothing, so it counts no references to its arrays.
helper: Any = compiler(
    _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
)


@intrinsic
def count(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def lowest(_: Any, word: Any) -> Any:
    """The position of the lowest bit of a word that has one."""
    return types.int64(types.uint64), lambda context, builder, _, args: builder.cttz(
        args[0], ir.IntType(1)(1)
    )


def _lanes(context: Any, builder: Any, signature: Any, args: Any, size: int) -> tuple[Any, Any]:
    """For arguments (array, flat position, number): where ``size`` items start, and ``size`` copies."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    vector, lane = ir.VectorType(args[2].type, size), ir.IntType(32)
    first = builder.insert_element(vector(ir.Undefined), args[2], lane(0))
    repeated = builder.shuffle_vector(first, first, ir.VectorType(lane, size)(None))
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer()), repeated


@intrinsic
def at_most(_: Any, values: Any, at: Any, threshold: Any, missing: Any) -> Any:
    """As a word: which of the 64 values from ``at`` are at most the threshold. NaN counts if ``missing``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, limit = _lanes(context, builder, signature, args, 64)
        loaded, word = builder.load(address, align=4), ir.IntType(64)
        with builder.if_else(args[3]) as branches:
            ends = []
            for branch, compare in zip(branches, (builder.fcmp_unordered, builder.fcmp_ordered), strict=True):
                with branch:
                    ends.append((builder.bitcast(compare("<=", loaded, limit), word), builder.block))
        result = builder.phi(word)
        for end in ends:
            result.add_incoming(*end)
        return result

    return types.uint64(values, types.intp, types.float32, types.boolean), build


@intrinsic
def add_where(_: Any, totals: Any, at: Any, amount: Any, word: Any) -> Any:
    """Add ``amount`` to those of the 8 totals from ``at`` whose bit is set in the word's lowest byte."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, amounts = _lanes(context, builder, signature, args, 8)
        chosen = builder.bitcast(builder.trunc(args[3], ir.IntType(8)), ir.VectorType(ir.IntType(1), 8))
        added = builder.select(chosen, amounts, amounts.type(None))
        builder.store(builder.fadd(builder.load(address, align=8), added), address, align=8)

    return types.void(totals, types.intp, types.float64, types.uint64), build


@intrinsic
def add_picked(_: Any, totals: Any, at: Any, amounts: Any, picks: Any) -> Any:
    """``totals[i] += amounts[picks[i]]`` for the 8 places from ``at``, with one store."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to, given, which = (
            context.make_array(signature.args[k])(context, builder, args[k]).data for k in (0, 2, 3)
        )
        picked = ir.VectorType(ir.DoubleType(), 8)(ir.Undefined)
        for lane in map(args[1].type, range(8)):
            pick = builder.zext(builder.load(builder.gep(which, [builder.add(args[1], lane)])), lane.type)
            picked = builder.insert_element(picked, builder.load(builder.gep(given, [pick])), lane)
        address = builder.bitcast(builder.gep(to, [args[1]]), picked.type.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), picked), address, align=8)

    return types.void(totals, types.intp, amounts, picks), build


@helper
def goes_left(node: Any, sets: Array, value: float) -> bool:
    if value != value:
        return node.missing_left
    if node.codes < 0:
        return value <= node.threshold
    return -1 < value < node.codes and sets[node.set + (int(value) >> 3)] >> (int(value) & 7) & 1 == 1


@helper
def going_left(node: Any, sets: Array, x: Array, feature: int, word: int, rows: Any) -> Any:
    """Those of one word's ``rows`` that go left. ``x`` is (features, rows), in whole words."""
    if node.codes < 0:
        return rows & at_most(x, feature * x.shape[1] + 64 * word, node.threshold, node.missing_left)
    left = NONE
    while rows:
        bit = lowest(rows)
        left |= np.uint64(goes_left(node, sets, x[feature, 64 * word + bit])) << np.uint64(bit)
        rows &= rows - ONE
    return left


@helper
def first_rows(n: int, word: int) -> Any:
    """One word of the set of the first ``n`` rows."""
    return ALL >> np.uint64(max(0, 64 * word + 64 - n))


@helper
def weigh(shares: Array, word: int, rows: Any) -> float:
    total = 0.0
    while rows:
        total += shares[index(64 * word + lowest(rows))]
        rows &= rows - ONE
    return total
