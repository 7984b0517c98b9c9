"""The Python package itself: arguments, arrays, threads and lifetimes."""

import gc
import os
import re
import signal
import sys
import threading
import tracemalloc
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import orlop
from harness import array, assert_close, const, graph, node, op, options, run_ort
from orlop import _arrays


def layer(width=4):
    """y = relu(x @ w + b), for any batch."""
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "s"), node("Relu", "s", "y")]
    weights = {"w": const(f"f32[{width},{width}]"), "b": const(f"f32[{width}]")}
    model = graph(nodes, {"x": f"f32[2,{width}]"} | weights).model
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    return model


def identity(example):
    return orlop.InferenceSession(op("Identity", example, opset=25, dynamic=True).model)


X = array("f32[2,4]")
LABELS = np.array([1, 3])


@pytest.fixture
def session():
    return orlop.InferenceSession(layer())


# ---- The library ----


def test_version_is_the_headers():
    header = (Path(__file__).parents[2] / "include" / "orlop.h").read_text()
    assert f'#define ORLOP_VERSION "{orlop.__version__}"' in header


def test_isa_follows_the_environment(monkeypatch):
    monkeypatch.setenv("ORLOP_ISA", "baseline")
    assert orlop.isa() == "baseline"
    monkeypatch.setenv("ORLOP_ISA", "abacus")
    with pytest.raises(orlop.OrlopError, match="abacus"):
        orlop.isa()


def test_the_stub_lists_the_extensions_functions():
    stub = Path(orlop.__file__).with_name("_native.pyi").read_text()
    functions = {name for name in dir(orlop._native) if not name.startswith("_")}
    assert set(re.findall(r"^def (\w+)", stub, re.MULTILINE)) == functions


# ---- Making sessions ----


def test_every_kind_of_source(tmp_path):
    model = layer()
    data = model.SerializeToString()
    path = tmp_path / "modèle.onnx"
    path.write_bytes(data)
    (expected,) = run_ort(model, {"x": X})
    for source in (model, data, bytearray(data), memoryview(data), path, str(path)):
        assert_close(orlop.InferenceSession(source).run(None, {"x": X})[0], expected)


@pytest.mark.parametrize(
    ("source", "error", "match"),
    [
        ("no-such-file.onnx", orlop.FileError, "no-such-file.onnx"),
        ("a\0b", ValueError, "null"),
        (b"not a model", orlop.InvalidModelError, "."),
        (b"", orlop.InvalidModelError, "."),
        (op("Frobnicate", "f32[2]").model, orlop.UnsupportedError, "Frobnicate"),
        (None, TypeError, "a path, bytes"),
    ],
    ids=["missing", "zero byte", "damaged", "empty", "unknown operator", "None"],
)
def test_bad_sources(source, error, match):
    with pytest.raises(error, match=match):
        orlop.InferenceSession(source)


def test_descriptions_are_onnx_runtimes():
    model = layer()
    model.producer_name = "a tool"
    helper.set_model_props(model, {"labels": "a,b", "clé": "é"})

    def describe(module):
        session = module.InferenceSession(model.SerializeToString())
        values = [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()]
        meta = session.get_modelmeta()
        return values, meta.producer_name, meta.custom_metadata_map

    assert describe(orlop) == describe(onnxruntime)


def test_options():
    settings = orlop.SessionOptions()
    settings.intra_op_num_threads = 3
    settings.graph_optimization_level = orlop.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert orlop._options.settings(settings)[:3] == (3, ("all",), 0)
    assert orlop.rewrites()
    settings.disabled_rewrites = orlop.rewrites()
    result = orlop.InferenceSession(layer(), settings, ["CPUExecutionProvider"]).run([], {"x": X})
    assert_close(result[0], run_ort(layer(), {"x": X})[0])


