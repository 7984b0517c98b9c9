"""A checkpoint in memory: its parameters and its properties."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from orlop import _native
from orlop._arrays import Array
from orlop._errors import invalid
from orlop._model import FilePath
from orlop.training._state import WEIGHTS_ONLY, SharedState

Property: TypeAlias = int | float | str


class Parameter:
    """One of `CheckpointState.parameters`. Arrays are copied in both directions."""

    def __init__(self, state: SharedState, name: str) -> None:
        self._state = state
        self._name = name

    @property
    def name(self) -> str:
        """The name of its input in the graphs."""
        return self._name

    @property
    def data(self) -> Array:
        """Its elements as they are now. Assign an array of the same type and shape to set them."""
        with self._state.turn():
            return _native.state_parameter(self._state.handle, self._name)

    @data.setter
    def data(self, value: ArrayLike) -> None:
        with self._state.turn():
            _native.state_set_parameter(self._state.handle, self._name, value)

    @property
    def grad(self) -> Array | None:
        """From the module that was made or trained last; None without one, or if it is frozen."""
        with self._state.turn():
            if self._state.gradient_holder is None or not self.requires_grad:
                return None
            return _native.trainer_gradient(self._state.gradient_holder, self._name)

    @property
    def requires_grad(self) -> bool:
        """Whether it trains."""
        return self._state.trains[self._name]

    def __repr__(self) -> str:
        return f"Parameter(name={self.name}, requires_grad={self.requires_grad})"


class Parameters:
    """The parameters by name. Iterating gives pairs of a name and a `Parameter`, sorted."""

    def __init__(self, state: SharedState) -> None:
        self._state = state

    def __getitem__(self, name: str) -> Parameter:
        if name not in self:
            raise KeyError(name)
        with self._state.turn():
            if _native.state_is_nominal(self._state.handle):
                raise invalid(
                    f"the checkpoint is nominal, so {name!r} has no elements yet; first call a "
                    "module's copy_buffer_to_parameters with trainable_only=False"
                )
        return Parameter(self._state, name)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self[name].data = value

    def __contains__(self, name: object) -> bool:
        return name in self._state.trains

    def __iter__(self) -> Iterator[tuple[str, Parameter]]:
        return ((name, self[name]) for name in self._state.trains)

    def __len__(self) -> int:
        return len(self._state.trains)

    def __repr__(self) -> str:
        return f"Parameters({list(self._state.trains)})"


def _as_stored(value: Property) -> Array:
    if isinstance(value, str):
        return np.asarray(value, object)
    if isinstance(value, numbers.Integral):
        return np.asarray(int(value), np.int64)
    if hasattr(value, "__float__"):  # such as a loss, which is an array of rank 0
        return np.asarray(float(value), np.float32)
    raise TypeError(f"a property is an int, a float or a str, not {type(value).__name__}")


class Properties:
    """Your own values by name; floats are kept as float32. Iterating gives sorted pairs."""

    def __init__(self, state: SharedState) -> None:
        self._state = state

    def _all(self) -> dict[str, Property]:
        with self._state.turn():
            stored = _native.state_properties(self._state.handle)
            return dict(sorted((name, value.item()) for name, value in stored))

    def __getitem__(self, name: str) -> Property:
        return self._all()[name]

    def __setitem__(self, name: str, value: Property) -> None:
        with self._state.turn():
            _native.state_set_property(self._state.handle, name, _as_stored(value))

    def __contains__(self, name: object) -> bool:
        return name in self._all()

    def __iter__(self) -> Iterator[tuple[str, Property]]:
        return iter(self._all().items())

    def __len__(self) -> int:
        return len(self._all())

    def __repr__(self) -> str:
        return f"Properties({self._all()})"


class CheckpointState:
    """What training changes. Calls to it and to its modules and optimizers take turns."""

    def __init__(self, state: SharedState) -> None:
        if not isinstance(state, SharedState):
            raise TypeError("a CheckpointState comes from CheckpointState.load_checkpoint")
        self._state = state

    @classmethod
    def load_checkpoint(
        cls, checkpoint_uri: FilePath | bytes | bytearray | memoryview
    ) -> CheckpointState:
        """Reads a checkpoint, complete or nominal, from a path or from its bytes."""
        return cls(SharedState.load(checkpoint_uri))

    @overload
    @classmethod
    def save_checkpoint(
        cls,
        state: CheckpointState,
        checkpoint_uri: None = None,
        include_optimizer_state: bool = False,
    ) -> bytes: ...

    @overload
    @classmethod
    def save_checkpoint(
        cls, state: CheckpointState, checkpoint_uri: FilePath, include_optimizer_state: bool = False
    ) -> None: ...

    @classmethod
    def save_checkpoint(
        cls,
        state: CheckpointState,
        checkpoint_uri: FilePath | None = None,
        include_optimizer_state: bool = False,
    ) -> bytes | None:
        """Writes `state` in ONNX Runtime's format. With no path, returns the bytes."""
        return state._state.save(checkpoint_uri, 0 if include_optimizer_state else WEIGHTS_ONLY)

    @property
    def parameters(self) -> Parameters:
        """The trainable and the frozen ones."""
        return Parameters(self._state)

    @property
    def properties(self) -> Properties:
        """Ints, floats and strings that are saved with it."""
        return Properties(self._state)
