"""Inputs and outputs that are named once for many runs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from orlop import _foreign
from orlop._arrays import ELEMENT_TYPES, code_of
from orlop._errors import as_runtime_error, invalid, unsupported
from orlop._memory_info import require_cpu
from orlop._ortvalue import OrtValue, checked_shape, dtype_of

if TYPE_CHECKING:
    from orlop._run_options import RunOptions
    from orlop._session import InferenceSession


def _value_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> OrtValue:
    dims, address = checked_shape(shape), operator.index(address)
    element = ELEMENT_TYPES[code_of(np.empty(0, dtype_of(element_type)))]
    if element.packed_bits:
        raise unsupported(f"{element.onnx_name} cannot be bound by its address; use an OrtValue")
    if address <= 0 and 0 not in dims:
        raise invalid(f"buffer_ptr is {address}, which is no address")
    return OrtValue(_foreign.array_at(address, dims, element.dtype))


def _checked(value: OrtValue) -> OrtValue:
    if not isinstance(value, OrtValue):
        raise TypeError(f"expected an OrtValue, but got {type(value).__name__}")
    return value


def _check_fit(name: str, place: OrtValue, result: OrtValue) -> None:
    kind = result.data_type() if result.has_value() else "nothing"
    shape = result.shape() if result.is_tensor() else []
    if (kind, shape) != (place.data_type(), place.shape()):
        raise invalid(
            f"the output {name!r} is {kind} {shape}, but is bound to "
            f"{place.data_type()} {place.shape()}"
        )
    if not place.numpy().flags.writeable:
        raise invalid(f"the output {name!r} is bound to read-only memory")


def _copy_of(content: Any) -> Any:
    if isinstance(content, list):
        return [_copy_of(item) for item in content]
    return None if content is None else content.copy()


class IOBinding:
    """The inputs and outputs of `InferenceSession.run_with_iobinding`, for one thread at a time.

    An input is read anew by each run. An output that is bound to memory is filled by one copy
    after the run. Memory that is bound by its address must outlive its use.
    """

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, object] = {}
        self._places: dict[str, OrtValue | None] = {}  # None for an output that the run allocates
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: object) -> None:
        """Feeds whatever `run` takes, to an input or any other value."""
        if name not in self._session._inputs.types:
            with as_runtime_error():
                if name not in [value.name for value in self._session.get_values(name)]:
                    raise invalid(f"the model has no value called {name!r}")
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Feeds the value."""
        self.bind_cpu_input(name, _checked(ortvalue))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Feeds the row-major elements at an address."""
        require_cpu(device_type)
        self.bind_cpu_input(name, _value_at(buffer_ptr, element_type, shape).numpy())

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Asks for a value: at an address, or with none, in new memory on each run.

        With no address, `device_type` may be that of the session's device, such as "cuda". The
        value still comes in the CPU's memory, as its `device_name` says.
        """
        device = self._session._device
        is_sessions_own = device and device.name.startswith(f"{device_type.lower()}:")
        if buffer_ptr is not None or not is_sessions_own:
            require_cpu(device_type)
        if buffer_ptr is None:
            self._places[name] = None
        elif element_type is None or shape is None:
            raise invalid("an output with a buffer_ptr needs an element_type and a shape")
        else:
            self._places[name] = _value_at(buffer_ptr, element_type, shape)
        self._results.pop(name, None)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Asks for a value in the memory of `ortvalue`. One that is no tensor is replaced."""
        self._places[name] = ortvalue if _checked(ortvalue).is_tensor() else None
        self._results.pop(name, None)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound. One that no run has made yet is empty."""
        return [
            place or self._results.get(name) or OrtValue._of_result(None)
            for name, place in self._places.items()
        ]

    def copy_outputs_to_cpu(self) -> list[Any]:
        """Copies of them, in the form that `run` gives."""
        return [_copy_of(value._content) for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Unbinds all inputs."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Unbinds all outputs."""
        self._places.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Values are in the CPU's memory, so there is nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """Likewise."""

    def _run(self, session: InferenceSession, options: RunOptions | None) -> None:
        """A failure leaves all outputs as they were."""
        if session is not self._session:
            raise invalid("the binding belongs to another session")
        if not self._places:
            raise invalid("the binding has no outputs; call bind_output first")
        with as_runtime_error():
            values = session.run_with_ort_values(tuple(self._places), self._inputs, options)
        results = dict(zip(self._places, values, strict=True))
        places = {name: place for name, place in self._places.items() if place}
        for name, place in places.items():
            _check_fit(name, place, results[name])
        for name, place in places.items():
            place._fill(results.pop(name).numpy())
        self._results = results
