"""LSTM and GRU as ONNX Runtime's training graphs have them."""

import numpy as np
import pytest

import orlop
from harness import array, check_error, check_forward, check_gradient, graph, node, op
from ort_training_support import CONTRIB, numeric_gradients
from recurrent_reference import run_layer

STEPS, BATCH, INPUTS, HIDDEN = 4, 2, 3, 5

# The inputs and outputs of the forward node, and then those of the gradient's.
NAMES = {
    "LSTM": [
        "x w r b lengths h0 c0 p",
        "y y_h y_c cells gates",
        "x w r lengths h0 c0 y cells gates dy dy_h dy_c",
        "dx dw dr db dh0 dc0 dp",
    ],
    "GRU": [
        "x w r b lengths h0",
        "y y_h gates",
        "x w r b lengths h0 y gates dy dy_h",
        "dx dw dr db dh0",
    ],
}
LAYERS = [("LSTM", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1})]
each_layer = pytest.mark.parametrize(("name", "attributes"), LAYERS, ids=str)


def values_for(name, kind="f32"):
    width = HIDDEN * (4 if name == "LSTM" else 3)
    state = [1, BATCH, HIDDEN]
    shapes = {
        "x": [STEPS, BATCH, INPUTS],
        "w": [1, width, INPUTS],
        "r": [1, width, HIDDEN],
        "b": [1, 2 * width],
        "h0": state,
        "dy": [STEPS, *state],
        "dy_h": state,
    }
    if name == "LSTM":
        shapes |= {"c0": state, "p": [1, 3 * HIDDEN], "dy_c": state}
    return {key: array(f"{kind}{shapes[key]}:-1..1", seed) for seed, key in enumerate(shapes)}


def forward_inputs(name, values):
    return [values.get(key) for key in NAMES[name][0].split()]


def forward_node(name, attributes, values):
    outputs = len(NAMES[name][1].split())
    settings = {"hidden_size": HIDDEN} | attributes | CONTRIB
    return op(f"{name}Training", *forward_inputs(name, values), outputs=outputs, **settings)


def both_passes(name, attributes, values):
    def present(names):
        made = NAMES[name][1].split()
        return [key if key in values or key in made else "" for key in names.split()]

    inputs, outputs, grad_inputs, gradients = NAMES[name]
    wanted = [key if key[1:] in values else "" for key in gradients.split()]
    settings = {"hidden_size": HIDDEN} | attributes | CONTRIB
    nodes = [
        node(f"{name}Training", present(inputs), outputs, **settings),
        node(f"{name}Grad", present(grad_inputs), wanted, **settings),
    ]
    return graph(nodes, values)


@each_layer
def test_the_saved_gates_and_cells_explain_each_step(name, attributes):
    values = values_for(name)
    expected = run_layer(name, attributes, *forward_inputs(name, values))
    case = forward_node(name, attributes, values)
    y, *rest, gates = orlop.InferenceSession(case.model).run(None, case.feeds)
    for actual, wanted in zip([y, *rest[:2]], expected, strict=False):
        np.testing.assert_allclose(actual, wanted, atol=1e-5)
    if name == "GRU":
        update, _, candidate = np.split(gates, 3, -1)
        before = np.concatenate([values["h0"][None], y[:-1]])
        np.testing.assert_allclose(y, (1 - update) * candidate + update * before, atol=1e-5)
        return
    cells = rest[2]
    admit, show, keep, candidate = np.split(gates, 4, -1)
    before = np.concatenate([values["c0"][None], cells[:-1]])
    np.testing.assert_allclose(cells, keep * before + admit * candidate, atol=1e-5)
    np.testing.assert_allclose(y, show * np.tanh(cells), atol=1e-5)


@each_layer
@pytest.mark.parametrize(
    ("kind", "absent"), [("f32", ""), ("f64", ""), ("f32", "b h0 c0 p dy_h dy_c"), ("f32", "dy p")]
)
def test_gradients(name, attributes, kind, absent):
    values = {key: x for key, x in values_for(name, kind).items() if key not in absent.split()}
    if "p" in values:
        values["p"][:] = 0  # LSTMGrad is not given the peepholes, so it is exact only for these
    slopes = numeric_gradients(
        lambda *point: run_layer(name, attributes, *point),
        forward_inputs(name, values),
        [values.get(key) for key in ("dy", "dy_h", "dy_c")],
    )
    expected = [each.astype(values["x"].dtype) for each in slopes if each is not None]
    atol = 1e-5 if kind == "f32" else 1e-7
    check_forward(both_passes(name, attributes, values), oracle=lambda *_: expected, atol=atol)


@each_layer
def test_the_forward_nodes_have_gradients_of_their_own(name, attributes):
    def states(x, w, r, b, *initial):
        return run_layer(name, attributes, x, w, r, b, None, *initial)[0]

    check_gradient(forward_node(name, attributes, values_for(name)), function=states)


def test_no_gradient_flows_from_the_saved_gates():
    case = forward_node("GRU", {}, values_for("GRU"))
    with pytest.raises(orlop.OrlopError, match="saved gates"):
        orlop.grad(case.model, case.feeds, of="y2", wrt=["x0"])


@pytest.mark.parametrize(
    "attributes",
    [
        {"direction": "reverse"},
        {"clip": 2.0},
        {"input_forget": 1},
        {"layout": 1},
        {"activations": ["Sigmoid", "Tanh", "Relu"]},
        {"hidden_size": None},
    ],
    ids=str,
)
def test_what_onnx_runtime_cannot_train_is_refused(attributes):
    check_error(both_passes("LSTM", attributes, values_for("LSTM")), f"'{next(iter(attributes))}'")


@pytest.mark.parametrize("name", NAMES)
def test_lengths_are_refused(name):
    values = values_for(name) | {"lengths": np.full(BATCH, STEPS, np.int32)}
    check_error(both_passes(name, {}, values), "sequence_lens")


@pytest.mark.parametrize("axis", [0, 2, 3])
@pytest.mark.parametrize("wrong", ["y", "cells", "gates", "dy", "dy_h", "dy_c", "h0", "c0", "r"])
def test_shapes_that_do_not_fit(wrong, axis):
    values = values_for("LSTM")
    values |= {"y": values["dy"], "cells": values["dy"], "gates": np.tile(values["dy"], 4)}
    values[wrong] = values[wrong].repeat(2, axis - 4 if values[wrong].ndim == 4 else axis - 3)
    inputs = [values.get(key) for key in NAMES["LSTM"][2].split()]
    check_error(op("LSTMGrad", *inputs, outputs=7, hidden_size=HIDDEN, **CONTRIB), "LSTMGrad")
