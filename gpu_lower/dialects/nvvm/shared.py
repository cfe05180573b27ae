"""What the declarations have in common. `needs` gives the first chip and PTX version."""

from __future__ import annotations

from gpu_lower.ir import declaration
from gpu_lower.ir.kinds import BOOL, Enum, Kind


def declare(
    name: str, signature: str, syntax: str, traits: str = "", /, **attributes: Kind
) -> None:
    declaration.declare(f"nvvm.{name}", signature, syntax, f"device {traits}", **attributes)


FALSE = BOOL.otherwise(False)
SCOPE = Enum("nvvm.mem_scope<%>", "cta cluster gpu sys")
IF = "(? , predicate = $predicate^ ?)"
AMPERE, HOPPER, WGMMA = "needs=80,70", "needs=90,80", "warpgroup needs=90,80 only=sm_90a"
