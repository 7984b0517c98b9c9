"""RNN, GRU and LSTM."""

import numpy as np
import pytest

from harness import array, check_error, check_forward, const, graph, node, op, run_ort

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def layer(kind, steps=5, batch=3, hidden=7, *, full=True, lengths=None, dtype="f32", **attributes):
    passes = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[kind] * hidden
    x, state = [steps, batch, 4], [passes, batch, hidden]
    if attributes.get("layout"):
        x, state = [batch, steps, 4], [batch, passes, hidden]
    inputs = [f"{dtype}{x}", f"{dtype}[{passes},{rows},4]:-1..1"]
    inputs += [f"{dtype}[{passes},{rows},{hidden}]:{-(hidden**-0.5)}..{hidden**-0.5}"]
    if attributes.pop("stored", False):
        inputs[1:] = map(const, inputs[1:])
    if full:
        inputs += [f"{dtype}[{passes},{2 * rows}]"]
        inputs += [None if lengths is None else np.array(lengths, np.int32), f"{dtype}{state}"]
    if full and kind == "LSTM":
        inputs += [f"{dtype}{state}", f"{dtype}[{passes},{3 * hidden}]"]
    return op(kind, *inputs, outputs=3 if kind == "LSTM" else 2, hidden_size=hidden, **attributes)


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize(
    "settings",
    [
        {"full": False},
        {"direction": "reverse", "clip": 0.6},
        {"direction": "bidirectional", "lengths": [5, 2, 1]},
        {"lengths": [0, 5, 3]},
        {"direction": "bidirectional", "stored": True, "batch": 37, "hidden": 70, "steps": 3},
        {"stored": True, "batch": 1, "hidden": 130, "full": False},
        {"opset": 7, "steps": 1},
    ],
    ids=str,
)
def test_layers(kind, settings):
    check_forward(layer(kind, **settings))


@pytest.mark.parametrize(
    "case",
    [
        layer("GRU", linear_before_reset=1, direction="bidirectional", lengths=[2, 5, 4]),
        layer("GRU", linear_before_reset=1, full=False),
        layer("GRU", activations=["HardSigmoid", "Softsign"]),
        layer("LSTM", input_forget=1),
        layer("RNN", activations=["Relu", "Softplus"], direction="bidirectional"),
        layer(
            "LSTM",
            direction="bidirectional",
            activations=["Sigmoid", "LeakyRelu", "ScaledTanh", "HardSigmoid", "Elu", "Affine"],
            activation_alpha=[0.1, 0.9, 0.3, 0.7, 0.5],
            activation_beta=[1.2, 0.4, 0.1],
        ),
    ],
    ids=str,
)
def test_cell_options(case):
    check_forward(case)


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize(
    "settings", [{"layout": 1, "direction": "bidirectional"}, {"dtype": "f64"}]
)
def test_what_onnx_runtime_lacks(kind, settings):
    check_forward(layer(kind, **settings), oracle="reference")


def test_only_the_last_state():
    lstm = node("LSTM", "x w r", ["", "", "c"], hidden_size=2)
    check_forward(graph([lstm], {"x": "f32[4,3,5]", "w": "f32[1,8,5]", "r": "f32[1,8,2]"}))


@pytest.mark.parametrize("scales", ["[2]", "[2,12]"])
def test_quantized_lstm(scales):
    """On inputs that quantize exactly, it is the LSTM of the dequantized weights."""
    x = (array("u8[4,2,5]:0..256") / np.float32(128) - 1).astype(np.float32)
    x[0, 0, :2] = -1, 127 / 128
    w, r = array("i8[2,5,12]:-60..60"), array("i8[2,3,12]:-60..60")
    scale, zero = array(f"f32{scales}:0.005..0.01"), np.zeros_like(array(f"i8{scales}"))
    settings = {"hidden_size": 3, "direction": "bidirectional", "outputs": 3}
    floats = [(each * scale.reshape(2, 1, -1)).swapaxes(1, 2) for each in (w, r)]
    exact = op("LSTM", x, *floats, **settings)
    rest = [None] * 5 + [const(scale), const(zero)] * 2
    case = op(
        "DynamicQuantizeLSTM", x, const(w), const(r), *rest, domain="com.microsoft", **settings
    )
    check_forward(case, oracle=lambda _: run_ort(exact.model, exact.feeds))
    check_forward(case, atol=2e-3)  # ONNX Runtime also rounds the hidden states to 8 bits


X, W, R = "f32[4,3,5]", "f32[1,6,5]", "f32[1,6,2]"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (layer("LSTM", lengths=[1, 6, 2]), "holds 6, but there are 5 steps"),
        (layer("GRU", lengths=[1, -1, 2]), "holds -1"),
        (layer("RNN", lengths=[1, 2]), "sequence_lens"),
        (layer("LSTM", activations=["Tanh"]), "must name 3"),
        (layer("RNN", activations=["Cosine"]), "unknown function 'Cosine'"),
        (op("GRU", X, W, "f32[1,6,3]"), "'R' is"),
        (op("GRU", X, "f32[1,9,5]", R), "same number of rows"),
        (op("GRU", X, W, R, None, None, "f32[1,2,2]"), "initial_h"),
        (op("GRU", "f32[4,5]", W, R), "3 axes"),
    ],
    ids=str,
)
def test_bad_input(case, message):
    check_error(case, message)
