"""Softmax cross-entropy and SGD in float64, for the network (X W1 + B1) W2 + B2."""

import numpy as np
from onnx import numpy_helper


class TwoGemms:
    def __init__(self, model):
        found = {w.name: numpy_helper.to_array(w).astype(float) for w in model.graph.initializer}
        self.w1, self.b1, self.w2, self.b2 = (found[name] for name in ("W1", "B1", "W2", "B2"))

    def scores(self, x):
        return (x @ self.w1 + self.b1) @ self.w2 + self.b2

    def loss(self, x, labels):
        return -np.log(self._probabilities(x)[np.arange(len(x)), labels]).mean()

    def step(self, x, labels, rate):
        """Returns the loss before the update."""
        hidden, p = x @ self.w1 + self.b1, self._probabilities(x)
        d_scores = (p - np.eye(p.shape[1])[labels]) / len(x)
        d_hidden = d_scores @ self.w2.T
        self.w2 -= rate * hidden.T @ d_scores
        self.b2 -= rate * d_scores.sum(0)
        self.w1 -= rate * x.T @ d_hidden
        self.b1 -= rate * d_hidden.sum(0)
        return -np.log(p[np.arange(len(x)), labels]).mean()

    def _probabilities(self, x):
        powers = np.exp(self.scores(x))
        return powers / powers.sum(1, keepdims=True)
