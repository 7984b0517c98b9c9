"""Opening a model, and the descriptions of it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeAlias, runtime_checkable
from weakref import WeakValueDictionary

from orlop import _native, _proto
from orlop._sources import NO_SOURCES, Sources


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
    shape: list[int | str | None] = field(hash=False)


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says about itself."""

    producer_name: str
    custom_metadata_map: dict[str, str] = field(hash=False)
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0


def load(source: ModelSource, sources: Sources = NO_SOURCES) -> _native.Model:
    if isinstance(source, str | os.PathLike):
        return sources.load(os.fsencode(source), is_path=True)
    if isinstance(source, bytes | bytearray | memoryview):
        return sources.load(bytes(source), is_path=False)
    if isinstance(source, ModelProto):
        rest, files = _proto.split(source, supplied={name for name, _ in sources.weights})
        return replace(sources, files=(*sources.files, *files)).load(rest, is_path=False)
    raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(source).__name__}")


class Loaded:
    """What has a model already, with the weights that were supplied for it: a session."""

    _model: _native.Model


def of(source: ModelSource | Loaded) -> _native.Model:
    return source._model if isinstance(source, Loaded) else load(source)


@dataclass
class Shared:
    """While this is held, the same bytes with the same sources give the same model."""

    model: _native.Model
    origin: object  # the objects whose ids are its key, which must not be used again meanwhile


_shared: WeakValueDictionary[tuple[int, int], Shared] = WeakValueDictionary()


def share(source: ModelSource, sources: Sources) -> Shared:
    if type(source) is not bytes or not sources.are_fixed:
        return Shared(load(source, sources), None)
    key = id(source), id(sources)
    return _shared.get(key) or _shared.setdefault(
        key, Shared(load(source, sources), (source, sources))
    )


def describe(values: list[_native.Value]) -> list[NodeArg]:
    return [NodeArg(*value) for value in values]


class Inputs:
    """What the extension needs to convert a model's feeds."""

    def __init__(self, model: _native.Model) -> None:
        self.types = {name: declared for name, declared, _ in _native.model_inputs(model)}
        optionals = [name for name, kind in self.types.items() if kind.startswith("optional(")]
        self._absent = dict.fromkeys(optionals)
        self.types |= {name: declared for name, declared, _ in _native.model_overridable(model)}

    def complete(self, feeds: Mapping[str, object]) -> Mapping[str, object]:
        """Marks the optional inputs that were left out as absent."""
        if self._absent and isinstance(feeds, Mapping):
            return {**self._absent, **feeds}
        return feeds
