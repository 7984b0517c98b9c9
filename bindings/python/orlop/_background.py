"""The threads of `InferenceSession.run_async`."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

# Takes the results, the caller's data, and an error's message or "".
Callback: TypeAlias = Callable[[list[Any], Any, str], object]

_FEWEST_THREADS = 2  # so that a callback can wait for another run


def _make_executor() -> None:
    global _executor
    _executor = ThreadPoolExecutor(max(os.cpu_count() or 0, _FEWEST_THREADS), "orlop")


_executor: ThreadPoolExecutor
_make_executor()
os.register_at_fork(after_in_child=_make_executor)  # a child has none of its parent's threads


def _run_and_report(run: Callable[[], list[Any]], callback: Callback, user_data: object) -> None:
    try:
        results, failure = run(), ""
    except Exception as error:
        results, failure = [], str(error) or type(error).__name__
    try:
        callback(results, user_data, failure)
    except Exception:
        logging.getLogger("orlop").exception("the callback of run_async failed")


def start(run: Callable[[], list[Any]], callback: Callback, user_data: object) -> None:
    if not callable(callback):
        raise TypeError(f"the callback must be callable, but is a {type(callback).__name__}")
    _executor.submit(_run_and_report, run, callback, user_data)
