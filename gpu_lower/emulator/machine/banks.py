"""Bank conflicts. CUDA C++ Programming Guide, "Shared Memory": 32 banks of 4 bytes."""

from __future__ import annotations

from gpu_lower.emulator.machine.state import WARP, Warp

_BANKS = 32


def count_conflicts(warp: Warp, site: int, lanes: int, size: int) -> None:
    """The lanes' addresses are their first arguments. Wide accesses go a part of the warp at a time."""
    counts = warp.threads.cluster.launch.conflicts
    if not counts:
        return
    words = max(size // 4, 1)
    counts[2 * site] += 1
    for start in range(0, WARP, WARP // words):
        worst = 1
        for bank in range(0, _BANKS, words):
            distinct = 0
            for lane in range(start, start + WARP // words):
                word = warp.threads.nth(lane).args[0] >> 2
                is_new = lanes >> lane & 1 and word % _BANKS == bank
                for earlier in range(start, lane if is_new else start):
                    is_new = is_new and not (
                        lanes >> earlier & 1 and warp.threads.nth(earlier).args[0] >> 2 == word
                    )
                distinct += is_new
            worst = max(worst, distinct)
        counts[2 * site + 1] += worst - 1
