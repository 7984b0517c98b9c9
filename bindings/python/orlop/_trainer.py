"""Training a plain ONNX model."""

import os
import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple, overload

from numpy.typing import ArrayLike

from orlop import _model, _native, _options
from orlop._arrays import Array
from orlop._errors import InvalidArgumentError
from orlop._model import FilePath, ModelSource
from orlop._options import SessionOptions


class Evaluation(NamedTuple):
    """A batch's mean loss, and the value that the loss compared with the labels."""

    loss: float
    predictions: Array


class Trainer:
    """Trains its own copy of a model's weights. Calls from several threads take turns.

    Optimizers have PyTorch's formulas and defaults, and refuse hyperparameters that they lack.

    Args:
        model: A path, the bytes of a .onnx file, or an `onnx.ModelProto`.
        loss: "cross_entropy" of logits against class indices or one-hot rows, or "mse".
        optimizer: "adamw" or "sgd".
        lr: The learning rate.
        trainable: Patterns with `*` and `?` for the weights to train; by default, all.
        output: The value that the loss reads; by default, the first output.
        seed: Seeds random choices, such as Dropout's.
        threads: Unless 0, overrides `sess_options.intra_op_num_threads`.
        sess_options: Threads and rewrites.
        weight_decay: 0.01 for AdamW and 0 for SGD by default.
        momentum: SGD's; 0 by default.
        betas: AdamW's; (0.9, 0.999) by default.
        eps: AdamW's; 1e-8 by default.
    """

    def __init__(
        self,
        model: ModelSource,
        loss: str = "cross_entropy",
        optimizer: str = "adamw",
        lr: float = 1e-3,
        trainable: str | Iterable[str] | None = None,
        *,
        output: str | None = None,
        seed: int = 0,
        threads: int = 0,
        sess_options: SessionOptions | None = None,
        weight_decay: float | None = None,
        momentum: float | None = None,
        betas: tuple[float, float] | None = None,
        eps: float | None = None,
    ) -> None:
        patterns = () if trainable is None else _options.as_names(trainable)
        if trainable is not None and not patterns:
            raise InvalidArgumentError("trainable is empty; pass None to train every weight")
        given = {"lr": lr, "weight_decay": weight_decay, "momentum": momentum, "eps": eps}
        if betas is not None:
            given["beta1"], given["beta2"] = betas
        hyperparameters = {name: value for name, value in given.items() if value is not None}

        source = _model.load(model)
        self._trainer = _native.trainer_create(
            source,
            (loss, optimizer, output, hyperparameters, patterns, seed),
            _options.settings(sess_options, threads),
        )
        self._input_types = _model.input_types(source)
        self._names = _native.trainer_parameter_names(self._trainer)
        self._lock = threading.Lock()  # the extension releases the GIL

    def step(self, feeds: Mapping[str, ArrayLike], labels: ArrayLike) -> float:
        """Trains on one batch, and returns its loss before the update. Failure changes nothing."""
        with self._lock:
            return _native.trainer_step(self._trainer, feeds, labels, self._input_types)

    def evaluate(self, feeds: Mapping[str, ArrayLike], labels: ArrayLike) -> Evaluation:
        """Runs one batch in evaluation mode with the current weights."""
        with self._lock:
            result = _native.trainer_evaluate(self._trainer, feeds, labels, self._input_types)
        return Evaluation(*result)

    def parameter(self, name: str) -> Array:
        """A copy of a trained weight or a running statistic."""
        with self._lock:
            return _native.trainer_parameter(self._trainer, name)

    def parameters(self) -> dict[str, Array]:
        """Copies of the trained weights."""
        with self._lock:
            return {name: _native.trainer_parameter(self._trainer, name) for name in self._names}

    def gradients(self) -> dict[str, Array]:
        """Copies of the last step's gradients. That step must have succeeded."""
        with self._lock:
            return {name: _native.trainer_gradient(self._trainer, name) for name in self._names}

    @overload
    def export(self, path: None = None) -> bytes: ...

    @overload
    def export(self, path: FilePath) -> None: ...

    def export(self, path: FilePath | None = None) -> bytes | None:
        """The model with the current weights, for inference: as bytes, or written to `path`."""
        with self._lock:
            model = _native.trainer_export(self._trainer)
        if path is None:
            return _native.model_to_bytes(model)
        _native.model_save(model, os.fsencode(path))
        return None
