"""Steps, their parts and their settings, against float64 formulas."""

import numpy as np
import onnx
import pytest

import orlop
from harness import const, graph, ints, node, run_ort
from trainer_support import LABELS, X, assert_all_close, classifier, classifier_gradients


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
        loss, gradients = classifier_gradients(weights)
        assert trainer.step({"x": X}, LABELS) == pytest.approx(loss, rel=1e-5)
        for name, gradient in gradients.items():
            weights[name] = optimizer(**settings)(weights[name], gradient, states[name], step)
    for name, actual in trainer.parameters().items():
        np.testing.assert_allclose(actual, weights[name], rtol=1e-5, atol=1e-6)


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
        ({"loss": []}, "no terms"),
        ({"loss": orlop.Loss("mse", delta=2)}, "delta"),
        ({"loss": {"y": orlop.Loss("mse", "z")}}, "'y' is set to read 'z'"),
        ({"loss": ["mse", "l1"]}, "term 2 of the loss must name its value"),
        ({"schedule": "sawtooth"}, "sawtooth"),
        ({"schedule": "step"}, "step_size"),
        ({"gamma": 0.5}, "gamma"),
        ({"optimizer": "sgd", "nesterov": True}, "needs a 'momentum'"),
        ({"accumulation": 0}, "accumulation"),
        ({"groups": {"ghost": {"lr": 1}}}, "'ghost' matches no weight"),
        ({"groups": {"w": {"speed": 1}}}, "speed"),
        ({"frozen": "ghost"}, "'ghost' matches no weight"),
        ({"stop_gradient": "ghost"}, "'ghost', which matches no value"),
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


def test_a_step_is_accumulate_update_and_reset():
    whole, in_parts = orlop.Trainer(classifier()), orlop.Trainer(classifier())
    for _ in range(3):
        assert in_parts.accumulate({"x": X}, LABELS) == whole.step({"x": X}, LABELS)
        in_parts.update()
        in_parts.reset_gradients()
    assert in_parts.export() == whole.export()
    assert in_parts.step_count == whole.step_count == 3
    assert not in_parts.read_flat("gradients").any()


def test_accumulate_adds_up():
    trainer = orlop.Trainer(classifier())
    for rows in (slice(0, 3), slice(3, 6)):
        trainer.accumulate({"x": X[rows]}, LABELS[rows])
    _, mean = classifier_gradients(trainer.parameters())
    assert_all_close(trainer.gradients(), {name: 2 * each for name, each in mean.items()})


def test_the_rate_follows_the_schedule_from_the_base_that_is_set():
    trainer = orlop.Trainer(
        classifier(), optimizer="sgd", lr=1, schedule="step", step_size=1, gamma=0.5
    )
    trainer.step({"x": X}, LABELS)
    assert (trainer.lr, trainer.scheduled_lr) == (1, 0.5)
    trainer.lr /= 4
    assert (trainer.lr, trainer.scheduled_lr) == (0.25, 0.125)
    before = trainer.parameter("b")
    trainer.step({"x": X}, LABELS)
    np.testing.assert_allclose(trainer.parameter("b"), before - trainer.gradient("b") / 8, 1e-6)
    with pytest.raises(orlop.InvalidArgumentError, match="lr"):
        trainer.lr = -1


def test_run_gives_any_value_with_the_current_weights():
    trainer = orlop.Trainer(classifier(), lr=0.1)
    trainer.step({"x": X}, LABELS)
    expected = X @ trainer.parameter("w") + trainer.parameter("b")
    for names in (None, ["z"]):
        [actual] = trainer.run(names, {"x": X})
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-6)


def test_the_memory_plan():
    trainer = orlop.Trainer(classifier(), threads=2)
    small = trainer.plan_memory({"x": X}, LABELS)
    large = trainer.plan_memory({"x": np.tile(X, (1000, 1))}, np.tile(LABELS, 1000))
    assert small.optimizer == 2 * small.gradients == 2 * small.weights >= 2 * 24 * 4
    assert large.total - small.total == large.activations - small.activations >= 5000 * 4 * 4
    assert (small.is_partial, trainer.step_count, trainer.threads) == (False, 0, 2)


def test_recomputing_gives_the_same_bits():
    nodes = [node("Gemm", "x w", "h0")]
    for i in range(8):
        nodes += [node("Gemm", f"h{i} w", f"z{i}"), node("Tanh", f"z{i}", f"h{i + 1}")]
    case = graph(nodes, {"x": "f32[512,16]", "w": const("f32[16,16]")})
    plain, thrifty = (orlop.Trainer(case.model, "model", recompute=each) for each in (False, True))
    assert thrifty.plan_memory(case.feeds).activations < plain.plan_memory(case.feeds).activations
    assert thrifty.step(case.feeds) == plain.step(case.feeds)
    assert thrifty.export() == plain.export()


def test_check_training():
    assert orlop.check_training(classifier()) == "24 parameters in 2 tensors"
    assert orlop.check_training(classifier(), frozen="w") == "4 parameters in 1 tensor"
    with pytest.raises(orlop.InvalidArgumentError, match="nothing to train"):
        orlop.check_training(classifier(), stop_gradient="z")
