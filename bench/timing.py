"""Timing by turns, so that a change in the machine's speed reaches all contenders alike."""

import time
from collections.abc import Callable

ROUNDS = 7
TURN_SECONDS = 0.2
CALLS_AT_LEAST = 2
CALLS_IN_SERIES = 17

Turn = Callable[[], list[float]]


def settle() -> None:
    """Waits until this process's worker threads have stopped spinning, or for two seconds."""
    interval = 0.02
    for _ in range(100):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < 0.1 * interval:
            return


def take_turn(call: Callable[[], object]) -> list[float]:
    """The seconds that each call took, after one that wakes the threads and fills the caches."""
    call()
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while len(times) < CALLS_AT_LEAST or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    settle()
    return times


def take_series(call: Callable[[], object]) -> list[float]:
    """A turn of calls that differ in their work. Its one time is the mean of all but the first.

    Their count is fixed, so that all contenders meet the same shapes in the same round.
    """
    call()
    start = time.perf_counter()
    for _ in range(CALLS_IN_SERIES - 1):
        call()
    mean = (time.perf_counter() - start) / (CALLS_IN_SERIES - 1)
    settle()
    return [mean]


def take_turns(turns: dict[str, Turn]) -> dict[str, list[float]]:
    """All times of each contender. A different one opens each round."""
    names = list(turns)
    times: dict[str, list[float]] = {name: [] for name in names}
    settle()
    for _ in range(ROUNDS):
        for name in names:
            times[name] += turns[name]()
        names = names[1:] + names[:1]
    return times
