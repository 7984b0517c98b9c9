"""The options that sessions and trainers share."""

from __future__ import annotations

import enum
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from numpy.typing import ArrayLike

from orlop import _device, _environment, _native, _providers
from orlop._device import DeviceChoice
from orlop._errors import invalid
from orlop._model import FilePath
from orlop._ortvalue import OrtValue, as_weight
from orlop._sources import NO_SOURCES, Bytes, Plugin, Reader, Sources, WeightSet, data_file

_DATA_FOLDER = "session.model_external_initializers_file_folder_path"


class GraphOptimizationLevel(enum.IntEnum):
    """ONNX Runtime's levels. The first switches every rewrite off; the others are alike."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """A hint. Operators always run one after another, each on all threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """A hint."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(kw_only=True, slots=True, weakref_slot=True)
class SessionOptions:
    """Read when a session or trainer is made; later changes do not affect it.

    Attributes:
        intra_op_num_threads: Threads that work on one run. 0 is the number of usable CPUs.
        graph_optimization_level: `ORT_DISABLE_ALL` switches every rewrite off.
        disabled_rewrites: Names from `orlop.rewrites()` to switch off.
        memory_limit: Bytes for packed copies of weights and workspaces together. 0 is no limit.
        device: Where the work is done: an `orlop.Device`, or a name such as "cuda" or "cpu".
        use_per_session_threads: If false, those of `set_global_thread_pool_sizes` are used.
        enable_profiling: A session records its runs, until `end_profiling`.
        profile_file_prefix: How the path of that record starts.
        optimized_model_filepath: A session saves its model there, with the supplied weights and
            fixed dimensions, but not rewritten.

    The other attributes are ONNX Runtime's hints, and change nothing.
    """

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    disabled_rewrites: list[str] = field(default_factory=list)
    memory_limit: int = 0
    device: DeviceChoice = None
    use_per_session_threads: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: FilePath = ""

    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0

    _has_providers: bool = field(default=False, repr=False)
    _sources: Sources = field(default=NO_SOURCES, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def __hash__(self) -> int:
        """By identity, as in ONNX Runtime, so that a change does not lose a key."""
        return id(self)

    def __setstate__(self, state: tuple[dict[str, object] | None, dict[str, object]]) -> None:
        """Attributes that are newer than the pickle get their defaults."""
        SessionOptions.__init__(self)
        for name, value in ((state[0] or {}) | state[1]).items():
            setattr(self, name, value)

    def add_initializer(self, name: str, ort_value: OrtValue | ArrayLike) -> None:
        """Supplies the initializer called `name`. The array is not copied, and must not change."""
        self.add_external_initializers([name], [ort_value])

    def add_external_initializers(
        self, names: Sequence[str], ort_values: Sequence[OrtValue | ArrayLike]
    ) -> None:
        """`add_initializer` for each name."""
        if len(names) != len(ort_values):
            raise invalid(f"there are {len(names)} names for {len(ort_values)} values")
        added = zip(names, map(as_weight, ort_values), strict=True)
        self._sources = replace(self._sources, weights=(*self._sources.weights, *added))

    def add_initializers_from_safetensors(
        self, path_or_bytes: FilePath | bytes, *, strict: bool = True
    ) -> None:
        """Supplies each tensor of the file. Unless `strict`, a model may lack some of them."""
        if isinstance(path_or_bytes, str | os.PathLike):
            tensors = WeightSet(os.fsencode(path_or_bytes), True, strict)
        else:
            tensors = WeightSet(path_or_bytes, False, strict)
        self._sources = replace(self._sources, weight_sets=(*self._sources.weight_sets, tensors))

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Bytes], lengths: Sequence[int]
    ) -> None:
        """Gives data files by the model's names for them. Only writable buffers are copied."""
        if not len(names) == len(buffers) == len(lengths):
            raise invalid("there must be one buffer and one length for each name")
        added = map(data_file, names, buffers, lengths)
        self._sources = replace(self._sources, files=(*self._sources.files, *added))

    def set_external_data_reader(self, read: Reader | None) -> None:
        """Has `read(file, offset, size)` return external data, so that no data file is opened."""
        self._sources = replace(self._sources, reader=read)

    def register_custom_ops_library(self, path: FilePath) -> None:
        """Loads a plug-in: Orlop's kind, or one built for ONNX Runtime. That runs its code."""
        plugin = Plugin(os.fsencode(path))
        self._sources = replace(self._sources, plugins=(*self._sources.plugins, plugin))

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes each dimension that the model's inputs and outputs call `name`."""
        self._fix_dimension(name, size, is_denotation=False)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Fixes each dimension that has the denotation, such as "DATA_BATCH"."""
        self._fix_dimension(denotation, size, is_denotation=True)

    def _fix_dimension(self, name: str, size: int, is_denotation: bool) -> None:
        fixed = (name, operator.index(size), is_denotation)
        self._sources = replace(self._sources, dimensions=(*self._sources.dimensions, fixed))

    def add_provider(self, name: str, options: Mapping[str, str]) -> None:
        """The first that is added sets `device`. One that cannot run is an error."""
        device = _providers.open_device(_providers.request_of((name, options or {})), stacklevel=2)
        if not self._has_providers:
            self.device = device
        self._has_providers = True

    def has_providers(self) -> bool:
        """Whether `add_provider` was called."""
        return self._has_providers

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Sets one of ONNX Runtime's entries. Most are hints."""
        if key == _DATA_FOLDER:
            value = os.fspath(value)
            self._sources = replace(self._sources, folder=value)
        self._entries = with_entry(self._entries, key, value)

    def get_session_config_entry(self, key: str) -> str:
        """The value that was set for `key`."""
        return entry(self._entries, key)


def with_entry(entries: dict[str, str], key: str, value: str) -> dict[str, str]:
    """A new dict, so that copies of the options keep theirs."""
    if not key:
        raise invalid("the key of a config entry is empty")
    return entries | {key: value}


def entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise invalid(f"the options have no entry {key!r}")
    return entries[key]


def sources(options: SessionOptions | None) -> Sources:
    return _checked(options)._sources


def _checked(options: SessionOptions | None) -> SessionOptions:
    if options is None:
        return SessionOptions()
    if not isinstance(options, SessionOptions):
        raise TypeError(f"sess_options must be an orlop.SessionOptions, not {type(options)}")
    return options


def snapshot(options: SessionOptions | None) -> SessionOptions:
    """A copy that later changes do not reach. It is of no subclass, whose arguments may differ."""
    options = _checked(options)
    values = {each.name: getattr(options, each.name) for each in fields(SessionOptions)}
    values["disabled_rewrites"] = list(as_names(options.disabled_rewrites))
    return SessionOptions(**values)


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """A lone string is one name, and not a sequence of letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def settings(
    options: SessionOptions | None,
    threads: int = 0,
    profile: _native.Profile | None = None,
    device: DeviceChoice = None,
) -> _native.SessionSettings:
    """The form that the extension takes. `threads` and `device`, if given, override the options."""
    options = _checked(options)
    disabled = as_names(options.disabled_rewrites)
    if int(options.graph_optimization_level) == GraphOptimizationLevel.ORT_DISABLE_ALL:
        disabled += ("all",)
    if options.memory_limit < 0:
        raise invalid(f"memory_limit is {options.memory_limit}, but must be at least 0")
    pool = None if threads or options.use_per_session_threads else _environment.global_threads()
    threads = threads or options.intra_op_num_threads
    handle = _device.handle_of(options.device if device is None else device)
    return threads, disabled, options.memory_limit, pool, profile, handle
