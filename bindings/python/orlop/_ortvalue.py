"""ONNX Runtime's wrapper of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from orlop import _values
from orlop._arrays import ELEMENT_TYPES, STRING, Array, code_of
from orlop._errors import UnsupportedError
from orlop._sources import Weight


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise UnsupportedError(f"an OrtValue can only be on the device 'cpu', not {device_type!r}")


class OrtValue:
    """An array under ONNX Runtime's name. It is accepted wherever an array is."""

    def __init__(self, array: ArrayLike) -> None:
        self._array = np.asarray(array)
        self._code = STRING if _values.holds_strings(self._array) else code_of(self._array)

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """Wraps the array, with no copy."""
        _require_cpu(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        """Zeros, of a NumPy type or of ONNX's number for one."""
        _require_cpu(device_type)
        dtype = ELEMENT_TYPES[element_type].dtype if isinstance(element_type, int) else element_type
        return cls(np.zeros(shape, dtype))

    @property
    def _ortvalue(self) -> OrtValue:
        """Scripts for ONNX Runtime's training have to unwrap a value by this name."""
        return self

    def numpy(self) -> Array:
        """The array itself."""
        return self._array

    def shape(self) -> list[int]:
        """The dimensions."""
        return list(self._array.shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return f"tensor({ELEMENT_TYPES[self._code].onnx_name})"

    def element_type(self) -> int:
        """ONNX's number for the type of the elements."""
        return self._code

    def is_tensor(self) -> bool:
        """Always true: sequences and maps are plain lists and dicts."""
        return True

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    @cached_property
    def _weight(self) -> Weight:
        """Made once, so that all options which get this value share its packed forms."""
        return Weight(self._array)


def as_weight(value: OrtValue | ArrayLike) -> Weight:
    return value._weight if isinstance(value, OrtValue) else Weight(value)
