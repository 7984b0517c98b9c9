"""The data and the callbacks of the training loop, as the extension takes them."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

import numpy as np

from orlop import _batches, _native
from orlop._arrays import Array
from orlop._batches import Arrays, Feeds
from orlop._errors import InvalidArgumentError


class Answer(enum.Enum):
    STOP = enum.auto()


STOP: Final = Answer.STOP
"""A callback of `Trainer.fit` returns this to end the loop."""


@dataclass(frozen=True)
class Progress:
    """Where the loop is.

    Attributes:
        step: Updates so far.
        epoch: Whole epochs so far.
        offset: Samples so far in this epoch.
        samples: How many this is about: a batch, a display period, an evaluation or an epoch.
        loss: Their mean loss.
        lr: The learning rate of the next update.
        is_evaluation: Whether they are validation data.
    """

    step: int
    epoch: int
    offset: int
    samples: int
    loss: float
    lr: float
    is_evaluation: bool


Batch: TypeAlias = tuple[Feeds, Arrays] | Feeds
Fetch: TypeAlias = Callable[[Array], Batch | None]
Data: TypeAlias = Batch | Fetch | Iterable[Batch]
Callback: TypeAlias = Callable[[Progress], object]
ForwardCallback: TypeAlias = Callable[[Progress, Feeds, Any, Any], object]


def count_or_zero(name: str, value: int | None) -> int:
    """The library takes 0 for a count that is not given."""
    if value is not None and value < 1:
        raise InvalidArgumentError(f"'{name}' is {value}, but must be at least 1")
    return value or 0


def _split(batch: Any) -> tuple[Feeds, Any]:
    if isinstance(batch, Mapping):
        return batch, None
    if isinstance(batch, list | tuple) and len(batch) == 2 and isinstance(batch[0], Mapping):
        return batch[0], batch[1]
    raise TypeError("a batch is a dict of feeds, or a pair of that and the labels")


def _as_column(given: Any) -> Any:
    """A list stays one, so that its numbers take the input's type."""
    return given if isinstance(given, list | tuple) else np.asarray(given)


def _take(column: Any, samples: Array) -> Any:
    return column[samples] if isinstance(column, np.ndarray) else [column[i] for i in samples]


def _length(column: Any) -> int:
    """0 for a lone number."""
    return len(column) if isinstance(column, list | tuple) or np.ndim(column) else 0


def _from_arrays(feeds: Feeds, labels: _native.Tensors) -> tuple[Fetch, int]:
    inputs = {name: _as_column(each) for name, each in feeds.items()}
    targets = [None if each is None else _as_column(each) for each in labels]
    lengths = [_length(each) for each in (*inputs.values(), *targets) if each is not None]
    if len(set(lengths)) != 1 or not lengths[0]:
        raise InvalidArgumentError(
            f"the feeds and labels need one sample axis that is not empty, but have {lengths}"
        )

    def fetch(samples: Array) -> Batch:
        taken = tuple(None if each is None else _take(each, samples) for each in targets)
        batch = {name: _take(each, samples) for name, each in inputs.items()}
        return batch, taken[0] if len(taken) == 1 else taken

    return fetch, lengths[0]


class _Stream:
    """Goes through an iterable once for each epoch or evaluation."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches = batches
        self._rest: Iterator[Batch] | None = None

    def _resume(self, offset: int, batch_size: int) -> Iterator[Batch]:
        """Skips what an earlier loop took of this epoch. An iterator keeps its own place."""
        rest = iter(self._batches)
        while offset > 0 and rest is not self._batches and (batch := next(rest, None)) is not None:
            first_feed = next(iter(_split(batch)[0].values()), None)
            offset -= _length(first_feed) or batch_size  # as the library counts a stream
        return rest

    def __call__(self, samples: Array) -> Batch | None:
        offset = int(samples[0])
        if self._rest is None or offset == 0:
            self._rest = self._resume(offset, len(samples))
        batch = next(self._rest, None)
        if batch is None and offset == 0:
            raise InvalidArgumentError(
                "the stream gave no batch; a generator or other iterator can be read only once"
            )
        return batch


class Loop:
    """What the callbacks of one call of `fit` share."""

    def __init__(
        self, label_names: Sequence[str], convert: Callable[[Feeds, Arrays], _native.Batch]
    ) -> None:
        self.history: list[Progress] = []
        self._label_names = label_names
        self._convert = convert
        self._latest: tuple[Feeds, Any] = ({}, None)

    def source(self, data: Any, samples: int) -> tuple[_native.BatchSource, int]:
        """Also gives the number of samples, which is 0 for a stream."""
        is_pair = isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], Mapping)
        if callable(data):
            fetch = data
        elif samples:
            raise InvalidArgumentError("a number of samples goes only with a callable")
        elif is_pair or isinstance(data, Mapping):
            feeds, labels = _split(data)
            ordered = _batches.in_order(labels, self._label_names, "labels")
            fetch, samples = _from_arrays(feeds, ordered)
        else:
            fetch = _Stream(data)

        def next_batch(numbers: bytearray) -> _native.Batch | None:
            batch = fetch(np.frombuffer(numbers, np.int64))
            if batch is None:
                return None
            self._latest = _split(batch)
            return self._convert(*self._latest)

        return next_batch, samples

    def after_forward(self, callback: ForwardCallback) -> _native.ForwardCallback:
        def report(fields: _native.Progress, predictions: list[Array]) -> bool:
            results = _batches.one_or_all(predictions)
            return callback(Progress(*fields), *self._latest, results) is STOP

        return report

    def display(self, callback: Callback) -> _native.ProgressCallback:
        return lambda fields: callback(Progress(*fields)) is STOP

    def recorded(self, callback: Callback | None) -> _native.ProgressCallback:
        def report(fields: _native.Progress) -> bool:
            self.history.append(Progress(*fields))
            return callback is not None and callback(self.history[-1]) is STOP

        return report
