"""What the benchmark runs: its sections, and a job for each workload in one."""

from dataclasses import dataclass

from workloads import TRAINED

FOREST_FEATURES = 28
OTHER_NETWORKS = ("efficientnet", "densenet", "vit")
# A filter or --only picks from these. A Gemm's name says whether A and B are transposed.
SECTIONS = {
    "inference": ("mlp", "resnet50", "mobilenetv2", "minilm"),
    "training": TRAINED,
    "other-inference": OTHER_NETWORKS,
    "other-training": OTHER_NETWORKS,
    "special": ("distilgpt2", "minilm-lengths", "minilm-int8", "distilgpt2-4bit", "lstm", "forest"),
    "gemm": ("gemm-nn", "gemm-nt", "gemm-tn", "gemm-tt"),
    "adapters": ("minilm",),
    "size": ("library",),
}


@dataclass(frozen=True)
class Job:
    """A model to run or train, with the shape of its first inputs."""

    section: str
    name: str
    # "inference", "training", "gemm", "table" (rows of features), "lengths" or "decoding"
    kind: str
    path: str
    shape: tuple[int, ...]
    threads: int
    scratch: str  # a folder that lasts as long as the benchmark
    unquantized: str | None = None  # the float model, if this one quantizes its activations

    @property
    def changes_shape(self) -> bool:
        return self.kind in ("lengths", "decoding")
