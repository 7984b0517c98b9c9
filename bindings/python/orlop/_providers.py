"""Where models run, by ONNX Runtime's names."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from orlop._errors import invalid, unsupported

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]]


def get_available_providers() -> list[str]:
    """Where models can run."""
    return ["CPUExecutionProvider"]


def get_all_providers() -> list[str]:
    """The providers that Orlop has, whether or not this machine can use them."""
    return get_available_providers()


def get_device() -> str:
    """The kind of device that this build computes on."""
    return "CPU"


def require(name: str) -> None:
    if name not in get_available_providers():
        raise unsupported(f"{name} is not available; Orlop has {get_available_providers()}")


def _name_of(provider: object) -> str:
    match provider:
        case str(name) | (str(name), Mapping()):
            return name
    raise invalid(f"a provider is a name, or a name and a dict of options, not {provider!r}")


def check(providers: Providers | None, options: ProviderOptions | None) -> None:
    """Warns the caller's caller of each provider that is not available."""
    if providers is None:
        return
    listed: list[object] = [providers] if isinstance(providers, str) else list(providers)
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(listed):
            raise invalid("provider_options must be a list with one dict for each provider")
        listed = list(zip(listed, options, strict=True))
    for name in [_name_of(provider) for provider in listed]:
        if name not in get_available_providers():
            warnings.warn(f"{name} is not available; running on the CPU", stacklevel=3)
