"""Answering to the name `onnxruntime`."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.metadata
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from orlop._environment import ONNXRUNTIME_VERSION

_NAME = "onnxruntime"
_SUBPACKAGES = ("backend", "capi", "training")


def _own_name(name: str) -> str:
    return "orlop" + name.removeprefix(_NAME)


class _Distribution(importlib.metadata.Distribution):
    """For libraries that ask `importlib.metadata` for the version."""

    def read_text(self, filename: str) -> str | None:
        metadata = f"Metadata-Version: 2.1\nName: {_NAME}\nVersion: {ONNXRUNTIME_VERSION}\n"
        return metadata if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parents[1] / path


class _Importer(importlib.metadata.DistributionFinder, importlib.abc.Loader):
    """Gives Orlop's modules under ONNX Runtime's names."""

    def __init__(self, tool_folders: Sequence[str]) -> None:
        self._tool_folders = tool_folders

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == _NAME:
            spec = ModuleSpec(name, self, origin=importlib.import_module("orlop").__file__)
            spec.submodule_search_locations = list(self._tool_folders)
            spec.has_location = True
            return spec
        first, second, *_ = f"{name}.".split(".")
        if first != _NAME or second not in _SUBPACKAGES:
            return None
        own = importlib.util.find_spec(_own_name(name))
        return own and ModuleSpec(name, self, is_package=own.submodule_search_locations is not None)

    def exec_module(self, module: ModuleType) -> None:
        own = importlib.import_module(_own_name(module.__name__))
        if module.__name__ != _NAME:
            sys.modules[module.__name__] = own  # the same module, so that its classes are the same
            return
        # The package itself is a second module, since its version is another.
        vars(module).update({name: getattr(own, name) for name in own.__all__})
        vars(module).update(
            __version__=ONNXRUNTIME_VERSION,
            version=ONNXRUNTIME_VERSION,
            package_name=_NAME,
            cuda_version="",
        )
        importlib.import_module(f"{_NAME}.capi")

    def find_distributions(
        self, context: importlib.metadata.DistributionFinder.Context | None = None
    ) -> Iterator[importlib.metadata.Distribution]:
        if context is not None and context.name == _NAME:
            yield _Distribution()


def install_as_onnxruntime() -> None:
    """From now on, `import onnxruntime` gives Orlop in this process. Calling it again does nothing.

    If ONNX Runtime is installed too, its tools in pure Python, such as `onnxruntime.quantization`,
    can still be imported, and run on Orlop.

    Raises:
        RuntimeError: ONNX Runtime has been imported already, so some code would go on using it.
    """
    if any(isinstance(finder, _Importer) for finder in sys.meta_path):
        return
    if sys.modules.get(_NAME) is not None:
        raise RuntimeError(
            "onnxruntime has been imported already; call orlop.install_as_onnxruntime() before "
            "importing it or any library that does"
        )
    sys.modules.pop(_NAME, None)  # None there would make the import fail
    real = importlib.util.find_spec(_NAME)
    sys.meta_path.insert(0, _Importer((real and real.submodule_search_locations) or []))
