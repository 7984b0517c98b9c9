"""Finds each workload's model and shape. Once a model is cached, that imports no exporter."""

from pathlib import Path

from jobs import FOREST_FEATURES, Job
from workloads import ALL_WORKLOADS, Exporter, Purpose, cached_export, exported, recipe_of

GEMM_SHAPE = (1024, 1024)
FOREST_SHAPE = (1000, FOREST_FEATURES)
PROMPT_SHAPE = (1, 16)
SHORTEST_SENTENCE = (1, 8)


def special_model(name: str) -> Path:
    """The file that the function `name` of special_models.py writes."""

    def export(path: Path) -> None:
        import special_models

        getattr(special_models, name)(path)

    root = Path(__file__).parents[1]
    sources = [root / "bench/special_models.py", root / "tests/models/hub_exports.py"]
    packages = ("torch", "transformers", "onnxruntime", "scikit-learn", "skl2onnx")
    return cached_export(name, recipe_of(sources, packages), export)


def write_gemm(name: str, folder: Path) -> Path:
    """Both operands are fed, so the time includes packing them."""
    import onnx
    from onnx import helper

    a, b, y = (helper.make_tensor_value_info(v, onnx.TensorProto.FLOAT, GEMM_SHAPE) for v in "aby")
    transpose_a, transpose_b = (int(letter == "t") for letter in name[-2:])
    node = helper.make_node("Gemm", ["a", "b"], ["y"], transA=transpose_a, transB=transpose_b)
    graph = helper.make_graph([node], name, [a, b], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path = folder / f"{name}.onnx"
    onnx.save(model, path)
    return path


def make_job(section: str, name: str, exporter: Exporter, threads: int, folder: Path) -> Job:
    def job(kind: str, path: Path, shape: tuple[int, ...], unquantized: str | None = None) -> Job:
        return Job(section, name, kind, str(path), shape, threads, str(folder), unquantized)

    if section == "gemm":
        return job("gemm", write_gemm(name, folder), GEMM_SHAPE)
    match name:
        case "distilgpt2":
            return job("decoding", special_model("distilgpt2"), PROMPT_SHAPE)
        case "distilgpt2-4bit":
            return job("decoding", special_model("distilgpt2_4bit"), PROMPT_SHAPE)
        case "minilm-lengths":
            return job("lengths", exported("minilm", "inference", exporter), SHORTEST_SENTENCE)
        case "minilm-int8":
            shape = ALL_WORKLOADS["minilm"].inference_shape
            unquantized = str(special_model("minilm_float"))
            return job("inference", special_model("minilm_int8"), shape, unquantized)
        case "forest":
            return job("table", special_model("forest"), FOREST_SHAPE)
    purpose: Purpose = "training" if section.endswith("training") else "inference"
    return job(purpose, exported(name, purpose, exporter), ALL_WORKLOADS[name].shape(purpose))
