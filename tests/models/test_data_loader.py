"""`fit` takes PyTorch's DataLoader as it is, and trains as PyTorch's own loop does."""

import io

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

import orlop


@pytest.mark.quick
def test_a_data_loader():
    torch.manual_seed(0)
    data = TensorDataset(torch.randn(50, 6), torch.randint(3, (50,)))
    network, model = torch.nn.Linear(6, 3), io.BytesIO()
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}
    torch.onnx.export(network, data[:2][:1], model, dynamo=False, **axes)

    def loader():
        return DataLoader(data, 16, shuffle=True, generator=torch.Generator().manual_seed(1))

    trainer = orlop.Trainer(model.getvalue(), optimizer="sgd", lr=0.5)
    history = trainer.fit(loader(), epochs=3, validation=data.tensors)

    optimizer, batches, losses = torch.optim.SGD(network.parameters(), 0.5), loader(), []
    for _ in range(3):
        for x, y in batches:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(network(x), y)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    np.testing.assert_allclose([each.loss for each in history.batches], losses, rtol=1e-5)
    last = torch.nn.functional.cross_entropy(network(data.tensors[0]), data.tensors[1])
    assert history.validation_loss[-1] == pytest.approx(last.item(), rel=1e-5)
