"""A trainer's properties as a mapping."""

from __future__ import annotations

import threading
from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np

from orlop import _native


class Properties(MutableMapping[str, Any]):
    """Numbers, strings and arrays that checkpoints carry. Arrays are copied in both directions."""

    def __init__(self, trainer: _native.Trainer, lock: threading.RLock) -> None:
        self._trainer = trainer
        self._lock = lock

    def __getitem__(self, name: str) -> Any:
        with self._lock:
            value = _native.trainer_property(self._trainer, name)
        if value is None:
            raise KeyError(name)
        return value.copy() if value.ndim else value.item()

    def __setitem__(self, name: str, value: Any) -> None:
        # NumPy gives Python's numbers 64 bits, but would drop the zero bytes that end a string.
        array = np.asarray(value, object if isinstance(value, str) else None)
        with self._lock:
            _native.trainer_set_property(self._trainer, name, array)

    def __delitem__(self, name: str) -> None:
        with self._lock:
            if name not in self:
                raise KeyError(name)
            _native.trainer_set_property(self._trainer, name, None)

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            return iter(_native.trainer_property_names(self._trainer))

    def __len__(self) -> int:
        with self._lock:
            return len(_native.trainer_property_names(self._trainer))

    def __repr__(self) -> str:
        return f"Properties({dict(self)})"
