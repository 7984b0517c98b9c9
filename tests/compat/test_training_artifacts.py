"""Real artifacts of ONNX Runtime's and of the Go client's, with the values that came with them."""

import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest

from surroundings import artifact
from training_api import (
    FAIL,
    INVALID_ARGUMENT,
    RUNTIME_EXCEPTION,
    OrtError,
    Session,
    State,
    api_for,
    call_slot,
)

FIRST_LOSS, SECOND_LOSS = 2.1786249, 0.36050943
LOSS = "onnx::loss::21273"


def near(value):
    return pytest.approx(value, abs=1e-5)


def mlp_graphs():
    return [artifact(f"ort-mlp/{name}.onnx") for name in ("training_model", "eval_model", "adamw")]


def open_mlp(version=19, checkpoint="ort-mlp/checkpoint.ckpt"):
    return Session(State(api_for(version), artifact(checkpoint)), *mlp_graphs())


@pytest.fixture
def inputs():
    pixels = json.loads(artifact("ort-mlp/input-0.in").read_text().split("\n", 1)[1])
    return np.float32(pixels).reshape(2, 784), np.int32([1, 1])


def refused(code, text, call, *arguments):
    with pytest.raises(OrtError, match=text) as error:
        call(*arguments)
    assert error.value.code == code


@pytest.mark.parametrize("version", [4, 13, 14, 15, 16, 19, 23])
def test_the_losses_through_each_table(version, inputs, tmp_path):
    session = open_mlp(version)
    assert session.names("Training", "Output") == session.names("Eval", "Output") == [LOSS]
    assert session.names("Training", "Input") == ["input-0", "labels"]
    assert session.names("Eval", "Input") == ["input-0", "labels"]
    assert session.size(True) == session.size(False) == 397510
    assert session.train(*inputs) == [near(FIRST_LOSS)]
    session.reset()
    assert session.train(*inputs) == [near(FIRST_LOSS)]
    session.update()
    assert session.evaluate(*inputs) == session.train(*inputs) == [near(SECOND_LOSS)]

    session.save(tmp_path / "saved", True)
    session.release()
    session.state.release()
    assert open_mlp(version, tmp_path / "saved").train(*inputs) == [near(SECOND_LOSS)]


def test_training_ignores_the_label_minus_one(inputs):
    pixels, labels = inputs
    session = open_mlp()
    (alone,) = session.train(pixels[:1], labels[:1])
    assert session.train(pixels, np.int32([labels[0], -1])) == [near(alone)]
    assert session.evaluate(pixels, np.int32([labels[0], -1])) == [near(alone)]
    assert session.train(pixels, np.int32([-1, -1])) == [0]


def test_version_13_saves_with_either_order_of_arguments(inputs, tmp_path):
    session = open_mlp(13)
    session.api.SaveCheckpoint(tmp_path / "a", session.handle, True)
    session.api.SaveCheckpoint(session.state.handle, tmp_path / "b", True)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_no_table_for_a_version_that_does_not_exist():
    assert [call_slot(api_for(19).table, 219, version) for version in (0, 1000)] == [None, None]


def test_all_from_buffers(inputs, tmp_path):
    state = State(api_for(19), artifact("ort-mlp/checkpoint.ckpt").read_bytes())
    session = Session(state, *[path.read_bytes() for path in mlp_graphs()])
    loss = np.zeros((), np.float32)
    session.run("TrainStep", inputs, [loss])
    assert loss == near(FIRST_LOSS)
    session.update()

    session.export(tmp_path / "trained.onnx", "output-0")
    exported = onnxruntime.InferenceSession(tmp_path / "trained.onnx")
    [logits] = exported.run(None, {"input-0": inputs[0]})
    assert np.mean(np.log(np.exp(logits).sum(1)) - logits[:, 1]) == near(SECOND_LOSS)


@pytest.mark.parametrize(
    ("name", "loss"), [("checkpoint_v1.ckpt", FIRST_LOSS), ("checkpoint_dir", 2.549673)]
)
def test_older_checkpoints(inputs, name, loss):
    assert open_mlp(14, f"ort-mlp-old-checkpoints/{name}").train(*inputs) == [near(loss)]


