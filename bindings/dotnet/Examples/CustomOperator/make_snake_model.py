"""Writes a model for examples/snake_plugin.c: python make_snake_model.py MODEL.onnx"""

import sys

import onnx
from onnx import parser

GRAPH = """
<ir_version: 8, opset_import: ["" : 17, "com.example" : 1]>
snake (float[1, 4] x) => (float[1, 4] y) <float[4] alpha = {0.5, 1, 2, 4}> {
    y = com.example.Snake(x, alpha)
}
"""

onnx.save(parser.parse_model(GRAPH), sys.argv[1])
