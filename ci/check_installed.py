"""Check an installed gpu-lower: what it ships, its command line and its kernels.

Usage: check_installed.py GEMM.mlir
"""

import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np

import gpu_lower
import gpu_lower.kernels


def check_files() -> None:
    assert Path(gpu_lower.__file__).is_relative_to(sys.prefix), gpu_lower.__file__
    for tool in ("cc", "gcc", "nvcc", "ptxas"):
        assert shutil.which(tool) is None, f"{tool} is on the path"
    files = metadata.files("gpu-lower")
    # ".." leads to the gpu-lower script.
    names = {file.parts[0] for file in files if not file.parts[0].endswith(".dist-info")}
    assert names == {"gpu_lower", ".."}, names
    assert "gpu_lower/py.typed" in map(str, files)


def check_command_line(program: str) -> None:
    subprocess.run(["gpu-lower", "test", "--device=emulator", program], check=True)
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "gemm.cubin")
        subprocess.run(["gpu-lower", "compile", program, "--emit=cubin", "-o", cubin], check=True)
        assert cubin.read_bytes().startswith(b"\x7fELF")


def check_kernels() -> None:
    device = gpu_lower.device("emulator")
    a, b = np.random.default_rng(0).normal(size=(2, 128, 128)).astype(np.float16)
    product = gpu_lower.kernels.matmul(device.to_device(a), device.to_device(b))
    expected = a.astype(np.float64) @ b.astype(np.float64)
    np.testing.assert_allclose(product.to_host(), expected, rtol=2e-3, atol=2e-3)


if __name__ == "__main__":
    check_files()
    check_command_line(sys.argv[1])
    check_kernels()
    print("the files, the command line and gpu_lower.kernels are in order")
