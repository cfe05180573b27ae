"""LLVM's own types. Its integers, floats and 1-D vectors are the builtin ones."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from gpu_lower.ir.constraints import CONSTRAINTS, DERIVATIONS
from gpu_lower.ir.declaration import declare_type
from gpu_lower.ir.types import BF16, F16, F32, F64, I1, IntegerType, OpaqueType, Type, VectorType

if TYPE_CHECKING:
    from gpu_lower.ir.attribute_parser import AttributeParser

VOID = OpaqueType("!llvm.void")
FLOATS = {F16: "half", BF16: "bfloat", F32: "float", F64: "double"}
_X = re.compile("x")


def _inner(type: Type) -> str:
    return type.text.removeprefix("!llvm.")


class PointerType(Type):
    bits = 64

    def __init__(self, space: int = 0) -> None:
        self.space, self.text = space, f"!llvm.ptr<{space}>" if space else "!llvm.ptr"


class ArrayType(Type):
    def __init__(self, count: int, element: Type) -> None:
        self.count, self.element = count, element
        self.text = f"!llvm.array<{count} x {_inner(element)}>"


class StructType(Type):
    def __init__(self, members: tuple[Type, ...], packed: bool = False) -> None:
        self.members, self.packed = members, packed
        self.text = f"!llvm.struct<{'packed ' * packed}({', '.join(map(_inner, members))})>"


class SignatureType(Type):
    def __init__(
        self, inputs: tuple[Type, ...], results: tuple[Type, ...], variadic: bool = False
    ) -> None:
        self.inputs, self.results, self.variadic = inputs, results, variadic
        parameters = ", ".join([*map(_inner, inputs), *["..."] * variadic])
        self.text = f"!llvm.func<{_inner(results[0] if results else VOID)} ({parameters})>"


PTR = PointerType()


def is_compatible(type: Type) -> bool:
    """Whether a value of LLVM can have this type."""
    if isinstance(type, VectorType):
        return type.rank == 1 and is_compatible(type.element)
    if isinstance(type, IntegerType):
        return not type.sign
    return type in FLOATS or isinstance(type, PointerType | ArrayType | StructType)


def member(type: Type, position: tuple[int, ...]) -> Type:
    for index in position:
        if not 0 <= index < (len(type.members) if isinstance(type, StructType) else type.count):
            raise IndexError(index)
        type = type.members[index] if isinstance(type, StructType) else type.element
    return type


def _nested(parser: AttributeParser, may_be_void: bool = False) -> Type:
    start, word = parser.position, parser.peek_word()
    if word in ("ptr", "array", "struct", "void", "vec"):
        parser.word()
        type = parser.type_of_family(f"llvm.{word}")
    else:
        type = parser.type()
    if not (is_compatible(type) or (may_be_void and type is VOID)):
        raise parser.error(f"{type} is not a type of LLVM", start)
    return type


def _pointer(parser: AttributeParser) -> Type:
    if not parser.accept("<"):
        return PTR
    space = 0
    if not parser.peek().isdigit():  # Older releases named the element.
        _nested(parser)
        parser.accept(",")
    if parser.peek().isdigit():
        space = parser.integer()
    parser.expect(">")
    return PointerType(space)


def _sequence(parser: AttributeParser) -> tuple[int, Type]:
    parser.expect("<")
    start = parser.position
    count = int(parser.take(re.compile(r"\d{1,12}"), "a length")[0])
    parser.take(_X, "'x'")
    element = _nested(parser)
    parser.expect(">")
    if count >= 1 << 36:
        raise parser.error("this is too long to address", start)
    return count, element


def _vector(parser: AttributeParser) -> Type:
    count, element = _sequence(parser)
    return VectorType((count,), element)


def _struct(parser: AttributeParser) -> Type:
    parser.expect("<")
    if parser.peek() == '"':  # With opaque pointers, a name changes nothing.
        parser.string()
        parser.expect(",")
    packed = parser.accept("packed")
    members = parser.enclosed("()", lambda: _nested(parser))
    parser.expect(">")
    return StructType(tuple(members), packed)


def _signature(parser: AttributeParser) -> Type:
    parser.expect("<")
    result = _nested(parser, may_be_void=True)
    inputs = parser.enclosed("()", lambda: None if parser.accept("...") else _nested(parser))
    parser.expect(">")
    return SignatureType(
        tuple(filter(None, inputs)), (result,) * (result is not VOID), None in inputs
    )


declare_type("llvm.ptr", _pointer)
declare_type("llvm.array", lambda parser: ArrayType(*_sequence(parser)))
declare_type("llvm.vec", _vector)
declare_type("llvm.struct", _struct)
declare_type("llvm.func", _signature)
declare_type("llvm.void", lambda _: VOID)


def _member(type: Type, attrs: dict[str, Any]) -> Type:
    return member(type, attrs["position"])


CONSTRAINTS["llvm"] = ("a type of LLVM", is_compatible)
CONSTRAINTS["ptr"] = ("a pointer", lambda type: isinstance(type, PointerType))
CONSTRAINTS["ptrs"] = ("a pointer or a vector of them", lambda t: isinstance(t.scalar, PointerType))
CONSTRAINTS["struct"] = ("an LLVM struct", lambda type: isinstance(type, StructType))
CONSTRAINTS["aggregate"] = ("a struct or an array", lambda t: isinstance(t, StructType | ArrayType))
CONSTRAINTS["llints"] = (
    "LLVM integers",
    lambda t: is_compatible(t) and isinstance(t.scalar, IntegerType),
)
CONSTRAINTS["llfloats"] = ("LLVM floats", lambda t: is_compatible(t) and t.scalar in FLOATS)
DERIVATIONS["member"] = _member
DERIVATIONS["flagged"] = lambda type, _: StructType((type, type.with_scalar(I1)))
DERIVATIONS["picked"] = lambda type, attrs: VectorType((len(attrs["mask"]),), type.element)
