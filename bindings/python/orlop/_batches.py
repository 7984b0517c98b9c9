"""Labels, cotangents and predictions: an array for each of some names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from orlop import _native
from orlop._arrays import Array
from orlop._errors import InvalidArgumentError
from orlop._ortvalue import OrtValue

Feeds: TypeAlias = Mapping[str, Any]
Arrays: TypeAlias = ArrayLike | Sequence[ArrayLike | None] | Mapping[str, ArrayLike] | None


def in_order(given: Any, names: Sequence[str], what: str) -> _native.Tensors:
    """From one array, one for each name, or a dict by name. What is left out becomes None."""
    if given is None:
        return (None,) * len(names)
    if isinstance(given, Mapping):
        known = set(names)
        for name in given:
            if name not in known:
                raise InvalidArgumentError(f"expected {what} for {list(names)}, not for {name!r}")
        return tuple(given.get(name) for name in names)
    if len(names) == 1:
        # A list of rows, even of one, is itself an array.
        is_wrapped = (
            isinstance(given, tuple)
            and len(given) == 1
            and isinstance(given[0], np.ndarray | OrtValue)
        )
        return (given[0] if is_wrapped else given,)
    if not isinstance(given, list | tuple) or len(given) != len(names):
        expected = f"{what} for each of {list(names)}" if names else f"no {what}"
        raise InvalidArgumentError(f"expected {expected}")
    return tuple(given)


def one_or_all(arrays: list[Array]) -> Any:
    """The only array, or a tuple of them."""
    return arrays[0] if len(arrays) == 1 else tuple(arrays)
