"""generate_artifacts and the blocks, against float64 formulas."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper

import orlop
from artifacts_support import generate, gradients, open_folder, values
from differences import central_differences
from harness import array, const, graph, node
from orlop.training import onnxblock
from orlop.training.api import CheckpointState, Module
from orlop.training.artifacts import LossType, generate_artifacts
from orlop.training.onnxblock import blocks, loss
from plugin_support import model_of
from plugin_support import node as custom_node
from trainer_support import LABELS, X, classifier, classifier_gradients, initializers

TARGET = array("f32[6,4]:0..1")
WEIGHTS = np.float32([0.5, 1, 2, 3])


def assert_follows(folder, formula, *inputs, **options):
    """`formula` gives the loss from the parameters, which it takes by name."""
    state, module, _ = open_folder(folder, **options)
    wide = {name: x.astype(np.float64) for name, x in values(state).items()}
    assert_allclose(module(*inputs), formula(**wide), 1e-5, 1e-6)
    for name, parameter in state.parameters:
        if parameter.requires_grad:
            slopes = central_differences(lambda x, n=name: formula(**wide | {n: x}), wide[name])
            assert_allclose(parameter.grad, slopes, 1e-4, 1e-5, err_msg=name)
    return state, module


def entropies(y, labels):
    log_p = y - np.log(np.exp(y).sum(1, keepdims=True))
    return -np.take_along_axis(log_p, labels[:, None], 1)[:, 0]


def binary_entropies(y, positive=1):
    return positive * TARGET * np.logaddexp(0, -y) + (1 - TARGET) * np.logaddexp(0, y)


LOSSES = {
    "mse": (LossType.MSELoss, TARGET, lambda y: np.mean((y - TARGET) ** 2)),
    "l1": (LossType.L1Loss, TARGET, lambda y: np.abs(y - TARGET).mean()),
    "bce": (LossType.BCEWithLogitsLoss, TARGET, lambda y: binary_entropies(y).mean()),
    "entropy": (LossType.CrossEntropyLoss, LABELS, lambda y: entropies(y, LABELS).mean()),
    "the label -1": (
        LossType.CrossEntropyLoss,
        LABELS - 1,
        lambda y: entropies(y, LABELS - 1)[LABELS > 0].mean(),
    ),
    "summed": (loss.L1Loss("sum"), TARGET, lambda y: np.abs(y - TARGET).sum()),
    "unreduced": (loss.MSELoss("none"), TARGET, lambda y: (y - TARGET) ** 2),
    "weighted bce": (
        loss.BCEWithLogitsLoss(WEIGHTS, "sum", [4, 3, 2, 1]),
        TARGET,
        lambda y: np.sum(WEIGHTS * binary_entropies(y, np.array([4, 3, 2, 1]))),
    ),
    "weighted entropy": (
        loss.CrossEntropyLoss(WEIGHTS, ignore_index=3),
        LABELS,
        lambda y: np.average(entropies(y, LABELS), weights=WEIGHTS[LABELS] * (LABELS != 3)),
    ),
    "none": (None, None, lambda y: y),
}


@pytest.mark.parametrize("name", LOSSES)
def test_losses(tmp_path, name):
    kind, labels, formula = LOSSES[name]
    generate(tmp_path, classifier(), loss=kind)
    inputs = [X] if labels is None else [X, labels]
    _, module = assert_follows(tmp_path, lambda w, b: formula(X @ w + b), *inputs)
    assert module.input_names()[1:] == ["target" if x is TARGET else "labels" for x in inputs[1:]]
    assert_allclose(module.eval()(*inputs), module.train()(*inputs), 1e-6)


def test_large_logits_have_a_finite_binary_entropy(tmp_path):
    generate(tmp_path, classifier(), loss=LossType.BCEWithLogitsLoss)
    state, module, _ = open_folder(tmp_path)
    logits = (500 * X).astype(np.float64) @ values(state)["w"] + values(state)["b"]
    assert_allclose(module(500 * X, TARGET), binary_entropies(logits).mean(), 1e-5)
    assert np.isfinite(state.parameters["w"].grad).all()


def test_layer_normalization_with_one_output(tmp_path):
    inputs = {"x": X, "w": const("f32[5,4]"), "g": const("f32[4]"), "b": const("f32[4]")}
    nodes = [node("MatMul", "x w", "h"), node("LayerNormalization", "h g b", "y")]
    generate(tmp_path, graph(nodes, inputs).model, "wgb")

    def formula(w, g, b):
        h = X @ w - (X @ w).mean(1, keepdims=True)
        return entropies(h / np.sqrt(h.var(1, keepdims=True) + 1e-5) * g + b, LABELS).mean()

    assert_follows(tmp_path, formula, X, LABELS)


def test_conv_transpose_with_a_label_for_each_position(tmp_path):
    x, labels = array("f32[2,3,4]"), array("i64[2,8]:0..5")
    inputs = {"x": x, "w": const("f32[3,5,2]"), "b": const("f32[5]")}
    generate(tmp_path, graph([node("ConvTranspose", "x w b", "y", strides=[2])], inputs).model)

    def formula(w, b):
        y = np.einsum("nci,cok->noik", x, w).reshape(2, 5, 8) + b[:, None]
        return entropies(y, labels).mean()

    assert_follows(tmp_path, formula, x, labels)


@pytest.mark.parametrize("written_to_train", [False, True])
def test_batch_normalization_trains_however_it_was_exported(tmp_path, written_to_train):
    inputs = {"x": X, "w": const("f32[5]"), "b": const("f32[5]")}
    inputs |= {"m": const("f32[5]"), "v": const("f32[5]:1..2")}
    model = graph([node("BatchNormalization", "x w b m v", "y")], inputs).model
    if written_to_train:
        model.graph.node[0].output.extend(["next_m", "next_v"])
        model.graph.node[0].attribute.append(helper.make_attribute("training_mode", 1))
    generate(tmp_path, model, frozen_params=["m", "v"])
    onnx.checker.check_model(tmp_path / "eval_model.onnx", full_check=True)

    def formula(w, b, m, v):
        return entropies((X - m) / np.sqrt(v + 1e-5) * w + b, LABELS).mean()

    mean, variance = X.mean(0, np.float64), X.var(0, np.float64)
    state, module = assert_follows(
        tmp_path, lambda w, b, m, v: formula(w, b, mean, variance), X, LABELS
    )
    start, moved = initializers(model), values(state)
    assert_allclose(moved["m"], 0.9 * start["m"] + 0.1 * mean, 1e-5, 1e-6)
    assert_allclose(moved["v"], 0.9 * start["v"] + 0.1 * variance, 1e-5)
    assert_allclose(module.eval()(X, LABELS), formula(**moved), 1e-5)


@pytest.mark.parametrize("drops", [False, True])
def test_dropout_runs_as_written_and_never_in_evaluation(tmp_path, drops):
    x = np.ones(400, np.float32)
    inputs = {"x": x, "w": const(x), "ratio": const(np.float32(0.5)), "on": const(np.array(drops))}
    nodes = [node("Mul", "x w", "h"), node("Dropout", "h ratio on", "y")]
    generate(tmp_path, graph(nodes, inputs).model, "w", loss=None)
    state, module, _ = open_folder(tmp_path)
    y = module(x)
    assert set(y) == ({0, 2} if drops else {1})
    assert_array_equal(state.parameters["w"].grad, y)
    assert np.array_equal(module(x), y) != drops
    assert_array_equal(module.eval()(x), x)


def test_the_arguments_choose_files_and_values(tmp_path, monkeypatch):
    model = classifier()
    model.graph.input.append(helper.make_tensor_value_info("b", TensorProto.FLOAT, [4]))
    before = model.SerializeToString()
    monkeypatch.chdir(tmp_path)
    chosen = {"prefix": "a_", "loss_input_names": ["z"], "additional_output_names": ["z", "y"]}
    generate_artifacts(model, ["w"], ["b", "absent"], LossType.MSELoss, **chosen)
    assert model.SerializeToString() == before
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["a_checkpoint", "a_eval_model.onnx", "a_training_model.onnx"]
    training = onnx.load("a_training_model.onnx")
    onnx.checker.check_model(training, full_check=True)
    assert [value.name for value in training.graph.input] == ["x", "target", "w", "b"]
    assert [value.name for value in training.graph.output][1:] == ["z", "y"]
    assert list(initializers(training)) == ["scale"]
    assert [(x.key, x.value) for x in training.metadata_props] == [("orlop.training_graph", "1")]


def test_a_path_with_external_data(tmp_path):
    expected = classifier_gradients(initializers(classifier()))[0]
    onnx.save(classifier(), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    _, module, _ = open_folder(generate(tmp_path / "new" / "folder", tmp_path / "m.onnx"))
    assert_allclose(module(X, LABELS), expected, 1e-6)
    unloaded = onnx.load(tmp_path / "m.onnx", load_external_data=False)
    with pytest.raises(RuntimeError, match="load the model by its path"):
        generate(tmp_path, unloaded)


def test_custom_operators(tmp_path, plugins, plugged):
    nodes = [custom_node("com.example:Snake", "x a", "y", epsilon=0.25)]
    model = onnx.load_from_string(model_of(nodes, {"x": X[:, :4]}, weights={"a": WEIGHTS}))
    with pytest.raises(RuntimeError, match="Snake"):
        generate(tmp_path, model, "a")
    generate(tmp_path, model, "a", loss=LossType.MSELoss, custom_op_library=plugins[1])

    def formula(a):
        return np.mean((X[:, :4] + np.sin(a * X[:, :4]) ** 2 / (a + 0.25) - TARGET) ** 2)

    assert_follows(tmp_path, formula, X[:, :4], TARGET, session_options=plugged)


def test_mistakes_show_before_anything_is_written(tmp_path):
    inputs = {"x": X, "w": const("f32[5,4]"), "b": const("f32[4]")}
    nodes = [node("MatMul", "x w", "h"), node("Hardmax", "h", "top"), node("Add", "top b", "y")]
    old = classifier()
    old.opset_import[0].version = 11
    mistakes = {
        "needs opset 12": {"model": old},
        r"\['weight'\], which the model does not have": {"trainable": ["weight"]},
        "'x' is no initializer": {"trainable": ["x"]},
        "both": {"frozen_params": ["w"]},
        "(?s)'w' is to train.*Hardmax": {"model": graph(nodes, inputs).model},
        "ort_format": {"ort_format": True},
        "LossType": {"loss": "mse"},
        "ModelProto": {"model": 3},
        "optimizer graph": {"optimizer": NoOptimizer()},
    }
    for message, arguments in mistakes.items():
        with pytest.raises(RuntimeError, match=message):
            generate(tmp_path, **{"model": classifier()} | arguments)
    with pytest.raises(LookupError, match="'logits'"):
        generate(tmp_path, classifier(), additional_output_names=["logits"])
    assert not list(tmp_path.iterdir())


class NoOptimizer(onnxblock.ForwardBlock):
    def build(self, parameters):
        return blocks.Neg()(blocks.Constant(1)())


class Head(onnxblock.TrainingBlock):
    def build(self, y):
        error = blocks.Sub()(blocks.Clip(-0.5, 0.75)(y), blocks.InputLike(y)("wanted"))
        scaled = blocks.Div()(blocks.Pow(3)(blocks.Abs()(error)), blocks.Constant(4)())
        return blocks.ReduceSum(keepdims=False)(scaled)


def test_a_training_block_by_hand(tmp_path):
    head, optimizer = Head(), onnxblock.optim.SGD()
    with pytest.raises(RuntimeError, match="not been called"):
        head.parameters()
    with pytest.raises(RuntimeError, match="only be called inside"):
        head("y")
    for name in ("w", "b"):
        head.requires_grad(name)
    head.requires_grad("b", False)
    with onnxblock.base(classifier()):
        head("y")
    with onnxblock.empty_base():
        optimizer(head.parameters())
    graphs = (*head.to_model_proto(), optimizer.to_model_proto())
    for role, model in zip(("training", "eval", "optimizer"), graphs, strict=True):
        onnx.save(model, tmp_path / f"{role}_model.onnx")
    onnxblock.save_checkpoint(head.parameters(), tmp_path / "checkpoint")

    def formula(w, b):
        return np.sum(np.abs(np.clip(X @ w + b, -0.5, 0.75) - TARGET) ** 3) / 4

    state, _ = assert_follows(tmp_path, formula, X, TARGET)
    assert gradients(state)["b"] is None
    state.parameters["b"] = WEIGHTS
    CheckpointState.save_checkpoint(state, tmp_path / "changed")
    model = classifier()
    onnxblock.load_checkpoint_to_model(tmp_path / "changed", model)
    assert_array_equal(initializers(model)["b"], WEIGHTS)


def test_a_forward_block_builds_a_model_from_nothing(tmp_path):
    class Encoder(onnxblock.ForwardBlock):
        def build(self, words):
            ids = blocks.LabelEncoder(keys_strings=["a", "b"], values_int64s=[2, 5])(words)
            return blocks.Linear(3, 2, alpha=2)(blocks.Cast(TensorProto.FLOAT)(ids))

    encoder, words = Encoder(), np.array([["b", "?", "a"]])
    with onnxblock.empty_base(17) as accessor:
        declared = helper.make_tensor_value_info("words", TensorProto.STRING, [1, 3])
        accessor.model.graph.input.append(declared)
        encoder("words")
    model = encoder.to_model_proto()
    onnx.checker.check_model(model, full_check=True)
    w, b = initializers(model).values()
    (y,) = orlop.InferenceSession(model).run(None, {"words": words})
    assert_allclose(y, 2 * np.array([[5, -1, 2]]) @ w + b, 1e-5, 1e-5)
    generate(tmp_path, model, initializers(model), loss=None)
    state = CheckpointState.load_checkpoint(tmp_path / "checkpoint")
    assert_allclose(Module(tmp_path / "training_model.onnx", state)(words), y, 1e-5, 1e-5)
