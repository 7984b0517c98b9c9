"""The descriptions of all of a model's values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from orlop import _native


@dataclass(frozen=True)
class ValueInfo:
    """A value that a run can be fed or asked for.

    `name`, `type` and `shape` are as in `NodeArg`, but `shape` is None if even the rank is unknown.
    A result has the `op_type` and the `node` name of its producer.
    """

    name: str
    type: str
    shape: list[int | str | None] | None = field(hash=False)
    kind: Literal["input", "initializer", "result"]
    op_type: str | None
    node: str | None


def list_values(
    model: _native.Model, pattern: str | None, shapes: Mapping[str, Sequence[int]]
) -> list[ValueInfo]:
    dims = tuple(tuple(shape) for shape in shapes.values())
    entries = _native.model_values(model, pattern, tuple(shapes), dims)
    return [
        ValueInfo(name, declared, shape if rank >= 0 else None, kind, op_type, node)
        for (name, declared, shape), rank, kind, op_type, node in entries
    ]
