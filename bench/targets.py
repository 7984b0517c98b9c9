"""The project's targets for speed and size, and how a run's figures compare with them."""

import operator
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from jobs import SECTIONS
from results import Measurement, Results

RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
MEAN, LOWEST = "geometric mean", "lowest"
# The bounds on each section's geometric mean of speed-ups, and on its lowest.
SPEED_UPS = {
    "training": ("training step", 1.6, 1.15),
    "inference": ("inference", 1.25, 1.0),
    "other-training": ("other networks' training step", 1.3, 1.3),
    "other-inference": ("other networks' inference", 1.1, 1.1),
}
SPECIAL_SPEED_UPS = {
    "distilgpt2": ("distilgpt2 decoding with its cache", 1.1),
    "minilm-lengths": ("MiniLM with a new length at each run", 1.0),
    "minilm-int8": ("MiniLM in int8", 1.0),
    "distilgpt2-4bit": ("distilgpt2 decoding in 4 bits", 1.0),
    "lstm": ("LSTM", 1.0),
    "forest": ("forest of 500 trees", 1.0),
}

Figure = Callable[[Measurement], float | None]


@dataclass(frozen=True)
class Outcome:
    measure: str
    bound: float
    value: float | None  # None if an engine failed or was left out
    relation: str = "at least"
    pattern: str = "{:.2f}x"

    @property
    def is_met(self) -> bool:
        return self.value is not None and RELATIONS[self.relation](self.value, self.bound)


def combine(how: str, group: list[Measurement], figure: Figure) -> float | None:
    """None if any figure is missing, since the rest would flatter."""
    values = [value for m in group if (value := figure(m)) is not None]
    if len(values) < len(group):
        return None
    return statistics.geometric_mean(values) if how == MEAN else min(values)


def whole_section(results: Results, section: str) -> list[Measurement]:
    """Its measurements, or none if a filter left some out."""
    group = results.section(section)
    return group if len(group) == len(SECTIONS[section]) else []


def speed_outcomes(results: Results) -> Iterator[Outcome]:
    for section, (title, *bounds) in SPEED_UPS.items():
        if group := whole_section(results, section):
            for how, bound in zip((MEAN, LOWEST), bounds, strict=True):
                yield Outcome(f"{title}, {how}", bound, combine(how, group, Measurement.speed_up))
    for m in results.section("special"):
        yield Outcome(*SPECIAL_SPEED_UPS[m.name], m.speed_up())


def footprint_outcomes(results: Results) -> Iterator[Outcome]:
    for section, peer in ("inference", "ONNX Runtime"), ("training", "PyTorch"):
        # The MLP's figures are those of starting an engine, and would flatter Orlop.
        group = [m for m in whole_section(results, section) if m.name != "mlp"]
        if not any(m.megabytes for m in group):
            continue
        if section == "inference":
            lowest = combine(LOWEST, group, Measurement.load_speed_up)
            yield Outcome(f"load and first result against {peer}, {LOWEST}", 2.0, lowest)
        mean = combine(MEAN, group, Measurement.memory_share)
        yield Outcome(f"memory growth in {section} over {peer}'s, {MEAN}", 0.7, mean, "at most")


def outcomes(results: Results) -> Iterator[Outcome]:
    """One for each target whose workloads were all in the run."""

    def share_of_peak(m: Measurement) -> float | None:
        if m.flops is None or "orlop" not in m.seconds:
            return None
        return results.share_of_peak(m.flops, m.seconds["orlop"])

    yield from speed_outcomes(results)
    yield from footprint_outcomes(results)
    if group := whole_section(results, "gemm"):
        lowest = combine(LOWEST, group, share_of_peak)
        yield Outcome(f"SGEMM's share of the peak, {LOWEST}", 0.9, lowest, pattern="{:.1%}")
    if results.library_megabytes is not None:
        yield Outcome("stripped shared library", 5, results.library_megabytes, "under", "{:.2f} MB")
