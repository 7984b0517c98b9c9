"""Operators that read or write at indices, and CumSum."""

import numpy as np
import pytest

import orlop
from harness import array, check_error, check_forward, check_gradient, const, graph, ints, node, op

LOWEST, HIGHEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
REDUCTIONS = ["add", "mul", "max", "min"]
DISTINCT = np.int64([[2, 0, -1], [1, 2, 0]])
OFF_ON = np.float32([-1, 3])

FORWARD = [
    *[op("Gather", "f32[5,5,5]", "i64[2,3]:-5..5", axis=axis) for axis in (0, 1, -1)],
    *[op("Gather", f"{kind}[4,3]", "i32[5]:-3..3", axis=1) for kind in ("bool", "f16", "i64")],
    op("Gather", "i64[4]", const(np.int64(-1)), opset=7),
    op("Gather", "f32[4,3]", "i64[0]"),
    op("Gather", "f32[4,0]", "i64[2]:0..4"),
    op("Gather", const("f32[500,96]"), "i64[7,65]:-500..500"),
    op("Gather", "f32[301,50]", "i64[131]:0..50", axis=1),
    *[op("GatherElements", "f32[3,4,5]", "i64[2,3,4]:-3..3", axis=axis) for axis in (0, 1, -1)],
    op("GatherElements", "u8[3,2]", "i32[3,7]:0..2", axis=1, opset=11),
    op("GatherElements", "f32[3,2]", "i64[0,2]"),
    op("GatherElements", "f64[200,9]", "i64[200,150]:0..9", axis=1),
    *[op("GatherND", "f32[3,4,5]", f"i64[2,2,{length}]:-3..3") for length in (1, 2, 3)],
    op("GatherND", "i32[3,4]", "i64[2]:0..3", opset=11),
    op("GatherND", "f32[2,3,4]", "i64[2,5,1]:-3..3", batch_dims=1),
    op("GatherND", "f32[2,3,4,5]", "i64[2,3,2]:0..4", batch_dims=2),
    op("GatherND", "f32[3,4]", "i64[0,1]"),
    op("ScatterElements", "f32[4,3]", DISTINCT, "f32[2,3]"),
    op("ScatterElements", "u8[3,4]", const(DISTINCT), "u8[2,3]", axis=-1, opset=11),
    op("ScatterElements", "f32[4,3]", "i64[0,3]", "f32[0,3]"),
    op("Scatter", "f32[4,3]", DISTINCT, "f32[2,3]", opset=9),
    op("ScatterND", "f32[4,3]", np.int64([[3], [-4]]), "f32[2,3]", opset=11),
    op("ScatterND", "i16[4,3]", np.int64([[3, 0], [1, -1]]), "i16[2]"),
    op("ScatterND", "f32[300,200]", ints(7), "f32[200]"),
    *[
        op(name, f"{kind}[4,3]", indices, f"{kind}[6,3]", reduction=reduction)
        for name, indices in [("ScatterElements", "i32[6,3]:-4..4"), ("ScatterND", "i64[6,1]:0..4")]
        for reduction in REDUCTIONS
        for kind in ("f32", "i64", "u8")
    ],
    *[op("OneHot", "i64[2,3]:-6..6", np.int64(4), OFF_ON, axis=axis) for axis in (0, 1, -1)],
    op("OneHot", "f32[5]:0..4", const(np.float32([3.5])), const(OFF_ON)),
    op("OneHot", "i64[0]", const(np.int64(3)), ints(0, 1)),
    op("OneHot", "i64[500]:0..99", const(np.int64(99)), ints(0, 1), opset=9),
    *[
        op("CumSum", "f32[3,4,5]", np.int64(axis), exclusive=exclusive, reverse=reverse)
        for axis in (0, 1, -1)
        for exclusive in (0, 1)
        for reverse in (0, 1)
    ],
    op("CumSum", "i64[300,128]", const(np.int32(1)), opset=11),
    op("CumSum", "f64[1]", const(np.int32(0)), exclusive=1),
    op("CumSum", "f32[2,0]", const(np.int32(1))),
]


