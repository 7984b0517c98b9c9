"""Taking an `onnx.ModelProto` apart, since protobuf cannot serialize more than 2 GB.

Its large tensors become data files in memory, one each, and only the rest is serialized. Names play
no part in that, so tensors without one, or with equal ones, need no care.
"""

from __future__ import annotations

import math
import uuid
from collections.abc import Collection
from typing import Any, Final

import numpy as np

from orlop._arrays import ELEMENT_TYPES, STRING, Array

_FEWEST_ELEMENTS: Final = 256  # a smaller tensor stays in the model
_EXTERNAL: Final = 1  # TensorProto.EXTERNAL

# For each message, the fields that lead to tensors that the library can read from a data file.
_WAYS: Final = {
    "ModelProto": ("graph", "functions"),
    "GraphProto": ("initializer", "node"),
    "FunctionProto": ("node",),
    "NodeProto": ("attribute",),
    "AttributeProto": ("t", "g"),
}

# The fields that hold numbers one by one, and the types of their items.
_LISTS: Final = {
    "float_data": np.float32,
    "double_data": np.float64,
    "int32_data": np.int32,
    "int64_data": np.int64,
    "uint64_data": np.uint64,
}
_STORAGE: Final = {*_LISTS, "raw_data", "external_data", "data_location"}


def _is_movable(tensor: Any) -> bool:
    """Looks at no element, since protobuf copies `raw_data` each time that it is read."""
    element = ELEMENT_TYPES.get(tensor.data_type)
    return (
        math.prod(tensor.dims) >= _FEWEST_ELEMENTS
        and tensor.data_location != _EXTERNAL
        and tensor.data_type != STRING
        and element is not None
        and (element.packed_bits != 6 or tensor.HasField("raw_data"))
    )


def _has_movable(message: Any) -> bool:
    kind = message.DESCRIPTOR.name
    if kind == "TensorProto":
        return _is_movable(message)
    return any(_has_movable(part) for name in _WAYS[kind] for part in _parts(message, name))


def _is_message(value: Any) -> bool:
    return hasattr(value, "ListFields")


def _is_set(message: Any, name: str) -> bool:
    if message.DESCRIPTOR.fields_by_name[name].has_presence:
        return bool(message.HasField(name))
    return len(getattr(message, name)) > 0


def _parts(message: Any, name: str) -> Any:
    value = getattr(message, name)
    if not _is_message(value):
        return value
    return [value] if message.HasField(name) else []


def _copy_field(target: Any, name: str, value: Any) -> None:
    if isinstance(value, str | bytes | int | float):
        setattr(target, name, value)
    elif _is_message(value):
        getattr(target, name).CopyFrom(value)
    else:
        getattr(target, name).extend(value)


def _list_name(dtype: np.dtype[Any]) -> str:
    if dtype in (np.float32, np.complex64):
        return "float_data"
    if dtype in (np.float64, np.complex128):
        return "double_data"
    if dtype in (np.uint32, np.uint64):
        return "uint64_data"
    return "int64_data" if dtype == np.int64 else "int32_data"


def _listed_elements(tensor: Any) -> Array:
    """The same bytes as `raw_data` would hold."""
    dtype = ELEMENT_TYPES[tensor.data_type].dtype
    name = _list_name(dtype)
    items = getattr(tensor, name)
    if hasattr(items, "__array__"):
        numbers: Array = np.array(items, _LISTS[name])
    else:  # np.array would make a Python object of every item at once
        numbers = np.fromiter(items, _LISTS[name], len(items))
    if dtype == np.bool_:
        numbers = numbers != 0
    elif numbers.dtype.kind != "f":
        numbers = numbers.astype(f"u{dtype.itemsize}", copy=False)
    return numbers.view(np.uint8)


class _Splitter:
    def __init__(self, supplied: Collection[str]) -> None:
        self.files: list[tuple[bytes, memoryview]] = []
        self._supplied = supplied
        self._folder = uuid.uuid4().hex  # which no data file of the model's own can be in

    def copy(self, source: Any, target: Any, in_function: bool = False) -> None:
        """Copies a message, but for the elements of its large tensors."""
        if not _has_movable(source):
            target.CopyFrom(source)
            return
        kind = source.DESCRIPTOR.name
        in_function |= kind == "FunctionProto"
        for field, value in source.ListFields():
            if field.name not in _WAYS[kind]:
                _copy_field(target, field.name, value)
                continue
            place = getattr(target, field.name)
            for part in _parts(source, field.name):
                copy = place if _is_message(place) else place.add()
                if part.DESCRIPTOR.name == "TensorProto" and _is_movable(part):
                    is_replaceable = field.name == "initializer" and not in_function
                    self._move(part, copy, is_replaceable and part.name in self._supplied)
                else:
                    self.copy(part, copy, in_function)

    def _move(self, tensor: Any, target: Any, is_supplied: bool) -> None:
        for field in tensor.DESCRIPTOR.fields:
            if field.name not in _STORAGE and _is_set(tensor, field.name):
                _copy_field(target, field.name, getattr(tensor, field.name))
        if is_supplied:
            return
        elements = memoryview(tensor.raw_data or _listed_elements(tensor).data)
        if not elements.nbytes:
            return  # the library says what is missing
        location = f"{self._folder}/{len(self.files)}"
        self.files.append((location.encode(), elements))
        target.data_location = _EXTERNAL
        target.external_data.add(key="location", value=location)
        target.external_data.add(key="length", value=str(elements.nbytes))


def split(proto: Any, supplied: Collection[str]) -> tuple[bytes, list[tuple[bytes, memoryview]]]:
    """A small model, and the data files that it names. Neither shares memory with `proto`.

    The elements of the initializers that are named in `supplied` are left out.
    """
    kind = getattr(getattr(proto, "DESCRIPTOR", None), "name", None)
    if kind != "ModelProto" or not _has_movable(proto):
        return proto.SerializeToString(), []
    splitter, rest = _Splitter(supplied), type(proto)()
    splitter.copy(proto, rest)
    return rest.SerializeToString(), splitter.files
