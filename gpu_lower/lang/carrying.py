"""Python variables that cross a run-time branch or loop."""

from __future__ import annotations

import gc
import itertools
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from types import FrameType, FunctionType, GeneratorType
from typing import Any, NoReturn

import numpy as np

from gpu_lower.ir.core import Value
from gpu_lower.lang.trace import current, error, is_users
from gpu_lower.lang.values import Number, Traced, as_number, default_dtype, describe, is_literal

_WATCH_DEPTH, _WATCHED_BYTES = 4, 1 << 20
_UNWATCHED = ("gpu_lower.", "builtins", "numpy", "numba")  # The modules of their types.


class Undefined:
    """A variable that has no one value here. Any use of it is an error."""

    def __init__(self, description: str) -> None:
        self.description = description

    def _refuse(self, *_: object) -> NoReturn:
        raise error(f"this uses {self.description}")


class Conflict(Undefined):
    """One that has different types on different paths."""


_BINARY = (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
)
for _name in (
    *_BINARY,
    *(f"r{name}" for name in _BINARY),
    *("eq", "ne", "lt", "le", "gt", "ge", "neg", "invert", "abs", "bool", "index", "format"),
    *("getattr", "call", "getitem", "setitem", "iter", "len"),
):
    setattr(Undefined, f"__{_name}__", Undefined._refuse)


def _is_sequence(thing: object) -> bool:
    return isinstance(thing, tuple) or type(thing) is list


def _same_kind(like: Any, items: Sequence[Any]) -> Any:
    return like._make(items) if hasattr(like, "_make") else type(like)(items)


def traced(thing: Any, like: Any = None) -> Any:
    """With each Python number made a run-time one, of the type that `like` has there."""
    if is_literal(thing):
        dtype = (
            like.dtype
            if isinstance(like, Number)
            else default_dtype(
                thing + like if is_literal(like) and type(like) is not type(thing) else thing
            )
        )
        number = as_number(thing, dtype)
        return like.spread(number) if isinstance(like, Number) else number
    if _is_sequence(thing):
        others = like if _is_sequence(like) else ()
        return _same_kind(
            thing,
            [
                traced(*pair)
                for pair in zip(
                    thing, itertools.chain(others, itertools.repeat(None)), strict=False
                )
            ],
        )
    return thing


def leaves(thing: Any) -> list[Value]:
    if isinstance(thing, Traced):
        return thing.leaves()
    return [leaf for each in thing for leaf in leaves(each)] if _is_sequence(thing) else []


def rebuilt(thing: Any, supply: Iterator[Value]) -> Any:
    if isinstance(thing, Traced):
        return thing.rebuilt([next(supply) for _ in thing.leaves()])
    return (
        _same_kind(thing, [rebuilt(each, supply) for each in thing])
        if _is_sequence(thing)
        else thing
    )


def agree(first: Any, second: Any) -> bool:
    """Whether one run-time choice between leaves can stand for both."""
    if isinstance(first, Traced) and isinstance(second, Traced):
        return first.form == second.form
    if _is_sequence(first) and _is_sequence(second):
        return len(first) == len(second) and all(map(agree, first, second))
    return first is second or (
        isinstance(first, str) and isinstance(second, str) and first == second
    )


def disagreement(name: str, first: Any, second: Any, where: tuple[str, str]) -> str:
    return f"{name}, which is {describe(first)} {where[0]} but {describe(second)} {where[1]}"


def _position(iterator: Any) -> list[Any]:
    """What shows that an iterator has advanced."""
    if isinstance(iterator, GeneratorType):
        frame = iterator.gi_frame
        return [frame.f_lasti, *frame.f_locals.values()] if frame else []
    if type(iterator).__module__ == "builtins" and hasattr(iterator, "__length_hint__"):
        return [iterator.__length_hint__()]
    return [repr(iterator).encode(), *gc.get_referents(iterator)]


