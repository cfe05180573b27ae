"""Vector clocks, which say what happens before what.

A clock has an entry for each thread; then, if the kernel uses the async proxy, a second one for how much
of each thread's work a proxy fence has covered; and then one for each source of asynchronous work.
"""

from __future__ import annotations

from gpu_lower.emulator.machine.faults import reserve
from gpu_lower.emulator.machine.state import ACQUIRE, RELEASE, WARP, WRITE, Cluster, Thread, Warp
from gpu_lower.emulator.native.language import CHECK, I32s, clear, copy_bytes

ATOMIC_CLOCKS = 61  # Atomics pass their ordering through one of these, chosen by address.


def new_clock(cluster: Cluster) -> I32s:
    return I32s(reserve(cluster, 4 * cluster.clock_stride))


def new_slot(cluster: Cluster) -> int:
    cluster.clock_width += 1
    return cluster.clock_width - 1


def join(cluster: Cluster, target: I32s, source: I32s) -> None:
    for index in range(cluster.clock_width):
        target[index] = max(target[index], source[index])


def forget(cluster: Cluster, clock: I32s) -> None:
    if clock:
        clear(clock.address, 4 * cluster.clock_width)


def release_to(thread: Thread, clock: I32s) -> None:
    join(thread.cluster, clock, thread.clock)
    thread.clock[thread.index] += 1


def acquire_from(thread: Thread, clock: I32s) -> None:
    join(thread.cluster, thread.clock, clock)


def order_lanes(warp: Warp, lanes: int) -> None:
    """What each of these lanes did happens before what all do next."""
    if CHECK:
        cluster = warp.threads.cluster
        common = I32s(cluster.atomic_clocks[ATOMIC_CLOCKS])
        forget(cluster, common)
        for lane in range(WARP):
            if lanes >> lane & 1:
                join(cluster, common, warp.threads.nth(lane).clock)
        for lane in range(WARP):
            if lanes >> lane & 1:
                thread = warp.threads.nth(lane)
                copy_bytes(thread.clock.address, common.address, 4 * cluster.clock_width)
                thread.clock[thread.index] += 1


def fence_proxy(thread: Thread) -> None:
    if CHECK and thread.cluster.launch.uses_proxy:
        count = thread.cluster.thread_count
        copy_bytes(thread.clock.address + 4 * count, thread.clock.address, 4 * count)
        thread.clock[thread.index] += 1


def fence_memory(thread: Thread) -> None:
    thread.has_fenced = 1


def order_atomic(thread: Thread, pointer: int, kind: int) -> None:
    """An atomic access acquires whatever was released; it releases if it or a fence says so.

    Between clusters only the times are kept, which can hide a race but never invents one.
    """
    cluster, bucket = thread.cluster, (pointer >> 2) % ATOMIC_CLOCKS
    launch = cluster.launch
    if kind & ACQUIRE:
        cluster.acquired_time = launch.time
        if cluster.atomic_clocks[bucket]:
            acquire_from(thread, I32s(cluster.atomic_clocks[bucket]))
    if kind & WRITE and (kind & RELEASE or thread.has_fenced):
        if not cluster.atomic_clocks[bucket]:
            cluster.atomic_clocks[bucket] = new_clock(cluster).address
        release_to(thread, I32s(cluster.atomic_clocks[bucket]))
        launch.time += 1
        launch.published[cluster.number] = launch.time
