"""Products and convolutions on the stand-in, against the CPU."""

import itertools

import numpy as np
import pytest

import orlop
from cuda_support import CONVOLUTIONS, PRODUCTS, assert_like_cpu, session
from harness import graph, node, op


def transposed_product(a, a_order, b, b_order):
    nodes = [
        node("Transpose", "a", "left", perm=a_order),
        node("Transpose", "b", "right", perm=b_order),
        node("MatMul", "left right", "y"),
    ]
    shapes = [
        [shape[order.index(i)] for i in range(4)] for shape, order in ((a, a_order), (b, b_order))
    ]
    return graph(
        nodes, {"a": f"f32{shapes[0]}", "b": f"f32{shapes[1]}"}, name=f"{a_order}{b_order}"
    )


def gemms():
    for (m, k, n), flip_a, flip_b in itertools.product(
        [(3, 5, 7), (1, 5, 7), (3, 1, 7), (3, 5, 1), (1, 1, 1)], (0, 1), (0, 1)
    ):
        a, b = [k, m] if flip_a else [m, k], [n, k] if flip_b else [k, n]
        yield op("Gemm", f"f32{a}", f"f32{b}", f"f32[{n}]", transA=flip_a, transB=flip_b, alpha=0.5)


def batches():
    for a, b in [
        ([2, 3, 5], [2, 5, 7]),
        ([2, 3, 5], [5, 7]),
        ([3, 5], [2, 5, 7]),
        ([2, 1, 3, 5], [1, 4, 5, 7]),
        ([2, 1, 5], [2, 5, 1]),
        ([2, 3, 1], [2, 1, 7]),
        ([5], [2, 5, 7]),
        ([2, 3, 5], [5]),
    ]:
        yield op("MatMul", f"f32{a}", f"f32{b}")


def interleaved_batches():
    orders = [[0, 1, 2, 3], [0, 1, 3, 2], [0, 2, 1, 3], [0, 2, 3, 1]]
    for a_order, b_order in itertools.product(orders, orders):
        yield transposed_product([2, 4, 3, 5], a_order, [2, 4, 5, 7], b_order)


@pytest.mark.parametrize("cases", [gemms, batches, interleaved_batches])
def test_products(stand_in, cases):
    device = orlop.Device("cuda")
    for case in cases():
        print(case)
        before = stand_in.calls(*PRODUCTS)
        assert_like_cpu(case, device)
        assert stand_in.calls(*PRODUCTS) >= before + 3


def conv(x, weights, **attributes):
    return op("Conv", f"f32{x}", f"f32{weights}:-0.5..0.5", f"f32[{weights[0]}]", **attributes)


def residual():
    """The sum lies over its addend, in the result and in the gradient of `t`."""
    nodes = [
        node("Conv", "x w0", "t", pads=[1] * 4),
        node("Conv", "t w1", "left", pads=[1] * 4),
        node("Conv", "t w2", "right", pads=[2] * 4),
        node("Add", "left right", "y"),
    ]
    shapes = {"x": [2, 3, 5, 6], "w0": [4, 3, 3, 3], "w1": [4, 4, 3, 3], "w2": [4, 4, 5, 5]}
    return graph(nodes, {name: f"f32{shape}:-0.5..0.5" for name, shape in shapes.items()})


FOR_CUDNN = [
    conv([2, 3, 7, 8], [5, 3, 3, 2]),
    conv([2, 1, 7, 8], [5, 1, 3, 3], pads=[1, 2, 1, 2]),
    conv([1, 3, 7, 8], [1, 3, 3, 3]),
    conv([2, 4, 1, 1], [6, 4, 3, 3], pads=[1] * 4),
    conv([2, 6, 7, 8], [9, 2, 3, 3], group=3),
    conv([2, 3, 9, 8], [5, 3, 3, 3], strides=[2, 3], pads=[1] * 4),
    conv([2, 3, 8, 8], [5, 3, 1, 1], strides=[2, 2]),
    conv([2, 3, 9, 8], [5, 3, 3, 2], dilations=[2, 3]),
    conv([2, 3, 8, 8], [5, 3, 3, 3], strides=[2, 2], pads=[1, 1, 0, 0]),  # the ends go unread
    conv([2, 3, 11], [5, 3, 4], strides=[2], pads=[1, 1]),
    conv([2, 4, 4, 5, 6], [6, 2, 2, 3, 2], group=2, strides=[1, 2, 1], pads=[1, 0, 1] * 2),
    op("ConvTranspose", "f32[2,3,4,5]", "f32[3,5,3,3]:-0.5..0.5", strides=[2, 2]),
    residual(),
]

UNEVENLY_PADDED = [
    conv([2, 3, 7, 8], [5, 3, 3, 3], pads=[0, 1, 2, 0]),
    conv([2, 4, 8, 8], [6, 2, 3, 3], group=2, strides=[2, 2], auto_pad="SAME_UPPER"),
    conv([2, 3, 11], [5, 3, 4], pads=[3, 0]),
]


def count_passes(stand_in, case, device):
    print(case)
    before = [stand_in.calls(name) for name in CONVOLUTIONS]
    assert_like_cpu(case, device)
    return [stand_in.calls(name) - count for name, count in zip(CONVOLUTIONS, before, strict=True)]


def test_convolutions_by_cudnn(stand_in):
    device = orlop.Device("cuda")
    for case in FOR_CUDNN:
        assert all(count_passes(stand_in, case, device))


def test_uneven_padding_goes_by_products(stand_in):
    device = orlop.Device("cuda")
    for case in UNEVENLY_PADDED:
        assert not any(count_passes(stand_in, case, device))


def test_what_cudnn_declines_goes_by_products(stand_in):
    device = orlop.Device("cuda")
    with stand_in.set(decline_convolutions=1):
        for case in FOR_CUDNN:
            assert not any(count_passes(stand_in, case, device))


def test_tf32_is_off_unless_asked_for(stand_in):
    exact, rounding = orlop.Device("cuda"), orlop.Device("cuda", allow_tf32=True)
    for case in (op("MatMul", "f32[9,40]", "f32[40,7]"), FOR_CUDNN[0]):
        expected, *results = (
            session(case, where).run(None, case.feeds)[0] for where in (None, exact, rounding)
        )
        errors = [np.abs(y - expected).max() / np.abs(expected).max() for y in results]
        assert errors[0] < 1e-6
        assert 2e-5 < errors[1] < 2e-3
