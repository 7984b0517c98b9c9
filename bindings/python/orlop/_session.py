"""Running a model, with ONNX Runtime's names and arguments."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from orlop import _apply, _model, _native, _options
from orlop._apply import Adapters
from orlop._memory import MemoryUsage
from orlop._model import ModelMetadata, ModelSource, NodeArg
from orlop._options import SessionOptions
from orlop._value_list import ValueInfo, list_values


def get_available_providers() -> list[str]:
    """Where models can run, by ONNX Runtime's names."""
    return ["CPUExecutionProvider"]


class InferenceSession(_model.Loaded):
    """A model that is ready to run. Any number of threads may run it at once.

    Args:
        path_or_bytes: A path, the bytes of a .onnx file, or an `onnx.ModelProto`.
        sess_options: Threads, rewrites, and where the weights come from.
        providers: One that is not available gets a warning, and the model runs on the CPU.
        adapters: These are merged into the session's own copy of the weights that they change.
    """

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Mapping[str, object]]] | None = None,
        *,
        adapters: Adapters | None = None,
    ) -> None:
        for provider in [providers] if isinstance(providers, str) else providers or []:
            name = provider if isinstance(provider, str) else provider[0]
            if name not in get_available_providers():
                warnings.warn(f"{name} is not available; running on the CPU", stacklevel=2)
        self._shared = _model.share(path_or_bytes, _options.sources(sess_options))
        self._model = _apply.merged(self._shared.model, adapters)
        self._session = _native.session_create(self._model, _options.settings(sess_options))
        self._inputs = _model.Inputs(self._model)
        self._output_names = tuple(output.name for output in self.get_outputs())

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        *,
        adapters: Adapters | None = None,
    ) -> list[Any]:
        """Computes the named values, which may be any in the graph; by default, its outputs.

        Tensors are arrays, sequences are lists and maps are dicts. An absent optional is None, and
        may be left out of the feeds. `adapters` apply to this run alone: one, a list, or a dict
        with their scales.
        """
        names = _options.as_names(output_names) if output_names else self._output_names
        feeds = self._inputs.complete(input_feed)
        if adapters is None:
            return _native.session_run(self._session, names, feeds, self._inputs.types)
        return _native.session_run(
            self._session, names, feeds, self._inputs.types, _apply.scaled(adapters)
        )

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that a run must feed."""
        return _model.describe(_native.model_inputs(self._model))

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have an initializer, which a run may feed in its place."""
        return _model.describe(_native.model_overridable(self._model))

    def get_outputs(self) -> list[NodeArg]:
        """The graph's outputs."""
        return _model.describe(_native.model_outputs(self._model))

    def get_values(
        self, pattern: str | None = None, shapes: Mapping[str, Sequence[int]] | None = None
    ) -> list[ValueInfo]:
        """The inputs, initializers and results, in order: all, or those that match a name or glob.

        With the `shapes` of inputs, it gives the shapes that a run would, but runs nothing.
        """
        return list_values(self._model, pattern, shapes or {})

    def get_modelmeta(self) -> ModelMetadata:
        """The model's producer and metadata entries."""
        entries = dict(_native.model_metadata(self._model))
        return ModelMetadata(_native.model_producer(self._model), entries)

    def memory_usage(self) -> MemoryUsage:
        """The bytes that the session holds now."""
        return MemoryUsage(*_native.session_memory_usage(self._session))

    def trim(self) -> None:
        """Gives the system all that the next run can make again. Runs may be under way."""
        _native.session_trim(self._session)

    def get_providers(self) -> list[str]:
        """Where this session runs."""
        return get_available_providers()
