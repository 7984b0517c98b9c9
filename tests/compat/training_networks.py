"""Small classifiers with dynamic batches, and seeded data for them. Both trainers import this."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

CLASSES = 5


class Network:
    def __init__(self, input_type, input_shape):
        self.input = helper.make_tensor_value_info("x", input_type, input_shape)
        self.random = np.random.default_rng(0)
        self.nodes, self.initializers, self.trainable, self.frozen = [], [], [], []

    def __call__(self, op_type, *inputs, **attributes):
        name = f"{op_type}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        return name

    def constant(self, value, dtype=np.float32):
        return self("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, name, *shape, around=0, spread=0.3, trains=True):
        array = around + spread * self.random.uniform(-1, 1, shape)
        self.initializers.append(numpy_helper.from_array(array.astype(np.float32), name))
        (self.trainable if trains else self.frozen).append(name)
        return name

    def linear(self, name, x, inputs, outputs, trains=True):
        product = self("MatMul", x, self.weight(f"{name}.weight", inputs, outputs, trains=trains))
        return self("Add", product, self.weight(f"{name}.bias", outputs, trains=trains))

    def finish(self, features, width):
        head = [self.weight("head.weight", CLASSES, width), self.weight("head.bias", CLASSES)]
        self.nodes.append(helper.make_node("Gemm", [features, *head], ["logits"], transB=1))
        output = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", CLASSES])
        graph = helper.make_graph(self.nodes, "net", [self.input], [output], self.initializers)
        opsets = [helper.make_opsetid("", 17)]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return self


def mlp():
    n = Network(TensorProto.FLOAT, ["batch", 12])
    x = n("Relu", n.linear("first", "x", 12, 16))
    return n.finish(n("Tanh", n.linear("frozen", x, 16, 10, trains=False)), 10)


def convolve(n, name, x, inputs, outputs):
    x = n("Conv", x, n.weight(f"{name}.weight", outputs, inputs, 3, 3), pads=[1] * 4)
    parameters = [
        n.weight(f"{name}.scale", outputs, around=1),
        n.weight(f"{name}.shift", outputs),
        n.weight(f"{name}.mean", outputs, trains=False),
        n.weight(f"{name}.variance", outputs, around=1, trains=False),
    ]
    return n("Relu", n("BatchNormalization", x, *parameters))


def cnn():
    n = Network(TensorProto.FLOAT, ["batch", 2, 8, 8])
    x = n("MaxPool", convolve(n, "first", "x", 2, 6), kernel_shape=[2, 2], strides=[2, 2])
    x = n("Add", x, convolve(n, "second", x, 6, 6))
    return n.finish(n("Flatten", n("GlobalAveragePool", x)), 6)


def normalize(n, name, x, width):
    scale = n.weight(f"{name}.scale", width, around=1)
    y = n("LayerNormalization", x, scale, n.weight(f"{name}.shift", width))
    n.nodes[-1].output.extend([f"{name}.mean", f"{name}.inverse"])  # ORT's generator needs them
    return y


def attend(n, name, x, width, heads):
    split = n.constant([0, 0, heads, width // heads], np.int64)

    def project(part, order):
        # A key's bias would get only rounding errors for a gradient, which Adam magnifies.
        projected = n("MatMul", x, n.weight(f"{name}.{part}", width, width))
        return n("Transpose", n("Reshape", projected, split), perm=order)

    scores = n("MatMul", project("query", [0, 2, 1, 3]), project("key", [0, 2, 3, 1]))
    weights = n("Softmax", n("Div", scores, n.constant((width // heads) ** 0.5)), axis=-1)
    mixed = n("Transpose", n("MatMul", weights, project("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    joined = n("Reshape", mixed, n.constant([0, 0, width], np.int64))
    return n.linear(f"{name}.out", joined, width, width)


def gelu(n, x):
    gate = n("Add", n("Erf", n("Div", x, n.constant(2**0.5))), n.constant(1))
    return n("Mul", n("Mul", x, gate), n.constant(0.5))


def transformer():
    width = 16
    n = Network(TensorProto.INT64, ["batch", "length"])
    x = n("Gather", n.weight("embedding", 20, width, spread=1), "x")
    for layer in ("a", "b"):
        x = normalize(n, f"{layer}.1", n("Add", x, attend(n, layer, x, width, 2)), width)
        hidden = gelu(n, n.linear(f"{layer}.up", x, width, 2 * width))
        x = n("Add", x, n.linear(f"{layer}.down", hidden, 2 * width, width))
        x = normalize(n, f"{layer}.2", x, width)
    return n.finish(n("ReduceMean", x, axes=[1], keepdims=0), width)


NETWORKS = {"mlp": mlp, "cnn": cnn, "transformer": transformer}


def batch(network, index):
    """Sizes change from one to the next, and the data repeats so that the loss falls."""
    random = np.random.default_rng(index % 4)
    size = 6 + index % 2
    labels = random.integers(0, CLASSES, size)
    if network == "transformer":
        return random.integers(0, 20, (size, 5 + index % 4)), labels
    shape = {"mlp": (12,), "cnn": (2, 8, 8)}[network]
    return random.standard_normal((size, *shape), np.float32), labels
