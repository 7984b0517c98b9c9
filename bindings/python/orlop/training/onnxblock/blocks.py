"""Blocks of one node or value each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from orlop.training.onnxblock import _graphs
from orlop.training.onnxblock.model_accessor import (
    ORT_DOMAIN,
    add_constant,
    add_input,
    add_node,
    current,
)


class Block(ABC):
    """Adds to the model under construction when it is called. Values are passed by name.

    Attributes:
        base: That model, which `build` may also edit directly.
    """

    base: ModelProto

    def __init__(self, temp_file_name: str = "temp.onnx") -> None:  # noqa: B027
        """`temp_file_name` has no effect, since no temporary file is needed."""

    @abstractmethod
    def build(self, *args: Any, **kwargs: Any) -> Any:
        """Adds the nodes, and returns the name of the result, or a tuple of names."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.base = current().model
        return self.build(*args, **kwargs)

    def infer_shapes_on_base(self) -> ModelProto:
        """A copy of the model, which declares the types that can be inferred."""
        model = _graphs.copy_of(current().model)
        graph, inferred = model.graph, _graphs.inferred_values(model)
        for output in graph.output:
            output.CopyFrom(inferred.pop(output.name, output))
        results = [name for node in graph.node for name in node.output if name in inferred]
        del graph.value_info[:]
        graph.value_info.extend(inferred[name] for name in results)
        return model


class _Binary(Block):
    _op_type: str

    def build(self, input_name1: str, input_name2: str) -> str:
        return add_node(self._op_type, input_name1, input_name2)


class Add(_Binary):
    """The sum of two values."""

    _op_type = "Add"


class Sub(_Binary):
    """The first value less the second."""

    _op_type = "Sub"


class Mul(_Binary):
    """The product of two values, element by element."""

    _op_type = "Mul"


class Div(_Binary):
    """The first value over the second."""

    _op_type = "Div"


class _Unary(Block):
    _op_type: str

    def build(self, input_name: str) -> str:
        return add_node(self._op_type, input_name)


class Sigmoid(_Unary):
    """The logistic function."""

    _op_type = "Sigmoid"


class Log(_Unary):
    """The natural logarithm."""

    _op_type = "Log"


class Neg(_Unary):
    """The negative."""

    _op_type = "Neg"


class Abs(_Unary):
    """The magnitude."""

    _op_type = "Abs"


class _Reduction(Block):
    _op_type: str

    def __init__(self, keepdims: bool = True) -> None:
        self._keepdims = keepdims

    def build(self, input_name: str) -> str:
        return add_node(self._op_type, input_name, keepdims=int(self._keepdims))


class ReduceMean(_Reduction):
    """The mean of all elements."""

    _op_type = "ReduceMean"


class ReduceSum(_Reduction):
    """The sum of all elements."""

    _op_type = "ReduceSum"


class ReduceAllL2(Block):
    """The norm of the elements of several values together."""

    def build(self, *reduce_node_input_names: str) -> str:
        norm = add_node("ReduceAllL2", *reduce_node_input_names, domain=ORT_DOMAIN)
        declared = helper.make_tensor_value_info(norm, TensorProto.FLOAT, None)
        self.base.graph.value_info.append(declared)
        return norm


class Pow(Block):
    """A fixed power."""

    def __init__(self, exponent: float) -> None:
        self._exponent = np.array([exponent], np.float32)

    def build(self, pow_input_name: str) -> str:
        return add_node("Pow", pow_input_name, add_constant("pow_exponent", self._exponent))


class Clip(Block):
    """Keeps a value within the bounds that are given."""

    def __init__(self, clip_min: float | None = None, clip_max: float | None = None) -> None:
        self._bounds = clip_min, clip_max

    def build(self, clip_input_name: str) -> str:
        bounds = ["" if x is None else add_constant("bound", np.float32(x)) for x in self._bounds]
        return add_node("Clip", clip_input_name, *bounds)


class Cast(Block):
    """Converts to an element type, such as `onnx.TensorProto.FLOAT`."""

    def __init__(self, to: int) -> None:
        self._to = to

    def build(self, cast_input_name: str) -> str:
        return add_node("Cast", cast_input_name, to=self._to)


class Constant(Block):
    """A float32 initializer of shape [1]."""

    def __init__(self, value_float: float) -> None:
        self._value = np.array([value_float], np.float32)

    def build(self) -> str:
        return add_constant("initializer", self._value)


class SequenceConstruct(Block):
    """A sequence of the values."""

    def build(self, *sequence_input_names: str) -> str:
        return add_node("SequenceConstruct", *sequence_input_names)


class PassThrough(Block):
    """Adds nothing, and returns the tuple of its arguments."""

    def build(self, *input_names: str) -> tuple[str, ...]:
        return input_names


class InputLike(Block):
    """A new input of the graph, with the type and shape of the value `like`."""

    def __init__(self, like: str) -> None:
        self._like = like

    def build(self, input_name: str | None = None) -> str:
        return add_input(self._like, input_name).name


class LabelEncoder(Block):
    """Maps keys to values. The arguments are the attributes of ONNX's operator."""

    def __init__(
        self,
        default_float: float = 0.0,
        default_int64: int = -1,
        default_string: str = "_Unused",
        keys_floats: Sequence[float] | None = None,
        keys_int64s: Sequence[int] | None = None,
        keys_strings: Sequence[str] | None = None,
        values_floats: Sequence[float] | None = None,
        values_int64s: Sequence[int] | None = None,
        values_strings: Sequence[str] | None = None,
    ) -> None:
        self._attributes: dict[str, Any] = {
            "default_float": float(default_float),
            "default_int64": default_int64,
            "default_string": default_string,
            "keys_floats": keys_floats,
            "keys_int64s": keys_int64s,
            "keys_strings": keys_strings,
            "values_floats": values_floats,
            "values_int64s": values_int64s,
            "values_strings": values_strings,
        }

    def build(self, label_encoder_input_name: str) -> str:
        name = label_encoder_input_name
        return add_node("LabelEncoder", name, domain="ai.onnx.ml", **self._attributes)


class Linear(Block):
    """`alpha * x @ weight + beta * bias`, with both drawn by `numpy.random.randn`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        alpha: float = 1.0,
        beta: float = 1.0,
    ) -> None:
        self._shapes: dict[str, tuple[int, ...]] = {"linear.weight": (in_features, out_features)}
        if bias:
            self._shapes["linear.bias"] = (out_features,)
        self._alpha, self._beta = float(alpha), float(beta)

    def build(self, linear_input_name: str) -> str:
        weights = [
            add_constant(stem, np.random.standard_normal(shape).astype(np.float32))
            for stem, shape in self._shapes.items()
        ]
        return add_node("Gemm", linear_input_name, *weights, alpha=self._alpha, beta=self._beta)
