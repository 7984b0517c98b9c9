"""Training a plain ONNX model."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from orlop import (
    _bar,
    _batches,
    _data,
    _fit,
    _lora,
    _loss,
    _model,
    _native,
    _options,
    _trainer_options,
)
from orlop._batches import Arrays, Feeds
from orlop._data import Inputs
from orlop._device import DeviceChoice
from orlop._errors import InvalidArgumentError
from orlop._history import History
from orlop._lora import Loras
from orlop._loss import Losses
from orlop._memory import MemoryUsage
from orlop._model import FilePath, ModelSource
from orlop._options import SessionOptions
from orlop._trainer_options import Hyperparameters, Patterns, Ties
from orlop._trainer_state import TrainerState

_log = logging.getLogger("orlop")


class Evaluation(NamedTuple):
    """A batch's loss, and the value that it read: an array, or for several terms a tuple."""

    loss: float
    predictions: Any


class Position(NamedTuple):
    """Whole epochs so far, and samples so far in this one."""

    epoch: int
    offset: int


@dataclass(frozen=True)
class Mode:
    """How Dropout and BatchNorm run while gradients are computed."""

    dropout: bool
    batch_statistics: bool
    update_statistics: bool


_MODE_FLAGS = (1, 2, 4)  # orlop_mode, in the order of Mode's fields


@dataclass(frozen=True)
class MemoryPlan:
    """Bytes that training needs. If `is_partial`, some activations' sizes depend on the data."""

    weights: int
    gradients: int
    optimizer: int
    activations: int
    is_partial: bool

    @property
    def total(self) -> int:
        return self.weights + self.gradients + self.optimizer + self.activations


