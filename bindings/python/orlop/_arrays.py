"""Element types, and the arrays that the extension cannot use as they are."""

import math
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

from orlop._errors import invalid, unsupported

Array: TypeAlias = npt.NDArray[Any]


class ElementType(NamedTuple):
    onnx_name: str
    dtype: np.dtype[Any]
    packed_bits: int = 0  # for types that Orlop packs and NumPy stores one to a byte


STRING = 8

# Keyed by ONNX's numbers, which are also `orlop_dtype`'s.
ELEMENT_TYPES = {
    1: ElementType("float", np.dtype(np.float32)),
    2: ElementType("uint8", np.dtype(np.uint8)),
    3: ElementType("int8", np.dtype(np.int8)),
    4: ElementType("uint16", np.dtype(np.uint16)),
    5: ElementType("int16", np.dtype(np.int16)),
    6: ElementType("int32", np.dtype(np.int32)),
    7: ElementType("int64", np.dtype(np.int64)),
    STRING: ElementType("string", np.dtype(object)),
    9: ElementType("bool", np.dtype(np.bool_)),
    10: ElementType("float16", np.dtype(np.float16)),
    11: ElementType("double", np.dtype(np.float64)),
    12: ElementType("uint32", np.dtype(np.uint32)),
    13: ElementType("uint64", np.dtype(np.uint64)),
    14: ElementType("complex64", np.dtype(np.complex64)),
    15: ElementType("complex128", np.dtype(np.complex128)),
    16: ElementType("bfloat16", np.dtype(ml_dtypes.bfloat16)),
    17: ElementType("float8e4m3fn", np.dtype(ml_dtypes.float8_e4m3fn)),
    18: ElementType("float8e4m3fnuz", np.dtype(ml_dtypes.float8_e4m3fnuz)),
    19: ElementType("float8e5m2", np.dtype(ml_dtypes.float8_e5m2)),
    20: ElementType("float8e5m2fnuz", np.dtype(ml_dtypes.float8_e5m2fnuz)),
    21: ElementType("uint4", np.dtype(ml_dtypes.uint4), 4),
    22: ElementType("int4", np.dtype(ml_dtypes.int4), 4),
    23: ElementType("float4e2m1", np.dtype(ml_dtypes.float4_e2m1fn), 4),
    24: ElementType("float8e8m0", np.dtype(ml_dtypes.float8_e8m0fnu)),
    25: ElementType("uint2", np.dtype(ml_dtypes.uint2), 2),
    26: ElementType("int2", np.dtype(ml_dtypes.int2), 2),
    27: ElementType("float6e2m3", np.dtype(ml_dtypes.float6_e2m3fn), 6),
    28: ElementType("float6e3m2", np.dtype(ml_dtypes.float6_e3m2fn), 6),
}

_NUMERIC = {code: element for code, element in ELEMENT_TYPES.items() if code != STRING}
_CODES = {element.dtype: code for code, element in _NUMERIC.items()}

# The types whose tensors NumPy can view in place.
WHOLE_BYTE_DTYPES = {code: kind.dtype for code, kind in _NUMERIC.items() if not kind.packed_bits}


def _from_python(value: object, wanted: int) -> Array:
    """Python's numbers have no width, so they take the input's; floats default to float32."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return array
    if wanted not in _NUMERIC:
        return array.astype(np.float32) if array.dtype.kind == "f" else array
    dtype = _NUMERIC[wanted].dtype
    converted = array.astype(dtype)
    if dtype.kind in "biu" and not np.array_equal(converted, array):
        raise invalid(f"the values do not fit the input's element type, {dtype}")
    return converted


def code_of(array: Array, given_as: type = np.ndarray) -> int:
    """ONNX's number for the type of an array of numbers."""
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if dtype not in _CODES:
        raise invalid(
            f"expected an array of numbers, but got {given_as.__name__} with dtype {dtype}"
        )
    return _CODES[dtype]


def pack(value: object, wanted: int = 0) -> tuple[int, tuple[int, ...], Array]:
    """The element type, shape and aligned row-major bytes of `value`, copied only if need be."""
    untyped = isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic)
    array = _from_python(value, wanted) if untyped else np.asarray(value)
    code = code_of(array, type(value))
    dtype = _NUMERIC[code].dtype
    data = np.require(array, dtype, ["C", "A"]).reshape(-1).view(np.uint8)
    if data.ctypes.data % dtype.itemsize:
        data = data.copy()
    if bits := _NUMERIC[code].packed_bits:
        low_bits = np.unpackbits(data[:, None], axis=1, count=bits, bitorder="little")
        data = np.packbits(low_bits, bitorder="little")
    return code, array.shape, data


def unpack(shape: tuple[int, ...], code: int, storage: memoryview) -> Array:
    """Spreads packed elements one to a byte."""
    if code not in _NUMERIC:
        raise unsupported(f"tensors of ONNX element type {code} cannot become arrays")
    _, dtype, bits = _NUMERIC[code]
    count = math.prod(shape)
    stream = np.unpackbits(np.frombuffer(storage, np.uint8), count=count * bits, bitorder="little")
    elements = np.packbits(stream.reshape(count, bits), axis=1, bitorder="little")
    return elements.view(dtype).reshape(shape)
