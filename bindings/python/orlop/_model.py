"""Opening a model, and the descriptions of it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias, runtime_checkable

from orlop import _native


@runtime_checkable
class ModelProto(Protocol):
    """An `onnx.ModelProto`, without depending on that package."""

    def SerializeToString(self) -> bytes: ...


FilePath: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = FilePath | bytes | bytearray | memoryview | ModelProto


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A dynamic dimension is its name, or None if it has none."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says about itself."""

    producer_name: str
    custom_metadata_map: dict[str, str]


def load(source: ModelSource) -> _native.Model:
    if isinstance(source, str | os.PathLike):
        return _native.model_load(os.fsencode(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.model_from_bytes(bytes(source))
    if isinstance(source, ModelProto):
        return _native.model_from_bytes(source.SerializeToString())
    raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(source).__name__}")


def describe(values: list[_native.Value]) -> list[NodeArg]:
    return [NodeArg(*value) for value in values]


class Inputs:
    """What the extension needs to convert a model's feeds."""

    def __init__(self, model: _native.Model) -> None:
        self.types = {name: declared for name, declared, _ in _native.model_inputs(model)}
        optionals = [name for name, kind in self.types.items() if kind.startswith("optional(")]
        self._absent = dict.fromkeys(optionals)

    def complete(self, feeds: Mapping[str, object]) -> Mapping[str, object]:
        """Marks the optional inputs that were left out as absent."""
        if self._absent and isinstance(feeds, Mapping):
            return {**self._absent, **feeds}
        return feeds
