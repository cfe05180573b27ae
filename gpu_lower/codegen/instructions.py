"""Each op of the llvm dialect, as a line of LLVM IR."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gpu_lower.codegen.llvm_text import overload, result_text, type_text
from gpu_lower.dialects.common import case_values
from gpu_lower.dialects.llvm import instructions
from gpu_lower.ir.attributes import quote
from gpu_lower.ir.core import Op, Value, types_of
from gpu_lower.ir.types import byte_size

if TYPE_CHECKING:
    from gpu_lower.codegen.translate import Writer


def _flags(op: Op) -> str:
    if not op.attrs:
        return ""
    words = [op.attrs.get(key, "").replace(",", " ") for key in ("overflowFlags", "fastmathFlags")]
    word, attribute = instructions.KEYWORDS.get(op.name[5:], ("", ""))
    return "".join(f" {each}" for each in (*words, word * (attribute in op.attrs)) if each)


def _binary(w: Writer, op: Op) -> str:
    predicate = op.attrs.get("predicate", "").lstrip("_")
    return (
        f"{op.name[5:]}{_flags(op)} {predicate} {w.typed(op.operands[0])}, {w.name(op.operands[1])}"
    )


def _plain(w: Writer, op: Op) -> str:
    return f"{op.name[5:]} {w.listed(op.operands)}" + "".join(
        f", {i}" for i in op.attrs.get("position", ())
    )


def _cast(w: Writer, op: Op) -> str:
    return f"{op.name[5:]}{_flags(op)} {w.typed(op.operands[0])} to {type_text(op.result.type)}"


def _aligned(alignment: int | None) -> str:
    return f", align {alignment}" if alignment else ""


def _ordering(op: Op, *names: str) -> str:
    scope = op.attrs.get("syncscope")
    return (f" syncscope({quote(scope)})" if scope else "") + "".join(
        f" {op.attrs[name]}" for name in names
    )


def _access(w: Writer, op: Op) -> str:
    atomic, type = "ordering" in op.attrs, (op.results or op.operands)[0].type
    head = f"{op.name[5:]}{' atomic' * atomic}{' volatile' * op.volatile_}"
    operands = f"{type_text(type)}, " * bool(op.results) + w.listed(op.operands)
    return f"{head} {operands}{_ordering(op, 'ordering') if atomic else ''}{_aligned(op.alignment or (atomic and byte_size(type)) or None)}"


def _address(w: Writer, op: Op) -> str:
    indices = "".join(
        f", {w.typed(i) if isinstance(i, Value) else f'i32 {i}'}"
        for i in instructions.gep_indices(op)
    )
    flags = " ".join(instructions.wrap_words(op.attrs.get("noWrapFlags", 0)))
    return f"getelementptr {flags} {type_text(op.attrs['elem_type'])}, {w.typed(op.operands[0])}{indices}"


def _shuffle(w: Writer, op: Op) -> str:
    lanes = ", ".join(f"i32 {lane if lane >= 0 else 'poison'}" for lane in op.mask)
    return f"shufflevector {w.listed(op.operands)}, <{len(op.mask)} x i32> <{lanes}>"


def _call(w: Writer, op: Op) -> str:
    callee = w.symbol(op.callee) if op.callee else w.name(op.operands[0])
    type = (
        type_text(op.var_callee_type) if op.var_callee_type else result_text(types_of(op.results))
    )
    return f"call {type} {callee}({w.listed(op.operands[not op.callee :])})"


def _assembly(w: Writer, op: Op) -> str:
    head = f"call {result_text(types_of(op.results))} asm{' sideeffect' * op.has_side_effects}"
    effects = " convergent" if op.has_side_effects else " nounwind willreturn memory(none)"
    return f"{head} {quote(op.asm_string)}, {quote(op.constraints)}({w.listed(op.operands)}){effects * w.on_device}"


_CONSTANT_ARGUMENTS = {
    "is_int_min_poison": "i1",
    "is_zero_poison": "i1",
    "isVolatile": "i1",
    "bit": "i32",
}


def _intrinsic(w: Writer, op: Op) -> str:
    """LLVM's parser declares an intrinsic, and completes its name, from the call."""
    values = op.groups()[0] if op.name == "llvm.intr.assume" else op.operands
    arguments = [w.typed(value) for value in values]
    if "alignment" in op.attrs:
        at = 0 if op.results else 1
        arguments[at] = f"{type_text(values[at].type)} align {op.alignment} {w.name(values[at])}"
        arguments += (
            [f"{type_text(op.result.type)} poison"] if op.results and len(values) < 3 else []
        )
    arguments += [
        f"{type} {int(op.attrs[key])}"
        for key, type in _CONSTANT_ARGUMENTS.items()
        if key in op.attrs
    ]
    name = op.attrs.get("intrin") or op.name.replace(".intr.", ".")
    if "intrin" not in op.attrs and values and op.name != "llvm.intr.assume":
        name += "".join(
            f".{overload(type)}" for type in dict.fromkeys(types_of([*op.results, *values]))
        )
    return f"call{_flags(op)} {result_text(types_of(op.results))} @{quote(name)}({', '.join(arguments)})"


def _switch(w: Writer, op: Op) -> str:
    default, *targets = w.targets(op)
    cases = " ".join(
        f"{type_text(op.flag.type)} {v}, {t}" for v, t in zip(case_values(op), targets, strict=True)
    )
    return f"switch {w.typed(op.flag)}, {default} [{cases}]"


def _swap(w: Writer, op: Op) -> str:
    head = f"cmpxchg{' weak' * op.weak}{' volatile' * op.volatile_}"
    return f"{head} {w.listed(op.operands)}{_ordering(op, 'success_ordering', 'failure_ordering')}{_aligned(op.alignment)}"


_TABLE: dict[str, Callable[[Writer, Op], str]] = {
    **dict.fromkeys(
        (
            *instructions.INTEGER_INSTRUCTIONS.values(),
            *instructions.FLOAT_INSTRUCTIONS.values(),
            "icmp",
            "fcmp",
        ),
        _binary,
    ),
    **dict.fromkeys(instructions.CASTS, _cast),
    **dict.fromkeys(
        (
            "fneg",
            "freeze",
            "select",
            "extractvalue",
            "insertvalue",
            "extractelement",
            "insertelement",
            "unreachable",
        ),
        _plain,
    ),
    "load": _access,
    "store": _access,
    "getelementptr": _address,
    "shufflevector": _shuffle,
    "call": _call,
    "call_intrinsic": _intrinsic,
    "inline_asm": _assembly,
    "switch": _switch,
    "cmpxchg": _swap,
    "alloca": lambda w, op: (
        f"alloca {type_text(op.elem_type)}, {w.typed(op.count)}{_aligned(op.alignment)}"
    ),
    "atomicrmw": lambda w, op: (
        f"atomicrmw{' volatile' * op.volatile_} {op.bin_op.lstrip('_')} {w.listed(op.operands)}{_ordering(op, 'ordering')}{_aligned(op.alignment)}"
    ),
    "fence": lambda w, op: f"fence{_ordering(op, 'ordering')}",
    "return": lambda w, op: f"ret {w.listed(op.operands) or 'void'}",
    "br": lambda w, op: f"br {w.targets(op)[0]}",
    "cond_br": lambda w, op: f"br {w.typed(op.operands[0])}, {', '.join(w.targets(op))}",
}


def instruction_text(w: Writer, op: Op) -> str:
    return _TABLE.get(op.name[5:], _intrinsic)(w, op)
