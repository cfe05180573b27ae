"""Branches and calls."""

from __future__ import annotations

from collections.abc import Sequence

from gpu_lower.emulator.emitter import Emitter, Unsupported, bits_of, convention
from gpu_lower.emulator.isa.table import runs
from gpu_lower.emulator.machine import faults, scheduler, state
from gpu_lower.emulator.ptx.syntax import (
    Arguments,
    Instruction,
    Label,
    Module,
    Operand,
    Register,
    Symbol,
)

SYSTEM_CALLS = ("vprintf", "__assertfail", "malloc", "free")


def is_system_call(module: Module, i: Instruction) -> bool:
    names = (
        [each.name for each in i.operands if isinstance(each, Symbol)] if i.opcode == "call" else []
    )
    return any(name in module.functions and module.functions[name].body is None for name in names)


def _go_to(e: Emitter, label: Operand) -> None:
    """A loop yields now and then, so that it can be stopped and cannot starve another thread."""
    if not isinstance(label, Label):
        raise Unsupported("it needs a label")
    if label.name in e.passed:
        budget = e(f"sub i64 {e.own(state.Thread, 'budget')}, 1")
        e.set_field("%thread", state.Thread, "budget", budget)
        with e.when(e(f"icmp slt i64 {budget}, 0")):
            e.suspend(e.label_for(label), polls=True)
            e.start(e.fresh())
    e.jump(e.label_for(label))


@runs("bra", "uni")
def _branch(e: Emitter, i: Instruction) -> None:
    _go_to(e, i.operands[0])


@runs("brx.idx", "uni")
def _indexed_branch(e: Emitter, i: Instruction) -> None:
    index = e.word(i.operands[0])
    for position, label in enumerate(e.function.branch_targets[i.operands[1].name]):  # type: ignore[union-attr]
        with e.when(e(f"icmp eq i64 {index}, {position}")):
            _go_to(e, label)
    e.call(faults.fail, state.BAD_OPERAND, e.site, 0, index, 0)
    e.leave()


@runs("ret exit", "uni")
def _return(e: Emitter, i: Instruction) -> None:
    e.call(
        scheduler.exit_thread if e.function.is_entry or i.opcode == "exit" else scheduler.pop_frame
    )
    e.leave()


@runs("trap brkpt")
def _trap(e: Emitter, i: Instruction) -> None:
    e.call(faults.fail, state.TRAP, e.site, 0, 0, 0)
    e.leave()


@runs("nanosleep")
def _sleep(e: Emitter, i: Instruction) -> None:
    e.pause(polls=True)


def _size(e: Emitter, operand: Operand) -> int:
    if isinstance(operand, Symbol):
        return e.variables[operand.name].variable.size
    return max(bits_of(operand.type) // 8, 1) if isinstance(operand, Register) else 8


def _copy(e: Emitter, operand: Operand, pointer: str, outward: bool) -> None:
    """Between an argument or a result, and its place in the callee's frame."""
    size = _size(e, operand)
    if isinstance(operand, Symbol):
        ends = [e.at("%frame", e.variables[operand.name].start), pointer][:: -1 if outward else 1]
        e.do(f"call void @llvm.memcpy.p0.p0.i64(ptr {ends[0]}, ptr {ends[1]}, i64 {size}, i1 0)")
    elif outward:
        e.do(f"store i{8 * size} {e.read(operand, f'b{8 * size}')}, ptr {pointer}")
    else:
        e.write(operand, e(f"load i{8 * size}, ptr {pointer}"), 8 * size)


def _system_call(
    e: Emitter, name: str, results: Sequence[Operand], arguments: Sequence[Operand]
) -> None:
    if (
        name not in SYSTEM_CALLS
        or len(arguments) > 8
        or any(_size(e, each) > 8 for each in (*results, *arguments))
    ):
        raise Unsupported(f"the function '{name}' has no body")
    e.pause()
    for index, argument in enumerate(arguments):
        e.put(index, 0)
        _copy(e, argument, e.at("%args", 8 * index), outward=True)
    e.call(scheduler.ask_python, SYSTEM_CALLS.index(name))
    for result in results:
        _copy(e, result, "%args", outward=False)
    if name == "__assertfail":
        e.pause()  # So that each thread that fails with this one is reported.
        e.call(faults.fail, state.ASSERTION, e.site, 0, 0, 0)
        e.leave()


@runs("call", "uni")
def _call(e: Emitter, i: Instruction) -> None:
    unit, operands = e.unit, list(i.operands)
    results = operands.pop(0).items if isinstance(operands[0], Arguments) else ()  # type: ignore[union-attr]
    callee, arguments = (
        operands[0],
        next((each.items for each in operands if isinstance(each, Arguments)), ()),
    )
    if isinstance(callee, Symbol) and is_system_call(unit.module, i):
        _system_call(e, callee.name, results, arguments)
        return
    offsets = convention([_size(e, each) for each in (*results, *arguments)])
    address, own, after = e.word(callee, "u64"), unit.frame_bytes(e.function), e.fresh()
    for function in unit.kernel.functions[1:]:
        fits = (
            convention([each.size for each in (*function.results, *function.parameters)]) == offsets
        )
        if fits and (not isinstance(callee, Symbol) or callee.name == function.name):
            with e.when(e(f"icmp eq i64 {address}, {unit.layout.functions[function.name]}")):
                frame = e.call(
                    scheduler.push_frame,
                    own,
                    unit.frame_bytes(function),
                    f"ptrtoint (ptr {unit.symbol(function)} to i64)",
                )
                with e.when(e(f"icmp ne i64 {frame}, 0")):
                    for argument, offset in zip(arguments, offsets[len(results) :], strict=False):
                        _copy(
                            e,
                            argument,
                            e.at(e(f"inttoptr i64 {frame} to ptr"), offset),
                            outward=True,
                        )
                e.suspend(after)
                e.start(e.fresh())
    e.call(faults.fail, state.BAD_OPERAND, e.site, 0, address, 0)
    e.end("ret void")
    e.start(after)
    for result, offset in zip(results, offsets, strict=False):
        _copy(e, result, e.at(e.at("%frame", own), offset), outward=False)
