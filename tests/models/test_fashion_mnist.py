"""The demo and `orlop train` learn Fashion-MNIST, and write files that ONNX Runtime agrees with."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import orlop
from checks import TOLERANCE
from fashion_data import (  # noqa: F401
    DATA,
    TEST_IMAGES,
    TEST_LABELS,
    TRAIN_IMAGES,
    TRAIN_LABELS,
    read_idx,
    require_data,
)
from workloads import EXPORTERS, exported, relative_error

PROGRAMS = Path(os.environ["ORLOP_BUILD"]) / "bin"


def predict(session, images):
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: part})[0] for part in np.split(images, 50)])


def assert_is_trained(path):
    onnx.checker.check_model(str(path), full_check=True)
    images = read_idx(TEST_IMAGES, 16).reshape(-1, 1, 28, 28).astype(np.float32) / 255
    expected = predict(onnxruntime.InferenceSession(str(path)), images)
    actual = predict(orlop.InferenceSession(str(path)), images)
    assert np.mean(expected.argmax(1) == read_idx(TEST_LABELS, 8)) >= 0.89
    assert relative_error(actual, expected) <= TOLERANCE
    np.testing.assert_array_equal(actual.argmax(1), expected.argmax(1))


@pytest.mark.quick
def test_demo(tmp_path):
    trained = tmp_path / "trained.onnx"
    subprocess.run([PROGRAMS / "fashion_mnist", DATA, trained], check=True)
    assert_is_trained(trained)


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_train_command(exporter, tmp_path):
    """Starts from an export with PyTorch's defaults, as a user's would be."""
    trained = tmp_path / "trained.onnx"
    command = [PROGRAMS / "orlop", "train", exported("cnn", "inference", exporter)]
    command += ["--data", TRAIN_IMAGES, "--labels", TRAIN_LABELS]
    command += ["--val-data", TEST_IMAGES, "--val-labels", TEST_LABELS]
    subprocess.run([*command, "--epochs", "2", "--seed", "1", "-o", trained], check=True)
    assert_is_trained(trained)
