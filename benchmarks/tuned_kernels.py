"""The tuned kernels against their peers, side by side: checks the results, and prints the ratios.

On the emulator it rehearses at toy sizes, against NumPy, and its times mean nothing.
"""

import argparse
import functools
import math
import os
import statistics
import sys
import time

import ml_dtypes
import numpy as np

import gpu_lower as gl
from gpu_lower import kernels
from gpu_lower.kernels import gemm

TOLERANCE = 6e-3  # Of the error's norm over the result's. Rounding to bf16 alone gives 1.7e-3.


class OnGpu:
    """PyTorch's tensors, CUDA's events, and the peers that users would otherwise call."""

    scale = 1

    def __init__(self):
        import torch

        self.torch, self.functional = torch, torch.nn.functional
        torch.manual_seed(0)
        self.flush = torch.empty(128 << 20, dtype=torch.uint8, device="cuda")

    def normal(self, *shape):
        return self.torch.randn(shape, device="cuda", dtype=self.torch.bfloat16)

    def wide(self, x):
        return self.torch.from_dlpack(x).double()

    def product_peers(self, a, b):
        import triton_peer

        return {"cuBLAS": lambda: a @ b, "Triton": lambda: triton_peer.matmul(a, b.contiguous())}

    def attention_peers(self, q, k, v, causal):
        choice = self.torch.nn.attention

        def with_back_end(name):
            with choice.sdpa_kernel(getattr(choice.SDPBackend, name)):
                return self.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

        names = {"cuDNN": "CUDNN_ATTENTION", "flash": "FLASH_ATTENTION"}
        return {
            f"SDPA {key}": functools.partial(with_back_end, name) for key, name in names.items()
        }

    def relu(self, x):
        return x.relu()

    def copy(self, x):
        return x.clone()

    def softmax(self, x, causal=False):
        if causal:
            x = x + self.torch.full_like(x, -math.inf).triu(1)
        return x.softmax(-1)

    def seconds(self, works, repeats=25):
        """Takes turns, so that all see the same clocks. Each starts with a cold L2 cache."""
        cuda = self.torch.cuda
        timed = [[[cuda.Event(True) for _ in "ab"] for _ in works] for _ in range(repeats)]
        for events in timed:
            for work, (start, end) in zip(works, events, strict=True):
                self.flush.zero_()
                cuda._sleep(2_000_000)  # The host queues the work meanwhile.
                start.record()
                work()
                end.record()
        cuda.synchronize()
        return [
            statistics.median(start.elapsed_time(end) for start, end in each) / 1000
            for each in zip(*timed, strict=True)
        ]


class OnEmulator:
    scale = 32
    copy = staticmethod(np.copy)

    def normal(self, *shape):
        return np.random.default_rng(shape).normal(size=shape).astype(ml_dtypes.bfloat16)

    def wide(self, x):
        return np.asarray(x).astype(np.float64)

    def product_peers(self, a, b):
        return {"NumPy": lambda: a @ b}

    def attention_peers(self, q, k, v, causal):
        return {"NumPy": lambda: attention(self, q, k, v, causal)}

    def relu(self, x):
        return np.maximum(x, 0)

    def softmax(self, x, causal=False):
        weights = np.exp(x - x.max(-1, keepdims=True))
        weights = np.tril(weights) if causal else weights
        return weights / weights.sum(-1, keepdims=True)

    def seconds(self, works):
        starts = [(time.perf_counter(), work(), time.perf_counter()) for work in works]
        return [end - start for start, _, end in starts]


def attention(bench, q, k, v, causal):
    """Of the last head alone."""
    q, k, v = (bench.wide(each[-1, -1]) for each in (q, k, v))
    return bench.softmax(q @ k.T / math.sqrt(q.shape[-1]), causal) @ v


def race(bench, name, ours, peers, expected, amount, unit, part=()):
    """Prints a row. `amount` is the operations or bytes of one call."""
    error = math.sqrt(((bench.wide(ours())[part] - expected) ** 2).sum() / (expected**2).sum())
    if not error < TOLERANCE:
        sys.exit(f"{name} is wrong: its relative error is {error:.2g}")
    for peer in peers.values():
        peer()
    own, *others = bench.seconds([ours, *peers.values()])
    ratios = ", ".join(
        f"{seconds / own:.3f}x {peer} ({amount / seconds / 1e12:.3g})"
        for peer, seconds in zip(peers, others, strict=True)
    )
    print(f"| {name} | {amount / own / 1e12:.3g} {unit} | {ratios} | {error:.1e} |", flush=True)


def products(bench, sweeps):
    for side in (2048, 4096, 8192) if bench.scale == 1 else (4096 // bench.scale,):
        a, b, bias = bench.normal(side, side), bench.normal(side, side), bench.normal(side)
        exact, amount = bench.wide(a) @ bench.wide(b), 2 * side**3
        peers = bench.product_peers(a, b)
        for config in (None, *gemm.CONFIGS * sweeps):
            ours = functools.partial(kernels.matmul, a, b, config=config)
            name = f"matmul, {side}³" + (f", {tuple(config)}" if config else "")
            race(bench, name, ours, peers, exact, amount, "TFLOP/s")
        race(
            bench,
            f"matmul with bias and relu, {side}³",
            functools.partial(kernels.matmul, a, b, bias, "relu"),
            {"separate calls": lambda a=a, b=b, bias=bias: bench.relu(a @ b + bias)},
            bench.relu(exact + bench.wide(bias)),
            amount,
            "TFLOP/s",
        )


def attentions(bench):
    heads, tokens = max(16 // bench.scale, 1), 8192 // bench.scale
    for size, causal in ((128, False), (128, True), (64, False)):
        q, k, v = bench.normal(3, 2, heads, tokens, size)
        race(
            bench,
            f"attention, 2x{heads}x{tokens}x{size}" + ", causal" * causal,
            functools.partial(kernels.attention, q, k, v, causal),
            bench.attention_peers(q, k, v, causal),
            attention(bench, q, k, v, causal),
            8 * heads * tokens**2 * size // (1 + causal),
            "TFLOP/s",
            (-1, -1),
        )


def copies(bench):
    rows, columns = 32768 // bench.scale, 8192 // bench.scale
    x = bench.normal(rows, columns)
    for kernel, exact in ((kernels.softmax, bench.softmax), (kernels.transpose, lambda x: x.T)):
        name, ours = f"{kernel.__name__}, {rows}x{columns}", functools.partial(kernel, x)
        peers = {"a copy": lambda: bench.copy(x)}
        race(bench, name, ours, peers, exact(bench.wide(x)), 4 * rows * columns, "TB/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "emulator"), default="cuda")
    parser.add_argument("--sweep", action="store_true", help="also time each of matmul's tilings")
    options = parser.parse_args()
    os.environ["GPU_LOWER_DEVICE"] = options.device
    print(f"bf16 on {gl.device(options.device)}\n")
    print("| Kernel | Rate | Speed over each peer's (its rate) | Error |\n" + "| --- " * 4 + "|")
    bench = OnGpu() if options.device == "cuda" else OnEmulator()
    products(bench, options.sweep)
    attentions(bench)
    copies(bench)


if __name__ == "__main__":
    main()
