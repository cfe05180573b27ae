"""Reading PTX text into a syntax tree."""

from gpu_lower.emulator.ptx.parser import parse
from gpu_lower.emulator.ptx.syntax import Module, PtxError

__all__ = ["Module", "PtxError", "parse"]
