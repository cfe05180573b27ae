"""Streams. Work runs when it is queued; only a kernel that spins, and what follows it, stays pending."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable
from typing import Protocol

from gpu_lower.errors import DeviceError
from gpu_lower.runtime.driver import DEFAULT_STREAM


class Work(Protocol):
    def advance(self) -> bool: ...
    def interrupted(self) -> KeyboardInterrupt: ...
    def close(self) -> None: ...


class Task:
    def __init__(self, work: Work | Callable[[], object], after: list[Task]) -> None:
        self.work: Work | Callable[[], object] | None = work
        self.after = after

    def finish(self) -> None:
        if self.work is not None and not callable(self.work):
            self.work.close()
        self.work, self.after = None, []


class Streams:
    def __init__(self) -> None:
        self.queues: dict[int, deque[Task]] = {DEFAULT_STREAM: deque()}
        self.fault: DeviceError | None = None
        self._numbers = itertools.count(16)

    def create(self) -> int:
        self.queues[number := next(self._numbers)] = deque()
        return number

    def queue(self, stream: int) -> deque[Task]:
        stream = DEFAULT_STREAM if stream in (1, 2) else stream  # CUDA's names for default streams.
        if stream not in self.queues:
            raise DeviceError(f"error: the stream {stream:#x} does not exist, or was destroyed")
        return self.queues[stream]

    @property
    def is_idle(self) -> bool:
        return not any(list(self.queues.values()))

    def enqueue(
        self, stream: int, work: Work | Callable[[], object], after: Task | None = None
    ) -> Task:
        """The default stream takes turns with every other."""
        queue, default = self.queue(stream), self.queues[DEFAULT_STREAM]
        others = list(self.queues.values()) if queue is default else [default]
        task = Task(work, [each[-1] for each in others if each] + ([after] if after else []))
        queue.append(task)
        return task

    def advance(self) -> None:
        task = None
        try:
            progressed = True
            while progressed:
                progressed = False
                for queue in list(self.queues.values()):
                    while queue and all(each.work is None for each in queue[0].after):
                        task = queue[0]
                        if callable(task.work):
                            task.work()
                        elif task.work and not task.work.advance():
                            break
                        queue.popleft().finish()
                        progressed = True
        except DeviceError as error:
            self.fault = self.fault or error
            self._abandon()
        except BaseException as error:
            stop = (
                task.work.interrupted()
                if isinstance(error, KeyboardInterrupt)
                and not error.args
                and task
                and task.work
                and not callable(task.work)
                else error
            )
            self._abandon()
            raise stop from None

    def _abandon(self) -> None:
        for queue in list(self.queues.values()):
            while queue:
                queue.popleft().finish()

    def wait(self, is_done: Callable[[], object]) -> None:
        """Raises a kernel's fault, once. The device can then go on being used."""
        while not is_done():
            self.advance()
        fault, self.fault = self.fault, None
        if fault:
            raise fault
