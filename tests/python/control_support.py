"""What the tests of control flow share."""

from onnx import TensorProto, TypeProto, helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
FLOATS = helper.make_sequence_type_proto(helper.make_tensor_type_proto(FLOAT, None))
COUNTER = {"i": (INT64, []), "c": (BOOL, [])}  # the first inputs of a Loop's body


def _type_of(kind):
    if isinstance(kind, TypeProto):
        return kind
    return helper.make_tensor_type_proto(*(kind if isinstance(kind, tuple) else (kind, None)))


def body(nodes, inputs, outputs):
    """Inputs and outputs map names to an element type, a type and a shape, or a TypeProto."""

    def declare(values):
        return [helper.make_value_info(name, _type_of(kind)) for name, kind in values.items()]

    return helper.make_graph(nodes, "body", declare(inputs), declare(outputs))


def branch(*nodes):
    """One of an If, which gives the float32 result of its last node."""
    return body(nodes, {}, {nodes[-1].output[0]: FLOAT})
