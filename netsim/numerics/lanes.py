"""Eight floats that a kernel works on at once.

Numba vectorises only inner loops, and at a bandit's dimensions those are too short to gain much.
With one arm in each lane, the loops stay scalar and every step is a full vector's.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_typing: Any, rows: Any, row: Any) -> Any:
    """One row of a contiguous float64 array that is `WIDTH` wide."""
    return _Lanes()(rows, types.intp), lambda *given: given[1].load(_place(*given), align=8)


@intrinsic
def store(_typing: Any, rows: Any, row: Any, lanes: Any) -> Any:
    """Write the lanes into a row of the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _place(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.none(rows, types.intp, lanes), generate


@intrinsic
def every(_typing: Any, value: Any) -> Any:
    """The value in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))

    return _Lanes()(types.float64), generate


@intrinsic
def times_plus(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], arguments[1], flags=("contract",))
        return builder.fadd(product, arguments[2], flags=("contract",))

    return _Lanes()(a, b, c), generate
