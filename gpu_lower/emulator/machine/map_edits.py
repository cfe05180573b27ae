"""Tensor maps that a kernel makes or changes. PTX ISA, "tensormap.replace"."""

from __future__ import annotations

from gpu_lower.emulator.machine import tensors
from gpu_lower.emulator.machine.faults import fail
from gpu_lower.emulator.machine.memory import locate
from gpu_lower.emulator.machine.shadow import touch_as_thread
from gpu_lower.emulator.machine.state import BAD_OPERAND, U8, WRITE, Thread
from gpu_lower.emulator.native.language import CHECK, Words


def _blank(tensor: Words) -> None:
    """A map of zeros has rank 1, bytes for elements, no swizzle, and every size 1."""
    tensor[tensors.FORMAT] = (
        tensors.MAP_TAG << tensors.TAG_SHIFT
        | 1 << 8 * tensors.RANK
        | 1 << 8 * tensors.WIDTH
        | U8 << 8 * tensors.TYPE
        | 16 << 8 * tensors.SWIZZLE
    )
    for axis in range(5):
        tensor[tensors.DIMS + axis] = 1
        tensor[tensors.BOX] |= 1 << tensors.BOX_BITS * axis
        tensor[tensors.STEPS] |= 1 << tensors.STEP_BITS * axis


def replace_field(
    thread: Thread,
    site: int,
    space: int,
    address: int,
    word: int,
    shift: int,
    mask: int,
    value: int,
    is_valid: bool,
) -> None:
    tensor = Words(
        locate(thread, site, space, address, tensors.MAP_BYTES, tensors.MAP_ALIGNMENT, WRITE)
    )
    if not is_valid:
        fail(thread, BAD_OPERAND, site, 0, value, 0)
    if thread.cluster.fault.count:
        return
    if CHECK:
        touch_as_thread(thread, site, tensor.address, tensors.MAP_BYTES, WRITE, 0)
    if not tensor[tensors.FORMAT]:
        _blank(tensor)
    tensor[word] = tensor[word] & ~(mask << shift) | value << shift
