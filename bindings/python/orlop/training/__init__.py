"""ONNX Runtime's on-device training, under its names. For new code, `orlop.Trainer` is simpler.

`api` trains on artifacts. `artifacts` and `onnxblock` make them, and need the `onnx` package, so
they are imported when first used.
"""

import importlib
from types import ModuleType

__all__ = ["api", "artifacts", "onnxblock"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
