"""Convolutions that are large enough for Winograd's method, against sums in float64."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import orlop
from harness import array, const, graph, node
from harness.running import declared_and_dynamic, in_every_configuration

# The largest error that docs/limits.md allows, as a share of the results' root mean square.
BOUND = 2e-5

# images, channels, filters, height, width, pads
SHAPES = {
    "tiles of 4": (2, 32, 48, 16, 12, [1, 1, 1, 1]),
    "tiles of 3": (9, 64, 64, 6, 6, [1, 1, 1, 1]),
    "one tile for each image": (40, 80, 72, 3, 3, [1, 1, 1, 1]),
    "ragged tiles and vectors": (3, 45, 37, 19, 15, [1, 1, 1, 1]),
    "no padding": (2, 48, 40, 18, 22, [0, 0, 0, 0]),
    "uneven padding, wider than the kernel": (4, 48, 48, 13, 14, [3, 0, 0, 2]),
    "fewer tiles than filters": (1, 150, 130, 12, 16, [1, 1, 1, 1]),
    "several blocks of such tiles": (7, 70, 140, 16, 16, [1, 1, 1, 1]),
    "several blocks of shared channels": (2, 270, 33, 20, 20, [1, 1, 1, 1]),
    "a sum that is split": (11, 40, 35, 20, 20, [1, 1, 1, 1]),
}


def patches_of(x, pads):
    padded = np.pad(np.float64(x), [(0, 0), (0, 0), pads[::2], pads[1::2]])
    return sliding_window_view(padded, (3, 3), axis=(2, 3))


def convolve(x, w, pads):
    return np.einsum("ncyxij,kcij->nkyx", patches_of(x, pads), np.float64(w), optimize=True)


def gradients(x, w, dy, pads):
    dw = np.einsum("ncyxij,nkyx->kcij", patches_of(x, pads), np.float64(dy), optimize=True)
    padded = convolve(dy, w[:, :, ::-1, ::-1].swapaxes(0, 1), [2] * 4)
    return padded[:, :, pads[0] :, pads[1] :][:, :, : x.shape[2], : x.shape[3]], dw


def operands(name):
    images, channels, filters, height, width, pads = SHAPES[name]
    w = array(f"f32[{filters},{channels},3,3]") / np.float32(9 * channels) ** 0.5
    return array(f"f32[{images},{channels},{height},{width}]"), w, pads


def check(case, compute, expected):
    """Also checks that the method is in use, since the plain sum gives other bits."""

    def within_bound(results):
        for actual, wanted in zip(results, expected, strict=True):
            assert np.abs(actual - wanted).max() <= BOUND * np.sqrt(np.mean(wanted**2))

    in_every_configuration(declared_and_dynamic(case, dynamic=True), compute, within_bound)
    plain = compute(case, orlop.SessionOptions(disabled_rewrites=["winograd"]))
    for first, second in zip(compute(case, orlop.SessionOptions()), plain, strict=True):
        assert not np.array_equal(first, second)


def forward(case, options):
    return orlop.InferenceSession(case.model, options).run(None, case.feeds)


@pytest.mark.parametrize("name", SHAPES)
def test_constant_weights(name):
    x, w, pads = operands(name)
    case = graph([node("Conv", ["x", "w"], ["y"], pads=pads)], {"x": x, "w": const(w)})
    check(case, forward, [convolve(x, w, pads)])


@pytest.mark.parametrize("name", SHAPES)
def test_fed_weights_and_both_gradients(name):
    x, w, pads = operands(name)
    y = convolve(x, w, pads)
    dy = array(f"f32{list(y.shape)}", seed=1)

    def differentiate(case, options):
        session = orlop.InferenceSession(case.model, options)
        values, found = orlop.value_and_grad(session, case.feeds, "y", ["x", "w"], cotangent=dy)
        return [values["y"], found["x"], found["w"]]

    case = graph([node("Conv", ["x", "w"], ["y"], pads=pads)], {"x": x, "w": w})
    dx, dw = gradients(x, w, dy, pads)
    check(case, differentiate, [y, dx, dw])


@pytest.mark.parametrize(
    ("activation", "formula"), [("Relu", lambda y: np.maximum(y, 0)), ("Tanh", np.tanh)]
)
@pytest.mark.parametrize("name", ["ragged tiles and vectors", "fewer tiles than filters"])
def test_epilogues(name, activation, formula):
    x, w, pads = operands(name)
    y = convolve(x, w, pads)
    bias, rest = array(f"f32[{len(w)}]"), array(f"f32[{len(w)},{x.shape[1]},1,1]") / 8
    nodes = [
        node("Conv", ["x", "rest"], ["skip"]),
        node("Conv", ["x", "w", "bias"], ["c"], pads=pads),
        node("Add", ["c", "skip"], ["sum"]),
        node(activation, ["sum"], ["y"]),
    ]
    case = graph(nodes, {"x": x, "w": const(w), "bias": const(bias), "rest": const(rest)})
    skip = np.einsum("ncyx,kc->nkyx", np.float64(x), rest[:, :, 0, 0])
    check(case, forward, [formula(y + bias[:, None, None] + skip)])


def test_a_gradient_is_gated_by_the_relu_before_it():
    x, w, pads = operands("ragged tiles and vectors")
    dy = array(f"f32{list(convolve(x, w, pads).shape)}", seed=1)
    nodes = [node("Relu", ["x"], ["r"]), node("Conv", ["r", "w"], ["y"], pads=pads)]

    def differentiate(case, options):
        session = orlop.InferenceSession(case.model, options)
        return [orlop.grad(session, case.feeds, "y", "x", cotangent=dy)["x"]]

    expected = gradients(x, w, dy, pads)[0] * (x > 0)
    check(graph(nodes, {"x": x, "w": const(w)}), differentiate, [expected])


def test_weights_give_the_same_bits_packed_or_not():
    x, w, pads = operands("fewer tiles than filters")
    case = graph([node("Conv", ["x", "w"], ["y"], pads=pads)], {"x": x, "w": const(w)})
    unpacked = orlop.SessionOptions(disabled_rewrites=["pack-weights"])
    np.testing.assert_array_equal(forward(case, unpacked), forward(case, orlop.SessionOptions()))
