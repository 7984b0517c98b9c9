"""The device that the tests use: $ORLOP_TEST_DEVICE, by default the first that OpenCL has."""

import functools
import os

import pytest

import orlop

NAME = os.environ.get("ORLOP_TEST_DEVICE", "opencl")
KIND = NAME.partition(":")[0]
PROVIDER = {"cuda": "CUDAExecutionProvider", "opencl": "OpenCLExecutionProvider"}[KIND]


def require_device():
    """Its name. Without one a test is skipped, except in CI or where one was asked for."""
    try:
        orlop.device_count(KIND)
    except orlop.DeviceError as error:
        is_expected = os.environ.get("CI") == "true" or "ORLOP_TEST_DEVICE" in os.environ
        (pytest.fail if is_expected else pytest.skip)(str(error))
    return NAME


@functools.cache
def shared_device():
    """One handle for many tests, so that each kernel is loaded once."""
    return orlop.Device(require_device())
