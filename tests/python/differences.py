"""Central differences in float64, for what `harness.check_gradient` does not reach."""

import numpy as np


def central_differences(function, x, step=1e-6):
    """Of the sum of what `function` gives, in float64."""
    x = x.astype(np.float64)
    slopes = np.empty(x.size)
    for i in range(x.size):
        nudge = step * np.eye(1, x.size, i).reshape(x.shape)
        slopes[i] = (np.sum(function(x + nudge)) - np.sum(function(x - nudge))) / (2 * step)
    return slopes.reshape(x.shape)
