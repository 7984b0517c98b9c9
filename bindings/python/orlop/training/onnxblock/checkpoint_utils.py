"""Between checkpoints and a model's initializers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from onnx import ModelProto, TensorProto, external_data_helper, numpy_helper

from orlop import _native
from orlop._errors import as_runtime_error, invalid
from orlop._model import FilePath
from orlop.training._state import NOMINAL, WEIGHTS_ONLY, SharedState

# The trainable ones, and the frozen ones.
Parameters: TypeAlias = tuple[Sequence[TensorProto], Sequence[TensorProto]]


def state_of(parameters: Parameters) -> SharedState:
    trainable, frozen = parameters
    with as_runtime_error():
        state = _native.state_create()
        for tensors, trains in ((trainable, True), (frozen, False)):
            for tensor in tensors:
                if external_data_helper.uses_external_data(tensor):
                    raise invalid(
                        f"the external data of {tensor.name!r} is not loaded; give the model's path"
                    )
                _native.state_add_parameter(
                    state, tensor.name, numpy_helper.to_array(tensor), trains
                )
    return SharedState(state)


def save_checkpoint(
    parameters: Parameters, path_to_checkpoint: FilePath, nominal_checkpoint: bool = False
) -> None:
    """Writes `TrainingBlock.parameters()`. A nominal checkpoint has only names and types."""
    state_of(parameters).save(path_to_checkpoint, NOMINAL if nominal_checkpoint else WEIGHTS_ONLY)


def load_checkpoint_to_model(path_to_checkpoint: FilePath, model: ModelProto) -> None:
    """Replaces those of the model's initializers that the checkpoint has."""
    state = SharedState.load(path_to_checkpoint)
    with state.turn():
        for tensor in model.graph.initializer:
            if tensor.name in state.trains:
                elements = _native.state_parameter(state.handle, tensor.name)
                tensor.CopyFrom(numpy_helper.from_array(elements, tensor.name))
