"""ONNX Runtime's wrapper of a value."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from orlop import _arrays, _foreign, _values
from orlop._arrays import ELEMENT_TYPES, STRING, Array, code_of
from orlop._errors import invalid, unsupported
from orlop._memory_info import OrtMemoryInfo, require_cpu
from orlop._sources import Weight


def dtype_of(element_type: DTypeLike | int) -> np.dtype[Any]:
    """For a NumPy type, or ONNX's number for one."""
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if element_type not in ELEMENT_TYPES:
        raise invalid(f"ONNX has no element type with the number {element_type}")
    return ELEMENT_TYPES[element_type].dtype


def checked_shape(shape: Sequence[int]) -> tuple[int, ...]:
    dims = tuple(np.atleast_1d(shape).tolist())
    if any(size < 0 for size in dims):
        raise invalid(f"the shape {list(dims)} has a negative dimension")
    return dims


def _code_of(array: Array) -> int:
    return STRING if _values.holds_strings(array) else code_of(array)


def _is_beyond_numpy(array: Array) -> bool:
    is_packed = ELEMENT_TYPES[_code_of(array)].packed_bits
    return array.dtype.type.__module__ == "ml_dtypes" and not is_packed


def _type_of(content: Any) -> str:
    """As in `NodeArg.type`. An empty sequence does not show the type of its items."""
    if isinstance(content, list):
        return f"seq({_type_of(content[0]) if content else ''})"
    if isinstance(content, dict):
        keys = "string" if isinstance(next(iter(content), 0), str) else "int64"
        kinds = {str: "string", int: "int64", float: "float"}
        return f"map({keys},tensor({kinds[type(next(iter(content.values()), 0.0))]}))"
    return f"tensor({ELEMENT_TYPES[_code_of(content)].onnx_name})"


class OrtValue(_values.Wrapper):
    """An array under ONNX Runtime's name. It is accepted wherever an array is.

    One that comes from a run may also hold a sequence, a map or nothing.
    """

    def __init__(self, array: ArrayLike) -> None:
        self._content = np.asarray(_foreign.viewed(array))
        _code_of(self._content)  # refuses an array of an unknown type

    @classmethod
    def _of_result(cls, result: object) -> OrtValue:
        value = cls.__new__(cls)
        value._content = result
        return value

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """Wraps the array, with no copy."""
        require_cpu(device_type)
        return cls(numpy_obj)

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> OrtValue:
        """Reads the array's bytes as another type of their width, such as uint16 as bfloat16.

        For a type that is narrower than a byte, the first bytes hold the packed elements, and
        are copied.
        """
        dtype = dtype_of(onnx_element_type)
        if dtype.hasobject or data.dtype.hasobject or dtype.itemsize != data.itemsize:
            raise invalid(f"an array of dtype {data.dtype} cannot be read as {dtype}")
        if ELEMENT_TYPES[onnx_element_type].packed_bits and data.dtype != dtype:
            packed = memoryview(data.tobytes())
            return cls(_arrays.unpack(data.shape, onnx_element_type, packed))
        return cls(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> OrtValue:
        """Zeros, of a NumPy type or of ONNX's number for one."""
        require_cpu(memory_info._kind.name if memory_info else device_type)
        return cls(np.zeros(checked_shape(shape), dtype_of(element_type)))

    @classmethod
    def from_dlpack(cls, data: object, /) -> OrtValue:
        """Shares the memory of an object that has `__dlpack__`, or of such a capsule."""
        return cls(data if isinstance(data, np.ndarray) else _foreign.from_dlpack(data))

    @property
    def _ortvalue(self) -> OrtValue:
        """Scripts for ONNX Runtime's training have to unwrap a value by this name."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"_array": self._content}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._content = state["_array"]

    # ---- Of any value ----

    def has_value(self) -> bool:
        """False for an absent optional, and for a bound output before its run."""
        return self._content is not None

    def is_tensor(self) -> bool:
        """Whether it holds one array."""
        return isinstance(self._content, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        """Whether it holds a list of arrays."""
        items = self._content
        return isinstance(items, list) and all(isinstance(item, np.ndarray) for item in items)

    def is_sparse_tensor(self) -> bool:
        """Always false."""
        return False

    def data_type(self) -> str:
        """Such as "tensor(float)" or "seq(tensor(float))"."""
        if not self.has_value():
            raise invalid("the OrtValue is empty, and so has no type")
        return _type_of(self._content)

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    # ---- Of a tensor ----

    def numpy(self) -> Array:
        """The array itself."""
        if not isinstance(self._content, np.ndarray):
            held = self.data_type() if self.has_value() else "nothing"
            raise invalid(f"the OrtValue holds {held}, and not a tensor")
        return self._content

    def shape(self) -> list[int]:
        """The dimensions."""
        return list(self.numpy().shape)

    def element_type(self) -> int:
        """ONNX's number for the type of the elements."""
        return _code_of(self.numpy())

    def tensor_size_in_bytes(self) -> int:
        """As ONNX stores it, with elements that are narrower than a byte packed."""
        array, element = self.numpy(), ELEMENT_TYPES[self.element_type()]
        return (array.size * element.packed_bits + 7) // 8 if element.packed_bits else array.nbytes

    def data_ptr(self) -> int:
        """The address of the dense, row-major elements. Any other layout is first copied."""
        element = ELEMENT_TYPES[self.element_type()]
        if element.packed_bits or element.dtype.hasobject:
            raise unsupported(f"a {self.data_type()} is not stored as ONNX does, so has no address")
        self._content = np.require(self.numpy(), element.dtype, ["C", "A"])
        return self.numpy().ctypes.data

    def update_inplace(self, data: OrtValue | Array) -> None:
        """Copies in as many elements of the same type. The address stays.

        bfloat16 and the 8-bit floats may also be given by their bits, as unsigned integers.
        """
        if not isinstance(data, OrtValue | np.ndarray):
            raise TypeError(f"the data must be an array or an OrtValue, not {type(data).__name__}")
        source, target = np.asarray(data), self.numpy()
        if source.dtype == f"u{target.itemsize}" and _is_beyond_numpy(target):
            source = source.view(target.dtype)
        if _code_of(source) != _code_of(target) or source.size != target.size:
            raise invalid(
                f"the value has {target.size} elements of {target.dtype}, "
                f"but the data has {source.size} of {source.dtype}"
            )
        self._fill(source.reshape(target.shape))

    def _fill(self, source: Array) -> None:
        if not self.numpy().flags.writeable:
            raise invalid("the value's memory is read-only")
        self.numpy()[...] = source
        vars(self).pop("_weight", None)  # its packed forms are now stale

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **arguments: Any) -> Any:
        return _foreign.to_dlpack(self.numpy(), **arguments)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _foreign.DLPACK_CPU, 0

    @cached_property
    def _weight(self) -> Weight:
        """Made once, so that all options which get this value share its packed forms."""
        return Weight(self.numpy())


def as_weight(value: OrtValue | ArrayLike) -> Weight:
    return value._weight if isinstance(value, OrtValue) else Weight(value)


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: None = None) -> None:
    """`update_inplace` for each pair."""
    if len(src) != len(dst):
        raise invalid(f"there are {len(src)} sources for {len(dst)} destinations")
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)
