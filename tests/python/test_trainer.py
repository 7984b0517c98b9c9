"""Losses, optimizers, modes and export, against float64 formulas and ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import orlop
from harness import array, const, graph, ints, node, run_ort

X = array("f32[6,5]")
LABELS = np.array([0, 3, 1, 2, 3, 0])


def classifier():
    inputs = {"x": X, "w": const("f32[5,4]"), "b": const("f32[4]"), "scale": const(np.float32(1))}
    nodes = [node("Gemm", "x w b", "z"), node("Mul", "z scale", "y")]
    return graph(nodes, inputs, dynamic=True).model


def cross_entropy(logits, targets, axis=-1):
    """The mean loss, and its gradient."""
    logits = logits.astype(np.float64)
    log_p = logits - np.log(np.exp(logits).sum(axis, keepdims=True))
    rows = logits.size / logits.shape[axis]
    gradient = np.exp(log_p) * targets.sum(axis, keepdims=True) - targets
    return -(targets * log_p).sum() / rows, gradient / rows


def adamw(lr=1e-3, weight_decay=0.01, betas=(0.9, 0.999), eps=1e-8):
    def update(weight, gradient, state, step):
        state[0] = betas[0] * state[0] + (1 - betas[0]) * gradient
        state[1] = betas[1] * state[1] + (1 - betas[1]) * gradient**2
        mean, square = state[0] / (1 - betas[0] ** step), state[1] / (1 - betas[1] ** step)
        return weight * (1 - lr * weight_decay) - lr * mean / (np.sqrt(square) + eps)

    return update


def sgd(lr=1e-3, weight_decay=0, momentum=0):
    def update(weight, gradient, state, step):
        state[0] = momentum * state[0] + gradient + weight_decay * weight
        return weight - lr * state[0]

    return update


@pytest.mark.parametrize(
    ("optimizer", "settings"),
    [
        (adamw, {}),
        (adamw, {"lr": 0.05, "weight_decay": 0.3, "betas": (0.5, 0.8), "eps": 0.01}),
        (sgd, {}),
        (sgd, {"lr": 0.1, "weight_decay": 0.2, "momentum": 0.9}),
    ],
)
def test_twenty_steps_follow_the_formulas(optimizer, settings):
    trainer = orlop.Trainer(classifier(), optimizer=optimizer.__name__, **settings)
    weights = {name: x.astype(np.float64) for name, x in trainer.parameters().items()}
    assert list(weights) == ["w", "b"], "a lone number is no weight"
    states = {name: [0, 0] for name in weights}
    for step in range(1, 21):
        loss, d_logits = cross_entropy(X @ weights["w"] + weights["b"], np.eye(4)[LABELS])
        assert trainer.step({"x": X}, LABELS) == pytest.approx(loss, rel=1e-5)
        for name, gradient in {"w": X.T @ d_logits, "b": d_logits.sum(0)}.items():
            weights[name] = optimizer(**settings)(weights[name], gradient, states[name], step)
    for name, actual in trainer.parameters().items():
        np.testing.assert_allclose(actual, weights[name], rtol=1e-5, atol=1e-6)


def loss_and_gradient(logits, labels, loss="cross_entropy"):
    model = graph([node("Neg", "w", "y")], {"w": const(-logits)}).model
    trainer = orlop.Trainer(model, loss)
    return trainer.step({}, labels), -trainer.gradients()["w"]


@pytest.mark.parametrize(
    ("dims", "axis"), [("6,19", 1), ("2,3,7", 2), ("2,4,3,5", 1), ("3000,11", 1), ("2,4,1,1", 1)]
)
def test_cross_entropy_finds_the_classes(dims, axis):
    logits = array(f"f32[{dims}]")
    indices = np.argmax(array(f"f32[{dims}]", seed=1), axis)
    one_hot = np.moveaxis(np.eye(logits.shape[axis], dtype=np.float32)[indices], -1, axis)
    expected_loss, expected_gradient = cross_entropy(logits, one_hot, axis)
    forms = [indices, indices.astype(np.uint8), np.expand_dims(indices, axis), one_hot]
    for labels in forms[: 3 if dims == "2,4,3,5" else 4]:  # one-hot images look like rows
        loss, gradient = loss_and_gradient(logits, labels)
        assert loss == pytest.approx(expected_loss, rel=1e-6)
        np.testing.assert_allclose(gradient, expected_gradient, rtol=1e-5, atol=1e-8)


def test_cross_entropy_of_extreme_logits():
    loss, gradient = loss_and_gradient(np.float32([[1000, -1000]]), np.array([1]))
    assert (loss, gradient.tolist()) == (2000, [[1, -1]])


def test_mse_takes_a_column_for_a_vector_but_never_broadcasts():
    predictions, targets = array("f32[7,1]"), array("f32[7]")
    loss, _ = loss_and_gradient(predictions, targets, "mse")
    assert loss == pytest.approx(np.mean((predictions[:, 0] - targets) ** 2))
    with pytest.raises(orlop.InvalidArgumentError, match="must have the shape"):
        loss_and_gradient(array("f32[3,2]"), array("f32[2,3]"), "mse")


def batch_norm_model(training_mode):
    vectors = {"scale": 1, "bias": 0, "mean": 0, "variance": 1}
    inputs = {name: const(np.float32([value])) for name, value in vectors.items()}
    outputs = "y next_mean next_variance" if training_mode else "y"
    only = node("BatchNormalization", ["x", *vectors], outputs, training_mode=training_mode)
    return graph([only], {"x": np.float32([[1], [3]]), **inputs}, "y")


@pytest.mark.parametrize("training_mode", [0, 1])
def test_batch_norm_statistics(training_mode):
    case = batch_norm_model(training_mode)
    trainer = orlop.Trainer(case.model, "mse")
    targets = np.float32([[0], [2]])
    assert trainer.step(case.feeds, targets) == pytest.approx(1, rel=1e-4)
    assert set(trainer.gradients()) == {"scale", "bias"}

    _, predictions = trainer.evaluate(case.feeds, targets)
    exported = onnx.load_from_string(trainer.export())
    onnx.checker.check_model(exported, full_check=True)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in exported.graph.initializer}
    assert (stored["mean"][0], stored["variance"][0]) == pytest.approx((0.2, 1.0))
    np.testing.assert_allclose(predictions, run_ort(exported, case.feeds)[0], rtol=1e-6)


@pytest.mark.parametrize(
    "layers",
    [
        ["x ones zeros zeros ones"],
        ["x scale bias zeros ones", "h0 scale2 bias2 zeros ones"],
    ],
    ids=["with a weight", "with another node"],
)
def test_merged_statistics_are_untied(layers):
    def trained(layers, initializers):
        nodes = [node("Mul", "input w", "x")]
        nodes += [node("BatchNormalization", names, f"h{i}") for i, names in enumerate(layers)]
        inputs = {
            name: const(np.full(5, value, np.float32)) for name, value in initializers.items()
        }
        case = graph(nodes, {"input": X, **inputs})
        trainer = orlop.Trainer(case.model, "mse")
        for _ in range(3):
            trainer.step(case.feeds, case.feeds["input"])
        return trainer, run_ort(onnx.load_from_string(trainer.export()), case.feeds)[0]

    values = {"w": 2, "scale": 3, "bias": 0.5, "scale2": 4, "bias2": -1, "zeros": 0, "ones": 1}
    apart, distinct = [], {"w": 2}
    for i, (x, *names) in enumerate(map(str.split, layers)):
        own = {f"{name}{i}{k}": values[name] for k, name in enumerate(names)}
        apart.append(" ".join([x, *own]))
        distinct |= own
    trainer, y = trained(layers, values)
    assert "each reader got its own copy of 'zeros' and 'ones'" in trainer.notes[0]
    np.testing.assert_array_equal(y, trained(apart, distinct)[1])


def test_dropout_is_seeded_in_training_and_off_in_the_export():
    inputs = {"w": const("f32[400]"), "ratio": const(np.float32(0.5)), "on": const(np.True_)}
    model = graph([node("Dropout", "w ratio on", "y")], inputs).model
    targets = np.ones(400, np.float32)

    def masks(seed):
        trainer = orlop.Trainer(model, "mse", seed=seed)
        drawn = []
        for _ in range(2):
            trainer.step({}, targets)
            drawn.append((trainer.gradients()["w"] == 0).tobytes())
        [y] = run_ort(onnx.load_from_string(trainer.export()), {})
        np.testing.assert_array_equal(y, trainer.parameter("w"))
        return drawn

    assert masks(1) == masks(1)
    assert len({*masks(1), *masks(2)}) == 4


def test_a_lone_number_trains_only_if_it_is_named():
    assert list(orlop.Trainer(classifier(), trainable=["*"]).parameters()) == ["w", "b"]
    assert list(orlop.Trainer(classifier(), trainable=["b", "scale"]).parameters()) == [
        "b",
        "scale",
    ]


def test_frozen_weights_stay():
    before = orlop.Trainer(classifier()).parameters()
    trainer = orlop.Trainer(classifier(), trainable=["b*"])
    trainer.step({"x": X}, LABELS)
    exported = onnx.load_from_string(trainer.export())
    after = {tensor.name: numpy_helper.to_array(tensor) for tensor in exported.graph.initializer}
    np.testing.assert_array_equal(after["w"], before["w"])
    assert (after["b"] != before["b"]).all()


@pytest.mark.parametrize(
    ("feeds", "labels", "message"),
    [
        ({"x": X}, LABELS + 1, "label 4 at position 1 is not one of the model's classes, 0 to 3"),
        ({"x": X}, -LABELS, "label -3"),
        ({"x": X}, LABELS / 2, "label 1.5"),
        ({"x": X}, LABELS[:5], r"the labels are int64\[5\]"),
        ({"x": X}, np.full((6, 4), 2.0), "between 0 and 1"),
        ({"x": X[:0]}, LABELS[:0], "the batch is empty"),
        ({"x": X * np.nan}, LABELS, "the loss of step 1 is NaN"),
        ({}, LABELS, "input 'x' is missing"),
        ({"x": X, "b": np.zeros(4, np.float32)}, LABELS, "cannot be fed"),
    ],
)
def test_a_bad_batch_changes_nothing(feeds, labels, message):
    trainer, untouched = orlop.Trainer(classifier()), orlop.Trainer(classifier())
    with pytest.raises(orlop.OrlopError, match=message):
        trainer.step(feeds, labels)
    for each in (trainer, untouched):
        each.step({"x": X}, LABELS)
    assert trainer.export() == untouched.export()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trainable": ["w", "nothing*"]}, r"'nothing\*' matches no weight"),
        ({"loss": "hinge"}, "no loss 'hinge'"),
        ({"optimizer": "lion"}, "no optimizer 'lion'"),
        ({"lr": -1}, "'lr' is -1"),
        ({"lr": float("nan")}, "'lr' is"),
        ({"momentum": 0.9}, "'adamw' has no 'momentum'"),
        ({"output": "x"}, "nothing to train"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(orlop.InvalidArgumentError, match=message):
        orlop.Trainer(classifier(), **settings)


@pytest.mark.parametrize("half", [onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16])
@pytest.mark.parametrize(
    "middle",
    [
        [node("Tanh", "h", "t"), node("Add", "t h", "g")],
        [node("Concat", "h h", "g", axis=0)],
        [node("Split", "h", "g unused", num_outputs=2)],
        [node("Gather", "h picks", "g")],
        [node("Where", "mask h h", "g")],
        [node("Pad", "h pads", "g")],
        [node("Tile", "h repeats", "g")],
    ],
    ids=lambda nodes: nodes[-1].op_type,
)
def test_gradients_pass_through_16_bit_floats(middle, half):
    inputs = {"x": X, "w": const("f32[5,4]"), "mask": const("bool[6,4]")}
    inputs |= {"picks": const(ints(0, 0, 3)), "pads": const(ints(1, 0, 0, 2))}
    inputs |= {"repeats": const(ints(2, 3))}

    def model(dtype):
        before = [node("MatMul", "x w", "z"), node("Cast", "z", "h", to=dtype)]
        after = node("Cast", "g", "y", to=onnx.TensorProto.FLOAT)
        return graph([*before, *middle, after], inputs).model

    def gradient(dtype):
        trainer = orlop.Trainer(model(dtype), "mse", "sgd", 0)
        trainer.step({"x": X}, target)
        return trainer.gradients()["w"]

    target = np.ones_like(run_ort(model(onnx.TensorProto.FLOAT), {"x": X})[0])
    expected = gradient(onnx.TensorProto.FLOAT)
    np.testing.assert_allclose(gradient(half), expected, atol=0.01 * np.abs(expected).max())
