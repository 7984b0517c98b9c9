"""ONNX Runtime's descriptions of devices and their memory. Values lie only in the CPU's."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace

from orlop import _providers
from orlop._errors import invalid, unsupported


class OrtAllocatorType(enum.IntEnum):
    """A hint."""

    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(enum.IntEnum):
    """The CPU's memory as a provider uses it, or the provider's own."""

    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


class OrtDeviceMemoryType(enum.IntEnum):
    """Whether the CPU can reach a device's memory."""

    DEFAULT = 0
    HOST_ACCESSIBLE = 5


class OrtMemoryInfoDeviceType(enum.IntEnum):
    """A kind of device."""

    CPU = 0
    GPU = 1
    FPGA = 2
    NPU = 3


class OrtDeviceVendorId(enum.IntEnum):
    """A maker's number on the PCI bus."""

    NONE = 0
    AMD = 0x1002
    NVIDIA = 0x10DE
    ARM = 0x13B5
    MICROSOFT = 0x1414
    HUAWEI = 0x19E5
    QUALCOMM = 0x5143
    INTEL = 0x8086


_Kind, _Vendor = OrtMemoryInfoDeviceType, OrtDeviceVendorId
_DEVICES = {
    "cpu": (_Kind.CPU, _Vendor.NONE),
    "gpu": (_Kind.GPU, _Vendor.NONE),
    "webgpu": (_Kind.GPU, _Vendor.NONE),
    "cuda": (_Kind.GPU, _Vendor.NVIDIA),
    "dml": (_Kind.GPU, _Vendor.MICROSOFT),
    "npu": (_Kind.NPU, _Vendor.NONE),
    "cann": (_Kind.NPU, _Vendor.HUAWEI),
}
_ALLOCATORS = {
    "Cpu": (_Kind.CPU, _Vendor.NONE, OrtDeviceMemoryType.DEFAULT),
    "Cuda": (_Kind.GPU, _Vendor.NVIDIA, OrtDeviceMemoryType.DEFAULT),
    "CudaPinned": (_Kind.GPU, _Vendor.NVIDIA, OrtDeviceMemoryType.HOST_ACCESSIBLE),
}


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise unsupported(
            f"a value can only be on the device 'cpu', not {device_type!r}; give it in the CPU's "
            "memory, and a session on a GPU copies it there and back"
        )


@dataclass(frozen=True)
class OrtDevice:
    """Describes a device, which need not exist. `OrtDevice.make` makes one."""

    _kind: int
    _number: int
    _vendor: int

    @classmethod
    def make(cls, ort_device_name: str, device_id: int, vendor_id: int = -1) -> OrtDevice:
        """By a name such as "cpu" or "cuda". The default vendor follows from that."""
        if ort_device_name not in _DEVICES:
            raise invalid(f"there is no device {ort_device_name!r}; the names are {list(_DEVICES)}")
        kind, vendor = _DEVICES[ort_device_name]
        return cls(int(kind), device_id, int(vendor if vendor_id < 0 else vendor_id))

    def device_id(self) -> int:
        """Its number among those of its kind."""
        return self._number

    def device_type(self) -> int:
        """The value of an `OrtMemoryInfoDeviceType`."""
        return self._kind

    def device_vendor_id(self) -> int:
        """The value of an `OrtDeviceVendorId`."""
        return self._vendor

    def device_mem_type(self) -> int:
        """The value of an `OrtDeviceMemoryType`."""
        return int(OrtDeviceMemoryType.DEFAULT)


class OrtMemoryInfo:
    """Describes where memory lies. `name` is "Cpu", "Cuda" or "CudaPinned"."""

    def __init__(
        self, name: str, allocator_type: OrtAllocatorType, device_id: int, mem_type: OrtMemType
    ) -> None:
        if name not in _ALLOCATORS:
            raise invalid(f"there is no allocator {name!r}; the names are {list(_ALLOCATORS)}")
        self.name = name
        self.allocator_type = allocator_type
        self.device_id = device_id
        self.mem_type = mem_type
        self._kind, vendor, self.device_mem_type = _ALLOCATORS[name]
        self.device_vendor_id = int(vendor)

    @classmethod
    def create_v2(
        cls,
        name: str,
        device_type: OrtMemoryInfoDeviceType,
        vendor_id: int,
        device_id: int,
        device_mem_type: OrtDeviceMemoryType,
        alignment: int,
        allocator_type: OrtAllocatorType,
    ) -> OrtMemoryInfo:
        """With any name. The alignment is a hint."""
        info = cls("Cpu", allocator_type, device_id, OrtMemType.DEFAULT)
        info.name, info._kind = name, device_type
        info.device_vendor_id, info.device_mem_type = vendor_id, device_mem_type
        return info


def cpu_memory() -> OrtMemoryInfo:
    return OrtMemoryInfo("Cpu", OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, OrtMemType.DEFAULT)


_ARENA_DEFAULTS = {
    "max_mem": 0,
    "arena_extend_strategy": -1,
    "initial_chunk_size_bytes": -1,
    "max_dead_bytes_per_chunk": -1,
    "initial_growth_chunk_size_bytes": -1,
    "max_power_of_two_extend_bytes": -1,
}


class OrtArenaCfg(SimpleNamespace):
    """Hints, as a dict or as the first four in order. `SessionOptions.memory_limit` is a bound."""

    def __init__(self, first: Mapping[str, int] | int, /, *others: int) -> None:
        if not isinstance(first, Mapping):
            first = dict(zip(_ARENA_DEFAULTS, (first, *others), strict=False))
        if unknown := first.keys() - _ARENA_DEFAULTS.keys():
            raise invalid(f"an arena has no settings {sorted(unknown)}")
        super().__init__(**(_ARENA_DEFAULTS | dict(first)))


def create_and_register_allocator(info: OrtMemoryInfo, arena: OrtArenaCfg | None) -> None:
    """A hint: each session has workspaces of its own."""
    require_cpu(info._kind.name)


def create_and_register_allocator_v2(
    provider: str, info: OrtMemoryInfo, options: Mapping[str, str], arena: OrtArenaCfg | None
) -> None:
    """Likewise."""
    _providers.require(provider)
    if provider == _providers.CPU:
        create_and_register_allocator(info, arena)
