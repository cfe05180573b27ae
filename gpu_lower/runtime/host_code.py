"""Loading host code, with its calls to the runtime routed to Python.

A Python exception cannot pass through native frames. So each runtime function is a native shim that
calls Python, and on a failure jumps straight back to the entry, where the exception is raised.
"""

from __future__ import annotations

import ctypes
import inspect
import re
import struct
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from gpu_lower import output
from gpu_lower.errors import DeviceError
from gpu_lower.llvm import jit
from gpu_lower.runtime.services import Service

_DECLARATION = re.compile(
    r'^declare (\S+|ptr addrspace\(\d+\)) @"?([\w.]+)"?\((.*)\)$', re.MULTILINE
)
_JUMP_BUFFER_BYTES = 1024
_COMMON = """
@gpu_lower.dispatch = global ptr null
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
define i64 @gpu_lower.enter(ptr %entry, ptr %arguments, ptr %result, ptr %escape) {
  %jumped = call i32 @_setjmp(ptr %escape) returns_twice
  %first = icmp eq i32 %jumped, 0
  br i1 %first, label %run, label %done
run:
  call void %entry(ptr %arguments, ptr %result)
  br label %done
done:
  ret i64 0
}
define internal i64 @gpu_lower.service(i64 %index, ptr %slots) noinline {
  %dispatch = load ptr, ptr @gpu_lower.dispatch
  %escape = call ptr %dispatch(i64 %index, ptr %slots)
  %fine = icmp eq ptr %escape, null
  br i1 %fine, label %back, label %out
out:
  call void @_longjmp(ptr %escape, i32 1)
  unreachable
back:
  %result = load i64, ptr %slots
  ret i64 %result
}
"""


def _shim(index: int, name: str, result: str, parameters: Sequence[str]) -> str:
    lines = [f"%slots = alloca i64, i64 {len(parameters) + 1}"]
    for at, type in enumerate(parameters):
        value = f"{type} %a{at}"
        if type == "float" or re.fullmatch(r"i(1|8|16|32)", type):
            wide = "double" if type == "float" else "i64"
            lines.append(f"%w{at} = {'fpext' if type == 'float' else 'sext'} {value} to {wide}")
            value = f"{wide} %w{at}"
        elif not re.fullmatch(r"i64|double|ptr.*", type):
            raise DeviceError(f"error: @{name} cannot take a value of type {type}")
        lines += [f"%s{at} = getelementptr i64, ptr %slots, i64 {at}", f"store {value}, ptr %s{at}"]
    lines.append(f"call i64 @gpu_lower.service(i64 {index}, ptr %slots)")
    lines += (
        ["ret void"]
        if result == "void"
        else [f"%r = load {result}, ptr %slots", f"ret {result} %r"]
    )
    head = ", ".join(f"{type} %a{at}" for at, type in enumerate(parameters))
    return f"define internal {result} @{name}({head}) noinline {{\n" + "\n".join(lines) + "\n}"


class _Call:
    """One entry into host code."""

    def __init__(self) -> None:
        self.escape = ctypes.create_string_buffer(_JUMP_BUFFER_BYTES)
        self.error: BaseException | None = None


class HostCode:
    def __init__(
        self, text: str, services: Mapping[str, Service], pointers: Mapping[str, int]
    ) -> None:
        """`pointers` gives the values of the globals that the code leaves external."""
        used: list[tuple[Service, int]] = []
        state = self._state = threading.local()

        def bind(found: re.Match[str]) -> str:
            result, name, parameters = found[1], found[2], list(filter(None, found[3].split(", ")))
            if name not in services:
                return found[0]
            try:
                inspect.signature(services[name]).bind(*parameters)
            except TypeError:
                raise DeviceError(
                    f"error: the program declares @{name} with the wrong parameters"
                ) from None
            used.append((services[name], len(parameters)))
            return _shim(len(used) - 1, name, result, parameters)

        def dispatch(index: int, slots: Any) -> int | None:
            try:
                service, count = used[index]
                result = service(*slots[:count])
                slots[0] = (
                    struct.unpack("q", struct.pack("d", result))[0]
                    if isinstance(result, float)
                    else result or 0
                )
            except BaseException as error:
                state.call.error = error
                return ctypes.addressof(state.call.escape)
            return None

        text = _DECLARATION.sub(bind, text).replace(
            " = external global ptr\n", " = global ptr null\n"
        )
        self._library = jit.Library(
            jit.cached_object(text + _COMMON, 2 if len(text) < 200_000 else 0)
        )
        self._dispatch = ctypes.CFUNCTYPE(
            ctypes.c_void_p, ctypes.c_int64, ctypes.POINTER(ctypes.c_int64)
        )(dispatch)
        values = {
            **pointers,
            "gpu_lower.dispatch": ctypes.cast(self._dispatch, ctypes.c_void_p).value,
        }
        for name, value in values.items():
            if address := self._library.address(name):
                ctypes.c_void_p.from_address(address).value = value
        self._enter = self._library.function("gpu_lower.enter", 4)

    def call(self, symbol: str, arguments: Sequence[bytes], result_bytes: int) -> bytes:
        entry = self._library.address(symbol)
        if not entry:
            raise DeviceError(f"error: the module's host code has no @{symbol}")
        pointers, result = (
            (ctypes.c_char_p * len(arguments))(*arguments),
            ctypes.create_string_buffer(result_bytes),
        )
        call = self._state.call = _Call()
        self._enter(
            entry,
            ctypes.addressof(pointers),
            ctypes.addressof(result),
            ctypes.addressof(call.escape),
        )
        output.LIBC.fflush(None)
        if call.error:
            raise call.error
        return result.raw
