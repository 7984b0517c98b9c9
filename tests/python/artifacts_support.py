"""Making and opening artifacts with `orlop.training`."""

from orlop.training.api import CheckpointState, Module, Optimizer
from orlop.training.artifacts import LossType, OptimType, generate_artifacts


def generate(folder, model, trainable=("w", "b"), **arguments):
    arguments = {"loss": LossType.CrossEntropyLoss, "optimizer": OptimType.SGD} | arguments
    generate_artifacts(model, list(trainable), artifact_directory=folder, **arguments)
    return folder


def open_folder(folder, checkpoint="checkpoint", **arguments):
    state = CheckpointState.load_checkpoint(folder / checkpoint)
    module = Module(folder / "training_model.onnx", state, folder / "eval_model.onnx", **arguments)
    return state, module, Optimizer(folder / "optimizer_model.onnx", module)


def values(state):
    return {name: parameter.data for name, parameter in state.parameters}


def gradients(state, names=("w", "b")):
    return {name: state.parameters[name].grad for name in names}
