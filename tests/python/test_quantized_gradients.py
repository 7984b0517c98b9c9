"""Gradients through frozen quantized weights, and straight through rounding.

Rounding has no useful derivative, so the oracle is a float64 surrogate: the same function, with
each rounding error and each saturation held as it is at the point of the check.
"""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto

import orlop
from harness import array, check_gradient, const, graph, ints, node, op, run, run_reference
from test_ops_quantized import CONVOLUTIONS, codes, contrib, nbits_case, scales

INT4, UINT4 = ml_dtypes.int4, ml_dtypes.uint4
MICROSOFT = {"domain": "com.microsoft"}


class Surrogate:
    """Calls `formula(self, inputs)`. The first call decides what all later ones hold."""

    def __init__(self, formula):
        self.formula, self.values = formula, []

    def __call__(self, **inputs):
        self.place = 0
        return self.formula(self, {k: x.astype(np.float64) for k, x in inputs.items()})

    def held(self, value):
        if self.place == len(self.values):
            self.values.append(value)
        self.place += 1
        return self.values[self.place - 1]

    def quantized(self, steps, zero, dtype):
        """The codes less their zero point."""
        if "int" in np.dtype(dtype).name:
            limits, rounded = ml_dtypes.iinfo(dtype), np.rint(steps) + zero
            fits = (rounded >= limits.min) & (rounded <= limits.max)
            result = np.clip(rounded, limits.min, limits.max) - zero
        else:
            limits = ml_dtypes.finfo(dtype)
            largest = float(limits.max)
            last_step = 2.0 ** (np.floor(np.log2(largest)) - limits.nmant)
            fits = np.abs(steps) < largest + last_step / 2
            result = np.clip(steps, -largest, largest).astype(dtype).astype(np.float64)
        return self.held(result) + self.held(fits) * (steps - self.held(steps))

    def fake(self, x, scale, zero=0, dtype=np.uint8):
        return self.quantized(x / scale, zero, dtype) * scale

    def dynamic(self, x):
        low, high = min(x.min(), 0), max(x.max(), 0)
        scale = self.held((high - low) / 255)
        return self.fake(x, scale, self.held(np.rint(-low / scale)))


def check(nodes, inputs, formula, wrt=("x",), opset=21, **settings):
    case = graph(nodes, inputs, opset=opset)
    return check_gradient(case, wrt=list(wrt), function=Surrogate(formula), **settings)


def in_float64(op_type, *inputs, **attributes):
    case = op(op_type, *inputs, **attributes)
    return run_reference(case.model, case.feeds)[0]


def whole_range(dtype, *dims):
    limits = ml_dtypes.iinfo(dtype)
    return const(array(f"i32{list(dims)}:{limits.min}..{limits.max + 1}").astype(dtype))