def test_bad_options():
    with pytest.raises(orlop.InvalidArgumentError, match="nonsense"):
        orlop.InferenceSession(layer(), orlop.SessionOptions(disabled_rewrites=["nonsense"]))
    with pytest.raises(orlop.InvalidArgumentError, match="thread"):
        orlop.InferenceSession(layer(), orlop.SessionOptions(intra_op_num_threads=-1))
    with pytest.raises(TypeError, match="SessionOptions"):
        orlop.InferenceSession(layer(), ["CPUExecutionProvider"])
    with pytest.raises(AttributeError):
        orlop.SessionOptions().intra_op_threads = 1
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        orlop.InferenceSession(layer(), providers=[("CUDAExecutionProvider", {"device_id": 999})])


# ---- Running ----


def test_any_value_by_name(session):
    y, s = session.run(["y", "s"], types.MappingProxyType({"x": X}))
    assert s.min() < 0
    assert_close(y, np.maximum(s, 0))


@pytest.mark.parametrize(
    ("names", "feeds", "error", "match"),
    [
        (None, {}, orlop.InvalidArgumentError, "'x'"),
        (None, {"x": X, "ghost": X}, orlop.InvalidArgumentError, "ghost"),
        (["ghost"], {"x": X}, orlop.InvalidArgumentError, "ghost"),
        (None, {"x": X.astype(np.float64)}, orlop.InvalidArgumentError, "float64"),
        (None, {"x": X[:, :3]}, orlop.InvalidArgumentError, "'x'"),
        (None, {"x": X[0]}, orlop.InvalidArgumentError, "'x'"),
        (None, {"x": None}, orlop.InvalidArgumentError, "NoneType"),
        (None, {"x": np.array(["a"])}, orlop.InvalidArgumentError, "numbers"),
        (None, {"x": np.zeros(2, "f4,f4")}, orlop.InvalidArgumentError, "numbers"),
        (None, {"x": [[1.0], [1.0, 2.0]]}, ValueError, "inhomogeneous"),
        (None, {"x\0y": X}, ValueError, "zero byte"),
        (None, {0: X}, TypeError, "str"),
        ([0], {"x": X}, TypeError, "str"),
        (None, [X], TypeError, "map input names"),
    ],
)
def test_bad_runs_leave_the_session_usable(session, names, feeds, error, match):
    (before,) = session.run(None, {"x": X})
    with pytest.raises(error, match=match):
        session.run(names, feeds)
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], before)


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    assert not moved.flags.aligned
    return moved


@pytest.mark.parametrize(
    "x",
    [
        pytest.param(X.T, id="transposed"),
        pytest.param(X[::-1, ::2], id="strided"),
        pytest.param(np.broadcast_to(X[0], (3, 4)), id="broadcast"),
        pytest.param(unaligned(X), id="unaligned"),
        pytest.param(X.astype(X.dtype.newbyteorder()), id="swapped"),
        pytest.param(np.frombuffer(X.tobytes(), np.float32), id="read-only"),
        pytest.param(X.view(np.recarray), id="subclass"),
        pytest.param(X[:0], id="empty"),
        pytest.param(X[:0].T, id="empty and transposed"),
        pytest.param(np.array(2.5, np.float32), id="rank 0"),
        pytest.param(np.float64(2.5), id="scalar"),
        pytest.param(np.arange(3, dtype=np.longlong), id="long long"),
    ],
)
def test_array_layouts(x):
    plain = np.array(x, x.dtype.newbyteorder("="), order="C")
    (y,) = identity(plain).run(None, {"x0": x})
    np.testing.assert_array_equal(y, plain, strict=True)
    assert type(y) is np.ndarray and y.flags.c_contiguous and y.flags.writeable
    assert not np.shares_memory(x, y)


def test_python_numbers_take_the_inputs_type():
    (y,) = identity("f32[2]").run(None, {"x0": [1, 0.5]})
    np.testing.assert_array_equal(y, np.float32([1, 0.5]), strict=True)
    assert identity("i32[]").run(None, {"x0": 7})[0] == 7
    for misfit in (1.5, 300):
        with pytest.raises(orlop.InvalidArgumentError, match="uint8"):
            identity("u8[]").run(None, {"x0": misfit})


