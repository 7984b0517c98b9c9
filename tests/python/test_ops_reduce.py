"""Reductions, ArgMax and ArgMin."""

import itertools

import numpy as np
import pytest

from harness import check_error, check_forward, check_gradient, const, graph, ints, node, op

REDUCTIONS = ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"]
SEARCHES = ["ArgMax", "ArgMin"]


def axes(*values):
    return const(ints(*values))


def each(names, *inputs, **attributes):
    return [op(name, *inputs, **attributes) for name in names]


FORWARD = [
    *each(REDUCTIONS, "f32[]"),
    *each(REDUCTIONS, "f32[3,5]", keepdims=0),
    *each(REDUCTIONS, "f32[3,37]", axes(-1)),
    *each(REDUCTIONS, "f32[3,19,11]", axes(1), keepdims=0),
    *each(REDUCTIONS, "f32[3,4,5]", ints(2, 0), keepdims=0),
    *each(REDUCTIONS, "f32[3,4,5]", axes=[0, -1], opset=11),
    *each(REDUCTIONS, "f32[3,4]", axes()),
    *each(REDUCTIONS, "f32[3,4]", axes(), noop_with_empty_axes=1),
    *each(REDUCTIONS, "f32[3,1]", axes(1), keepdims=0),
    *each(REDUCTIONS, "f32[0,3]", axes(1)),
    *each(REDUCTIONS, "f64[3,4,5]", axes(0, 2)),
    *each(REDUCTIONS, "i32[3,4,5]", axes(1)),
    *each(REDUCTIONS, "i64[3,4,2]", axes(0, 2)),
    *each(REDUCTIONS, "u64[3,4]", axes(0)),
    *each(["ReduceMax", "ReduceMin"], "bool[9,3]", axes(1)),
    *each(["ReduceMax", "ReduceMin"], "i8[9,3]", axes(0)),
    *each(["ReduceMax", "ReduceMin"], "f32[3,9001]:-9..-1", axes(1)),
    *each(["ReduceMax", "ReduceMin"], "f32[600,300]:1..9", axes(0)),
    *each(SEARCHES, "f32[5,37]"),
    *each(SEARCHES, "f32[300,101]", axis=-1, keepdims=0),
    *each(SEARCHES, "f64[3,5,4]", axis=1),
    *each(SEARCHES, "i32[4,37]:0..3", axis=1),
    *each(SEARCHES, "u8[37,4]:0..3", select_last_index=1),
    *each(SEARCHES, "u64[37]"),
    *each(SEARCHES, "f32[0,3]", axis=1),
]


@pytest.mark.parametrize("case", FORWARD, ids=str)
def test_forward(case):
    check_forward(case)


@pytest.mark.parametrize("chosen", list(itertools.product([False, True], repeat=5)), ids=str)
def test_every_set_of_axes(chosen):
    listed = tuple(np.flatnonzero(chosen))
    case = op("ReduceSum", "f32[3,2,1,9,5]", axes(*listed), noop_with_empty_axes=1, keepdims=0)
    check_forward(case, oracle=lambda x: x.sum(listed))


@pytest.mark.parametrize(
    ("dims", "listed"),
    [
        ("1000003,3", (0,)),
        ("2,1000003", (1,)),
        ("300,777", (0,)),
        ("5,49,300", (1,)),
        ("300,3,4100", (0, 2)),
    ],
)
def test_long_sums_are_accurate(dims, listed):
    case = op("ReduceMean", f"f32[{dims}]:1..2", axes(*listed), keepdims=0)
    exact = case.feeds["x0"].mean(listed, np.float64).astype(np.float32)
    check_forward(case, oracle=lambda _: exact, rtol=1e-6, atol=0, dynamic=False)


@pytest.mark.parametrize(
    ("name", "kind", "value"),
    [
        ("ReduceSum", "f32", 0),
        ("ReduceMean", "f32", np.nan),
        ("ReduceMean", "i32", 0),
        ("ReduceProd", "i64", 1),
        ("ReduceMax", "f32", -np.inf),
        ("ReduceMax", "i8", -128),
        ("ReduceMax", "bool", False),
        ("ReduceMin", "f64", np.inf),
        ("ReduceMin", "u64", 2**64 - 1),
        ("ReduceMin", "bool", True),
    ],
)
def test_reductions_of_nothing(name, kind, value):
    case = op(name, f"{kind}[3,0]", axes(1))
    check_forward(case, oracle=lambda x: np.full((3, 1), value, x.dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("axis", [0, 1])
def test_nan_is_the_extreme_wherever_it_lies(axis, dtype):
    x = np.where(np.eye(43, 45), np.nan, np.arange(45)).astype(dtype)
    for name, function in (("ReduceMax", np.max), ("ReduceMin", np.min)):
        case = op(name, x, axes(axis), keepdims=0)
        check_forward(case, oracle=lambda x, function=function: function(x, axis))
    for name in SEARCHES:
        check_forward(op(name, x, axis=axis), oracle="reference")


GRADIENTS = [
    *each(REDUCTIONS, "f32[3,4]", keepdims=0),
    *each(REDUCTIONS, "f32[3,4,2]", axes(1)),
    *each(REDUCTIONS, "f32[3,4,2]", axes(-1, 0), keepdims=0),
    *each(REDUCTIONS, "f32[3,3]", ints(1), keepdims=0),
    *each(REDUCTIONS, "f32[3,3]", axes=[1], keepdims=0, opset=11),
    *each(REDUCTIONS, "f32[3,2]", axes(), noop_with_empty_axes=1, keepdims=0),
    op("ReduceMax", np.float32([[1, 3, 3], [2, 0, 1]]), axes(1)),
    op("ReduceProd", np.float32([[2, 0, 3], [0, 0, 5], [1, 2, 3]]), axes(1)),
]


@pytest.mark.parametrize("case", GRADIENTS, ids=str)
def test_gradient(case):
    check_gradient(case)


@pytest.mark.parametrize("weight", ["2", "2,5", "2,3,1", "2,4,1,5", "2,1,1,1,1"])
def test_gradients_are_summed_back_through_dynamic_shapes(weight):
    nodes = [
        node("ReduceSum", "w first", "factor", keepdims=0),
        node("Mul", "x factor", "product"),
        node("ReduceMean", "product last", "y", keepdims=0),
    ]
    case = graph(
        nodes, {"x": "f32[4,3,5]", "w": f"f32[{weight}]", "first": axes(0), "last": axes(-1)}
    )
    check_gradient(case, wrt=["w"])


ERRORS = [
    (op("ReduceSum", "f32[2,3]", axes(2)), "axis 2"),
    (op("ReduceSum", "f32[2,3]", ints(-3)), "axis -3"),
    (op("ReduceSum", "f32[2,3]", axes(1, -1)), "twice"),
    (op("ReduceSum", "f32[2,3]", "i64[1,1]:0..1"), "axes"),
    (op("ReduceSum", "f32[2,3]", axes(0), axes=[1]), "both"),
    (op("ReduceSum", "bool[2]"), "is bool"),
    (op("ArgMax", "f32[]"), "axis 0"),
    (op("ArgMin", "f32[3,0]", axis=1), "empty"),
]


@pytest.mark.parametrize(("case", "message"), ERRORS, ids=str)
def test_bad_input(case, message):
    check_error(case, message)
