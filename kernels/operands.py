"""Getting arrays into a form that TMA can take."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from gpu_lower import lang as L
from gpu_lower.errors import UsageError
from gpu_lower.lang.placing import device_of
from gpu_lower.runtime import interop
from gpu_lower.runtime.array import DeviceArray
from gpu_lower.runtime.device import Device
from gpu_lower.runtime.driver import DEFAULT_STREAM
from gpu_lower.runtime.tensor_map import ALIGNMENT

_THREADS, _MAX_BLOCKS = 256, 4096


@contextlib.contextmanager
def on_device(required: dict[str, Any], **optional: Any) -> Iterator[list[Any]]:
    """The named arguments as device arrays. An optional one may be None."""
    given = required | optional
    arrays = interop.Arguments(device_of(given.values()), DEFAULT_STREAM)
    try:
        yield [
            None
            if each is None and name in optional
            else arrays.take(each, f"the argument '{name}'")
            for name, each in given.items()
        ]
    finally:
        arrays.finish()


def require(holds: object, message: str) -> None:
    if not holds:
        raise UsageError(f"error: {message}")


@L.kernel
def copy_elements(source: Any, target: Any) -> None:
    count = math.prod(L.i64(size) for size in source.shape)
    for flat in range(
        L.i64(L.block()) * _THREADS + L.i64(L.thread()),
        count,
        L.u64(L.grid_size() * _THREADS).to(L.i64),
    ):
        index: tuple[Any, ...] = ()
        rest = flat
        for size in source.shape[::-1]:
            index, rest = (rest % L.i64(size), *index), rest // L.i64(size)
        target[index] = source[index]


def copy(source: DeviceArray, target: DeviceArray) -> DeviceArray:
    copy_elements[min(L.ceil_div(source.size, _THREADS), _MAX_BLOCKS), _THREADS](source, target)
    return target


def suits_tma(array: DeviceArray) -> bool:
    *outer, inner = (
        stride if size > 1 else 0 for size, stride in zip(array.shape, array.strides, strict=True)
    )
    return (
        array.address % ALIGNMENT == 0
        and inner in (0, array.dtype.itemsize)
        and all(s >= 0 and s % ALIGNMENT == 0 for s in outer)
    )


def padded(device: Device, shape: tuple[int, ...], dtype: Any) -> DeviceArray:
    """A new array whose rows TMA can take."""
    pitch = shape[-1] + -shape[-1] % (ALIGNMENT // dtype.itemsize)
    whole = device.empty((*shape[:-1], pitch), dtype)
    return whole if pitch == shape[-1] else whole[..., : shape[-1]]


def for_tma(array: DeviceArray) -> DeviceArray:
    return (
        array if suits_tma(array) else copy(array, padded(array.device, array.shape, array.dtype))
    )


def packed(array: DeviceArray) -> DeviceArray:
    return (
        array if array.is_contiguous else copy(array, array.device.empty(array.shape, array.dtype))
    )


def check_output(out: DeviceArray, shape: tuple[int, ...]) -> None:
    require(
        out.shape == shape,
        f"the argument 'out' must have the shape {shape}, but it has {out.shape}",
    )


@contextlib.contextmanager
def tma_output(out: DeviceArray) -> Iterator[DeviceArray]:
    """Where a kernel can store what is meant for `out`. TMA writes only whole 16-byte chunks."""
    fits = suits_tma(out) and out.shape[-1] * out.dtype.itemsize % ALIGNMENT == 0
    target = out if fits else padded(out.device, out.shape, out.dtype)
    yield target
    if target is not out:
        copy(target, out)
