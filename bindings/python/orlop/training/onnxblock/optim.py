"""Blocks that make an optimizer graph in ONNX Runtime's form, inside `empty_base`."""

from __future__ import annotations

from typing import Any

from onnx import TensorProto, helper

from orlop.training.onnxblock.blocks import Block
from orlop.training.onnxblock.checkpoint_utils import Parameters
from orlop.training.onnxblock.model_accessor import ORT_DOMAIN, add_node
from orlop.training.onnxblock.onnxblock import ForwardBlock

__all__ = ["SGD", "AdamW", "ClipGradNorm"]


class ClipGradNorm(Block):
    """Scales all gradients down together, so that their norm is at most `max_norm`."""

    def __init__(self, max_norm: float) -> None:
        self._max_norm = float(max_norm)

    def build(self, gradients_name: str) -> str:
        clipped = add_node(
            "InplaceClipGradNorm", gradients_name, domain=ORT_DOMAIN, max_norm=self._max_norm
        )
        declared = helper.make_tensor_sequence_value_info(clipped, TensorProto.FLOAT, None)
        self.base.graph.value_info.append(declared)
        return clipped


class _Optimizer(ForwardBlock):
    def __init__(self, clip_grad: Block | None = None) -> None:
        self._clip_grad = clip_grad

    def _add_inputs(self, *moments: str) -> str:
        """Returns the name of the gradients to update by."""
        inputs = self.base.graph.input
        inputs.append(helper.make_tensor_value_info("learning_rate", TensorProto.FLOAT, [1]))
        inputs.append(helper.make_tensor_value_info("step", TensorProto.INT64, [1]))
        for name in ("params", "gradients", *moments):
            inputs.append(helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None))
        return "gradients" if self._clip_grad is None else self._clip_grad("gradients")

    def _add_update(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        flag = add_node(op_type, *inputs, stem="updated", domain=ORT_DOMAIN, **attributes)
        self.base.graph.output.append(helper.make_tensor_value_info(flag, TensorProto.BOOL, [1]))
        return flag


class SGD(_Optimizer):
    """Plain gradient descent. `clip_grad` may be a `ClipGradNorm`."""

    def build(self, parameters: Parameters) -> str:
        gradients = self._add_inputs("first_order_moments")  # unread, but ONNX Runtime feeds it
        return self._add_update("SGDOptimizerV2", "learning_rate", "params", gradients)


class AdamW(_Optimizer):
    """AdamW with ONNX Runtime's formula and defaults. `clip_grad` may be a `ClipGradNorm`."""

    def __init__(
        self,
        bias_correction: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-6,
        weight_decay: float = 0.0,
        clip_grad: Block | None = None,
    ) -> None:
        super().__init__(clip_grad)
        self._attributes = {
            "adam_mode": 1,
            "alpha": float(betas[0]),
            "beta": float(betas[1]),
            "correct_bias": int(bias_correction),
            "epsilon": float(eps),
            "weight_decay": float(weight_decay),
        }

    def build(self, parameters: Parameters) -> str:
        moments = "first_order_moments", "second_order_moments"
        inputs = "learning_rate", "step", "params", self._add_inputs(*moments), *moments
        return self._add_update("AdamWOptimizer", *inputs, **self._attributes)
