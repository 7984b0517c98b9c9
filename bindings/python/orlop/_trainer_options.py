"""A trainer's keyword arguments as the library's options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from orlop import _lora, _loss, _model, _native
from orlop._errors import InvalidArgumentError
from orlop._lora import Loras
from orlop._loss import Loss, Losses
from orlop._model import ModelSource
from orlop._options import SessionOptions, as_names, sources

Patterns: TypeAlias = str | Iterable[str]
Ties: TypeAlias = Patterns | Mapping[str, str]
Hyperparameters: TypeAlias = Mapping[str, Any]  # numbers, but for the pair "betas"


def choose(
    options: _native.Options,
    terms: Iterable[Loss],
    trainable: Patterns | None,
    frozen: Patterns,
    stop_gradient: Patterns,
    sess_options: SessionOptions | None,
) -> None:
    """Sets the loss, and the weights that it trains."""
    for term in terms:
        _loss.add_term(options, term, sources(sess_options))
    patterns = () if trainable is None else as_names(trainable)
    if trainable is not None and not patterns:
        raise InvalidArgumentError("trainable is empty; pass None to train every weight")
    for pattern in patterns:
        _native.options_set_text(options, "trainable", pattern)
    for pattern in as_names(frozen):
        _native.options_set_text(options, "frozen", pattern)
    for pattern in as_names(stop_gradient):
        _native.options_set_text(options, "stop_gradient", pattern)


def share(options: _native.Options, tie: Ties, untie: Patterns) -> None:
    """Sets which weights are one, and which are several."""
    for pattern in as_names(tie):
        _native.options_tie(options, pattern, tie[pattern] if isinstance(tie, Mapping) else None)
    for pattern in as_names(untie):
        _native.options_set_text(options, "untie", pattern)


def set_hyperparameters(
    options: _native.Options, values: Hyperparameters, pattern: str | None = None
) -> None:
    """Sets those that are not None, for every weight or for one group."""
    for name, value in values.items():
        if name == "betas" and value is not None:
            beta1, beta2 = value
            set_hyperparameters(options, {"beta1": beta1, "beta2": beta2}, pattern)
        elif value is not None:
            _native.options_set_number(options, pattern, name, value)


def check_training(
    model: ModelSource,
    loss: Losses = "cross_entropy",
    trainable: Patterns | None = None,
    *,
    output: str | None = None,
    frozen: Patterns = (),
    stop_gradient: Patterns = (),
    tie: Ties = (),
    untie: Patterns = (),
    lora: Loras = None,
    sess_options: SessionOptions | None = None,
) -> str:
    """Fails as `Trainer` would, but copies no weight. Returns what would train, and the notes."""
    options = _native.options_create(0, False)
    choose(options, _loss.terms_of(loss, output), trainable, frozen, stop_gradient, sess_options)
    share(options, tie, untie)
    _lora.choose(options, lora)
    return _native.check_training(_model.load(model, sources(sess_options)), options)
