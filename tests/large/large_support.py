"""Writes stacks of dense layers, a layer at a time, and runs Orlop in a process that is watched."""

import os
import pickle
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("ORLOP_BUILD", "build/release")).resolve()
WIDTH = 4096
LAYER_BYTES = 4 * WIDTH * WIDTH


def weights(count):
    """Different windows on one pool of random numbers, which keep the activations' size."""
    step = 1009
    pool = np.random.default_rng(0).standard_normal(WIDTH * WIDTH + count * step, np.float32)
    pool *= np.float32(np.sqrt(2 / WIDTH))
    return [pool[i * step :][: WIDTH * WIDTH].reshape(WIDTH, WIDTH) for i in range(count)]


def products(x, layers):
    """The value of each `m{i}`, by NumPy."""
    values = []
    for w in layers:
        values.append(x @ w)
        x = np.maximum(values[-1], 0)
    return values


def stack(count, head):
    """`m{i} = h{i} @ w{i}`, `h{i+1} = relu(m{i})`, and then the head. It lacks each `w{i}`."""
    nodes = []
    for i in range(count):
        nodes.append(helper.make_node("MatMul", [f"h{i}", f"w{i}"], [f"m{i}"]))
        nodes.append(helper.make_node("Relu", [f"m{i}"], [f"h{i + 1}"]))
    nodes.append(helper.make_node("MatMul", [f"h{count}", "head"], ["y"]))
    graph = helper.make_graph(
        nodes,
        "stack",
        [helper.make_tensor_value_info("h0", TensorProto.FLOAT, ["n", WIDTH])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n", head.shape[1]])],
        [helper.make_tensor("head", TensorProto.FLOAT, head.shape, head.tobytes(), raw=True)],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def declaration(index):
    return TensorProto(name=f"w{index}", dims=[WIDTH, WIDTH], data_type=TensorProto.FLOAT)


def write_with_data_file(path, layers, head):
    model = stack(len(layers), head)
    with open(path.with_name("weights"), "wb") as data:
        for i, w in enumerate(layers):
            tensor = declaration(i)
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="weights")
            tensor.external_data.add(key="offset", value=str(data.tell()))
            model.graph.initializer.append(tensor)
            data.write(w.data)
    path.write_bytes(model.SerializeToString())


def write_as_one_protobuf(path, layers, head):
    """Field by field, since the protobuf library stops at 2 GB."""
    from wire_format import field_head  # only here, since the watched processes lack its folder

    graph_field, initializer_field, raw_data_field = 7, 5, 9
    model = stack(len(layers), head)
    graph = model.graph.SerializeToString()
    model.ClearField("graph")
    starts = []
    for i in range(len(layers)):
        tensor = declaration(i).SerializeToString() + field_head(raw_data_field, LAYER_BYTES)
        starts.append(field_head(initializer_field, len(tensor) + LAYER_BYTES) + tensor)
    size = len(graph) + sum(len(start) + LAYER_BYTES for start in starts)
    with open(path, "wb") as file:
        file.write(model.SerializeToString() + field_head(graph_field, size) + graph)
        for start, w in zip(starts, layers, strict=True):
            file.write(start)
            file.write(w.data)


def anonymous_memory(process):
    """0 for one that has ended."""
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def watch(function, folder, **arguments):
    """The result of a function in large_jobs.py, and the most anonymous memory that was seen."""
    exchange = folder / "exchange.pickle"
    exchange.write_bytes(pickle.dumps(arguments))
    command = [sys.executable, Path(__file__).with_name("large_jobs.py"), function, exchange]
    most = 0
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(BUILD / "python")}) as job:
        while job.poll() is None:
            most = max(most, anonymous_memory(job.pid))
            time.sleep(0.005)
    assert job.returncode == 0 and most > 0
    return pickle.loads(exchange.read_bytes()), most
