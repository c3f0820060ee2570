"""Products of small matrices, in which each row's result is the same whatever the batch or the threads.

BLAS promises no such thing, and plain loops are four times slower, since Numba cannot keep a row of sums in
vector registers. So the innermost loop is written as LLVM vector code, which compiles for any processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from ripplecast._core.parallel import jit

Matrix = NDArray[np.float32]

LANES = 32


@intrinsic
def _tile(_typing: Any, left: Any, right: Any, product: Any, upper: Any, lower: Any, column: Any) -> Any:
    """Set LANES entries, from `column` on, in the rows `upper` and `lower` of the product."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        zeros, lane = ir.Constant(vector, None), ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        arrays = [context.make_array(signature.args[n])(context, builder, values[n]) for n in range(3)]
        *rows, column = values[3:]

        def entry(matrix: int, *position: Any) -> Any:
            return cgutils.get_item_pointer(
                context, builder, signature.args[matrix], arrays[matrix], position
            )

        def lanes(matrix: int, row: Any) -> Any:
            return builder.bitcast(entry(matrix, row, column), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, zeros) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[0].shape, 1)) as loop:
            weights = builder.load(lanes(1, loop.index), align=4, typ=vector)
            for row, held in zip(rows, sums, strict=True):
                factor = builder.load(entry(0, row, loop.index))
                factor = builder.insert_element(zeros, factor, ir.IntType(32)(0))
                factor = builder.shuffle_vector(factor, zeros, lane)
                builder.store(builder.call(multiply_add, [factor, weights, builder.load(held)]), held)
        for row, held in zip(rows, sums, strict=True):
            builder.store(builder.load(held), lanes(2, row), align=4)

    return types.void(left, right, product, types.intp, types.intp, types.intp), generate


@jit
def multiply(left: Matrix, right: Matrix, product: Matrix) -> Matrix:
    """left · right, into `product`. Those two are C-contiguous, with a multiple of LANES columns."""
    for row in range(0, len(left), 2):
        for column in range(0, right.shape[1], LANES):
            _tile(left, right, product, row, min(row + 1, len(left) - 1), column)
    return product
