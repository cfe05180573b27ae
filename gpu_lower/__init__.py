"""Lower MLIR and Python kernels to Hopper PTX, and run them on a GPU or an emulator."""

from __future__ import annotations

from gpu_lower.errors import CompileError, CompileWarning, DeviceError, Error, UsageError

TYPE_CHECKING = False  # `typing` is slow to import, and every command starts here.
if TYPE_CHECKING:
    from gpu_lower.artifacts.module import CompiledModule
    from gpu_lower.compiler import compile
    from gpu_lower.devices import device
    from gpu_lower.runtime.array import DeviceArray
    from gpu_lower.runtime.device import Device

__version__ = "0.1.0"
__all__ = [
    "CompileError",
    "CompileWarning",
    "CompiledModule",
    "Device",
    "DeviceArray",
    "DeviceError",
    "Error",
    "UsageError",
    "compile",
    "device",
]

_HOMES = {
    "CompiledModule": "gpu_lower.artifacts.module",
    "Device": "gpu_lower.runtime.device",
    "DeviceArray": "gpu_lower.runtime.array",
    "compile": "gpu_lower.compiler",
    "device": "gpu_lower.devices",
}
_SUBPACKAGES = ("kernels", "lang", "plugins")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in _HOMES:
            return getattr(import_module(_HOMES[name]), name)
        if name in _SUBPACKAGES:
            return import_module(f"gpu_lower.{name}")
        raise AttributeError(f"module 'gpu_lower' has no attribute '{name}'")