@pytest.mark.parametrize("code", sorted(set(_arrays.ELEMENT_TYPES) - {onnx.TensorProto.STRING}))
def test_element_types_are_onnxs(code):
    dtype = helper.tensor_dtype_to_np_dtype(code)
    x = np.array([1, 0, 1, 1, -2, 3, 0.5]).astype(np.complex64 if dtype.kind == "c" else float)
    with np.errstate(all="ignore"):
        x = x.astype(dtype)
    assert _arrays.pack(x)[2].tobytes() == numpy_helper.from_array(x).raw_data
    session = identity(x)
    assert session.get_inputs()[0].type == f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"
    (y,) = session.run(None, {"x0": x})
    assert (y.dtype, y.shape) == (x.dtype, x.shape)
    np.testing.assert_array_equal(y.astype(np.complex128), x.astype(np.complex128))


@pytest.mark.parametrize("spec", ["f32[1000000]", "bf16[1000000]"])
def test_python_copies_neither_inputs_nor_outputs(spec):
    x = array(spec)
    session = identity(x)
    tracemalloc.start()
    session.run(None, {"x0": x})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10


# ---- Lifetimes ----


def test_outputs_are_independent_and_outlive_the_session():
    session = orlop.InferenceSession(layer())
    first, weights = session.run(["y", "w"], {"x": X})
    expected = first.copy()
    weights[...] = 0
    session.run(None, {"x": -X})
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], expected)
    del session
    gc.collect()
    np.testing.assert_array_equal(first, expected)


def test_inputs_are_not_kept(session):
    good, bad = X.copy(), X[0].copy()
    references = [weakref.ref(good), weakref.ref(bad)]
    session.run(None, {"x": good})
    with pytest.raises(orlop.InvalidArgumentError):
        session.run(None, {"x": bad})
    del good, bad
    assert [reference() for reference in references] == [None, None]


def test_the_models_bytes_are_let_go():
    data = layer().SerializeToString()
    damaged = data[:-9]
    before = sys.getrefcount(data), sys.getrefcount(damaged)
    orlop.InferenceSession(data).run(None, {"x": X})
    orlop.Trainer(data).export()
    with pytest.raises(orlop.InvalidModelError):
        orlop.InferenceSession(damaged)
    gc.collect()
    assert (sys.getrefcount(data), sys.getrefcount(damaged)) == before


def test_calls_leak_no_python_objects(session):
    trainer = orlop.Trainer(layer())

    def blocks_after(rounds):
        for _ in range(rounds):
            session.run(None, {"x": X})
            session.run(None, {"x": X.tolist()})
            session.get_inputs()
            trainer.step({"x": X}, LABELS)
            trainer.evaluate({"x": X}, LABELS)
            trainer.gradients()
            with pytest.raises(orlop.OrlopError):
                session.run(["ghost"], {"x": X})
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(100)
    assert blocks_after(1000) - before < 300


# ---- Threads and processes ----


def test_threads_share_a_session():
    session = orlop.InferenceSession(layer(128), options(threads=2))
    batches = [array(f"f32[{1 + 5 * i},128]") for i in range(24)]

    def run(x):
        return session.run(None, {"x": x})[0].tobytes()

    expected = [run(x) for x in batches]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, batches * 8)) == expected * 8