def _contents(thing: Any) -> list[Any] | None:
    if isinstance(thing, Undefined):
        return None
    if isinstance(thing, tuple | set | MutableSequence):
        return list(thing)
    if isinstance(thing, dict):
        return [*thing.keys(), *thing.values()]
    if isinstance(thing, np.ndarray):
        return [thing.tobytes()] if thing.nbytes <= _WATCHED_BYTES else None
    kind = type(thing)
    if isinstance(thing, Iterator) and kind.__module__ in ("builtins", "itertools"):
        return _position(thing)
    if callable(thing) or kind.__module__.startswith(_UNWATCHED):
        return None
    slots = [each for owner in kind.__mro__ for each in getattr(owner, "__slots__", ())]
    fields = {name: getattr(thing, name, None) for name in slots if not name.startswith("__")}
    return _contents({**getattr(thing, "__dict__", {}), **fields})


def _differ(before: list[Any], after: list[Any]) -> bool:
    return len(after) != len(before) or any(
        a is not b and not (type(a) is type(b) and isinstance(a, bytes | int | float) and a == b)
        for a, b in zip(before, after, strict=True)
    )


def stays_the_same(read: Callable[[], Any]) -> Callable[[], bool]:
    """A test that `read` still gives the same object, with the same things in it."""
    value, found, work = read(), {}, [(read(), _WATCH_DEPTH)]
    for thing, depth in work:
        if depth and id(thing) not in found and (items := _contents(thing)) is not None:
            found[id(thing)] = thing, items
            work += [(each, depth - 1) for each in items[:256]]
    mutable = [pair for pair in found.values() if not isinstance(pair[0], tuple)]
    if not mutable:
        return lambda: read() is value
    return lambda: (
        read() is value
        and not any(_differ(items, _contents(thing) or []) for thing, items in mutable)
    )


def _changed_in_place(name: str, why: str) -> Exception:
    return error(
        f"'{name}' is changed in place {why}, which cannot be traced",
        "assign a new value to a local variable instead, or use unroll()",
    )


def check_frozen() -> None:
    for name, thing, items in current().frozen:
        if _differ(items, thing):
            raise _changed_in_place(name, "after a run-time choice made it one of several lists")


class Watch:
    """Tracing runs a body once, whatever happens at run time, so it must not change Python's objects."""

    def __init__(self, frame: FrameType, assigned: Sequence[str]) -> None:
        self._seen: dict[int, tuple[str, Any, list[Any]]] = {}
        self._cells: list[tuple[str, Any, Any]] = []
        self._globals: list[tuple[dict[str, Any], str, Any]] = []
        self._assigned, self._locals = assigned, dict(frame.f_locals)
        for name, thing in self._locals.items():
            self._add(name, thing, _WATCH_DEPTH)
        self._add_globals(frame.f_globals, frame.f_code.co_names, _WATCH_DEPTH)

    def _add_globals(self, scope: dict[str, Any], names: Sequence[str], depth: int) -> None:
        for name in scope.keys() & set(names):
            self._globals.append((scope, name, scope[name]))
            self._add(name, scope[name], depth - 1)

    def _add(self, name: str, thing: Any, depth: int) -> None:
        if depth <= 0 or id(thing) in self._seen:
            return
        if type(thing) is FunctionType and is_users(thing.__code__.co_filename):
            for free, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
                if free not in self._assigned and "empty" not in repr(cell)[-8:]:
                    self._cells.append((free, cell, cell.cell_contents))
                    self._add(free, cell.cell_contents, depth - 1)
            self._add_globals(thing.__globals__, thing.__code__.co_names, depth)
        elif (items := _contents(thing)) is not None:
            self._seen[id(thing)] = name, thing, items
            for each in items[:256]:
                self._add(name, each, depth - 1)

    def check(self) -> None:
        changed = [name for name, cell, value in self._cells if cell.cell_contents is not value]
        changed += [name for scope, name, value in self._globals if scope.get(name) is not value]
        for name, thing, before in self._seen.values():
            changed += [name] * _differ(before, _contents(thing) or [])
        if changed:
            raise _changed_in_place(changed[0], "under a run-time branch or loop")

    def freeze(self, values: Sequence[Any]) -> None:
        """A carried list is a copy. Where the original has another name, neither may change again."""
        for name, new in zip(self._assigned, values, strict=True):
            old = self._locals.get(name)
            if type(old) is list and new is not old:
                if sum(each is old for each in self._locals.values()) > 1:
                    current().frozen += [(name, x, list(x)) for x in (old, new) if type(x) is list]
