"""The outermost blocks, whose results become the outputs of a finished model."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from onnx import ModelProto, TensorProto

from orlop._errors import invalid
from orlop.training.onnxblock import _graphs, _training_graphs
from orlop.training.onnxblock.blocks import Block
from orlop.training.onnxblock.checkpoint_utils import Parameters

_NOT_BUILT = "the block has not been called yet; call it inside onnxblock.base"


class ForwardBlock(Block):
    """A block whose `build` returns the outputs of a new model."""

    __model: ModelProto | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outputs = super().__call__(*args, **kwargs)
        _graphs.set_outputs(self.base, outputs)
        self.__model = _graphs.copy_of(self.base)
        return outputs

    def to_model_proto(self) -> ModelProto:
        """The model as it was when the call ended."""
        if self.__model is None:
            raise invalid(_NOT_BUILT)
        return self.__model


class TrainingBlock(Block):
    """A block whose `build` returns the loss, and then any other outputs, of a training graph.

    That graph has no backward pass, and trains only in Orlop, which derives one.
    """

    __graphs: tuple[ModelProto, ModelProto] | None = None
    __parameters: tuple[list[TensorProto], list[TensorProto]] | None = None

    @cached_property
    def _parameter_trains(self) -> dict[str, bool]:
        return {}

    def requires_grad(self, argument_name: str, value: bool = True) -> None:
        """Makes an initializer a parameter that trains, or a frozen one. Others stay constants."""
        self._parameter_trains[argument_name] = bool(value)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outputs = super().__call__(*args, **kwargs)
        _graphs.set_outputs(self.base, outputs)
        parameters = _training_graphs.take_parameters(self.base, self._parameter_trains)
        _training_graphs.mark_for_training(self.base)
        self._check_trains(parameters)
        self.__graphs = self.base, _training_graphs.eval_graph_of(self.base)
        self.__parameters = parameters
        return outputs

    def _check_trains(self, parameters: Parameters) -> None:
        _training_graphs.check_trains(self.base, parameters)

    def parameters(self) -> tuple[list[TensorProto], list[TensorProto]]:
        """The trainable parameters and the frozen ones, for a checkpoint."""
        if self.__parameters is None:
            raise invalid(_NOT_BUILT)
        return self.__parameters

    def to_model_proto(self) -> tuple[ModelProto, ModelProto]:
        """The training graph and the eval graph."""
        if self.__graphs is None:
            raise invalid(_NOT_BUILT)
        return self.__graphs