def test_saving_to_the_folder_that_was_loaded(inputs, tmp_path):
    folder = tmp_path / "checkpoint"
    folder.mkdir()
    for file in artifact("ort-mlp-old-checkpoints/checkpoint_dir").iterdir():
        shutil.copyfile(file, folder / file.name)
    session = open_mlp(4, folder)
    session.train(*inputs)
    session.update()
    session.save(folder, True)
    assert open_mlp(4, folder).train(*inputs) == session.train(*inputs) != [near(2.549673)]


def test_the_nominal_checkpoint(inputs):
    session = open_mlp(checkpoint="ort-mlp/nominal_checkpoint")
    session.write(open_mlp().read(False), False)
    assert session.train(*inputs) == [near(FIRST_LOSS)]
    session.update()
    assert session.train(*inputs) == [near(SECOND_LOSS)]


def test_the_flat_order_is_the_graphs():
    session = open_mlp()
    names = ["fc1.weight", "fc1.bias", "fc2.weight", "fc2.bias"]
    parts = [session.state.parameter(name).ravel() for name in names]
    np.testing.assert_equal(session.read(True), np.concatenate(parts))
    info = session.api.result("GetParameterTypeAndShape", session.state.handle, "fc2.weight")
    assert session.api.take_type(info) == (np.float32, (10, 500))


def test_parameters_reach_a_buffer_that_is_not_aligned():
    session = open_mlp()
    expected = session.read(True)
    odd = np.zeros(expected.nbytes + 1, np.uint8)[1:].view(np.float32)
    session.api.with_value(
        odd, lambda value: session.api.CopyParametersToBuffer(session.handle, value, True)
    )
    np.testing.assert_equal(odd, expected)


def test_the_scheduler_and_what_a_checkpoint_keeps_of_it(inputs, tmp_path):
    session = open_mlp()
    session.add_scheduler(2, 4, 0.1)
    session.train(*inputs)
    for expected in (0.05, 0.1, 0.05, 0):
        session.update()
        session.step_scheduler()
        assert session.rate() == np.float32(expected)
        if expected == 0.1:
            session.save(tmp_path / "saved", True)
    resumed = open_mlp(19, tmp_path / "saved")
    assert resumed.rate() == np.float32(0.001)
    resumed.add_scheduler(0, 8, 1.0)
    resumed.step_scheduler()
    assert resumed.rate() == 0.75


def test_properties_have_one_namespace():
    state = open_mlp(15).state
    for value in (7, 0.5, "text", ""):
        state.add_property("name", value)
        assert state.get_property("name") == value
    refused(RUNTIME_EXCEPTION, "no property 'other'", state.get_property, "other")


def test_a_nan_is_a_loss_like_any_other(inputs):
    session = open_mlp()
    session.state.update("fc2.bias", np.full(10, np.nan, np.float32))
    assert np.isnan(session.train(*inputs)[0])
    session.update()


def test_without_the_optional_graphs(inputs, tmp_path):
    session = Session(open_mlp().state, mlp_graphs()[0])
    assert session.names("Eval", "Input") == session.names("Eval", "Output") == []
    assert session.train(*inputs) == [near(FIRST_LOSS)]
    refused(RUNTIME_EXCEPTION, "eval graph", session.evaluate, *inputs)
    refused(FAIL, "eval graph", session.export, tmp_path / "model.onnx", "output-0")
    refused(FAIL, "optimizer graph", session.update)
    refused(FAIL, "optimizer graph", session.set_rate, 0.1)
    refused(FAIL, "optimizer graph", session.add_scheduler, 1, 2, 0.1)
    refused(RUNTIME_EXCEPTION, "optimizer graph", session.rate)


def test_wrong_calls_change_nothing(inputs, tmp_path):
    session, path = open_mlp(), tmp_path / "model.onnx"
    x, labels = inputs
    session.train(x, labels)
    refused(RUNTIME_EXCEPTION, "2 inputs", session.train, x)
    refused(RUNTIME_EXCEPTION, "'labels' is int64", session.train, x, np.int64(labels))
    refused(RUNTIME_EXCEPTION, "10", session.train, x, labels * 10)
    refused(RUNTIME_EXCEPTION, "1 output", session.run, "TrainStep", inputs, [None, None])
    refused(FAIL, "no scheduler", session.step_scheduler)
    refused(FAIL, "397510", session.write, np.zeros(3, np.float32), True)
    refused(FAIL, "float32", session.write, np.zeros(397510), True)
    refused(INVALID_ARGUMENT, "no output", session.export, path)
    refused(INVALID_ARGUMENT, "empty", session.export, path, "")
    refused(FAIL, "nowhere", session.export, path, "nowhere")
    refused(INVALID_ARGUMENT, "no parameter 'fc3'", session.state.parameter, "fc3")
    refused(RUNTIME_EXCEPTION, r"\[10\]", session.state.update, "fc2.bias", x)
    assert not path.exists()
    session.update()
    assert session.train(x, labels) == [near(SECOND_LOSS)]


