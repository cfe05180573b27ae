"""The checker's short cut for plain loads of shared memory, which are most of what it sees."""

from __future__ import annotations

from gpu_lower.emulator.machine import memory
from gpu_lower.emulator.machine.shadow import before_barrier
from gpu_lower.emulator.machine.state import RANK_SHIFT, SHARED, WRITE, Thread
from gpu_lower.emulator.native.language import I32s


def _read_word(thread: Thread, site: int, offset: int) -> bool:
    """A word of shared memory, all of which one thread wrote before a barrier.

    Says whether it was that. `shadow.touch` gives the same answer, at a higher cost.
    """
    cluster = thread.cluster
    launch, cell = cluster.launch, I32s(cluster.shadow.address + 2 * offset)
    accesses, index = launch.accesses, cell[0]
    if not index:
        return False
    access = accesses.nth(index)
    if (
        access.next
        or access.bits & 0xFFFF != 15 | WRITE << 8
        or access.cluster != cluster.number
        or not before_barrier(thread, access)
    ):
        return False
    agent, now, first = thread.index - thread.lane, thread.clock[thread.index], cell[1]
    index = first
    # The write keeps the highest warp that has read it here, and a higher one has no entry to find.
    if agent + 1 > access.bits >> 16:
        access.bits, index = access.bits & 0xFFFF | agent + 1 << 16, 0
    while index:
        access = accesses.nth(index)
        if access.agent == agent:
            is_current = access.clock == now and access.time == launch.time
            if not is_current or access.bits != 15 or access.site != site:
                return False
            access.lanes |= 1 << thread.lane
            return True
        index = access.next
    index = launch.free_access
    if index:
        access = accesses.nth(index)
        launch.free_access, access.next, cell[1] = access.next, first, index
        access.agent, access.lanes, access.clock, access.site = agent, 1 << thread.lane, now, site
        access.bits, access.cluster, access.time = 15, cluster.number, launch.time
    return index != 0


def load_shared(thread: Thread, site: int, address: int, size: int) -> int:
    """A plain load of whole words, with the checker on. What has been written is in bounds."""
    cluster = thread.cluster
    launch, offset = cluster.launch, address - (thread.block.rank << RANK_SHIFT)
    if 0 <= offset <= launch.shared_end - size and not offset & size - 1:
        offset += thread.block.rank * cluster.shared_stride
        done = 0
        while done < size and _read_word(thread, site, offset + done):
            done += 4
        if done == size:
            return cluster.shared + offset
    return memory.access(thread, site, SHARED, address, size, 0, 0)
