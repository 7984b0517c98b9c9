"""Transcendental functions, activations, bit operators, norms, Einsum, Det and the losses."""

import numpy as np
import pytest

from harness import (
    array,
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

SMOOTH = [
    *(op(name, "f32[3,11]:-0.9..0.9") for name in ("Sin", "Cos", "Tan", "Asin", "Acos", "Atan")),
    *(op(name, "f32[3,11]:-0.9..0.9") for name in ("Sinh", "Cosh", "Asinh", "Atanh", "Mish")),
    op("Acosh", "f32[9]:1.2..5"),
    op("Expm1", "f32[19]", opset=29),
    op("Log1p", "f32[19]:-0.5..3", opset=29),
    op("Elu", "f32[600]", alpha=0.5),
    op("Selu", "f32[19]"),
    op("Celu", "f32[19]", alpha=2.0),
    op("ReduceL2", "f32[3,4]", const(ints(1))),
    op("ReduceLogSumExp", "f32[3,4,2]", const(ints(1)), keepdims=0),
    *(op(name, "f32[3,4]", const(ints(0))) for name in ("ReduceL1", "ReduceSumSquare")),
    op("ReduceLogSum", "f32[3,4]:0.5..2", axes=[1], keepdims=0, opset=13),
    op("LpNormalization", "f32[3,4]", axis=0),
    op("Softsign", "f32[19]"),
    op("Swish", "f32[19]", alpha=1.5, opset=24),
    op("SwiGLU", "f32[19]", "f32[19]", opset=28),
    op("GeGLU", "f32[19]", "f32[19]", approximate="tanh", opset=29),
    op("Shrink", "f32[19]", lambd=0.75, bias=0.25),
    op("ThresholdedRelu", "f32[19]", alpha=0.25),
    op("NegativeLogLikelihoodLoss", "f32[4,3,2]", "i64[4,2]:0..3", reduction="none"),
    op("Einsum", "f32[3,2,3]", "f32[2,4]", "f32[4]", equation="iji,jk,k->ik"),
    op("Einsum", "f32[2,1,3,4]", "f32[3,4,2]", equation="...ij,...jk"),
    op("Einsum", "f32[3,3]", equation="ii"),
    op("Einsum", "f32[2,3,4]", "f32[4,3,5]", equation="abc,cbd->da"),
    op("SoftmaxCrossEntropyLoss", "f32[4,3,2]", "i64[4,2]:0..3", ignore_index=1),
]


@pytest.mark.parametrize("case", SMOOTH, ids=str)
def test_values_and_gradients(case):
    check_forward(case, oracle="reference")
    check_gradient(case)


@pytest.mark.parametrize(
    "case",
    [
        op("Sin", "f64[9]"),
        op("Cos", "f32[99]:-3e6..3e6"),
        op("Elu", "f64[9]"),
        op("Shrink", "i32[20]", lambd=2.0, bias=1.0),
        op("Hardmax", "f32[2,3,4]", axis=1),
        op("Hardmax", "f32[2,3,4]", axis=1, opset=11),
        op("BitwiseXor", "i16[3,1]", "i16[5]"),
        op("BitwiseNot", "u8[7]"),
        op("BitShift", "u8[9]:0..255", "u8[9]:0..8", direction="LEFT"),
        op("ReduceL1", "i32[3,4]", axes=[0], opset=13),
        op("ReduceLogSumExp", "f32[3,4]:500..900"),
        op("LpNormalization", np.float32([[0, 0], [-1, 2]]), p=1),
        op("MeanVarianceNormalization", "f32[2,3,4,5]"),
        op("Det", "f32[300,5,5]"),
        op("NegativeLogLikelihoodLoss", "f32[6,3]", "i64[6]:-1..3", "f32[3]:1..2", ignore_index=-1),
    ],
    ids=str,
)
def test_forward(case):
    check_forward(case)


def test_running_totals():
    check_forward(op("CumProd", "i64[3,4]", ints(1), opset=26), oracle=lambda x, _: x.cumprod(1))
    case = op("LogCumSumExp", "f32[50,3]:-200..200", opset=29)
    check_forward(case, oracle=np.logaddexp.accumulate)


def cumulative_product(exclusive, reverse):
    def compute(x, _):
        x = np.flip(x, 1) if reverse else x
        y = np.cumprod(np.insert(x, 0, 1, 1)[:, :-1] if exclusive else x, 1)
        return np.flip(y, 1) if reverse else y

    return compute


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize("exclusive", [0, 1])
@pytest.mark.parametrize("reverse", [0, 1])
def test_gradient_of_a_running_product_with_zeros(exclusive, reverse, kind):
    x = array("f32[3,5,2]:0.5..2")
    x[0, 2, 0] = x[1, [1, 3], 1] = x[2, 0, 0] = x[2, 4, 1] = 0
    case = op("CumProd", x, ints(1), exclusive=exclusive, reverse=reverse, opset=26)
    check_gradient(computed_in(kind, case), function=cumulative_product(exclusive, reverse))


@pytest.mark.parametrize(
    ("x", "axis"), [("f32[2,6,3]", 1), ("f32[3,9]:-900..900", -1), ("f32[1,2]", 0)]
)
def test_gradient_of_log_cum_sum_exp(x, axis):
    case = op("LogCumSumExp", x, axis=axis, opset=29)
    check_gradient(case, function=lambda x: np.logaddexp.accumulate(x, axis))


def test_gradient_of_log_cum_sum_exp_behind_a_mask():
    nodes = [node("Add", "x mask", "s"), node("LogCumSumExp", "s", "t"), node("Exp", "t", "y")]
    mask = np.float32([-np.inf, -np.inf, 0, -np.inf, 0])
    case = graph(nodes, {"x": "f32[5]", "mask": const(mask)}, opset=29)
    check_gradient(case, function=lambda x, mask: np.exp(x + mask).cumsum())


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize(
    "x",
    [
        "f32[1,1]",
        "f32[2,3,2,2]",
        "f32[6,6]",
        "f32[40,5,5]",
        np.float32([[1, 2, 3], [2, 4, 6], [0, 1, 5]]),  # singular, with a gradient all the same
        np.float32([[[0, 1, 2], [0, 3, 1], [0, 1, 1]], np.ones((3, 3)), np.zeros((3, 3))]),
    ],
    ids=str,
)
def test_gradient_of_det(x, kind):
    check_gradient(computed_in(kind, op("Det", x)), function=np.linalg.det)


def test_a_norm_of_zeros_has_a_gradient_of_zero():
    x = np.float32([[0, 0, 0], [1, -2, 2]])
    gradients = check_gradient(op("ReduceL2", x, const(ints(1))))
    assert not gradients["x0"][0].any()


def test_gradient_of_the_normalizations():
    def standardize(x):
        return (x - x.mean(0)) / (x.std(0) + 1e-9)

    check_gradient(op("MeanVarianceNormalization", "f32[5,3]", axes=[0]), function=standardize)
    case = op("LpNormalization", "f32[3,4]", p=1)
    check_gradient(case, function=lambda x: x / np.abs(x).sum(1, keepdims=True))


@pytest.mark.parametrize("name", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
def test_gradient_of_a_loss_and_its_class_weights(name):
    case = op(name, "f32[6,3]", ints(0, 2, 1, 2, -1, 0), "f32[3]:1..2", ignore_index=-1)
    check_gradient(computed_in("f32", case))


def check_einsum(equation, *specs):
    case = op("Einsum", *specs, equation=equation)
    check_forward(case, oracle=lambda *xs: np.einsum(equation, *xs), atol=1e-4)


@pytest.mark.parametrize(
    "row",
    [
        ("...ij, ...jk", "f32[2,1,3,4]", "f32[5,4,2]"),
        ("bA,Ac", "f64[2,3]", "f64[3,4]"),
        ("ij,jk->ik", "i8[2,9]", "i8[9,4]"),
        ("i...i", "i64[3,2,3]"),
        ("iii,->i", "f32[3,3,3]", "f32[]"),
        ("abc,bcd->ad", "f32[2,1,3]", "f32[4,3,5]"),
        ("abc,cd->abd", "f32[2,0,3]", "f32[3,5]"),
        ("ab,bc->ac", "f32[2,0]", "f32[0,5]"),
    ],
    ids=str,
)
def test_einsum(row):
    check_einsum(*row)


@pytest.mark.parametrize("seed", range(40))
def test_random_einsum(seed):
    rng = np.random.default_rng(seed)
    sizes = dict(zip("abcde", rng.integers(1, 4, 5), strict=True))
    terms = ["".join(rng.choice(list(sizes), rng.integers(5))) for _ in range(rng.integers(1, 5))]
    used = rng.permutation(sorted(set("".join(terms))))
    equation = ",".join(terms) + "->" + "".join(used[: rng.integers(len(used) + 1)])
    check_einsum(equation, *(f"f32[{','.join(str(sizes[c]) for c in term)}]" for term in terms))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (op("Einsum", "f32[2]", equation="ij"), "has 2 labels"),
        (op("Einsum", "f32[2]", equation="i,j"), "a term for each"),
        (op("Einsum", "f32[2]", equation="i->j"), "no input has"),
        (op("Einsum", "f32[2]", equation="i->ii"), "repeats"),
        (op("Einsum", "f32[2]", equation="i?"), "out of place"),
        (op("Einsum", "f32[2,3]", equation="ii"), "reshape"),
        (op("Einsum", "f32[4,2,3]", "f32[3,2]", equation="abc,bc"), "broadcast"),
        (op("Det", "f32[2,3]"), "square"),
        (op("Celu", "f32[2]", alpha=0.0), "alpha"),
        (op("BitShift", "u8[2]", "u8[2]"), "direction"),
        (op("SoftmaxCrossEntropyLoss", "f32[2,3]", array("i64[2]:3..4")), "range"),
    ],
    ids=str,
)
def test_bad_input(case, message):
    check_error(case, message)
