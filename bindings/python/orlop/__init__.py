"""Runs and trains ONNX models."""

import logging as _logging

from orlop import _native, capi
from orlop._adapter import Adapter, Pair
from orlop._binding import IOBinding
from orlop._device import Device, DeviceUsage, device_count
from orlop._environment import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_build_info,
    get_version_string,
    has_collective_ops,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
    set_seed,
)
from orlop._errors import (
    CancelledError,
    DeviceError,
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
from orlop._fit import STOP
from orlop._grad import grad, value_and_grad
from orlop._history import History, Progress
from orlop._install import install_as_onnxruntime
from orlop._lora import Lora
from orlop._loss import Loss
from orlop._memory import MemoryUsage
from orlop._memory_info import (
    OrtAllocatorType,
    OrtArenaCfg,
    OrtDevice,
    OrtDeviceMemoryType,
    OrtDeviceVendorId,
    OrtMemoryInfo,
    OrtMemoryInfoDeviceType,
    OrtMemType,
    create_and_register_allocator,
    create_and_register_allocator_v2,
)
from orlop._model import ModelMetadata, NodeArg
from orlop._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, SessionOptions
from orlop._ortvalue import OrtValue, copy_tensors
from orlop._providers import get_all_providers, get_available_providers, get_device
from orlop._run_options import LoraAdapter, RunOptions
from orlop._save import ExternalData, merge, save
from orlop._session import InferenceSession
from orlop._trainer import Evaluation, MemoryPlan, Mode, Position, Trainer
from orlop._trainer_options import check_training
from orlop._value_list import ValueInfo

__all__ = [
    "STOP",
    "Adapter",
    "CancelledError",
    "Device",
    "DeviceError",
    "DeviceUsage",
    "Evaluation",
    "ExecutionMode",
    "ExecutionOrder",
    "ExternalData",
    "FileError",
    "GraphOptimizationLevel",
    "History",
    "IOBinding",
    "InferenceSession",
    "InvalidArgumentError",
    "InvalidDataError",
    "InvalidModelError",
    "Lora",
    "LoraAdapter",
    "Loss",
    "MemoryPlan",
    "MemoryUsage",
    "Mode",
    "ModelMetadata",
    "NodeArg",
    "NotFiniteError",
    "OrlopError",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtDeviceMemoryType",
    "OrtDeviceVendorId",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtMemoryInfoDeviceType",
    "OrtValue",
    "OutOfMemoryError",
    "Pair",
    "PluginError",
    "Position",
    "Progress",
    "RunOptions",
    "SessionOptions",
    "Trainer",
    "UnsupportedError",
    "ValueInfo",
    "capi",
    "check_training",
    "copy_tensors",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "device_count",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "grad",
    "has_collective_ops",
    "install_as_onnxruntime",
    "isa",
    "merge",
    "preload_dlls",
    "rewrites",
    "save",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
    "value_and_grad",
]

__version__: str = _native.version()

if _native.build_warning():
    _logging.getLogger("orlop").warning("%s", _native.build_warning())


def isa() -> str:
    """The instruction set that new sessions and trainers use. ORLOP_ISA overrides it."""
    return _native.isa()


def rewrites() -> list[str]:
    """The names that `SessionOptions.disabled_rewrites` accepts."""
    return _native.rewrites()
