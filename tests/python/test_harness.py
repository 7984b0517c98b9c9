"""The shared checks fail when the answer is wrong."""

import numpy as np
import pytest

from harness import census, check_error, check_forward, check_gradient, const, graph, node, op


@pytest.mark.parametrize(
    "wrong",
    [lambda x: x.T * 1.001, lambda x: x.T.astype(np.float64), lambda x: x.T[None]],
    ids=["values", "type", "shape"],
)
def test_check_forward_can_fail(wrong):
    case = op("Transpose", "f32[2,3]")
    check_forward(case, oracle=np.transpose)
    with pytest.raises(AssertionError):
        check_forward(case, oracle=wrong)


@pytest.mark.parametrize("spec", ["f32[2,3]", "f32[40,30]"], ids=["elements", "directions"])
def test_check_gradient_can_fail(spec):
    case = op("Transpose", spec)
    start = case.feeds["x0"]
    check_gradient(case, function=np.transpose)
    with pytest.raises(AssertionError, match="gradient of x0"):  # same value, a slope 1% off
        check_gradient(case, function=lambda x: (x + 0.01 * (x - start)).T)


def test_check_error_can_fail():
    with pytest.raises(pytest.fail.Exception):
        check_error(op("Transpose", "f32[2,3]"), ".")


def test_checks_take_whole_models():
    nodes = [node("MatMul", "x w", "p"), node("Tanh", "p", "y")]
    model = graph(nodes, {"x": "f32[2,3]", "w": const("f32[3,4]")}).model
    check_forward(model, {"x": "f32[2,3]"})
    assert list(check_gradient(model, {"x": "f32[2,3]"})) == ["w"]


def test_the_census_counts_only_what_a_gradient_goes_through(monkeypatch):
    monkeypatch.setattr(census, "verified", set())
    nodes = [
        node("Sin", "x", "wave"),
        node("Cos", "x", "unused"),
        node("Exp", "frozen", "scale"),
        node("Tanh", "x", "bent"),
        node("Less", "bent frozen", "chosen"),
        node("Where", "chosen wave scale", "y"),
    ]
    check_gradient(graph(nodes, {"x": "f32[9]", "frozen": const("f32[9]")}, opset=17))
    assert census.verified == {("", "Sin", 17), ("", "Where", 17)}

    check_gradient(graph([node("Atan", "x", "a"), node("Floor", "a", "y")], {"x": "f32[9]"}))
    with pytest.raises(AssertionError):
        check_gradient(op("Neg", "f32[9]"), function=np.abs)
    assert len(census.verified) == 2
