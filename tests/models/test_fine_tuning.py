"""examples/fine_tune_resnet.py, on a part of the data."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from fashion_data import DATA, TEST_IMAGES, TEST_LABELS, read_idx, require_data  # noqa: F401

EXAMPLE = Path(__file__).parents[2] / "examples" / "fine_tune_resnet.py"
SAMPLES = 2048


@pytest.mark.quick
def test_the_example_learns_and_onnx_runtime_agrees(tmp_path):
    path = tmp_path / "tuned.onnx"
    command = [sys.executable, EXAMPLE, DATA, path, "--samples", str(SAMPLES)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

    images = read_idx(TEST_IMAGES, 16).reshape(-1, 28, 28)[:SAMPLES]
    (logits,) = onnxruntime.InferenceSession(path).run(None, {"image": images})
    accuracy = 100 * np.mean(logits.argmax(1) == read_idx(TEST_LABELS, 8)[:SAMPLES])
    assert accuracy > 60
    printed = float(re.search(r"test accuracy: ([\d.]+)%", result.stdout)[1])
    assert printed == pytest.approx(accuracy, abs=0.1)
