"""`install_as_onnxruntime`, each time in a new process."""

import os
import subprocess
import sys

import pytest
from onnx import parser

RELU = '<ir_version: 9, opset_import: ["": 18]> g(float[2] x) => (float[2] y) { y = Relu(x) }'


@pytest.fixture(params=["beside the real one", "alone"])
def python(request, build_dir, tmp_path):
    """Runs a program after `import orlop`."""
    (tmp_path / "relu.onnx").write_bytes(parser.parse_model(RELU).SerializeToString())
    start = "import sys, numpy, orlop\n"
    if request.param == "alone":
        start += "sys.path[:] = [p for p in sys.path if 'site-packages' not in p]\n"

    def run(program):
        environment = os.environ | {"PYTHONPATH": str(build_dir / "python")}
        command = [sys.executable, "-W", "error::ImportWarning", "-c", start + program]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    return run


beside_the_real_one = pytest.mark.parametrize("python", ["beside the real one"], indirect=True)


def test_libraries_get_orlop(python):
    python("""
orlop.install_as_onnxruntime()
finders = list(sys.meta_path)
orlop.install_as_onnxruntime()
assert sys.meta_path == finders

import importlib.metadata, importlib.util
assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
import onnxruntime
assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
assert onnxruntime.__version__ == importlib.metadata.version("onnxruntime") == "1.32.0"
assert orlop.__version__ != "1.32.0" and orlop.__spec__.name == "orlop"
assert onnxruntime.get_build_info().startswith("Orlop") and onnxruntime.__file__
assert onnxruntime.capi.onnxruntime_pybind11_state.Fail

from onnxruntime.capi import _pybind_state
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
assert InferenceSession is onnxruntime.InferenceSession is orlop.InferenceSession
assert _pybind_state.NoSuchFile is NoSuchFile and _pybind_state is orlop.capi._pybind_state
assert InferenceSession("relu.onnx").run(None, {"x": [-1, 2]})[0].tolist() == [0, 2]
try:
    InferenceSession("absent.onnx")
    raise AssertionError
except NoSuchFile:
    pass

for name in "onnxruntime.absent", "onnxruntime.capi.absent", "onnxruntime._native":
    assert importlib.util.find_spec(name) is None
importlib.invalidate_caches()
assert "onnxruntime_pybind11_state.cpython" not in open("/proc/self/maps").read()
""")


@beside_the_real_one
def test_the_backend_and_the_real_ones_tools_run_on_orlop(python):
    python("""
orlop.install_as_onnxruntime()
import onnxruntime.backend, orlop.backend
assert onnxruntime.backend is orlop.backend
assert onnxruntime.backend.run("relu.onnx", [numpy.float32([-1, 2])])[0].tolist() == [0, 2]
from onnxruntime.datasets import get_example
session = onnxruntime.InferenceSession(get_example("sigmoid.onnx"))
assert session.run(None, {"x": numpy.zeros((3, 4, 5), "f")})[0].max() == 0.5
""")


@beside_the_real_one
def test_it_is_too_late_once_the_real_one_is_imported(python):
    python("""
import onnxruntime
try:
    orlop.install_as_onnxruntime()
    raise AssertionError
except RuntimeError as error:
    assert "imported already" in str(error)
assert sys.modules["onnxruntime"].InferenceSession is not orlop.InferenceSession
""")
