"""The optimizer graph, on a module's gradients."""

from __future__ import annotations

import numpy as np

from orlop import _model, _native
from orlop._model import ModelSource
from orlop.training.api.module import Module


class Optimizer:
    """Updates a module's parameters. The moments, the step and the rate belong to its state.

    Args:
        optimizer_uri: The optimizer graph: a path, bytes or an `onnx.ModelProto`.
        module: Has the gradients.
    """

    def __init__(self, optimizer_uri: ModelSource, module: Module) -> None:
        self._module = module
        with module._state.turn():
            self._graph = _model.load(optimizer_uri)
            self._take_over()

    def _take_over(self) -> None:
        """A trainer has one optimizer at a time, but a module may be given to several."""
        if self._module._optimizer_graph is not self._graph:
            _native.trainer_set_optimizer_graph(self._module._trainer, self._graph)
            self._module._optimizer_graph = self._graph

    def step(self) -> None:
        """One update by the gradients, which stay until `Module.lazy_reset_grad`."""
        with self._module._state.turn():
            self._take_over()
            _native.trainer_update(self._module._trainer)

    def set_learning_rate(self, learning_rate: float) -> None:
        """Sets the rate of the next updates, which is kept as float32."""
        with self._module._state.turn():
            _native.trainer_set_rate(self._module._trainer, float(np.float32(learning_rate)))

    def get_learning_rate(self) -> float:
        """The rate of the next update; 0.001 at first."""
        with self._module._state.turn():
            return _native.trainer_rates(self._module._trainer)[1]
