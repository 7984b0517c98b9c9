"""From a model with a loss to its training and eval graphs, as docs/artifacts.md specifies them."""

from __future__ import annotations

from collections.abc import Mapping

from onnx import ModelProto, NodeProto, TensorProto

from orlop import _model, _native, _options
from orlop._errors import as_runtime_error, invalid
from orlop.training.onnxblock import _graphs, model_accessor
from orlop.training.onnxblock.checkpoint_utils import Parameters, state_of

_MARK, _VERSION = "orlop.training_graph", "1"


def _check_names(model: ModelProto, trains: Mapping[str, bool]) -> None:
    initializers = {tensor.name for tensor in model.graph.initializer}
    unknown = [name for name in trains if trains[name] and name not in initializers]
    if not unknown:
        return
    if unknown[0] in _graphs.value_names(model):
        raise invalid(
            f"{unknown[0]!r} is no initializer, so it cannot train; orlop.grad gives its gradient"
        )
    raise invalid(f"requires_grad names {unknown}, which the model does not have")


def take_parameters(
    model: ModelProto, trains: Mapping[str, bool]
) -> tuple[list[TensorProto], list[TensorProto]]:
    """Turns the named initializers into the last inputs. Frozen ones need not exist."""
    _check_names(model, trains)
    graph = model.graph
    taken = [tensor for tensor in graph.initializer if tensor.name in trains]
    names = {tensor.name for tensor in taken}
    _graphs.remove_if(graph.initializer, lambda tensor: tensor.name in names)
    _graphs.remove_if(graph.value_info, lambda value: value.name in names)
    _graphs.remove_if(graph.input, lambda value: value.name in names)
    graph.input.extend(map(_graphs.as_input, taken))
    return [x for x in taken if trains[x.name]], [x for x in taken if not trains[x.name]]


def mark_for_training(model: ModelProto) -> None:
    _graphs.remove_if(model.metadata_props, lambda entry: entry.key == _MARK)
    model.metadata_props.add(key=_MARK, value=_VERSION)


def _settle_batch_norm(node: NodeProto, used: set[str]) -> None:
    """Only training mode has further outputs, so a node stays in it if they are used."""
    if used.isdisjoint(node.output[1:]):
        del node.output[1:]
        for attribute in node.attribute:
            if attribute.name == "training_mode":
                attribute.ClearField("ref_attr_name")
                attribute.i = 0


def eval_graph_of(model: ModelProto) -> ModelProto:
    """A copy in which Dropout and BatchNormalization do not train."""
    copy = _graphs.copy_of(model)
    _graphs.remove_if(copy.metadata_props, lambda entry: entry.key == _MARK)
    bodies = [(copy.graph.node, [value.name for value in copy.graph.output])]
    bodies += [(function.node, list(function.output)) for function in copy.functions]
    for body, outputs in bodies:
        nodes = list(_graphs.nested_nodes(body))
        used = {name for node in nodes for name in node.input if name}.union(outputs)
        for node in nodes:
            if node.domain not in ("", "ai.onnx"):
                continue
            if node.op_type == "Dropout" and len(node.input) > 2:
                node.input[2] = ""
            elif node.op_type == "BatchNormalization":
                _settle_batch_norm(node, used)
    defined = _graphs.value_names(copy)
    _graphs.remove_if(copy.graph.value_info, lambda value: value.name not in defined)
    return copy


def check_trains(
    training: ModelProto, parameters: Parameters, optimizer: ModelProto | None = None
) -> None:
    """Fails as `Module` and `Optimizer` would, such as for an operator that has no gradient."""
    options = model_accessor.session_options()
    with as_runtime_error():
        loaded = _model.load(training, _options.sources(options))
        if not parameters[0]:
            return
        settings = _options.settings(options, threads=1)
        trainer = _native.trainer_from_artifacts(
            state_of(parameters).handle, loaded, None, settings
        )
        if optimizer is not None:
            _native.trainer_set_optimizer_graph(trainer, _model.load(optimizer))
