"""Counts a job's floating-point operations."""

import math
from pathlib import Path

from calls import typical_feeds
from jobs import Job


def count_multiplications(job: Job) -> int:
    """Those of one run's products and convolutions."""
    import onnx
    import onnxruntime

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
    shapes = dict(zip(values, session.run(None, typical_feeds(job)), strict=True))

    multiplications = 0
    for node in products:
        a, b, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
        if node.op_type == "Conv":
            depth = math.prod(b[1:])
        else:
            depth = math.prod(a) // result[0] if node.op_type == "Gemm" else a[-1]
        multiplications += int(math.prod(result) * depth)
    return multiplications


def count_flops(job: Job) -> float:
    """A step counts as three runs. The count takes a run, so it is kept beside the model."""
    model = Path(job.path)
    kept = model.with_suffix(f".{'x'.join(map(str, job.shape))}.multiplications")
    if not kept.exists() or kept.stat().st_mtime < model.stat().st_mtime:
        kept.write_text(str(count_multiplications(job)))
    return 2.0 * int(kept.read_text()) * (3 if job.kind == "training" else 1)
