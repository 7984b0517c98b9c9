"""The part of a trainer that reads, writes and stores what it has learned."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping, MutableMapping
from functools import partial
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from orlop import _native
from orlop._adapter import Adapter
from orlop._arrays import Array
from orlop._errors import InvalidArgumentError
from orlop._model import FilePath
from orlop._options import as_names
from orlop._properties import Properties
from orlop._save import ExternalData, Target, write

Flat: TypeAlias = Literal["parameters", "gradients", "statistics"]

_FLAT_CODES = {"parameters": 1, "gradients": 2, "statistics": 3}  # orlop_flat
_FROZEN, _WEIGHTS_ONLY = 1, 2  # orlop_checkpoint_flag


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

    def reinitialize(self, patterns: str | Iterable[str] = "*", seed: int = 0) -> None:
        """Draws the matching weights and statistics anew, as PyTorch does for their layers."""
        with self._lock:
            for pattern in as_names(patterns):
                _native.trainer_reinitialize(self._trainer, pattern, seed)

    def read_flat(self, which: Flat = "parameters") -> Array:
        """All the tensors of one kind as one vector, in the order of their dict."""
        with self._lock:
            return _native.trainer_read_flat(self._trainer, _flat_code(which))

    def write_flat(self, elements: ArrayLike, which: Flat = "parameters") -> None:
        """Replaces what `read_flat` reads."""
        floats = np.require(elements, np.float32, ["C", "A"])
        with self._lock:
            _native.trainer_write_flat(self._trainer, _flat_code(which), floats)

    def adapter(self) -> Adapter:
        """What a trainer with `lora` has learnt, to save, or to use on a session of the model."""
        with self._lock:
            return Adapter._from_handle(_native.trainer_adapter(self._trainer))

    @overload
    def export(
        self,
        path: None = None,
        outputs: str | Iterable[str] | None = None,
        *,
        external_data: ExternalData | None = None,
    ) -> bytes: ...

    @overload
    def export(
        self,
        path: Target,
        outputs: str | Iterable[str] | None = None,
        *,
        external_data: ExternalData | None = None,
    ) -> None: ...

    def export(
        self,
        path: Target | None = None,
        outputs: str | Iterable[str] | None = None,
        *,
        external_data: ExternalData | None = None,
    ) -> bytes | None:
        """The model with the current weights, for inference, saved as by `orlop.save`.

        `outputs` names any values to give in place of its own; what they do not need is left out.
        """
        saver = partial(_native.trainer_export, self._trainer, as_names(outputs or ()))
        with self._lock:
            return write(saver, path, external_data)

    @property
    def properties(self) -> MutableMapping[str, Any]:
        """Your own ints, floats, strings and arrays, which checkpoints carry."""
        return Properties(self._trainer, self._lock)

    @overload
    def save(self, path: None = None, *, frozen: bool = ..., weights_only: bool = ...) -> bytes: ...

    @overload
    def save(self, path: FilePath, *, frozen: bool = ..., weights_only: bool = ...) -> None: ...

    def save(
        self, path: FilePath | None = None, *, frozen: bool = False, weights_only: bool = False
    ) -> bytes | None:
        """A checkpoint from which training goes on with the same bits: as bytes, or to `path`.

        `frozen` adds the weights that do not train. `weights_only` keeps just the weights,
        statistics and properties.
        """
        flags = (_FROZEN if frozen else 0) | (_WEIGHTS_ONLY if weights_only else 0)
        with self._lock:
            if path is None:
                return _native.trainer_to_bytes(self._trainer, flags)
            _native.trainer_save(self._trainer, flags, os.fsencode(path))
        return None

    def load(
        self, checkpoint: FilePath | bytes | bytearray | memoryview, *, weights_only: bool = False
    ) -> None:
        """Restores all of a checkpoint, or nothing if that fails.

        With `weights_only`, the optimizer may differ, and the file may be plain safetensors.
        """
        flags = _WEIGHTS_ONLY if weights_only else 0
        with self._lock:
            if isinstance(checkpoint, bytes | bytearray | memoryview):
                _native.trainer_from_bytes(self._trainer, flags, bytes(checkpoint))
            else:
                _native.trainer_load(self._trainer, flags, os.fsencode(checkpoint))
