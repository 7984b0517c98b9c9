"""Adapters: low-rank changes (LoRA) to a model's weights."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeAlias

from orlop import _model, _native
from orlop._model import FilePath, Loaded, ModelSource

AdapterSource: TypeAlias = FilePath | bytes | bytearray | memoryview
AdapterConfig: TypeAlias = Mapping[str, object] | bytes | FilePath


def _config_text(config: AdapterConfig) -> bytes:
    if isinstance(config, bytes):
        return config
    if isinstance(config, Mapping):
        # PEFT's `to_dict` gives sets of modules.
        return json.dumps(dict(config), default=sorted).encode()
    if isinstance(config, str) and config.lstrip().startswith("{"):
        return config.encode()
    with open(os.fspath(config), "rb") as file:
        return file.read()


class Pair(NamedTuple):
    """What one of an adapter's keys stands for in a model."""

    key: str
    node: str  # "" if the key is not a product's weight
    weight: str
    evidence: str  # "initializer", "metadata", "node", "bias", "map" or "input"
    orientation: str  # "outputs-first", "inputs-first", "quantized" or ""


class Adapter:
    """An adapter in the format of PEFT, diffusers, kohya or ONNX Runtime. It never changes.

    `source` is a folder, a file, or a file's bytes. `config` stands in for PEFT's
    adapter_config.json: a dict, its text or its path. `alpha` serves where neither gives one.
    `part` picks one network of a file that has several, such as "lora_unet", or else one
    module, whose name the keys then lose. `name_map` gives the initializer or node of each module
    that cannot be found by its name.
    """

    def __init__(
        self,
        source: AdapterSource,
        config: AdapterConfig | None = None,
        alpha: float | None = None,
        part: str | None = None,
        name_map: Mapping[str, str] | None = None,
    ) -> None:
        text = None if config is None else _config_text(config)
        self._name_map = dict(name_map or {})
        settings = (text, alpha, part, self._name_map)
        if isinstance(source, str | os.PathLike):
            self._handle = _native.adapter_load(os.fsencode(source), settings)
        elif isinstance(source, bytes | bytearray | memoryview):
            self._handle = _native.adapter_from_bytes(bytes(source), settings)
        else:
            raise TypeError(f"an adapter is a path or bytes, not {type(source).__name__}")

    @classmethod
    def _from_handle(cls, handle: _native.Adapter) -> Self:
        adapter = cls.__new__(cls)
        adapter._handle, adapter._name_map = handle, {}
        return adapter

    def __reduce__(self) -> tuple[Any, ...]:
        return Adapter, (*self.to_bytes(), None, None, self._name_map)

    def match(self, model: ModelSource | Loaded) -> list[Pair]:
        """Pairs the keys with a model or a session's, or raises with those that do not fit."""
        return [Pair(*pair) for pair in _native.adapter_match(self._handle, _model.of(model))]

    def save(self, folder: FilePath) -> None:
        """Writes a folder that PEFT can load."""
        _native.adapter_save(self._handle, os.fsencode(folder))

    def to_bytes(self) -> tuple[bytes, str]:
        """That folder's weights and config. `Adapter(*adapter.to_bytes())` reads them."""
        return _native.adapter_to_bytes(self._handle)
