"""Environments, memory and providers."""

import onnx
import pytest
from onnx import helper

MEMORY_NAMES = [
    "Cpu",
    "CpuAligned4K",
    "Cuda",
    "CudaPinned",
    "Hip",
    "HipPinned",
    "DML",
    "OpenVINO_GPU",
    "OpenVINO_RT_NPU",
    "QnnHtpShared",
    "WebGPU_Buffer",
    "WebNN_Tensor",
    "cpu",
    "Nonsense",
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "graph", [x], [y])
    graph.doc_string = "of the graph"
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    model.producer_name, model.model_version = "maker", 7
    model.doc_string = "of the model"
    helper.set_model_props(model, {"task": "none", "domain": "replaced"})
    path = tmp_path_factory.mktemp("environment") / "relu.onnx"
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("scenario", ["counted", "levels", "global_threads", "with_options"])
def test_environments(client, model, scenario):
    client("environment.c").agrees(scenario, model)


@pytest.mark.parametrize(
    "scenario",
    [
        "compared_memory",
        "default_allocator",
        "session_allocator",
        "arenas",
        "registered",
        "shared",
        "pairs",
        "external",
    ],
)
def test_memory(client, model, scenario):
    client("memory.c").agrees(scenario, model)


def test_a_session_refuses_an_allocator_that_it_would_not_use(client, model):
    lines = client("memory.c").on_ours("used_by_sessions", model)
    assert [line.split()[-1] for line in lines] == ["0", "0", "9"]


def test_the_default_allocator_s_blocks_may_be_passed_to_free(client):
    assert client("memory.c").on_ours("freed_by_libc") == ["freed"]


def test_names_of_memory(client):
    client("memory.c").agrees("named_memory", *MEMORY_NAMES)


@pytest.mark.parametrize(
    "scenario",
    ["available", "devices", "by_device", "by_function", "by_policy", "by_delegate", "libraries"],
)
def test_providers(client, model, scenario):
    client("providers.c").agrees(scenario, model)


def test_absent_providers_are_refused_by_name(client):
    client("providers.c").agrees("by_name", "XNNPACK", "CoreML", "QNN", "Nonsense")


def test_the_cpu_can_be_asked_for_by_name(client):
    lines = client("providers.c").on_ours("by_name", "CPU", "CPUExecutionProvider")
    assert [line.split()[-1] for line in lines] == ["0", "0"]


def test_accelerators_fail_on_both(client):
    real = [line.split()[-1] for line in client("providers.c").on_real("absent")]
    ours = [line.split()[-1] for line in client("providers.c").on_ours("absent")]
    assert real and "0" not in real
    assert ours == ["9"] * len(real)
