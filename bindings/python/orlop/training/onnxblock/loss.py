"""Blocks that compare a value with labels or a target, which they add as an input if need be.

`reduction` is "mean", "sum" or "none".
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper

from orlop._errors import invalid, unsupported
from orlop.training.onnxblock import _graphs
from orlop.training.onnxblock.blocks import Block
from orlop.training.onnxblock.model_accessor import add_constant, add_input, add_node

__all__ = ["BCEWithLogitsLoss", "CrossEntropyLoss", "L1Loss", "MSELoss"]

_REDUCTIONS = {"mean": "ReduceMean", "sum": "ReduceSum", "none": None}
_FIRST_OPSET_WITH_ENTROPY = 12


class _Loss(Block):
    def __init__(self, reduction: str = "mean") -> None:
        if reduction not in _REDUCTIONS:
            raise invalid(f"the reduction {reduction!r} is not one of {list(_REDUCTIONS)}")
        self._reduction = reduction

    def _target(self, prediction: str, name: str | None) -> str:
        if name is not None and name in _graphs.value_names(self.base):
            return name
        return add_input(prediction, name).name

    def _factor(self, stem: str, value: ArrayLike, prediction: str) -> str:
        """A constant of the prediction's element type."""
        (described,) = _graphs.describe(self.base, [prediction])
        element_type = described.type.tensor_type.elem_type or TensorProto.FLOAT
        return add_constant(stem, np.asarray(value, helper.tensor_dtype_to_np_dtype(element_type)))

    def _reduced(self, losses: str) -> str:
        op_type = _REDUCTIONS[self._reduction]
        return add_node(op_type, losses, stem="loss", keepdims=0) if op_type else losses


class MSELoss(_Loss):
    """`(x - target) ** 2`."""

    def build(self, loss_input_name: str, target_name: str = "target") -> str:
        error = add_node("Sub", loss_input_name, self._target(loss_input_name, target_name))
        return self._reduced(add_node("Mul", error, error))


class L1Loss(_Loss):
    """`abs(x - target)`."""

    def build(self, loss_input_name: str, target_name: str | None = "target") -> str:
        error = add_node("Sub", loss_input_name, self._target(loss_input_name, target_name))
        return self._reduced(add_node("Abs", error))


class BCEWithLogitsLoss(_Loss):
    """`-weight * (pos_weight * target * log(p) + (1 - target) * log(1 - p))`; p = sigmoid(x)."""

    def __init__(
        self,
        weight: ArrayLike | None = None,
        reduction: str = "mean",
        pos_weight: ArrayLike | None = None,
    ) -> None:
        super().__init__(reduction)
        self._weight = weight
        self._pos_weight = pos_weight

    def build(self, loss_input_name: str, target_name: str = "target") -> str:
        x, target = loss_input_name, self._target(loss_input_name, target_name)
        # Softplus gives both logarithms, and stays finite where p rounds to 0 or 1.
        positive = add_node("Mul", target, add_node("Softplus", add_node("Neg", x)))
        if self._pos_weight is not None:
            positive = add_node("Mul", positive, self._factor("pos_weight", self._pos_weight, x))
        complement = add_node("Sub", self._factor("one", 1, x), target)
        losses = add_node("Add", positive, add_node("Mul", complement, add_node("Softplus", x)))
        if self._weight is not None:
            losses = add_node("Mul", losses, self._factor("weight", self._weight, x))
        return self._reduced(losses)


class CrossEntropyLoss(_Loss):
    """Softmax cross-entropy of scores whose axis 1 has the classes, against int64 labels.

    Args:
        weight: One for each class.
        ignore_index: A label that does not count. In training, that is -1 by default.
    """

    def __init__(
        self,
        weight: ArrayLike | None = None,
        reduction: str = "mean",
        ignore_index: int | None = None,
    ) -> None:
        super().__init__(reduction)
        self._weight = weight
        self._ignore_index = ignore_index

    def build(self, scores_input_name: str, labels_name: str = "labels") -> str:
        opset = _graphs.opset_of(self.base)
        if opset is not None and opset < _FIRST_OPSET_WITH_ENTROPY:
            raise unsupported(
                f"CrossEntropyLoss needs opset {_FIRST_OPSET_WITH_ENTROPY}, but the model has "
                f"{opset}; use onnx.version_converter, or orlop.Trainer, which takes any"
            )
        if labels_name not in _graphs.value_names(self.base):
            labels = add_input(scores_input_name, labels_name).type.tensor_type
            labels.elem_type = TensorProto.INT64
            if len(labels.shape.dim) > 1:
                del labels.shape.dim[1]
        inputs = [scores_input_name, labels_name]
        if self._weight is not None:
            inputs.append(self._factor("weight", self._weight, scores_input_name))
        return add_node(
            "SoftmaxCrossEntropyLoss",
            *inputs,
            stem="loss",
            reduction=self._reduction,
            ignore_index=self._ignore_index,
        )
