"""The forms that the training loop's data may have."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from orlop import _batches
from orlop._arrays import Array
from orlop._batches import Arrays, Feeds
from orlop._errors import InvalidArgumentError
from orlop._history import Progress
from orlop._ortvalue import OrtValue

Inputs: TypeAlias = Feeds | ArrayLike
Batch: TypeAlias = Inputs | Sequence[Feeds | Arrays]
Fetch: TypeAlias = Callable[[Array], Batch | None]
Data: TypeAlias = Batch | Fetch | Iterable[Batch] | Callable[[], Iterable[Batch]]
Split: TypeAlias = tuple[Feeds, Any]


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") or isinstance(value, OrtValue)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0


def _as_column(given: Any) -> Any:
    """A list stays one, so that its numbers take the input's type."""
    return given if isinstance(given, list | tuple) else np.asarray(given)


def _take(column: Any, samples: Array) -> Any:
    return column[samples] if isinstance(column, np.ndarray) else [column[i] for i in samples]


def _length(column: Any) -> int:
    """0 for a lone number."""
    return len(column) if isinstance(column, list | tuple) or np.ndim(column) else 0


class Layout:
    """The names of a model's inputs and labels, by which arrays without names get theirs."""

    def __init__(self, inputs: Sequence[str], labels: Sequence[str]) -> None:
        self.inputs, self.labels = list(inputs), list(labels)

    def named(self, feeds: Any) -> Any:
        """An array stands for the only input."""
        return {self.inputs[0]: feeds} if len(self.inputs) == 1 and _is_array(feeds) else feeds

    def split(self, batch: Any) -> Split:
        """The feeds and the labels."""
        if isinstance(batch, Mapping):
            if "labels" in batch and "labels" not in self.inputs and len(self.labels) == 1:
                return {name: batch[name] for name in batch if name != "labels"}, batch["labels"]
            return batch, None
        parts = [batch] if _is_array(batch) else batch
        if _is_list(parts):
            if len(parts) == 2 and isinstance(parts[0], Mapping):
                return parts[0], parts[1]
            count = len(self.inputs)
            if len(parts) == count + len(self.labels) or (count, len(parts)) == (1, 2):
                labels = tuple(parts[count:])
                feeds = dict(zip(self.inputs, parts, strict=False))
                return feeds, labels[0] if len(labels) == 1 else labels or None
        given = f"{len(parts)} of them" if _is_list(parts) else type(batch).__name__
        raise TypeError(
            "a batch is a dict of feeds, a pair of that and the labels, or arrays for the inputs "
            f"{self.inputs} and then the labels {self.labels}, not {given}"
        )

    def is_whole(self, data: Any) -> bool:
        """Whether `data` is one batch of all samples, and not a stream of batches."""
        if isinstance(data, Mapping) or _is_array(data):
            return True
        if not _is_list(data):
            return False
        if isinstance(data[0], Mapping):
            return isinstance(data, tuple) and len(data) == 2
        # A list of arrays is a stream only where one array is a whole batch.
        return _is_array(data[0]) and len(self.inputs) + len(self.labels) > 1

    def with_labels(self, data: Any, labels: Arrays) -> Split:
        """The data of `fit(data, labels)` as one batch."""
        if isinstance(data, Mapping):
            return data, labels
        first = data[0] if _is_list(data) else None
        head = first[0] if isinstance(first, tuple) and first else first
        is_batches = isinstance(head, Mapping) or (head is not first and _is_array(head))
        if is_batches or not (_is_array(data) or _is_list(data)):
            raise InvalidArgumentError("labels go with arrays of samples; batches bring their own")
        columns = [data] if len(self.inputs) == 1 or _is_array(data) else data
        if len(columns) != len(self.inputs):
            raise InvalidArgumentError(f"expected a dict with the inputs {self.inputs}")
        return dict(zip(self.inputs, columns, strict=True)), labels


class Source:
    """Batches from a callable.

    Attributes:
        samples: How many there are, or 0 for a stream.
    """

    def __init__(self, fetch: Fetch, samples: int, layout: Layout) -> None:
        self.samples = samples
        self._fetch = fetch
        self._layout = layout
        self._samples_seen = 0  # in a stream's whole epoch

    def next(self, samples: Array) -> Split | None:
        batch = self._fetch(samples)
        if batch is None:
            self._samples_seen = int(samples[0])
            return None
        return self._layout.split(batch)

    def share_of_epoch(self, progress: Progress) -> float | None:
        total = self.samples or self._samples_seen
        return min(progress.offset / total, 1) if total else None


class _Stream(Source):
    """Goes through an iterable once for each epoch or evaluation."""

    def __init__(self, batches: Any, layout: Layout) -> None:
        super().__init__(self._advance, 0, layout)
        self._batches = batches
        self._rest: Iterator[Batch] | None = None
        self._taken = 0
        try:
            self._count = len(batches)
        except (TypeError, NotImplementedError):  # a loader may have __len__, and still not know
            self._count = 0

    def _resume(self, offset: int, batch_size: int) -> Iterator[Batch]:
        """Skips what an earlier loop took of this epoch. An iterator keeps its own place."""
        rest: Iterator[Batch] = iter(self._batches)
        self._taken = 0
        while offset > 0 and rest is not self._batches and (batch := next(rest, None)) is not None:
            first_feed = next(iter(self._layout.split(batch)[0].values()), None)
            offset -= _length(first_feed) or batch_size  # as the library counts a stream
            self._taken += 1
        return rest

    def _advance(self, samples: Array) -> Batch | None:
        offset = int(samples[0])
        if self._rest is None or offset == 0:
            self._rest = self._resume(offset, len(samples))
        batch = next(self._rest, None)
        if batch is None and offset == 0:
            raise InvalidArgumentError(
                "the stream gave no batch; a generator or other iterator can be read only once"
            )
        self._taken += 1
        return batch

    def share_of_epoch(self, progress: Progress) -> float | None:
        if self._count:
            return min(self._taken / self._count, 1)
        return super().share_of_epoch(progress)


def _from_arrays(feeds: Feeds, labels: Arrays, layout: Layout) -> Source:
    inputs = {name: _as_column(each) for name, each in feeds.items()}
    ordered = _batches.in_order(labels, layout.labels, "labels")
    targets = [None if each is None else _as_column(each) for each in ordered]
    lengths = [_length(each) for each in (*inputs.values(), *targets) if each is not None]
    if len(set(lengths)) != 1 or not lengths[0]:
        raise InvalidArgumentError(
            f"the feeds and labels need one sample axis that is not empty, but have {lengths}"
        )

    def fetch(samples: Array) -> Batch:
        taken = tuple(None if each is None else _take(each, samples) for each in targets)
        batch = {name: _take(each, samples) for name, each in inputs.items()}
        return batch, taken[0] if len(taken) == 1 else taken

    return Source(fetch, lengths[0], layout)


class _Renewed:
    """Calls a function, such as a generator's, for each pass."""

    def __init__(self, make: Callable[[], Iterable[Batch]]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._make())


def _has_parameters(function: Callable[..., object]) -> bool:
    try:
        return bool(inspect.signature(function).parameters)
    except ValueError:  # some that are written in C do not tell
        return True


def source_of(data: Any, samples: int, layout: Layout) -> Source:
    if callable(data) and not _has_parameters(data):
        data = _Renewed(data)
    if callable(data):
        return Source(data, samples, layout)
    if samples:
        raise InvalidArgumentError("a number of samples goes only with a callable that takes them")
    if layout.is_whole(data):
        return _from_arrays(*layout.split(data), layout)
    return _Stream(data, layout)
