"""Training follows PyTorch as closely as float32 allows; reference.py says how close that is."""

import numpy as np
import pytest
import torch

from checks import cases, open_trainer
from reference import EPSILON, MARGIN, Reference, Run, distance
from workloads import EXPORTERS, TRAINED

pytestmark = pytest.mark.parametrize("exporter", EXPORTERS)


def on_all_workloads(quick):
    return pytest.mark.parametrize("reference", cases(TRAINED, quick), indirect=True)


@pytest.fixture(scope="module")
def reference(request):
    return Reference(request.param)


@pytest.fixture
def trainer(reference, exporter):
    return open_trainer(reference.model(exporter))


@on_all_workloads(quick=TRAINED)
def test_first_gradients(reference, trainer):
    trainer.step(*reference.batches[0])
    failures = reference.failures(trainer.gradients())
    assert not failures, "\n".join(failures)


@on_all_workloads(quick=["mlp", "cnn"])
def test_ten_losses(reference, trainer):
    for step, (batch, expected) in enumerate(zip(reference.batches, reference.losses, strict=True)):
        loss = trainer.step(*batch)
        assert loss == pytest.approx(expected.value, abs=expected.tolerance), f"step {step}"


@on_all_workloads(quick=["mlp", "cnn"])
def test_each_step_from_the_same_weights(reference, trainer):
    """Deep networks drift too far in ten steps for their losses to show a small fault.

    Here float64 applies AdamW to Orlop's gradients, so it stays beside Orlop and cannot drift.
    """
    exact = Run(reference.network, torch.float64)
    optimizer = torch.optim.AdamW(exact.parameters.values(), lr=1e-3, fused=True)
    batches = reference.batches[:4]
    for step, batch in enumerate(batches):
        with torch.no_grad():
            expected = exact.loss(batch).item()
        assert trainer.step(*batch) == pytest.approx(expected, rel=1e-5), f"step {step}"
        gradients = trainer.gradients()
        for key, parameter in exact.parameters.items():
            parameter.grad = torch.from_numpy(gradients[key].astype(np.float64))
        optimizer.step()
    for key, parameter in exact.parameters.items():
        weights = parameter.detach().numpy()
        error = distance(trainer.parameter(key), weights)
        assert error <= MARGIN * EPSILON * distance(weights, 0), key
