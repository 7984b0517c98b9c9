"""Fourier transforms, windows and mel filters."""

import numpy as np
import pytest

from harness import check_error, check_forward, const, op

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
