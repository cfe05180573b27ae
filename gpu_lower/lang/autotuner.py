"""Choosing among configurations by timing them."""

from __future__ import annotations

import functools
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gpu_lower.artifacts import cache
from gpu_lower.errors import CompileError, UsageError
from gpu_lower.lang.placing import device_of
from gpu_lower.runtime.device import Device
from gpu_lower.runtime.driver import DEFAULT_STREAM
from gpu_lower.runtime.interop import is_array


def median_milliseconds(device: Device, work: Callable[[], object], repeats: int = 10) -> float:
    """By events on the default stream, after one run that is not timed."""
    driver = device.driver
    events = [driver.create_event(timed=True) for _ in range(repeats + 1)]
    try:
        for event in events:
            work()
            driver.record_event(event, DEFAULT_STREAM)
        driver.synchronize()
        return statistics.median(map(driver.elapsed_ms, events, events[1:]))
    finally:
        for event in events:
            driver.destroy_event(event)


def _signature(value: Any) -> object:
    if is_array(value):
        return tuple(value.shape), str(value.dtype), getattr(value, "strides", None)
    return (
        value
        if isinstance(value, int | str | None)
        else getattr(value, "__qualname__", type(value).__name__)
    )


def autotune(
    configurations: Sequence[Mapping[str, Any]], repeats: int = 10
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorates a host function that launches kernels, and takes each configuration as keywords.

    On a GPU the first call for a shape runs it many times, so running it again must do no harm.
    Elsewhere the first configuration is used.
    """
    if not configurations:
        raise UsageError("error: autotune needs at least one configuration")

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        winners: dict[str, int] = {}

        def fastest(device: Device, name: str, run: Callable[..., Any]) -> int:
            key = cache.key(name, function.__code__.co_code, cache.software_fingerprint())
            if stored := cache.read(key):
                return int(stored)
            times, refusal = {}, None
            for index, configuration in enumerate(configurations):
                try:
                    times[index] = median_milliseconds(
                        device, functools.partial(run, **configuration), repeats
                    )
                except CompileError as error:  # Such as too much shared memory for this type.
                    refusal = error
            if refusal and not times:
                raise refusal
            winner = min(times, key=times.__getitem__)
            cache.write(key, str(winner).encode())
            return winner

        @functools.wraps(function)
        def tuned(*arguments: Any, **keywords: Any) -> Any:
            device, winner = device_of([*arguments, *keywords.values()]), 0
            if device.kind == "cuda":
                shapes = [
                    *map(_signature, arguments),
                    *((key, _signature(value)) for key, value in keywords.items()),
                ]
                name = repr(
                    (
                        function.__module__,
                        function.__qualname__,
                        configurations,
                        device.properties,
                        shapes,
                    )
                )
                if name not in winners:
                    winners[name] = fastest(
                        device, name, functools.partial(function, *arguments, **keywords)
                    )
                winner = winners[name]
            return function(*arguments, **{**configurations[winner], **keywords})

        return tuned

    return decorate
