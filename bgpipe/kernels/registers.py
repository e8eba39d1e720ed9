"""SIMD registers for kernels whose layout Numba's own vectoriser does not find.

A register takes ``+``, ``-``, ``*``, ``min`` and ``max``, lane by lane; a number in second place
stands for all lanes. LLVM spreads it over as many hardware registers as the processor needs.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils


class _Register(types.Type):
    def __init__(self, real: Any, lanes: int) -> None:
        self.real, self.lanes = real, lanes
        super().__init__(f"register({real} x {lanes})")


@extending.register_model(_Register)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, register: _Register) -> None:
        real = manager.lookup(register.real).get_value_type()
        super().__init__(manager, register, ir.VectorType(real, register.lanes))


class Moves(NamedTuple):
    """Functions for kernels, which take their type of number from a contiguous array.

    ``lanes(array)`` is a constant and ``zeros(array)`` a register. ``load(array, at, n)`` and
    ``store(array, at, n, register)`` move n samples from flat index `at`, with no check of bounds.
    They are slow unless n is known, when compiling, to fill the register.
    """

    lanes: Any
    zeros: Any
    load: Any
    store: Any


def moves(n_bytes: int) -> Moves:
    """Return the functions for registers of this size."""

    def register(array: Any) -> _Register:
        return _Register(array.dtype, 8 * n_bytes // array.dtype.bitwidth)

    def lanes(typing: Any, array: Any) -> Any:
        return types.int64(array), lambda *_: ir.IntType(64)(register(array).lanes)

    def zeros(typing: Any, array: Any) -> Any:
        return register(array)(array), lambda context, *_: context.get_constant_null(
            register(array)
        )

    def load(typing: Any, array: Any, at: Any, n: Any) -> Any:
        return register(array)(array, types.int64, types.int64), _move

    def store(typing: Any, array: Any, at: Any, n: Any, value: Any) -> Any:
        return types.void(array, types.int64, types.int64, register(array)), _move

    return Moves(*(extending.intrinsic(typer) for typer in (lanes, zeros, load, store)))


def _move(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit LLVM's masked load, or its masked store if there is a value."""
    array, at, n, *stored = values
    register = signature.args[-1] if stored else signature.return_type
    vector = context.get_value_type(register)
    data = context.make_array(signature.args[0])(context, builder, array).data
    lanes = ir.VectorType(n.type, register.lanes)(list(range(register.lanes)))
    mask = builder.icmp_signed("<", lanes, _splat(builder, n, register.lanes))
    place = builder.bitcast(builder.gep(data, [at]), vector.as_pointer()), cgutils.int32_t(1), mask
    arguments = [*stored, *place] if stored else [*place, vector(None)]
    verb, result = ("store", ir.VoidType()) if stored else ("load", vector)
    name = f"llvm.masked.{verb}.v{register.lanes}f{register.real.bitwidth}.p0"
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    moved = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
    return None if stored else moved


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(value.type, lanes)(None), value, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lanes)(None))


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @extending.type_callable(function)
    def _(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, _Register) and b in (a, a.real) else None

    @extending.lower_builtin(function, _Register, types.Any)
    def _(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = values
        return emit(builder, a, b if b.type == a.type else _splat(builder, b, a.type.count))


_define(operator.add, lambda builder, a, b: builder.fadd(a, b))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