def test_a_run_releases_the_gil():
    session = orlop.InferenceSession(layer(256), options())
    feeds = {"x": array("f32[256,256]")}
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now only a call that releases the GIL lets the other thread in
    try:
        other.start()
        go.set()
        assert any(session.run(None, feeds) and ran.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_session_survives_fork():
    session = orlop.InferenceSession(layer(256), options(threads=3))
    feeds = {"x": array("f32[256,256]")}
    (expected,) = session.run(None, feeds)
    child = os.fork()
    if child == 0:
        code = 1
        try:
            signal.alarm(60)
            same = np.array_equal(session.run(None, feeds)[0], expected)
            del session
            code = 0 if same else 2
        finally:
            os._exit(code)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    np.testing.assert_array_equal(session.run(None, feeds)[0], expected)


def test_threads_take_turns_at_a_trainer():
    feeds, labels = {"x": array("f32[64,64]")}, array("i64[64]:0..64")
    alone, shared = (orlop.Trainer(layer(64), threads=2) for _ in range(2))
    expected = [alone.step(feeds, labels) for _ in range(200)]
    with ThreadPoolExecutor(4) as pool:
        losses = list(pool.map(lambda _: shared.step(feeds, labels), range(200)))
    assert sorted(losses) == sorted(expected)
    assert shared.export() == alone.export()


# ---- Training ----


def test_sgd_gets_its_hyperparameters():
    trainer = orlop.Trainer(layer(), "mse", "sgd", 0.1, "w", momentum=0.5, weight_decay=0.25)
    w, velocity = trainer.parameter("w"), 0
    for _ in range(3):
        assert isinstance(trainer.step({"x": X}, X), float)
        velocity = 0.5 * velocity + trainer.gradients()["w"] + 0.25 * w
        w = w - 0.1 * velocity
    assert list(trainer.parameters()) == ["w"]
    assert_close(trainer.parameters()["w"], w)


def test_adamw_gets_its_hyperparameters():
    trainer = orlop.Trainer(layer(), lr=0.1, betas=(0.5, 0.75), eps=0.01, weight_decay=0)
    w, mean, square = trainer.parameter("w"), 0, 0
    for step in (1, 2, 3):
        trainer.step({"x": X}, LABELS)
        gradient = trainer.gradients()["w"]
        mean, square = 0.5 * mean + 0.5 * gradient, 0.75 * square + 0.25 * gradient**2
        w = w - 0.1 * mean / (1 - 0.5**step) / (np.sqrt(square / (1 - 0.75**step)) + 0.01)
    assert_close(trainer.parameter("w"), w)


def test_evaluate_and_export(tmp_path):
    trainer = orlop.Trainer(layer(), lr=0.1)
    trainer.step({"x": X.tolist()}, LABELS.tolist())
    loss, predictions = trainer.evaluate({"x": X}, LABELS)
    assert trainer.export(tmp_path / "trained.onnx") is None
    assert (tmp_path / "trained.onnx").read_bytes() == trainer.export()
    assert_close(predictions, run_ort(onnx.load(tmp_path / "trained.onnx"), {"x": X})[0])
    assert trainer.step({"x": X}, LABELS) == pytest.approx(loss, rel=1e-5)
    with pytest.raises(orlop.FileError, match="nowhere"):
        trainer.export(tmp_path / "nowhere" / "trained.onnx")


@pytest.mark.parametrize(
    ("arguments", "match"),
    [
        ({"loss": "hinge"}, "hinge"),
        ({"optimizer": "lion"}, "lion"),
        ({"output": "ghost"}, "ghost"),
        ({"trainable": ["w", "ghost*"]}, "ghost"),
        ({"trainable": []}, "empty"),
        ({"momentum": 0.9}, "momentum"),
        ({"lr": -1}, "lr"),
        ({"threads": -1}, "thread"),
    ],
    ids=str,
)
def test_bad_trainers(arguments, match):
    with pytest.raises(orlop.InvalidArgumentError, match=match):
        orlop.Trainer(layer(), **arguments)


def test_bad_steps_change_nothing():
    trainer = orlop.Trainer(layer(), output="s")
    before = trainer.export()
    for labels in ([1, 4], [1, -1], [1], None):
        with pytest.raises(orlop.InvalidArgumentError):
            trainer.step({"x": X}, labels)
    with pytest.raises(orlop.NotFiniteError):
        trainer.step({"x": X * np.nan}, LABELS)
    assert not trainer.read_flat("gradients").any()
    assert trainer.step_count == 0
    with pytest.raises(orlop.InvalidArgumentError, match="ghost"):
        trainer.parameter("ghost")
    assert trainer.export() == before
