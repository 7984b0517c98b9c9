"""Convolution and pooling."""

import itertools

import numpy as np
import pytest

import orlop
from harness import check_error, check_forward, check_gradient, const, graph, node, op, run


def spec(*dims):
    return f"f32[{','.join(map(str, dims))}]"


def windows(x, kernel, strides, dilations, pads, fill=0.0):
    """For each tap, what it reads for every output."""
    rank = len(kernel)
    widths = [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)]
    x = np.pad(x, widths, constant_values=fill)
    reach = [size - (k - 1) * d for size, k, d in zip(x.shape[2:], kernel, dilations, strict=True)]
    for tap in itertools.product(*map(range, kernel)):
        axes = zip(tap, dilations, reach, strides, strict=True)
        yield tap, x[(..., *(slice(t * d, t * d + n, s) for t, d, n, s in axes))]


def convolution(group, **window):
    def compute(x, w, bias):
        y = 0
        for tap, patch in windows(x, w.shape[2:], **window):
            grouped = patch.reshape(len(x), group, -1, *patch.shape[2:])
            filters = w[(..., *tap)].reshape(group, -1, w.shape[1])
            y = y + np.einsum("ngc...,goc->ngo...", grouped, filters)
        y = y.reshape(len(x), len(w), *y.shape[3:])
        return y + bias.reshape(-1, *[1] * (x.ndim - 2))

    return compute


def random_window(rng):
    rank = int(rng.choice([1, 2, 2, 2, 3]))
    kernel = rng.integers(1, 5 if rank < 3 else 3, rank)
    dilations = rng.choice([1, 1, 2, 3], rank)
    window = {
        "strides": rng.choice([1, 1, 2, 3], rank).tolist(),
        "dilations": dilations.tolist(),
        "pads": rng.integers(0, np.tile(kernel, 2)).tolist(),
    }
    sizes = (kernel - 1) * dilations + rng.integers(1, 10 if rank < 3 else 4, rank)
    return kernel.tolist(), sizes.tolist(), window


@pytest.mark.parametrize("seed", range(48))
def test_random_convolutions(seed):
    rng = np.random.default_rng(seed)
    kernel, sizes, window = random_window(rng)
    if seed % 3 == 0:
        group, channels, filters = int(rng.choice([2, 9, 19, 43])), 1, 1
    else:
        group = int(rng.choice([1, 1, 2, 3]))
        channels, filters = rng.choice([1, 3, 8, 16, 21], 2)
    x = spec(rng.integers(1, 4), group * channels, *sizes)
    w, bias = spec(group * filters, channels, *kernel), spec(group * filters)
    check_forward(op("Conv", x, const(w), const(bias), group=group, **window), atol=1e-4)
    case = op("Conv", x, w, bias, group=group, **window)
    check_gradient(case, function=convolution(group, **window), limit=16)


@pytest.mark.parametrize(
    ("x", "w", "group", "stride", "pad"),
    [
        ((3, 5, 30, 31), (20, 5, 3, 3), 1, 1, 1),  # the weight gradient's sum is split
        ((2, 70, 9, 9), (40, 70, 3, 3), 1, 2, 1),  # several blocks of depth
        ((2, 24, 13, 13), (50, 24, 1, 1), 1, 1, 0),  # no patches
        ((2, 24, 13, 12), (50, 24, 1, 1), 1, 2, 0),  # phases with no taps
        ((1, 3, 8, 8), (7, 3, 4, 4), 1, 4, 0),
        ((3, 40, 28, 29), (40, 1, 3, 3), 40, 1, 1),  # several tasks
        ((3, 40, 28, 29), (40, 1, 5, 5), 40, 2, 2),
        ((1, 4, 2, 2), (6, 4, 1, 1), 1, 1, 2),  # outputs that see only padding
        ((2, 4, 1, 1), (6, 4, 3, 3), 1, 2, 1),  # a stride longer than the input
    ],
    ids=str,
)
def test_larger_convolutions(x, w, group, stride, pad):
    window = {"strides": [stride] * 2, "dilations": [1, 1], "pads": [pad] * 4}
    case = op("Conv", spec(*x), spec(*w), spec(w[0]), group=group, **window)
    check_forward(case, atol=1e-4)
    check_gradient(case, function=convolution(group, **window), limit=16)


@pytest.mark.parametrize("seed", range(24))
def test_random_pooling(seed):
    rng = np.random.default_rng(seed)
    kernel, sizes, window = random_window(rng)
    shape = (rng.integers(1, 4), rng.choice([1, 8, 19]), *sizes)
    x = rng.permutation(np.prod(shape)).reshape(shape).astype(np.float32) / np.prod(shape).item()
    with_padding = seed % 2

    def largest(x):
        return np.max([patch for _, patch in windows(x, kernel, fill=-np.inf, **window)], axis=0)

    def average(x):
        counted = windows(np.ones_like(x), kernel, fill=with_padding, **window)
        total = sum(patch for _, patch in windows(x, kernel, **window))
        return total / sum(patch for _, patch in counted)

    for op_type, function, extra in [
        ("MaxPool", largest, {}),
        ("AveragePool", average, {"count_include_pad": with_padding}),
    ]:
        case = op(op_type, x, kernel_shape=kernel, **window, **extra)
        check_forward(case)
        check_gradient(case, function=function, limit=16)


