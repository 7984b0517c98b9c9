"""Runs and trains ONNX models."""

from orlop import _native
from orlop._errors import (
    FileError,
    InvalidArgumentError,
    InvalidDataError,
    InvalidModelError,
    NotFiniteError,
    OrlopError,
    OutOfMemoryError,
    UnsupportedError,
)
from orlop._model import ModelMetadata, NodeArg
from orlop._options import GraphOptimizationLevel, SessionOptions
from orlop._session import InferenceSession, get_available_providers
from orlop._trainer import Evaluation, Trainer

__all__ = [
    "Evaluation",
    "FileError",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgumentError",
    "InvalidDataError",
    "InvalidModelError",
    "ModelMetadata",
    "NodeArg",
    "NotFiniteError",
    "OrlopError",
    "OutOfMemoryError",
    "SessionOptions",
    "Trainer",
    "UnsupportedError",
    "get_available_providers",
    "isa",
    "rewrites",
]

__version__: str = _native.version()


def isa() -> str:
    """The instruction set that new sessions and trainers use. ORLOP_ISA overrides it."""
    return _native.isa()


def rewrites() -> list[str]:
    """The names that `SessionOptions.disabled_rewrites` accepts."""
    return _native.rewrites()
