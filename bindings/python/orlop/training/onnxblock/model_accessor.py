"""The model that blocks add to. Each thread has its own."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import ModelProto, helper, numpy_helper

from orlop._errors import as_runtime_error, invalid
from orlop._model import FilePath
from orlop._options import SessionOptions
from orlop.training.onnxblock import _graphs

ORT_DOMAIN = "com.microsoft"
_FIRST_IR_WITH_CONSTANTS = 4


class ModelAccessor:
    """Holds the `model` under construction."""

    def __init__(self, model: ModelProto) -> None:
        self.model = model
        self._numbers = itertools.count(1)

    def _new_name(self, stem: str) -> str:
        taken = _graphs.value_names(self.model)
        candidates = (f"onnx::{stem}::{number}" for number in self._numbers)
        return next(name for name in candidates if name not in taken)


_accessor: ContextVar[ModelAccessor | None] = ContextVar("accessor", default=None)
_options: ContextVar[SessionOptions | None] = ContextVar("options", default=None)


def current() -> ModelAccessor:
    accessor = _accessor.get()
    if accessor is None:
        raise invalid("a block can only be called inside onnxblock.base or empty_base")
    return accessor


def session_options() -> SessionOptions | None:
    """Options that have the custom operators, if any were given."""
    return _options.get()


@contextmanager
def building(model: ModelProto) -> Iterator[ModelAccessor]:
    """Has blocks add to `model` itself."""
    if _accessor.get() is not None:
        raise invalid("another model is being built; leave its `with` statement first")
    token = _accessor.set(ModelAccessor(model))
    try:
        yield current()
    finally:
        _accessor.reset(token)


def base(
    model: ModelProto, model_path: FilePath | None = None
) -> AbstractContextManager[ModelAccessor]:
    """Inside `with`, blocks add to a copy of `model`.

    `model_path` says where external data lies, if that was not loaded with the model.
    """
    if not isinstance(model, ModelProto):
        raise invalid(f"the base must be an onnx.ModelProto, not {type(model).__name__}")
    copy = _graphs.copy_of(model)
    if model_path is not None:
        onnx.load_external_data_for_model(copy, os.path.dirname(model_path))
    return building(copy)


def empty_base(opset_version: int | None = None) -> AbstractContextManager[ModelAccessor]:
    """Inside `with`, blocks add to a new model, by default of the newest opset that `onnx` has."""
    standard = helper.make_opsetid("", opset_version or onnx.defs.onnx_opset_version())
    model = helper.make_model(
        onnx.GraphProto(name="graph"),
        producer_name="orlop",
        opset_imports=[standard, helper.make_opsetid(ORT_DOMAIN, 1)],
        ir_version=helper.find_min_ir_version_for([standard], ignore_unknown=True),
    )
    return building(model)


@contextmanager
def custom_op_library(custom_op_library_path: FilePath) -> Iterator[None]:
    """Inside `with`, a `TrainingBlock` knows the operators of this plug-in."""
    options = SessionOptions()
    with as_runtime_error():
        options.register_custom_ops_library(custom_op_library_path)
    token = _options.set(options)
    try:
        yield
    finally:
        _options.reset(token)


def add_node(
    op_type: str, *inputs: str, stem: str = "", domain: str = "", **attributes: Any
) -> str:
    """Returns the name of the node's one output. Attributes that are None are left out."""
    model = current().model
    if domain and all(opset.domain != domain for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(domain, 1 if domain == ORT_DOMAIN else 2))
    output = current()._new_name(stem or f"{op_type.lower()}_output")
    node = helper.make_node(op_type, inputs, [output], output, None, domain or None, **attributes)
    model.graph.node.append(node)
    return output


def add_constant(stem: str, value: ArrayLike) -> str:
    """Returns the name of a new initializer."""
    model = current().model
    model.ir_version = max(model.ir_version, _FIRST_IR_WITH_CONSTANTS)
    name = current()._new_name(stem)
    model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return name


def add_input(like: str, name: str | None) -> onnx.ValueInfoProto:
    """Returns a new input of the graph, with the type and shape of any value."""
    model = current().model
    (described,) = _graphs.describe(model, [like])
    described.name = name or current()._new_name("input")
    model.graph.input.append(described)
    added: onnx.ValueInfoProto = model.graph.input[-1]
    return added
