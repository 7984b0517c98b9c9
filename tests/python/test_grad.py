"""orlop.grad, against central differences in float64."""

import numpy as np
import pytest

import orlop
from differences import central_differences
from harness import array, const, graph, node, op, options
from trainer_support import assert_all_close, initializers

INPUTS = {"x": "f32[3,5]", "w": const("f32[5,4]"), "b": const("f32[4]"), "v": const("f32[4,4]")}
# The rewrites fuse the first three nodes.
NODES = [
    node("MatMul", "x w", "product"),
    node("Add", "product b", "biased"),
    node("Relu", "biased", "hidden"),
    node("MatMul", "hidden v", "mixed"),
    node("Tanh", "mixed", "branch"),
    node("Add", "branch hidden", "y"),
]
CASE = graph(NODES, INPUTS, dynamic=True)
FORMULAS = {"MatMul": np.matmul, "Add": np.add, "Relu": lambda x: x * (x > 0), "Tanh": np.tanh}
DY, D_HIDDEN = array("f32[3,4]", seed=8), array("f32[3,4]", seed=9)


def forward(nudges, held):
    """Every value in float64, with `nudges` added to some, and with others `held` fixed."""
    given = CASE.feeds | initializers(CASE.model)
    values = {name: x.astype(np.float64) + nudges.get(name, 0) for name, x in given.items()}
    for each in NODES:
        [name] = each.output
        result = FORMULAS[each.op_type](*(values[read] for read in each.input))
        values[name] = held.get(name, result) + nudges.get(name, 0)
    return values


VALUES = forward({}, {})


def differences(cotangents, wrt, stop=()):
    held = {name: VALUES[name] for name in stop}

    def gradient(name):
        def total(nudge):
            values = forward({name: nudge}, held)
            return sum(np.sum(values[of] * cotangent) for of, cotangent in cotangents.items())

        return central_differences(total, np.zeros_like(VALUES[name]))

    return {name: gradient(name) for name in wrt}


def assert_gradients(actual, expected):
    assert list(actual) == list(expected)
    for name, gradient in actual.items():
        assert (gradient.dtype, gradient.shape) == (np.float32, expected[name].shape)
        np.testing.assert_allclose(gradient, expected[name], 1e-4, 1e-5, err_msg=name)


@pytest.mark.parametrize("rewrites", [True, False])
def test_by_every_value_alone_and_together(rewrites):
    session = orlop.InferenceSession(CASE.model, options(rewrites=rewrites))
    for wrt in [*([name] for name in VALUES), list(VALUES)]:
        actual = orlop.grad(session, CASE.feeds, of="y", wrt=wrt, cotangent=DY)
        assert_gradients(actual, differences({"y": DY}, wrt))
    np.testing.assert_allclose(session.run(None, CASE.feeds)[0], VALUES["y"], 1e-5, 1e-6)


@pytest.mark.parametrize("stop", [["mixed"], ["product"], ["hidden"], ["branch", "biased"]])
def test_stops(stop):
    actual = orlop.grad(CASE.model, CASE.feeds, "y", list(VALUES), DY, stop=stop)
    assert_gradients(actual, differences({"y": DY}, VALUES, stop))


@pytest.mark.parametrize(
    ("of", "cotangent", "meaning"),
    [
        ("y", None, {"y": 1}),
        ("y", DY.tolist(), {"y": DY}),
        ("y", DY.astype(np.float64), {"y": DY}),
        (["y"], [DY], {"y": DY}),
        ("biased", DY, {"biased": DY}),
        (["y", "hidden"], [DY, D_HIDDEN], {"y": DY, "hidden": D_HIDDEN}),
        (["y", "hidden"], (None, D_HIDDEN), {"y": 1, "hidden": D_HIDDEN}),
        (["y", "hidden"], {"hidden": D_HIDDEN}, {"y": 1, "hidden": D_HIDDEN}),
    ],
)
def test_the_forms_of_cotangents(of, cotangent, meaning):
    values, gradients = orlop.value_and_grad(CASE.model, CASE.feeds, of, ["x", "v"], cotangent)
    assert_all_close(values, {name: VALUES[name] for name in meaning})
    assert_gradients(gradients, differences(meaning, ["x", "v"]))


def test_one_session_takes_any_batch_size():
    session = orlop.InferenceSession(CASE.model)
    expected = differences({"y": 1}, ["x"])["x"]
    for rows in (3, 1, 2):
        actual = orlop.grad(session, {"x": CASE.feeds["x"][:rows]}, "y", "x")
        assert_gradients(actual, {"x": expected[:rows]})


def test_float64_keeps_its_precision():
    case = graph([node("Sin", "x", "y")], {"x": "f64[7]"})
    [gradient] = orlop.grad(case.model, case.feeds, "y", "x").values()
    np.testing.assert_allclose(gradient, np.cos(case.feeds["x"]), 1e-14)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"of": "ghost"}, "ghost"),
        ({"wrt": "ghost"}, "ghost"),
        ({"stop": "ghost"}, "ghost"),
        ({"feeds": {}}, "'x' is missing"),
        ({"cotangent": DY.T}, r"is float32\[4,3\], but its value is float32\[3,4\]"),
        ({"cotangent": {"hidden": DY}}, "not for 'hidden'"),
        ({"of": ["y", "hidden"], "cotangent": DY}, "a cotangent for each"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(orlop.InvalidArgumentError, match=message):
        orlop.grad(CASE.model, **{"feeds": CASE.feeds, "of": "y", "wrt": "x", **arguments})


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (op("Det", "f32[1,2]"), "square"),
        (op("Gemm", "f32[3,4]", "f32[5,2]"), "cannot be multiplied"),
    ],
    ids=str,
)
def test_a_misfit_is_seen_although_the_forward_pass_need_not_run(case, message):
    """The dynamic axis leaves the result with a fixed shape, which is all that is read of it."""
    case.model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "columns"
    with pytest.raises(orlop.InvalidArgumentError, match=message):
        orlop.grad(case.model, case.feeds, "y0", "x0")
