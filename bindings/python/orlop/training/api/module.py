"""The training and eval graphs, on a checkpoint's parameters."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from orlop import _environment, _model, _native, _options, _providers, _save
from orlop._device import DeviceChoice, opened
from orlop._errors import as_absent_device, invalid, unsupported
from orlop._model import ModelSource
from orlop._options import SessionOptions
from orlop._ortvalue import OrtValue
from orlop._save import Target
from orlop.training.api.checkpoint_state import CheckpointState

_TRAINABLE, _ALL = 1, 4  # orlop_flat


class _Signature(NamedTuple):
    input_types: dict[str, str]
    outputs: tuple[str, ...]


def _signature(trainer: _native.Trainer, is_training: bool) -> _Signature:
    inputs, outputs = _native.trainer_signature(trainer, is_training)
    return _Signature({value[0]: value[1] for value in inputs}, tuple(x[0] for x in outputs))


def _flat_code(trainable_only: bool) -> int:
    return _TRAINABLE if trainable_only else _ALL


def _open_named(name: str) -> DeviceChoice:
    kind = name.partition(":")[0].lower()
    if kind == "cpu":
        return kind
    if kind not in _providers.KINDS.values():
        raise unsupported(f"a module can be on the device 'cpu', 'cuda' or 'opencl', not {name!r}")
    with as_absent_device():
        return opened(name.lower())


class Module:
    """Runs batches, and in training mode adds their gradients up.

    As in ONNX Runtime, infinities and NaNs are no error.

    Args:
        train_model_uri: The training graph: a path, bytes or an `onnx.ModelProto`.
        state: Holds the parameters, which are trained in place.
        eval_model_uri: The eval graph, likewise. Evaluating and exporting need it.
        device: "cpu", "cuda", "cuda:1", "opencl" or an `orlop.Device`. By default, that of
            `session_options`, or else the CPU.
        session_options: Threads, custom operators and the like.
    """

    def __init__(
        self,
        train_model_uri: ModelSource,
        state: CheckpointState,
        eval_model_uri: ModelSource | None = None,
        device: DeviceChoice = None,
        session_options: SessionOptions | None = None,
    ) -> None:
        if not isinstance(state, CheckpointState):
            raise TypeError(f"state must be a CheckpointState, not {type(state).__name__}")
        device = _open_named(device) if isinstance(device, str) else device
        self.training = True
        self._state = state._state
        self._optimizer_graph: _native.Model | None = None
        self._seedings = 0
        sources = _options.sources(session_options)
        with self._state.turn():
            training = _model.load(train_model_uri, sources)
            evaluation = None if eval_model_uri is None else _model.load(eval_model_uri, sources)
            self._trainer = _native.trainer_from_artifacts(
                self._state.handle,
                training,
                evaluation,
                _options.settings(session_options, device=device),
            )
            self._state.keep(self._trainer, self)
            _native.trainer_allow_not_finite(self._trainer)
            self._signatures = {mode: _signature(self._trainer, mode) for mode in (True, False)}

    def __call__(self, *user_inputs: ArrayLike | OrtValue) -> Any:
        """Runs a batch, given in the order of `input_names`.

        Returns the one output, or a tuple of them. They are OrtValues if all inputs are.
        """
        is_training = bool(self.training)
        input_types, output_names = self._signatures[is_training]
        if not output_names:
            raise invalid("evaluating needs the eval graph, which the module was not given")
        if len(user_inputs) != len(input_types):
            raise invalid(
                f"the graph takes the inputs {list(input_types)}, but was given {len(user_inputs)}"
            )
        batch = dict(zip(input_types, user_inputs, strict=True)), (), input_types
        outputs: list[Any]
        with self._state.turn():
            if is_training:
                self._follow_seed()
                _, outputs = _native.trainer_call(self._trainer, "accumulate", batch, True)
                self._state.gradient_holder = self._trainer
            else:
                outputs = _native.trainer_run(self._trainer, batch, output_names)
        if all(isinstance(value, OrtValue) for value in user_inputs):
            outputs = [OrtValue.ortvalue_from_numpy(output) for output in outputs]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _follow_seed(self) -> None:
        seedings, seed = _environment.seeding()
        if seedings != self._seedings:
            _native.trainer_set_seed(self._trainer, seed)
            self._seedings = seedings

    def train(self, mode: bool = True) -> Module:
        """Has calls use the training graph, or if `mode` is false, the eval graph."""
        self.training = mode
        return self

    def eval(self) -> Module:
        """Has calls use the eval graph."""
        return self.train(False)

    def lazy_reset_grad(self) -> None:
        """Has the next batch's gradients replace the present ones, and not add to them."""
        with self._state.turn():
            _native.trainer_reset_gradients_lazily(self._trainer)

    def get_contiguous_parameters(self, trainable_only: bool = False) -> OrtValue:
        """A copy of the parameters as one float32 vector, in the training graph's order."""
        with self._state.turn():
            flat = _native.trainer_read_flat(self._trainer, _flat_code(trainable_only))
        return OrtValue.ortvalue_from_numpy(flat)

    def get_parameters_size(self, trainable_only: bool = True) -> int:
        """The length of that vector."""
        with self._state.turn():
            return _native.trainer_flat_count(self._trainer, _flat_code(trainable_only))

    def copy_buffer_to_parameters(
        self, buffer: OrtValue | ArrayLike, trainable_only: bool = True
    ) -> None:
        """Sets the parameters from such a vector. One with all of them fills a nominal state."""
        flat = np.require(np.asarray(buffer), requirements=["C", "A"])
        if flat.dtype != np.float32:
            raise invalid(f"the buffer is {flat.dtype}, but must be float32")
        with self._state.turn():
            _native.trainer_write_flat(self._trainer, _flat_code(trainable_only), flat)

    @overload
    def export_model_for_inferencing(
        self, inference_model_uri: None, graph_output_names: Iterable[str]
    ) -> bytes: ...

    @overload
    def export_model_for_inferencing(
        self, inference_model_uri: Target, graph_output_names: Iterable[str]
    ) -> None: ...

    def export_model_for_inferencing(
        self, inference_model_uri: Target | None, graph_output_names: Iterable[str]
    ) -> bytes | None:
        """Saves what the named values need of the eval graph, with the current parameters.

        It goes to a path or an open file, or with None, is returned as bytes.
        """
        names = _options.as_names(graph_output_names)
        if not names:
            raise invalid("graph_output_names is empty; name the values that the model gives")
        saver = partial(_native.trainer_export, self._trainer, names)
        with self._state.turn():
            return _save.write(saver, inference_model_uri, None)

    def input_names(self) -> list[str]:
        """What a call takes in the current mode."""
        return list(self._signatures[bool(self.training)].input_types)

    def output_names(self) -> list[str]:
        """What it returns; the loss is first."""
        return list(self._signatures[bool(self.training)].outputs)
