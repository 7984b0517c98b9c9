"""The gradients of activations and of Softmax."""

import math

import numpy as np

from ort_training_rows.row import Row, ms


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
