"""Runs and trains ONNX models."""

from orlop import _native
from orlop._adapter import Adapter
from orlop._errors import (
    FileError,
    InvalidArgumentError,
    InvalidDataError,
    InvalidModelError,
    NotFiniteError,
    OrlopError,
    OutOfMemoryError,
    PluginError,
    UnsupportedError,
)
from orlop._fit import STOP, Progress
from orlop._grad import grad, value_and_grad
from orlop._lora import Lora
from orlop._loss import Loss
from orlop._memory import MemoryUsage
from orlop._model import ModelMetadata, NodeArg
from orlop._options import GraphOptimizationLevel, SessionOptions
from orlop._ortvalue import OrtValue
from orlop._save import ExternalData, merge, save
from orlop._session import InferenceSession, get_available_providers
from orlop._trainer import Evaluation, MemoryPlan, Mode, Position, Trainer
from orlop._trainer_options import check_training
from orlop._value_list import ValueInfo

__all__ = [
    "STOP",
    "Adapter",
    "Evaluation",
    "ExternalData",
    "FileError",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgumentError",
    "InvalidDataError",
    "InvalidModelError",
    "Lora",
    "Loss",
    "MemoryPlan",
    "MemoryUsage",
    "Mode",
    "ModelMetadata",
    "NodeArg",
    "NotFiniteError",
    "OrlopError",
    "OrtValue",
    "OutOfMemoryError",
    "PluginError",
    "Position",
    "Progress",
    "SessionOptions",
    "Trainer",
    "UnsupportedError",
    "ValueInfo",
    "check_training",
    "get_available_providers",
    "grad",
    "isa",
    "merge",
    "rewrites",
    "save",
    "value_and_grad",
]

__version__: str = _native.version()


def isa() -> str:
    """The instruction set that new sessions and trainers use. ORLOP_ISA overrides it."""
    return _native.isa()


def rewrites() -> list[str]:
    """The names that `SessionOptions.disabled_rewrites` accepts."""
    return _native.rewrites()
