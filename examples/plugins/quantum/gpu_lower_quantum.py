"""A tiny dialect of quantum gates, and a pass that cancels adjacent inverses. A qubit is an i64."""

from gpu_lower.plugins import Builder, Op, Plugin, rewrite

plugin = Plugin("quantum")

INVERSES = {"h": "h", "x": "x", "y": "y", "z": "z", "s": "sdg", "sdg": "s", "t": "tdg", "tdg": "t"}
for gate in INVERSES:
    plugin.add_op(f"quantum.{gate}", "qubit: i64 -> result: i64", "$qubit attrs")
plugin.add_op(
    "quantum.cnot",
    "control: i64, target: i64 -> new_control: i64, new_target: i64",
    "$control , $target attrs",
)


def cancel(op: Op, builder: Builder) -> bool:
    dialect, _, gate = op.name.partition(".")
    if dialect != "quantum":
        return False
    before = op.operands[0].made_by(f"quantum.{INVERSES.get(gate, gate)}")
    if not before or before.results != op.operands or any(len(q.users) > 1 for q in op.operands):
        return False
    op.replace(before.operands)
    before.erase()
    return True


@plugin.add_pass("cancel-gates")
def cancel_gates(module: Op, context: object) -> bool:
    return rewrite(module, cancel)
