"""Cases of ai.onnx.ml for the harness."""

import numpy as np

from harness import op


def ml(op_type, *inputs, version=3, **attributes):
    """A case of one node, in that version of the domain."""
    case = op(op_type, *inputs, domain="ai.onnx.ml", **attributes)
    case.model.opset_import[1].version = version
    case.name = case.name.replace("domain=ai.onnx.ml", f"v{version}")[:120]
    return case


def floats(count, seed=0):
    """Seeded values for an attribute."""
    return np.random.default_rng(seed).standard_normal(count).tolist()


def strings(values):
    return np.array(values, object)
