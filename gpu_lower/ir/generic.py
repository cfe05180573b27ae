"""Between an op's declared attributes and those of the generic syntax."""

from __future__ import annotations

from typing import Any

from gpu_lower.ir import kinds
from gpu_lower.ir.attributes import Attribute
from gpu_lower.ir.core import Op
from gpu_lower.ir.declaration import OpInfo
from gpu_lower.ir.location import Invalid

SEGMENTS = "operandSegmentSizes"


def unwrap(info: OpInfo, attributes: dict[str, Attribute]) -> dict[str, Any]:
    values = {}
    for name, attribute in attributes.items():
        kind = info.kinds.get(name)
        try:
            value = kind.unwrap(attribute) if kind else attribute
        except Invalid as error:
            raise Invalid(f"in the attribute '{name}', {error.message}") from None
        if kind is None or kind.required or value != kind.default:
            values[name] = value
    return values


def adopt(op: Op, info: OpInfo) -> None:
    """Give an op that holds generic attributes its declaration."""
    op.info, op.name = info, info.name
    if not info.registered:
        return
    sizes = op.attrs.pop(SEGMENTS, None) or op.attrs.pop("operand_segment_sizes", None)
    if info.has_segments:
        if sizes is None and len(op.operands) > sum(1 for f in info.operands if not f.arity):
            raise Invalid(f"the generic form needs the attribute '{SEGMENTS}'")
        fixed = info.operand_sizes(len(op.operands))
        op.segments = fixed if sizes is None else kinds.I32_ARRAY.unwrap(sizes)
    op.attrs = unwrap(info, op.attrs)


def wrapped(op: Op) -> dict[str, Attribute]:
    """The op's attributes in their generic form, without its segments."""
    known = op.info.kinds
    return {n: known[n].wrap(value) if n in known else value for n, value in op.attrs.items()}


def properties(op: Op) -> dict[str, Attribute]:
    """The declared attributes and the segments, which the generic form puts in `<{}>`."""
    found = {
        name: kind.wrap(op.attrs.get(name, kind.default))
        for name, kind in op.info.kinds.items()
        if name in op.attrs or kind.spelt_out
    }
    if op.info.has_segments:
        found[SEGMENTS] = kinds.I32_ARRAY.wrap(op.segments)
    return found
