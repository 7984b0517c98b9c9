"""Small models for ONNX Runtime's generator, with convolutions, pools, norms and recurrent layers.

Initializers whose names begin with "w" are trained.
"""

import numpy as np

from harness import array, const, graph, node


def layer(op_type, x, *operands, opset=17, outputs=("y",), first=True, **attributes):
    """The operator on "x", which a weight scales unless it comes `first`, and on `operands`.

    Of those, specs are trained, arrays are frozen, and None is left out.
    """
    kinds = ["w" if isinstance(given, str) else "c" for given in operands]
    names = ["" if given is None else f"{kinds[i]}{i}" for i, given in enumerate(operands)]
    inputs = {"x": x} | {
        name: const(given) for name, given in zip(names, operands, strict=True) if name
    }
    nodes = [node(op_type, ["x" if first else "h", *names], list(outputs), **attributes)]
    if not first:
        inputs["w"] = const(f"f32[{array(x).shape[-1]}]:0.5..1.5")
        nodes.insert(0, node("Mul", "x w", "h"))
    words = [op_type, str(opset), x, *names, *(f"{k}={v}" for k, v in attributes.items())]
    return graph(nodes, inputs, ["y"], opset=opset, name="-".join(words).replace(" ", ""))


def inner(*arguments, **attributes):
    return layer(*arguments, first=False, **attributes)


LINES, IMAGES, VOLUMES = "f32[2,4,9]", "f32[2,4,7,6]", "f32[2,2,4,5,6]"
CONVOLUTIONS = [
    layer("Conv", IMAGES, "f32[3,4,3,3]", "f32[3]"),
    inner("Conv", IMAGES, array("f32[3,4,3,3]"), "f32[3]", pads=[1, 1, 1, 1]),
    inner("Conv", IMAGES, array("f32[3,4,1,1]")),
    inner("Conv", IMAGES, "f32[3,4,3,2]", strides=[2, 3], pads=[1, 0, 2, 1]),
    inner("Conv", IMAGES, "f32[6,2,2,2]", "f32[6]", group=2, dilations=[2, 3]),
    inner("Conv", IMAGES, "f32[4,1,3,3]", "f32[4]", group=4, strides=[2, 1]),
    inner("Conv", IMAGES, "f32[8,1,3,3]", group=4),
    inner("Conv", LINES, "f32[3,4,3]", "f32[3]", strides=[2], pads=[1, 2], dilations=[2]),
    inner("Conv", VOLUMES, "f32[3,2,2,3,2]", "f32[3]", strides=[1, 2, 2]),
    inner("Conv", IMAGES, "f32[3,4,3,3]", auto_pad="VALID"),
]

