"""Places in the user's source, and the diagnostics that point at them."""

from __future__ import annotations

import os
from typing import NamedTuple

from gpu_lower.errors import CompileError, Error
from gpu_lower.files import read_text

_EXCERPT_WIDTH = 160


class Source:
    """Text that diagnostics can quote."""

    __slots__ = ("name", "text")

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text


class Location(NamedTuple):
    file: str = ""
    line: int = 0
    column: int = 0
    source: Source | None = None
    name: str = ""  # Of a name location, such as the function that holds the line.
    caller: Location | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.file else "<unknown>"

    def excerpt(self) -> list[str]:
        """The line with a caret under it, or nothing when the text is not at hand."""
        try:
            if self.source:
                text = self.source.text
            else:
                text = read_text(self.file) if os.path.isfile(self.file) else ""
        except (Error, ValueError):
            return []
        lines = text.split("\n", min(self.line, len(text)))
        if not text or not 0 < self.line <= len(lines):
            return []
        line = lines[self.line - 1].replace("\t", " ")
        column = min(max(self.column - 1, 0), len(line))
        start = min(column, max(len(line) - len(line.lstrip()), column - _EXCERPT_WIDTH // 2))
        shown = "".join(c if c.isprintable() else "?" for c in line[start : start + _EXCERPT_WIDTH])
        return [f"  {shown}", f"  {' ' * (column - start)}^"]


UNKNOWN = Location()


class Diagnostic(NamedTuple):
    severity: str
    loc: Location
    message: str
    note: str = ""

    def __str__(self) -> str:
        message = self.message if len(self.message) < 1000 else self.message[:1000] + "..."
        lines = [f"{self.loc}: " * bool(self.loc.file) + f"{self.severity}: {message}"]
        lines += self.loc.excerpt()
        caller = self.loc.caller
        while caller:
            lines.append(f"  note: called from {caller}")
            caller = caller.caller
        return "\n".join(lines + [f"  note: {self.note}"] * bool(self.note))


class LocatedError(CompileError):
    """An error at a place in the user's program."""

    def __init__(self, loc: Location, message: str, note: str = "") -> None:
        self.diagnostic = Diagnostic("error", loc, message, note)
        super().__init__(str(self.diagnostic))

    def __reduce__(self) -> tuple[type[CompileError], tuple[str]]:
        return CompileError, (str(self),)


class Invalid(CompileError):
    """A fault found by code that has no location. Whoever holds the op adds it."""

    def __init__(self, message: str, note: str = "") -> None:
        super().__init__(message)
        self.message, self.note = message, note
