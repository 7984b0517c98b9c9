"""The config entries of a session that are more than hints."""

from __future__ import annotations

import os

from orlop import _native
from orlop._errors import Fail, invalid, unsupported
from orlop._options import SessionOptions

_DATA_FILE = "session.optimized_model_external_initializers_file_name"
_SMALLEST_EXTERNAL = "session.optimized_model_external_initializers_min_size_in_bytes"


def check(options: SessionOptions) -> None:
    """Refuses what cannot be done."""
    entries = options._entries
    if entries.get("session.disable_cpu_ep_fallback") == "1":
        raise unsupported(
            "'session.disable_cpu_ep_fallback' forbids the CPU, which every session may need", Fail
        )
    if entries.get("ep.context_enable") == "1":
        raise unsupported("'ep.context_enable' asks for a compiled model, which Orlop cannot write")
    if path := os.fspath(options.optimized_model_filepath):
        by_name = "ORT" if path.endswith(".ort") else "ONNX"
        if entries.get("session.save_model_format", by_name) == "ORT":
            raise unsupported(f"Orlop does not write the .ort format; save {path!r} as .onnx")


def _data_file(entries: dict[str, str]) -> _native.SaveSettings | None:
    if not entries.get(_DATA_FILE):
        return None
    smallest = entries.get(_SMALLEST_EXTERNAL, "1024")
    if not smallest.isdecimal():
        raise invalid(f"{_SMALLEST_EXTERNAL!r} is {smallest!r}, which is no number")
    return 0, int(smallest), entries[_DATA_FILE]


def save_if_asked(model: _native.Model, options: SessionOptions) -> None:
    if path := os.fsencode(options.optimized_model_filepath):
        _native.model_save(model, path, _data_file(options._entries))
