"""Small models for ONNX Runtime's generator: each forward operator that it can differentiate.

Initializers whose names begin with "w" are trained. The first two axes of "x" are a batch and a
sequence.
"""

import numpy as np
from onnx import TensorProto

from harness import const, graph, ints, node

MS = {"domain": "com.microsoft"}
X = "f32[2,3,4]"


def number(value):
    return const(np.float32(value))


def model(name, nodes, opset=17, x=X, **others):
    """`nodes` may read "h", which is "x" times a weight."""
    inputs = {"x": x, "w": const("f32[4]:0.5..1.5")} | others
    nodes = [node("Mul", "x w", "h"), *nodes]
    return graph(nodes, inputs, [nodes[-1].output[0]], opset=opset, name=f"{name}-{opset}")


def after(op_type, *operands, opset=17, x=X, outputs="y", **attributes):
    """The operator on "h" and `operands`, of which the specs become weights."""
    names = [f"w{i}" if isinstance(given, str) else f"c{i}" for i, given in enumerate(operands)]
    others = {
        name: const(given) if isinstance(given, str) else given
        for name, given in zip(names, operands, strict=True)
    }
    label = "-".join([op_type, *(f"{key}={value}" for key, value in attributes.items())])
    return model(label, [node(op_type, ["h", *names], outputs, **attributes)], opset, x, **others)


def axes(*values):
    return const(ints(*values))


def with_hidden_rank(op_type, opset):
    """The generator cannot tell the shape of "r", and leaves the broadcast's axes to a run."""
    nodes = [
        node("Shape", "h", "s"),
        node("Abs", "s", "shape"),
        node("Reshape", "h shape", "r"),
        node(op_type, "r c" if op_type == "Div" else "r w2", "y"),
    ]
    other = const("f32[5,1,4,2]" if op_type == "MatMul" else "f32[5,1,3,1]:1..2")
    return model(f"hidden-{op_type}", nodes, opset, **{nodes[-1].input[1]: other})


UNARY = "Sin Cos Tanh Erf Relu Neg Sigmoid Exp Abs Identity LeakyRelu Softmax LogSoftmax"
MODELS = [after(name) for name in UNARY.split()]
MODELS += [after(name, x=f"{X}:0.5..2") for name in ("Log", "Sqrt", "Reciprocal")]
MODELS += [
    after(name, "f32[3,1]:0.5..2", opset=opset)
    for name in ("Add", "Sub", "Mul", "Min", "Max")
    for opset in (12, 17)
]
MODELS += [
    after(name, axis=1, opset=opset) for name in ("Softmax", "LogSoftmax") for opset in (12, 17)
]
MODELS += [
    after(name, axes=[1], keepdims=keeps, opset=12)
    for name in ("ReduceSum", "ReduceMean", "ReduceLogSumExp", "ReduceL2")
    for keeps in (0, 1)
]
MODELS += [
    after("Div", const("f32[4]:0.5..2")),
    after("Pow", number(3)),
    after("Clip", number(-0.5), number(0.5)),
    after("MatMul", "f32[4,5]"),
    after("MatMul", "f32[2,4,5]"),
    after("MatMul", "f32[5,1,4,2]"),
    after("Gemm", "f32[5,4]", "f32[5]", x="f32[3,4]", transB=1),
    after("Gemm", "f32[3,5]", "f32[1,5]", x="f32[3,4]", transA=1, beta=0.5),
    after("ReduceSum", axes(0, -1), keepdims=0),
    after("ReduceMean", axes=[-1]),
    after("ReduceMean", axes(1), opset=18),
    after("Concat", "f32[2,3,2]", axis=-1),
    after("Concat", "f32[2,1,4]", axis=1, opset=12),
    after("Reshape", axes(0, -1)),
    after("Flatten", axis=2),
    after("Transpose", perm=[1, 2, 0]),
    after("Unsqueeze", axes(1)),
    after("Unsqueeze", axes=[1], opset=12),
    after("Squeeze", axes(1), x="f32[2,1,4]"),
    after("Expand", axes(2, 1, 1, 1)),
    after("Tile", axes(1, 2, 3)),
    after("Pad", axes(0, 1, 2, 0, 0, 1)),
    after("Slice", axes(1), axes(9), axes(2), axes(2)),
    after("Trilu", upper=0),
    after("TopK", axes(2), outputs="y places"),
    after("Gather", axes(3, 0, 3), axis=2),
    after("GatherElements", const("i64[2,3,6]:0..4"), axis=2),
    after("GatherND", const("i64[5,2]:0..2")),
    after("ScatterND", const(ints(1, 2).reshape(1, 2)), "f32[1,4]"),
    after("ScatterElements", const("i64[2,3,1]:0..4"), "f32[2,3,1]", axis=2),
    after("Dropout", number(0), const(np.True_), outputs="y mask"),
    after("GlobalAveragePool"),
    after("Gelu", **MS),
    after("BiasGelu", "f32[4]", **MS),
    after("FastGelu", **MS),
    after("FastGelu", "f32[4]", **MS),
    after("QuickGelu", alpha=1.5, **MS),
    model("Cast", [node("Cast", "h", "d", to=TensorProto.DOUBLE), node("Cast", "d", "y", to=1)]),
    model("Split", [node("Split", "h", "a b", axis=2), node("Mul", "a b", "y")]),
    model("Where", [node("Where", "c h w2", "y")], c=const("bool[3,4]"), w2=const(X)),
    model("Swish", [node("Sigmoid", "h", "s"), node("Mul", "h s", "y")]),
    model(
        "Square",
        [node("Transpose", "h", "t", perm=[0, 2, 1]), node("MatMul", "h t", "y")],
    ),
    *(with_hidden_rank(name, opset) for name in ("Add", "Sub", "Mul", "Div") for opset in (12, 17)),
    with_hidden_rank("MatMul", 17),
    model(
        "Attention",
        [
            node("Gather", "w_table ids", "embedded"),
            node("Add", "h embedded", "e"),
            node("MatMul", "e w_query", "q"),
            node("Transpose", "e", "k", perm=[0, 2, 1]),
            node("MatMul", "q k", "scores"),
            node("Softmax", "scores", "p"),
            node("MatMul", "p e", "mixed"),
            node("Add", "mixed e", "y"),
        ],
        ids="i64[2,3]:0..5",
        w_table=const("f32[5,4]:-1..1"),
        w_query=const("f32[4,4]:-0.5..0.5"),
    ),
    model(
        "FakeQuant",
        [node("QuantizeLinear", "h step", "q"), node("DequantizeLinear", "q step", "y")],
        step=number(0.01),
    ),
]

# These end in a loss of their own.
LABELS = "i64[2,4]:0..3"
OWN_LOSSES = [
    model(
        "IgnoredLabel",
        [node("SoftmaxCrossEntropyLoss", "h labels c", "y logs", ignore_index=1, reduction="sum")],
        labels=LABELS,
        c=const("f32[3]:1..2"),
    ),
    model(
        "Internal",
        [node("SoftmaxCrossEntropyLossInternal", "h labels c ignored", "y logs", **MS)],
        labels=LABELS,
        c=const("f32[3]:1..2"),
        ignored=const(np.array(2)),
    ),
    model("Dense", [node("SoftmaxCrossEntropy", "h labels", "y logs", **MS)], labels=f"{X}:0..1"),
]
