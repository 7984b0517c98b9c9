"""The flags of orlop train and orlop eval for losses, optimizers and weights, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper

from cli_support import (
    CLASSES,
    cross_entropy,
    figure,
    linear,
    log_softmax,
    make_model,
    pictures,
    regularized,
    scaled,
)

TRAIN = "train m.onnx --data x.npy --labels y.npy -o out.onnx"
EVAL = "eval m.onnx --data x.npy --labels y.npy"
IMAGES, LABELS = pictures(150)
ONE_HOT = np.eye(CLASSES, dtype=np.float32)[LABELS]
ROWS = IMAGES.reshape(150, -1) / 255


@pytest.fixture(autouse=True)
def usual_files(cli):
    cli.save(m=linear(), x=IMAGES, y=LABELS)


def logits_of(weights):
    return ROWS @ weights["w"] + weights["b"]


def assert_losses(cli, flags, expected):
    """In eval, in the first batch of training, and in validation after next to no training."""
    evaluated = cli(f"{EVAL} {flags}")
    assert figure(evaluated, "mean loss") == pytest.approx(expected, rel=1e-5)
    trained = cli(f"{TRAIN} {flags} --lr 1e-12 --val-data x.npy --val-labels y.npy")
    assert figure(trained, "1/1  loss") == pytest.approx(expected, rel=1e-3)
    assert figure(trained, "val loss") == pytest.approx(expected, rel=1e-3)
    return evaluated


def bce(logits, labels):
    return np.mean(np.logaddexp(0, logits) - labels * logits)


LOSSES = {
    "--loss mse": lambda y: np.mean((y - ONE_HOT) ** 2),
    "--loss l1": lambda y: np.mean(abs(y - ONE_HOT)),
    "--loss huber": lambda y: np.mean(np.where((e := abs(y - ONE_HOT)) < 1, e * e / 2, e - 0.5)),
    "--loss bce_with_logits": lambda y: bce(y, ONE_HOT),
    "--label-smoothing 0.3": lambda y: -(log_softmax(y) * (0.7 * ONE_HOT + 0.1)).sum(1).mean(),
}


@pytest.mark.parametrize("flags", LOSSES)
def test_losses(cli, flags):
    cli.save(y=ONE_HOT)
    assert_losses(cli, flags, LOSSES[flags](logits_of(cli.weights("m.onnx"))))


@pytest.mark.parametrize("labels", [LABELS == 1, ONE_HOT[:, 0], 1 - ONE_HOT, ONE_HOT])
def test_a_final_sigmoid_and_binary_labels_choose_bce(cli, labels):
    columns = labels.reshape(150, -1)
    model = linear(outputs=columns.shape[1], softmax=True)
    model.graph.node[-1].op_type = "Sigmoid"
    cli.save(m=model, y=labels)
    logits = logits_of(cli.weights("m.onnx"))
    output = assert_losses(cli, "", bce(logits, columns))
    assert "bce_with_logits of 'y'" in output
    assert f"({np.sum((logits > 0) == columns)} of {labels.size})" in output

    cli.save(y=labels * 0.5)
    assert "mse of 'y'" in cli(EVAL)


@pytest.mark.parametrize(
    ("dims", "softmax_axis", "one_hot"),
    [((3, 3), 1, False), ((3, 3, 3), 3, False), ((3, 4, 5), 1, True), ((3, 4, 5), None, True)],
)
def test_a_softmax_or_one_hot_labels_show_the_class_axis(cli, dims, softmax_axis, one_hot):
    rng = np.random.default_rng(0)
    x, axis = rng.standard_normal((9, *dims), np.float32), softmax_axis or 1
    labels = rng.integers(0, 3, x.sum(axis).shape)
    nodes = [("Mul", "x w", "z"), ("Softmax" if softmax_axis else "Identity", "z", "y")]
    weights = {"w": np.ones(dims, np.float32)}
    model = make_model(nodes, {"x": ["n", *dims]}, {"y": ["n", *dims]}, weights)
    if softmax_axis:
        model.graph.node[1].attribute.append(helper.make_attribute("axis", axis))
    cli.save(m=model, x=x, y=np.moveaxis(np.eye(3)[labels], -1, axis) if one_hot else labels)
    output = assert_losses(cli, "", cross_entropy(x, labels, axis))
    assert f"({np.sum(x.argmax(axis) == labels)} of {labels.size})" in output


@pytest.mark.parametrize("batch", ["batch", 64])
def test_a_model_s_own_loss(cli, batch):
    model = linear(batch=batch)
    model.graph.node.append(helper.make_node("SoftmaxCrossEntropyLoss", ["y", "t"], ["loss"]))
    model.graph.input.append(helper.make_tensor_value_info("t", 7, [batch]))
    model.graph.output.append(helper.make_tensor_value_info("loss", 1, []))
    cli.save(own=model, m=linear(batch=batch))
    flags = "own.onnx --loss model --data x=x.npy --data t=y.npy"
    expected = cross_entropy(logits_of(cli.weights("m.onnx")), LABELS)
    assert figure(cli(f"eval {flags}"), "mean loss") == pytest.approx(expected, rel=1e-5)

    assert "val loss" in cli(f"train {flags} --val-data x=x.npy --val-data t=y.npy -o a.onnx")
    cli(TRAIN)
    assert_allclose(cli.weights("a.onnx")["w"], cli.weights("out.onnx")["w"], atol=1e-6)


def test_eval_runs_a_training_export_in_evaluation_mode(cli):
    cli.save(m=regularized(training=True), settled=regularized())
    expected = cross_entropy(cli.predict("settled.onnx", x=scaled(IMAGES)), LABELS)
    assert figure(cli(EVAL), "mean loss") == pytest.approx(expected, rel=1e-5)


def test_eval_needs_nothing_to_train(cli):
    nodes = [("Flatten", "x", "y"), ("Neg", "y", "unused")]
    cli.save(m=make_model(nodes, {"x": ["n", 4, 4]}, {"y": ["n", 16]}))
    for flags, logits in {"": ROWS, "--value unused": -ROWS}.items():
        loss = figure(cli(f"{EVAL} {flags}"), "mean loss")
        assert loss == pytest.approx(cross_entropy(logits, LABELS), rel=1e-5)
    cli.fails(TRAIN, "nothing to train")


def test_eval_takes_a_model_without_the_standard_opset(cli):
    weights, model = cli.weights("m.onnx"), make_model([], {"x": ["n", 16]}, {"y": ["n", 3]})
    model.opset_import[0].CopyFrom(helper.make_opsetid("ai.onnx.ml", 1))
    fitted = {"coefficients": weights["w"].T.ravel(), "intercepts": weights["b"], "targets": 3}
    node = helper.make_node("LinearRegressor", ["x"], ["y"], domain="ai.onnx.ml", **fitted)
    model.graph.node.append(node)
    cli.save(m=model)
    expected = cross_entropy(logits_of(weights), LABELS)
    assert figure(cli(EVAL), "mean loss") == pytest.approx(expected, rel=1e-5)


def descend(w, rates, momentum=0, nesterov=False, decay=0, clip=np.inf, adam=False):
    """Updates by the whole data set, where the last row of `w` is the bias."""
    x, first, second = np.c_[ROWS, np.ones(150)], 0, 0
    for step, rate in enumerate(rates, 1):
        g = x.T @ (np.exp(log_softmax(x @ w)) - ONE_HOT) / 150
        g = g * min(1, clip / np.linalg.norm(g)) + decay * w
        if adam:
            first, second = 0.9 * first + 0.1 * g, 0.999 * second + 0.001 * g * g
            w = w - rate * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
        else:
            first = momentum * first + g
            w = w - rate * (g + momentum * first if nesterov else first)
    return w


@pytest.mark.parametrize(
    ("flags", "factors", "settings"),
    [
        ("--momentum 0.9", [1] * 4, {"momentum": 0.9}),
        ("--momentum 0.5 --nesterov", [1] * 4, {"momentum": 0.5, "nesterov": True}),
        ("--weight-decay 0.2 --clip-norm 0.05", [1] * 4, {"decay": 0.2, "clip": 0.05}),
        ("--optimizer adam --weight-decay 0.2", [1] * 4, {"adam": True, "decay": 0.2}),
        ("--schedule linear", [1, 0.75, 0.5, 0.25], {}),
        ("--schedule cosine --warmup-steps 2", [0, 0.5, 1, 0.5], {}),
        ("--schedule step --step-size 3 --gamma 0.5", [1, 1, 1, 0.5], {}),
        ("--schedule linear --batch-size 50 --accumulate 3", [1, 0.75, 0.5, 0.25], {}),
    ],
)
def test_optimizers_and_schedules(cli, flags, factors, settings):
    cli(f"{TRAIN} --optimizer sgd --lr 0.1 --batch-size 150 --epochs 4 {flags}")
    before, after = (np.vstack([w["w"], w["b"]]) for w in map(cli.weights, ["m.onnx", "out.onnx"]))
    assert_allclose(after, descend(before, 0.1 * np.array(factors), **settings), atol=1e-5)


def test_freeze_statistics(cli):
    cli.save(m=regularized())
    before = cli.weights("m.onnx")
    cli(TRAIN)
    assert np.all(cli.weights("out.onnx")["mean"] != before["mean"])
    cli(f"{TRAIN} --freeze-statistics")
    assert_array_equal(cli.weights("out.onnx")["mean"], before["mean"])
    assert np.all(cli.weights("out.onnx")["scale"] != before["scale"])


def two_layers(first, second):
    nodes = [("MatMul", f"x {first}", "h"), ("Tanh", "h", "t"), ("MatMul", f"t {second}", "y")]
    w = np.random.default_rng(0).normal(0, 0.3, (16, 16)).astype(np.float32)
    return make_model(nodes, {"x": ["n", 16]}, {"y": ["n", 16]}, {first: w, second: w})


@pytest.mark.parametrize("flags", ["--tie b", "--tie b=a"])
def test_tied_weights_train_as_one(cli, flags):
    cli.save(m=two_layers("a", "a"))
    cli(TRAIN)
    shared = cli.predict("out.onnx", x=np.float32(ROWS))
    cli.save(m=two_layers("a", "b"))
    cli(f"{TRAIN} {flags}")
    assert_allclose(cli.predict("out.onnx", x=np.float32(ROWS)), shared, atol=1e-6)


def test_untied_uses_train_apart(cli):
    cli.save(m=two_layers("a", "b"))
    cli(TRAIN)
    apart = cli.predict("out.onnx", x=np.float32(ROWS))
    cli.save(m=two_layers("a", "a"))
    cli(f"{TRAIN} --untie a")
    assert_allclose(cli.predict("out.onnx", x=np.float32(ROWS)), apart, atol=1e-6)


def test_reinitialize(cli):
    def started(seed):
        cli(f"{TRAIN} --reinitialize w --lr 1e-20 --seed {seed}")
        return cli.weights("out.onnx")

    before, first, second = cli.weights("m.onnx"), started(1), started(2)
    assert np.all(first["w"] != before["w"]) and np.all(first["w"] != second["w"])
    assert_array_equal(first["b"], before["b"])


def test_recompute_plans_less_for_the_same_bits(cli):
    nodes = [("MatMul", "x w", "h0")] + [("Tanh", f"h{i}", f"h{i + 1}") for i in range(36)]
    weights = {"w": np.random.default_rng(0).normal(0, 0.3, (16, 64)).astype(np.float32)}
    cli.save(m=make_model(nodes, {"x": ["n", 16]}, {"h36": ["n", 64]}, weights))
    kept, expected = cli(TRAIN), cli.files()["out.onnx"]
    assert "weights 4.1 kB, gradients 4.1 kB, optimizer 8.2 kB" in kept
    recomputed = cli(f"{TRAIN} --recompute")
    assert cli.files()["out.onnx"] == expected
    assert figure(recomputed, "activations") < figure(kept, "activations")
