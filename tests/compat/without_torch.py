"""Importing this lets `onnxruntime.training` be imported where PyTorch is absent."""

import sys
import types

# Only these two need it, and the generator and the trainer use neither.
for name in ("amp", "optim"):
    sys.modules[f"onnxruntime.training.{name}"] = types.ModuleType(name)
