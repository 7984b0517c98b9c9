"""A small classifier, its data, and what SGD in float64 makes of them."""

import json

import numpy as np
import onnx
from onnx import numpy_helper, parser

from two_gemms import TwoGemms

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
classifier (float[N, 5] X) => (float[N, 3] scores) {
    hidden = Gemm(X, W1, B1)
    scores = Gemm(hidden, W2, B2)
}
"""
SAMPLES, BATCH, STEPS, RATE = 20, 4, 12, 0.1


def write(folder):
    random = np.random.default_rng(0)
    model = parser.parse_model(GRAPH)
    for name, shape in {"W1": (5, 6), "B1": 6, "W2": (6, 3), "B2": 3}.items():
        weight = random.normal(0, 0.5, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weight, name))
    onnx.save(model, folder / "events.onnx")

    x = random.normal(size=(SAMPLES, 5)).astype(np.float32)
    labels = x[:, :3].argmax(1)
    network, losses, losses_of_all = TwoGemms(model), [], []
    for step in range(STEPS):
        losses_of_all.append(network.loss(x, labels))
        rows = np.arange(step * BATCH, (step + 1) * BATCH) % SAMPLES
        losses.append(network.step(x[rows], labels[rows], RATE))
    arrays = {
        "x": x,
        "labels": labels,
        "losses": losses,
        "losses of all": [*losses_of_all, network.loss(x, labels)],
        "trained scores": network.scores(x),
    }
    flat = {name: np.ravel(array).tolist() for name, array in arrays.items()}
    (folder / "events.json").write_text(json.dumps(flat))
