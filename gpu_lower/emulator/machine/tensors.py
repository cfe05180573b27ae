"""Tiled TMA. PTX ISA, "Tensors" and "Swizzling Modes"."""

from __future__ import annotations

from gpu_lower.emulator.machine.memory import locate_global, locate_shared
from gpu_lower.emulator.machine.numbers import combine, decode, encode, read_item, write_item
from gpu_lower.emulator.machine.shadow import touch
from gpu_lower.emulator.machine.state import (
    ASYNC,
    ATOMIC,
    F32_TYPE,
    F64,
    NEAREST,
    PROXY,
    TF32,
    WRITE,
    Copy,
)
from gpu_lower.emulator.native.language import CHECK, Words, copy_bytes

# The words of an encoded map. Its layout is opaque to programs, so this one is the emulator's own.
ADDRESS, FORMAT, STRIDES, DIMS, BOX, STEPS, COORDINATES, TENSOR_WORDS = 0, 1, 2, 6, 11, 12, 16, 21
# The bytes of FORMAT, below a tag.
RANK, WIDTH, TYPE, SWIZZLE, NAN_FILL = range(5)
MAP_TAG, TAG_SHIFT = 0x746D61, 40
MAP_BYTES, MAP_ALIGNMENT = 128, 64
BOX_BITS, STEP_BITS = 12, 4


def format_byte(tensor: Words, which: int) -> int:
    return tensor[FORMAT] >> 8 * which & 255


def _step(tensor: Words, axis: int) -> int:
    """The innermost element stride is ignored when there is no interleave (cuda.h)."""
    return tensor[STEPS] >> STEP_BITS * axis & 15 if axis else 1


def extent(tensor: Words, axis: int) -> int:
    return ((tensor[BOX] >> BOX_BITS * axis & 4095) + _step(tensor, axis) - 1) // _step(
        tensor, axis
    )


def box_bytes(tensor: Words) -> int:
    size = format_byte(tensor, WIDTH)
    for axis in range(format_byte(tensor, RANK)):
        size *= extent(tensor, axis)
    return size


def swizzled(address: int, span: int) -> int:
    """`span` is the swizzle's width in bytes, and 16 for none."""
    return address ^ (address >> 3 & span - 16)


def _row_start(tensor: Words, row: int) -> int:
    """The global address of the start of a row of the tensor, or 0 if it is out of bounds."""
    address = tensor[ADDRESS]
    for axis in range(1, format_byte(tensor, RANK)):
        index = tensor[COORDINATES + axis] + row % extent(tensor, axis) * _step(tensor, axis)
        row //= extent(tensor, axis)
        if not 0 <= index < tensor[DIMS + axis]:
            return 0
        address += index * tensor[STRIDES + axis - 1]
    return address


def reduce_into(target: int, source: int, size: int, width: int, operation: int, type: int) -> None:
    for at in range(0, size, width):
        write_item(
            target + at,
            width,
            combine(operation, type, read_item(target + at, width), read_item(source + at, width)),
        )


def _load_chunk(tensor: Words, chunk: int, source: int, low: int, high: int) -> None:
    """Bytes `low` to `high` of a 16-byte chunk are in bounds."""
    width, type = format_byte(tensor, WIDTH), format_byte(tensor, TYPE)
    if high - low == 16 and type != TF32:
        copy_bytes(chunk, source, 16)
        return
    fill = (
        (0x7FF7 << 8 * width - 16 | 0x7FF7 * (width > 2))
        if format_byte(tensor, NAN_FILL) and type <= F64
        else 0
    )
    for at in range(0, 16, width):
        bits = read_item(source + at, width) if low <= at < high else fill
        if type == TF32 and low <= at < high:
            bits = encode(decode(bits, F32_TYPE), TF32, NEAREST, False)
        write_item(chunk + at, width, bits)


def transfer(copy: Copy, is_load: bool, moves: bool, slot: int, read_slot: int, clock: int) -> None:
    """Walk a box: either to move it, or at issue to check it against the accesses before."""
    thread, tensor, site = copy.thread, copy.tensor, copy.site
    width, span = format_byte(tensor, WIDTH), format_byte(tensor, SWIZZLE)
    tile, row_bytes = copy.target if is_load else copy.source, extent(tensor, 0) * width
    left = tensor[COORDINATES] * width
    low, high = max(-left, 0), min(tensor[DIMS] * width - left, row_bytes)
    written = WRITE | ASYNC | PROXY | (ATOMIC if copy.operation >= 0 else 0)
    host = (
        locate_shared(thread, site, tile, copy.size, WRITE * is_load) - tile
        if not moves
        else copy.available
    )
    copy.available = host
    for row in range(copy.size // row_bytes):
        start = _row_start(tensor, row)
        end = high if start else 0
        if low < end:
            locate_global(thread, site, start + left + low, end - low, WRITE * (not is_load))
            if CHECK and not moves:
                touch(
                    thread,
                    site,
                    start + left + low,
                    end - low,
                    ASYNC | PROXY if is_load else written,
                    slot,
                    clock,
                    0,
                )
        if thread.cluster.fault.count:
            return
        for at in range(0, row_bytes if moves or CHECK else 0, 16):
            chunk = host + swizzled(tile + row * row_bytes + at, span)
            first, last = max(low - at, 0), min(end - at, 16)
            if not moves:
                if is_load:
                    touch(thread, site, chunk, 16, written, slot, clock, 0)
                elif first < last:
                    touch(
                        thread,
                        site,
                        chunk + first,
                        last - first,
                        ASYNC | PROXY,
                        read_slot,
                        clock,
                        0,
                    )
            elif is_load:
                _load_chunk(tensor, chunk, start + left + at, first, last)
            elif first < last and copy.operation >= 0:
                type = format_byte(tensor, TYPE)
                reduce_into(
                    start + left + at + first,
                    chunk + first,
                    last - first,
                    width,
                    copy.operation,
                    F32_TYPE if type == TF32 else type,
                )
            elif first < last:
                copy_bytes(start + left + at + first, chunk + first, last - first)
