"""The options that sessions and trainers share."""

import enum
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from numpy.typing import ArrayLike

from orlop import _native
from orlop._errors import InvalidArgumentError
from orlop._model import FilePath
from orlop._ortvalue import OrtValue, as_weight
from orlop._sources import NO_SOURCES, Bytes, Reader, Sources, data_file

_DATA_FOLDER = "session.model_external_initializers_file_folder_path"


class GraphOptimizationLevel(enum.IntEnum):
    """ONNX Runtime's levels. The first switches every rewrite off; the others are alike."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


@dataclass(kw_only=True, slots=True)
class SessionOptions:
    """Read when a session or trainer is made; later changes do not affect it.

    Attributes:
        intra_op_num_threads: Threads that work on one run. 0 is the number of usable CPUs.
        graph_optimization_level: `ORT_DISABLE_ALL` switches every rewrite off.
        disabled_rewrites: Names from `orlop.rewrites()` to switch off.
        memory_limit: Bytes for packed copies of weights and workspaces together. 0 is no limit.
    """

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    disabled_rewrites: list[str] = field(default_factory=list)
    memory_limit: int = 0
    _sources: Sources = field(default=NO_SOURCES, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_initializer(self, name: str, ort_value: OrtValue | ArrayLike) -> None:
        """Supplies the initializer called `name`. The array is not copied, and must not change."""
        self.add_external_initializers([name], [ort_value])

    def add_external_initializers(
        self, names: Sequence[str], ort_values: Sequence[OrtValue | ArrayLike]
    ) -> None:
        """`add_initializer` for each name."""
        if len(names) != len(ort_values):
            raise InvalidArgumentError(f"there are {len(names)} names for {len(ort_values)} values")
        added = zip(names, map(as_weight, ort_values), strict=True)
        self._sources = replace(self._sources, weights=(*self._sources.weights, *added))

    def add_initializers_from_safetensors(
        self, path_or_bytes: FilePath | bytes, *, strict: bool = True
    ) -> None:
        """Supplies each tensor of the file. Unless `strict`, a model may lack some of them."""
        if isinstance(path_or_bytes, str | os.PathLike):
            tensors = _native.weight_set_load(os.fsencode(path_or_bytes), True)
        else:
            tensors = _native.weight_set_load(path_or_bytes, False)
        sets = (*self._sources.weight_sets, (tensors, strict))
        self._sources = replace(self._sources, weight_sets=sets)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Bytes], lengths: Sequence[int]
    ) -> None:
        """Gives data files by the model's names for them. Only writable buffers are copied."""
        if not len(names) == len(buffers) == len(lengths):
            raise InvalidArgumentError("there must be one buffer and one length for each name")
        added = map(data_file, names, buffers, lengths)
        self._sources = replace(self._sources, files=(*self._sources.files, *added))

    def set_external_data_reader(self, read: Reader | None) -> None:
        """Has `read(file, offset, size)` return external data, so that no data file is opened."""
        self._sources = replace(self._sources, reader=read)

    def register_custom_ops_library(self, path: FilePath) -> None:
        """Loads a plug-in: Orlop's kind, or one built for ONNX Runtime. That runs its code."""
        plugin = _native.plugin_load(os.fsencode(path))
        self._sources = replace(self._sources, plugins=(*self._sources.plugins, plugin))

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Sets one of ONNX Runtime's entries. Only the folder of external data has an effect."""
        if key == _DATA_FOLDER:
            self._sources = replace(self._sources, folder=os.fspath(value))
        self._entries = self._entries | {key: value}

    def get_session_config_entry(self, key: str) -> str:
        """The value that was set for `key`."""
        if key not in self._entries:
            raise InvalidArgumentError(f"the options have no entry {key!r}")
        return self._entries[key]


def sources(options: SessionOptions | None) -> Sources:
    return _checked(options)._sources


def _checked(options: SessionOptions | None) -> SessionOptions:
    if options is None:
        return SessionOptions()
    if not isinstance(options, SessionOptions):
        raise TypeError(f"sess_options must be an orlop.SessionOptions, not {type(options)}")
    return options


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """A lone string is one name, and not a sequence of letters."""
    return (names,) if isinstance(names, str) else tuple(names)


def settings(options: SessionOptions | None, threads: int = 0) -> tuple[int, tuple[str, ...], int]:
    """The form that the extension takes. `threads`, unless 0, overrides the options."""
    options = _checked(options)
    disabled = as_names(options.disabled_rewrites)
    if int(options.graph_optimization_level) == GraphOptimizationLevel.ORT_DISABLE_ALL:
        disabled += ("all",)
    if options.memory_limit < 0:
        raise InvalidArgumentError(
            f"memory_limit is {options.memory_limit}, but must be at least 0"
        )
    return threads or options.intra_op_num_threads, disabled, options.memory_limit
