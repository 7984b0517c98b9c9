"""Training graphs of unusual forms. NumPy says what they must give."""

import ctypes as c
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from compat_support import OURS
from surroundings import ROOT
from training_api import OrtError, Session, State, api_for

DATA = ROOT / "tests" / "data"
FLOAT = TensorProto.FLOAT
RATE = 0.5


def node(op_type, inputs, outputs, **attributes):
    return helper.make_node(op_type, inputs.split(), outputs.split(), **attributes)


def model(nodes, inputs, outputs):
    """`inputs` are arrays by name, of which only the types count."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    results = [onnx.ValueInfoProto(name=name) for name in outputs.split()]
    opsets = [("", 17), ("com.microsoft", 1), ("test.customop", 1)]
    made = helper.make_model(
        helper.make_graph(nodes, "graph", declared, results),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets],
        ir_version=8,
    )
    return made.SerializeToString()


def training_graph(nodes, inputs, gradients, outputs="y"):
    """`gradients` names the value that each weight accumulates."""
    nodes, inputs = list(nodes), inputs | {"lazy_reset_grad": np.array([True])}
    for weight, gradient in gradients.items():
        buffer, done = (f"{weight}_grad.accumulation.{end}" for end in ("buffer", "out"))
        operands = f"{buffer} {gradient} lazy_reset_grad"
        nodes.append(node("InPlaceAccumulatorV2", operands, done, domain="com.microsoft"))
        inputs[buffer] = inputs[weight]
        outputs += f" {done}"
    return model(nodes, inputs, outputs)


def optimizer_graph(op_type, operands):
    inputs = dict.fromkeys(operands.split(), np.float32(0))
    return model([node(op_type, operands, "done", domain="com.microsoft")], inputs, "done")


SGD = optimizer_graph("SGDOptimizerV2", "learning_rate params gradients")
ADAMW = optimizer_graph(
    "AdamWOptimizer", "learning_rate step params gradients first_order_moments second_order_moments"
)


def make_state(trainable, frozen=None):
    """Orlop's own API writes the checkpoint."""
    own = c.CDLL(str(OURS / "libonnxruntime.so"))
    state, tensor, saved, size = c.c_void_p(), c.c_void_p(), c.c_void_p(), c.c_size_t()
    assert not own.orlop_ort_state_create(c.byref(state))
    for name, x in (trainable | (frozen or {})).items():
        dtype, shape = helper.np_dtype_to_tensor_dtype(x.dtype), (c.c_int64 * x.ndim)(*x.shape)
        rank = c.c_size_t(x.ndim)
        assert not own.orlop_tensor_create(dtype, shape, rank, x.tobytes(), c.byref(tensor))
        assert not own.orlop_ort_state_add_parameter(
            state, name.encode(), tensor, name in trainable
        )
        own.orlop_tensor_release(tensor)
    assert not own.orlop_ort_state_save_buffer(state, 0, c.byref(saved), c.byref(size))
    checkpoint = c.string_at(saved, size.value)
    own.orlop_free(saved)
    own.orlop_ort_state_release(state)
    return State(api_for(19), checkpoint)


def open_session(nodes, feeds, trainable, gradients, frozen=None, options=None):
    inputs = feeds | trainable | (frozen or {})
    graphs = training_graph(nodes, inputs, gradients), model(nodes, inputs, "y"), SGD
    session = Session(make_state(trainable, frozen), *graphs, options)
    session.set_rate(RATE)
    return session


def floats(*shape, start=1):
    return np.arange(start, start + np.prod(shape), dtype=np.float32).reshape(shape)


X = floats(2, 3)
TOTAL = node("ReduceSum", "x", "y", keepdims=0)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((2, 3), X),
        ((3,), X.sum(0)),
        ((2, 1), X.sum(1, keepdims=True)),
        ((), X.sum()),
        ((1, 2, 3), X[None]),
        ((6,), X.ravel()),
    ],
)
def test_a_gradient_gets_its_weights_shape(shape, expected):
    """ONNX Runtime's generator leaves that of a weight which Where broadcasts unsummed."""
    session = open_session([TOTAL], {"x": X}, {"w": np.zeros(shape, "f4")}, {"w": "x"})
    session.train(X)
    session.train(X)
    session.update()
    np.testing.assert_equal(session.state.parameter("w"), -2 * RATE * expected)


def test_a_gradient_is_summed_over_a_batch_of_any_size():
    w = np.zeros(3, np.float32)
    graph = onnx.load_from_string(training_graph([TOTAL], {"x": X, "w": w}, {"w": "x"}))
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    session = Session(make_state({"w": w}), graph.SerializeToString(), None, SGD)
    session.set_rate(1.0)
    for size in (1, 4, 0):
        session.train(floats(size, 3))
    session.update()
    np.testing.assert_equal(session.read(True), -floats(3) - floats(4, 3).sum(0))


