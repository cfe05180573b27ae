"""Makes every kernel print where its TMA loads start."""

import contextlib

from gpu_lower.plugins import Builder, Op, Plugin, when

plugin = Plugin("tma-trace")


@plugin.add_pass("trace-tma-loads", after="convert-nvgpu-to-nvvm")
def trace(module: Op, context: object) -> bool:
    loads = [op for op in module.walk() if op.name.endswith("bulk.tensor.shared.cluster.global")]
    for load in loads:
        b, places = Builder().move_before(load), ", ".join(["%d"] * len(load.coordinates))
        with when(b, load.predicate) if load.predicate else contextlib.nullcontext():
            text = f"line {load.loc.line}: TMA load at {places}\n"
            b.op("gpu.printf", load.coordinates, format=text)
    return bool(loads)