class Trainer(TrainerState):
    """Trains its own copy of a model's weights. Calls from several threads take turns.

    Optimizers and schedules have PyTorch's formulas and defaults, and refuse hyperparameters that
    they lack. In a pattern, `*` stands for any characters and `?` for one.

    Args:
        model: A path, the bytes of a .onnx file, or an `onnx.ModelProto`.
        loss: A kind's name, a `Loss` or a loss graph; a list of these; or a dict of them by output.
        optimizer: "adamw", "adam" or "sgd".
        lr: The learning rate.
        trainable: Patterns for the weights to train; by default, all.
        output: The value that the loss reads; by default, the first output.
        frozen: Patterns for weights not to train.
        stop_gradient: Patterns for values through which no gradient passes.
        tie: Patterns for weights to make one with an equal weight, or a dict that names it.
        untie: Patterns for weights of which each reader gets its own copy.
        lora: Freezes the model and trains an adapter: a `Lora`, several, or an `Adapter` to go on
            with. `trainable` then names what else trains, and is saved with the adapter.
        lora_dropout: The share of the adapter's inputs that a step zeroes.
        groups: The optimizer's hyperparameters, or "lr_scale", by pattern. The last match wins.
        schedule: "constant", "linear", "cosine" or "step", after `warmup_steps` updates.
        total_steps: Where "linear" and "cosine" reach 0; by default, where `fit` ends.
        step_size: "step" multiplies the rate by `gamma` after this many updates.
        clip_norm: The largest norm of all gradients together.
        accumulation: How many batches `step` averages for each update.
        recompute: Keeps few activations, and computes the others again in the backward pass.
        seed: Seeds Dropout and shuffling.
        threads: Unless 0, overrides `sess_options.intra_op_num_threads`.
        device: An `orlop.Device`, or a name such as "cuda". Overrides `sess_options.device`.
        sess_options: Threads, rewrites, and where the weights come from.
    """

    def __init__(
        self,
        model: ModelSource,
        loss: Losses = "cross_entropy",
        optimizer: str = "adamw",
        lr: float = 1e-3,
        trainable: Patterns | None = None,
        *,
        output: str | None = None,
        frozen: Patterns = (),
        stop_gradient: Patterns = (),
        tie: Ties = (),
        untie: Patterns = (),
        lora: Loras = None,
        lora_dropout: float = 0,
        weight_decay: float | None = None,
        momentum: float | None = None,
        nesterov: bool = False,
        betas: tuple[float, float] | None = None,
        eps: float | None = None,
        groups: Mapping[str, Hyperparameters] | None = None,
        schedule: str = "constant",
        warmup_steps: int | None = None,
        total_steps: int | None = None,
        step_size: int | None = None,
        gamma: float | None = None,
        clip_norm: float | None = None,
        accumulation: int | None = None,
        recompute: bool = False,
        seed: int = 0,
        threads: int = 0,
        device: DeviceChoice = None,
        sess_options: SessionOptions | None = None,
    ) -> None:
        terms = _loss.terms_of(loss, output)
        options = _native.options_create(seed, recompute)
        _trainer_options.choose(options, terms, trainable, frozen, stop_gradient, sess_options)
        _trainer_options.share(options, tie, untie)
        _lora.choose(options, lora, lora_dropout)
        _native.options_set_text(options, "optimizer", optimizer)
        _native.options_set_text(options, "schedule", schedule)
        hyperparameters = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov or None,
            "betas": betas,
            "eps": eps,
            "warmup_steps": warmup_steps,
            "total_steps": total_steps,
            "step_size": step_size,
            "gamma": gamma,
            "clip_norm": clip_norm,
            "accumulation": accumulation,
        }
        _trainer_options.set_hyperparameters(options, hyperparameters)
        for pattern, values in (groups or {}).items():
            _trainer_options.set_hyperparameters(options, values, pattern)

        source = _model.load(model, _options.sources(sess_options))
        settings = _options.settings(sess_options, threads, device=device)
        super().__init__(_native.trainer_create(source, options, settings))
        self._inputs = _model.Inputs(source)
        self._history = History()
        self._output_names = tuple(name for name, _, _ in _native.model_outputs(source))
        self._label_names = tuple(_native.trainer_label_names(self._trainer))
        self._prediction_names = tuple(_native.trainer_prediction_names(self._trainer))
        input_names = [name for name, _, _ in _native.model_inputs(source)]
        self._layout = _data.Layout(input_names, self._label_names)
        named = zip(self._prediction_names, terms, strict=True)
        self._external_names = [name for name, term in named if term.kind == "external"]
        for note in self.notes:
            _log.warning("%s", note)  # the lowest level that shows where logging is not set up

    @property
    def notes(self) -> list[str]:
        """What the trainer found or decided that you should know. Also logged, as warnings."""
        with self._lock:
            return _native.trainer_notes(self._trainer)

    @property
    def label_names(self) -> tuple[str, ...]:
        """The labels that a batch takes, named after an output or an input of a loss graph."""
        return self._label_names

    @property
    def prediction_names(self) -> tuple[str, ...]:
        """The value that each term of the loss reads."""
        return self._prediction_names

    @property
    def threads(self) -> int:
        """How many threads a step uses."""
        with self._lock:
            return _native.trainer_threads(self._trainer)

    @property
    def step_count(self) -> int:
        """Updates so far."""
        with self._lock:
            return _native.trainer_step_count(self._trainer)

    @property
    def scheduled_lr(self) -> float:
        """The rate of the next update."""
        with self._lock:
            return _native.trainer_rates(self._trainer)[1]

    @property
    def lr(self) -> float:
        """The base rate, which the schedule multiplies."""
        with self._lock:
            return _native.trainer_rates(self._trainer)[0]

    @lr.setter
    def lr(self, rate: float) -> None:
        with self._lock:
            _native.trainer_set_rate(self._trainer, rate)

    @property
    def position(self) -> Position:
        """Where the next `fit` starts."""
        with self._lock:
            return Position(*_native.trainer_position(self._trainer))

    @position.setter
    def position(self, position: tuple[int, int]) -> None:
        with self._lock:
            _native.trainer_set_position(self._trainer, *position)

    @property
    def history(self) -> History:
        """That of the latest `fit`, even if it is still running or was interrupted."""
        return self._history

    @property
    def mode(self) -> Mode:
        """At first all true, or with `lora` only `dropout`. Evaluation runs with all false."""
        with self._lock:
            flags = _native.trainer_mode(self._trainer)
        return Mode(*(bool(flags & flag) for flag in _MODE_FLAGS))

    def set_mode(
        self,
        *,
        dropout: bool | None = None,
        batch_statistics: bool | None = None,
        update_statistics: bool | None = None,
    ) -> None:
        """Changes the parts of `mode` that are given."""
        wishes = (dropout, batch_statistics, update_statistics)
        with self._lock:
            flags = _native.trainer_mode(self._trainer)
            for flag, wish in zip(_MODE_FLAGS, wishes, strict=True):
                if wish is not None:
                    flags = flags | flag if wish else flags & ~flag
            _native.trainer_set_mode(self._trainer, flags)

    def _batch(self, feeds: Inputs, labels: Arrays) -> _native.Batch:
        ordered = _batches.in_order(labels, self._label_names, "labels")
        return self._inputs.complete(self._layout.named(feeds)), ordered, self._inputs.types

    def _call(
        self, call: _native.BatchCall, feeds: Inputs, labels: Arrays, predicts: bool
    ) -> Evaluation:
        batch = self._batch(feeds, labels)
        with self._lock:
            loss, predictions = _native.trainer_call(self._trainer, call, batch, predicts)
        return Evaluation(loss, _batches.one_or_all(predictions))

    def step(self, feeds: Inputs, labels: Arrays = None) -> float:
        """Trains on one batch, and returns its loss before the update. Failure changes nothing.

        `feeds` is a dict, or the array for a model's only input. `labels` is one array, or one for
        each of `label_names`, as a tuple or a dict.
        """
        return self._call("step", feeds, labels, predicts=False).loss

    def accumulate(self, feeds: Inputs, labels: Arrays = None) -> float:
        """Adds one batch's gradients to those so far, and returns its loss."""
        return self._call("accumulate", feeds, labels, predicts=False).loss

    def forward(self, feeds: Inputs, labels: Arrays = None) -> Evaluation:
        """The first half of `accumulate`, for a loss with "external" terms, which count as 0.

        The arrays are read again by `backward`, so do not change them until then.
        """
        return self._call("forward", feeds, labels, predicts=True)

    def backward(self, gradients: Arrays) -> None:
        """The second half: takes the gradient by each external term's predictions."""
        if not self._external_names:
            raise InvalidArgumentError("the loss has no external term to take a gradient for")
        ordered = _batches.in_order(gradients, self._external_names, "a gradient")
        with self._lock:
            _native.trainer_backward(self._trainer, ordered)

    def update(self) -> None:
        """One step of the optimizer and the schedule, by the gradients, which it leaves."""
        with self._lock:
            _native.trainer_update(self._trainer)

    def reset_gradients(self) -> None:
        """Sets the gradients to zero."""
        with self._lock:
            _native.trainer_reset_gradients(self._trainer)

    def evaluate(self, feeds: Inputs, labels: Arrays = None) -> Evaluation:
        """Runs one batch in evaluation mode with the current weights."""
        return self._call("evaluate", feeds, labels, predicts=True)

    def run(self, output_names: Sequence[str] | None, input_feed: Feeds) -> list[Any]:
        """As `InferenceSession.run`, in evaluation mode with the current weights."""
        names = _options.as_names(output_names) if output_names else self._output_names
        with self._lock:
            return _native.trainer_run(self._trainer, self._batch(input_feed, None), names)

    def memory_usage(self) -> MemoryUsage:
        """The bytes that the trainer holds now."""
        with self._lock:
            return MemoryUsage(*_native.trainer_memory_usage(self._trainer))

    def trim(self) -> None:
        """Gives the system all that the next step can make again."""
        with self._lock:
            _native.trainer_trim(self._trainer)

    def plan_memory(self, feeds: Inputs, labels: Arrays = None) -> MemoryPlan:
        """What a step on this batch would need."""
        batch = self._batch(feeds, labels)
        with self._lock:
            return MemoryPlan(*_native.trainer_plan_memory(self._trainer, batch))

    def fit(
        self,
        data: _data.Data,
        labels: Arrays = None,
        *,
        epochs: int | None = None,
        steps: int | None = None,
        batch_size: int = 64,
        shuffle: bool | None = None,
        drop_last: bool = False,
        samples: int | None = None,
        validation: _data.Data | None = None,
        validation_samples: int | None = None,
        validation_batch_size: int | None = None,
        evaluation_period: int | None = None,
        display_period: int | None = None,
        after_forward: _fit.ForwardCallback | None = None,
        display: _fit.Callback | None = None,
        after_evaluation: _fit.Callback | None = None,
        after_epoch: _fit.Callback | None = None,
        progress: _bar.Style = None,
        log_dir: FilePath | None = None,
    ) -> History:
        """Runs the training loop, and returns the progress after each evaluation and each epoch.

        Callbacks may use the trainer. One that returns `orlop.STOP` ends the loop, as does an
        exception, which is raised here. The next call goes on from `position`.

        Args:
            data: An array or feeds with a leading sample axis; a callable from sample numbers to a
                batch; an iterable of batches, or a function without parameters that returns one.
                A batch is `(x, y)` or `(feeds, labels)`.
            labels: Those of all samples, if `data` is an array or feeds.
            epochs: Stops at this many in all, earlier calls included. With no limit, does one.
            steps: Stops at this many updates in all.
            shuffle: By default, true unless the data is a stream.
            samples: How many a callable has. Without this it is a stream, which ends with None.
            validation: `(x, y)`, `(feeds, labels)`, a callable or an iterable.
            evaluation_period: In updates; by default, each epoch.
            display_period: In updates; by default, each batch.
            after_forward: Gets the progress, feeds, labels and predictions of every batch.
            progress: By default, a bar on a terminal or in a notebook, unless `display` is given.
                True also gives plain lines elsewhere; "bar", "lines" and False say what to show.
            log_dir: A folder for the losses and the rate, as JSON Lines and for TensorBoard.
        """
        count, layout = _fit.count_or_zero, self._layout
        if labels is not None:
            data = layout.with_labels(data, labels)
        training = _data.source_of(data, count("samples", samples), layout)
        held_out, validation_samples = None, count("validation_samples", validation_samples)
        if validation is not None:
            held_out = _data.source_of(validation, validation_samples, layout)
        shown = _bar.choose(False if progress is None and display else progress)
        with self._lock:
            if epochs is None and steps is None:
                epochs = self.position.epoch + 1
            screen = shown and _bar.Display(*shown, (epochs, steps), training.share_of_epoch)
            is_done = self.position.epoch >= (epochs or inf) or self.step_count >= (steps or inf)
            if screen and is_done:
                screen.nothing_to_do()
            with closing(_fit.Loop(self._batch, screen, log_dir)) as loop:
                self._history = loop.history
                _native.trainer_fit(
                    self._trainer,
                    (count("steps", steps), count("epochs", epochs)),
                    (loop.batches(training), training.samples, count("batch_size", batch_size)),
                    (
                        loop.batches(held_out, validates=True) if held_out else None,
                        held_out.samples if held_out else validation_samples,
                        count("validation_batch_size", validation_batch_size),
                    ),
                    (training.samples > 0 if shuffle is None else shuffle, drop_last),
                    (
                        count("evaluation_period", evaluation_period),
                        count("display_period", display_period),
                    ),
                    None if after_forward is None else loop.after_forward(after_forward),
                    loop.display(display),
                    loop.after_evaluation(after_evaluation),
                    loop.after_epoch(after_epoch),
                )
        return loop.history
