"""The emulator against NumPy and Numba's CUDA simulator, and its memory as the grid grows."""

import os
import resource
import tempfile

import numpy as np
from measuring import gemm_text, heading, medians, row, seconds

import gpu_lower as gl
from gpu_lower import lang as L

TILE = 16


@L.kernel
def tiled(a, b, d):
    left, right = L.shared_array((TILE, TILE), L.f32), L.shared_array((TILE, TILE), L.f32)
    x, y = L.thread(0), L.thread(1)
    column, line, total = L.block(0) * TILE + x, L.block(1) * TILE + y, 0.0
    for at in range(0, a.shape[1], TILE):
        left[y, x], right[y, x] = a[line, at + x], b[at + y, column]
        L.sync()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        L.sync()
    d[line, column] = total


def simulator_rate(side=32):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    global cuda  # The simulator swaps this global for each thread's own.
    from numba import cuda

    @cuda.jit
    def peer(a, b, d):
        left = cuda.shared.array((TILE, TILE), np.float32)
        right = cuda.shared.array((TILE, TILE), np.float32)
        x, y, (column, line), total = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(2), 0.0
        for at in range(0, a.shape[1], TILE):
            left[y, x], right[y, x] = a[line, at + x], b[at + y, column]
            cuda.syncthreads()
            for k in range(TILE):
                total += left[y, k] * right[k, x]
            cuda.syncthreads()
        d[line, column] = total

    a, b, d = np.ones((3, side, side), np.float32)
    taken = seconds(lambda: peer[(side // TILE,) * 2, (TILE, TILE)](a, b, d))
    assert (d == side).all()
    return side**3 / taken


def product(device, launch, side, dtype):
    """The seconds of its translation, and a function that runs it."""
    a, b = np.random.default_rng(0).integers(-3, 4, (2, side, side)).astype(dtype)
    arrays = device.to_device(a), device.to_device(b), device.zeros((side, side))

    def work():
        launch(*arrays)
        device.synchronize()

    first = seconds(work)
    assert (arrays[2].to_host() == a.astype(np.float32) @ b.astype(np.float32)).all()
    return first, work


def scalar_launch(a, b, d):
    tiled[(a.shape[0] // TILE, b.shape[1] // TILE), (TILE, TILE)](a, b, d)


def main():
    devices = gl.device("emulator"), gl.device("emulator", check=True)
    compiled, wide = gl.compile(gemm_text("f16", 128, 128)), np.ones((1024, 1024), np.float32)
    heading("Work", "Seconds", "Against the peer", "With `--check`", "First launch's extra seconds")

    (first, plain), (_, checked) = (
        product(d, d.load(compiled)["gemm"], 1024, np.float16) for d in devices
    )
    peer, own, slow = medians([lambda: wide @ wide, plain, checked], 5)
    ratios = f"{own / peer:.1f}x NumPy's time", f"{slow / own:.1f}x slower"
    row("1024³ f16 TMA and wgmma GEMM", f"{own:.3f}", *ratios, f"{first - own:.2f}")

    (first, plain), (_, checked) = (product(d, scalar_launch, 512, np.float32) for d in devices)
    own, slow = medians([plain, checked], 3)
    ratios = (
        f"{512**3 / own / simulator_rate():,.0f}x the simulator's rate",
        f"{slow / own:.1f}x slower",
    )
    row("512³ tiled scalar matmul", f"{own:.3f}", *ratios, f"{first - own:.2f}")


@L.kernel
def in_shared_memory(out):
    own = L.shared_array(8192, L.i32)
    own[L.thread() * 32] = L.block()
    out[0] = own[L.thread() * 32] - L.block()


def growth():
    device = gl.device("emulator")
    heading("Blocks of 256 threads and 32 KiB", "Peak MiB of the process")
    for blocks in (2000, 20_000):
        in_shared_memory[blocks, 256](device.zeros(1, np.int32))
        device.synchronize()
        row(blocks, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GPU_LOWER_CACHE_DIR"]:
        growth()
        main()
