"""With --on-device, sessions and trainers that name no device use the tests' one.

So the cases that hold the CPU's kernels to their oracles hold the device's to the same.
"""

from unittest import mock

import pytest

import orlop
from gpu_support import shared_device
from harness import running


@pytest.fixture(scope="session", autouse=True)
def on_the_device():
    device = shared_device()
    handle_of = orlop._device.handle_of
    with (
        mock.patch.object(orlop._device, "handle_of", lambda given: handle_of(given or device)),
        # The CPU's own variants are tested without this. Two runs show that the bits repeat.
        mock.patch.object(running, "isas", lambda: [orlop.isa()]),
        mock.patch.object(running, "THREADS", (1, 2)),
    ):
        yield
    assert device.usage().downloads > 0, "nothing ran on the device"