def test_graphs_in_the_wrong_places():
    state = open_mlp().state
    training, evaluation, optimizer = mlp_graphs()
    plain = artifact("callback-mnist/mnist.onnx")
    other = artifact("go-conv1d/training_model.onnx")
    for text, *graphs in [
        ("plain model.*generate_artifacts.*orlop_trainer_create", plain),
        ("plain model", evaluation),
        ("the checkpoint lacks the parameter", other),
        ("eval graph: it is a training graph", training, training),
        ("eval graph: it reads no parameter", training, plain),
        ("optimizer graph.*AdamWOptimizer", training, evaluation, evaluation),
        ("missing.onnx", training, "missing.onnx", optimizer),
    ]:
        refused(RUNTIME_EXCEPTION, text, Session, state, *graphs)
    refused(FAIL, "missing", State, state.api, "missing")


def test_flatbuffer_graphs_are_refused_but_their_checkpoint_loads():
    state = State(api_for(19), artifact("ort-flatbuffer-models/checkpoint"))
    shapes = [state.parameter(f"fc{i}.weight").shape for i in (1, 2)]
    assert shapes == [(20, 10), (5, 20)]
    graph = artifact("ort-flatbuffer-models/training_model.ort")
    refused(RUNTIME_EXCEPTION, r"\.ort.*format|format.*\.ort", Session, state, graph)


def test_a_training_graph_with_custom_operators(custom_op_library):
    api, folder = api_for(19), artifact("ort-custom-op-training")
    state = State(api, folder / "checkpoint")
    graphs = folder / "training_model.onnx", None, mlp_graphs()[2]
    refused(RUNTIME_EXCEPTION, "CustomOpOne", Session, state, *graphs)
    options = api.result("CreateSessionOptions")
    api.RegisterCustomOpsLibrary_V2(options, custom_op_library)
    session = Session(state, *graphs, options)
    api.ReleaseSessionOptions(options)

    a, b = np.random.default_rng(0).standard_normal((2, 3, 5), np.float32)
    labels = np.int64([0, 4, 9])
    weight, bias = map(state.parameter, ["onnx::gemm.weight::1", "onnx::gemm.bias::2"])
    scores = np.exp((a + b).astype(np.float64) @ weight + bias)
    shares = scores / scores.sum(1, keepdims=True)
    assert session.train(a, b, labels) == [near(-np.log(shares[range(3), labels]).mean())]
    session.update()
    gradient = (a + b).T @ (shares - np.eye(10)[labels]) / 3
    first_step = 0.001 * gradient / (np.abs(gradient) + 1e-6 / np.sqrt(0.001))
    np.testing.assert_allclose(
        state.parameter("onnx::gemm.weight::1"), weight - first_step, 0, 1e-6
    )


def test_the_go_clients_network_learns_its_sums_and_ranges(tmp_path):
    graphs = (
        artifact(f"go-conv1d/{name}_model.onnx") for name in ("training", "eval", "optimizer")
    )
    session = Session(State(api_for(19), artifact("go-conv1d/checkpoint")), *graphs)
    x = np.float32(np.arange(40) % 7 / 7).reshape(10, 1, 4)
    target = np.float32(np.arange(20) % 5 / 2).reshape(10, 1, 2)
    assert session.evaluate(x, target) == session.train(x, target) == [near(0.9842085)]

    # Its own data comes from Go's generator, so the losses are held only to its test's 60%.
    random, losses = np.random.default_rng(0), []
    for _ in range(1000):
        x = random.random((10, 1, 4), np.float32)
        session.reset()
        losses += session.train(x, np.stack([x.sum(2), np.ptp(x, 2)], 2))
        session.update()
    expected = [125085, 97187, 62333, 24307, 19963, 18476, 17160, 15982, 14845, 13867]
    per_epoch = np.reshape(losses, (100, 10)).sum(1) / 100
    np.testing.assert_allclose(per_epoch[::10], np.array(expected) / 1e6, rtol=0.6)
    session.export(tmp_path / "trained.onnx", "output")
    onnx.checker.check_model(tmp_path / "trained.onnx")
