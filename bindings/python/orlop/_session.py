"""Running a model, with ONNX Runtime's names and arguments."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from orlop import (
    _apply,
    _background,
    _config,
    _device,
    _model,
    _native,
    _options,
    _providers,
    _run_options,
    _save,
)
from orlop._apply import Adapters
from orlop._binding import IOBinding
from orlop._errors import invalid
from orlop._memory import MemoryUsage
from orlop._memory_info import OrtMemoryInfo, cpu_memory
from orlop._model import ModelMetadata, ModelSource, NodeArg
from orlop._options import SessionOptions
from orlop._ortvalue import OrtValue
from orlop._profile import Profile
from orlop._providers import ProviderOptions, Providers, Request
from orlop._run_options import RunOptions
from orlop._sources import Sources
from orlop._value_list import ValueInfo, list_values

_HINTS = {"disabled_optimizers", "enable_fallback", "read_config_from_model"}


class InferenceSession(_model.Loaded):
    """A model that is ready to run. Any number of threads may run it at once.

    A pickle holds the model with all its weights, and so needs no file but those of plug-ins.

    Args:
        path_or_bytes: A path, the bytes of a .onnx file, or an `onnx.ModelProto`.
        sess_options: Threads, rewrites, and where the weights come from.
        providers: The first that can run is used, or else the CPU; each one before it gets a
            warning. Without any, `sess_options.device` decides.
        provider_options: A dict for each provider. All but `device_id`, `gpu_mem_limit` and
            `use_tf32` are hints.
        adapters: These are merged into the session's own copy of the weights that they change.
        kwargs: ONNX Runtime's are hints. Any other gets a warning.
    """

    # What a pickle makes anew. The attributes that a subclass or a user adds are in `vars`.
    __slots__ = (
        "_device",
        "_inputs",
        "_model",
        "_model_path",
        "_options",
        "_output_names",
        "_profile",
        "_requests",
        "_session",
        "_shared",
    )

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        *,
        adapters: Adapters | None = None,
        **kwargs: object,
    ) -> None:
        requests = _providers.requests_of(providers, provider_options)
        for name in sorted(kwargs.keys() - _HINTS):
            warnings.warn(f"InferenceSession has no argument {name!r}; ignoring it", stacklevel=2)
        self._open(path_or_bytes, _options.snapshot(sess_options), requests, adapters)

    def _open(
        self,
        source: ModelSource,
        options: SessionOptions,
        requests: list[Request],
        adapters: Adapters | None,
    ) -> None:
        _config.check(options)
        self._options = options
        self._profile = Profile(options.profile_file_prefix) if options.enable_profiling else None
        device = self._device_for(requests, stacklevel=3)
        settings = self._settings_for(device)
        self._shared = _model.share(source, _options.sources(options))
        self._model = _apply.merged(self._shared.model, adapters)
        self._session = _native.session_create(self._model, settings)
        self._device, self._requests = device, requests
        self._inputs = _model.Inputs(self._model)
        self._output_names = tuple(output.name for output in self.get_outputs())
        # Libraries read this from ONNX Runtime's sessions.
        self._model_path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        _config.save_if_asked(self._model, options)
        if self._profile:
            self._profile.keep()

    def _device_for(self, requests: list[Request], stacklevel: int) -> _device.Device | None:
        if requests:
            return _providers.choose(requests, stacklevel + 1)
        return _device.opened(self._options.device)

    def _settings_for(self, device: _device.Device | None) -> _native.SessionSettings:
        profile = self._profile.handle if self._profile else None
        return _options.settings(replace(self._options, device=device), profile=profile)

    def __getstate__(self) -> dict[str, Any]:
        sources = Sources(plugins=self._options._sources.plugins)
        options = replace(self._options, optimized_model_filepath="", _sources=sources)
        return {
            "model": _save.save(self),
            "options": options,
            "providers": self._requests,
            "attributes": vars(self),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._open(state["model"], state["options"], state.get("providers", []), None)
        vars(self).update(state["attributes"])

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        for name in InferenceSession.__slots__:
            setattr(twin, name, getattr(self, name))
        vars(twin).update(vars(self))
        return twin

    # ---- Running ----

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: RunOptions | None = None,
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
        if run_options is None and adapters is None:
            return _native.session_run(self._session, names, feeds, self._inputs.types)
        with _run_options.for_one_run(_run_options.checked(run_options), adapters) as options:
            return _native.session_run(self._session, names, feeds, self._inputs.types, options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, object],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """`run`, with each result in an `OrtValue`."""
        results = InferenceSession.run(self, output_names, input_dict_ort_values, run_options)
        return [OrtValue._of_result(result) for result in results]

    def io_binding(self) -> IOBinding:
        """A new binding, with nothing bound."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Computes the binding's outputs from its inputs."""
        iobinding._run(self, run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        callback: _background.Callback,
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(results, user_data, error)`.

        `error` is a message, or "" on success. Every input must be fed, and its array must not
        change until then.
        """
        names, feeds = _options.as_names(output_names or ()), dict(input_feed)
        options = _run_options.checked(run_options)
        fed = self._inputs.complete(feeds)
        if missing := [value.name for value in self.get_inputs() if value.name not in fed]:
            raise invalid(f"the feeds lack the inputs {missing}")
        run = partial(InferenceSession.run, self, names, feeds, options)
        _background.start(run, callback, user_data)

    # ---- The model ----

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
        """What the model's author wrote about it."""
        about = _native.model_about(self._model)
        return ModelMetadata(about[0], dict(_native.model_metadata(self._model)), *about[1:])

    # ---- The session ----

    def get_session_options(self) -> SessionOptions:
        """A copy of those that it was made with."""
        return _options.snapshot(self._options)

    def end_profiling(self) -> str:
        """Writes the record as Chrome's trace JSON and returns its path; "" if there is none."""
        return self._profile.end() if self._profile else ""

    def get_profiling_start_time_ns(self) -> int:
        """Nanoseconds since 1970; 0 without `enable_profiling`."""
        return self._profile.start_time if self._profile else 0

    def memory_usage(self) -> MemoryUsage:
        """The bytes that the session holds now."""
        return MemoryUsage(*_native.session_memory_usage(self._session))

    def trim(self) -> None:
        """Gives the system all that the next run can make again. Runs may be under way."""
        _native.session_trim(self._session)

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        """Where each input is read."""
        return [cpu_memory() for _ in self.get_inputs()]

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        """Where each output is written."""
        return [cpu_memory() for _ in self._output_names]

    create_ortvalue_from_shape_and_type = staticmethod(OrtValue.ortvalue_from_shape_and_type)

    def get_providers(self) -> list[str]:
        """Its device's, if it has one, and the CPU's, which runs what the device lacks."""
        return [name for name, _ in _providers.describe(self._device)]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The options that have an effect, by provider."""
        return dict(_providers.describe(self._device))

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Moves the session, as the constructor would place it. Runs under way finish as begun."""
        requests = _providers.requests_of(providers, provider_options)
        device = self._device_for(requests, stacklevel=2)
        if device is not self._device:
            self._session = _native.session_create(self._model, self._settings_for(device))
        self._device, self._requests = device, requests

    def set_ep_dynamic_options(self, options: Mapping[str, str]) -> None:
        """Hints."""

    def enable_fallback(self) -> None:
        """A hint: a run that fails on a device is never tried again on the CPU."""

    def disable_fallback(self) -> None:
        """Likewise."""
