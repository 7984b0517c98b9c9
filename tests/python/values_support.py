"""Types other than numeric tensors, and a model that takes any of them."""

import numpy as np
from onnx import TensorProto, helper

FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
STRINGS = helper.make_tensor_type_proto(TensorProto.STRING, None)
SCORES = helper.make_map_type_proto(TensorProto.INT64, FLOATS)
WORDS = helper.make_map_type_proto(TensorProto.STRING, STRINGS)
sequence_of, optional_of = helper.make_sequence_type_proto, helper.make_optional_type_proto
X = np.float32([[1, 2], [3, 4]])


def echo_model(declared):
    """A model whose output is its input."""
    values = [helper.make_value_info("x", declared)]
    body = helper.make_graph([], "echo", values, values)
    imports = [helper.make_opsetid("", 21)]
    return helper.make_model(body, opset_imports=imports, ir_version=10).SerializeToString()
