"""Where CUDA cannot be used, the error says what is missing."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import orlop


def assert_unusable(reason):
    for attempt in (orlop.Device, orlop.device_count):
        with pytest.raises(orlop.DeviceError, match=f"CUDA cannot be used: .*{reason}"):
            attempt("cuda")
    assert "CUDAExecutionProvider" not in orlop.get_available_providers()


def has_a_driver():
    command = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.skipif(has_a_driver(), reason="this machine has a driver")
def test_no_driver():
    assert_unusable(r"the driver is missing \(libcuda.so.1: .*install NVIDIA's driver")


def test_the_toolkits_stub_as_the_driver(built):
    ctypes.CDLL(built / "stub.so")
    assert_unusable(r"the driver is missing \(libcuda.so.1 is the toolkit's stub\)")


def test_no_device(stand_in):
    with stand_in.set(devices=0):
        assert_unusable("a device is missing")


def test_an_old_driver(stand_in):
    with stand_in.set(driver_version=11080):
        assert_unusable(r"the driver is for CUDA 11, but Orlop was built for CUDA \d+; update")


def test_a_driver_that_does_not_match_its_kernel_module(stand_in):
    with stand_in.set(fail="cuInit"):
        assert_unusable(r"cuInit failed with .*\(803\)")


@pytest.mark.parametrize("library", ["cublas", "cudnn", "nvrtc"])
def test_a_missing_library(stand_in, built, library, tmp_path, monkeypatch):
    """A copy of the back end asks for it by a name that no file has."""
    backend = (built.parents[1] / "lib" / "orlop" / "liborlop_cuda.so").read_bytes()
    name = f"lib{library}.so"
    (tmp_path / "liborlop_cuda.so").write_bytes(
        backend.replace(name.encode(), name.upper().encode())
    )
    monkeypatch.setenv("ORLOP_BACKENDS", str(tmp_path))
    assert_unusable(rf"a library is missing \({name.upper()}.*LD_LIBRARY_PATH")


def test_a_device_past_the_last(stand_in):
    with stand_in.set(devices=2):
        assert orlop.device_count("cuda") == 2
        assert orlop.Device("cuda:1").description == "Stand-in 1 (not a GPU)"
        with pytest.raises(orlop.DeviceError, match="cuda:2 is missing; CUDA has 2"):
            orlop.Device("cuda:2")


def test_a_device_that_is_too_old(stand_in):
    with stand_in.set(architecture=61), pytest.raises(orlop.DeviceError, match=r"6\.1, is too old"):
        orlop.Device("cuda")


def test_nvrtc_works_from_a_toolkit_that_the_loader_does_not_know(built):
    """As one from conda or pip is. This is the real NVRTC."""
    loader = re.search(r"/\S*/ld-\S+", Path("/proc/self/maps").read_text()).group()
    command = [loader, "--inhibit-cache", built / "test_nvrtc", "*round_apart"]
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "[  PASSED  ] 1 test" in done.stderr, done.stdout + done.stderr
