"""Writes an untrained classifier of two Gemm nodes: python make_classifier.py MODEL.onnx"""

import sys

import numpy as np
import onnx
from onnx import numpy_helper, parser

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
classifier (float[N, 784] X) => (float[N, 10] predictions) {
    hidden = Gemm(X, W1, B1)
    predictions = Gemm(hidden, W2, B2)
}
"""

model = parser.parse_model(GRAPH)
random = np.random.default_rng(0)
for layer, (inputs, outputs) in enumerate([(784, 128), (128, 10)], start=1):
    weight = random.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weight, f"W{layer}"))
    bias = np.zeros(outputs, np.float32)
    model.graph.initializer.append(numpy_helper.from_array(bias, f"B{layer}"))
onnx.save(model, sys.argv[1])
