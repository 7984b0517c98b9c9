"""The manual's two ways to export from PyTorch keep its weights and its BatchNorm."""

import numpy as np
import torch
from torch import nn

import orlop
from docs_support import samples


def test_the_exports_of_the_manual(tmp_path, monkeypatch):
    (sample,) = [each for each in samples("python") if "torch.onnx" in each.code]
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(5, 4), nn.BatchNorm1d(4), nn.ReLU(), nn.Linear(4, 3))
    for parameter in model.parameters():
        nn.init.normal_(parameter)
    export, trainers = torch.onnx.export, []

    def export_and_open(network, arguments, path, **options):
        export(network, arguments, path, **options)
        trainers.append((orlop.Trainer(path), orlop.InferenceSession(path).get_inputs()[0].name))

    monkeypatch.setattr(torch.onnx, "export", export_and_open)
    names = {"torch": torch, "model": model, "x": torch.randn(6, 5), "path": tmp_path / "m.onnx"}
    exec(sample.code, names)

    x, labels = torch.randn(9, 5), np.arange(9) % 3
    expected = nn.functional.cross_entropy(model(x), torch.from_numpy(labels)).item()
    assert len(trainers) == 2
    for trainer, input_name in trainers:
        assert trainer.parameters().keys() == dict(model.named_parameters()).keys()
        np.testing.assert_allclose(trainer.step({input_name: x.numpy()}, labels), expected, 1e-5)
