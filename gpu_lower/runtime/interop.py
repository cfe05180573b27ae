"""Taking other libraries' arrays as arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_lower.errors import UsageError
from gpu_lower.runtime import dlpack, pytorch
from gpu_lower.runtime.array import DeviceArray
from gpu_lower.runtime.device import Device
from gpu_lower.runtime.dtypes import as_dtype


def is_array(value: object) -> bool:
    return (
        isinstance(value, DeviceArray | np.ndarray)
        or hasattr(value, "__dlpack__")
        or hasattr(value, "__cuda_array_interface__")
    )


def is_on_gpu(value: Any) -> bool:
    """By DLPack. The emulator's arrays have `__cuda_array_interface__` too, so that cannot tell."""
    return pytorch.is_gpu_tensor(value) or (
        hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] != dlpack.CPU
    )


class Arguments:
    """The arrays of one call. `finish` gives back what was copied or borrowed for it."""

    def __init__(self, device: Device, stream: int, managed: bool = False) -> None:
        self.device, self.stream, self.managed = device, stream, managed
        self._undo: list[Callable[[], object]] = []
        self._copies: dict[int, DeviceArray] = {}
        self._producers: set[int] = set()

    @property
    def has_copies(self) -> bool:
        return bool(self._copies)

    def take(self, value: Any, what: str) -> DeviceArray:
        if isinstance(value, DeviceArray):
            return self.device.own(value, what)
        if isinstance(value, np.ndarray):
            return self._copy(value)
        if pytorch.is_gpu_tensor(value) and self.device.kind == "cuda":
            if array := pytorch.view(self.device, value):
                self._follow(pytorch.current_stream())
                return array
        if not is_array(value):
            raise UsageError(f"error: {what} must be an array, not {type(value).__name__}")
        if hasattr(value, "__dlpack__"):
            if is_on_gpu(value) != (self.device.kind == "cuda"):
                raise UsageError(
                    f"error: {what} is in {'GPU' if is_on_gpu(value) else 'host'} memory, which the {self.device.kind} device cannot use"
                )
            array = dlpack.borrow(self.device, value, self.stream, what)
        else:
            array = self._from_interface(value, what)
        if self.device.kind == "emulator":
            self._lend(array, what)
        return array

    def _follow(self, producer: int) -> None:
        """The call comes after that stream's work so far, and before its later work."""
        if producer != self.stream and producer not in self._producers:
            dlpack.wait_for(self.device, self.stream, producer)
            self._producers.add(producer)

    def _from_interface(self, value: Any, what: str) -> DeviceArray:
        fields = value.__cuda_array_interface__
        if fields.get("mask") is not None:
            raise UsageError(f"error: {what} has a mask, which is not supported")
        dtype = as_dtype(fields["typestr"])
        if dtype.kind == "V" and isinstance(getattr(value, "dtype", None), np.dtype):
            dtype = value.dtype
        if producer := fields.get("stream"):
            self._follow(producer)
        strides = fields.get("strides")
        return DeviceArray(
            self.device,
            fields["data"][0],
            tuple(fields["shape"]),
            dtype,
            strides and tuple(strides),
            value,
        )

    def _lend(self, array: DeviceArray, what: str) -> None:
        driver, (start, size) = self.device.driver, array.extent()
        if size and not (driver.can_address(start) and driver.can_address(start + size - 1)):
            if not driver.is_host_memory(start):
                raise UsageError(
                    f"error: {what} is in GPU memory, which the emulator device cannot use"
                )
            driver.register_host(start, size, label=what)
            self._undo.append(lambda: driver.unregister_host(array.extent()[0]))

    def _copy(self, host: np.ndarray[Any, Any]) -> DeviceArray:
        if id(host) not in self._copies:
            array = self._copies[id(host)] = DeviceArray.copy_of(self.device, host, self.managed)
            before = host.tobytes()

            def copy_back() -> None:
                # Only if changed, so that an input cannot undo an output that it overlaps.
                if (after := array.to_host()).tobytes() != before:
                    np.copyto(host, after)

            self._undo.append(copy_back if host.flags.writeable else lambda: None)
        return self._copies[id(host)]

    def finish(self) -> None:
        for producer in self._producers:
            dlpack.wait_for(self.device, producer, self.stream)
        if self._undo:
            try:
                self.device.synchronize()
            finally:
                for undo in self._undo:
                    undo()
