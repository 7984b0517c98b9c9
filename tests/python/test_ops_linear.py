"""MatMul and Gemm."""

import pytest

from harness import check_error, check_forward, check_gradient, const, op

# Long sums round differently from ONNX Runtime's, so the oracle is NumPy in float64.
SIZES = [
    (1, 1, 1),
    (1, 300, 70),  # one row
    (7, 5, 3),
    (13, 33, 17),  # a thin last tile, and a tail in each direction
    (49, 600, 41),  # several blocks of depth
    (301, 20, 530),  # several blocks of rows and of columns
    (20, 512, 130),  # rows that would share cache sets
    (9, 2500, 25),  # a split sum
]


def exact_product(a, b):
    return (a.astype("float64") @ b.astype("float64")).astype("float32")


@pytest.mark.parametrize(("m", "k", "n"), SIZES)
@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize("trans_b", [0, 1])
def test_gemm_matches_float64(m, k, n, trans_a, trans_b):
    a = f"f32[{k},{m}]" if trans_a else f"f32[{m},{k}]"
    b = f"f32[{n},{k}]" if trans_b else f"f32[{k},{n}]"
    fed = op("Gemm", a, b, transA=trans_a, transB=trans_b)
    a_value, b_value = fed.feeds.values()
    expected = exact_product(a_value.T if trans_a else a_value, b_value.T if trans_b else b_value)
    packed = op("Gemm", a_value, const(b_value), transA=trans_a, transB=trans_b)
    for case in (fed, packed):
        check_forward(case, oracle=lambda *_: expected, atol=1e-5 * k**0.5)


SMALL = [
    op("MatMul", "f32[5]", "f32[5]"),
    op("MatMul", "f32[5]", "f32[2,5,3]"),
    op("MatMul", "f32[2,3,5]", "f32[5]"),
    op("MatMul", "f32[2,3,5]", "f32[5,19]"),
    op("MatMul", "f32[2,1,5]", "f32[5,1]"),
    op("MatMul", "f32[3,5]", "f32[2,5,4]"),
    op("MatMul", "f32[2,1,3,4]", "f32[3,4,2]"),
    op("MatMul", "f32[2,3,2,4]", "f32[2,1,4,5]"),
    op("Gemm", "f32[3,4]", "f32[4,5]", "f32[5]", alpha=0.5, beta=-2.0),
    op("Gemm", "f32[4,3]", "f32[5,4]", "f32[3,1]", transA=1, transB=1),
    op("Gemm", "f32[3,4]", "f32[5,4]", "f32[3,5]", transB=1),
    op("Gemm", "f32[1,4]", "f32[1,4]", "f32[]", transB=1),
]


@pytest.mark.parametrize(
    "case",
    [
        *SMALL,
        op("MatMul", "f32[2,3,40]", const("f32[40,33]")),
        op("Gemm", "f32[3,40]", const("f32[33,40]"), const("f32[33]"), transB=1),
        op("MatMul", "f32[0,4]", "f32[4,3]"),
    ],
    ids=str,
)
def test_forward(case):
    check_forward(case)


@pytest.mark.parametrize(
    "case",
    [
        op("Gemm", "f32[2,4,3]", const("f32[5,4]"), "f32[2,1,5]", transA=1, transB=1, opset=29),
        op("Gemm", "f32[4]", "f32[4,5]", "f32[5]", transA=1, alpha=0.5, opset=29),
    ],
    ids=str,
)
def test_the_newest_gemm_takes_any_rank(case):
    check_forward(case, oracle="reference")
    check_gradient(case)


@pytest.mark.parametrize("weights", ["f32[0,20]", const("f32[0,20]")], ids=["fed", "constant"])
def test_an_empty_sum_leaves_the_bias(weights):
    check_forward(op("Gemm", "f32[3,0]", weights, "f32[20]"), oracle="reference")


@pytest.mark.parametrize("case", [*SMALL, op("MatMul", "f32[3,700,20]", "f32[20,18]")], ids=str)
def test_gradient(case):
    check_gradient(case)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (op("MatMul", "f32[2,3]", "f32[4,2]"), "cannot be multiplied"),
        (op("MatMul", "f32[]", "f32[4,2]"), "cannot be multiplied"),
        (op("MatMul", "f32[2,2,3]", "f32[3,3,2]"), "do not broadcast"),
        (op("Gemm", "f32[2,2,3]", "f32[3,2]"), "must be a matrix"),
        (op("Gemm", "f32[2,3]", "f32[3,2]", "f32[3]"), "do not broadcast"),
    ],
    ids=str,
)
def test_bad_input(case, message):
    check_error(case, message)


@pytest.mark.parametrize("c", ["f32[3,5]", "f32[1,1,5]"])
def test_c_cannot_widen_the_product(c):
    check_error(op("Gemm", "f32[1,4]", "f32[4,5]", c), "'C' .* must broadcast to")
