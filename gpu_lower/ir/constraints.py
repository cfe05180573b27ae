"""What an op's signature can say of a type. Dialects add to the two tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpu_lower.ir.types import (
    I1,
    INDEX,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    TensorType,
    Type,
    VectorType,
)


def is_integer(type: Type) -> bool:
    """Whether it is a signless integer or an index."""
    return type is INDEX or (isinstance(type, IntegerType) and not type.sign)


def is_float(type: Type) -> bool:
    return isinstance(type, FloatType)


def is_number(type: Type) -> bool:
    return type is INDEX or isinstance(type, IntegerType | FloatType)


# A word of a signature: how messages describe it, and its test.
CONSTRAINTS: dict[str, tuple[str, Callable[[Type], bool]]] = {
    "any": ("any type", lambda t: True),
    "int": ("a signless integer or index", is_integer),
    "float": ("a float", is_float),
    "number": ("an integer, index or float", is_number),
    "ints": ("a signless integer or index, or a vector of them", lambda t: is_integer(t.scalar)),
    "floats": ("a float or a vector of them", lambda t: is_float(t.scalar)),
    "bools": ("an i1 or a vector of them", lambda t: t.scalar is I1),
    "numbers": ("a number or a vector of them", lambda t: is_number(t.scalar)),
    "vector": ("a vector", lambda t: isinstance(t, VectorType)),
    "mask": ("a vector of i1", lambda t: isinstance(t, VectorType) and t.element is I1),
    "tensor": ("a ranked tensor", lambda t: isinstance(t, TensorType) and t.ranked),
    "memref": ("a ranked memref", lambda t: isinstance(t, MemRefType) and t.ranked),
    "unranked": ("an unranked memref", lambda t: isinstance(t, MemRefType) and not t.ranked),
    "buffer": ("a memref", lambda t: isinstance(t, MemRefType)),
    "function": ("a function", lambda t: isinstance(t, FunctionType)),
}

# `name(field)` in a signature: the type, from that field's type and the op's attributes.
DERIVATIONS: dict[str, Callable[[Type, dict[str, Any]], Type]] = {
    "like": lambda type, _: type,
    "element": lambda type, _: type.element,
    "bool": lambda type, _: type.with_scalar(I1),
}
