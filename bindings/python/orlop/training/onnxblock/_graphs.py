"""Reading and copying ModelProtos. Nothing here serializes weights, which may exceed 2 GB."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from typing import TypeVar

import onnx
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper

_Item = TypeVar("_Item")

_MOST_ELEMENTS_OF_A_SHAPE = 1024


def copy_of(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def remove_if(items: MutableSequence[_Item], is_unwanted: Callable[[_Item], bool]) -> None:
    for index in reversed(range(len(items))):
        if is_unwanted(items[index]):
            del items[index]


def nested_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """The nodes, and those of their subgraphs."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                yield from nested_nodes(graph.node)


def value_names(model: ModelProto) -> set[str]:
    """What the main graph defines."""
    names = {value.name for value in model.graph.input}
    names.update(tensor.name for tensor in model.graph.initializer)
    names.update(name for node in model.graph.node for name in node.output)
    return names - {""}


def opset_of(model: ModelProto) -> int | None:
    """The version of the standard's operators. Of several imports, the last counts."""
    versions = [opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")]
    return versions[-1] if versions else None


def as_input(tensor: TensorProto) -> ValueInfoProto:
    return helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)


def _outline(model: ModelProto) -> ModelProto:
    """The model with inputs in place of its large initializers."""
    graph = model.graph
    inputs = {value.name: value for value in graph.input}
    small = []
    for tensor in graph.initializer:
        if math.prod(tensor.dims) <= _MOST_ELEMENTS_OF_A_SHAPE:
            small.append(tensor)
        else:
            inputs[tensor.name] = as_input(tensor)
    outline = helper.make_graph(
        graph.node, "outline", list(inputs.values()), graph.output, small, None, graph.value_info
    )
    return helper.make_model(
        outline,
        opset_imports=model.opset_import,
        functions=model.functions,
        ir_version=model.ir_version,
    )


def inferred_values(model: ModelProto) -> dict[str, ValueInfoProto]:
    """Each value whose type is declared, or follows from the standard's rules."""
    graph = onnx.shape_inference.infer_shapes(_outline(model)).graph
    values = (*map(as_input, graph.initializer), *graph.value_info, *graph.output, *graph.input)
    return {value.name: value for value in values if value.type.WhichOneof("value")}


def describe(model: ModelProto, names: Iterable[str]) -> list[ValueInfoProto]:
    """New descriptions of any values. One whose type is unknown has only its name."""
    defined, inferred = value_names(model), inferred_values(model)
    described = []
    for name in names:
        if name not in defined:
            raise LookupError(f"the model has no value called {name!r}")
        described.append(ValueInfoProto(name=name))
        if name in inferred:
            described[-1].CopyFrom(inferred[name])
    return described


def set_outputs(model: ModelProto, names: str | Iterable[str]) -> None:
    """The former outputs keep their declared types."""
    graph = model.graph
    outputs = describe(model, [names] if isinstance(names, str) else names)
    declared = {value.name for value in graph.value_info}
    graph.value_info.extend(value for value in graph.output if value.name not in declared)
    del graph.output[:]
    graph.output.extend(outputs)
    chosen = {value.name for value in outputs}
    remove_if(graph.value_info, lambda value: value.name in chosen)
