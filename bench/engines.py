"""Orlop and its peers behind one interface.

Each engine imports its libraries itself: they live in different environments, and a process that
measures one engine's memory must not load the others.
"""

import importlib
import os
import sys
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from jobs import Job
from workloads import Feeds

LEARNING_RATE = 1e-3

Infer = Callable[[Feeds], Sequence[np.ndarray]]
Step = Callable[[Feeds, np.ndarray], float]


def session_of(library: str, job: Job) -> Infer:
    """Orlop and ONNX Runtime have the same classes."""
    runtime = importlib.import_module(library)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = runtime.InferenceSession(job.path, options)
    return partial(session.run, None)


def openvino_session(job: Job) -> Infer:
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": job.threads,
        # Otherwise it keeps to one thread a core, whatever count it is given.
        "ENABLE_HYPER_THREADING": True,
    }
    request = openvino.Core().compile_model(job.path, "CPU", settings).create_infer_request()
    return lambda feeds: [request.infer(feeds, share_inputs=True, share_outputs=True)[0]]


def orlop_trainer(job: Job) -> Step:
    import orlop

    trainer = orlop.Trainer(
        job.path, loss="cross_entropy", optimizer="adamw", lr=LEARNING_RATE, threads=job.threads
    )
    return trainer.step


def pytorch_trainer(job: Job, channels_last: bool = False) -> Step:
    import torch

    import networks

    torch.set_num_threads(job.threads)
    network = networks.build(job.name, "training")
    if channels_last:
        if not any(isinstance(layer, torch.nn.Conv2d) for layer in network.modules()):
            raise ValueError("the layout applies only to convolutions")
        network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, fused=True)

    def step(feeds: Feeds, labels: np.ndarray) -> float:
        inputs = networks.as_tensors(feeds)
        if channels_last:
            inputs = tuple(x.contiguous(memory_format=torch.channels_last) for x in inputs)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(*inputs), torch.from_numpy(labels))
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def write_training_artifacts(path: str, folder: Path) -> None:
    import onnx
    from onnxruntime.training import artifacts

    model = onnx.load(path)
    for node in model.graph.node:
        if node.op_type == "LayerNormalization":  # its gradient needs the optional outputs
            node.output.extend([f"{node.name}.mean", f"{node.name}.scale"])
    names = [tensor.name for tensor in model.graph.initializer]
    statistics = [name for name in names if name.endswith(("running_mean", "running_var"))]
    folder.mkdir()
    os.chdir(folder)  # the generator writes its temporary files to the working folder
    artifacts.generate_artifacts(
        model,
        requires_grad=[name for name in names if name not in statistics],
        frozen_params=statistics,
        loss=artifacts.LossType.CrossEntropyLoss,
        optimizer=artifacts.OptimType.AdamW,
        artifact_directory=folder,
    )


def onnxruntime_trainer(job: Job) -> Step:
    import onnxruntime
    from onnxruntime.training import api

    # The timed process makes the artifacts, so the one that measures memory only loads them.
    folder = Path(job.scratch, f"{job.name}-artifacts")
    if not folder.exists():
        write_training_artifacts(job.path, folder)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    state = api.CheckpointState.load_checkpoint(folder / "checkpoint")
    module = api.Module(folder / "training_model.onnx", state, session_options=options)
    optimizer = api.Optimizer(folder / "optimizer_model.onnx", module)
    optimizer.set_learning_rate(LEARNING_RATE)

    def step(feeds: Feeds, labels: np.ndarray) -> float:
        loss = module(*feeds.values(), labels)
        optimizer.step()
        module.lazy_reset_grad()
        return float(loss)

    return step


def import_openvino() -> None:
    # Importing OpenVINO reports to its maker, unless this module is unavailable.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    importlib.import_module("openvino")


def import_pytorch() -> None:
    for module in ("networks", "torchvision", "transformers.models.bert.modeling_bert"):
        importlib.import_module(module)


def import_onnxruntime_trainer() -> None:
    # The package's __init__ imports PyTorch, which the parts used here do not need.
    package = types.ModuleType("onnxruntime.training")
    package.__path__ = [os.path.join(*importlib.import_module("onnxruntime").__path__, "training")]
    sys.modules[package.__name__] = package
    importlib.import_module("onnxruntime").training = package  # type: ignore[attr-defined]
    for module in ("api", "artifacts"):
        importlib.import_module(f"onnxruntime.training.{module}")


@dataclass(frozen=True)
class Engine:
    title: str
    package: str
    load: Callable[[], object]  # makes the imports, which no measurement includes
    session: Callable[[Job], Infer] | None = None
    trainer: Callable[[Job], Step] | None = None
    environment: str | None = None  # in the cache folder, if it needs one of its own
    weighed: bool = True  # whether its memory growth is measured

    def does(self, kind: str) -> bool:
        return (self.trainer if kind == "training" else self.session) is not None


ENGINES = {
    "orlop": Engine(
        "Orlop",
        "orlop",
        partial(importlib.import_module, "orlop"),
        session=partial(session_of, "orlop"),
        trainer=orlop_trainer,
    ),
    "ort": Engine(
        "ONNX Runtime",
        "onnxruntime",
        partial(importlib.import_module, "onnxruntime"),
        session=partial(session_of, "onnxruntime"),
    ),
    "openvino": Engine("OpenVINO", "openvino", import_openvino, session=openvino_session),
    "torch": Engine("PyTorch", "torch", import_pytorch, trainer=pytorch_trainer),
    "torch-channels-last": Engine(
        "PyTorch, channels last",
        "torch",
        import_pytorch,
        trainer=partial(pytorch_trainer, channels_last=True),
        weighed=False,
    ),
    "ort-training": Engine(
        "ORT's trainer",
        "onnxruntime",
        import_onnxruntime_trainer,
        trainer=onnxruntime_trainer,
        environment="ort-training",
    ),
}
