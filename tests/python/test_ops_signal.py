"""Fourier transforms, windows and mel filters."""

import numpy as np
import pytest

from harness import check_error, check_forward, check_gradient, computed_in, const, op

size = np.int64


@pytest.mark.parametrize("length", [1, 2, 7, 12, 37, 62, 74, 400, 1009, 1024])
def test_dft_of_every_kind_of_length(length):
    for parts, inverse, onesided in [(1, 0, 0), (1, 0, 1), (2, 0, 0), (2, 1, 0), (2, 1, 1)]:
        inputs = f"f64[2,300,2,{parts}]", size(length), const(size(1))
        check_forward(op("DFT", *inputs, inverse=inverse, onesided=onesided), oracle="reference")


@pytest.mark.parametrize(
    "case",
    [
        op("STFT", "f32[2,999,1]", size(16), "f32[40]"),
        op("STFT", "f32[2,99,2]", size(7), None, size(9), onesided=0),
        op("HannWindow", size(9), periodic=0),
        op("HammingWindow", size(9), output_datatype=11),
        op("BlackmanWindow", size(8)),
        op("MelWeightMatrix", size(40), size(400), size(16000), np.float32(20), np.float32(8000)),
    ],
    ids=str,
)
def test_forward(case):
    check_forward(case, oracle="reference")


def as_complex(x):
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


def as_parts(z):
    return np.stack([z.real, z.imag] if np.iscomplexobj(z) else [z], -1)


@pytest.mark.parametrize("length", [None, 1, 4, 5, 12, 37])
@pytest.mark.parametrize(
    ("parts", "transform"),
    [(1, "fft"), (2, "fft"), (1, "rfft"), (1, "ifft"), (2, "ifft"), (1, "irfft"), (2, "irfft")],
)
def test_dft_gradient(parts, transform, length):
    def expected(x, *_):
        return as_parts(getattr(np.fft, transform)(as_complex(x), length, 1))

    inputs = f"f32[2,6,2,{parts}]", length and size(length), size(1)
    case = op("DFT", *inputs, inverse=int("i" in transform), onesided=int("r" in transform))
    check_gradient(case, function=expected)


def test_dft_gradient_by_each_default_axis():
    for opset, axis in [(17, 1), (20, 2)]:
        case = computed_in("f64", op("DFT", "f32[2,3,4,2]", opset=opset))
        check_gradient(case, function=lambda x, a=axis: as_parts(np.fft.fft(as_complex(x), axis=a)))


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize(
    ("inputs", "length", "onesided"),
    [
        (["f32[2,17,1]", size(3), "f32[6]"], 6, 1),
        (["f32[2,17]", const(size(3)), "f32[5]", const(size(5))], 5, 1),
        (["f32[2,17,2]", np.int32(3), "f32[4]"], 4, 0),
        (["f32[2,17,1]", np.int32([3]), None, np.int32(2)], 2, 0),
        (["f32[2,7,1]", size(3)], 7, 1),
    ],
    ids=str,
)
def test_stft_gradient(inputs, length, onesided, kind):
    def expected(x, _, window=None, *rest):
        signal = as_complex(x) if x.ndim == 3 else x
        frames = np.lib.stride_tricks.sliding_window_view(signal, length, 1)[:, ::3]
        if np.shape(window) == (length,):
            frames = frames * window
        return as_parts(np.fft.rfft(frames) if onesided else np.fft.fft(frames))

    check_gradient(computed_in(kind, op("STFT", *inputs, onesided=onesided)), function=expected)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (op("DFT", "f32[2,4,3]"), "last axis"),
        (op("DFT", "f32[2,4,2]", onesided=1), "real signal"),
        (op("DFT", "f32[2,4,1]", size(0)), "dft_length"),
        (op("STFT", "f32[1,4,1]", size(0)), "frame_step"),
        (op("STFT", "f32[1,4,1]", size(1), "f32[5]"), "cannot be cut"),
        (op("HannWindow", size(-1)), "size"),
        (op("MelWeightMatrix", size(4), size(8), size(0), np.float32(0), np.float32(9)), "band"),
    ],
    ids=str,
)
def test_bad_input(case, message):
    check_error(case, message)
