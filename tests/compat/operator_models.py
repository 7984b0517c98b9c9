"""Models of custom operators, and what the client prints when it runs them."""

from onnx import TensorProto, helper

FLOAT, DOUBLE, STRING = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.STRING
INT32, INT64 = TensorProto.INT32, TensorProto.INT64
DOMAIN = "test.customop"


def custom(op_type, inputs, outputs, **attributes):
    """Names are single letters, and a space leaves one out."""
    names = [[letter.strip() for letter in letters] for letters in (inputs, outputs)]
    return helper.make_node(op_type, *names, domain=DOMAIN, **attributes)


def declare(types):
    """A type is an element type, a pair of that and a shape, or None."""
    return [
        helper.make_empty_tensor_value_info(name)
        if kind is None
        else helper.make_tensor_value_info(name, *(kind if type(kind) is tuple else (kind, None)))
        for name, kind in types.items()
    ]


def make_model(nodes, inputs, outputs, version=1, **graph_fields):
    graph = helper.make_graph(nodes, "graph", declare(inputs), declare(outputs), **graph_fields)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(DOMAIN, version)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def succeeds(*outputs):
    return ["register -> 0", "create -> 0", *["run -> 0", *outputs] * 2]


def is_refused(code):
    return ["register -> 0", f"create -> {code}"]
