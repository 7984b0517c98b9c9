"""GPUs, and other devices that OpenCL drives."""

from __future__ import annotations

import operator
from typing import NamedTuple, TypeAlias

from orlop import _native
from orlop._errors import invalid


class DeviceUsage(NamedTuple):
    """A device's memory now, and the copies to and from it since it was opened."""

    used_bytes: int
    idle_bytes: int
    uploads: int
    uploaded_bytes: int
    downloads: int
    downloaded_bytes: int


class Device:
    """An open device. Sessions and trainers that share one share its memory and their weights.

    Args:
        name: "cuda" or "opencl", or one by number, as in "cuda:1".
        memory_limit: Bytes for Orlop's own allocations there. 0 is no limit.
        allow_tf32: CUDA may round the factors of products and convolutions to 11 bits.

    Raises:
        DeviceError: Its message says what is missing: the driver, a library, or the device.
    """

    def __init__(self, name: str, *, memory_limit: int = 0, allow_tf32: bool = False) -> None:
        if operator.index(memory_limit) < 0:
            raise invalid(f"memory_limit is {memory_limit}, but must be at least 0")
        self._handle = _native.device_open(name, memory_limit, allow_tf32)
        self._name, description = _native.device_names(self._handle)
        self._description = description.decode(errors="replace")
        self._memory_limit = memory_limit
        self._allow_tf32 = bool(allow_tf32)

    @property
    def name(self) -> str:
        """Such as "cuda:0"."""
        return self._name

    @property
    def description(self) -> str:
        """What its maker calls it."""
        return self._description

    @property
    def memory_limit(self) -> int:
        """As it was opened."""
        return self._memory_limit

    @property
    def allow_tf32(self) -> bool:
        """As it was opened."""
        return self._allow_tf32

    def usage(self) -> DeviceUsage:
        """What it holds, and what has been copied."""
        return DeviceUsage(*_native.device_usage(self._handle))

    def wait(self) -> None:
        """Returns when all its work is done. Only a benchmark needs this."""
        _native.device_wait(self._handle)

    def __repr__(self) -> str:
        return f"<orlop.Device {self.name}: {self.description}>"

    def __getstate__(self) -> tuple[str, int, bool]:
        """A copy opens the device again."""
        return self.name, self.memory_limit, self.allow_tf32

    def __setstate__(self, state: tuple[str, int, bool]) -> None:
        Device.__init__(self, state[0], memory_limit=state[1], allow_tf32=state[2])


DeviceChoice: TypeAlias = Device | str | None


def device_count(kind: str) -> int:
    """How many devices of a kind, "cuda" or "opencl", can be opened.

    Raises:
        DeviceError: There is none; the message says what is missing.
    """
    return _native.device_count(kind)


def opened(choice: DeviceChoice) -> Device | None:
    """None for the CPU."""
    if choice is None or isinstance(choice, Device):
        return choice
    if not isinstance(choice, str):
        raise TypeError(f"a device is an orlop.Device or a name, not {type(choice)}")
    return None if choice == "cpu" else Device(choice)


def handle_of(choice: DeviceChoice) -> _native.Device | None:
    device = opened(choice)
    return device._handle if device else None
