"""One exception for each of the library's error codes, and one for each of ONNX Runtime's.

The two sort failures differently, so what is raised derives from one of each.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any


class OrlopError(Exception):
    """The base of every error that the library reports."""


class InvalidArgumentError(OrlopError, ValueError):
    """A wrong name, type, shape, value or option."""


class InvalidModelError(OrlopError, ValueError):
    """A damaged or inconsistent model."""


class UnsupportedError(OrlopError, NotImplementedError):
    """Something valid that Orlop lacks, such as an operator."""


class FileError(OrlopError, OSError):
    """A file could not be opened, read or written."""


class OutOfMemoryError(OrlopError, MemoryError):
    """An allocation failed."""


class InvalidDataError(OrlopError, ValueError):
    """A damaged data file."""


class NotFiniteError(OrlopError, ArithmeticError):
    """Training met an infinity or a NaN."""


class PluginError(OrlopError, RuntimeError):
    """A plug-in, or one of its operators, reported a failure."""


class CancelledError(OrlopError):
    """A run was stopped by `RunOptions.terminate` or `RunOptions.timeout`."""


class DeviceError(OrlopError):
    """A device, its driver or one of its libraries is missing or has failed."""


# ---- ONNX Runtime's classes ----


class Fail(Exception):
    """A failure that no other class describes."""


class InvalidArgument(Exception):
    """A wrong name, type, shape or value."""


class NoSuchFile(Exception):
    """The model's file does not exist."""


class RuntimeException(Exception):
    """An operator could not work on its operands."""


class InvalidProtobuf(Exception):
    """The bytes are no ONNX model."""


class NotImplemented(Exception):
    """Something that Orlop lacks."""


class InvalidGraph(Exception):
    """A node breaks its operator's schema."""


class NoModel(Exception):
    """Only a custom operator can report this or one of those below."""


class EngineError(Exception): ...


class ModelLoaded(Exception): ...


class EPFail(Exception): ...


class ModelLoadCanceled(Exception): ...


class ModelRequiresCompilation(Exception): ...


class NotFound(Exception): ...


class DeviceReset(Exception): ...


_BY_CODE: dict[int, type[OrlopError]] = {
    1: InvalidArgumentError,
    2: InvalidModelError,
    3: UnsupportedError,
    4: FileError,
    5: OutOfMemoryError,
    6: InvalidDataError,
    7: NotFiniteError,
    8: CancelledError,
    9: PluginError,
    10: DeviceError,
}


_BY_ORT_CODE: dict[int, tuple[type, ...]] = {
    2: (InvalidArgument,),
    3: (NoSuchFile,),
    4: (NoModel,),
    5: (EngineError,),
    6: (RuntimeException, Fail),  # which of them depends on ONNX Runtime's release
    7: (InvalidProtobuf,),
    8: (ModelLoaded,),
    9: (NotImplemented,),
    10: (InvalidGraph,),
    11: (EPFail,),
    12: (ModelLoadCanceled,),
    13: (ModelRequiresCompilation,),
    14: (NotFound,),
}


@functools.cache
def _class_of(kinds: tuple[type, ...]) -> type[OrlopError]:
    """A class that derives from all of `kinds`, and is named after the first."""

    def reduce(error: OrlopError) -> tuple[Any, ...]:
        return _rebuild, (kinds, error.args), vars(error)

    members = {"__module__": "orlop", "__reduce__": reduce, "_kinds": kinds}
    return type(kinds[0].__name__, kinds, members)


def _rebuild(kinds: tuple[type, ...], args: tuple[object, ...]) -> OrlopError:
    return _class_of(kinds)(*args)


def from_code(code: int, ort_code: int, message: str) -> OrlopError:
    """The exception for an `orlop_code` and an `OrtErrorCode`. The extension calls this."""
    own: type = _BY_CODE.get(code, OrlopError)
    return _class_of((own, *_BY_ORT_CODE.get(ort_code, (Fail,))))(message)


def invalid(message: str) -> OrlopError:
    """For the package's own checks. ONNX Runtime's mostly raise RuntimeError."""
    return _class_of((InvalidArgumentError, InvalidArgument, RuntimeError))(message)


def unsupported(message: str, ort_class: type = NotImplemented) -> OrlopError:
    return _class_of((UnsupportedError, ort_class))(message)


@contextlib.contextmanager
def as_absent_device() -> Iterator[None]:
    """For ONNX Runtime's ways to ask for a device, where a missing one is unsupported too."""
    try:
        yield
    except DeviceError as error:
        raise _rebuild((DeviceError, UnsupportedError, NotImplemented, Fail), error.args) from None


@contextlib.contextmanager
def as_runtime_error() -> Iterator[None]:
    """For the calls of which ONNX Runtime reports every failure as a RuntimeError."""
    try:
        yield
    except OrlopError as error:
        if isinstance(error, RuntimeError):
            raise
        kinds = getattr(error, "_kinds", (type(error),))
        widened = _rebuild((*kinds, RuntimeError), error.args)
        raise widened.with_traceback(error.__traceback__) from error.__cause__
