"""The benchmark's networks run and train on a device as on the CPU, and wholly there."""

import numpy as np
import pytest

import orlop
from checks import TOLERANCE, cases, open_trainer
from gpu_support import (
    assert_copies_only_batch_and_loss,
    on_cpu,
    shared_device,
    steps_of,
)
from reference import EPSILON, MARGIN, Reference, distance
from workloads import EXPORTERS, TRAINED, WORKLOADS, exported, make_feeds, relative_error

BATCH_SIZE = 4
STEPS = 5
# Of the whole gradient's norm. After the first batch, a ReLU or max pool may meet a tie.
GRADIENT_TOLERANCES = {
    "mlp": 1e-5,
    "minilm": 1e-5,
    "cnn": 1e-2,
    "resnet18": 0.1,
    "mobilenetv2": 0.1,
}


@pytest.mark.quick
@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", WORKLOADS)
def test_inference(name, exporter):
    path = exported(name, "inference", exporter)
    feeds = make_feeds(WORKLOADS[name].inference_shape)
    (expected,) = orlop.InferenceSession(path).run(None, feeds)
    (actual,) = orlop.InferenceSession(path, orlop.SessionOptions(device=shared_device())).run(
        None, feeds
    )
    assert relative_error(actual, expected) <= TOLERANCE

    _, steps = steps_of(path, feeds)
    assert not on_cpu(steps)
    copies = [step.name for step in steps if step.kernel in ("Upload", "Download")]
    assert len(copies) == len(feeds) + 1, copies


@pytest.fixture(scope="module", params=TRAINED)
def reference(request):
    return Reference(request.param, BATCH_SIZE, STEPS)


def assert_equal_but_for_rounding(actual, expected, roundings):
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        assert distance(actual[key], value) <= roundings * EPSILON * distance(value, 0), key


@pytest.mark.parametrize("exporter", cases(EXPORTERS, quick=["torchscript"]))
def test_five_training_steps(reference, exporter):
    """The device trains on by itself, beside PyTorch in float64. Deep networks drift from that, as
    reference.py says. So at each step the CPU also starts from the device's checkpoint, and makes
    its update from the device's gradients."""
    device = shared_device()
    model = reference.model(exporter)
    trainer, cpu = open_trainer(model, device=device), open_trainer(model)
    for step, batch in enumerate(reference.batches):
        if step == 0:
            loss = trainer.step(*batch)
            failures = reference.failures(trainer.gradients())
            assert not failures, "\n".join(failures)
        else:
            cpu.load(trainer.save())
            loss = assert_copies_only_batch_and_loss(device, trainer.step, *batch)
        assert loss == pytest.approx(cpu.accumulate(*batch), rel=1e-5), f"step {step}"

        expected = reference.losses[step]
        assert loss == pytest.approx(expected.value, abs=expected.tolerance), f"step {step}"

        gradients, own = trainer.read_flat("gradients"), cpu.read_flat("gradients")
        assert distance(gradients, own) <= GRADIENT_TOLERANCES[reference.name] * distance(own, 0)

        cpu.write_flat(gradients, "gradients")
        cpu.update()
        assert_equal_but_for_rounding(trainer.parameters(), cpu.parameters(), MARGIN)
        statistics = trainer.read_flat("statistics"), cpu.read_flat("statistics")
        np.testing.assert_allclose(*statistics, rtol=1e-4, atol=1e-5)
