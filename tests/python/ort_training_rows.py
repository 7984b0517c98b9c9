"""Cases of ONNX Runtime's training operators, each with a float64 formula of its results."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from harness import Case, array, const, ints, op

YES, NO = np.array([True]), np.array([False])


def ms(op_type, *inputs, **arguments):
    return op(op_type, *inputs, domain="com.microsoft", opset=17, **arguments)


def converted(x, source, target):
    if isinstance(x, list | tuple):
        return [converted(item, source, target) for item in x]
    return None if x is None else np.asarray(x, target if np.asarray(x).dtype == source else None)


@dataclass
class Row:
    """`formula` takes the node's inputs and its attributes."""

    formula: Callable
    case: Case

    def __str__(self):
        return str(self.case)

    def in_float64(self, *fed):
        body = self.case.model.graph
        values = {x.name: numpy_helper.to_array(x) for x in body.initializer}
        values |= zip(self.case.feeds, fed, strict=False)  # the constants may follow
        inputs = [values.get(name) for name in body.node[0].input]
        attributes = {a.name: helper.get_attribute_value(a) for a in body.node[0].attribute}
        results = self.formula(*converted(inputs, np.float32, np.float64), **attributes)
        return list(results if isinstance(results, tuple) else [results])[: len(body.output)]

    def oracle(self, *fed):
        wide = any(getattr(x, "dtype", None) == np.float64 for x in fed)
        return converted(self.in_float64(*fed), np.float64, np.float64 if wide else np.float32)


