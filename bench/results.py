"""The figures of one run, the ratios between them, and their JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


def ratio(figures: dict[str, float], above: str, below: str) -> float | None:
    return figures[above] / figures[below] if above in figures and below in figures else None


@dataclass
class Measurement:
    """One job's figures. Each dictionary is keyed by engine, and a missing ratio is None."""

    section: str
    name: str
    input: str
    flops: float | None = None
    versions: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # medians
    best_seconds: dict[str, float] = field(default_factory=dict)
    load_seconds: dict[str, float] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def speed_up(self) -> float | None:
        """The fastest peer's time over Orlop's."""
        peers = [key for key in self.seconds if key != "orlop"]
        if not peers:
            return None
        return ratio(self.seconds, min(peers, key=self.seconds.__getitem__), "orlop")

    def load_speed_up(self) -> float | None:
        return ratio(self.load_seconds, "ort", "orlop")

    def memory_share(self) -> float | None:
        """Orlop's growth over PyTorch's in training, and over ONNX Runtime's in inference."""
        return ratio(self.megabytes, "orlop", "torch" if self.section == "training" else "ort")


@dataclass
class Results:
    processor: str
    instruction_set: str
    threads: int
    peaks: list[float]  # each reading of the FMA peak, in GFLOP/s
    measurements: list[Measurement] = field(default_factory=list)
    adapters: dict[str, str] = field(default_factory=dict)
    library_megabytes: float | None = None

    def section(self, name: str) -> list[Measurement]:
        return [m for m in self.measurements if m.section == name]

    def share_of_peak(self, flops: float, seconds: float) -> float:
        return flops / seconds / (1e9 * max(self.peaks))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Results":
        fields = json.loads(path.read_text())
        return cls(**fields | {"measurements": [Measurement(**m) for m in fields["measurements"]]})
