"""The encodings that a checkpoint's digests are taken of, from docs/checkpoints.md."""

import struct

from onnx import helper


def text(string):
    return string.encode() + b"\0"


def numbers(*values):
    return struct.pack(f"<{len(values)}q", *values)


def typed(array):
    dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
    return numbers(dtype, array.ndim, *array.shape) + array.tobytes()
