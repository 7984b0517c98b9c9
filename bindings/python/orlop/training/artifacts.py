"""Makes the files that `orlop.training.api` trains on."""

from __future__ import annotations

import contextlib
import enum
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

import onnx

from orlop import _model, _native, _options
from orlop._errors import as_runtime_error, invalid, unsupported
from orlop._model import FilePath
from orlop._options import as_names
from orlop.training import onnxblock
from orlop.training.onnxblock import Block, _graphs, _training_graphs, model_accessor
from orlop.training.onnxblock.checkpoint_utils import Parameters

__all__ = ["LossType", "OptimType", "generate_artifacts"]

_Path: TypeAlias = FilePath | bytes


class LossType(enum.Enum):
    """The blocks of `onnxblock.loss`, with their defaults."""

    MSELoss = 1
    CrossEntropyLoss = 2
    BCEWithLogitsLoss = 3
    L1Loss = 4


class OptimType(enum.Enum):
    """The blocks of `onnxblock.optim`, with their defaults."""

    AdamW = 1
    SGD = 2


class _WithLoss(onnxblock.TrainingBlock):
    def build(self, loss: Block, inputs: Iterable[str], more_outputs: Iterable[str]) -> list[str]:
        return list(dict.fromkeys([*as_names(loss(*inputs)), *more_outputs]))

    def _check_trains(self, parameters: Parameters) -> None:
        """Waits for the optimizer graph, so that one trainer checks both."""


def _loss_block(loss: LossType | Block | None) -> Block:
    if loss is None:
        return onnxblock.blocks.PassThrough()
    if isinstance(loss, LossType):
        make: Callable[[], Block] = getattr(onnxblock.loss, loss.name)
        return make()
    if not isinstance(loss, Block):
        raise invalid(f"loss must be a LossType or a Block, not {type(loss).__name__}")
    return loss


def _optimizer_block(optimizer: OptimType | Block | None) -> Block | None:
    if isinstance(optimizer, OptimType):
        make: Callable[[], Block] = getattr(onnxblock.optim, optimizer.name)
        return make()
    if optimizer is not None and not isinstance(optimizer, Block):
        raise TypeError(
            f"optimizer must be an OptimType or a Block, not {type(optimizer).__name__}"
        )
    return optimizer


def _training_block(trainable: tuple[str, ...], frozen: tuple[str, ...]) -> _WithLoss:
    if both := sorted(set(trainable) & set(frozen)):
        raise invalid(f"{both} are in both requires_grad and frozen_params")
    block = _WithLoss()
    for name in trainable:
        block.requires_grad(name)
    for name in frozen:
        block.requires_grad(name, False)
    return block


def _optimizer_graph(
    block: Block, parameters: Parameters, like: onnx.ModelProto
) -> onnx.ModelProto:
    with onnxblock.empty_base(_graphs.opset_of(like)) as accessor:
        block(parameters)
    return accessor.model


def _base(
    model: onnx.ModelProto | FilePath,
) -> contextlib.AbstractContextManager[model_accessor.ModelAccessor]:
    if isinstance(model, str | os.PathLike):
        return model_accessor.building(onnx.load(model))
    return onnxblock.base(model)


def _save_graph(graph: onnx.ModelProto, path: Path) -> None:
    """The library's writer replaces a file whole, and adds a data file above 2 GB."""
    with as_runtime_error():
        loaded = _model.load(graph, _options.sources(model_accessor.session_options()))
        _native.model_save(loaded, os.fsencode(path), None)


def generate_artifacts(
    model: onnx.ModelProto | FilePath,
    requires_grad: Iterable[str] | None = None,
    frozen_params: Iterable[str] | None = None,
    loss: LossType | Block | None = None,
    optimizer: OptimType | Block | None = None,
    artifact_directory: _Path | None = None,
    prefix: str = "",
    ort_format: bool = False,
    custom_op_library: _Path | None = None,
    additional_output_names: Iterable[str] | None = None,
    nominal_checkpoint: bool = False,
    loss_input_names: Iterable[str] | None = None,
) -> None:
    """Writes training_model.onnx, eval_model.onnx, checkpoint and optimizer_model.onnx.

    These artifacts need only open in Orlop. The training graph has no backward pass, since Orlop
    derives that, so ONNX Runtime cannot train on it.

    Args:
        model: An `onnx.ModelProto`, which is left as it is, or a path.
        requires_grad: The initializers that train.
        frozen_params: Others for the checkpoint to hold. The rest stay in the graphs.
        loss: With None, the model's first output is the loss.
        optimizer: With None, there is no optimizer graph.
        artifact_directory: Is made if need be. By default, the current one.
        prefix: Goes before each file's name.
        ort_format: Refused: Orlop neither writes nor reads `.ort` files.
        custom_op_library: The plug-in with the model's custom operators.
        additional_output_names: Any values for the graphs to give after the loss.
        nominal_checkpoint: Also writes nominal_checkpoint, which has only names and types.
        loss_input_names: The values that the loss is called with; by default the model's outputs.
    """
    if ort_format:
        raise unsupported("Orlop has no .ort format; leave ort_format out and use the .onnx files")
    loss_block, optimizer_block = _loss_block(loss), _optimizer_block(optimizer)
    block = _training_block(as_names(requires_grad or ()), as_names(frozen_params or ()))
    folder = Path(os.fsdecode(artifact_directory or "."))

    with contextlib.ExitStack() as stack:
        if custom_op_library is not None:
            stack.enter_context(onnxblock.custom_op_library(os.fsdecode(custom_op_library)))
        with _base(model) as accessor:
            outputs = [value.name for value in accessor.model.graph.output]
            inputs = as_names(loss_input_names or outputs)
            block(loss_block, inputs, as_names(additional_output_names or ()))
        graphs = dict(zip(("training", "eval"), block.to_model_proto(), strict=True))
        if optimizer_block is not None:
            graphs["optimizer"] = _optimizer_graph(
                optimizer_block, block.parameters(), like=graphs["eval"]
            )
        _training_graphs.check_trains(
            graphs["training"], block.parameters(), graphs.get("optimizer")
        )
        folder.mkdir(parents=True, exist_ok=True)
        for role, graph in graphs.items():
            _save_graph(graph, folder / f"{prefix}{role}_model.onnx")

    onnxblock.save_checkpoint(block.parameters(), folder / f"{prefix}checkpoint")
    if nominal_checkpoint:
        onnxblock.save_checkpoint(block.parameters(), folder / f"{prefix}nominal_checkpoint", True)
