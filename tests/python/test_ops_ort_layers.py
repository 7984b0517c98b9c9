"""The convolutions, pools, normalizations and Resize of ONNX Runtime's training graphs."""

import numpy as np
import pytest
from onnx import helper

from harness import (
    DTYPES,
    array,
    check_error,
    check_forward,
    check_gradient,
    const,
    graph,
    node,
    op,
    run_ort,
)
from ort_training_support import CONTRIB, linear_gradient, numeric_gradients

both_types = pytest.mark.parametrize("kind", ["f32", "f64"])


def typed(kind, *arrays):
    return [np.asarray(x).astype(DTYPES[kind]) for x in arrays]


def result_like(case):
    return array(f"f32{list(run_ort(case.model, case.feeds)[0].shape)}", seed=7)


CONVOLUTIONS = [
    ("Conv", [2, 3, 7], [4, 3, 3], {"strides": [2], "pads": [1, 2]}),
    ("Conv", [2, 3, 5, 6], [4, 3, 3, 2], {}),
    ("Conv", [2, 4, 5, 6], [6, 2, 2, 2], {"group": 2, "dilations": [2, 1]}),
    ("Conv", [2, 4, 5, 6], [4, 1, 3, 2], {"group": 4, "pads": [1, 0, 1, 1]}),
    ("Conv", [1, 2, 6, 5], [3, 2, 3, 3], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
    ("Conv", [2, 2, 3, 4, 3], [3, 2, 2, 2, 2], {"strides": [1, 2, 1]}),
    ("Conv", [1, 3, 3, 4, 3], [3, 1, 2, 3, 1], {"group": 3}),
    ("ConvTranspose", [2, 3, 4], [3, 2, 3], {"strides": [2], "output_padding": [1]}),
    ("ConvTranspose", [2, 4, 3, 4], [4, 3, 2, 3], {"group": 2, "pads": [0, 1, 1, 0]}),
    ("ConvTranspose", [2, 3, 3, 4], [3, 1, 2, 3], {"group": 3, "dilations": [2, 1]}),
    ("ConvTranspose", [1, 2, 3, 3], [2, 2, 3, 3], {"strides": [2, 2], "output_shape": [6, 6]}),
    ("ConvTranspose", [1, 2, 2, 3, 2], [2, 3, 2, 2, 2], {"strides": [2, 1, 2]}),
]


@both_types
@pytest.mark.parametrize(("name", "x", "w", "attributes"), CONVOLUTIONS, ids=str)
def test_convolution_gradients(name, x, w, attributes, kind):
    forward = op(name, f"f32{x}", f"f32{w}", **attributes)
    dy = result_like(forward)
    d_bias = np.moveaxis(dy, 1, 0).reshape(dy.shape[1], -1).sum(1, np.float64)
    expected = typed(kind, *(linear_gradient(forward, key, dy) for key in forward.feeds), d_bias)
    inputs = typed(kind, dy, *forward.feeds.values())
    case = op(f"{name}Grad", *inputs, outputs=3, **attributes, **CONTRIB)
    check_forward(case, oracle=lambda *_: expected)


def test_a_convolution_gradient_without_dx_and_with_a_stored_filter():
    forward = op("Conv", "f32[2,3,5,5]", "f32[4,3,3,3]")
    dy = result_like(forward)
    only = node("ConvGrad", "dy x w", ["", "dw"], **CONTRIB)
    case = graph([only], {"dy": dy, "x": forward.feeds["x0"], "w": const(forward.feeds["x1"])})
    check_forward(case, oracle=lambda *_: typed("f32", linear_gradient(forward, "x1", dy)))


def with_declared_result(only, inputs, shape):
    """As in a training graph, dX is an inner value, and the batch size is dynamic."""
    case = graph([only, node("Identity", "dx", "result")], inputs)
    element = case.model.graph.input[0].type.tensor_type.elem_type
    case.model.graph.value_info.append(helper.make_tensor_value_info("dx", element, shape))
    for value in case.model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    return case


WINDOWS = [
    ([2, 3, 8], {"kernel_shape": [3], "strides": [2]}),
    ([2, 3, 5, 7], {"kernel_shape": [2, 2], "strides": [2, 2]}),
    ([2, 3, 5, 6], {"kernel_shape": [3, 3], "strides": [2, 1], "pads": [1, 0, 1, 2]}),
    ([1, 2, 6, 7], {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
    ([1, 2, 6, 7], {"kernel_shape": [2, 3], "dilations": [2, 1]}),
    ([1, 2, 5, 6], {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ([2, 2, 3, 4, 5], {"kernel_shape": [2, 2, 3], "strides": [1, 2, 1]}),
]


@pytest.mark.parametrize(("kind", "with_padding"), [("f32", 0), ("f32", 1), ("f64", 0)])
@pytest.mark.parametrize(("x", "attributes"), WINDOWS, ids=str)
def test_average_pool_gradient(x, attributes, kind, with_padding):
    attributes = attributes | {"count_include_pad": with_padding}
    forward = op("AveragePool", f"f32{x}", **attributes)
    dy = result_like(forward)
    only = node("AveragePoolGrad", "dy", "dx", **attributes)
    case = with_declared_result(only, {"dy": typed(kind, dy)[0]}, ["batch", *x[1:]])
    expected = typed(kind, linear_gradient(forward, "x0", dy))
    check_forward(case, oracle=lambda _: expected, dynamic=False, rtol=1e-5, atol=1e-6)


@both_types
@pytest.mark.parametrize(("shape", "attributes"), WINDOWS, ids=str)
def test_max_pool_gradient(shape, attributes, kind):
    x = array(f"f32{shape}").round()  # with ties, of which only the first has a gradient
    forward = op("MaxPool", x, outputs=2, **attributes)
    dy, indices = result_like(forward), run_ort(forward.model, forward.feeds)[1]
    sums = np.bincount(indices.ravel(), dy.ravel(), x.size).reshape(shape)
    x, dy, expected = typed(kind, x, dy, sums)
    backward = node("MaxPoolGrad", "dy indices", "dx", **attributes)
    both = graph([node("MaxPool", "x", "y indices", **attributes), backward], {"x": x, "dy": dy})
    check_forward(both, oracle=lambda *_: expected)
    alone = with_declared_result(backward, {"dy": dy, "indices": indices}, ["batch", *shape[1:]])
    check_forward(alone, oracle=lambda *_: expected, dynamic=False)


EPSILON = 2.0**-7


def statistics(x, axes, centres=True):
    """The mean and the inverse deviation."""
    x = x.astype(np.float64)
    mean = x.mean(axes, keepdims=True) * centres
    return mean, (np.mean((x - mean) ** 2, axes, keepdims=True) + EPSILON) ** -0.5


def normalized(x, axes, centres=True):
    mean, inverse = statistics(x, axes, centres)
    return (x - mean) * inverse


def all_but_channels(x):
    return (0, *range(2, x.ndim))


def batch_norm(x, scale, bias, *_):
    column = (-1, *[1] * (x.ndim - 2))
    return normalized(x, all_but_channels(x)) * scale.reshape(column) + bias.reshape(column)


BATCHES = [[6, 3], [2, 3, 5], [2, 19, 3, 2], [2, 2, 3, 2, 2]]


def batch_norm_node(shape, kind="f32"):
    vector = f"{kind}[{shape[1]}]"
    inputs = [f"{kind}{shape}", vector, vector, vector, f"{vector}:1..2"]
    return op("BatchNormInternal", *inputs, outputs=5, epsilon=EPSILON, momentum=0.75, **CONTRIB)


@both_types
@pytest.mark.parametrize("shape", BATCHES, ids=str)
def test_batch_norm_keeps_its_statistics(shape, kind):
    def oracle(x, scale, bias, old_mean, old_variance):
        mean, inverse = (each.ravel() for each in statistics(x, all_but_channels(x)))
        variance = x.var(all_but_channels(x), np.float64)
        running = [0.75 * old_mean + 0.25 * mean, 0.75 * old_variance + 0.25 * variance]
        return typed(kind, batch_norm(x, scale, bias), *running, mean, inverse)

    check_forward(batch_norm_node(shape, kind), oracle=oracle)


def test_batch_norm_of_an_evaluation_graph_may_list_its_extra_outputs():
    def oracle(x, scale, bias, mean, variance):
        return (x - mean) / np.sqrt(variance + np.float32(1e-5)) * scale + bias, mean, variance

    inputs = ["f32[6,3]", *["f32[3]:1..2"] * 4]
    check_forward(op("BatchNormalization", *inputs, outputs=3, training_mode=0), oracle=oracle)


def test_batch_norm_that_keeps_its_statistics_has_a_gradient():
    check_gradient(batch_norm_node([2, 3, 5]), wrt=[0, 1, 2], function=batch_norm)


@both_types
@pytest.mark.parametrize("shape", BATCHES, ids=str)
def test_batch_norm_gradient(shape, kind):
    x, dy, scale = array(f"f32{shape}"), array(f"f32{shape}", 1), array(f"f32[{shape[1]}]")
    expected = numeric_gradients(lambda *point: [batch_norm(*point)], [x, scale, scale], [dy])
    saved = [each.ravel() for each in statistics(x, all_but_channels(x))]
    case = op("BatchNormalizationGrad", *typed(kind, dy, x, scale, *saved), outputs=3, **CONTRIB)
    check_forward(
        case, oracle=lambda *_: typed(kind, *expected), atol=1e-5 if kind == "f32" else 1e-7
    )


@both_types
@pytest.mark.parametrize("prefix", ["", "Simplified", "Invertible"])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ([2, 3, 19], {"epsilon": EPSILON}),
        ([2, 3, 19], {}),
        ([2, 3, 4], {"axis": 1, "epsilon": EPSILON}),
        ([3, 4], {"axis": -2}),
    ],
    ids=str,
)
def test_layer_norm_gradients(shape, attributes, prefix, kind):
    axes = tuple(range(len(shape))[attributes.get("axis", -1) :])
    centres = prefix != "Simplified"
    x, dy = array(f"f32{shape}"), array(f"f32{shape}", 1)
    scale, bias = (array(f"f32{shape[axes[0] :]}:0.5..2", seed) for seed in range(2))

    def layer(x, scale, bias):
        return [normalized(x, axes, centres) * scale + bias]

    expected = numeric_gradients(layer, [x, scale, bias], [dy])[: 2 + centres]
    mean, inverse = statistics(x, axes, centres)
    saved = {
        "": [x, scale, mean],
        "Simplified": [x, scale],
        "Invertible": [*layer(x, scale, bias), scale, bias],
    }
    inputs = typed(kind, dy, *saved[prefix], inverse)
    name = f"{prefix}LayerNormalizationGrad"
    case = op(name, *inputs, outputs=len(expected), **attributes, **CONTRIB)
    check_forward(
        case, oracle=lambda *_: typed(kind, *expected), atol=1e-5 if kind == "f32" else 1e-7
    )


@both_types
@pytest.mark.parametrize(
    ("settings", "attributes"),
    [
        ([None, [1, 1, 2, 1.5]], {}),
        ([None, [1, 1, 1.7, 0.6]], {"mode": "linear"}),
        ([None, None, [2, 2, 5, 7]], {"mode": "cubic"}),
        ([None, [], [5, 7]], {"mode": "linear", "axes": [3, -2]}),
        (
            [[0, 0, 0.25, 0, 1, 1, 1, 0.75], None, [2, 2, 4, 3]],
            {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"},
        ),
    ],
    ids=str,
)
def test_resize_gradient(settings, attributes, kind):
    pairs = zip(settings, [np.float32, np.float32, np.int64], strict=False)
    stored = [None if each is None else const(np.array(each, dtype)) for each, dtype in pairs]
    forward = op("Resize", "f32[2,2,3,4]", *stored, **attributes)
    dy = result_like(forward)
    inputs = [*typed(kind, dy, forward.feeds["x0"]), *stored[:2]]
    expected = typed(kind, linear_gradient(forward, "x0", dy))
    case = op("ResizeGrad", *inputs, **attributes, **CONTRIB)
    check_forward(case, oracle=lambda *_: expected, rtol=1e-4, atol=1e-5)


ROWS = "f32[4,3]"
MISFIT = "must be|same shape|cannot|does not"
BAD_NODES = [
    ("ConvGrad", ["f32[2,4,4]", "f32[2,3,5]", "f32[4,3,3]"]),
    ("ConvGrad", ["f32[2,4]", "f32[2,3,5]", "f32[4,3,3]"]),
    ("ConvTransposeGrad", ["f32[2,4,6]", "f32[2,3,5]", "f32[3,4,3]"]),
    ("BatchNormalizationGrad", ["f32[5,3]", ROWS, "f32[3]", "f32[3]", "f32[3]"]),
    ("BatchNormalizationGrad", [ROWS, ROWS, "f32[2]", "f32[3]", "f32[3]"]),
    ("BatchNormalizationGrad", [ROWS, ROWS, "f32[3]", "f32[2]", "f32[3]"]),
    ("BatchNormalizationGrad", [ROWS, ROWS, "f32[3]", "f32[3]", "f32[2]"]),
    ("LayerNormalizationGrad", [ROWS, ROWS, const("f32[2]"), "f32[4,1]", "f32[4,1]"]),
    ("LayerNormalizationGrad", ["f32[2,3]", ROWS, const("f32[3]"), "f32[4,1]", "f32[4,1]"]),
    ("SimplifiedLayerNormalizationGrad", [ROWS, ROWS, const("f32[2]"), "f32[4,1]"]),
    ("SimplifiedLayerNormalizationGrad", ["f32[2,3]", ROWS, const("f32[3]"), "f32[4,1]"]),
]


@pytest.mark.parametrize(("name", "inputs"), BAD_NODES, ids=str)
def test_shapes_that_do_not_fit(name, inputs):
    check_error(op(name, *inputs, epsilon=EPSILON, **CONTRIB), MISFIT)


@both_types
@pytest.mark.parametrize(
    ("declared", "message"),
    [([2, 3, 9], "same shape"), ([2, 3, "width"], "must declare"), (None, "must declare")],
)
def test_a_pool_gradient_checks_the_declared_shape(declared, message, kind):
    only = node("AveragePoolGrad", "dy", "dx", kernel_shape=[2])
    case = with_declared_result(only, {"dy": f"{kind}[2,3,4]"}, declared)
    check_error(case, message, dynamic=False)


def test_max_pool_gradient_checks_its_indices():
    only = node("MaxPoolGrad", "dy indices", "dx", kernel_shape=[2])
    case = with_declared_result(only, {"dy": "f32[1,1,2]", "indices": "i64[1,1,2]:3..9"}, [1, 1, 3])
    check_error(case, "out of range", dynamic=False)
