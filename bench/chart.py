"""Draws every workload's speed-up as a bar from 1: wins to the right and losses to the left."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import NullLocator

from report import HEADINGS, factor
from results import Results

WIN, LOSS = "#0072b2", "#d55e00"  # apart for colour-blind readers too
TICKS = (0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "orlop"}

Line = tuple[str, str | None]  # a section, and a workload in it or None for its heading


def lines_of(results: Results) -> list[Line]:
    lines: list[Line] = []
    for section in HEADINGS:
        if group := results.section(section):
            lines += [(section, None), *((section, m.name) for m in group)]
    return lines


def draw_bars(axes: Axes, lines: list[Line], results: Results) -> None:
    for m in results.measurements:
        place, value = lines.index((m.section, m.name)), m.speed_up()
        end = value or 1
        axes.barh(place, end - 1, left=1, height=0.7, color=WIN if end >= 1 else LOSS)
        axes.annotate(
            factor(value) if value else "not timed",
            (end, place),
            xytext=(3 if end >= 1 else -3, 0),
            textcoords="offset points",
            ha="left" if end >= 1 else "right",
            va="center",
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_title("1 thread" if results.threads == 1 else f"{results.threads} threads")


def draw_scale(axes: Axes, values: list[float]) -> None:
    """It is logarithmic, so that half the speed looks as large as twice the speed."""
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
    axes.xaxis.set_minor_locator(NullLocator())
    low, high = min(0.7, *values), max(2, *values)
    room_for_labels = (high / low) ** 0.2
    axes.set_xlim(low / room_for_labels, high * room_for_labels)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="#dddddd")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(runs: list[Results], path: Path) -> None:
    """One panel for each run. All must have the same workloads."""
    lines = lines_of(runs[0])
    values = [m.speed_up() or 1 for results in runs for m in results.measurements]
    with matplotlib.rc_context(STYLE):
        layout = ConstrainedLayoutEngine(rect=(0.03, 0, 0.97, 1))  # a reader's font may be wider
        figure = Figure(figsize=(9, 1 + 0.22 * len(lines)), layout=layout)
        panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
        for axes, results in zip(panels, runs, strict=True):
            draw_bars(axes, lines, results)
            draw_scale(axes, values)
        panels[0].set_yticks(range(len(lines)), [name or HEADINGS[key] for key, name in lines])
        panels[0].set_ylim(len(lines) - 0.3, -0.7)
        for label, (_, name) in zip(panels[0].get_yticklabels(), lines, strict=True):
            label.set_fontweight("normal" if name else "bold")
        figure.suptitle("Orlop's speed-up on the fastest peer: blue is faster, orange is slower")
        # With a background of its own, it reads the same on a light page and a dark one.
        figure.savefig(path, facecolor="white", metadata={"Date": None, "Creator": None})
