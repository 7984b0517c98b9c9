"""Gradients of any value by any other."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from orlop import _batches, _native
from orlop._arrays import Array
from orlop._batches import Arrays, Feeds
from orlop._device import DeviceChoice
from orlop._errors import InvalidArgumentError
from orlop._model import ModelSource
from orlop._options import SessionOptions, as_names, snapshot
from orlop._session import InferenceSession
from orlop._values import Items

Names: TypeAlias = str | Iterable[str]


def _mark_sequences(
    session: InferenceSession, of: Sequence[str], cotangents: Sequence[object]
) -> tuple[Any, ...]:
    sequences = {output.name for output in session.get_outputs() if "seq(" in output.type}
    return tuple(
        Items(each) if name in sequences and each is not None else each
        for name, each in zip(of, cotangents, strict=True)
    )


def _session_for(
    model: ModelSource | InferenceSession, options: SessionOptions | None, device: DeviceChoice
) -> InferenceSession:
    if not isinstance(model, InferenceSession):
        if device is not None:
            options = replace(snapshot(options), device=device)
        return InferenceSession(model, options)
    for name, argument in (("sess_options", options), ("device", device)):
        if argument is not None:
            raise InvalidArgumentError(f"{name} cannot change a session that exists already")
    return model


def _differentiate(
    session: InferenceSession,
    feeds: Feeds,
    of: Names,
    wrt: Names,
    cotangent: Arrays,
    stop: Names,
    gives_values: bool,
) -> tuple[dict[str, Array], dict[str, Array]]:
    is_listed = not isinstance(of, str)
    of, wrt = as_names(of), as_names(wrt)
    if is_listed and isinstance(cotangent, list | tuple) and len(cotangent) == len(of):
        cotangents = tuple(cotangent)
    else:
        cotangents = _batches.in_order(cotangent, of, "a cotangent")
    values, gradients = _native.session_gradients(
        session._session,
        session._inputs.complete(feeds),
        session._inputs.types,
        of,
        _mark_sequences(session, of, cotangents),
        wrt,
        as_names(stop),
        gives_values,
    )
    return dict(zip(of, values, strict=gives_values)), dict(zip(wrt, gradients, strict=True))


def grad(
    model: ModelSource | InferenceSession,
    feeds: Feeds,
    of: Names,
    wrt: Names,
    cotangent: Arrays = None,
    *,
    stop: Names = (),
    sess_options: SessionOptions | None = None,
    device: DeviceChoice = None,
) -> dict[str, Array]:
    """The gradient of `sum(of * cotangent)` by each of `wrt`.

    Names may be those of inputs, initializers or any results. BatchNorm and Dropout run as the
    model has them.

    Args:
        model: A session keeps what it prepared, so pass one to call this many times.
        feeds: The inputs.
        of: One or more values, which are summed.
        wrt: One or more values. A gradient is float32, or float64 for a float64 value.
        cotangent: An array for each of `of`, in order or by name; ones by default.
        stop: No gradient goes on from these values to what they are computed from.
        sess_options: For the session that is made, unless `model` is one.
        device: Likewise: an `orlop.Device`, or a name such as "cuda".
    """
    session = _session_for(model, sess_options, device)
    return _differentiate(session, feeds, of, wrt, cotangent, stop, gives_values=False)[1]


def value_and_grad(
    model: ModelSource | InferenceSession,
    feeds: Feeds,
    of: Names,
    wrt: Names,
    cotangent: Arrays = None,
    *,
    stop: Names = (),
    sess_options: SessionOptions | None = None,
    device: DeviceChoice = None,
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The values of `of` by name, and what `grad` gives, from one run."""
    session = _session_for(model, sess_options, device)
    return _differentiate(session, feeds, of, wrt, cotangent, stop, gives_values=True)
