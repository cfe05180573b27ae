"""Noticing that a Python object has changed, during tracing or since."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from types import FrameType, FunctionType, GeneratorType
from typing import Any

import numpy as np

from gpu_lower.lang.carrying import Undefined
from gpu_lower.lang.trace import current, error, is_users

_WATCH_DEPTH, _WATCHED_ITEMS, _WATCHED_BYTES = 4, 256, 1 << 20
_UNWATCHED = ("gpu_lower.", "builtins", "numpy", "numba")  # The modules of their types.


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
    value = read()
    found, work = {}, [(value, _WATCH_DEPTH)]
    for thing, depth in work:
        if depth and id(thing) not in found and (items := _contents(thing)) is not None:
            found[id(thing)] = thing, items
            work += [(each, depth - 1) for each in items[:_WATCHED_ITEMS]]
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
            for each in items[:_WATCHED_ITEMS]:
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
