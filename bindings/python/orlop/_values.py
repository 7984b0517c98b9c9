"""Values of every kind as Python has them: arrays, lists, dicts and None."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from orlop import _arrays, _foreign
from orlop._arrays import ELEMENT_TYPES, STRING
from orlop._errors import invalid

# An `orlop_dtype`, a shape, and bytes, a list of strings or a list of packed items.
Packed: TypeAlias = tuple[int, tuple[int, ...], Any]

_SEQUENCE, _MAP, _NONE = 60, 61, 62
_CODES = {element.onnx_name: code for code, element in ELEMENT_TYPES.items()}


@dataclass
class Items:
    """Marks a list as a sequence where no type is declared, and it would pass for one array."""

    items: object


class Wrapper:
    """Stands for its content: an array, a list, a dict or None."""

    _content: Any


def _encode(text: object) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, bytes):
        return text
    raise invalid(f"expected strings, but got {type(text).__name__}")


def holds_strings(value: object) -> bool:
    return np.asarray(value).dtype.kind in "OSTU"


def _pack_tensor(value: object, element_name: str) -> Packed:
    wanted, value = _CODES.get(element_name, 0), _foreign.viewed(value)
    if wanted == STRING or (not wanted and holds_strings(value)):
        strings = np.asarray(value, object)
        return STRING, strings.shape, [_encode(text) for text in strings.reshape(-1)]
    return _arrays.pack(value, wanted)


def _pack_map(value: object, key_name: str, value_type: str) -> Packed:
    if not isinstance(value, Mapping):
        raise invalid(f"expected a dict, but got {type(value).__name__}")
    return _MAP, (), [_pack_tensor(list(value), key_name), pack(list(value.values()), value_type)]


def pack(value: object, declared: str = "") -> Packed:
    """Takes `value` apart for the extension. `declared` is a type as in `NodeArg.type`."""
    if isinstance(value, Items):
        return pack(value.items, "seq()")
    if isinstance(value, Wrapper):
        value = value._content
    kind, _, inner = declared.removesuffix(")").partition("(")
    if kind == "optional":
        return (_NONE, (), None) if value is None else pack(value, inner)
    if kind == "map":
        return _pack_map(value, *inner.split(",", 1))
    if kind != "seq":
        return _pack_tensor(value, inner)
    if not isinstance(value, list | tuple):
        raise invalid(f"expected a list, but got {type(value).__name__}")
    return _SEQUENCE, (), [pack(item, inner) for item in value]


def unpack(shape: tuple[int, ...], code: int, contents: Any) -> Any:
    """Puts together what NumPy cannot view in place."""
    if code in (_SEQUENCE, _NONE):
        return contents
    if code == _MAP:
        keys, values = contents
        return dict(zip(keys.tolist(), values.tolist(), strict=True))
    if code == STRING:
        return np.array(contents, object).reshape(shape)
    return _arrays.unpack(shape, code, contents)
