"""Oracles for the gradient operators of ONNX Runtime's training graphs."""

import numpy as np
import onnxruntime

from differences import central_differences

CONTRIB = {"domain": "com.microsoft"}


def numeric_gradients(function, point, d_outputs):
    """The gradient of sum(function(*point) * d_outputs) for each array of `point`, in float64."""
    point = [None if x is None else x.astype(np.float64) for x in point]

    def gradient(index):
        def total(x):
            pairs = zip(function(*point[:index], x, *point[index + 1 :]), d_outputs, strict=False)
            return sum(np.sum(y * dy) for y, dy in pairs if dy is not None)

        return central_differences(total, point[index], step=1e-5)

    return [None if x is None else gradient(index) for index, x in enumerate(point)]


def linear_gradient(case, name, dy):
    """For an operator that is linear in input `name`: ONNX Runtime's answers to unit vectors."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(case.model.SerializeToString(), settings)
    shape = case.feeds[name].shape
    units = np.eye(case.feeds[name].size, dtype=np.float32).reshape(-1, *shape)
    answers = [session.run(None, case.feeds | {name: unit})[0] for unit in units]
    return np.reshape([np.sum(y.astype(np.float64) * dy) for y in answers], shape)
