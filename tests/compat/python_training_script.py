"""One on-device training script, for `onnxruntime.training` 1.19.2 and for `orlop.training`.

usage: python_training_script.py FOLDER ORLOPS_FOLDER JSON, a list of [network, loss, optimizer].
Each gets a folder with its artifacts, what training made of them, and results.npz.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

from training_networks import CLASSES, NETWORKS, batch

STEPS = 20


def make_loss(name, artifacts, onnxblock):
    blocks, loss = onnxblock.blocks, onnxblock.loss

    class Blend(onnxblock.Block):
        def __init__(self):
            super().__init__()
            self.entropy = loss.CrossEntropyLoss(reduction="sum", ignore_index=2)

        def build(self, logits):
            soft = blocks.Log()(blocks.Sigmoid()(blocks.Neg()(logits)))
            penalty = blocks.ReduceMean(keepdims=False)(blocks.Pow(2.0)(soft))
            return blocks.Add()(self.entropy(logits), penalty)

    weights = np.linspace(0.5, 2, CLASSES, dtype=np.float32)
    custom = {
        "blend": Blend,
        "weighted": lambda: loss.BCEWithLogitsLoss(weights, "sum", weights[::-1].copy()),
    }
    return custom[name]() if name in custom else artifacts.LossType[name]


def make_optimizer(name, artifacts, onnxblock):
    optim = onnxblock.optim
    if name == "clipped":
        return optim.AdamW(False, (0.8, 0.95), 1e-3, 0.5, optim.ClipGradNorm(0.3))
    return artifacts.OptimType[name]


def batch_for(network, loss, index):
    x, labels = batch(network, index)
    has_labels = loss in ("CrossEntropyLoss", "blend")
    return x, labels if has_labels else np.eye(CLASSES, dtype=np.float32)[labels]


def open_artifacts(api, folder, checkpoint):
    state = api.CheckpointState.load_checkpoint(folder / checkpoint)
    module = api.Module(folder / "training_model.onnx", state, folder / "eval_model.onnx")
    return state, module, api.Optimizer(folder / "optimizer_model.onnx", module)


def train(package, folder, network, loss):
    """Stops halfway, and goes on from a checkpoint."""
    api = importlib.import_module(f"{package}.training.api")
    losses, rates, checkpoint = [], [], "checkpoint"
    for steps in (range(STEPS // 2), range(STEPS // 2, STEPS)):
        state, module, optimizer = open_artifacts(api, folder, checkpoint)
        counts = (3, 30) if package == "orlop" else (30, 3)  # 1.19.2 swaps them
        scheduler = api.LinearLRScheduler(optimizer, *counts, 0.005)
        for step in steps:
            module.lazy_reset_grad()
            losses.append(module.train()(*batch_for(network, loss, step))[0])
            rates.append(optimizer.get_learning_rate())
            optimizer.step()
            scheduler.step()
        state.properties[f"loss {len(losses)}"] = float(losses[-1])
        checkpoint = f"after_{len(losses)}"
        api.CheckpointState.save_checkpoint(state, folder / checkpoint, True)

    module.export_model_for_inferencing(folder / "inference.onnx", ["logits"])
    results = {"losses": losses, "rates": rates, "inputs": module.input_names()}
    results["eval"], results["logits"] = module.eval()(*batch_for(network, loss, 0))
    results["flat"] = module.get_contiguous_parameters().numpy()
    results["size"] = module.get_parameters_size()
    results["names"] = [name for name, _ in state.parameters]
    for name, parameter in state.parameters:
        results[f"data {name}"] = parameter.data
        if parameter.requires_grad:
            results[f"grad {name}"] = parameter.grad
    np.savez(folder / "results.npz", **results, **dict(iter(state.properties)))


def run(package, root, network, loss, optimizer):
    artifacts = importlib.import_module(f"{package}.training.artifacts")
    onnxblock = importlib.import_module(f"{package}.training.onnxblock")
    net, folder = NETWORKS[network](), root / f"{network}-{loss}-{optimizer}"
    folder.mkdir(parents=True)
    artifacts.generate_artifacts(
        net.model,
        requires_grad=net.trainable,
        frozen_params=net.frozen,
        loss=make_loss(loss, artifacts, onnxblock),
        optimizer=make_optimizer(optimizer, artifacts, onnxblock),
        artifact_directory=folder,
        additional_output_names=["logits"],
        nominal_checkpoint=True,
    )
    train(package, folder, network, loss)


def open_all_but_the_graphs(package, folder, other):
    """Takes a step with the nominal checkpoint and the optimizer graph from another folder."""
    api = importlib.import_module(f"{package}.training.api")
    complete = open_artifacts(api, folder, other / "checkpoint")[1]
    state = api.CheckpointState.load_checkpoint(other / "nominal_checkpoint")
    module = api.Module(folder / "training_model.onnx", state)
    optimizer = api.Optimizer(other / "optimizer_model.onnx", module)
    module.copy_buffer_to_parameters(complete.get_contiguous_parameters(), False)
    network, loss, _ = folder.name.split("-")
    module(*batch_for(network, loss, 0))
    optimizer.step()
    return module.get_contiguous_parameters().numpy()


if __name__ == "__main__":
    import without_torch  # noqa: F401

    theirs, ours = Path(sys.argv[1]), Path(sys.argv[2])
    for case in json.loads(sys.argv[3]):
        name = "-".join(case)
        run("onnxruntime", theirs, *case)
        mixed = open_all_but_the_graphs("onnxruntime", theirs / name, ours / name)
        np.save(theirs / name / "mixed.npy", mixed)
