"""Oracles for the gradient operators of ONNX Runtime's training graphs."""

import numpy as np
import onnxruntime

CONTRIB = {"domain": "com.microsoft"}


def central_differences(function, point, d_outputs, step=1e-5):
    """The gradient of sum(function(*point) * d_outputs) for each array of `point`, in float64."""
    point = [None if x is None else x.astype(np.float64) for x in point]

    def total():
        pairs = zip(function(*point), d_outputs, strict=False)
        return sum(np.sum(y * dy) for y, dy in pairs if dy is not None)

    def slope(x, index):
        middle, sides = x[index], []
        for shift in (step, -step):
            x[index] = middle + shift
            sides.append(total())
        x[index] = middle
        return (sides[0] - sides[1]) / (2 * step)

    return [
        None if x is None else np.reshape([slope(x, at) for at in np.ndindex(x.shape)], x.shape)
        for x in point
    ]


def linear_gradient(case, name, dy):
    """For an operator that is linear in input `name`: ONNX Runtime's answers to unit vectors."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(case.model.SerializeToString(), settings)
    shape = case.feeds[name].shape
    units = np.eye(case.feeds[name].size, dtype=np.float32).reshape(-1, *shape)
    answers = [session.run(None, case.feeds | {name: unit})[0] for unit in units]
    return np.reshape([np.sum(y.astype(np.float64) * dy) for y in answers], shape)
