"""The networks that the model tests and the benchmark share: their inputs and exported files.

Importing this module needs only NumPy, so a process that measures memory stays free of PyTorch.
Run it to export every workload and list the files.
"""

import hashlib
import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

import numpy as np

Purpose = Literal["inference", "training"]
Exporter = Literal["torchscript", "dynamo"]
Feeds = dict[str, np.ndarray]

PURPOSES: tuple[Purpose, ...] = ("inference", "training")
EXPORTERS: tuple[Exporter, ...] = ("torchscript", "dynamo")
CLASSES = 10
VOCABULARY = 30522
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "orlop"


@dataclass(frozen=True)
class Workload:
    """A network, and its input's shape at each purpose: (batch, tokens) or (batch, C, H, W)."""

    name: str
    inference_shape: tuple[int, ...]
    training_shape: tuple[int, ...]

    @property
    def reads_tokens(self) -> bool:
        return len(self.inference_shape) == 2

    def shape(self, purpose: Purpose) -> tuple[int, ...]:
        return self.inference_shape if purpose == "inference" else self.training_shape


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("mlp", (1, 1, 28, 28), (64, 1, 28, 28)),
        Workload("cnn", (1, 1, 28, 28), (64, 1, 28, 28)),
        Workload("resnet18", (1, 3, 224, 224), (16, 3, 96, 96)),
        Workload("resnet50", (1, 3, 224, 224), (16, 3, 96, 96)),
        Workload("mobilenetv2", (1, 3, 224, 224), (16, 3, 96, 96)),
        Workload("minilm", (1, 128), (8, 64)),
    )
}
TRAINED = ("mlp", "cnn", "resnet18", "mobilenetv2", "minilm")


def make_feeds(shape: tuple[int, ...], seed: int = 0, padded: bool = False) -> Feeds:
    """Random images or tokens. With `padded`, every sequence but the first ends early."""
    random = np.random.default_rng(seed)
    if len(shape) != 2:
        return {"x": random.standard_normal(shape, dtype=np.float32)}
    batch, tokens = shape
    lengths = np.full(batch, tokens)
    if padded:
        lengths[1:] = random.integers(1, tokens, batch - 1)
    mask = (np.arange(tokens) < lengths[:, None]).astype(np.int64)
    return {
        "input_ids": random.integers(1, VOCABULARY, shape) * mask,
        "attention_mask": mask,
        "token_type_ids": random.integers(0, 2, shape) * mask,
    }


def make_labels(batch: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, 1]).integers(0, CLASSES, batch)


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference, as a share of the largest expected magnitude."""
    if actual.shape != expected.shape:
        raise ValueError(f"expected shape {expected.shape}, got {actual.shape}")
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def exported(name: str, purpose: Purpose, exporter: Exporter = "torchscript") -> Path:
    """The workload's ONNX file, which is exported again whenever its recipe has changed."""
    path = CACHE / "exports" / f"{name}-{purpose}-{exporter}.onnx"
    stamp = path.with_suffix(".recipe")
    recipe = _recipe()
    if not (path.exists() and stamp.exists() and stamp.read_text() == recipe):
        import networks

        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        try:
            networks.export(name, purpose, exporter, partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        stamp.write_text(recipe)
    return path


def _recipe() -> str:
    """A digest of all that decides an export: the code here and the exporters' versions."""
    digest = hashlib.sha256()
    for source in ("workloads.py", "networks.py"):
        digest.update(Path(__file__).with_name(source).read_bytes())
    for package in ("torch", "torchvision", "transformers", "onnx", "onnxscript", "numpy"):
        digest.update(metadata.version(package).encode())
    return digest.hexdigest()


def main() -> None:
    for exporter in EXPORTERS:
        for name in WORKLOADS:
            print(exported(name, "inference", exporter), flush=True)
            if name in TRAINED:
                print(exported(name, "training", exporter), flush=True)


if __name__ == "__main__":
    main()
