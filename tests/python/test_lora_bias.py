"""A module that is saved whole gets its bias, even if the exporter dropped or shared the base's."""

import numpy as np
import onnx
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

import orlop
from lora_support import assert_gives, delta, make_adapter, make_model, make_pair, node, normal

X = normal(5, 3)
FEEDS = {"x": X}
BODY, HEAD, ZEROS = normal(3, 3), normal(3, 3, seed=1), np.zeros(3, np.float32)
NEW = {"head.weight": normal(3, 3, seed=2), "head.bias": normal(3, seed=3)}
PAIR = make_pair(3, 3)


def gemm(module, x, y, *bias):
    return node("Gemm", [x, f"{module}.weight", *bias], [y], f"/{module}/Gemm", transB=1)


def matmul(y):
    return [
        node("Transpose", ["head.weight"], ["w"]),
        node("MatMul", ["h", "w"], [y], "/head/MatMul"),
    ]


def alias(source, name):
    return node("Identity", [source], [name])


BODY_NODE = gemm("body", "x", "h", "body.bias")
# The nodes, and the name of the only bias that is stored.
FORMS = {
    "dropped": ([BODY_NODE, gemm("head", "h", "y")], "body.bias"),
    "dropped_from_matmul": ([BODY_NODE, *matmul("y")], "body.bias"),
    "borrowed": ([BODY_NODE, gemm("head", "h", "y", "body.bias")], "body.bias"),
    "lent": (
        [gemm("body", "x", "h", "head.bias"), gemm("head", "h", "y", "head.bias")],
        "head.bias",
    ),
    "alias": (
        [alias("body.bias", "head.bias"), BODY_NODE, gemm("head", "h", "y", "head.bias")],
        "body.bias",
    ),
    "aliased": (
        [alias("head.bias", "body.bias"), BODY_NODE, gemm("head", "h", "y", "head.bias")],
        "head.bias",
    ),
    "added": ([BODY_NODE, *matmul("p"), node("Add", ["body.bias", "p"], ["y"])], "body.bias"),
}


def classifier(form):
    nodes, bias = FORMS[form]
    return make_model(nodes, FEEDS, {"body.weight": BODY, "head.weight": HEAD, bias: ZEROS})


@pytest.mark.parametrize("form", FORMS)
def test_only_the_head_gets_the_bias(form):
    expected = X @ (BODY + delta(PAIR)).T @ NEW["head.weight"].T + NEW["head.bias"]
    assert_gives(classifier(form), make_adapter({"body": PAIR}, NEW), FEEDS, expected)


@pytest.mark.parametrize("form", FORMS)
def test_each_module_gets_its_own_bias_and_a_pair(form):
    biases = {"head.bias": NEW["head.bias"], "body.bias": normal(3)}
    expected = (X @ BODY.T + biases["body.bias"]) @ (HEAD + delta(PAIR)).T + biases["head.bias"]
    adapters = [make_adapter({}, biases), make_adapter({"head": PAIR})]
    assert_gives(classifier(form), adapters, FEEDS, expected)


@pytest.mark.parametrize("form", FORMS)
def test_the_bias_trains(form):
    model = classifier(form)
    trainer = orlop.Trainer(model, "mse", lr=0.1, lora=make_adapter({"body": PAIR}, NEW))
    assert len(trainer.parameters()) == 4
    trainer.step(FEEDS, np.zeros_like(X))
    saved = orlop.Adapter(*trainer.adapter().to_bytes())
    assert_gives(model, saved, FEEDS, *trainer.run(None, FEEDS))
    (bias,) = orlop.InferenceSession(model).run(None, {"x": 0 * X}, adapters=saved)
    assert_allclose(abs(bias[0] - NEW["head.bias"]), 0.1, atol=0.01)  # Adam's first step


def test_a_trained_head_is_saved_with_the_bias_that_was_dropped():
    model = classifier("dropped")
    trainer = orlop.Trainer(model, "mse", lora=orlop.Lora(2, 2, "body"), trainable="head.*")
    trainer.step(FEEDS, X)
    tensors = safetensors.numpy.load(trainer.adapter().to_bytes()[0])
    assert_array_equal(tensors["base_model.model.head.bias"], ZEROS, strict=True)
    assert_gives(model, trainer.adapter(), FEEDS, *trainer.run(None, FEEDS))


@pytest.mark.parametrize("form", ["dropped", "borrowed"])
def test_refusals(form):
    session = orlop.InferenceSession(classifier(form))
    with pytest.raises(orlop.InvalidArgumentError, match=r"needs float32\[3\]"):
        session.run(None, FEEDS, adapters=make_adapter({}, {"head.bias": normal(4)}))
    twice = [make_adapter({}, {"head.bias": normal(3)}) for _ in range(2)]
    with pytest.raises(orlop.InvalidArgumentError, match="two adapters replace"):
        session.run(None, FEEDS, adapters=twice)


def test_a_tied_head_gets_its_bias_before_its_weight():
    nodes = [
        gemm("body", "x", "h"),
        node("Gemm", ["h", "body.weight"], ["y"], "/head/Gemm", transB=1),
    ]
    model = make_model(nodes, FEEDS, {"body.weight": BODY})
    adapters = [make_adapter({}, {name: NEW[name]}) for name in ("head.bias", "head.weight")]
    assert_gives(model, adapters, FEEDS, X @ BODY.T @ NEW["head.weight"].T + NEW["head.bias"])


@pytest.mark.parametrize("bias", [[], ["head.bias"]])
def test_a_module_that_runs_twice_keeps_one_bias(bias):
    nodes = [gemm("head", "x", "h", *bias), gemm("head", "h", "y", *bias)]
    nodes[1].name = "/head_1/Gemm"
    model = make_model(nodes, FEEDS, {"head.weight": HEAD} | dict.fromkeys(bias, ZEROS))
    adapter, (weight, shift) = make_adapter({}, NEW), NEW.values()
    assert_gives(model, adapter, FEEDS, (X @ weight.T + shift) @ weight.T + shift)
    merged = onnx.load_from_string(orlop.merge(model, adapter))
    assert {tensor.name for tensor in merged.graph.initializer} == set(NEW)


def test_a_convolution_in_half_precision():
    feeds = {"x": normal(2, 3, 3, 3).astype(np.float16)}
    weight = HEAD.astype(np.float16)
    nodes = [node("Conv", ["x", "head.weight"], ["y"])]
    model = make_model(nodes, feeds, {"head.weight": weight[..., None, None]}, dtype=np.float16)
    expected = np.einsum("oi,nihw->nohw", np.float64(weight), feeds["x"])
    expected += NEW["head.bias"][:, None, None]
    adapter = make_adapter({}, {"head.bias": NEW["head.bias"]})
    assert_gives(model, adapter, feeds, expected, tolerance=2e-3)


def test_a_bias_that_is_added_later_is_not_doubled():
    def model(bias):
        nodes = [
            gemm("head", "x", "p"),
            node("Reshape", ["p", "shape"], ["r"]),
            node("Add", ["r", bias], ["y"]),
        ]
        weights = {"head.weight": HEAD, "shape": np.int64([1, 5, 3]), bias: normal(3)}
        return make_model(nodes, FEEDS, weights)

    adapter = make_adapter({}, NEW)
    expected = X[None] @ NEW["head.weight"].T + NEW["head.bias"]
    assert_gives(model("head.bias"), adapter, FEEDS, expected)
    with pytest.raises(orlop.InvalidArgumentError, match="bias' matches nothing"):
        adapter.match(model("unnamed"))