@pytest.mark.parametrize("case", FORWARD, ids=str)
def test_forward(case):
    check_forward(case)


def scatter_nd(data, indices, updates, reduction):
    return op("ScatterND", data, np.int64(indices), updates, reduction=reduction, opset=29)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (scatter_nd(np.float32([1, 5]), [[0], [0]], np.float32([2, 6]), "mean"), [3, 5]),
        (scatter_nd(np.int8([127, -1]), [[0], [1]], np.int8([126, -2]), "mean"), [126, -2]),
        (scatter_nd(ints(HIGHEST), [[0]], ints(HIGHEST), "mean"), [HIGHEST]),
        (scatter_nd(ints(LOWEST), [[0], [0]], ints(LOWEST, LOWEST + 1), "mean"), [LOWEST]),
        (
            scatter_nd(np.float32([1, np.nan]), [[0], [1]], np.float32([np.nan, 2]), "max"),
            [np.nan] * 2,
        ),
        (scatter_nd(np.bool_([1, 0, 0]), [[0], [1]], np.bool_([1, 1]), "add"), [1, 1, 0]),
        (scatter_nd(np.float16([1, 2]), [[1], [1]], np.float16([3, 4]), "mul"), [1, 24]),
        (scatter_nd(ints(1, 2), [[], []], np.int64([[1, 2], [3, 4]]), "add"), [5, 8]),
        (op("CumSum", np.float16([2048, 1, 1]), np.int64(0)), [2048, 2048, 2050]),
        (op("OneHot", np.float32([np.nan, 1e30]), np.int64(1), OFF_ON), [[-1], [-1]]),
        (op("OneHot", np.float32([-1, 0]), np.int64(2), OFF_ON, opset=9), [[-1, -1], [3, -1]]),
    ],
    ids=str,
)
def test_worked_examples(case, expected):
    check_forward(case, oracle=lambda x, *_: np.array(expected, x.dtype), rtol=0, atol=0)


ERRORS = [
    (op("Gather", "f32[3,2]", ints(0, 3)), "index 3 is out of range for axis 0, whose size is 3"),
    (op("Gather", "f32[3,2]", const(ints(-3)), axis=1), "index -3 .* axis 1, whose size is 2"),
    (op("Gather", "f32[3]", ints(LOWEST)), f"index {LOWEST}"),
    (op("Gather", "f32[0,2]", ints(0)), "whose size is 0"),
    (op("Gather", "f32[3]", ints(0), axis=1), "axis 1"),
    (op("Gather", "f32[1,1,1,1,1,1,1]", "i64[1,1,1,1,1,1,1]:0..1"), "rank 13"),
    (op("GatherElements", "f32[3,2]", np.int64([[0, 3]])), "index 3"),
    (op("GatherElements", "f32[3,2]", ints(0)), "ranks differ"),
    (op("GatherElements", "f32[3,2]", "i64[1,3]:0..3"), "longer"),
    (op("GatherND", "f32[3,2]", ints(2, 2)), "index 2 .* axis 1"),
    (op("GatherND", "f32[3,2]", ints(0, 0, 0)), "too long"),
    (op("GatherND", "f32[3,2]", np.int64(0)), "batch dimensions"),
    (op("GatherND", "f32[3,2]", "i64[2,1]:0..2", batch_dims=1), "batch dimensions differ"),
    (op("GatherND", "f32[3,2]", "i64[3,1]:0..2", batch_dims=-1), "batch dimensions"),
    (op("ScatterElements", "f32[3]", ints(3), "f32[1]"), "index 3"),
    (op("ScatterElements", "f32[3]", ints(0, 1), "f32[1]"), "'updates' is"),
    (op("ScatterElements", "f32[3]", ints(0), "f32[1]", reduction="sum"), "reduction"),
    (op("ScatterND", "f32[3,2]", ints(-4), "f32[2]"), "index -4"),
    (op("ScatterND", "f32[3,2]", ints(0), "f32[3]"), "'updates' is"),
    (scatter_nd("bool[3]", [0], "bool[]", "mean"), "not supported for bool"),
    (op("OneHot", ints(0), np.int64(-1), OFF_ON), "'depth' is -1"),
    (op("OneHot", ints(0), np.float32(np.nan), OFF_ON), "'depth'"),
    (op("OneHot", ints(0), ints(), OFF_ON), "one element"),
    (op("OneHot", ints(0), np.int64(2), "f32[1]"), "'values' is"),
    (op("OneHot", ints(0), np.int64(2), OFF_ON, axis=2), "axis 2"),
    (op("CumSum", "f32[3]", np.int64(1)), "axis 1"),
    (op("CumSum", "f32[3]", ints()), "one element"),
]


