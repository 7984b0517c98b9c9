"""Operators that sort, select or reorder elements."""

import numpy as np
import pytest

from harness import (
    check_error,
    check_forward,
    check_gradient,
    computed_in,
    const,
    graph,
    ints,
    node,
    op,
)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(
    ("spec", "k", "axis"),
    [
        ("f32[9,5003]", 5, 1),
        ("f32[2,999]", 100, 1),
        ("f64[300,3]", 300, 0),
        ("i32[2,700,3]", 40, 1),
        ("f16[4000]", 7, 0),
        ("f32[3,4]", 0, 1),
    ],
)
def test_top_k(spec, k, axis, largest):
    def oracle(x, _):
        order = np.argsort(-x if largest else x, axis, kind="stable").take(range(k), axis)
        return np.take_along_axis(x, order, axis), order

    check_forward(op("TopK", spec, ints(k), outputs=2, axis=axis, largest=largest), oracle=oracle)


def test_top_k_puts_nan_first_and_equates_zeros():
    x = np.float32([-0.0, 0, *[-1] * 70, np.nan, *[-2] * 70])
    case = op("TopK", x, const(ints(3)), outputs=2)
    check_forward(case, oracle=lambda x: (x[[72, 0, 1]], ints(72, 0, 1)))


@pytest.mark.parametrize(
    "case",
    [
        op("TopK", "f32[3,9]", outputs=2, k=2, opset=9),
        op("NonZero", "i64[3,4,5]:0..2"),
        op("NonZero", "bool[70]"),
        op("NonZero", "f32[2,0]"),
        op("Compress", "f32[3,9]", "bool[7]", axis=-1),
        op("Compress", "f32[3,9]", np.zeros(4, bool)),
        op("Unique", "i64[30,9]", outputs=4),
        op("Unique", "f32[300]", outputs=4, sorted=0),
        op("Unique", "i8[2,90,2]:-1..1", outputs=4, axis=1, sorted=0),
        op("Unique", "i8[90,3]:-1..2", outputs=4, axis=0),
        op("Unique", np.array(["b", "", "ab", "a", "b", "é", "a"], object), outputs=4),
        op("ReverseSequence", "f32[4,3,2]", ints(4, 0, 2)),
        op("EyeLike", "f32[3,5]", k=-1, dtype=7),
        op("TensorScatter", "f32[2,3,5,2]", "f32[2,3,2,2]", ints(3, 0), opset=24),
        op("TensorScatter", "f32[2,5,2]", "f32[2,3,2]", ints(4, 11), mode="circular", opset=24),
    ],
    ids=str,
)
def test_forward(case):
    check_forward(case)


GRADIENTS = [
    op("TopK", "f32[3,9]", ints(4), outputs=2),
    op("TopK", "f32[2,5,3]", const(ints(2)), outputs=2, axis=1, largest=0),
    op("TopK", "f32[3,9]", outputs=2, k=2, opset=9),
    op("Compress", "f32[3,5]", np.bool_([1, 0, 1, 1]), axis=-1),
    op("Compress", "f32[3,2]", np.bool_([0, 1, 1, 0, 1])),
    op("Unique", "f32[3,4]"),
    op("Unique", "f32[3,4]", axis=1),
    op("ReverseSequence", "f32[4,3,2]", ints(4, 1, 2)),
    op("TensorScatter", "f32[2,3,5,2]", "f32[2,3,2,2]", ints(3, 0), opset=24),
    op("TensorScatter", "f32[2,4,2]", "f32[2,4,2]", opset=24),
    op("TensorScatter", "f32[2,5,2]", "f32[2,3,2]", ints(4, 11), mode="circular", opset=24),
]


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize("case", GRADIENTS, ids=str)
def test_gradient(case, kind):
    check_gradient(computed_in(kind, case))


def test_gradient_of_top_k_without_its_indices():
    case = graph([node("TopK", "x k", ["y", ""])], {"x": "f32[3,9]", "k": const(ints(2))})
    check_gradient(case, function=lambda x, k: np.sort(x)[:, :-3:-1])


@pytest.mark.parametrize(
    "case",
    [
        op("TopK", "f32[3]", ints(4), outputs=2),
        op("TopK", "f32[3]", ints(-1), outputs=2),
        op("Compress", "f32[2]", np.ones(3, bool)),
        op("ReverseSequence", "f32[4,1]", ints(5)),
        op("ReverseSequence", "f32[4,1]", ints(-1)),
        op("TensorScatter", "f32[1,5,2]", "f32[1,3,2]", ints(3), opset=24),
        op("TensorScatter", "f32[1,5,2]", "f32[1,3,2]", ints(-1), opset=24),
    ],
    ids=str,
)
def test_out_of_range(case):
    check_error(case, "out of range|do not fit")