def test_a_gradient_that_cannot_fit_is_refused():
    session = open_session([TOTAL], {"x": X}, {"w": floats(4)}, {"w": "x"})
    with pytest.raises(OrtError, match="gradient of 'w'"):
        session.train(X)


def test_a_gradient_may_be_any_value():
    constant = node("Constant", "", "c", value=numpy_helper.from_array(X * 3))
    nodes = [node("Neg", "x", "y"), node("Abs", "y", "shared"), constant]
    gradients = {"a": "shared", "b": "shared", "d": "c", "e": "y", "f": "f", "g": "k", "h": "a"}
    weights = dict.fromkeys(gradients, X * 2)
    session = open_session(nodes, {"x": X}, weights, gradients, {"k": X * 5})
    for _ in range(2):
        np.testing.assert_equal(session.train(X), [-X])
    session.update()
    for name, factor in zip(gradients, (1, 1, 3, -1, 2, 5, 2), strict=True):
        np.testing.assert_equal(session.state.parameter(name), (2 - factor) * X, name)


def test_a_weight_that_is_an_output_is_copied():
    session = open_session([node("Identity", "w", "y")], {"x": X}, {"w": X}, {"w": "x"})
    api, results = session.api, (c.c_void_p * 1)()
    inputs = (c.c_void_p * 1)(api.over(X))
    api.TrainStep(session.handle, None, 1, inputs, 1, results)
    session.update()
    np.testing.assert_equal(api.take_array(c.c_void_p(results[0])), X)


def test_empty_parameters(tmp_path):
    empty = np.zeros((0, 3), np.float32)
    nodes = [node("Concat", "x w k", "y", axis=0)]
    session = open_session(nodes, {"x": X}, {"w": empty}, {"w": "w"}, {"k": empty})
    session.write(session.read(False), False)
    session.state.update("k", empty)
    np.testing.assert_equal(session.train(X), [X])
    session.update()
    session.export(tmp_path / "model.onnx", "y")
    session.save(tmp_path / "saved", True)
    assert State(session.api, tmp_path / "saved").parameter("w").shape == (0, 3)


def test_a_frozen_parameter_that_decides_a_shape():
    nodes = [node("Reshape", "w k", "y")]
    session = open_session(nodes, {"x": X}, {"w": X}, {"w": "x"}, {"k": np.int64([3, 2])})
    for shape in ([3, 2], [1, 6], [6, 1]):
        session.state.update("k", np.int64(shape))
        np.testing.assert_equal(session.train(X) + session.evaluate(X), [X.reshape(shape)] * 2)
    assert session.size(False) == 8
    with pytest.raises(OrtError, match="'k' is int64"):
        session.read(False)


def test_a_frozen_matrix_is_packed_anew_each_time():
    x, nodes = floats(32, 64) % 3, [node("MatMul", "x k", "y")]
    session = open_session(nodes, {"x": x}, {"w": x}, {"w": "x"}, {"k": floats(64, 64)})
    for start in range(20):
        k = floats(64, 64, start=start) % 23
        session.state.update("k", k)
        np.testing.assert_equal(session.train(x) + session.evaluate(x), [x @ k] * 2)


def test_parameters_that_a_subgraph_reads(tmp_path):
    def branch(op_type):
        result = helper.make_tensor_value_info(op_type, FLOAT, None)
        return helper.make_graph([node(op_type, "w k", op_type)], op_type, [], [result])

    nodes = [
        node("Cast", "n", "c", to=TensorProto.BOOL),
        node("If", "c", "y", then_branch=branch("Add"), else_branch=branch("Mul")),
    ]
    yes, no = np.array(1), np.array(0)
    session = open_session(nodes, {"n": yes}, {"w": X}, {"w": "w"}, {"k": X})
    np.testing.assert_equal(session.train(yes) + session.evaluate(no), [X + X, X * X])
    session.update()
    session.state.update("k", -X)
    np.testing.assert_equal(session.train(yes) + session.evaluate(no), [-X / 2, -X * X / 2])
    session.export(tmp_path / "model.onnx", "y")
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    np.testing.assert_equal(exported.run(None, {"n": yes}), [-X / 2])


def test_statistics_that_two_nodes_share_move_twice():
    def normalize(x, y):
        outputs = f"{y} {y}_mean {y}_variance"
        return node("BatchNormalization", f"{x} w w m v", outputs, training_mode=1, momentum=0.5)

    nodes = [normalize("x", "a"), normalize("z", "b"), node("Add", "a b", "y")]
    frozen = {"m": floats(3), "v": floats(3)}
    session = open_session(nodes, {"x": X, "z": X}, {"w": floats(3)}, {"w": "w"}, frozen)
    z = X * X
    session.train(X, z)
    for name, statistic in (("m", np.mean), ("v", np.var)):
        expected = floats(3) / 4 + statistic(X, 0) / 4 + statistic(z, 0) / 2
        np.testing.assert_allclose(session.state.parameter(name), expected, rtol=1e-6)


