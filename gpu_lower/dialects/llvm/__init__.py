"""LLVM IR as a dialect."""

from gpu_lower.dialects.llvm import instructions, symbols, types

__all__ = ["instructions", "symbols", "types"]