@pytest.mark.parametrize(("case", "match"), ERRORS, ids=str)
def test_bad_input(case, match):
    check_error(case, match)


GRADIENTS = [
    *[op("Gather", "f32[3,4,3]", "i64[2,3]:-3..3", axis=axis) for axis in (0, 1, -1)],
    op("Gather", "f32[4,3]", const(np.int64(2))),
    op("Gather", "f32[300,96]", "i64[4,65]:0..300"),
    op("Gather", "f32[301,50]", "i64[131]:0..50", axis=1),
    *[op("GatherElements", "f32[3,3]", "i64[3,3]:0..3", axis=axis) for axis in (0, 1)],
    op("GatherND", "f32[3,4,2]", "i64[7,2]:-3..3"),
    op("GatherND", "f32[2,3,2]", "i64[2,4,1]:0..3", batch_dims=1),
    op("ScatterElements", "f32[4,3]", DISTINCT, "f32[2,3]"),
    op("ScatterND", "f32[4,3]", np.int64([[3], [0]]), "f32[2,3]"),
    *[
        op(name, "f32[4,3]", indices, "f32[6,3]", reduction=reduction, opset=29)
        for name, indices in [("ScatterElements", "i64[6,3]:0..4"), ("ScatterND", "i64[6,1]:0..4")]
        for reduction in [*REDUCTIONS, "mean"]
    ],
    scatter_nd("f32[3]", [[0], [0], [1], [1]], np.float32([0, 2, 0, 0]), "mul"),
    graph(
        [node("Neg", "w", "values"), node("OneHot", "x depth values", "y")],
        {"x": "i64[2,3]:0..5", "depth": const(np.int64(4)), "w": "f32[2]"},
    ),
    *[
        op("CumSum", "f32[2,4,3]", const(np.int64(1)), exclusive=exclusive, reverse=reverse)
        for exclusive in (0, 1)
        for reverse in (0, 1)
    ],
]


@pytest.mark.parametrize("case", GRADIENTS, ids=str)
def test_gradient(case):
    check_gradient(case)


def test_gradient_of_the_first_scatter():
    def expected(data, indices, updates):
        result = data.copy()
        np.put_along_axis(result, indices, updates, 0)
        return result

    check_gradient(op("Scatter", "f32[4,3]", DISTINCT, "f32[2,3]", opset=9), function=expected)


def test_gradient_of_a_table_adds_up_repeated_and_negative_indices():
    table, indices = array("f32[3,2]"), ints(-1, 2, 0)
    case = op("Gather", const(table), indices)
    trainer = orlop.Trainer(case.model, "mse", "sgd", 0, ["x0"])
    # Against this target, the mean squared error has the gradient of the outputs' sum.
    trainer.step(case.feeds, table[indices] - 3)
    np.testing.assert_allclose(trainer.gradients()["x0"], [[1, 1], [0, 0], [2, 2]], rtol=1e-6)
