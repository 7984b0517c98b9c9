"""A session's record of its runs."""

import os
import weakref
from datetime import datetime

from orlop import _native


def _write_at_the_end(handle: "_native.Profile", path: bytes, process: int) -> None:
    if os.getpid() == process:  # a forked child must not write over its parent's file
        _native.profile_end(handle, path)


class Profile:
    """It is written when it is ended, or else when it is dropped."""

    def __init__(self, prefix: str) -> None:
        self.handle = _native.profile_create()
        self.start_time = _native.profile_start_time(self.handle)
        start = datetime.fromtimestamp(self.start_time / 1e9)
        self._name = f"{prefix}_{start:%Y-%m-%d_%H-%M-%S}_{start.microsecond // 1000:03}.json"
        self._path = os.fsencode(os.path.abspath(self._name))

    def keep(self) -> None:
        """From now on it has a session, and is worth writing."""
        arguments = self.handle, self._path, os.getpid()
        self._unwritten = weakref.finalize(self, _write_at_the_end, *arguments)

    def end(self) -> str:
        """The file's name, or "" if it has been written before."""
        if not self._unwritten.alive:
            return ""
        _native.profile_end(self.handle, self._path)
        self._unwritten.detach()
        return self._name
