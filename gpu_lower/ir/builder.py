"""Making ops, and folding them as they are made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from gpu_lower.ir import attributes
from gpu_lower.ir.attributes import Attribute
from gpu_lower.ir.core import Block, Op, Region, Value
from gpu_lower.ir.declaration import OpInfo, op_info
from gpu_lower.ir.location import UNKNOWN, Invalid, Location
from gpu_lower.ir.types import INDEX, Type

Group: TypeAlias = Value | Sequence[Value] | None


class Builder:
    """Inserts ops before `before`, or at the end of `block`.

    Operands go in the order of the op's signature, one argument for each group. `to` gives the result
    types where the signature does not imply them, and other keywords are attributes.
    """

    def __init__(self, block: Block | None = None, loc: Location = UNKNOWN) -> None:
        self.block, self.loc = block or Block(), loc
        self.before: Op | None = None
        self.created: list[Op] = []  # For whoever must visit new ops. They clear it.
        self._infos: dict[str, OpInfo] = {}
        self._constants: dict[tuple[Block, str, Attribute, Type], Value] = {}

    def move_before(self, op: Op) -> Builder:
        assert op.parent is not None
        self.block, self.before, self.loc = op.parent, op, op.loc
        return self

    @contextmanager
    def inside(self, block: Block, before: Op | None = None) -> Iterator[Block]:
        saved = self.block, self.before
        self.block, self.before = block, before
        try:
            yield block
        finally:
            self.block, self.before = saved

    def insert(self, op: Op) -> Op:
        self.created.append(op)
        return self.block.insert(op, self.before)

    def make(
        self,
        name: str,
        /,
        *groups: Group,
        to: Type | Sequence[Type] | None = None,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
        **attrs: Any,
    ) -> Op:
        """An op that is in no block."""
        info = self._infos.get(name) or self._infos.setdefault(name, op_info(name))
        operands: list[Value] = []
        sizes = []
        for group in groups:
            values = (group,) if isinstance(group, Value) else group or ()
            operands += values
            sizes.append(len(values))
        segments = (*sizes, *[0] * (len(info.operands) - len(sizes))) if info.has_segments else ()
        if attrs:
            attrs = {
                key: value
                for key, value in attrs.items()
                if value is not None
                and not (
                    (kind := info.kinds.get(key)) and not kind.required and value == kind.default
                )
            }
        if to is None:
            to = _implied_types(info, groups, attrs)
        types = (to,) if isinstance(to, Type) else to
        return Op(info, operands, types, attrs, self.loc, segments, regions, successors)

    def op(self, name: str, /, *groups: Group, **keywords: Any) -> Op:
        return self.insert(self.make(name, *groups, **keywords))

    def __call__(self, name: str, /, *groups: Group, **keywords: Any) -> Value:
        """The result of an op, which is not made if it folds."""
        op = self.make(name, *groups, **keywords)
        if op.info.fold and (folded := self.fold(op)):
            op.erase()
            return folded
        return self.insert(op).results[0]

    def fold(self, op: Op) -> Value | None:
        folded = op.info.fold(op) if op.info.fold else None
        if folded is None or isinstance(folded, Value):
            return folded
        name = "llvm.mlir.constant" if op.name.startswith("llvm.") else "arith.constant"
        return self.hoisted(name, folded, op.results[0].type)

    def hoisted(self, name: str, value: Attribute, type: Type) -> Value:
        """The result of an op with no operands, made once at the top of the function."""
        block = self.block
        while (holder := block.parent_op) and holder.parent:
            if holder.has("isolated") or holder.has("own_constants"):
                break
            block = holder.parent
        if block.parent:
            block = block.parent.blocks[0]
        key = (block, name, value, type)
        found = self._constants.get(key)
        if found is None or found.op is None or found.op.parent is not block:
            op = block.insert(self.make(name, to=type, value=value), block.first)
            self.created.append(op)
            found = self._constants[key] = op.results[0]
        else:  # Ops may be going in above it.
            if self.before is found.op:
                self.before = found.op.next
            if found.op is not block.first:
                block.insert(found.op, block.first)
        return found

    def constant(self, value: float, type: Type = INDEX) -> Value:
        """An `arith.constant`: a scalar, or a splat of it."""
        return self.hoisted("arith.constant", attributes.constant(value, type), type)

    def inline(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        """Copy a block's ops here, and give what its terminator was passed."""
        mapping: dict[Any, Any] = dict(zip(block.arguments, arguments, strict=True))
        for op in block:
            if op is not block.last:
                self.created += self.insert(op.clone(mapping)).walk()[1:]
        return [mapping.get(value, value) for value in block.terminator.operands]


def _implied_types(info: OpInfo, groups: Sequence[Group], attrs: dict[str, Any]) -> list[Type]:
    types = []
    for field in info.results:
        if field.arity:
            continue
        if field.fixed:
            types.append(field.fixed)
            continue
        source = next(
            (g for f, g in zip(info.operands, groups, strict=False) if f.name == field.source), None
        )
        if field.derive is None or not isinstance(source, Value):
            raise Invalid(f"making '{info.name}' needs its result's type, as `to`")
        types.append(field.derive(source.type, attrs))
    return types
