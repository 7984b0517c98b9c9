"""Each flag of the trainer reaches it. A float64 loop is the oracle."""

import numpy as np
import pytest

from cli_support import (
    assert_same_weights,
    linear,
    log_softmax,
    make_model,
    pictures,
    regularized,
    scaled,
)

IMAGES, LABELS = pictures(50)
FLAT = scaled(IMAGES).reshape(50, 16).astype(np.float64)
ONE_HOT = np.eye(3)[LABELS]
TRAIN = "train m.onnx --data x.npy --labels y.npy --no-shuffle --batch-size 16"
VALIDATION = "--val-data x.npy --val-labels y.npy"


@pytest.fixture(autouse=True)
def usual_files(cli):
    cli.save(m=linear(), x=IMAGES, y=LABELS)


def test_adamw_with_its_settings_a_group_and_a_schedule(cli):
    settings = "--lr 0.1 --beta1 0.5 --beta2 0.8 --eps 0.01 --weight-decay 0.2"
    flags = "--group b:weight_decay=0,lr_scale=3 --schedule linear --total-steps 5 --drop-last"
    assert cli.json(f"{TRAIN} {settings} {flags} -o t.onnx")["steps"] == 3

    weights = {name: weight.astype(np.float64) for name, weight in cli.weights("m.onnx").items()}
    means, squares = {"w": 0, "b": 0}, {"w": 0, "b": 0}
    for step in (1, 2, 3):
        rows = slice(16 * (step - 1), 16 * step)
        chances = np.exp(log_softmax(FLAT[rows] @ weights["w"] + weights["b"]))
        misses = (chances - ONE_HOT[rows]) / 16
        for name, gradient, scale, decay in (
            ("w", FLAT[rows].T @ misses, 1, 0.2),
            ("b", misses.sum(0), 3, 0),
        ):
            rate = 0.1 * scale * (1 - (step - 1) / 5)
            means[name] = 0.5 * means[name] + 0.5 * gradient
            squares[name] = 0.8 * squares[name] + 0.2 * gradient**2
            spread = np.sqrt(squares[name] / (1 - 0.8**step)) + 0.01
            weights[name] -= rate * (decay * weights[name] + means[name] / (1 - 0.5**step) / spread)
    for name, weight in cli.weights("t.onnx").items():
        np.testing.assert_allclose(weight, weights[name], atol=1e-5)


def test_hubers_delta_and_a_loss_graph(cli):
    nodes = [("Sub", "y target", "miss"), ("Abs", "miss", "far"), ("ReduceMean", "far", "loss")]
    cli.save(y=ONE_HOT, l1=make_model(nodes, {"y": ["n", 3], "target": ["n", 3]}, {"loss": [1, 1]}))
    far = np.abs(cli.predict("m.onnx", x=scaled(IMAGES)) - ONE_HOT)
    huber = np.where(far < 0.3, far**2 / 2, 0.3 * (far - 0.15)).mean()
    line = "eval m.onnx --data x.npy --labels y.npy"
    assert cli.json(f"{line} --loss huber --delta 0.3")["loss"] == pytest.approx(huber, rel=1e-5)
    cli(f"{TRAIN} --optimizer sgd --lr 0.1 --loss-graph l1.onnx -o graph.onnx")
    cli(f"{TRAIN} --optimizer sgd --lr 0.1 --loss l1 -o built-in.onnx")
    assert_same_weights(cli, "graph.onnx", "built-in.onnx", atol=1e-6)


def test_the_class_axis_settles_a_square(cli):
    scores = np.random.default_rng(0).normal(size=(50, 3, 3)).astype(np.float32)
    labels = np.resize(LABELS, (50, 3))
    model = make_model([("Neg", "x", "y")], {"x": ["n", 3, 3]}, {"y": ["n", 3, 3]})
    cli.save(m=model, x=-scores, y=labels)
    for axis in (1, 2):
        picked = np.take_along_axis(log_softmax(scores, axis), np.expand_dims(labels, axis), axis)
        loss = cli.json(f"eval m.onnx --data x.npy --labels y.npy --class-axis {axis}")["loss"]
        assert loss == pytest.approx(-picked.mean(), rel=1e-5)


