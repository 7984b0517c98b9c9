"""Training an adapter in place of the model's own weights."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from orlop import _native
from orlop._adapter import Adapter
from orlop._errors import InvalidArgumentError
from orlop._options import as_names


@dataclass(frozen=True)
class Lora:
    """Low-rank pairs for a `Trainer` to add to some modules, started as in PEFT.

    Args:
        rank: Of each pair.
        alpha: A pair's product is scaled by `alpha / rank`; by default, by 1.
        targets: The ends of modules' names, such as "query" or "attn.c_attn"; patterns for
            modules, weights or nodes; or "all-linear", which is all linear layers but a head.
    """

    rank: int = 8
    alpha: float | None = None
    targets: str | Sequence[str] = "all-linear"


Loras: TypeAlias = Lora | Iterable[Lora] | Adapter | None


def choose(options: _native.Options, lora: Loras, dropout: float = 0) -> None:
    """Sets the pairs to add, or the adapter to go on with."""
    _native.options_set_lora_dropout(options, dropout)
    if isinstance(lora, Adapter):
        _native.options_set_adapter(options, lora._handle)
        return
    for each in [lora] if isinstance(lora, Lora) else lora or ():
        if not isinstance(each, Lora):
            raise TypeError(f"lora takes a Lora, several, or an Adapter, not {lora!r}")
        if each.rank < 1 or each.alpha == 0:
            raise InvalidArgumentError(f"the rank and alpha must be above 0 in {each}")
        targets = ",".join(as_names(each.targets))
        _native.options_add_lora(options, targets, each.rank, each.alpha or 0)
