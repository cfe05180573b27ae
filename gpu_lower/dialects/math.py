"""Mathematical functions."""

from __future__ import annotations

from gpu_lower.dialects.common import FAST, FASTMATH
from gpu_lower.ir.declaration import declare

UNARY = [
    "absf",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cbrt",
    "ceil",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "log",
    "log10",
    "log1p",
    "log2",
    "round",
    "roundeven",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "trunc",
]

_ONE, _TWO = "x: floats", "x: floats, y: like(x)"
_SAME = "result: like(x)"

for _names, _signature, _operands, _types in (
    (UNARY, f"{_ONE} -> {_SAME}", "$x", ""),
    (["atan2", "copysign", "powf"], f"{_TWO} -> {_SAME}", "$x , $y", ""),
    (["fma"], f"{_TWO}, z: like(x) -> {_SAME}", "$x , $y , $z", ""),
    (["clampf"], f"{_TWO}, z: like(x) -> {_SAME}", "$x to _ [ $y , $z ]", ""),
    (["fpowi"], f"{_ONE}, y: ints -> {_SAME}", "$x , $y", ", type($y)"),
    (["isfinite", "isinf", "isnan", "isnormal"], f"{_ONE} -> result: bool(x)", "$x", ""),
    (["sincos"], f"{_ONE} -> sin: like(x), cos: like(x)", "$x", ""),
):
    for _name in _names:
        _syntax = f"{_operands} {FAST} attrs : type($x) {_types}"
        declare(f"math.{_name}", _signature, _syntax, "pure", fastmath=FASTMATH)

for _name in ("absi", "ctlz", "cttz", "ctpop"):
    declare(f"math.{_name}", f"x: ints -> {_SAME}", "$x attrs : type($x)", "pure")
declare("math.ipowi", f"x: ints, y: like(x) -> {_SAME}", "$x , $y attrs : type($x)", "pure")
