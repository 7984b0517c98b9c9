"""Decides whether an engine's first results are right, and so whether it is timed."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np

from calls import typical_feeds
from contender import Local
from jobs import Job
from workloads import relative_error

OUTPUT_TOLERANCE = 1e-4
# The first loss checks the forward pass. The second checks the update, and is looser since
# AdamW's first step magnifies the rounding in small gradients.
LOSS_TOLERANCES = (1e-4, 2e-2)

Check = Callable[[np.ndarray], None]


def check_losses(expected: np.ndarray, actual: np.ndarray) -> None:
    if not np.all(abs(actual - expected) <= np.multiply(LOSS_TOLERANCES, expected[0])):
        raise ValueError(f"its first losses are {actual}, and PyTorch's are {expected}")


def check_output(expected: np.ndarray, actual: np.ndarray) -> None:
    if not (error := relative_error(actual, expected)) <= OUTPUT_TOLERANCE:
        raise ValueError(f"its result differs from ONNX Runtime's by {error:.1e}")


def check_quantized(expected: np.ndarray, unquantized: np.ndarray, actual: np.ndarray) -> None:
    """An activation's last bit can change its rounding to 8 bits, and such changes grow."""
    share = np.linalg.norm(actual - expected) / np.linalg.norm(unquantized - expected)
    if not share < 1:
        raise ValueError(f"it is {share:.2f} times as far from ONNX Runtime as the float model is")


def quantized_check(job: Job) -> Check:
    import onnxruntime

    exact = onnxruntime.SessionOptions()
    exact.add_session_config_entry("session.x64quantprecision", "1")  # or its products saturate
    (expected,) = onnxruntime.InferenceSession(job.path, exact).run(None, typical_feeds(job))
    (unquantized,) = onnxruntime.InferenceSession(job.unquantized).run(None, typical_feeds(job))
    return partial(check_quantized, expected, unquantized)


def make_check(job: Job) -> Check:
    """Runs the oracle. The check raises ValueError for results that differ from its own."""
    if job.unquantized:
        return quantized_check(job)
    key, check = ("torch", check_losses) if job.kind == "training" else ("ort", check_output)
    with closing(Local(key, job)) as oracle:
        return partial(check, np.asarray(oracle.first_results()))
