"""Types, constants and source lines, as LLVM IR spells them."""

from __future__ import annotations

import functools
import math
import struct

from gpu_lower.dialects.llvm.types import FLOATS, ArrayType, PointerType, SignatureType, StructType
from gpu_lower.ir.attributes import Attribute, Dense, Number, quote, wrap
from gpu_lower.ir.location import Invalid, Location
from gpu_lower.ir.types import BF16, F16, F64, FloatType, IntegerType, Type, VectorType


@functools.lru_cache(maxsize=4096)
def type_text(type: Type) -> str:
    if isinstance(type, IntegerType):
        return f"i{type.bits}"
    if isinstance(type, PointerType):
        return f"ptr addrspace({type.space})" if type.space else "ptr"
    if isinstance(type, VectorType) and type.rank == 1:
        return f"<{type.count} x {type_text(type.element)}>"
    if isinstance(type, ArrayType):
        return f"[{type.count} x {type_text(type.element)}]"
    if isinstance(type, StructType):
        members = f"{{{', '.join(map(type_text, type.members))}}}"
        return f"<{members}>" if type.packed else members
    if isinstance(type, SignatureType):
        parameters = ", ".join([*map(type_text, type.inputs), *["..."] * type.variadic])
        return f"{result_text(type.results)} ({parameters})"
    if type not in FLOATS:
        raise Invalid(f"the type {type} has no lowering")
    return FLOATS[type]


def result_text(results: tuple[Type, ...] | list[Type]) -> str:
    return type_text(results[0]) if results else "void"


def overload(type: Type) -> str:
    """How an intrinsic's name spells a type."""
    if isinstance(type, VectorType):
        return f"v{type.count}{overload(type.element)}"
    return f"p{type.space}" if isinstance(type, PointerType) else type.text


def _scalar_text(bits: int, type: Type) -> str:
    if not isinstance(type, FloatType):
        return str(wrap(bits, type.bits))
    if type in (F16, BF16):
        return f"0x{'H' if type is F16 else 'R'}{bits:04X}"
    if type is not F64:  # A float is written as the double of the same value.
        value = type.format.decode(bits)
        payload = (bits & 0x7FFFFF) << 29 | 0x7FF << 52 | bits >> 31 << 63
        bits = payload if math.isnan(value) else struct.unpack("Q", struct.pack("d", value))[0]
    return f"0x{bits:016X}"


def constant_text(value: Attribute, type: Type) -> str:
    if isinstance(value, Number):
        return _scalar_text(value.bits, type)
    if isinstance(value, str):
        return f"c{quote(value)}"
    if isinstance(value, Dense) and not any(value.elements):
        return "zeroinitializer"
    if isinstance(value, Dense) and isinstance(type, VectorType) and len(value.elements) == 1:
        return f"splat ({type_text(type.element)} {_scalar_text(value.elements[0], type.element)})"
    if isinstance(value, Dense):
        return _elements_text(value.expanded(), type)
    if isinstance(value, tuple) and isinstance(type, StructType | ArrayType):
        members = type.members if isinstance(type, StructType) else [type.element] * type.count
        items = ", ".join(
            f"{type_text(t)} {constant_text(v, t)}" for v, t in zip(value, members, strict=True)
        )
        return f"{{{items}}}" if isinstance(type, StructType) else f"[{items}]"
    raise Invalid(f"its value is not a constant of {type}")


def _elements_text(elements: tuple[int, ...], type: Type) -> str:
    if not isinstance(type, ArrayType | VectorType):
        return _scalar_text(elements[0], type)
    step, element = len(elements) // type.count, type_text(type.element)
    items = ", ".join(
        f"{element} {_elements_text(elements[i : i + step], type.element)}"
        for i in range(0, len(elements), step)
    )
    return f"[{items}]" if isinstance(type, ArrayType) else f"<{items}>"


class SourceLines:
    """The least debug information that makes NVPTX write `.file` and `.loc`."""

    def __init__(self) -> None:
        self.nodes: dict[str, str] = {}
        self._places: dict[tuple[str, str, int, int], str] = {}
        self.unit = ""

    def _node(self, text: str) -> str:
        return self.nodes.setdefault(text, f"!{len(self.nodes)}")

    def _file(self, loc: Location) -> str:
        # ptxas takes no quote in a name, and a line break would end a comment that repeats it.
        name = "".join("?" if c < " " or c in '"\\' else c for c in loc.file) or "<unknown>"
        return self._node(f'!DIFile(filename: {quote(name)}, directory: "")')

    def function(self, name: str, loc: Location) -> str:
        file = self._file(loc)
        self.unit = self.unit or self._node(
            f"distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: DebugDirectivesOnly)"
        )
        type = self._node("!DISubroutineType(types: !{})")
        return self._node(
            f"distinct !DISubprogram(name: {quote(name)}, file: {file}, line: {loc.line}, "
            f"type: {type}, spFlags: DISPFlagDefinition, unit: {self.unit})"
        )

    def place(self, function: str, loc: Location) -> str:
        key = (function, loc.file, loc.line, loc.column)
        if key not in self._places:
            scope = self._node(
                f"!DILexicalBlockFile(scope: {function}, file: {self._file(loc)}, discriminator: 0)"
            )
            self._places[key] = self._node(
                f"!DILocation(line: {loc.line}, column: {min(loc.column, 0xFFFF)}, scope: {scope})"
            )
        return self._places[key]

    def text(self) -> list[str]:
        if not self.unit:
            return []
        version = self._node('!{i32 2, !"Debug Info Version", i32 3}')
        named = [f"!llvm.dbg.cu = !{{{self.unit}}}", f"!llvm.module.flags = !{{{version}}}"]
        return named + [f"{name} = {text}" for text, name in self.nodes.items()]
