"""What ONNX Runtime sets for the whole process."""

from __future__ import annotations

import logging

from orlop import _native
from orlop._errors import invalid

# The release whose interface is served. Libraries compare it with the oldest that they accept.
ONNXRUNTIME_VERSION = "1.32.0"

_LOG_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)

_global_threads: _native.ThreadPool | None = None
_seeding = 0, 0


def get_version_string() -> str:
    """The release of ONNX Runtime that Orlop stands in for. Its own is `orlop.__version__`."""
    return ONNXRUNTIME_VERSION


def get_build_info() -> str:
    """Starts with "Orlop", which tells it from ONNX Runtime."""
    return f"Orlop {_native.version()}, for ONNX Runtime {ONNXRUNTIME_VERSION}"


def has_collective_ops() -> bool:
    """False: no operator exchanges tensors between machines."""
    return False


def set_default_logger_severity(severity: int) -> None:
    """Sets the level of the logger "orlop": 0 is verbose, then info, warning, error and fatal."""
    if not 0 <= severity < len(_LOG_LEVELS):
        raise invalid(f"the severity is {severity}, but must be from 0 to {len(_LOG_LEVELS) - 1}")
    logging.getLogger("orlop").setLevel(_LOG_LEVELS[severity])


def set_default_logger_verbosity(verbosity: int) -> None:
    """A hint."""


def set_seed(seed: int) -> None:
    """Seeds the random operators that have no seed of their own, in sessions yet to run.

    Each module of `orlop.training` starts anew from the seed at its next training batch.
    """
    global _seeding
    _native.set_default_seed(seed)
    _seeding = _seeding[0] + 1, seed


def seeding() -> tuple[int, int]:
    """How often `set_seed` has been called, and the latest seed."""
    return _seeding


def enable_telemetry_events() -> None:
    """Orlop has no telemetry."""


def disable_telemetry_events() -> None:
    """Orlop has no telemetry."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """A hint: CUDA's libraries are loaded from the system's search path, when first needed."""


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Makes the threads that later sessions share if they have no `use_per_session_threads`."""
    global _global_threads
    _global_threads = _native.thread_pool_create(intra_op_num_threads)


def global_threads() -> _native.ThreadPool:
    if _global_threads is None:
        raise invalid("use_per_session_threads is off; call set_global_thread_pool_sizes first")
    return _global_threads
