"""The classes that ONNX Runtime defines in Python."""

from orlop._ortvalue import OrtValue
from orlop._session import InferenceSession

__all__ = ["InferenceSession", "OrtValue"]
