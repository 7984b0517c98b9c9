"""The operators of ONNX Runtime's training graphs, against float64 formulas."""

import pytest

from harness import check_error, check_forward, check_gradient, const, ints
from ort_training_rows import ROWS, Row, concat, cross_entropy, ms, reduce_sum, scale, split


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_forward(row):
    check_forward(row.case, oracle=row.oracle)


FORWARD_ROWS = [
    Row(cross_entropy, ms("SoftmaxCrossEntropyLossInternal", "f32[3,3]", const(ints(0, -1, 2)))),
    Row(concat, ms("ConcatTraining", "f32[2,3]", "f32[2,1]", axis=-1)),
    Row(split, ms("SplitTraining", "f32[5,2]", const(ints(2, 3)), outputs=2)),
    Row(scale, ms("Scale", "f32[2,3]", const(ints(4)), scale_down=1)),
    Row(reduce_sum, ms("ReduceSumTraining", "f32[2,3,4]", const(ints(2, 0)), keepdims=0)),
]


@pytest.mark.parametrize("row", FORWARD_ROWS, ids=str)
def test_gradient(row):
    check_gradient(row.case, function=lambda *inputs: row.in_float64(*inputs)[0])


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (ms("SoftmaxCrossEntropyLossGrad", "f32[]", "f32[2,3]", ints(0, 3)), "out of range"),
        (ms("SoftmaxCrossEntropyLossGrad", "f32[]", "f32[2,3]", ints(0)), "do not fit|reshape"),
        (ms("SoftmaxCrossEntropyLossGrad", "f32[2]", "f32[2,3]", ints(0, 1)), "cannot reshape"),
        (ms("SoftmaxCrossEntropyLossInternal", "f32[1,3]", ints(0), output_type=7), "output_type"),
        (ms("ConcatTraining", "f32[2]", "f32[2]", axis=1), "axis"),
        (ms("SplitTraining", "f32[5]", ints(2, 2), outputs=2), "adds up to 4"),
        (ms("Scale", "f32[2]", "f32[2]"), "'scale'|cannot reshape"),
        (ms("BroadcastGradientArgs", ints(2, 3), ints(2), outputs=2), "broadcast"),
        (ms("BroadcastGradientArgs", ints(-2), ints(2), outputs=2), "negative"),
        (ms("InPlaceAccumulatorV2", "f32[2]", "f32[3]", outputs=2), "broadcast"),
    ],
    ids=str,
)
def test_errors(case, message):
    check_error(case, message)
