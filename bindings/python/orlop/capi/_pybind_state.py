"""Another name for `onnxruntime_pybind11_state`."""

from orlop.capi.onnxruntime_pybind11_state import *  # noqa: F403
