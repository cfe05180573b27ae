"""Mathematical functions, printing and inline PTX. They take scalars, vectors and fragments alike."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gpu_lower.ir.core import Region, types_of
from gpu_lower.ir.types import FunctionType
from gpu_lower.lang import values
from gpu_lower.lang.dtypes import DType, boolean, f32, f64, i32, i64
from gpu_lower.lang.trace import builder, current, require
from gpu_lower.lang.values import Number, Scalar, aligned, as_number

where = values.select


def float_function(name: str, result: DType | None = None) -> Callable[..., Any]:
    def apply(*operands: Any, approximate: bool = False) -> Any:
        """`approximate` uses the hardware's own instruction, where f32 has one."""
        given = aligned(*(each if isinstance(each, Number) else float(each) for each in operands))
        require(
            given[0].dtype.is_float,
            f"{name} takes floats, not {given[0].dtype}",
            "convert with .to(f32)",
        )
        value = builder()(
            f"math.{name}",
            *(each.value for each in given),
            fastmath="afn" if approximate else "none",
        )
        return given[0].like(value, result)

    return apply


def library_function(name: str) -> Callable[..., Any]:
    """One of libdevice's that the math dialect has no op for. Integers stay as they are."""

    def scalar(*given: Scalar) -> Scalar:
        wide = f64 if given[0].dtype is f64 else f32
        operands = [each.to(wide if each.dtype.is_float else i32).value for each in given]
        symbol, b = f"__nv_{name}{'f' * (wide is f32)}", builder()
        if all(op.attrs["sym_name"] != symbol for op in current().module):
            type = FunctionType(tuple(types_of(operands)), (wide.type,))
            declaration = b.make(
                "func.func",
                regions=[Region()],
                sym_name=symbol,
                function_type=type,
                sym_visibility="private",
            )
            current().module.insert(declaration)
        return Scalar(b("func.call", operands, to=wide.type, callee=symbol), wide).to(
            given[0].dtype
        )

    def apply(*operands: Any) -> Any:
        given = operands if name == "ldexp" else aligned(*operands)
        require(as_number(given[0]).dtype.is_float, f"{name} takes floats", "convert with .to(f32)")
        return values.elementwise(scalar, given)

    return apply


ceil, cos, erf, exp, exp2, floor, fma, log, log2, rsqrt, sin, sqrt, tanh = map(
    float_function,
    (
        "ceil",
        "cos",
        "erf",
        "exp",
        "exp2",
        "floor",
        "fma",
        "log",
        "log2",
        "rsqrt",
        "sin",
        "sqrt",
        "tanh",
    ),
)


def _extreme(name: str, pick: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(x: Any, y: Any) -> Any:
        """A NaN on either side gives a NaN."""
        if not (isinstance(x, Number) or isinstance(y, Number)):
            return pick(x, y)
        x, y = aligned(x, y)
        suffix = "imumf" if x.dtype.is_float else "si" if x.dtype.is_signed else "ui"
        return x.like(builder()(f"arith.{name}{suffix}", x.value, y.value))

    return apply


maximum, minimum = _extreme("max", max), _extreme("min", min)


def ceil_div(x: Any, y: Any) -> Any:
    return (x + y - 1) // y


def inline_ptx(text: str, *arguments: Any, returns: DType | Sequence[DType] = ()) -> Any:
    """`$0`, `$1` and so on name the results and then the arguments."""
    dtypes = [returns] if isinstance(returns, DType) else list(returns)
    given = [as_number(each).value for each in arguments]
    op = builder().op("nvvm.inline_ptx", given, to=[each.type for each in dtypes], ptxCode=text)
    results = tuple(map(Scalar, op.results, dtypes))
    return results[0] if isinstance(returns, DType) else results


class Field(NamedTuple):
    """`{value:spec}` in an f-string."""

    value: Any
    spec: str


class Pieces(tuple[Any, ...]):
    """The parts of an f-string that is printed."""


def _conversion(value: Number, spec: str) -> str:
    require(isinstance(value, Scalar), f"print takes scalars, not {values.describe(value)}")
    found = re.fullmatch(r"([+ ]?#?0?\d*(?:\.\d+)?)([defgxX]?)", spec)
    require(
        found and found[2] in ("efg" if value.dtype.is_float else "dxX"),
        f"the format '{spec}' is not supported for {value.dtype}",
    )
    assert found is not None
    letter = found[2].replace("d", "") or (
        "g" if value.dtype.is_float else "d" if value.dtype.is_signed else "u"
    )
    return f"%{found[1]}{'ll' * (value.dtype.bits == 64 and not value.dtype.is_float)}{letter}"


def device_print(*items: Any, sep: str = " ", end: str = "\n") -> None:
    texts, operands = [], []
    for item in items:
        text = ""
        for piece in item if isinstance(item, Pieces) else [item]:
            value, spec = piece if isinstance(piece, Field) else (piece, "")
            if isinstance(value, Number):
                text += _conversion(value, spec)
                operands.append(
                    (
                        value if value.dtype.is_float or value.dtype.bits >= 32 else value.to(i32)
                    ).value
                )
            else:
                text += format(value, spec).replace("%", "%%")
        texts.append(text)
    builder().op(
        "gpu.printf", operands, format=sep.replace("%", "%%").join(texts) + end.replace("%", "%%")
    )


def _fold(combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def apply(*given: Any) -> Any:
        first, *rest = given if given[1:] else given[0]
        for each in rest:
            first = combine(first, each)
        return first

    return apply


def _whole(name: str) -> Callable[[Any], Any]:
    return lambda x: float_function(name)(x).to(i32) if x.dtype.is_float else x


_SAME_NAME = "acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 sin sinh sqrt tan tanh"
# What Python's own functions do when an argument is known only at run time.
BUILT_IN: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): float_function(name) for name in _SAME_NAME.split()},
    **{
        getattr(math, name): float_function(name, boolean)
        for name in ("isnan", "isinf", "isfinite")
    },
    **{getattr(math, name): _whole(name) for name in ("floor", "ceil", "trunc")},
    **{
        getattr(math, name): library_function(name)
        for name in ("hypot", "ldexp", "lgamma", "nextafter")
    },
    math.gamma: library_function("tgamma"),
    math.fabs: float_function("absf"),
    math.pow: float_function("powf"),
    min: _fold(minimum),
    max: _fold(maximum),
    round: _whole("roundeven"),
    divmod: lambda x, y: (x // y, x % y),
    bool: lambda x: x.to(boolean),
    int: lambda x: x if x.dtype is i64 else x.to(i32),
    float: lambda x: x if x.dtype.is_float else x.to(f32),
}
