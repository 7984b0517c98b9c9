"""The library's checkpoint state, with the trainers on it and the lock that they all share."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from orlop import _native
from orlop._errors import as_runtime_error
from orlop._model import FilePath

WEIGHTS_ONLY, NOMINAL = 2, 4  # orlop_checkpoint_flag


class SharedState:
    """Releasing a trainer changes the state too, so no other thread may do that unasked."""

    def __init__(self, handle: _native.State) -> None:
        self.handle = handle
        self.trains = dict(sorted(_native.state_parameters(handle)))
        self.gradient_holder: _native.Trainer | None = None
        self._trainers: list[tuple[weakref.ref[object], _native.Trainer]] = []
        self._lock = threading.RLock()

    @classmethod
    def load(cls, source: FilePath | bytes | bytearray | memoryview) -> SharedState:
        with as_runtime_error():
            if isinstance(source, bytes | bytearray | memoryview):
                return cls(_native.state_from_bytes(bytes(source)))
            return cls(_native.state_load(os.fsencode(source)))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Surrounds each use of the state or of one of its trainers."""
        with self._lock, as_runtime_error():
            yield

    def keep(self, trainer: _native.Trainer, owner: object) -> None:
        """Holds a trainer, so that it goes during a later turn or with the state."""
        self._trainers = [entry for entry in self._trainers if entry[0]() is not None]
        self._trainers.append((weakref.ref(owner), trainer))
        self.gradient_holder = trainer

    def save(self, path: FilePath | None, flags: int) -> bytes | None:
        with self.turn():
            if path is None:
                return _native.state_to_bytes(self.handle, flags)
            _native.state_save(self.handle, flags, os.fsencode(path))
        return None
