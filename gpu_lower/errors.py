"""The exceptions that a user's input can cause."""

from __future__ import annotations

from collections.abc import Iterable


class Error(Exception):
    """The base of every error that a program, a file or an argument can cause."""


class UsageError(Error):
    """An option, an argument or a file is wrong, or a needed tool is missing."""


class CompileError(Error):
    """A program cannot be compiled."""


class DeviceError(Error):
    """A device refused a request, or a program failed while it ran."""


class CompileWarning(UserWarning):
    """A program compiles, but is likely to be slow or wrong."""


def did_you_mean(word: str, known: Iterable[str], closeness: float = 0.6) -> str:
    """A clause that suggests the nearest known word, or nothing when none is near."""
    import difflib

    nearest = difflib.get_close_matches(word[:200], list(known), n=1, cutoff=closeness)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
