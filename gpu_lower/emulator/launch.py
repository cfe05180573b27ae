"""One launch, from its first cluster to its report."""

from __future__ import annotations

import ctypes
import math
import os
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpu_lower.emulator import memory, reports, system_calls
from gpu_lower.emulator.isa.registers import MULTIPROCESSORS
from gpu_lower.emulator.machine import state
from gpu_lower.emulator.machine.state import Cluster, Launch, Region
from gpu_lower.emulator.memory import MEMORY
from gpu_lower.emulator.modules import LoadedModule
from gpu_lower.emulator.native.language import Bytes, I32s, Words
from gpu_lower.emulator.translator import Translation
from gpu_lower.errors import DeviceError
from gpu_lower.runtime.driver import LaunchConfig

_THREADS_PER_MULTIPROCESSOR, _BLOCKS_PER_MULTIPROCESSOR, _SHARED_PER_MULTIPROCESSOR = (
    2048,
    32,
    228 << 10,
)
_PROGRESS_SECONDS = 2.0
_MAX_ASSERTIONS = 64


class Settings(NamedTuple):
    check: bool
    seed: int | None
    time_limit: float | None


class Conflicts(NamedTuple):
    requests: int
    conflicts: int


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Run:
    def __init__(
        self, module: LoadedModule, kernel: Translation, config: LaunchConfig, parameters: Sequence[bytes], settings: Settings,
        conflicts: dict[reports.Place, Conflicts] | None,
    ) -> None:  # fmt: skip
        self.module, self.kernel, self.settings, self.conflicts = (
            module,
            kernel,
            settings,
            conflicts,
        )
        self._held: list[Any] = []
        self._clusters: list[Cluster] = []
        self._notes: list[str] = []
        self._error: BaseException | None = None
        self._seconds = 0.0
        self._buffers: list[memory.Buffer] = []
        self.is_checked = settings.check or conflicts is not None
        launch = self.record = Launch(self._zeros(Launch.SIZE))
        for level, sizes in (
            ("grid", config.grid),
            ("block", config.block),
            ("cluster", config.cluster),
        ):
            for axis, size in zip("xyz", sizes, strict=True):
                setattr(launch, f"{level}_{axis}", size)
        launch.threads, launch.blocks = math.prod(config.block), math.prod(config.cluster)
        launch.clusters = math.prod(config.grid) // launch.blocks
        launch.code, launch.stack_bytes = kernel.code, kernel.stack_bytes
        launch.may_spin, launch.uses_proxy = kernel.may_spin, kernel.uses_proxy
        launch.seed = 0 if settings.seed is None else 2 * (settings.seed % (1 << 61)) + 1
        layout = kernel.layout
        launch.parameters, launch.parameter_bytes = (
            self._zeros(layout.parameter_bytes),
            layout.parameter_bytes,
        )
        for placed, data in zip(layout.parameters.values(), parameters, strict=True):
            ctypes.memmove(
                launch.parameters + placed.start - state.PARAMETER_START,
                data,
                min(len(data), placed.variable.size),
            )
        launch.constants, launch.constant_bytes = (
            ctypes.addressof(module.constants),
            len(module.constants),
        )
        launch.symbols = Words(ctypes.addressof(module.symbols))
        launch.dynamic_bytes, launch.shared_end = (
            config.shared_bytes,
            layout.dynamic_start + config.shared_bytes,
        )
        launch.shared_start = kernel.shared_start
        if self.is_checked:
            launch.shared_owned = Bytes(self._zeros(launch.shared_end))
            for start, size in (
                (kernel.shared_start, state.SHARED_START - kernel.shared_start),
                *((p.start, p.variable.size) for p in layout.shared.values()),
                (layout.dynamic_start, config.shared_bytes),
            ):
                ctypes.memset(launch.shared_owned.address + start, 1, size)
            launch.published = I32s(self._zeros(4 * launch.clusters * kernel.may_spin))
        if conflicts is not None:
            launch.conflicts = Words(self._zeros(16 * len(kernel.sites)))
        self._service = ctypes.CFUNCTYPE(None, ctypes.c_int64)(self._serve)
        launch.service = ctypes.cast(self._service, ctypes.c_void_p).value or 0
        self.reporter = reports.Reporter(kernel, launch)

    def _zeros(self, size: int) -> int:
        self._held.append(ctypes.create_string_buffer(size + 128))
        return ctypes.addressof(self._held[-1]) + 63 & -64

    def _see_memory(self) -> None:
        launch, (table, buffers) = self.record, MEMORY.table()
        if buffers is self._buffers:
            return
        if self.is_checked:
            earlier = {each: launch.shadows[index] for index, each in enumerate(self._buffers)}
            self._shadows = (ctypes.c_int64 * len(buffers))(
                *(earlier.pop(each, 0) for each in buffers)
            )
            launch.shadows = Words(ctypes.addressof(self._shadows))
            for shadow in earlier.values():
                memory.free(shadow)
        self._table, self._buffers = table, buffers
        launch.regions, launch.region_count = Region(ctypes.addressof(table)), len(buffers)
        for cluster in self._clusters:
            cluster.last_region = launch.regions

    def _serve(self, address: int) -> None:
        try:
            if note := system_calls.serve(
                self.kernel.machine, state.Thread(address), self._see_memory
            ):
                self._notes.append(note)
        except BaseException as error:
            self._error, self.record.stop = error, 1

    def _add_cluster(self) -> Cluster:
        cluster = Cluster(self.kernel.machine.create_cluster(self.record.address))
        if not cluster:
            raise DeviceError(
                f"error: the emulator is out of memory for the kernel '{self.kernel.entry.name}'"
            )
        self._clusters.append(cluster)
        return cluster

    def _resident_limit(self) -> int:
        launch = self.record
        each = min(
            _BLOCKS_PER_MULTIPROCESSOR,
            _THREADS_PER_MULTIPROCESSOR // launch.threads,
            _SHARED_PER_MULTIPROCESSOR // launch.shared_end,
        )
        return max(each, 1) * MULTIPROCESSORS // launch.blocks

    def _in_turn(self, statuses: dict[int, int]) -> None:
        """Clusters that wait for others let more start, up to what an H100 holds at once."""
        launch = self.record
        if not self._clusters:
            self._add_cluster()
        for cluster in self._clusters:
            statuses[cluster.address] = status = self.kernel.machine.run(cluster.address)
            if status not in (state.FINISHED, state.STALLED):
                return
            if (
                cluster is self._clusters[-1]
                and launch.next_cluster < launch.clusters
                and len(self._clusters) < self._resident_limit()
            ):
                self._add_cluster()

    def _in_parallel(self, cluster: Cluster, statuses: dict[int, int]) -> None:
        statuses[cluster.address] = self.kernel.machine.run(cluster.address)
        # Earlier clusters finish, so the first fault wins.
        self.record.next_cluster = self.record.clusters

    def _work(
        self, statuses: dict[int, int], cluster: Cluster | None, done: threading.Event
    ) -> None:
        try:
            self._in_parallel(cluster, statuses) if cluster else self._in_turn(statuses)
        except BaseException as error:
            self._error = error
        finally:
            done.set()

    def _supervise(self, events: list[threading.Event]) -> str:
        """Wait for the workers. Gives the reason, if they had to be stopped."""
        start, limit, reason, shown = (
            time.monotonic() - self._seconds,
            self.settings.time_limit,
            "",
            False,
        )
        for event in events:
            while True:
                try:
                    finished = event.wait(0.1)
                    self._seconds = time.monotonic() - start
                    if finished:
                        break
                    if limit and self._seconds > limit:
                        reason, self.record.stop = reason or "time", 1
                    if self._seconds > _PROGRESS_SECONDS and sys.stderr.isatty():
                        started, shown = min(self.record.next_cluster, self.record.clusters), True
                        print(
                            f"\r{self.kernel.entry.name}: cluster {started} of {self.record.clusters}, {self._seconds:.0f} s",
                            end="",
                            file=sys.stderr,
                            flush=True,
                        )
                except KeyboardInterrupt:
                    reason, self.record.stop = "interrupt", 1
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        return reason or "time" * bool(limit and self._seconds > limit)

    def advance(self) -> bool:
        """Run until the launch ends, or until it only waits for others. Says whether it ended."""
        self._see_memory()
        statuses: dict[int, int] = {}
        workers = (
            min(_cores(), self.record.clusters)
            if self.kernel.is_independent and not self.is_checked
            else 1
        )
        clusters = [self._add_cluster() for _ in range(workers)] if workers > 1 else [None]
        events = [threading.Event() for _ in clusters]
        for cluster, event in zip(clusters, events, strict=True):
            threading.Thread(
                target=self._work, args=(statuses, cluster, event), daemon=True
            ).start()
        reason = self._supervise(events)
        if self._error:
            raise self._error
        if set(statuses.values()) - {state.FINISHED} == {state.STALLED} and not reason:
            return False
        self._report(statuses, reason)
        return True

    def interrupted(self) -> KeyboardInterrupt:
        cluster = next((each for each in self._clusters if each.live), None)
        return (
            KeyboardInterrupt(self.reporter.hang(cluster, "interrupted"))
            if cluster
            else KeyboardInterrupt()
        )

    def _report(self, statuses: dict[int, int], reason: str) -> None:
        if reason == "interrupt":
            raise self.interrupted()
        reporter, counts = self.reporter, self.record.conflicts
        for site in range(len(self.kernel.sites)) if self.conflicts is not None else ():
            if counts[2 * site] and self.conflicts is not None:
                so_far = self.conflicts.get(reporter.place(site), Conflicts(0, 0))
                self.conflicts[reporter.place(site)] = Conflicts(
                    so_far.requests + counts[2 * site], so_far.conflicts + counts[2 * site + 1]
                )
        findings = (
            c.findings.nth(index)
            for c in self._clusters
            for index in range(c.finding_count * self.settings.check)
        )
        texts = reports.folded(map(reporter.sighting, findings))
        unfinished = [
            each
            for each in self._clusters
            if statuses.get(each.address, state.FINISHED) != state.FINISHED
        ]
        for cluster in sorted(
            unfinished,
            key=lambda c: (statuses[c.address] not in (state.FAULTED, state.DEADLOCKED), c.number),
        )[:1]:
            if statuses[cluster.address] == state.FAULTED:
                texts.append(
                    "\n".join(
                        [*self._notes[:_MAX_ASSERTIONS], reporter.sighting(cluster.fault).text]
                    )
                )
            elif statuses[cluster.address] == state.DEADLOCKED:
                texts.append(reporter.hang(cluster, "deadlock"))
            else:
                texts.append(
                    reporter.hang(
                        cluster,
                        f"the time limit of {self.settings.time_limit:g} s ran out, perhaps on a deadlock,",
                    )
                )
        if texts:
            raise DeviceError("\n".join(texts))

    def close(self) -> None:
        while self._clusters:
            self.kernel.machine.destroy_cluster(self._clusters.pop().address)
        for index in range(len(self._buffers) * self.is_checked):
            memory.free(self.record.shadows[index])
        memory.free(self.record.accesses.address)
        del self._service, self.reporter
