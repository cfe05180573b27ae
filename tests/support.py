"""What many tests share."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gpu_lower as gl
from gpu_lower.cli import main

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
CASES = DATA / "cases"
UPSTREAM = ROOT.parent / "shared" / "upstream"
GEMM = ROOT / "integration_tests" / "gemm" / "gemm_f16_128x128.mlir"
INTEGRATION = sorted((ROOT / "integration_tests").rglob("*.mlir"))


def llvm_tool(name, version=22):
    path = f"/usr/lib/llvm-{version}/bin/{name}"
    if not os.path.exists(path):
        pytest.skip(f"mlir-{version}-tools is not installed")
    return path


def mlir_opt(text, *flags, version=22):
    """What the real mlir-opt prints. It must accept the text."""
    done = subprocess.run(
        [llvm_tool("mlir-opt", version), *flags], input=text, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def upstream_files(pattern):
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"{UPSTREAM} is absent"))
    return [pytest.param(path, id=path.stem) for path in sorted(UPSTREAM.glob(pattern))] or [absent]


def command(capfd, *words):
    """The exit status, output and errors of `gpu-lower`."""
    status = main([str(word) for word in words])
    return status, *capfd.readouterr()


def sample(shape, dtype=np.float32, seed=0):
    """Small whole numbers, which every type holds and sums exactly."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


def run(device, text, *arguments, **options):
    """Call @run on copies of the arrays, and give what they then hold."""
    given = [device.to_device(each) if isinstance(each, np.ndarray) else each for each in arguments]
    device.load(gl.compile(text, **options))["run"](*given)
    return [each.to_host() for each in given if isinstance(each, gl.DeviceArray)]


def launch(parameters, body, threads=32, blocks=1, before="", top=""):
    """A program whose @run launches `body`, which can use %tx, %bx, %c0 and %c1."""
    return f"""{top}
func.func @run({parameters}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant {threads} : index
  %blocks = arith.constant {blocks} : index
  {before}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {{
    {body}
    gpu.terminator
  }}
  return
}}
"""
