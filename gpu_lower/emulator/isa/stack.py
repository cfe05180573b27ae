"""alloca. A function that has one gets an area in its frame, which is freed with the frame."""

from __future__ import annotations

from gpu_lower.emulator import layout
from gpu_lower.emulator.emitter import Emitter
from gpu_lower.emulator.isa.table import constant, runs
from gpu_lower.emulator.machine import faults, state
from gpu_lower.emulator.ptx.syntax import Instruction, Register, Symbol, Variable

_AREA = Variable("alloca area", "local", "b8", 4 << 10, 16, "", 0)  # CUDA's default is 1 KiB.
_TOP = Register("stack top", "b64")
_OPCODES = ("alloca", "stacksave", "stackrestore")


def prepare(e: Emitter) -> None:
    if any(each.opcode in _OPCODES for each in layout.instructions(e.function)):
        placed, e.frame_bytes = layout.place([_AREA], e.frame_bytes)
        e.variables |= placed
        e.numbers[_TOP] = len(e.numbers)
        e.write(_TOP, e.symbol(Symbol(_AREA.name, _AREA.size))[0], 64)


@runs("stacksave")
def _save(e: Emitter, i: Instruction) -> None:
    e.write(i.operands[0], e.read(_TOP, "b64"), 64)


@runs("stackrestore")
def _restore(e: Emitter, i: Instruction) -> None:
    e.write(_TOP, e.word(i.operands[0], i.modifiers[-1]), 64)


@runs("alloca")
def _allocate(e: Emitter, i: Instruction) -> None:
    alignment = max([8, *map(constant, i.operands[2:])])
    lower = e(f"sub i64 {e.read(_TOP, 'b64')}, {e.word(i.operands[1], i.modifiers[-1])}")
    top = e(f"and i64 {lower}, {-alignment}")
    used = e(f"sub i64 {top}, {e.symbol(Symbol(_AREA.name))[0]}")
    with e.when(e(f"icmp ugt i64 {used}, {_AREA.size}")):
        e.call(faults.fail, state.STACK_OVERFLOW, e.site, 0, _AREA.size, 0)
        e.leave()
    for target in (_TOP, i.operands[0]):
        e.write(target, top, 64)
