"""Applying adapters: for a run, or merged into a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from orlop import _native
from orlop._adapter import Adapter

Adapters: TypeAlias = Adapter | Sequence[Adapter] | Mapping[Adapter, float]


def scaled(adapters: Adapters) -> tuple[tuple[_native.Adapter, float], ...]:
    if isinstance(adapters, Mapping):
        pairs = list(adapters.items())
    elif isinstance(adapters, Sequence) and not isinstance(adapters, str | bytes):
        pairs = [(adapter, 1.0) for adapter in adapters]
    else:
        pairs = [(adapters, 1.0)]
    for adapter, _ in pairs:
        if not isinstance(adapter, Adapter):
            raise TypeError(f"an adapter is an orlop.Adapter, not {type(adapter).__name__}")
    return tuple((adapter._handle, scale) for adapter, scale in pairs)


def merged(model: _native.Model, adapters: Adapters | None) -> _native.Model:
    pairs = () if adapters is None else scaled(adapters)
    return _native.model_merge(model, pairs) if pairs else model
