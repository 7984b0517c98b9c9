"""The callbacks of the training loop, as the extension takes them."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable
from typing import Any, Final, TypeAlias

import numpy as np

from orlop import _batches, _native
from orlop._arrays import Array
from orlop._bar import Display
from orlop._batches import Arrays, Feeds
from orlop._data import Source, Split
from orlop._errors import InvalidArgumentError
from orlop._history import History, Progress
from orlop._model import FilePath


class Answer(enum.Enum):
    STOP = enum.auto()


STOP: Final = Answer.STOP
"""A callback of `Trainer.fit` returns this to end the loop."""

Callback: TypeAlias = Callable[[Progress], object]
ForwardCallback: TypeAlias = Callable[[Progress, Feeds, Any, Any], object]


def count_or_zero(name: str, value: int | None) -> int:
    """The library takes 0 for a count that is not given."""
    if value is not None and value < 1:
        raise InvalidArgumentError(f"'{name}' is {value}, but must be at least 1")
    return value or 0


class Loop:
    """What the callbacks of one call of `fit` share. Each reports, and then calls the user's."""

    def __init__(
        self,
        convert: Callable[[Feeds, Arrays], _native.Batch],
        screen: Display | None,
        log_dir: FilePath | None,
    ) -> None:
        self.history = History()
        self._convert = convert
        self._screen = screen
        self._log = None if log_dir is None else _native.metrics_open(os.fsencode(log_dir))
        self._latest: Split = ({}, None)

    def close(self) -> None:
        self._log = None  # a traceback may keep this object, but must not keep the files open
        if self._screen:
            self._screen.close()

    def batches(self, source: Source, *, validates: bool = False) -> _native.BatchSource:
        def next_batch(numbers: bytearray) -> _native.Batch | None:
            samples = np.frombuffer(numbers, np.int64)
            if validates and self._screen and samples[0] == 0:
                self._screen.validating()
            batch = source.next(samples)
            if batch is None:
                return None
            self._latest = batch
            return self._convert(*batch)

        return next_batch

    def after_forward(self, callback: ForwardCallback) -> _native.ForwardCallback:
        def report(fields: _native.Progress, predictions: list[Array]) -> bool:
            results = _batches.one_or_all(predictions)
            return callback(Progress(*fields), *self._latest, results) is STOP

        return report

    def display(self, callback: Callback | None) -> _native.ProgressCallback:
        def report(fields: _native.Progress) -> bool:
            progress = Progress(*fields)
            self.history.batches.append(progress)
            self._write("train", progress, loss=progress.loss, lr=progress.lr)
            if self._screen:
                self._screen.batch(progress)
            return callback is not None and callback(progress) is STOP

        return report

    def after_evaluation(self, callback: Callback | None) -> _native.ProgressCallback:
        def report(fields: _native.Progress) -> bool:
            progress = Progress(*fields)
            self.history.append(progress)
            self._write("validation", progress, loss=progress.loss)
            if self._screen:
                self._screen.evaluation(progress)
                self._screen.clear()
            return callback is not None and callback(progress) is STOP

        return report

    def after_epoch(self, callback: Callback | None) -> _native.ProgressCallback:
        def report(fields: _native.Progress) -> bool:
            progress = Progress(*fields)
            self.history.append(progress)
            self._write("epoch", progress, loss=progress.loss)
            if self._screen:
                self._screen.epoch(progress)
            return callback is not None and callback(progress) is STOP

        return report

    def _write(self, series: str, progress: Progress, **values: float) -> None:
        if self._log is not None:
            numbers = np.array([*values.values()], np.float64).tobytes()
            _native.metrics_write(self._log, series, progress.step, tuple(values), numbers)
