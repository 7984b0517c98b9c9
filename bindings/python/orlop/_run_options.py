"""What may differ from one run to the next."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from orlop import _apply, _native, _options
from orlop._adapter import Adapter
from orlop._apply import Adapters
from orlop._errors import as_runtime_error, invalid
from orlop._model import FilePath


class LoraAdapter:
    """ONNX Runtime's holder of an `Adapter`. A pickle has its path."""

    def __init__(self) -> None:
        self._adapter: Adapter | None = None
        self._path: str | None = None

    def Load(self, path: FilePath) -> None:
        """Reads an adapter in any format that `Adapter` does."""
        with as_runtime_error():
            self._adapter = Adapter(os.fspath(path))
        self._path = os.path.abspath(path)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self._path}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._path = state["path"]
        self._adapter = None if self._path is None else Adapter(self._path)


def _loaded(adapter: LoraAdapter | Adapter) -> Adapter:
    if not isinstance(adapter, LoraAdapter):
        return adapter
    if adapter._adapter is None:
        raise invalid("the LoraAdapter is empty; call its Load first")
    return adapter._adapter


class RunOptions:
    """Stops runs, and gives them adapters. Any number of runs may use it at once.

    The attributes other than `terminate` and `timeout` are ONNX Runtime's hints. A run always
    computes only what its outputs need.
    """

    _timeout: float | None = None  # for pickles that have none

    def __init__(self, *, timeout: float | None = None) -> None:
        self.timeout = timeout
        self.logid = ""
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.only_execute_path_to_fetches = False
        self._terminate = False
        self._adapters: tuple[LoraAdapter | Adapter, ...] = ()
        self._entries: dict[str, str] = {}
        self._under_way: set[_native.RunOptions] = set()

    @property
    def terminate(self) -> bool:
        """While true, runs raise `CancelledError`. Any thread may set it during a run."""
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminate = bool(value)
        if value:
            for handle in tuple(self._under_way):
                _native.run_options_cancel(handle)

    @property
    def timeout(self) -> float | None:
        """The seconds after which each later run raises `CancelledError`; None for no limit."""
        return self._timeout

    @timeout.setter
    def timeout(self, seconds: float | None) -> None:
        if seconds is not None and not seconds > 0:
            raise invalid(f"the timeout is {seconds}, but must be above 0, or None")
        self._timeout = seconds

    def add_active_adapter(self, adapter: LoraAdapter | Adapter) -> None:
        """Later runs get the adapter, besides those added before."""
        if not isinstance(adapter, LoraAdapter | Adapter):
            raise TypeError(f"an adapter is a LoraAdapter or Adapter, not {type(adapter).__name__}")
        self._adapters += (adapter,)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Sets one of ONNX Runtime's entries. All are hints."""
        self._entries = _options.with_entry(self._entries, key, value)

    def get_run_config_entry(self, key: str) -> str:
        """The value that was set for `key`."""
        return _options.entry(self._entries, key)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_under_way": set()}


def checked(options: RunOptions | None) -> RunOptions:
    if options is None:
        return RunOptions()
    if not isinstance(options, RunOptions):
        raise TypeError(f"run_options must be an orlop.RunOptions, not {type(options).__name__}")
    return options


@contextlib.contextmanager
def for_one_run(options: RunOptions, adapters: Adapters | None) -> Iterator[_native.RunOptions]:
    """Each run has a handle of its own, so that `options` may change while it is under way."""
    pairs = _apply.scaled([_loaded(adapter) for adapter in options._adapters])
    if adapters is not None:
        pairs += _apply.scaled(adapters)
    handle = _native.run_options_create(pairs)
    _native.run_options_set_timeout(handle, options.timeout or 0)
    options._under_way.add(handle)
    try:
        if options.terminate:
            _native.run_options_cancel(handle)
        yield handle
    finally:
        options._under_way.discard(handle)
