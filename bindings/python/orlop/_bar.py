"""Showing the training loop's progress: a bar that is drawn again in place, or plain lines."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from typing import Final, Literal, TextIO, TypeAlias

from orlop._errors import InvalidArgumentError
from orlop._history import Progress, mean_loss

Style: TypeAlias = bool | Literal["bar", "lines"] | None

_SECONDS_BETWEEN_BARS: Final = 0.1
_SECONDS_BETWEEN_LINES: Final = 10.0
_NOTEBOOK_WIDTH: Final = 110


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else _clock(seconds)


def _speed(samples: int, seconds: float) -> str:
    rate = samples / max(seconds, 1e-9)
    return f"{rate / 1000:,.0f}k/s" if rate >= 10_000 else f"{rate:.{0 if rate >= 100 else 2}f}/s"


class Display:
    """Leaves a line for each epoch and evaluation, and between them shows where the loop is.

    Args:
        redraws: Whether that is a bar, or a further line now and then.
        limits: The loop's epochs and steps.
        share_of_epoch: How much of the current epoch is done, if that is known.
    """

    def __init__(
        self,
        stream: TextIO,
        redraws: bool,
        limits: tuple[int | None, int | None],
        share_of_epoch: Callable[[Progress], float | None],
    ) -> None:
        self._stream = stream
        self._redraws = redraws
        self._epochs, self._steps = limits
        self._share_of_epoch = share_of_epoch
        self._drawn = 0  # the length of the bar that is on the screen
        self._shown_at = self._line_at = self._evaluated_at = time.monotonic()
        self._first: tuple[float, float] | None = None  # a time, and the share of the run by then
        self._unshown: list[Progress] = []
        self._since_line: list[Progress] = []
        self._samples = 0  # of those batches
        self._evaluation: Progress | None = None  # it waits to share a line with its epoch

    def batch(self, progress: Progress) -> None:
        if self._evaluation is not None:
            self._leave_line(self._evaluation, mean_loss(self._since_line))
        self._unshown.append(progress)
        self._since_line.append(progress)
        self._samples += progress.samples
        now = time.monotonic()
        if self._first is None and (share := self._share_of_run(progress)) is not None:
            self._first = now, share  # the first step also prepares the model, so it is left out
        if not self._redraws:
            if now - self._shown_at >= _SECONDS_BETWEEN_LINES:
                self._write("  ".join(self._status(progress, now)) + "\n")
        elif now - self._shown_at >= _SECONDS_BETWEEN_BARS or not self._drawn:
            self._draw(self._with_bar(progress, self._status(progress, now)))

    def validating(self) -> None:
        if self._redraws and self._since_line:
            self._draw(f"{self._title(self._since_line[-1])}  validating")

    def evaluation(self, progress: Progress) -> None:
        self._evaluation, self._evaluated_at = progress, time.monotonic()

    def epoch(self, progress: Progress) -> None:
        self._leave_line(progress, progress.loss)

    def close(self) -> None:
        """Sums up what no line has told yet, as after a limit of steps or Ctrl-C."""
        last = self._since_line[-1] if self._since_line else self._evaluation
        if last is not None:
            self._leave_line(last, mean_loss(self._since_line))
        self.clear()

    def nothing_to_do(self) -> None:
        self._write("nothing to train: 'epochs' and 'steps' count earlier calls of fit too\n")

    def clear(self) -> None:
        """Makes way for what others print."""
        if self._drawn:
            self._write("\r" + " " * self._drawn + "\r")
            self._drawn = 0

    def _title(self, progress: Progress) -> str:
        epoch = progress.epoch + (progress.offset > 0)
        title = f"epoch {epoch}" + (f"/{self._epochs}" if self._epochs else "")
        return title + (f"  step {progress.step}/{self._steps}" if self._steps else "")

    def _share_of_run(self, progress: Progress) -> float | None:
        shares = [progress.step / self._steps] if self._steps else []
        if self._epochs and (share := self._share_of_epoch(progress)) is not None:
            shares.append((progress.epoch + share) / self._epochs)
        return max(shares, default=None)

    def _status(self, progress: Progress, now: float) -> list[str]:
        """About the batches since it was last asked for."""
        parts = [self._title(progress), f"loss {mean_loss(self._unshown):.4g}"]
        parts += [f"lr {progress.lr:.3g}", _speed(self._samples, now - self._line_at)]
        share = self._share_of_run(progress)
        if share is None:
            parts.insert(1, f"step {progress.step}")
        elif self._first is not None and share > self._first[1]:
            pace = (now - self._first[0]) / (share - self._first[1])
            parts.append(f"{_clock(pace * (1 - share))} left")
        self._unshown.clear()
        self._shown_at = now
        return parts

    def _with_bar(self, progress: Progress, parts: list[str]) -> str:
        share = self._share_of_run(progress) if self._steps else self._share_of_epoch(progress)
        if share is not None:
            width = 20 if self._width() >= 100 else 10
            gauge = [f"[{'#' * int(share * width):-<{width}}]"] if self._width() >= 70 else []
            gauge += [] if self._steps else [f"{int(100 * share):3}%"]
            parts[1:1] = [" ".join(gauge)] if gauge else []
        return "  ".join(parts)

    def _leave_line(self, progress: Progress, loss: float) -> None:
        now = time.monotonic() if self._evaluation is None else self._evaluated_at
        parts = [self._title(progress)] + ([] if self._steps else [f"step {progress.step}"])
        if self._since_line or not progress.is_evaluation:
            parts.append(f"loss {loss:.4g}")
        if self._evaluation is not None:
            parts.append(f"validation loss {self._evaluation.loss:.4g}")
        parts += [f"lr {progress.lr:.3g}", _duration(now - self._line_at)]
        self.clear()
        self._write("  ".join(parts) + "\n")
        self._unshown, self._since_line, self._samples, self._evaluation = [], [], 0, None
        self._shown_at = self._line_at = now

    def _width(self) -> int:
        """A line that fills the last column would wrap, and could not be drawn again."""
        try:
            columns = os.get_terminal_size(self._stream.fileno()).columns
        except (OSError, ValueError):
            return _NOTEBOOK_WIDTH
        return _NOTEBOOK_WIDTH if _is_notebook() else (columns or 80) - 1

    def _draw(self, text: str) -> None:
        text = text.ljust(self._drawn)[: self._width()]
        self._drawn = len(text)
        self._write("\r" + text)

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


def choose(style: Style) -> tuple[TextIO, bool] | None:
    """Where to show progress and whether as a bar, or None to show nothing."""
    if style not in (None, False, True, "bar", "lines"):
        raise InvalidArgumentError(
            f"'progress' is {style!r}, but must be None, True, False, 'bar' or 'lines'"
        )
    stream = sys.stdout if _is_notebook() else sys.stderr  # a notebook paints stderr red
    is_watched = _is_notebook() or _is_terminal(stream)
    if stream is None or not (is_watched if style is None else style):
        return None
    return stream, style == "bar" or (is_watched and style != "lines")
