"""Python kernels against Triton's: from source to cubin, and the cost of a repeated launch.

With no GPU, launches go to a stand-in driver that does nothing, and the peer is a bare launch.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile

import ml_dtypes
from measuring import ROOT, heading, medians, row

import gpu_lower as gl
from gpu_lower import lang as L
from gpu_lower.kernels import gemm

CONFIG, LAUNCHES = gemm.CONFIGS[0], 2000


def maps(device):
    x = device.empty((256, 256), ml_dtypes.bfloat16)
    return [L.tensor_map(x, box) for box in gemm.boxes(CONFIG, 2, 2, (False, False))]


def compile_time():
    os.environ["TRITON_ALWAYS_COMPILE"] = "1"
    import triton_peer

    arguments = *maps(gl.device("emulator")), None, 256, 256, 256

    def ours():
        kernel = L.kernel(gemm.matmul_kernel.function, cache=False)
        launch = kernel[CONFIG.cluster, CONFIG.threads, CONFIG.cluster]
        assert launch.compile(
            *arguments, config=CONFIG, transposed=(False, False), activation=None
        ).cubin

    medians([ours, triton_peer.compile_gemm], 1)
    own, peer = medians([ours, triton_peer.compile_gemm], 7)
    heading("128x256x64 TMA GEMM, source to cubin", "Triton", "Ratio")
    row(f"{own:.2f} s", f"{peer:.2f} s", f"{own / peer:.2f}x")


@L.kernel
def idle(a, b, d, m):
    pass


def bare_launch(device, compiled):
    cu, config = device.driver.cu, device.driver.cu.CUlaunchConfig()
    config.gridDimX = config.gridDimY = config.gridDimZ = 1
    config.blockDimX = config.blockDimY = config.blockDimZ = 1
    pointers, function = (ctypes.c_char_p * 4)(*[bytes(128)] * 4), compiled.handle_on(device)
    return lambda: cu.cuLaunchKernelEx(config, function, ctypes.addressof(pointers), 0)


def launch_time(has_gpu):
    device = gl.device("cuda")
    given = maps(device)
    works = {
        "ours": lambda: idle[1, 128](*given, 256),
        "bare cuLaunchKernelEx": bare_launch(device, idle[1, 128](*given, 256)),
    }
    if has_gpu:
        import torch
        import triton_peer

        x = torch.empty((256, 256), dtype=torch.bfloat16, device="cuda")
        theirs, borrowed = (
            triton_peer.descriptors(x, x, x),
            [each._replace(array=x) for each in given],
        )
        works["ours, on PyTorch's tensors"] = lambda: idle[1, 128](*borrowed, 256)
        works["Triton"] = lambda: triton_peer.idle[1,](*theirs, 256)

    def batch(work):
        return lambda: ([work() for _ in range(LAUNCHES)], device.synchronize())

    heading(f"A launch with three tensor maps on {device.properties.name}", "Microseconds")
    for name, taken in zip(works, medians(list(map(batch, works.values())), 7), strict=True):
        row(name, f"{1e6 * taken / LAUNCHES:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "emulator"), default="emulator")
    has_gpu = parser.parse_args().device == "cuda"
    if os.environ.get("STANDIN_IDLE"):
        launch_time(has_gpu)
        return
    compile_time()
    if has_gpu:
        launch_time(has_gpu)
        return
    sys.path.append(str(ROOT / "tests" / "standin"))
    import standin_driver

    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | standin_driver.environment(folder) | {"STANDIN_IDLE": "1"}
        subprocess.run([sys.executable, __file__], env=variables, check=True)


if __name__ == "__main__":
    main()