def spread(values, shape, axis=1, block_size=0):
    """Scales or zero points, as they apply to a tensor of that shape."""
    if block_size:
        return np.take(values, np.arange(shape[axis]) // block_size, axis)
    return np.moveaxis(values.reshape(-1, *[1] * (len(shape) - 1)), 0, axis if values.ndim else 0)


# ---- Frozen weights ----


@pytest.mark.parametrize(
    ("bits", "rows", "k", "n", "block", "zeros", "shuffled"),
    [
        (4, (1,), 128, 70, 32, None, False),
        (2, (), 45, 3, 16, "float", False),
        (4, (2, 15), 93, 421, 64, "packed", False),
        (8, (2,), 48, 17, 16, "float", True),
        (4, (3,), 21, 2100, 16, None, False),
    ],
)
def test_matmul_nbits(bits, rows, k, n, block, zeros, shuffled):
    case, _ = nbits_case(rows, k, n, bits, block, zeros, shuffled)
    matrix = matrix_of(nbits_case((k + 1,), k, n, bits, block, zeros, shuffled)[0], k)
    check_gradient(case, wrt=[0, 5], function=lambda a, *rest: a @ matrix + rest[-1], limit=32)


def matrix_of(case, k):
    """What a product of k + 1 rows multiplies by. Other tests check the forward pass."""
    (rows,) = run(case.model, case.feeds | {"x0": np.eye(k + 1, k, dtype=np.float32)})
    return rows[:k].astype(np.float64) - rows[k]


@pytest.mark.parametrize(("kind", "transposed"), [(0, 1), (1, 1), (1, 0)])
def test_matmul_bnb4(kind, transposed):
    weights = const(codes("u8", 24 * 19 // 2)), const(scales(29, around=1))
    sizes = {"K": 24, "N": 19, "block_size": 16, "quant_type": kind, "transB": transposed}
    k = 24 if transposed else 19
    matrix = matrix_of(contrib("MatMulBnb4", f"f32[{k + 1},{k}]", *weights, **sizes), k)
    case = contrib("MatMulBnb4", f"f32[3,{k}]", *weights, **sizes)
    check_gradient(case, function=lambda a, *_: a @ matrix)


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(
    ("dtype", "scale_dims", "layout"),
    [
        (np.int8, (), {}),
        (np.uint8, (37,), {"axis": 0}),
        (INT4, (21,), {"axis": -1}),
        (UINT4, (3, 21), {"axis": 0, "block_size": 16}),
        (INT4, (37, 5), {"axis": 1, "block_size": 5}),
    ],
)
def test_weights_behind_dequantize_linear(transposed, dtype, scale_dims, layout):
    def formula(_, v):
        zero, scale = (spread(v[key], (37, 21), **layout) for key in ("wz", "ws"))
        w = (v["w"] - zero) * scale
        return v["x"] @ (w.T if transposed else w) + v["bias"]

    k, n = (21, 37) if transposed else (37, 21)
    nodes = [
        node("DequantizeLinear", "w ws wz", "wf", **layout),
        node("Gemm", "x wf bias", "y", transB=transposed),
    ]
    inputs = {"x": f"f32[3,{k}]", "bias": f"f32[{n}]", "w": whole_range(dtype, 37, 21)}
    inputs |= {"ws": const(scales(*scale_dims)), "wz": whole_range(dtype, *scale_dims)}
    check(nodes, inputs, formula, ["x", "bias"])


def test_filters_behind_dequantize_linear():
    nodes = [node("DequantizeLinear", "w ws", "wf", axis=0), node("Conv", "x wf", "y")]
    inputs = {"x": "f32[1,9,4,5]", "w": whole_range(np.int8, 20, 9, 3, 3), "ws": const(scales(20))}
    check(
        nodes,
        inputs,
        lambda _, v: in_float64("Conv", v["x"], v["w"] * v["ws"].reshape(-1, 1, 1, 1)),
    )


def test_weights_behind_dequantize_packed():
    steps, values = array("f16[40,1]:0.01..0.02"), codes("i8", 40, 32)
    blocks = np.concatenate([steps.view(np.uint8), values.view(np.uint8)], 1)
    nodes = [
        node("DequantizePacked", "w", "wf", format="gguf:q8_0", shape=[40, 32]),
        node("Gemm", "x wf", "y", transB=1),
    ]
    matrix = steps.astype(np.float64) * values
    inputs = {"x": "f32[3,32]", "w": const(blocks.ravel())}
    check(nodes, inputs, lambda _, v: v["x"] @ matrix.T, opset=29)


def test_layers_after_a_quantized_table():
    nodes = [
        node("GatherBlockQuantized", "table i ts", "rows", block_size=16, **MICROSOFT),
        node("MatMul", "rows x", "y"),
    ]
    inputs = {"x": "f32[16,3]", "i": const(ints(4, 0)), "ts": const(scales(7, 1))}
    inputs["table"] = whole_range(INT4, 7, 16)
    check(nodes, inputs, lambda _, v: (v["table"] * v["ts"])[[4, 0]] @ v["x"])


# ---- Pairs ----


def pair(x, y, prefix="", **attributes):
    return [
        node("QuantizeLinear", f"{x} {prefix}s {prefix}z", f"{x}.codes", **attributes),
        node("DequantizeLinear", f"{x}.codes {prefix}s {prefix}z", y, **attributes),
    ]


@pytest.mark.parametrize(
    ("dtype", "step", "scale_dims", "layout"),
    [
        (np.uint8, 0.01, (), {}),
        (np.int8, 0.01, (1,), {}),
        (np.int8, 0.01, (7,), {}),
        (np.uint16, 0.001, (3,), {"axis": 0}),
        (INT4, 0.2, (4,), {"axis": -1}),
        (UINT4, 0.2, (3, 3, 4), {"axis": 1, "block_size": 3}),
        (np.int8, 0.01, (3, 7, 2), {"axis": -1, "block_size": 2}),
        (ml_dtypes.float8_e4m3fn, 0.003, (), {}),
        (ml_dtypes.float8_e5m2, 2e-5, (7,), {}),
        (ml_dtypes.float4_e2m1fn, 0.2, (3, 2, 4), {"axis": 1, "block_size": 4}),
    ],
)
@pytest.mark.parametrize("scale_trains", [False, True])
def test_pairs(dtype, step, scale_dims, layout, scale_trains):
    """A scale trains if the model computes it from a weight."""

    def formula(f, v):
        scale, zero = (spread(x, (3, 7, 4), **layout) for x in (v["factor"] * v["step"], v["z"]))
        return f.fake(v["x"], scale, zero, dtype)

    is_integer = "int" in np.dtype(dtype).name
    zero = array(f"i32{list(scale_dims)}:0..7") * is_integer
    inputs = {"x": "f32[3,7,4]", "factor": const(scales(*scale_dims, around=1))}
    inputs |= {"step": const(np.float32(step)), "z": const(zero.astype(dtype))}
    nodes = [node("Mul", "factor step", "s"), *pair("x", "y", **layout)]
    gradients = check(nodes, inputs, formula, ["x", "factor"][: 1 + scale_trains], opset=23)
    assert 0 < np.count_nonzero(gradients["x"]) < gradients["x"].size, "some must saturate"


def test_the_last_codes_pass_gradients():
    x = np.float32([-0.6, -0.4, 0, 15, 15.4, 15.6])
    inputs = {"x": x, "s": const(np.float32(1)), "z": const(np.zeros((), UINT4))}
    gradients = check(pair("x", "y"), inputs, lambda f, v: f.fake(v["x"], 1, 0, UINT4))
    assert (gradients["x"] != 0).tolist() == [False, True, True, True, True, False]


ACTIVATIONS = {"s": const(np.float32(0.015)), "z": const(np.uint8(120))}


def test_the_contrib_pair():
    inputs = {"x": "f32[5,6]"} | ACTIVATIONS
    check(pair("x", "y", **MICROSOFT), inputs, lambda f, v: f.fake(v["x"], v["s"], v["z"]))


def test_a_pair_in_float16():
    """Quarters, and steps of a half, are exact in it."""
    nodes = [node("Cast", "x", "h", to=TensorProto.FLOAT16), *pair("h", "back")]
    nodes.append(node("Cast", "back", "y", to=TensorProto.FLOAT))
    inputs = {"x": np.arange(-9, 9, dtype=np.float32) / 4, "s": const(np.float16(0.5))}
    check(nodes, inputs | {"z": const(np.uint8(2))}, lambda f, v: f.fake(v["x"], 0.5, 2))


def test_a_scale_that_is_computed_from_the_tensor():
    nodes = [
        node("Abs", "x", "sizes"),
        node("ReduceMax", "sizes", "largest", keepdims=0),
        node("Div", "largest top", "s"),
        *pair("x", "y"),
    ]
    inputs = {"x": "f32[5,6]", "top": const(np.float32(7)), "z": const(np.zeros((), INT4))}
    check(nodes, inputs, lambda f, v: f.fake(v["x"], np.abs(v["x"]).max() / 7, 0, INT4))


@pytest.mark.parametrize("product", ["MatMul", "Conv"])
@pytest.mark.parametrize("wrt", [["x"], ["x", "w"]], ids=["frozen", "trained"])
def test_products_between_pairs(product, wrt):
    def formula(f, v):
        x = f.fake(v["x"], v["s"], v["z"])
        w = f.fake(v["w"], spread(v["ws"], v["w"].shape, axis), 0, np.int8)
        return f.fake(in_float64(product, x, w), v["ys"], v["yz"])

    x, w, axis = ("[2,3,6]", "[6,5]", 1) if product == "MatMul" else ("[1,3,4,4]", "[5,3,2,2]", 0)
    nodes = [*pair("x", "xf"), *pair("w", "wf", "w", axis=axis), node(product, "xf wf", "p")]
    inputs = {"x": f"f32{x}", "w": const(f"f32{w}"), "ws": const(scales(5, around=0.01))}
    inputs |= {"wz": const(np.zeros(5, np.int8))} | ACTIVATIONS | RESULTS
    check(nodes + pair("p", "y", "y"), inputs, formula, wrt, limit=16)


@pytest.mark.parametrize("dtype", ["FLOAT8E4M3FN", "FLOAT8E5M2"])
def test_casts_to_float8(dtype):
    kind = {"FLOAT8E4M3FN": ml_dtypes.float8_e4m3fn, "FLOAT8E5M2": ml_dtypes.float8_e5m2}[dtype]
    nodes = [
        node("Cast", "x", "small", to=getattr(TensorProto, dtype)),
        node("Transpose", "small", "moved"),
        node("Cast", "moved", "y", to=TensorProto.FLOAT),
    ]
    check(nodes, {"x": "f32[3,5]"}, lambda f, v: f.quantized(v["x"], 0, kind).T)


# ---- Between the two of a pair ----


@pytest.mark.parametrize(
    ("dtype", "op_type", "others", "attributes"),
    [
        (np.uint8, "Reshape", [ints(4, -1)], {}),
        (INT4, "Reshape", [ints(4, -1)], {}),
        (np.int8, "Transpose", [], {"perm": [0, 3, 1, 2]}),
        (UINT4, "Transpose", [], {}),
        (np.uint8, "MaxPool", [], {"kernel_shape": [2, 2]}),
        (np.uint8, "Concat", [codes("u8", 1, 1, 3, 4)], {"axis": 1}),
        (np.int8, "Gather", [np.int32([2, 0, 2])], {"axis": 2}),
        (np.uint8, "Pad", [ints(0, 0, 1, 0, 0, 0, 0, 2), np.uint8(3)], {}),
        (np.int8, "Slice", [ints(1), ints(3), ints(3)], {}),
        (np.int8, "Relu", [], {}),
        (np.uint8, "Resize", [np.float32([]), np.float32([1, 1, 2, 2])], {}),
        (np.uint8, "DepthToSpace", [], {"blocksize": 1}),
    ],
)
def test_codes_that_move(dtype, op_type, others, attributes):
    def formula(f, v):
        rest = [x if x.dtype != dtype else x.astype(np.float64) for x in map(np.asarray, others)]
        moved = in_float64(op_type, f.quantized(v["x"] / v["s"], 0, dtype), *rest, **attributes)
        return moved * v["s"]

    constants = {f"c{i}": const(x) for i, x in enumerate(others)}
    nodes = [
        node("QuantizeLinear", "x s z", "codes"),
        node(op_type, ["codes", *constants], "moved", **attributes),
        node("DequantizeLinear", "moved s z", "y"),
    ]
    distinct = np.random.default_rng(0).permutation(24).reshape(1, 2, 3, 4) * 1.03 - 3.2
    inputs = {"x": np.float32(distinct / 8), "s": const(np.float32(0.125))}
    check(nodes, inputs | constants | {"z": const(np.zeros((), dtype))}, formula)


def test_dequantization_that_is_spelled_out():
    nodes = [
        node("QuantizeLinear", "x s z", "codes"),
        node("Cast", "codes", "wide", to=TensorProto.INT32),
        node("Sub", "wide middle", "steps"),
        node("Cast", "steps", "floats", to=TensorProto.FLOAT),
        node("Mul", "floats s", "y"),
    ]
    inputs = {"x": "f32[5,6]", "middle": const(np.int32(120))} | ACTIVATIONS
    check(nodes, inputs, lambda f, v: f.fake(v["x"], v["s"], v["z"]))


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Cast", "x", "i", to=TensorProto.UINT8), node("DequantizeLinear", "i s", "y")],
        [
            node("QuantizeLinear", "x s", "codes"),
            node("Cast", "codes", "i", to=TensorProto.INT32),
            node("Gather", "table i", "y"),
        ],
        [
            node("QuantizeLinear", "x s", "codes"),
            node("ArgMax", "codes", "i"),
            node("Cast", "i", "y", to=TensorProto.FLOAT),
        ],
    ],
    ids=["cast", "indices", "places"],
)
def test_ordinary_integers_stop_gradients(nodes):
    inputs = {"x": const("f32[4]"), "s": const(np.float32(1)), "table": const("f32[256]")}
    with pytest.raises(orlop.OrlopError, match="matches no weight"):
        orlop.Trainer(graph(nodes, inputs).model, "mse", "sgd", 0, ["x"])


# ---- Products of codes ----

RESULTS = {"ys": const(np.float32(0.03)), "yz": const(np.uint8(100))}
WEIGHTS = {"w": const(codes("i8", 6, 18)), "ws": const(scales(18, around=0.01))}
WEIGHTS |= {"wz": const("i8[18]")}
DYNAMIC = node("DynamicQuantizeLinear", "x", "a s z")


def weights_of(v):
    return (v["w"] - v["wz"]) * v["ws"]


def test_dynamic_quantization_without_its_scale():
    nodes = [
        node("DynamicQuantizeLinear", "x", ["a", "", ""]),
        node("Cast", "a", "y", to=TensorProto.FLOAT),
    ]

    def formula(f, v):
        scale = f.held(np.ptp(v["x"]) / 255)
        return f.dynamic(v["x"]) / scale + f.held(np.rint(-v["x"].min() / scale))

    check(nodes, {"x": "f32[3,5]"}, formula)


@pytest.mark.parametrize(
    "nodes",
    [
        [node("DynamicQuantizeMatMul", "x w ws wz bias", "y", **MICROSOFT)],
        [DYNAMIC, node("MatMulIntegerToFloat", "a w s ws z wz bias", "y", **MICROSOFT)],
        [
            DYNAMIC,
            node("Mul", "s ws", "factors"),
            node("MatMulInteger", "a w z wz", "sums"),
            node("Cast", "sums", "floats", to=TensorProto.FLOAT),
            node("Mul", "floats factors", "scaled"),
            node("Add", "scaled bias", "y"),
        ],
    ],
    ids=["DynamicQuantizeMatMul", "MatMulIntegerToFloat", "MatMulInteger"],
)
@pytest.mark.parametrize("x", ["f32[2,3,6]", "f32[6]"])
def test_dynamically_quantized_products(nodes, x):
    inputs = {"x": x, "bias": "f32[18]"} | WEIGHTS
    check(nodes, inputs, lambda f, v: f.dynamic(v["x"]) @ weights_of(v) + v["bias"], ["x", "bias"])


def test_quantized_attention():
    def formula(f, v):
        projected = f.dynamic(v["x"]) @ weights_of(v) + v["bias"]
        q, k, values = projected.reshape(2, 4, 3, 2, 3).transpose(2, 0, 3, 1, 4)
        scores = np.exp(q @ k.swapaxes(2, 3) / np.sqrt(3))
        heads = scores / scores.sum(-1, keepdims=True) @ values
        return heads.transpose(0, 2, 1, 3).reshape(2, 4, 6)

    names = ["a", "w", "bias", "s", "ws", "", "z", "wz"]
    nodes = [DYNAMIC, node("QAttention", names, "y", num_heads=2, **MICROSOFT)]
    check(nodes, {"x": "f32[2,4,6]", "bias": "f32[18]"} | WEIGHTS, formula, ["x", "bias"])


def between_codes(*nodes):
    """The nodes read x as the codes "a", and give the codes "b" of y."""
    first, last = node("QuantizeLinear", "x s z", "a"), node("DequantizeLinear", "b ys yz", "y")
    return [first, *nodes, last]


def requantized(formula):
    """For `formula(surrogate, inputs, dequantized x)` between those codes."""
    return lambda f, v: f.fake(formula(f, v, f.fake(v["x"], v["s"], v["z"])), v["ys"], v["yz"])


def test_qlinear_matmul_with_a_scale_that_trains():
    nodes = [node("Abs", "ws", "sizes"), node("QLinearMatMul", "a s z w sizes wz ys yz", "b")]
    inputs = {"x": "f32[2,3,6]"} | ACTIVATIONS | WEIGHTS | RESULTS
    formula = requantized(lambda f, v, x: x @ weights_of(v))
    check(between_codes(*nodes), inputs, formula, ["x", "ws"])


@pytest.mark.parametrize("other", ["f32[6,4]", "f32[2,1,6,4]"])
def test_qlinear_matmul_of_two_activations(other):
    nodes = [
        node("QuantizeLinear", "other s z", "c"),
        node("QLinearMatMul", "a s z c s z ys yz", "b"),
    ]
    inputs = {"x": "f32[2,3,6]", "other": other} | ACTIVATIONS | RESULTS
    formula = requantized(lambda f, v, x: x @ f.fake(v["other"], v["s"], v["z"]))
    check(between_codes(*nodes), inputs, formula, ["x", "other"])


@pytest.mark.parametrize("bias", ["f32[18]", "f32[3,1]"])
def test_qgemm(bias):
    def formula(f, v, x):
        offsets = f.quantized(v["bias"] / v["bs"], 0, np.int32)
        return (x.T @ weights_of(v) + offsets * v["s"] * v["ws"]) / 2

    nodes = [
        node("QuantizeLinear", "bias bs bz", "c"),
        node("QGemm", "a s z w ws wz c ys yz", "b", transA=1, alpha=0.5, **MICROSOFT),
    ]
    inputs = {"x": "f32[6,3]", "bias": bias, "bs": const(np.float32(2**-12))}
    inputs |= {"bz": const(np.int32(0))} | ACTIVATIONS | WEIGHTS | RESULTS
    check(between_codes(*nodes), inputs, requantized(formula), ["x", "bias"])


@pytest.mark.parametrize("shapes", [CONVOLUTIONS[i] for i in (2, 3, 5, 6)], ids=str)
@pytest.mark.parametrize("op_type", ["QLinearConv", "ConvInteger"])
def test_convolutions_of_codes(op_type, shapes):
    x, w, attributes = shapes

    def convolved(f, v, x):
        scale, zero = (spread(v[key], w, 0) for key in ("ws", "wz"))
        filters = f.fake(v["w"], scale, zero, np.int8)
        return in_float64("Conv", x, filters, **attributes)

    nodes = [node("QuantizeLinear", "w ws wz", "c", axis=0)]
    inputs = {"x": f"f32{list(x)}", "w": f"f32{list(w)}", "wz": const(f"i8[{w[0]}]")}
    inputs |= {"ws": const(scales(w[0]))} | ACTIVATIONS | RESULTS
    if op_type == "QLinearConv":
        nodes.append(node(op_type, "a s z c ws wz ys yz", "b", **attributes))
    else:
        inputs["column"] = const(ints(-1, *[1] * (len(x) - 2)))
        nodes += [
            node(op_type, "a c z wz", "sums", **attributes),
            node("Cast", "sums", "floats", to=TensorProto.FLOAT),
            node("Mul", "s ws", "factors"),
            node("Reshape", "factors column", "by_filter"),
            node("Mul", "floats by_filter", "scaled"),
            node("QuantizeLinear", "scaled ys yz", "b"),
        ]
    check(between_codes(*nodes), inputs, requantized(convolved), ["x", "w"], limit=16)


UNARY, BINARY = "a s z ys yz", "a s z a s z ys yz"


@pytest.mark.parametrize(
    ("op_type", "names", "attributes", "function"),
    [
        ("QLinearAdd", BINARY, {}, lambda x: x + x),
        ("QLinearMul", BINARY, {}, np.square),
        ("QLinearSigmoid", UNARY, {}, lambda x: 1 / (1 + np.exp(-x))),
        ("QLinearLeakyRelu", UNARY, {"alpha": 0.3}, lambda x: np.maximum(x, 0.3 * x)),
        ("QLinearSoftmax", UNARY, {"opset": 13}, lambda x: in_float64("Softmax", x)),
        ("QLinearAveragePool", UNARY, {"kernel_shape": [4]}, lambda x: x.mean(2, keepdims=True)),
        ("QLinearGlobalAveragePool", UNARY, {}, lambda x: x.mean(2, keepdims=True)),
        ("QLinearConcat", "ys yz a s z a s z", {"axis": 1}, lambda x: np.hstack([x, x])),
        ("QLinearWhere", f"mask {BINARY}", {}, lambda x: x),
    ],
)
def test_qlinear_operators(op_type, names, attributes, function):
    inputs = {"x": "f32[2,3,4]", "mask": const("bool[4]")} | ACTIVATIONS | RESULTS
    inputs["ys"] = const(np.float32(0.01234))  # no multiple of x's step is a tie
    nodes = between_codes(node(op_type, names, "b", **attributes, **MICROSOFT))
    check(nodes, inputs, requantized(lambda f, v, x: function(x)))
