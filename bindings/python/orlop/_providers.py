"""Where models run, by ONNX Runtime's names."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from orlop._device import Device, device_count
from orlop._errors import DeviceError, OrlopError, as_absent_device, invalid, unsupported

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]]
Request: TypeAlias = tuple[str, dict[str, str]]

CPU = "CPUExecutionProvider"
KINDS = {"CUDAExecutionProvider": "cuda", "OpenCLExecutionProvider": "opencl"}

_NO_LIMIT = 2**64 - 1  # ONNX Runtime's gpu_mem_limit by default
_SWITCHES = {"0": False, "false": False, "1": True, "true": True}
_HONOURED = {"device_id", "gpu_mem_limit", "use_tf32"}
_HINTS = {
    "arena_extend_strategy",
    "cudnn_conv1d_pad_to_nc1d",
    "cudnn_conv_algo_search",
    "cudnn_conv_use_max_workspace",
    "default_memory_arena_cfg",
    "do_copy_in_default_stream",
    "enable_cuda_graph",
    "enable_cudnn",
    "enable_skip_layer_norm_strict_mode",
    "external_data_loader_reading_threads",
    "fuse_conv_bias",
    "gpu_external_alloc",
    "gpu_external_empty_cache",
    "gpu_external_free",
    "has_user_compute_stream",
    "prefer_nhwc",
    "sdpa_kernel",
    "tunable_op_enable",
    "tunable_op_max_tuning_duration_ms",
    "tunable_op_tuning_enable",
    "use_ep_level_unified_stream",
    "user_compute_stream",
}


def usable_devices(kind: str) -> int:
    try:
        return device_count(kind)
    except DeviceError:
        return 0


def get_available_providers() -> list[str]:
    """Those that can run on this machine, with the CPU's last. Asking loads their drivers."""
    return [*(name for name, kind in KINDS.items() if usable_devices(kind)), CPU]


def get_all_providers() -> list[str]:
    """The providers that Orlop has, whether or not this machine can use them."""
    return [*KINDS, CPU]


def get_device() -> str:
    """Is "GPU" if CUDA can run, since programs take it to mean that, and otherwise "CPU"."""
    return "GPU" if usable_devices("cuda") else "CPU"


def _check_known(name: str) -> None:
    if name not in get_all_providers():
        raise unsupported(f"Orlop has only {get_all_providers()}, and no {name}")


def require(name: str) -> None:
    _check_known(name)
    if name != CPU:
        with as_absent_device():
            device_count(KINDS[name])


# ---- Reading the arguments ----


def request_of(provider: object) -> Request:
    """Options become text, as in ONNX Runtime."""
    match provider:
        case str(name):
            return name, {}
        case (str(name), Mapping() as options):
            return name, {str(key): str(value) for key, value in options.items()}
    raise invalid(f"a provider is a name, or a name and a dict of options, not {provider!r}")


def requests_of(providers: Providers | None, options: ProviderOptions | None) -> list[Request]:
    if providers is None:
        return []
    listed: list[object] = [providers] if isinstance(providers, str) else list(providers)
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(listed):
            raise invalid("provider_options must be a list with one dict for each provider")
        listed = list(zip(listed, options, strict=True))
    return [request_of(provider) for provider in listed]


def _whole_number(options: Mapping[str, str], key: str) -> int:
    text = options.get(key, "0")
    if not text.isdecimal():
        raise invalid(f"{key} is {text!r}, but must be a whole number of at least 0")
    return int(text)


def _switch(options: Mapping[str, str], key: str) -> bool:
    text = options.get(key, "0")
    if text.lower() not in _SWITCHES:
        raise invalid(f"{key} is {text!r}, but must be 0 or 1")
    return _SWITCHES[text.lower()]


# ---- Choosing ----


def open_device(request: Request, stacklevel: int) -> Device | None:
    """None for the CPU. `stacklevel` is what the caller would give to `warnings.warn`."""
    name, options = request
    _check_known(name)
    if name == CPU:
        return None
    limit = _whole_number(options, "gpu_mem_limit")
    with as_absent_device():
        device = Device(
            f"{KINDS[name]}:{_whole_number(options, 'device_id')}",
            memory_limit=limit if limit <= sys.maxsize else 0,
            allow_tf32=_switch(options, "use_tf32"),
        )
    for key in sorted(options.keys() - _HONOURED - _HINTS):
        warnings.warn(f"{name} has no option {key!r}; ignoring it", stacklevel=stacklevel + 1)
    return device


def choose(requests: Sequence[Request], stacklevel: int) -> Device | None:
    """Opens the first that can run, and warns of each before it. The CPU is the last resort."""
    device, problems = None, []
    for request in requests:
        try:
            device = open_device(request, stacklevel + 1)
            break
        except OrlopError as error:
            problems.append(f"{request[0]} is not available: {error}")
    place = device.name if device else "the CPU"
    for problem in problems:
        warnings.warn(f"{problem}; running on {place}", stacklevel=stacklevel + 1)
    return device


def describe(device: Device | None) -> list[Request]:
    """The requests that would open the same device again."""
    if device is None:
        return [(CPU, {})]
    kind, _, number = device.name.partition(":")
    options = {
        "device_id": number,
        "gpu_mem_limit": str(device.memory_limit or _NO_LIMIT),
        "use_tf32": str(int(device.allow_tf32)),
    }
    return [*((name, options) for name in KINDS if KINDS[name] == kind), (CPU, {})]
