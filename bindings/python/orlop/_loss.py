"""The terms of a loss."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from orlop import _model, _native
from orlop._errors import InvalidArgumentError
from orlop._model import ModelSource
from orlop._sources import Sources


@dataclass(frozen=True, eq=False)
class Loss:
    """One term of the loss, which is the weighted sum of its terms.

    Attributes:
        kind: "cross_entropy", "bce_with_logits", "mse", "l1" or "huber", with PyTorch's formulas;
            "model" for a loss that the model computes; "external" for one whose gradient is given
            to `Trainer.backward`; or a loss graph.
        output: Any value of the model. By default, the n-th term reads the n-th output.
        weight: Multiplies the term.
        class_weights: Cross-entropy's `weight`, or BCE's `pos_weight`.
        ignore_index: A class index that does not count; -100 by default.
        label_smoothing: Cross-entropy's; 0 by default.
        class_axis: Cross-entropy's; by default, found from the shapes.
        delta: Huber's; 1 by default.
    """

    kind: ModelSource
    output: str | None = None
    weight: float = 1
    _: KW_ONLY
    class_weights: ArrayLike | None = None
    ignore_index: int | None = None
    label_smoothing: float | None = None
    class_axis: int | None = None
    delta: float | None = None

    @classmethod
    def from_graph(cls, model: ModelSource, output: str | None = None, weight: float = 1) -> Loss:
        """The mean of a model's first output.

        An input that is named after a value of the trained model reads that value, and the others
        take labels. The first reads `output` instead, if that is given or no input names a result.
        """
        return cls(Path(model) if isinstance(model, str) else model, output, weight)


Term: TypeAlias = Loss | ModelSource
Losses: TypeAlias = Term | Sequence[Term] | Mapping[str, Term]


def _as_term(term: Term, output: str | None = None) -> Loss:
    loss = term if isinstance(term, Loss) else Loss(term)
    if output is not None and loss.output not in (None, output):
        raise InvalidArgumentError(f"the loss for '{output}' is set to read '{loss.output}'")
    return loss if output is None else replace(loss, output=output)


def terms_of(loss: Losses, output: str | None) -> list[Loss]:
    """`output` is read by each term that names no value."""
    if isinstance(loss, Mapping):
        terms = [_as_term(term, name) for name, term in loss.items()]
    elif isinstance(loss, Sequence) and not isinstance(loss, str | bytes | bytearray | memoryview):
        terms = [_as_term(term) for term in loss]
    else:
        terms = [_as_term(loss)]
    if not terms:
        raise InvalidArgumentError("the loss has no terms")
    return [replace(term, output=output) if term.output is None else term for term in terms]


def add_term(options: _native.Options, term: Loss, sources: Sources) -> None:
    """A graph gets the plug-ins of `sources`, but not the weights, which are the model's."""
    given = {
        "weight": None if term.weight == 1 else term.weight,
        "ignore_index": term.ignore_index,
        "label_smoothing": term.label_smoothing,
        "class_axis": term.class_axis,
        "delta": term.delta,
    }
    numbers = {name: value for name, value in given.items() if value is not None}
    plugins = Sources(plugins=sources.plugins)
    kind = term.kind if isinstance(term.kind, str) else _model.load(term.kind, plugins)
    weights = term.class_weights
    floats = None if weights is None else np.asarray(weights, np.float32).tobytes()
    _native.options_add_loss(options, kind, term.output, numbers, floats)