WINDOWS = [
    (LINES, {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}),
    (IMAGES, {"kernel_shape": [2, 2], "strides": [2, 2]}),
    (IMAGES, {"kernel_shape": [3, 2]}),
    (IMAGES, {"kernel_shape": [3, 3], "strides": [2, 1], "pads": [1, 0, 1, 2]}),
    (IMAGES, {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1}),
]
HARDER_WINDOWS = [
    (IMAGES, {"kernel_shape": [3, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    (VOLUMES, {"kernel_shape": [2, 2, 2], "strides": [2, 2, 2]}),
    (VOLUMES, {"kernel_shape": [2, 2, 3], "strides": [1, 1, 1]}),
]
POOLS = [
    *(inner("MaxPool", x, **window) for x, window in WINDOWS + HARDER_WINDOWS),
    *(inner("AveragePool", x, **window) for x, window in WINDOWS),
    inner("MaxPool", IMAGES, kernel_shape=[2, 2], dilations=[2, 1]),
    inner("AveragePool", IMAGES, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1),
    inner("GlobalAveragePool", IMAGES),
]


def batch_norm(x, **settings):
    vector = f"f32[{array(x).shape[1]}]"
    running = array(vector), array(f"{vector}:1..2")
    return inner("BatchNormalization", x, vector, vector, *running, **settings)


def spelled_out_norm(centres):
    """As old exporters write it. The generator fuses it."""
    nodes = [node("Mul", "x w", "h")]
    if centres:
        nodes += [node("ReduceMean", "h", "mean", axes=[-1]), node("Sub", "h mean", "centred")]
    rows = nodes[-1].output[0]
    nodes += [
        node("Pow", [rows, "two"], "square"),
        node("ReduceMean", "square", "variance", axes=[-1]),
        node("Add", "variance epsilon", "padded"),
        node("Sqrt", "padded", "deviation"),
        node("Div", [rows, "deviation"], "unit"),
        node("Mul", "unit w_scale", "scaled"),
        node("Add", "scaled w_bias", "y"),
    ]
    inputs = {"x": LINES, "two": const(np.float32(2)), "epsilon": const(np.float32(0.01))}
    inputs |= {name: const("f32[9]") for name in ("w", "w_scale", "w_bias")}
    return graph(nodes, inputs, opset=14, name=f"spelled-out-norm-{centres=}")


STATISTICS = ["y", "mean", "inverse"]  # the generator fails unless they are listed
NORMS = [
    *(batch_norm(x) for x in ("f32[6,3]", LINES, IMAGES, VOLUMES)),
    batch_norm(IMAGES, opset=9, epsilon=0.1),
    batch_norm(IMAGES, training_mode=1, outputs=["y", "mean", "variance"]),
    inner("LayerNormalization", LINES, "f32[9]", "f32[9]", outputs=STATISTICS),
    inner("LayerNormalization", LINES, "f32[9]", "f32[9]", epsilon=0.1, outputs=STATISTICS),
    inner("LayerNormalization", LINES, "f32[4,9]", "f32[4,9]", axis=1, outputs=STATISTICS),
    inner(
        "LayerNormalization",
        LINES,
        array("f32[9]"),
        array("f32[9]"),
        epsilon=0.1,
        outputs=STATISTICS,
    ),
    spelled_out_norm(centres=True),
    spelled_out_norm(centres=False),
]


def recurrent(name, *more, **settings):
    width = 5 * (4 if name == "LSTM" else 3)
    weights = f"f32[1,{width},3]:-1..1", f"f32[1,{width},5]:-1..1"
    return inner(name, "f32[4,2,3]", *weights, *more, hidden_size=5, **settings)


STATE = "f32[1,2,5]"
RECURRENT = [
    recurrent("LSTM", "f32[1,40]", None, STATE, STATE),
    recurrent("LSTM", None, None, STATE, STATE),
    recurrent("LSTM", "f32[1,40]", None, None, None),
    recurrent("LSTM", "f32[1,40]", None, STATE, STATE, "f32[1,15]"),
    recurrent("LSTM", "f32[1,40]", None, STATE, STATE, outputs=["", "y"]),
    recurrent("LSTM", "f32[1,40]", None, STATE, STATE, outputs=["", "", "y"]),
    *(
        recurrent("GRU", *more, linear_before_reset=after, outputs=outputs)
        for after in (0, 1)
        for more, outputs in [
            (["f32[1,30]", None, STATE], ["y"]),
            (["f32[1,30]", None, STATE], ["", "y"]),
            ([None, None, STATE], ["y"]),
            (["f32[1,30]", None, None], ["y"]),
        ]
    ),
]


def residual_network():
    nodes, inputs = [], {"x": "f32[3,3,12,12]"}

    def block(name, x, channels):
        inputs[f"w{name}"] = const(f"f32[8,{channels},3,3]:-0.3..0.3")
        vectors = [f"w{name}_scale", f"w{name}_bias", f"{name}_mean", f"{name}_variance"]
        inputs.update({key: const("f32[8]:0.5..1.5") for key in vectors})
        nodes.append(node("Conv", [x, f"w{name}"], f"{name}_conv", pads=[1, 1, 1, 1]))
        nodes.append(node("BatchNormalization", [f"{name}_conv", *vectors], name))

    block("stem", "x", 3)
    nodes.append(node("Relu", "stem", "active"))
    nodes.append(node("MaxPool", "active", "small", kernel_shape=[3, 3], strides=[2, 2]))
    block("first", "small", 8)
    nodes.append(node("Relu", "first", "between"))
    block("second", "between", 8)
    nodes += [
        node("Add", "second small", "sum"),
        node("Relu", "sum", "features"),
        node("GlobalAveragePool", "features", "pooled"),
        node("Flatten", "pooled", "flat"),
        node("Gemm", "flat w_head", "y", transB=1),
    ]
    return graph(nodes, inputs | {"w_head": const("f32[5,8]")}, opset=17, name="residual-network")


MODELS = [*CONVOLUTIONS, *POOLS, *NORMS, *RECURRENT, residual_network()]

# ONNX Runtime generates these graphs, but lacks a kernel for them or gives wrong gradients.
BEYOND_THE_PEER = [
    inner("Conv", IMAGES, "f32[3,4,3,3]", auto_pad="SAME_UPPER"),
    inner("MaxPool", IMAGES, kernel_shape=[2, 2], storage_order=1),
    *(inner("AveragePool", x, **window) for x, window in HARDER_WINDOWS),
    inner("AveragePool", LINES, kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad=1),
    inner("ConvTranspose", IMAGES, "f32[4,3,3,2]", "f32[6]", group=2, strides=[2, 1]),
    inner("ConvTranspose", LINES, "f32[4,3,3]", strides=[2], output_padding=[1], pads=[1, 0]),
    inner("Resize", IMAGES, np.float32([]), np.float32([1, 1, 2, 1.5]), mode="linear"),
    inner("Resize", IMAGES, None, None, np.int64([2, 4, 9, 9])),
]
