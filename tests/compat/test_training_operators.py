"""Training operators, alone and in generated graphs, against ONNX Runtime 1.19.2."""

import pickle

import onnx
import pytest
from onnx import numpy_helper

import orlop
from compat_support import HERE, TRAINER_PYTHON, require, run
from differentiated_models import MODELS, OWN_LOSSES, after
from harness import array, assert_close
from harness.cases import copy_model
from ort_training_rows import ROWS
from training_peer import pack, unpack


def on_peer(jobs, folder):
    (folder / "jobs").write_bytes(pickle.dumps(jobs))
    run(require(TRAINER_PYTHON), HERE / "training_peer.py", "jobs", "results", cwd=folder)
    return pickle.loads((folder / "results").read_bytes())


def job_of(model, feeds, **more):
    model = copy_model(model)
    model.ir_version = 8
    if model.graph.node[0].op_type == "ReduceAllL2":  # the peer cannot infer its type
        model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    packed = {name: pack(x) for name, x in feeds.items()}
    return {"model": model.SerializeToString(), "feeds": packed, **more}


def peer_has_kernel(case):
    op_type = case.model.graph.node[0].op_type
    wide = any(getattr(x, "dtype", None) == "float64" for x in case.feeds.values())
    return op_type != "DivGrad" and not (op_type == "ReluGrad" and wide)


ALONE = [row.case for row in ROWS if peer_has_kernel(row.case)]


@pytest.fixture(scope="module")
def results_alone(tmp_path_factory):
    jobs = [job_of(case.model, case.feeds) for case in ALONE]
    return on_peer(jobs, tmp_path_factory.mktemp("alone"))


@pytest.mark.parametrize(
    "index", range(len(ALONE)), ids=[case.model.graph.node[0].op_type for case in ALONE]
)
def test_operator(index, results_alone):
    case, result = ALONE[index], results_alone[index]
    assert "error" not in result, result["error"]
    session = orlop.InferenceSession(case.model)
    assert_close(session.run(None, case.feeds), unpack(result["values"]))


def with_named_dimensions(case):
    model = copy_model(case.model)
    dims = model.graph.input[0].type.tensor_type.shape.dim
    for dim, name in zip(dims[:-1], ("batch", "sequence"), strict=False):
        dim.dim_param = name
    for output in model.graph.output:
        for axis, dim in enumerate(output.type.tensor_type.shape.dim):
            dim.dim_param = f"y{axis}"
    return model


def generation_job(case, loss, dynamic):
    stored = {x.name: numpy_helper.to_array(x) for x in case.model.graph.initializer}
    weights = {name: x for name, x in stored.items() if name.startswith("w")}
    (y,) = orlop.InferenceSession(case.model).run(None, case.feeds)
    case.model.graph.output[0].type.CopyFrom(onnx.helper.make_tensor_type_proto(1, y.shape))
    feeds = case.feeds | weights
    if loss == "CrossEntropyLoss":
        feeds["labels"] = array(f"i64{list(y.shape[:1] + y.shape[2:])}:0..{y.shape[1]}")
    elif loss != "own":
        feeds["target"] = array(f"f32{list(y.shape)}:0..1")
    model = with_named_dimensions(case) if dynamic else case.model
    return job_of(model, feeds, weights=list(weights), loss=loss)


CLASSIFIER = after("MatMul", "f32[4,5]", x="f32[3,4]")
GENERATED = [
    pytest.param(case, loss, dynamic, id=f"{case}-{loss}-{'dynamic' if dynamic else 'fixed'}")
    for case, loss in [
        *((case, "MSELoss") for case in MODELS),
        *((case, "own") for case in OWN_LOSSES),
        *((CLASSIFIER, loss) for loss in ("CrossEntropyLoss", "BCEWithLogitsLoss", "L1Loss")),
    ]
    for dynamic in (False, True)
]


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    jobs = [generation_job(*each.values) for each in GENERATED]
    return list(zip(jobs, on_peer(jobs, tmp_path_factory.mktemp("generated")), strict=True))


@pytest.mark.parametrize("index", range(len(GENERATED)), ids=[each.id for each in GENERATED])
def test_generated_graph(index, generated):
    job, result = generated[index]
    assert "error" not in result, result["error"]
    session = orlop.InferenceSession(result["model"])
    names = [session.get_outputs()[0].name, *(f"{weight}_grad" for weight in job["weights"])]
    values = session.run(names, {name: unpack(x) for name, x in job["feeds"].items()})
    for name, actual, expected in zip(names, values, unpack(result["values"]), strict=True):
        assert_close(actual, expected, name=name)
