"""Weights that PyTorch's exporters split or merge train as in PyTorch, once tied or untied."""

import copy
import warnings

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

import orlop
from workloads import EXPORTERS

pytestmark = [pytest.mark.quick, pytest.mark.parametrize("exporter", EXPORTERS)]

RATE = 0.1
STEPS = 10


class TiedLanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(50, 16)
        self.mix = nn.Linear(16, 16)
        self.head = nn.Linear(16, 50, bias=False)
        self.head.weight = self.words.weight

    def forward(self, x):
        return self.head(torch.tanh(self.mix(self.words(x)))).flatten(0, 1)


def normalized_network():
    """While new, its scales and variances are all ones, and its shifts and means all zeros."""
    layers = []
    for norm in (nn.BatchNorm1d, nn.LayerNorm, nn.BatchNorm1d, nn.LayerNorm):
        layers += [nn.Linear(12, 12), nn.Tanh(), norm(12)]  # BatchNorm cannot fold into Tanh
    return nn.Sequential(*layers)


class Assorted(nn.Module):
    """No two of its sizes are near, so the wrong side of a weight gives another spread."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(40, 24)
        self.lstm = nn.LSTM(24, 100, batch_first=True)
        self.linear = nn.Linear(100, 200)
        self.layer_norm = nn.LayerNorm(200)
        self.conv = nn.Conv1d(200, 400, 3, groups=4)
        self.batch_norm = nn.BatchNorm1d(400)
        self.prelu = nn.PReLU(400)
        self.up = nn.ConvTranspose1d(400, 120, 2)
        self.group_norm = nn.GroupNorm(4, 120)
        self.head = nn.Linear(120, 300)

    def forward(self, x):
        h = self.layer_norm(self.linear(self.lstm(self.words(x))[0]))
        h = self.prelu(self.batch_norm(self.conv(h.transpose(1, 2))))
        return self.head(self.group_norm(self.up(h)).mean(2))


def export(network, x, exporter, path, *, folds):
    if exporter == "dynamo":
        options = {"optimize": folds, "external_data": False}
    else:
        options = {"training": torch.onnx.TrainingMode.PRESERVE, "do_constant_folding": folds}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            copy.deepcopy(network),
            (x,),
            path,
            input_names=["x"],
            dynamo=exporter == "dynamo",
            verbose=False,
            **options,
        )
    return path


def pytorch_losses(network, x, labels):
    optimizer = torch.optim.SGD(network.train().parameters(), RATE)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = functional.cross_entropy(network(x), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def orlop_losses(path, x, labels, **options):
    trainer = orlop.Trainer(path, "cross_entropy", "sgd", RATE, **options)
    return trainer, [trainer.step({"x": x.numpy()}, labels.numpy()) for _ in range(STEPS)]


def test_a_tied_language_model_follows_pytorch(exporter, tmp_path):
    torch.manual_seed(0)
    network, x, labels = TiedLanguageModel(), torch.randint(50, (4, 6)), torch.randint(50, (24,))
    path = export(network.eval(), x, exporter, tmp_path / "tied.onnx", folds=True)
    expected = pytorch_losses(network, x, labels)

    apart, losses = orlop_losses(path, x, labels)
    name = "head.weight" if exporter == "dynamo" else "words.weight"
    assert f"is a copy of '{name}'" in apart.notes[0]
    assert losses != pytest.approx(expected, rel=1e-3)

    tied, losses = orlop_losses(path, x, labels, tie="*")
    assert (tied.notes, len(tied.parameters())) == ([], 3)
    assert name in tied.parameters()
    assert losses == pytest.approx(expected, rel=1e-5)


def test_a_new_network_follows_pytorch_when_untied(exporter, tmp_path):
    torch.manual_seed(0)
    network, x, labels = normalized_network(), torch.randn(16, 12), torch.randint(12, (16,))
    path = export(network.eval(), x, exporter, tmp_path / "merged.onnx", folds=True)
    assert len(onnx.load(path).graph.initializer) == 8 + 2  # the linear layers', ones and zeros
    expected = pytorch_losses(network, x, labels)

    trainer, losses = orlop_losses(path, x, labels, untie="*")
    assert trainer.notes == []
    assert len(trainer.parameters()) == len(list(network.parameters()))
    assert losses == pytest.approx(expected, rel=1e-5)
    with torch.no_grad():
        for layer in network:
            if isinstance(layer, nn.BatchNorm1d):
                # ONNX averages the batch's own variance, and PyTorch its unbiased estimate.
                start = (1 - layer.momentum) ** STEPS
                layer.running_var = start + (layer.running_var - start) * (1 - 1 / len(x))
        y = network.eval()(x).numpy()
    np.testing.assert_allclose(trainer.run(None, {"x": x.numpy()})[0], y, atol=1e-5)


def test_new_weights_have_the_spread_of_pytorchs(exporter, tmp_path):
    torch.manual_seed(0)
    network = Assorted().eval()
    fresh = {name: value.numpy().copy() for name, value in network.state_dict().items()}
    fresh = {name: value for name, value in fresh.items() if value.dtype == np.float32}
    for value in network.state_dict().values():
        if value.is_floating_point():
            value.uniform_(5, 6)
    path = export(network, torch.randint(40, (2, 5)), exporter, tmp_path / "m.onnx", folds=False)
    trainer = orlop.Trainer(path)
    trainer.reinitialize("*", 1)

    for name, expected in fresh.items():
        actual = trainer.parameter(name)
        if expected.min() == expected.max():
            np.testing.assert_array_equal(actual, expected, name)
            continue
        error = 4 / np.sqrt(expected.size)  # four standard errors, or more
        assert actual.std() == pytest.approx(expected.std(), rel=error), name
        assert abs(actual.mean()) < error * expected.std(), name
        if name != "words.weight":
            assert abs(actual).max() == pytest.approx(abs(expected).max(), rel=0.05), name
