"""Fine-tunes a ResNet-18 that was pretrained on ImageNet, with a new head, on Fashion-MNIST.

    python fine_tune_resnet.py /usr/share/datasets/fashion-mnist tuned.onnx

PyTorch and timm only fetch the network and export it. All of the training is Orlop's.
"""

import argparse
import gzip
import io
import time
from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray

import orlop

PRETRAINED = "timm/resnet18.a1_in1k"
CLASSES = 10
SIDE = 28
ENLARGEMENT = 2  # the network halves a picture five times
BATCH = 64


class Classifier(torch.nn.Module):  # type: ignore[misc]
    """The pretrained network, behind what turns grey bytes into the input that it knows."""

    def __init__(self) -> None:
        super().__init__()
        self.net = timm.create_model(f"hf_hub:{PRETRAINED}", pretrained=True, num_classes=CLASSES)
        self.mean = torch.tensor(self.net.pretrained_cfg["mean"]).view(3, 1, 1)
        self.std = torch.tensor(self.net.pretrained_cfg["std"]).view(3, 1, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        grey = image.unsqueeze(1).float() / 255
        grey = torch.nn.functional.interpolate(grey, scale_factor=ENLARGEMENT, mode="bilinear")
        return self.net((grey - self.mean) / self.std)


def export() -> bytes:
    """Training mode keeps BatchNorm, which the exporter would fold into the convolutions."""
    file = io.BytesIO()
    torch.onnx.export(
        Classifier(),
        (torch.zeros(2, SIDE, SIDE, dtype=torch.uint8),),
        file,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        dynamo=False,
        training=torch.onnx.TrainingMode.TRAINING,
        do_constant_folding=False,
    )
    return file.getvalue()


def load(folder: Path, part: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    def read(kind: str, header: int) -> NDArray[np.uint8]:
        data = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, SIDE, SIDE), read("labels-idx1", 8)


def accuracy(model: Path, images: NDArray[np.uint8], labels: NDArray[np.uint8]) -> float:
    session = orlop.InferenceSession(model)
    batches = (images[first : first + BATCH] for first in range(0, len(images), BATCH))
    logits = np.concatenate([session.run(None, {"image": batch})[0] for batch in batches])
    return float(np.mean(logits.argmax(1) == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with Fashion-MNIST's four .gz files")
    parser.add_argument("output", type=Path, help="the trained .onnx file")
    parser.add_argument("--samples", type=int, help="use only the first so many of each set")
    given = parser.parse_args()
    images, labels = (each[: given.samples] for each in load(given.data, "train"))
    steps = -(-len(images) // BATCH)

    trainer = orlop.Trainer(
        export(),
        lr=2e-3,
        schedule="cosine",
        warmup_steps=steps // 20,
        groups={"net.fc.*": {"lr_scale": 5}},
    )
    trainer.reinitialize("net.fc.*", seed=0)

    started = time.perf_counter()
    trainer.fit(
        {"image": images},
        labels,
        epochs=1,
        batch_size=BATCH,
        shuffle=True,
        display_period=100,
        display=lambda at: print(f"step {at.step}/{steps}: loss {at.loss:.4f}", flush=True),
    )
    print(f"trained on {len(images)} images in {time.perf_counter() - started:.0f} s")

    trainer.export(given.output)
    test = (each[: given.samples] for each in load(given.data, "t10k"))
    print(f"test accuracy: {100 * accuracy(given.output, *test):.2f}%")


if __name__ == "__main__":
    main()
