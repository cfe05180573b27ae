#!/usr/bin/env python3
"""Run witness PTX on a gpu_lower device and compare with each recipe's expected result."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

import gpu_lower

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "i8": np.int8,
    "i32": np.int32,
    "i64": np.int64,
}


def argument(param: dict[str, Any], device: Any, arrays: dict[str, Any]) -> Any:
    if "buffer" in param:
        return arrays[param["buffer"]]
    if "scalar" in param:
        return DTYPES[param["scalar"]](param["value"])
    if "tensor_map" in param:
        fields = dict(param["tensor_map"])
        return device.encode_tensor_map(arrays[fields.pop("buffer")], **fields)
    return None


def run(path: Path, device: Any) -> None:
    """Raise unless the recipe at `path` gives its expected buffers."""
    recipe = json.loads(path.read_text())
    rng = np.random.default_rng(0)
    before = {
        name: eval(spec["init"], {"np": np, "rng": rng, "shape": tuple(spec["shape"])}).astype(
            DTYPES[spec["dtype"]]
        )
        for name, spec in recipe["buffers"].items()
    }
    arrays = {name: device.to_device(value) for name, value in before.items()}
    kernel = device.load_ptx(path.with_suffix(".ptx").read_text())[recipe["entry"]]
    kernel.launch(
        [argument(param, device, arrays) for param in recipe["params"]],
        grid=tuple(recipe["grid"]),
        block=tuple(recipe["block"]),
        cluster=tuple(recipe["cluster"]),
        shared_bytes=recipe["dynamic_shared_bytes"],
    )
    device.synchronize()
    scope = {"np": np} | {name: value.astype(np.float64) for name, value in before.items()}
    for name, want in recipe["expected"].items():
        got = arrays[name].to_host().astype(np.float64)
        expected = eval(want["expr"], scope)
        np.testing.assert_allclose(got, expected, want["rtol"], want["atol"], equal_nan=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all")
    parser.add_argument("--data", type=Path, default=Path(__file__).with_name("data"))
    parser.add_argument("--device", default="emulator")
    parser.add_argument("--check", action="store_true", help="with the emulator's checker on")
    args = parser.parse_args()
    paths = [args.data / f"{name}.json" for name in args.names] or sorted(args.data.glob("*.json"))
    failed = 0
    for path in paths:
        try:
            run(path, gpu_lower.device(args.device, check=args.check))
        except (AssertionError, gpu_lower.Error) as error:
            failed += 1
            print(f"{path.stem}: {str(error).strip()}")
    print(f"{len(paths) - failed} passed, {failed} failed")
    return 1 if failed or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