POOL = {"kernel_shape": [3, 2], "strides": [2, 3]}


@pytest.mark.parametrize(
    "case",
    [
        *(
            case
            for mode in ("SAME_UPPER", "SAME_LOWER", "VALID")
            for case in (
                op("Conv", "f32[1,2,8,7]", "f32[3,2,3,2]", auto_pad=mode, strides=[2, 1]),
                op("MaxPool", "f32[1,2,8,7]", auto_pad=mode, **POOL),
                op("AveragePool", "f32[1,2,8,7]", auto_pad=mode, **POOL),
            )
        ),
        op("MaxPool", "f32[1,2,8,6]", ceil_mode=1, pads=[0, 0, 0, 1], **POOL),
        op("AveragePool", "f32[1,2,8,7]", ceil_mode=1, **POOL),
        op("AveragePool", "f32[1,2,8,7]", ceil_mode=1, count_include_pad=1, pads=[1] * 4, **POOL),
        op("GlobalAveragePool", "f32[2,19,5,3]"),
        op("GlobalMaxPool", "f32[2,19,5]"),
        op("Conv", "f32[0,2,4,4]", "f32[3,2,3,3]"),
    ],
    ids=str,
)
def test_forward(case):
    check_forward(case)


def test_images_without_pixels_give_filters_no_gradient():
    nodes = [
        node("Conv", "x w", "features", auto_pad="SAME_UPPER"),
        node("Concat", "features margin", "y", axis=3),
    ]
    inputs = {"x": "f32[1,2,4,0]", "w": const("f32[3,2,3,3]"), "margin": "f32[1,3,4,1]"}
    case = graph(nodes, inputs)
    trainer = orlop.Trainer(case.model, "mse")
    trainer.step(case.feeds, np.zeros((1, 3, 4, 1), np.float32))
    assert not trainer.gradients()["w"].any()


def test_average_pool_counts_automatic_padding():
    x = np.arange(12, dtype=np.float32).reshape(1, 1, 6, 2)
    case = op(
        "AveragePool", x, kernel_shape=[5, 1], auto_pad="SAME_LOWER", count_include_pad=1, opset=19
    )
    np.testing.assert_allclose(run(case)[0][0, 0, :, 0], [1.2, 2.4, 4, 6, 5.6, 4.8], rtol=1e-6)


def test_max_pool_keeps_nan():
    x = np.float32([[[np.nan, 1, 2, np.nan, 3, 4]]])
    [y] = run(op("MaxPool", x, kernel_shape=[2], strides=[2]))
    np.testing.assert_array_equal(y, np.float32([[[np.nan, np.nan, 4]]]))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (op("Conv", "f32[1,3,5,5]", "f32[4,2,3,3]"), "3 channels"),
        (op("Conv", "f32[1,4,5,5]", "f32[3,2,3,3]", group=2), "do not divide"),
        (op("Conv", "f32[1,2,2,5]", "f32[4,2,3,3]"), "window spans 3"),
        (op("Conv", "f32[1,2,5]", "f32[4,2,3,3]"), "but the weights are"),
        (op("Conv", "f32[1,2,5,5]", "f32[4,2,3,3]", "f32[3]"), "'B' is|do not broadcast"),
        (op("Conv", "f32[1,2,5,5]", "f32[4,2,3,3]", strides=[0, 1]), "'strides' holds 0"),
        (op("Conv", "f32[1,2,5,5]", "f32[4,2,3,3]", pads=[1, 1]), "'pads' has 2 values"),
        (op("Conv", "f32[1,2,5,5]", "f32[4,2,3,3]", kernel_shape=[2, 2]), "does not match"),
        (op("Conv", "f32[1,2,5,5]", "f32[4,2,3,3]", group=0), "'group'"),
        (op("MaxPool", "f32[1,2,5,5]"), "'kernel_shape' is missing"),
        (op("MaxPool", "f32[1,2,5,5]", kernel_shape=[2]), "'kernel_shape' has 1"),
    ],
    ids=str,
)
def test_bad_input(case, message):
    check_error(case, message)


@pytest.mark.parametrize("stride", [1, 2, 3])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 7])
def test_depthwise_windows_on_lines_of_every_length(width, stride):
    for outputs in (1, 2, 3, 4, 5, 6, 7, 8, 11, 67):
        x = f"f32[2,19,3,{outputs * stride}]"
        pads = [1, width // 2, 0, (width - 1) // 2]
        case = op("Conv", x, f"f32[19,1,2,{width}]", group=19, strides=[1, stride], pads=pads)
        check_forward(case, dynamic=False)
        if outputs in (2, 7, 11, 67):
            check_gradient(case, limit=4, dynamic=False)
