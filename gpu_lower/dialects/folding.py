"""What arithmetic does to constants, for the arith, index and llvm dialects alike.

Operations go by arith's names. Whatever is undefined, such as division by zero, is left unfolded.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from gpu_lower.ir.attributes import Dense, Number, constant, wrap
from gpu_lower.ir.core import Op
from gpu_lower.ir.types import I1, INDEX, FloatType

Fold = Callable[[Op], Any]


def _truncating(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _ceiling(a: int, b: int) -> int:
    return -(-a // b)


# Each operation's function, and the right operand that leaves the left one as it is.
_INTEGER: dict[str, tuple[Callable[[int, int], int], int | None]] = {
    "addi": (operator.add, 0),
    "subi": (operator.sub, 0),
    "muli": (operator.mul, 1),
    "divsi": (_truncating, 1),
    "divui": (operator.floordiv, 1),
    "ceildivsi": (_ceiling, 1),
    "ceildivui": (_ceiling, 1),
    "floordivsi": (operator.floordiv, 1),
    "remsi": (lambda a, b: a - b * _truncating(a, b), None),
    "remui": (operator.mod, None),
    "andi": (operator.and_, -1),
    "ori": (operator.or_, 0),
    "xori": (operator.xor, 0),
    "shli": (operator.lshift, 0),
    "shrsi": (operator.rshift, 0),
    "shrui": (operator.rshift, 0),
    "maxsi": (max, None),
    "maxui": (max, None),
    "minsi": (min, None),
    "minui": (min, None),
}
INTEGER_OPERATIONS = tuple(_INTEGER)
COMMUTATIVE = ("addi", "muli", "andi", "ori", "xori", "maxsi", "maxui", "minsi", "minui")
_FLOAT = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
}


def _scalar(op: Op, index: int) -> Number | None:
    """An operand that is a constant scalar, or a splat of one."""
    value = op.operands[index].constant
    if isinstance(value, Dense):
        return Number(value.elements[0], value.type.scalar) if len(value.elements) == 1 else None
    return value if isinstance(value, Number) else None


def _read(value: Number, unsigned: bool) -> int:
    if unsigned:
        return value.bits & (1 << value.type.bits) - 1
    return -value.bits if value.type is I1 else value.bits


def _depends_on_index_width(unsigned: bool, *values: Number) -> bool:
    """An index may have 32 or 64 bits, and is not yet known to have either."""
    low = 0 if unsigned else -(1 << 31)
    return any(each.type is INDEX and not low <= each.bits < 1 << 31 for each in values)


def integer(name: str) -> Fold:
    function, identity = _INTEGER[name]
    unsigned, wraps = name.endswith("ui"), name[-2:] not in ("si", "ui")

    def fold(op: Op) -> Any:
        left, right, kept = _scalar(op, 0), _scalar(op, 1), op.operands[0]
        if right is None and name in COMMUTATIVE:
            left, right, kept = None, left, op.operands[1]
        if right is None:
            return None
        type, b = op.result.type, _read(right, unsigned)
        if identity is not None and right.bits == wrap(identity, right.type.bits):
            return kept
        if b == 0 and name in ("muli", "andi"):
            return constant(0, type)
        if left is None or (not wraps and _depends_on_index_width(unsigned, left, right)):
            return None
        if name.startswith("sh") and not 0 <= b < right.type.bits:
            return None
        if b == 0 and ("div" in name or "rem" in name):
            return None
        return constant(function(_read(left, unsigned), b), type)

    return fold


def floating(name: str) -> Fold | None:
    def fold(op: Op) -> Any:
        left, right = _scalar(op, 0), _scalar(op, 1)
        if left is None or right is None or (name == "divf" and right.value == 0):
            return None
        result = _FLOAT[name](left.value, right.value)
        return None if math.isnan(result) else constant(result, op.result.type)

    return fold if name in _FLOAT else None


def comparison(op: Op) -> Any:
    predicate = op.attrs.get("predicate") or op.attrs["pred"]
    compare, unsigned = getattr(operator, predicate[-2:]), predicate[0] == "u"
    left, right = _scalar(op, 0), _scalar(op, 1)
    if op.operands[0] is op.operands[1]:
        return constant(compare(0, 0), op.result.type)
    if left is None or right is None or _depends_on_index_width(False, left, right):
        return None
    return constant(compare(_read(left, unsigned), _read(right, unsigned)), op.result.type)


def selection(op: Op) -> Any:
    condition = _scalar(op, 0)
    if condition is None:
        return op.operands[1] if op.operands[1] is op.operands[2] else None
    return op.operands[1 if condition.bits else 2]


def conversion(unsigned: bool = False, undoes: tuple[str, ...] = ()) -> Fold:
    """A cast that keeps the value. It cancels any of the widening ops in `undoes`."""

    def fold(op: Op) -> Any:
        type, value = op.result.type, _scalar(op, 0)
        if (inner := op.operands[0].made_by(*undoes)) and inner.operands[0].type is type:
            # What went through an index came back whole only if it fits in 32 bits.
            source, middle = type.scalar, inner.result.type.scalar
            if source.bits <= (32 if middle is INDEX else middle.bits):
                return inner.operands[0]
        if value is None or _depends_on_index_width(unsigned, value):
            return None
        if isinstance(value.type, FloatType):
            return None if math.isnan(value.value) else constant(value.value, type)
        exact = _read(value, unsigned)
        is_rounded = isinstance(type.scalar, FloatType) and abs(exact) >= 1 << 53
        return None if is_rounded else constant(exact, type)

    return fold
