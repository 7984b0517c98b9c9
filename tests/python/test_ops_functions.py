"""Transcendental functions, activations, bit operators, norms, Einsum, Det and the losses."""

import numpy as np
import pytest

from harness import array, check_error, check_forward, check_gradient, const, ints, op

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