def slope(function, x):
    """By differences of the fourth order."""
    h = 1e-3
    near, far = function(x + h) - function(x - h), function(x + 2 * h) - function(x - 2 * h)
    return (8 * near - far) / (12 * h)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def fast_gelu(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def quick_gelu_grad(dy, x, alpha=1.702):
    return dy * slope(lambda at: at / (1 + np.exp(-alpha * at)), x)


ACTIVATIONS = {
    "ReluGrad": lambda dy, x: dy * (x > 0),
    "SigmoidGrad": lambda dy, y: dy * y * (1 - y),
    "TanhGrad": lambda dy, y: dy * (1 - y**2),
    "LeakyReluGrad": lambda dy, y, alpha=0.01: np.where(y > 0, dy, alpha * dy),
    "GeluGrad": lambda dy, x, bias=0: dy * slope(gelu, x + bias),
    "FastGeluGrad": lambda dy, x, bias=0: dy * slope(fast_gelu, x + bias),
    "QuickGeluGrad": quick_gelu_grad,
}
KINK = np.float32([-1, -0.0, 0, 2])

ROWS = [Row(formula, ms(name, "f32[3,19]", "f32[3,19]")) for name, formula in ACTIVATIONS.items()]
ROWS += [
    Row(ACTIVATIONS["ReluGrad"], ms("ReluGrad", "f32[4]", KINK)),
    Row(ACTIVATIONS["ReluGrad"], ms("ReluGrad", "f64[4]", np.float64(KINK))),
    Row(ACTIVATIONS["LeakyReluGrad"], ms("LeakyReluGrad", "f32[4]", KINK, alpha=0.3)),
    Row(quick_gelu_grad, ms("QuickGeluGrad", "f32[7]", "f32[7]", alpha=1.0)),
    Row(ACTIVATIONS["GeluGrad"], ms("BiasGeluGrad_dX", "f32[2,5]", "f32[2,5]", "f32[5]")),
    Row(ACTIVATIONS["FastGeluGrad"], ms("BiasFastGeluGrad_dX", "f32[2,5]", "f32[2,5]", "f32[5]")),
]


def log_softmax(x, axis):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def class_shares(scores, labels, weights, ignored, reduction):
    """How much each log-probability counts in the loss."""
    hot = np.moveaxis(labels[..., None] == np.arange(scores.shape[1]), -1, 1)
    shares = hot * (labels != ignored)[:, None] * 1.0
    if weights is not None:
        shares *= weights.reshape(-1, *[1] * (scores.ndim - 2))
    return shares / (shares.sum() or 1) if reduction == b"mean" else shares


def cross_entropy(scores, labels, weights=None, ignored=-1, reduction=b"mean"):
    logs = log_softmax(scores, 1)
    terms = -logs * class_shares(scores, labels, weights, ignored, reduction)
    return terms.sum(1 if reduction == b"none" else None), logs


def cross_entropy_grad(dy, logs, labels, weights=None, ignore_index=-1, bias=0, reduction=b"mean"):
    shares = class_shares(logs, labels, weights, ignore_index, reduction)
    d_logs = -shares * (dy[:, None] if reduction == b"none" else dy)
    return d_logs - np.exp(logs) * d_logs.sum(1, keepdims=True) + bias


def cross_entropy_rows(dims, reduction, weights):
    scores, labels = f"f32[5,4{dims}]", f"i64[5{dims}]:0..4"
    dy = f"f32[5{dims}]" if reduction == "none" else "f32[]"
    backward = (dy, log_softmax(array(scores), 1), labels, weights)
    name, two, given = "SoftmaxCrossEntropyLoss", np.array(2), {"reduction": reduction}
    return [
        Row(cross_entropy, ms(f"{name}Internal", scores, labels, weights, two, outputs=2, **given)),
        Row(cross_entropy_grad, ms(f"{name}Grad", *backward, **given)),
        Row(cross_entropy_grad, ms(f"{name}Grad", *backward, ignore_index=1, **given)),
        Row(cross_entropy_grad, ms(f"{name}InternalGrad", *backward, two, scores, **given)),
    ]


for reduction in ("mean", "sum", "none"):
    ROWS += cross_entropy_rows("", reduction, None)
    ROWS += cross_entropy_rows(",2,3", reduction, "f32[4]:0.5..2")
ROWS += [
    Row(cross_entropy_grad, ms("SoftmaxCrossEntropyLossGrad", "f32[]", "f32[3,2]:-3..0", labels))
    for labels in (np.int32([1, -1, 0]), ints(-1, -1, -1))
]


def concat(*parts, axis):
    return np.concatenate(parts, axis), ints(*(part.shape[axis] for part in parts))


def split(x, lengths, axis=0):
    return tuple(np.split(x, np.cumsum(lengths)[:-1], axis))


def scale(x, factor, scale_down=0):
    return x / factor.item() if scale_down else x * factor.item()


def broadcast_axes(*shapes):
    whole = np.broadcast_shapes(*(tuple(shape) for shape in shapes))
    padded = [[None] * (len(whole) - len(shape)) + list(shape) for shape in shapes]
    backwards = range(len(whole))[::-1]
    return tuple(ints(*(i for i in backwards if dims[i] != whole[i])) for dims in padded)


def reduce_sum(x, axes, keepdims=1, noop_with_empty_axes=0):
    return x.sum(tuple(axes) if len(axes) or noop_with_empty_axes else None, keepdims=keepdims)


def div_grad(dy, a, b):
    return (dy / b).sum(1, keepdims=True), (-dy * a / b**2).sum(0)


def accumulate(buffer, value, overwrite=False):
    return YES, value if overwrite else buffer + value


ROWS += [
    Row(concat, ms("ConcatTraining", "f32[2,3]", "f32[2,1]", "f32[2,0]", axis=-1, outputs=2)),
    Row(concat, ms("ConcatTraining", "i64[2]", "i64[1]", axis=0)),
    Row(split, ms("SplitTraining", "f32[5,2]", ints(2, 3), outputs=2)),
    Row(split, ms("SplitTraining", "f32[2,5]", const(ints(1, 0, 4)), axis=-1, outputs=3)),
    Row(scale, ms("Scale", "f32[2,3]", "f32[1]")),
    Row(scale, ms("Scale", "f32[]", ints(6), scale_down=1)),
    Row(scale, ms("Scale", "f64[3]", np.array(6, np.int32), scale_down=1)),
    Row(broadcast_axes, ms("BroadcastGradientArgs", ints(2, 1, 4, 1), ints(3, 1, 1), outputs=2)),
    Row(broadcast_axes, ms("BroadcastGradientArgs", ints(), const(ints(1, 3)), outputs=2)),
    Row(broadcast_axes, ms("BroadcastGradientArgs", ints(2, 3), ints(2, 3), outputs=2)),
    Row(broadcast_axes, ms("BroadcastGradientArgs", const(ints(1, 3)), const(ints(0, 1)))),
    Row(reduce_sum, ms("ReduceSumTraining", "f32[2,3,4]", ints(2, 0), keepdims=0)),
    Row(reduce_sum, ms("ReduceSumTraining", "f32[2,3]", ints())),
    Row(reduce_sum, ms("ReduceSumTraining", "f32[2,3]", ints(), noop_with_empty_axes=1)),
    Row(div_grad, ms("DivGrad", "f32[2,3]", "f32[2,1]", "f32[3]:1..2", outputs=2)),
    Row(accumulate, ms("InPlaceAccumulatorV2", "f32[2,3]", "f32[2,3]", outputs=2)),
    Row(accumulate, ms("InPlaceAccumulatorV2", "f32[2,3]", "f32[2,3]", NO, outputs=2)),
    Row(accumulate, ms("InPlaceAccumulatorV2", np.float32([np.nan, 1]), "f32[2]", YES, outputs=2)),
    Row(accumulate, ms("InPlaceAccumulatorV2", "f32[2]", "f32[2]", YES)),
]
