"""What a pass is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from gpu_lower.errors import UsageError, did_you_mean
from gpu_lower.ir.core import Op
from gpu_lower.ir.location import Diagnostic, Location

T = TypeVar("T")
Option = bool | int | str

_TRUTH = {"true": True, "1": True, "": True, "false": False, "0": False}


class Context:
    """What the passes of one compile share."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.timings: dict[str, float] = {}
        self.device_llvm: dict[str, str] = {}  # By GPU module.
        self.on_ptx: Callable[[str], object] = lambda ptx: None
        self._analyses: dict[tuple[Callable[[Op], Any], Op], Any] = {}

    def warn(self, loc: Location, message: str, note: str = "") -> None:
        warning = Diagnostic("warning", loc, message, note)
        if warning not in self.diagnostics:
            self.diagnostics.append(warning)

    def analysis(self, compute: Callable[[Op], T], op: Op) -> T:
        """`compute(op)`, remembered until a pass invalidates it."""
        if (compute, op) not in self._analyses:
            self._analyses[compute, op] = compute(op)
        result: T = self._analyses[compute, op]
        return result

    def invalidate(self, analyses: Collection[Callable[[Op], Any]] | None) -> None:
        kept = (key for key in self._analyses if analyses is not None and key[0] not in analyses)
        self._analyses = {key: self._analyses[key] for key in kept}


class Pass(NamedTuple):
    """`run(op, context, **options)` says whether it changed anything.

    Options have dashes in text and underscores as arguments. `anchor` names the ops that it runs on,
    if not the module. `invalidates` lists the analyses that a change spoils; None is all of them.
    """

    name: str
    run: Callable[..., bool | None]
    options: Mapping[str, Option] = {}
    anchor: str = ""
    invalidates: Collection[Callable[[Op], Any]] | None = None


def read_options(
    owner: str, defaults: Mapping[str, Option], given: Mapping[str, object]
) -> dict[str, Option]:
    """Every option's value, with the type of its default."""
    values = dict(defaults)
    for name, value in given.items():
        if name not in defaults:
            hint = did_you_mean(name, defaults) or f"; it has {', '.join(defaults) or 'none'}"
            raise UsageError(f"error: '{owner}' has no option '{name}'{hint}")
        kind, text = type(defaults[name]), str(value)
        try:
            values[name] = _TRUTH[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            wanted = "true or false" if kind is bool else "an integer"
            raise UsageError(
                f"error: the option '{name}' of '{owner}' must be {wanted}, not '{text}'"
            ) from None
    return values
