"""The `onnx.backend` interface. Unlike the rest of the package, this module needs `onnx`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import onnx
from onnx import helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

from orlop import _providers
from orlop._device import Device
from orlop._errors import InvalidArgumentError, UnsupportedError, as_absent_device
from orlop._model import ModelSource
from orlop._options import SessionOptions, snapshot
from orlop._session import InferenceSession


def _as_feeds(names: Sequence[str], inputs: Any) -> Mapping[str, object]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) > len(names):
        raise InvalidArgumentError(f"got {len(values)} inputs, but the model takes {len(names)}")
    return dict(zip(names, values, strict=False))


def _declare(name: str, value: object) -> onnx.ValueInfoProto:
    """A tensor needs no type, since it takes that of its feed."""
    declared = onnx.TypeProto()
    if value is None:
        declared.optional_type.SetInParent()
    elif isinstance(value, list):
        declared.sequence_type.SetInParent()
    elif isinstance(value, Mapping):
        declared.map_type.SetInParent()
    return helper.make_value_info(name, declared)


def _newest_opset(domain: str) -> int:
    newest = {"": onnx.defs.onnx_opset_version(), "ai.onnx.ml": onnx.defs.onnx_ml_opset_version()}
    return newest.get(domain, 1)


class OrlopRep(BackendRep):
    """A prepared model."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._input_names = [value.name for value in session.get_inputs()]
        self._outputs = namedtupledict("Outputs", [value.name for value in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a list in the model's order or one array. Index the result by name too."""
        return self._outputs(*self.session.run(None, _as_feeds(self._input_names, inputs)))


class OrlopBackend(Backend):
    """Keywords other than those named are ignored, since ONNX's runner passes its own."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """For "CPU", and where they can run, "CUDA", "OpenCL", "CUDA:1" and so on."""
        kind, _, number = device.lower().partition(":")
        if kind not in _providers.KINDS.values():
            return kind == "cpu"
        number = number or "0"
        return number.isdecimal() and int(number) < _providers.usable_devices(kind)

    @classmethod
    def prepare(
        cls,
        model: ModelSource,
        device: str = "CPU",
        sess_options: SessionOptions | None = None,
        **kwargs: Any,
    ) -> OrlopRep:
        kind = device.lower().partition(":")[0]
        if kind in _providers.KINDS.values():
            with as_absent_device():
                sess_options = replace(snapshot(sess_options), device=Device(device.lower()))
        elif kind != "cpu":
            raise UnsupportedError(f"Orlop cannot run on the device {device!r}")
        return OrlopRep(InferenceSession(model, sess_options))

    @classmethod
    def run_model(
        cls, model: ModelSource, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: object = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, at the newest version of its domain unless `opset_version` is given."""
        feeds = _as_feeds([name for name in node.input if name], inputs)
        declared = [_declare(name, value) for name, value in feeds.items()]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        version = kwargs.pop("opset_version", _newest_opset(node.domain))
        model = helper.make_model(
            helper.make_graph([node], node.op_type, declared, results),
            opset_imports=[helper.make_opsetid(node.domain, version)],
        )
        return cls.run_model(model, feeds, device, **kwargs)


is_compatible = OrlopBackend.is_compatible
prepare = OrlopBackend.prepare
run = run_model = OrlopBackend.run_model
run_node = OrlopBackend.run_node
supports_device = OrlopBackend.supports_device
