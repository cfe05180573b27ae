"""Undefined values and unreachable code."""

from gpu_lower.ir import kinds
from gpu_lower.ir.declaration import declare

declare(
    "ub.poison",
    "-> result: any",
    "attrs (? < $value^ > ?) : type($result)",
    "pure",
    value=kinds.ANY.optional,
)
declare("ub.unreachable", "", "attrs", "terminator")
