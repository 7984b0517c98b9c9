"""The classes that ONNX Runtime defines in Python."""

from orlop._binding import IOBinding
from orlop._memory_info import OrtDevice, OrtDeviceVendorId
from orlop._ortvalue import OrtValue, copy_tensors
from orlop._session import InferenceSession

__all__ = [
    "IOBinding",
    "InferenceSession",
    "OrtDevice",
    "OrtDeviceVendorId",
    "OrtValue",
    "copy_tensors",
]
