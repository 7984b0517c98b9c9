"""The linear schedule of the learning rate."""

from __future__ import annotations

from orlop import _native
from orlop.training.api.optimizer import Optimizer


class LinearLRScheduler:
    """Raises the rate from 0 to `initial_lr`, and then lowers it to 0. Making one takes a `step`.

    The counts mean what their names say, although ONNX Runtime 1.19.2's Python class swaps them.

    Args:
        optimizer: Has the rate, and counts the updates.
        warmup_step_count: The update at which the rate is highest.
        total_step_count: The update at which it reaches 0.
        initial_lr: The highest rate.
    """

    def __init__(
        self, optimizer: Optimizer, warmup_step_count: int, total_step_count: int, initial_lr: float
    ) -> None:
        self._module = optimizer._module
        self._schedule = warmup_step_count, total_step_count, initial_lr
        self.step()

    def step(self) -> None:
        """Sets the rate that is due after the optimizer's updates so far."""
        with self._module._state.turn():
            _native.trainer_follow_linear_schedule(self._module._trainer, *self._schedule)
