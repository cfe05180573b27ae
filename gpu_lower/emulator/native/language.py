"""What native code is written with.

An `int` has 64 bits and wraps, and `//` and `%` truncate as in C. A `float` is a double and an `F32` a
float. Records and arrays are typed addresses; Python can use them too, on the same memory.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NewType, Self, TypeVar

T = TypeVar("T", int, float)
F = TypeVar("F", bound=Callable[..., Any])

F32 = NewType("F32", float)
CHECK = False  # The compiler makes one machine with this true, and one with it false.


class Pointer:
    __slots__ = ("address",)
    address: int

    def __init__(self, address: int) -> None:
        object.__setattr__(self, "address", address)

    def __bool__(self) -> bool:
        return self.address != 0


class Array(Pointer, Generic[T]):
    item: ClassVar[Any]
    llvm: ClassVar[str]

    def __getitem__(self, index: int) -> T:
        value: T = self.item.from_address(self.address + index * ctypes.sizeof(self.item)).value
        return value

    def __setitem__(self, index: int, value: T) -> None:
        self.item.from_address(self.address + index * ctypes.sizeof(self.item)).value = value


class Words(Array[int]):
    item, llvm = ctypes.c_int64, "i64"


class I32s(Array[int]):
    item, llvm = ctypes.c_int32, "i32"


class U32s(Array[int]):
    item, llvm = ctypes.c_uint32, "i32"


class U16s(Array[int]):
    item, llvm = ctypes.c_uint16, "i16"


class Bytes(Array[int]):
    item, llvm = ctypes.c_uint8, "i8"


class Floats(Array[float]):
    item, llvm = ctypes.c_float, "float"


class Doubles(Array[float]):
    item, llvm = ctypes.c_double, "double"


class Record(Pointer):
    """Its annotations are its fields, each one item of `storage`."""

    storage: ClassVar[type[Array[int]]] = Words
    positions: ClassVar[dict[str, int]]
    SIZE: ClassVar[int]
    kinds: ClassVar[dict[str, Any]] = {each.__name__: each for each in Array.__subclasses__()}

    def __init_subclass__(cls) -> None:
        cls.positions = {name: index for index, name in enumerate(cls.__annotations__)}
        cls.SIZE = len(cls.positions) * ctypes.sizeof(cls.storage.item)
        Record.kinds[cls.__name__] = cls
        for name, index in cls.positions.items():
            setattr(cls, name, _field(cls.storage, index, cls.__annotations__[name]))

    @classmethod
    def offset(cls, name: str) -> int:
        return cls.positions[name] * ctypes.sizeof(cls.storage.item)

    def nth(self, index: int) -> Self:
        """The record that many after this one."""
        return type(self)(self.address + index * self.SIZE)


def _field(storage: type[Array[int]], index: int, kind: str) -> property:
    def read(record: Record) -> Any:
        return Record.kinds.get(kind, int)(storage(record.address)[index])

    def write(record: Record, value: int | Pointer) -> None:
        storage(record.address)[index] = value.address if isinstance(value, Pointer) else value

    return property(read, write)


def instruction(text: str) -> Callable[[F], F]:
    """Declares a primitive by its LLVM IR, in which `{0}` is an argument and `{r}` the result."""

    def mark(function: F) -> F:
        function.llvm = text  # type: ignore[attr-defined]
        return function

    return mark


@instruction("{r} = call i64 @calloc(i64 {0}, i64 1)")
def allocate(size: int) -> int:
    raise NotImplementedError


@instruction("{r} = call i64 @realloc(i64 {0}, i64 {1})")
def reallocate(address: int, size: int) -> int:
    raise NotImplementedError


@instruction("call void @free(i64 {0})")
def release(address: int) -> None:
    raise NotImplementedError


@instruction(
    "{r}.0 = inttoptr i64 {0} to ptr\n{r}.1 = inttoptr i64 {1} to ptr\ncall void @llvm.memmove.p0.p0.i64(ptr {r}.0, ptr {r}.1, i64 {2}, i1 0)"
)
def copy_bytes(target: int, source: int, size: int) -> None:
    raise NotImplementedError


@instruction(
    "{r}.0 = inttoptr i64 {0} to ptr\ncall void @llvm.memset.p0.i64(ptr {r}.0, i8 0, i64 {1}, i1 0)"
)
def clear(address: int, size: int) -> None:
    raise NotImplementedError


@instruction("{r}.0 = inttoptr i64 {0} to ptr\ncall void {r}.0(i64 {1})")
def call(function: int, argument: int) -> None:
    raise NotImplementedError


@instruction("{r}.0 = inttoptr i64 {0} to ptr\n{r} = atomicrmw add ptr {r}.0, i64 {1} seq_cst")
def fetch_add(address: int, amount: int) -> int:
    raise NotImplementedError


@instruction("{r} = call i64 @llvm.ctpop.i64(i64 {0})")
def count_ones(value: int) -> int:
    raise NotImplementedError


@instruction("{r} = call i64 @llvm.cttz.i64(i64 {0}, i1 0)")
def lowest_one(value: int) -> int:
    raise NotImplementedError


@instruction("{r} = bitcast double {0} to i64")
def bits_of(value: float) -> int:
    raise NotImplementedError


@instruction("{r} = bitcast i64 {0} to double")
def double_of(bits: int) -> float:
    raise NotImplementedError


@instruction("{r}.0 = trunc i64 {0} to i32\n{r} = bitcast i32 {r}.0 to float")
def single_of(bits: int) -> F32:
    raise NotImplementedError


DECLARATIONS = (
    "declare i64 @calloc(i64, i64)\ndeclare i64 @realloc(i64, i64)\ndeclare void @free(i64)"
)