def test_dropout_and_statistics_can_be_held_still(cli):
    cli.save(m=regularized())
    for seed in (1, 2):
        cli(f"{TRAIN} --no-dropout --keep-statistics --seed {seed} -o {seed}.onnx")
    assert_same_weights(cli, "1.onnx", "2.onnx")
    np.testing.assert_array_equal(cli.weights("1.onnx")["mean"], cli.weights("m.onnx")["mean"])
    cli(f"{TRAIN} --no-dropout --freeze-statistics -o frozen.onnx")
    assert not np.array_equal(cli.weights("frozen.onnx")["w1"], cli.weights("1.onnx")["w1"])


def test_validation_within_an_epoch_and_the_least_gain(cli):
    flags = f"{VALIDATION} --val-steps 3 --val-batch-size 7 --epochs 2"
    history = cli.json(f"{TRAIN} {flags} -o t.onnx")["history"]
    assert [entry["step"] for entry in history] == [3, 4, 6, 8]
    assert cli.json(f"{TRAIN} {flags} --patience 1 -o t.onnx")["steps"] == 8
    assert cli.json(f"{TRAIN} {flags} --patience 1 --min-delta 9 -o t.onnx")["steps"] == 4


def test_starting_from_a_checkpoints_weights(cli):
    line = f"{TRAIN} --optimizer sgd --lr 0.1"
    cli(f"{line} --checkpoint first -o once.onnx")
    cli(f"{line} --start-from first -o again.onnx")
    cli(f"{line} --epochs 2 -o twice.onnx")
    assert_same_weights(cli, "again.onnx", "twice.onnx")
    cli(f"{line} --freeze w --checkpoint lean -o t.onnx")
    cli(f"{line} --freeze w --checkpoint whole --checkpoint-frozen -o t.onnx")
    frozen = cli.weights("m.onnx")["w"].tobytes()
    assert (frozen in cli.files()["lean"], frozen in cli.files()["whole"]) == (False, True)


def test_another_value_becomes_the_output(cli):
    cli(f"{TRAIN} --export-value flat -o t.onnx")
    np.testing.assert_array_equal(cli.predict("t.onnx", x=scaled(IMAGES)), FLAT)


def test_going_on_after_an_infinity(cli):
    line = f"{TRAIN} --optimizer sgd --lr 1e30 --loss mse -o t.onnx"
    cli.save(y=ONE_HOT)
    cli.fails(line, "infinite")
    assert cli.json(f"{line} --allow-not-finite")["steps"] == 4


@pytest.mark.parametrize("validation", [VALIDATION, "--val-split 0.4"])
def test_class_weights_make_a_validation_loss_that_no_batch_size_changes(cli, validation):
    def validation_loss(batch):
        flags = f"{validation} --val-batch-size {batch} --class-weights 1,9,3 --lr 0.1"
        return cli.json(f"{TRAIN} {flags} -o t.onnx")["kept"]["val_loss"]

    assert validation_loss(3) == pytest.approx(validation_loss(50), rel=1e-5)


def test_balanced_weights_make_each_class_count_alike(cli):
    labels = np.minimum(np.arange(50) // 3, 2)  # 3, 3 and 44 of them
    cli.save(y=labels)
    losses = -log_softmax(cli.predict("m.onnx", x=scaled(IMAGES)))[np.arange(50), labels]
    expected = np.mean([losses[labels == each].mean() for each in range(3)])
    results = cli.json("eval m.onnx --data x.npy --labels y.npy --class-weights balanced")
    assert results["loss"] == pytest.approx(expected, rel=1e-5)


def test_balanced_weights_make_yeses_count_as_much_as_noes(cli):
    yeses = np.float32(np.arange(50)[:, None] < [5, 20, 40])
    cli.save(y=yeses)
    scores = np.float64(cli.predict("m.onnx", x=scaled(IMAGES)))
    weights = (50 - yeses.sum(0)) / yeses.sum(0)
    losses = weights * yeses * np.logaddexp(0, -scores) + (1 - yeses) * np.logaddexp(0, scores)
    results = cli.json(
        "eval m.onnx --data x.npy --labels y.npy --loss bce --class-weights balanced"
    )
    assert results["loss"] == pytest.approx(losses.mean(), rel=1e-5)