@pytest.mark.parametrize("attributes", [{}, {"seed": 1}])
def test_random_numbers_follow_the_seed_and_the_steps(attributes):
    def draws(seed):
        true = node("Constant", "", "true", value=numpy_helper.from_array(np.array(True)))
        nodes = [true, helper.make_node("Dropout", ["x", "", "true"], ["y"], **attributes)]
        x = floats(100)
        session = open_session(nodes, {"x": x}, {"w": x}, {"w": "x"})
        session.api.SetSeed(seed)
        return [call(x)[0].tobytes() for call in (session.train, session.evaluate) * 2]

    first, other = draws(1), draws(2)
    assert draws(1) == first
    assert first[0] != first[2]
    assert first[1] != first[3]
    assert attributes or not set(first) & set(other)


def open_nominal(state, width, nodes):
    """The sample has the weights w and b, and the frozen s."""
    graph = training_graph(nodes, dict.fromkeys("wbs", floats(width)), {"w": "w", "b": "s"})
    return Session(state, graph, None, ADAMW)


def test_a_nominal_state_takes_the_shapes_of_its_latest_graph():
    state = State(api_for(19), DATA / "ort_checkpoints" / "nominal")
    nodes = [node("Mul", "w s", "y")]
    open_nominal(state, 2, nodes).release()
    session = open_nominal(state, 1000, nodes)
    session.write(np.ones(3000, np.float32), False)
    session.train()
    session.update()
    np.testing.assert_allclose(session.read(True), 0.999 - 1e-5, rtol=1e-6)


def test_a_nominal_parameter_may_decide_a_shape():
    nodes = [
        node("Constant", "", "k", value=numpy_helper.from_array(floats(2))),
        helper.make_node("Resize", ["k", "", "s"], ["y"]),
    ]
    session = open_nominal(State(api_for(19), DATA / "ort_checkpoints" / "nominal"), 1, nodes)
    session.write(np.float32([0, 0, 2]), False)
    np.testing.assert_equal(session.train(), [[1, 1, 2, 2]])


def test_a_data_file_is_kept_by_saving_and_exporting(tmp_path):
    state = State(api_for(19), DATA / "ort_checkpoints" / "external")
    parameters = {name: state.parameter(name) for name in "wbs"}
    large = numpy_helper.from_array(floats(16), "large")
    nodes = [node("ReduceSum", "w", "t", keepdims=0), node("Mul", "t large", "y")]
    graphs = [
        training_graph(nodes, parameters, {"w": "w", "b": "b"}),
        model(nodes, parameters, "y"),
    ]
    for index, graph in enumerate(map(onnx.load_from_string, graphs)):
        graph.graph.initializer.append(large)
        graphs[index] = graph.SerializeToString()
    session = Session(state, *graphs, ADAMW)
    session.train()
    session.update()
    session.save(tmp_path / "saved", True)
    session.export(tmp_path / "model.onnx", "y")
    assert {path.name for path in tmp_path.glob("*.data")} == {"saved.data", "model.onnx.data"}
    trained = State(state.api, tmp_path / "saved").parameter("w")
    assert not np.array_equal(trained, parameters["w"])
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    np.testing.assert_allclose(exported.run(None, {})[0], trained.sum() * floats(16), rtol=1e-6)


def test_many_threads_may_evaluate_at_once():
    folder = DATA / "artifacts"
    graphs = (folder / f"{name}_model.onnx" for name in ("training", "eval"))
    session = Session(State(api_for(19), folder / "checkpoint"), *graphs)
    batches = [(floats(n, 2, 8, 8) % 5, np.arange(n) % 5) for n in range(1, 13)] * 5
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda batch: session.evaluate(*batch), batches))
    np.testing.assert_equal(results, [session.evaluate(*batch) for batch in batches])


def test_a_profile_is_written_when_the_session_ends(tmp_path):
    options = api_for(19).result("CreateSessionOptions")
    api_for(19).EnableProfiling(options, tmp_path / "training")
    session = open_session([TOTAL], {"x": X}, {"w": X}, {"w": "x"}, options=options)
    session.train(X)
    session.update()
    session.release()
    [file] = tmp_path.glob("training_*.json")
    names = {event["name"] for event in json.loads(file.read_text())}
    assert {"ReduceSum_y_kernel_time", "optimizer_step"} <= names


def test_a_custom_kernel_is_not_told_that_a_parameter_is_constant(custom_op_library):
    options = api_for(19).result("CreateSessionOptions")
    api_for(19).RegisterCustomOpsLibrary_V2(options, custom_op_library)
    nodes = [node("Remember", name, f"{name}2", domain="test.customop") for name in "wk"]
    nodes.append(node("Sub", "w2 k2", "y"))
    session = open_session(nodes, {"x": X}, {"w": X}, {"w": "x"}, {"k": X}, options)
    session.train(X)
    session.update()
    session.state.update("k", -X)
    np.testing.assert_equal(session.train(X) + session.evaluate(X), [1.5 * X] * 2)
