"""What the benchmarks share."""

import runpy
import statistics
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
gemm_text = runpy.run_path(ROOT / "integration_tests" / "gemm" / "generate.py")["kernel"]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(works, repeats):
    """Each work's median time. They take turns, so that all see the same load."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
