"""Arrays over the memory of other libraries, and back: by DLPack, or by a bare address."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import orlop  # the extension imports this module while it starts, so it is looked up late
from orlop._arrays import ELEMENT_TYPES, Array
from orlop._errors import unsupported

DLPACK_CPU = 1
_HOST_DEVICES = (DLPACK_CPU, 3, 11)  # and the pinned memory of CUDA and ROCm

# DLPack's kinds of element, each with ONNX's numbers for its types.
_KINDS = {
    0: (3, 5, 6, 7),
    1: (2, 4, 12, 13),
    2: (10, 1, 11),
    4: (16,),
    5: (14, 15),
    6: (9,),
    10: (17,),
    11: (18,),
    12: (19,),
    13: (20,),
    14: (24,),
}
_KIND_OF = {ELEMENT_TYPES[code].dtype: kind for kind, codes in _KINDS.items() for code in codes}
_DTYPE_OF = {(kind, 8 * dtype.itemsize, 1): dtype for dtype, kind in _KIND_OF.items()}


class _Memory:
    """The base of an array, which keeps the owner of its memory alive."""

    def __init__(self, interface: dict[str, object], owner: object) -> None:
        self.__array_interface__ = interface
        self._owner = owner


def array_at(
    address: int,
    shape: Sequence[int],
    dtype: np.dtype[Any],
    strides: Sequence[int] | None = None,
    is_read_only: bool = False,
    owner: object = None,
) -> Array:
    """`strides` count elements."""
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "data": (address, is_read_only),
        "shape": tuple(shape),
        "typestr": f"|V{dtype.itemsize}",
        "strides": tuple(stride * dtype.itemsize for stride in strides) if strides else None,
    }
    return np.asarray(_Memory(interface, owner)).view(dtype)


def _capsule_of(value: Any) -> object:
    if not hasattr(value, "__dlpack__"):
        return value
    try:
        return value.__dlpack__(max_version=(1, 0))
    except TypeError:  # an older producer
        return value.__dlpack__()


def from_dlpack(value: object) -> Array:
    """An array over the memory of a capsule, or of an object with `__dlpack__`."""
    capsule = _capsule_of(value)
    device, address, element, shape, strides, is_read_only = orlop._native.dlpack_describe(capsule)
    if device not in _HOST_DEVICES:
        raise unsupported(f"the tensor is on a device of DLPack's type {device}, not on the CPU")
    if element not in _DTYPE_OF:
        raise unsupported("Orlop lacks DLPack's type {} with {} bits and {} lanes".format(*element))
    owner = orlop._native.dlpack_take(capsule)
    return array_at(address, shape, _DTYPE_OF[element], strides, is_read_only, owner)


def viewed(value: object) -> object:
    """An array for a tensor of another library; any other value as it is."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return value
    try:
        return from_dlpack(value)
    except (BufferError, NotImplementedError, TypeError):
        if hasattr(value, "__array__"):  # it may be able to copy what it cannot share
            return value
        raise


def to_dlpack(array: Array, **arguments: Any) -> object:
    """A capsule over the array's memory. `arguments` are those of `__dlpack__`."""
    if array.dtype not in _KIND_OF:
        raise BufferError(f"an array of dtype {array.dtype} cannot be shared by DLPack")
    if array.dtype.type.__module__ == "numpy":
        return array.__dlpack__(**arguments)
    capsule = array.view(f"u{array.itemsize}").__dlpack__(**arguments)
    orlop._native.dlpack_set_kind(capsule, _KIND_OF[array.dtype])
    return capsule
