"""`install_as_onnxruntime`, each time in a new process."""

import pytest
from onnx import parser

RELU = '<ir_version: 9, opset_import: ["": 18]> g(float[2] x) => (float[2] y) { y = Relu(x) }'


@pytest.fixture(params=["beside the real one", "alone"])
def python(request, in_new_process, tmp_path):
    """Runs a program after `import orlop`."""
    (tmp_path / "relu.onnx").write_bytes(parser.parse_model(RELU).SerializeToString())
    start = "import sys, numpy\n"
    if request.param == "alone":
        start += "sys.path[:] = [p for p in sys.path if 'site-packages' not in p]\n"

    return lambda program: in_new_process(start + program)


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
def test_the_backend_training_and_the_real_ones_tools_run_on_orlop(python):
    python("""
orlop.install_as_onnxruntime()
import onnxruntime.backend, orlop.backend
assert onnxruntime.backend is orlop.backend
assert onnxruntime.backend.run("relu.onnx", [numpy.float32([-1, 2])])[0].tolist() == [0, 2]
from onnxruntime.training import artifacts
from onnxruntime.training.api import Module
assert Module is orlop.training.api.Module and artifacts is orlop.training.artifacts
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
