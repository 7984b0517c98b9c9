"""The part of a trainer that reads, writes and stores what it has learned."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from orlop import _native
from orlop._arrays import Array
from orlop._errors import InvalidArgumentError
from orlop._model import FilePath
from orlop._options import as_names

Flat: TypeAlias = Literal["parameters", "gradients", "statistics"]

_FLAT_CODES = {"parameters": 1, "gradients": 2, "statistics": 3}  # orlop_flat


def _flat_code(which: Flat) -> int:
    if which not in _FLAT_CODES:
        raise InvalidArgumentError(f"{which!r} is not one of {list(_FLAT_CODES)}")
    return _FLAT_CODES[which]


def _as_floats(value: ArrayLike) -> ArrayLike:
    """Python's numbers have no type of their own."""
    return np.asarray(value, np.float32) if isinstance(value, list | tuple | int) else value


class TrainerState:
    """Weights, gradients and statistics are float32, and are copied in both directions."""

    def __init__(self, trainer: _native.Trainer) -> None:
        self._trainer = trainer
        # The extension releases the GIL. Reentrant, because the loop's callbacks use the trainer.
        self._lock = threading.RLock()
        self._parameter_names = _native.trainer_parameter_names(trainer)
        self._statistic_names = _native.trainer_statistic_names(trainer)

    def parameter(self, name: str) -> Array:
        """A trained weight or a running statistic."""
        with self._lock:
            return _native.trainer_parameter(self._trainer, name)

    def parameters(self) -> dict[str, Array]:
        """The trained weights, in the model's order."""
        with self._lock:
            return {name: self.parameter(name) for name in self._parameter_names}

    def statistics(self) -> dict[str, Array]:
        """BatchNorm's running statistics."""
        with self._lock:
            return {name: self.parameter(name) for name in self._statistic_names}

    def gradient(self, name: str) -> Array:
        """One weight's gradient."""
        with self._lock:
            return _native.trainer_gradient(self._trainer, name)

    def gradients(self) -> dict[str, Array]:
        """The gradients as they stand, unclipped: after `step`, that step's; at first, zeros."""
        with self._lock:
            return {name: self.gradient(name) for name in self._parameter_names}

    def set_parameter(self, name: str, value: ArrayLike) -> None:
        """Replaces a trained weight or a running statistic with floats of its shape."""
        with self._lock:
            _native.trainer_set_parameter(self._trainer, name, _as_floats(value))

    def set_parameters(self, values: Mapping[str, ArrayLike]) -> None:
        """Calls `set_parameter` for each in turn."""
        with self._lock:
            for name, value in values.items():
                self.set_parameter(name, value)

    def set_gradient(self, name: str, value: ArrayLike) -> None:
        """Replaces a weight's gradient, for `update`."""
        with self._lock:
            _native.trainer_set_gradient(self._trainer, name, _as_floats(value))

    def set_gradients(self, values: Mapping[str, ArrayLike]) -> None:
        """Calls `set_gradient` for each in turn."""
        with self._lock:
            for name, value in values.items():
                self.set_gradient(name, value)

    def read_flat(self, which: Flat = "parameters") -> Array:
        """All the tensors of one kind as one vector, in the order of their dict."""
        with self._lock:
            return _native.trainer_read_flat(self._trainer, _flat_code(which))

    def write_flat(self, elements: ArrayLike, which: Flat = "parameters") -> None:
        """Replaces what `read_flat` reads."""
        floats = np.require(elements, np.float32, ["C", "A"])
        with self._lock:
            _native.trainer_write_flat(self._trainer, _flat_code(which), floats)

    @overload
    def export(self, path: None = None, outputs: str | Iterable[str] | None = None) -> bytes: ...

    @overload
    def export(self, path: FilePath, outputs: str | Iterable[str] | None = None) -> None: ...

    def export(
        self, path: FilePath | None = None, outputs: str | Iterable[str] | None = None
    ) -> bytes | None:
        """The model with the current weights, for inference: as bytes, or written to `path`.

        `outputs` names any values to give in place of its own; what they do not need is left out.
        """
        with self._lock:
            model = _native.trainer_export(self._trainer, as_names(outputs or ()))
        if path is None:
            return _native.model_to_bytes(model)
        _native.model_save(model, os.fsencode(path))
        return None
