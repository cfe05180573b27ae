"""Where a kernel's variables are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gpu_lower.emulator.machine.state import CONSTANT_START, PARAMETER_START, SHARED_START
from gpu_lower.emulator.ptx import syntax
from gpu_lower.emulator.ptx.syntax import Function, Instruction, Module, Symbol, Variable

FUNCTION_START = 0xF000_0000  # A function's address is this plus its index.
_RED_ZONE, _MAX_RED_ZONES = 256, 8  # With the checker, gaps after shared buffers catch overruns.


class Placed(NamedTuple):
    variable: Variable
    start: int


def align(offset: int, alignment: int) -> int:
    return offset + -offset % max(alignment, 1)


def place(variables: Iterable[Variable], start: int, gap: int = 0) -> tuple[dict[str, Placed], int]:
    placed = {}
    for index, variable in enumerate(variables):
        placed[variable.name] = Placed(variable, start := align(start, variable.align))
        start += variable.size + gap * (index < _MAX_RED_ZONES)
    return placed, start


def leaves(operand: syntax.Operand | None) -> Iterator[syntax.Operand]:
    if isinstance(operand, syntax.Address):
        yield from (leaf for each in (operand.base, *operand.rest) for leaf in leaves(each))
    elif isinstance(operand, syntax.Vector | syntax.Arguments):
        yield from (leaf for each in operand.items for leaf in leaves(each))
    elif isinstance(operand, syntax.Pair):
        yield from (operand.first, operand.second)
    elif operand is not None:
        yield operand


def instructions(function: Function) -> list[Instruction]:
    return [each for each in function.body or () if isinstance(each, Instruction)]


class ModuleLayout:
    def __init__(self, module: Module) -> None:
        variables = [*module.variables.values()]
        variables += [
            v._replace(name=f"{f.name}.{v.name}")
            for f in module.functions.values()
            for v in f.variables
        ]
        self.globals = [each for each in variables if each.space == "global"]
        self.constants, end = place(
            (each for each in variables if each.space == "const"), CONSTANT_START
        )
        self.constant_bytes = end - CONSTANT_START
        self.functions = {
            name: FUNCTION_START + index for index, name in enumerate(module.functions)
        }
        self.shared = {each.name: each for each in variables if each.space == "shared"}


class KernelLayout:
    """Only what the kernel can reach takes shared memory, as on hardware."""

    def __init__(self, module: Module, layout: ModuleLayout, entry: Function, check: bool) -> None:
        self.parameters, end = place(entry.parameters, PARAMETER_START)
        self.parameter_bytes = end - PARAMETER_START
        self.functions = [entry]
        used: set[str] = set()
        tables = [
            each.symbol for variable in module.variables.values() for each in variable.relocations
        ]
        for function in self.functions:
            operands = (
                leaf
                for each in instructions(function)
                for operand in each.operands
                for leaf in leaves(operand)
            )
            for name in dict.fromkeys(
                each.name for each in (*operands, *tables) if isinstance(each, Symbol)
            ):
                used.update((name, f"{function.name}.{name}"))
                callee = module.functions.get(name)
                if (
                    callee
                    and callee.body is not None
                    and not callee.is_entry
                    and all(f is not callee for f in self.functions)
                ):
                    self.functions.append(callee)
        shared = [each for name, each in layout.shared.items() if name in used]
        static = [each for each in shared if each.size]
        self.static_bytes = place(static, SHARED_START)[1] - SHARED_START
        self.shared, end = place(static, SHARED_START, _RED_ZONE * check)
        dynamic = [each for each in shared if not each.size]
        self.dynamic_start = (
            align(end, max([16, *(each.align for each in dynamic)])) if dynamic else end
        )
        self.shared |= {each.name: Placed(each, self.dynamic_start) for each in dynamic}
