"""Writes the special workloads' models that are no networks of workloads.py."""

import logging
import shutil
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from skl2onnx import to_onnx
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import hub_exports
from jobs import FOREST_FEATURES


def minilm_float(path: Path) -> None:
    shutil.copyfile(hub_exports.minilm(), path)


def minilm_int8(path: Path) -> None:
    shutil.copyfile(hub_exports.minilm("model_quantized"), path)


def distilgpt2(path: Path) -> None:
    shutil.copyfile(hub_exports.distilgpt2(), path)


def expose_weights(graph: onnx.GraphProto) -> None:
    """Makes each product with a weight a MatMul by an initializer, the one form that is quantized.

    GPT-2's layers are exported as Gemm, and its head reads the transposed embeddings.
    """
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "Transpose" and node.input[0] in weights:
            transposed = numpy_helper.to_array(weights[node.input[0]]).T
            graph.initializer.append(numpy_helper.from_array(transposed, node.output[0]))
        elif node.op_type == "Gemm":
            x, weight, bias = node.input
            product = f"{node.output[0]}.product"
            nodes.append(helper.make_node("MatMul", [x, weight], [product], node.name))
            nodes.append(helper.make_node("Add", [product, bias], node.output))
        else:
            nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)


def distilgpt2_4bit(path: Path) -> None:
    model = onnx.load(hub_exports.distilgpt2())
    expose_weights(model.graph)
    logging.disable(logging.INFO)  # the quantizer logs a line for each node
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=False)
    quantizer.process()
    quantized = quantizer.model.model
    count = sum(node.op_type == "MatMulNBits" for node in quantized.graph.node)
    if count != 6 * 4 + 1:
        raise RuntimeError(f"{count} products are in 4 bits, not four in each layer and the head")
    path.write_bytes(quantized.SerializeToString())


def forest(path: Path) -> None:
    x, y = make_classification(2000, FOREST_FEATURES, n_informative=12, random_state=0)
    # The benchmark's rows are standard normal, and should spread over the leaves as these do.
    x = ((x - x.mean(0)) / x.std(0)).astype(np.float32)
    classifier = RandomForestClassifier(500, random_state=0).fit(x, y)
    path.write_bytes(to_onnx(classifier, x[:1], options={"zipmap": False}).SerializeToString())
