"""Published models, with their real weights, give ONNX Runtime's results."""

import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download

from checks import assert_matches_onnxruntime
from networks import export_network
from workloads import EXPORTERS, make_feeds


class PretrainedResNet(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = transformers.ResNetForImageClassification.from_pretrained(
            "microsoft/resnet-50"
        )

    def forward(self, x):
        return self.model(x).logits


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_resnet50(exporter, tmp_path):
    path = tmp_path / "resnet-50.onnx"
    export_network(PretrainedResNet().eval(), (1, 3, 224, 224), exporter, path)
    assert_matches_onnxruntime(path, [make_feeds((n, 3, 224, 224), seed=n) for n in (1, 2, 5)])


@pytest.mark.quick
def test_minilm():
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shapes = [(1, 128), (1, 1), (4, 7), (3, 50), (8, 64), (2, 512)]
    assert_matches_onnxruntime(path, [make_feeds(shape, padded=True) for shape in shapes])
