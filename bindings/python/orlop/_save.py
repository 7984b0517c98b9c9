"""Saving models to paths, open files and bytes, with external data where it is needed."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, overload

from orlop import _apply, _model, _native
from orlop._apply import Adapters
from orlop._errors import InvalidArgumentError
from orlop._model import FilePath, ModelSource

if TYPE_CHECKING:
    from orlop._session import InferenceSession

_WHOLE = (2**64 - 1, 0, None)  # no model is large enough for a data file


class Writable(Protocol):
    """A file that is open for writing bytes."""

    def write(self, data: bytes, /) -> object: ...


Target: TypeAlias = FilePath | Writable


@dataclass(frozen=True, kw_only=True)
class ExternalData:
    """Asks for the weights in a data file of their own.

    Args:
        name: What the model calls that file; by default its own name, or "model.onnx", and ".data".
        file: Takes the data when the model goes to an open file or to bytes.
        above: A model of up to this many bytes stays whole.
        smallest: Tensors of fewer bytes stay in the model.
    """

    name: str | None = None
    file: Writable | None = None
    above: int = 0
    smallest: int = 1024


def _write_all(file: Writable, data: bytes) -> None:
    if not isinstance(file, io.RawIOBase):  # only those may take less than they are given
        file.write(data)
        return
    while data:
        written = file.write(data)
        if not written:
            raise BlockingIOError("the file takes no more bytes for now")
        data = data[written:]


def write(
    saver: Callable[[_native.SaveTarget, _native.SaveSettings | None], None],
    target: Target | None,
    external: ExternalData | None,
) -> bytes | None:
    """Calls `saver` with the extension's form of the other arguments."""
    settings = (external.above, external.smallest, external.name) if external else None
    data_file = external.file if external else None
    if isinstance(target, str | os.PathLike):
        if data_file is not None:
            raise InvalidArgumentError("a model saved to a path has its data file beside it")
        saver(os.fsencode(target), settings)
        return None
    if external and data_file is None:
        raise InvalidArgumentError("ExternalData needs a `file` unless the model goes to a path")
    if target is not None and not hasattr(target, "write"):
        raise TypeError(f"a model goes to a path or an open file, not {type(target).__name__}")

    memory = io.BytesIO()
    model_file = memory if target is None else target

    def writer(is_data: int, data: bytes) -> None:
        _write_all(data_file if is_data and data_file is not None else model_file, data)

    saver(writer, settings or _WHOLE)
    return memory.getvalue() if target is None else None


@overload
def save(
    model: ModelSource | InferenceSession,
    path: None = None,
    *,
    external_data: ExternalData | None = None,
) -> bytes: ...


@overload
def save(
    model: ModelSource | InferenceSession,
    path: Target,
    *,
    external_data: ExternalData | None = None,
) -> None: ...


def save(
    model: ModelSource | InferenceSession,
    path: Target | None = None,
    *,
    external_data: ExternalData | None = None,
) -> bytes | None:
    """Writes a model, or the one that a session runs, to a path or an open file, or gives bytes.

    Without `external_data`, a model above 2 GB gets a data file beside its path. Elsewhere it stays
    whole, and then only Orlop can read it.
    """
    loaded = _model.of(model)
    return write(lambda *where: _native.model_save(loaded, *where), path, external_data)


@overload
def merge(
    model: ModelSource | InferenceSession,
    adapters: Adapters,
    path: None = None,
    *,
    external_data: ExternalData | None = None,
) -> bytes: ...


@overload
def merge(
    model: ModelSource | InferenceSession,
    adapters: Adapters,
    path: Target,
    *,
    external_data: ExternalData | None = None,
) -> None: ...


def merge(
    model: ModelSource | InferenceSession,
    adapters: Adapters,
    path: Target | None = None,
    *,
    external_data: ExternalData | None = None,
) -> bytes | None:
    """Like `save`, with `adapters` in the model: one, a list, or a dict with their scales."""
    merged = _apply.merged(_model.of(model), adapters)
    return write(lambda *where: _native.model_save(merged, *where), path, external_data)
