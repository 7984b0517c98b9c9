"""Where a model's weights and operators come from, if not from its own files and from Orlop."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from orlop import _native
from orlop._arrays import Array
from orlop._errors import FileError, OrlopError, invalid

Bytes: TypeAlias = bytes | bytearray | memoryview | Array
Reader: TypeAlias = Callable[[str, int, int], Bytes]


def _flat(data: Bytes) -> memoryview:
    if isinstance(data, np.ndarray):
        return np.ascontiguousarray(data).reshape(-1).view(np.uint8).data
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


def data_file(name: str, data: Bytes, size: int) -> tuple[bytes, memoryview]:
    """A writable buffer is copied, since ONNX Runtime lets its callers use theirs again."""
    view = _flat(data)
    if not 0 <= size <= len(view):
        raise invalid(f"the length of {name!r} is {size}, but it has {len(view)} bytes")
    return os.fsencode(name), view[:size] if view.readonly else memoryview(bytes(view[:size]))


class _GuardedReader:
    """No exception can pass through the library, so the first is kept until the load has ended."""

    def __init__(self, read: Reader) -> None:
        self._read = read
        self.failure: BaseException | None = None

    def __call__(self, file: bytes, offset: int, size: int) -> memoryview | None:
        if self.failure is not None:
            return None
        try:
            data = _flat(self._read(os.fsdecode(file), offset, size))
        except BaseException as failure:
            self.failure = failure
            return None
        if len(data) != size:
            self.failure = FileError(f"it returned {len(data)} bytes")
        return data


class Weight:
    """A supplied tensor. Models that get the same one share its packed forms."""

    def __init__(self, value: object) -> None:
        self._value = value
        self.handle = _native.weight_create(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Weight, (self._value,)


class WeightSet:
    """The tensors of a safetensors file."""

    def __init__(self, source: bytes, is_path: bool, is_strict: bool) -> None:
        self.handle = _native.weight_set_load(source, is_path)
        self.is_strict = is_strict

    def __reduce__(self) -> tuple[Any, ...]:
        return WeightSet, (_native.weight_set_to_bytes(self.handle), False, self.is_strict)


class Plugin:
    """A library of operators. A pickle has its path."""

    def __init__(self, path: bytes) -> None:
        self.handle = _native.plugin_load(path)
        self._path = os.path.abspath(path) if os.path.isfile(path) else path

    def __reduce__(self) -> tuple[Any, ...]:
        return Plugin, (self._path,)


@dataclass(frozen=True)
class Sources:
    """Immutable, so that its identity can stand for its contents."""

    folder: str = ""
    reader: Reader | None = None
    files: tuple[tuple[bytes, memoryview], ...] = ()
    weights: tuple[tuple[str, Weight], ...] = ()
    weight_sets: tuple[WeightSet, ...] = ()
    plugins: tuple[Plugin, ...] = ()
    dimensions: tuple[tuple[str, int, bool], ...] = ()  # a name or, if True, a denotation

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"files": [(name, bytes(data)) for name, data in self.files]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = tuple((name, memoryview(data)) for name, data in state["files"])
        vars(self).update(state, files=files)

    @property
    def are_fixed(self) -> bool:
        """Whether loading the same bytes again is sure to give the same model."""
        return not self.folder and self.reader is None

    def load(self, source: bytes, *, is_path: bool) -> _native.Model:
        reader = None if self.reader is None else _GuardedReader(self.reader)
        fields = (
            os.fsencode(self.folder),
            reader,
            self.files,
            tuple((name, weight.handle) for name, weight in self.weights),
            tuple((tensors.handle, tensors.is_strict) for tensors in self.weight_sets),
            tuple(plugin.handle for plugin in self.plugins),
            self.dimensions,
        )
        try:
            model = _native.model_load(source, is_path, fields)
        except OrlopError as error:
            if reader is None or reader.failure is None:
                raise
            if isinstance(reader.failure, Exception):
                raise type(error)(f"{error}: {reader.failure}") from reader.failure
        if reader is not None and reader.failure is not None:
            raise reader.failure
        return model


NO_SOURCES = Sources()
