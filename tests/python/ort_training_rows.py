"""Cases of ONNX Runtime's training operators, each with a float64 formula of its results."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from harness import Case, array, const, ints, op, seq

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
        return re.sub(r"(?s)\[array.*\)\]", "sequences", str(self.case)).replace(
            "-domain=com.microsoft", ""
        )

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
    Row(scale, ms("Scale", "f64[3]", np.array(8, np.int32), scale_down=1)),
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


def softmax_grad(dy, y, axes):
    return y * (dy - (dy * y).sum(axes, keepdims=True))


def log_softmax_grad(dy, y, axes):
    return dy - np.exp(y) * dy.sum(axes, keepdims=True)


def softmax_row(name, formula, axes, **attributes):
    case = ms(name, "f32[2,3,5]", "f32[2,3,5]:-1..1", **attributes)
    return Row(lambda dy, y, axis=None: formula(dy, y, axes), case)


for name, formula in (("SoftmaxGrad", softmax_grad), ("LogSoftmaxGrad", log_softmax_grad)):
    ROWS += [
        softmax_row(name, formula, (1, 2)),
        softmax_row(name, formula, (0, 1, 2), axis=-3),
        softmax_row(f"{name}_13", formula, 2),
        softmax_row(f"{name}_13", formula, 0, axis=0),
        softmax_row(f"{name}_13", formula, 1, axis=-2),
    ]


def added_at(shape, places, dy):
    dx = np.zeros(shape)
    np.add.at(dx, tuple(places), dy)
    return dx


def gather_grad(shape, indices, dy, axis=0):
    return added_at(shape, [slice(None)] * (axis % len(shape)) + [indices], dy)


def gather_elements_grad(dy, shape, indices, axis=0):
    places = list(np.indices(indices.shape))
    places[axis] = indices
    return added_at(shape, places, dy)


def gather_nd_grad(shape, indices, dy, batch_dims=0):
    batches = np.indices(indices.shape[:-1])[:batch_dims]
    return added_at(shape, [*batches, *np.moveaxis(indices, -1, 0)], dy)


def slice_grad(dy, shape, starts, ends, axes=None, steps=None):
    places = [slice(None)] * len(shape)
    for i, bounds in enumerate(zip(starts, ends, strict=True)):
        places[i if axes is None else axes[i]] = slice(*bounds, 1 if steps is None else steps[i])
    return added_at(shape, places, dy)


def dropout_grad(dy, mask, ratio=None, training=False):
    return dy * mask / (1 - (0.5 if ratio is None else ratio)) if training else dy


def fake_quant(x, step, zero_point, quant_min=0, quant_max=255):
    codes = np.rint(x / step) + zero_point
    return (codes.clip(quant_min, quant_max) - zero_point) * step, (quant_min <= codes) & (
        codes <= quant_max
    )


def norm_of_all(*tensors):
    return np.sqrt(sum((x**2).sum() for x in tensors))


TIES = np.float32([-2, -0.75, -0.25, 0.25, 0.75, 1.2, 1.3, 200])
HALF, ONE = np.float32([0.5]), np.float32([1])
ROWS += [
    Row(gather_grad, ms("GatherGrad", ints(4, 3), "i64[2,5]:-4..4", "f32[2,5,3]")),
    Row(gather_grad, ms("GatherGrad", const(ints(2, 4)), "i32[]:0..4", "f32[2]", axis=-1)),
    Row(gather_elements_grad, ms("GatherElementsGrad", "f32[5,2]", ints(3, 2), "i64[5,2]:-3..3")),
    Row(
        gather_elements_grad,
        ms("GatherElementsGrad", "f32[2,4]", ints(3, 2), "i32[2,4]:0..2", axis=1),
    ),
    Row(gather_nd_grad, ms("GatherNDGrad", ints(2, 2, 3), "i64[6,2]:0..2", "f32[6,3]")),
    Row(
        gather_nd_grad, ms("GatherNDGrad", ints(2, 3), "i64[2,4,1]:0..3", "f32[2,4]", batch_dims=1)
    ),
    Row(slice_grad, ms("SliceGrad", "f32[2,3]", ints(4, 3), ints(1), ints(-1))),
    Row(
        slice_grad,
        ms("SliceGrad", "f32[2,3]", const(ints(2, 6)), ints(-1), ints(-99), ints(1), ints(-2)),
    ),
    Row(dropout_grad, ms("DropoutGrad", "f32[3,7]", "bool[3,7]", "f32[]:0.1..0.9", np.True_)),
    Row(dropout_grad, ms("DropoutGrad", "f32[3,7]", "bool[3,7]", None, const(np.True_))),
    Row(fake_quant, ms("FakeQuant", TIES, HALF, ONE, outputs=2)),
    Row(
        fake_quant,
        ms("FakeQuant", TIES, const(HALF), const(ONE), quant_min=-1, quant_max=3, outputs=2),
    ),
    Row(lambda dy, mask: dy * mask, ms("FakeQuantGrad", "f32[9]", "bool[9]")),
    Row(norm_of_all, ms("ReduceAllL2", "f32[2,3]", "f32[]", "f32[5]")),
]

# Here ONNX Runtime scales the gradient, although Dropout scaled nothing.
CORRECTED_ROWS = [
    Row(dropout_grad, ms("DropoutGrad", "f32[4]", np.ones(4, bool), np.float32(0.25), np.False_)),
    Row(dropout_grad, ms("DropoutGrad", "f32[4]", np.ones(4, bool))),
]


def row_shares(logs, weights, reduction):
    shares = np.ones(logs.shape[:-1]) if weights is None else weights
    return (shares / shares.sum() if reduction == b"mean" else shares)[..., None]


def distributions(logs, labels):
    return labels if labels.ndim == logs.ndim else np.eye(logs.shape[-1])[labels]


def row_loss(scores, labels, weights=None, reduction=b"mean"):
    logs = log_softmax(scores, -1)
    return -(distributions(logs, labels) * logs * row_shares(logs, weights, reduction)).sum(), logs


def row_loss_grad(dy, logs, labels, weights=None, reduction=b"mean"):
    return dy * (np.exp(logs) - distributions(logs, labels)) * row_shares(logs, weights, reduction)


for reduction, weights in (("mean", []), ("mean", ["f32[2,3]:1..2"]), ("sum", ["f32[2,3]:1..2"])):
    logs, name, given = "f32[2,3,4]:-3..0", "SoftmaxCrossEntropy", {"reduction": reduction}
    sparse = (logs, "i64[2,3]:0..4", *weights)
    ROWS += [
        Row(row_loss, op(f"Sparse{name}", *sparse, outputs=2, opset=17, **given)),
        Row(row_loss_grad, op(f"Sparse{name}Grad", "f32[]", *sparse, opset=17, **given)),
    ]
    if weights:
        ROWS += [
            Row(row_loss, ms(name, logs, "f32[2,3,4]:0..1", outputs=2, **given)),
            Row(row_loss_grad, ms(f"{name}Grad", "f32[]", logs, "f32[2,3,4]:0..1", **given)),
        ]


def adamw(rate, step, weights, gradients, means, squares, updates=YES, **given):
    alpha, beta = given.get("alpha", 0.9), given.get("beta", np.float32(0.999).item())
    epsilon, keep = given.get("epsilon", 1e-8), 1 - rate * given.get("weight_decay", 0.01)
    if not updates:
        return NO, weights, means, squares
    biases = [1 - decay**step if given.get("correct_bias", 1) else 1 for decay in (alpha, beta)]

    def update(weight, gradient, mean, square):
        mean, square = (
            alpha * mean + (1 - alpha) * gradient,
            beta * square + (1 - beta) * gradient**2,
        )
        if given.get("adam_mode"):
            change = rate * np.sqrt(biases[1]) / biases[0] * mean / (np.sqrt(square) + epsilon)
            return (weight - change) * keep, mean, square
        change = rate * mean / biases[0] / (np.sqrt(square / biases[1]) + epsilon)
        return weight * keep - change, mean, square

    return YES, *zip(*map(update, weights, gradients, means, squares), strict=True)


def sgd(rate, weights, gradients, updates=YES):
    return updates, [w - updates * rate * g for w, g in zip(weights, gradients, strict=True)]


def clip_norm(gradients, max_norm=1):
    return [g * min(1, max_norm / (norm_of_all(*gradients) + 1e-6)) for g in gradients]


def tensors(bounds):
    return seq(f"f32[3,7]:{bounds}", f"f32[2]:{bounds}")


ADAM_INPUTS = (HALF, ints(3), tensors("-2..2"), tensors("-1..1"), tensors("-1..0"), tensors("0..1"))
TUNED = {"alpha": 0.5, "beta": 0.75, "epsilon": 0.125, "weight_decay": 0.25}
ROWS += [
    Row(adamw, ms("AdamWOptimizer", *ADAM_INPUTS, outputs=4)),
    Row(adamw, ms("AdamWOptimizer", *ADAM_INPUTS, NO, outputs=4)),
    Row(adamw, ms("AdamWOptimizer", *ADAM_INPUTS, outputs=4, **TUNED)),
    Row(adamw, ms("AdamWOptimizer", *ADAM_INPUTS, YES, outputs=4, adam_mode=1, **TUNED)),
    Row(adamw, ms("AdamWOptimizer", *ADAM_INPUTS, outputs=2, adam_mode=1, correct_bias=0)),
    Row(adamw, ms("AdamWOptimizer", *ADAM_INPUTS)),
    Row(sgd, ms("SGDOptimizerV2", HALF, tensors("-2..2"), tensors("-1..1"), outputs=2)),
    Row(sgd, ms("SGDOptimizerV2", HALF, tensors("-2..2"), tensors("-1..1"), NO, outputs=2)),
    Row(clip_norm, ms("InplaceClipGradNorm", tensors("-1..1"))),
    Row(clip_norm, ms("InplaceClipGradNorm", tensors("-1..1"), max_norm=50.0)),
]
