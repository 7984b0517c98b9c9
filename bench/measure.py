"""Measures one job: checks each engine's results, times the engines, then weighs them."""

import math
import statistics
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime

import timing
from contender import Local, Remote
from engines import ENGINES, Job, make_inputs
from workloads import make_feeds, relative_error

OUTPUT_TOLERANCE = 1e-4
# The first loss checks the forward pass. The second checks the update, and is looser since
# AdamW's first step magnifies the rounding in small gradients.
LOSS_TOLERANCES = (1e-4, 2e-2)


@dataclass
class Measurement:
    """One job's figures. Each dictionary is keyed by engine."""

    job: Job
    flops: float
    versions: dict[str, str] = field(default_factory=dict)
    times: dict[str, list[float]] = field(default_factory=dict)
    load_seconds: dict[str, float] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def median(self, key: str) -> float:
        return statistics.median(self.times[key])


def count_flops(job: Job) -> float:
    """Twice the multiplications of the products and convolutions; a step counts as three runs."""
    model = onnx.load(job.path)
    graph = model.graph
    products = [node for node in graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    values = sorted({name for node in products for name in (*node.input[:2], node.output[0])})
    del graph.output[:]
    for name in values:
        graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name}.shape"]))
        graph.output.add(name=f"{name}.shape")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = make_feeds(job.shape) if job.kind == "training" else make_inputs(job)
    shapes = dict(zip(values, session.run(None, feeds), strict=True))

    multiplications = 0
    for node in products:
        a, b, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
        if node.op_type == "Conv":
            depth = math.prod(b[1:])
        else:
            depth = math.prod(a) // result[0] if node.op_type == "Gemm" else a[-1]
        multiplications += int(math.prod(result) * depth)
    return 2.0 * multiplications * (3 if job.kind == "training" else 1)


def check(job: Job, actual: np.ndarray, expected: np.ndarray) -> None:
    if job.kind == "training":
        if not np.all(abs(actual - expected) <= np.multiply(LOSS_TOLERANCES, expected[0])):
            raise ValueError(f"its first losses are {actual}, and PyTorch's are {expected}")
    elif not (error := relative_error(actual, expected)) <= OUTPUT_TOLERANCE:
        raise ValueError(f"its result differs from ONNX Runtime's by {error:.1e}")


def measure_time(measurement: Measurement, keys: list[str]) -> None:
    job = measurement.job
    with closing(Local("torch" if job.kind == "training" else "ort", job)) as oracle:
        expected = np.asarray(oracle.first_results())
    with ExitStack() as stack:
        turns: dict[str, timing.Turn] = {}
        for key in keys:
            try:
                contender = Remote(key, job) if ENGINES[key].environment else Local(key, job)
                stack.callback(contender.close)
                measurement.versions[key] = contender.version()
                check(job, np.asarray(contender.first_results()), expected)
                turns[key] = contender.turn
            except Exception as error:
                measurement.failures[key] = str(error) or repr(error)
        measurement.times = timing.take_turns(turns)


def measure_footprint(measurement: Measurement, key: str) -> None:
    # Memory hardly varies between processes, and a trainer's time to load is not reported.
    samples = []
    for _ in range(3 if measurement.job.kind == "inference" else 1):
        with closing(Remote(key, measurement.job)) as contender:
            samples.append(contender.footprint())
    seconds, megabytes = np.median(samples, axis=0)
    measurement.load_seconds[key] = seconds
    measurement.megabytes[key] = megabytes


def measure(job: Job, keys: list[str], footprints: bool) -> Measurement:
    measurement = Measurement(job, count_flops(job))
    measure_time(measurement, [key for key in keys if ENGINES[key].does(job.kind)])
    if footprints and job.kind != "gemm":
        for key in measurement.times:
            if ENGINES[key].weighed:
                measure_footprint(measurement, key)
    return measurement
