"""Fashion-MNIST's files. A test file that imports `require_data` needs them for each test."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest

from surroundings import missing

DATA = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
TRAIN_IMAGES = DATA / "train-images-idx3-ubyte.gz"
TRAIN_LABELS = DATA / "train-labels-idx1-ubyte.gz"
TEST_IMAGES = DATA / "t10k-images-idx3-ubyte.gz"
TEST_LABELS = DATA / "t10k-labels-idx1-ubyte.gz"


@pytest.fixture(autouse=True)
def require_data():
    if not TRAIN_IMAGES.exists():
        missing(f"{DATA} lacks the data: install dataset-fashion-mnist, or set FASHION_MNIST")


def read_idx(path, header_size):
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_size)
