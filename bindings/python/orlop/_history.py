"""What the training loop reports, and the record of it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass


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


_COLUMNS = {"epoch": "d", "step": "d", "loss": ".4g", "validation_loss": ".4g", "lr": ".3g"}


def mean_loss(parts: Iterable[Progress]) -> float:
    """NaN for no samples."""
    total, samples = 0.0, 0
    for part in parts:
        total += part.loss * part.samples
        samples += part.samples
    return total / samples if samples else math.nan


class History(list[Progress]):
    """The progress after each evaluation and each epoch of one `fit`. It prints as a table.

    Attributes:
        batches: The progress after each training batch, or each display period.
    """

    def __init__(self, entries: Iterable[Progress] = ()) -> None:
        super().__init__(entries)
        self.batches: list[Progress] = []

    @property
    def loss(self) -> list[float]:
        """The mean training loss of each whole epoch."""
        return [each.loss for each in self if not each.is_evaluation]

    @property
    def validation_loss(self) -> list[float]:
        """The loss of each evaluation."""
        return [each.loss for each in self if each.is_evaluation]

    def _unfinished_epoch(self) -> Progress | None:
        """The batches after the last whole epoch, as one."""
        finished = max((each.epoch for each in self if not each.is_evaluation), default=0)
        rest = [each for each in self.batches if each.epoch >= finished]
        if not rest:
            return None
        last, samples = rest[-1], sum(each.samples for each in rest)
        return Progress(
            last.step, last.epoch, last.offset, samples, mean_loss(rest), last.lr, False
        )

    def to_dict(self) -> dict[str, list[float]]:
        """The table's columns, for `pandas.DataFrame` or a plot. NaN stands for no value.

        Epochs count from 1, and one that the loop left unfinished has a row too.
        """
        rows: dict[tuple[int, int], dict[str, float]] = {}
        for each in [*self, *filter(None, [self._unfinished_epoch()])]:
            epoch = each.epoch + (each.offset > 0)
            row = rows.setdefault((epoch, each.step), {"epoch": epoch, "step": each.step})
            row["validation_loss" if each.is_evaluation else "loss"] = each.loss
            row["lr"] = each.lr
        return {name: [rows[key].get(name, math.nan) for key in sorted(rows)] for name in _COLUMNS}

    def __repr__(self) -> str:
        columns = []
        for name, values in self.to_dict().items():
            cells = ["" if math.isnan(each) else format(each, _COLUMNS[name]) for each in values]
            if any(cells):
                width = max(map(len, [name, *cells]))
                columns.append([cell.rjust(width) for cell in [name, *cells]])
        return "\n".join("  ".join(row) for row in zip(*columns, strict=True)) or "History([])"
