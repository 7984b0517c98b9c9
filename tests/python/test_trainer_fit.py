"""The loop: its data, its callbacks, and stopping and going on."""

import contextlib
import gc
import signal
import sys

import numpy as np
import pytest

import orlop
from harness import array, const, graph, node
from trainer_support import LABELS, X, classifier, classifier_gradients

BATCHES = [({"x": X[:4]}, LABELS[:4]), ({"x": X[4:]}, LABELS[4:])]


def fetch(samples):
    return {"x": X[samples]}, LABELS[samples]


def fetch_until_the_end(samples):
    return fetch(samples[samples < 6]) if samples[0] < 6 else None


SOURCES = {
    "arrays": {"data": {"x": X}, "labels": LABELS},
    "lists": {"data": {"x": X.tolist()}, "labels": {"y": LABELS.tolist()}},
    "pair": {"data": ({"x": X}, LABELS)},
    "callable": {"data": fetch, "samples": 6},
    "callable stream": {"data": fetch_until_the_end},
    "iterable": {"data": BATCHES},
    "generator function": {"data": lambda: (each for each in BATCHES)},
    "bare arrays": {"data": X, "labels": LABELS},
    "bare lists": {"data": X.tolist(), "labels": LABELS.tolist()},
    "bare pair": {"data": (X, LABELS)},
    "bare pairs": {"data": [(X[:4], LABELS[:4]), [X[4:], LABELS[4:]]]},
    "tuple of bare pairs": {"data": ((X[:4], LABELS[:4]), (X[4:], LABELS[4:]))},
    "dicts with labels": {"data": [feeds | {"labels": labels} for feeds, labels in BATCHES]},
}


@pytest.mark.parametrize("source", SOURCES)
def test_the_loop_takes_the_steps_of_one_written_by_hand(source):
    by_hand, whole, in_parts = (orlop.Trainer(classifier(), lr=0.1) for _ in range(3))
    losses = [
        np.average([by_hand.step(*each) for each in BATCHES], weights=[4, 2]) for _ in range(3)
    ]
    settings = {"batch_size": 4, "shuffle": False, **SOURCES[source]}
    history = whole.fit(epochs=3, **settings)
    assert [(each.epoch, each.step, each.samples) for each in history] == [
        (1, 2, 6),
        (2, 4, 6),
        (3, 6, 6),
    ]
    assert [each.loss for each in history] == pytest.approx(losses)

    in_parts.fit(steps=3, **settings)
    assert in_parts.position == (1, 4)
    in_parts.fit(epochs=2, **settings)
    in_parts.fit(**settings)
    assert whole.export() == in_parts.export() == by_hand.export()


def test_arrays_without_names_go_by_the_order_of_the_inputs():
    nodes = [node("Sub", "a b", "d"), node("MatMul", "d w", "y")]
    model = graph(nodes, {"a": X, "b": X, "w": const("f32[5,4]")}, dynamic=True).model
    named = orlop.Trainer(model)
    named.step({"a": X, "b": X * X}, LABELS)
    for arguments in [([(X, X * X, LABELS)],), ((X, X * X, LABELS),), ([X, X * X], LABELS)]:
        trainer = orlop.Trainer(model)
        trainer.fit(*arguments, shuffle=False)
        assert trainer.export() == named.export()
    with pytest.raises(ValueError, match=r"inputs \['a', 'b'\]"):
        named.fit(X, LABELS)


def test_a_step_takes_the_array_for_the_only_input():
    bare, named = orlop.Trainer(classifier()), orlop.Trainer(classifier())
    assert bare.step(X, LABELS) == named.step({"x": X}, LABELS)
    assert bare.evaluate(X, LABELS).loss == named.evaluate({"x": X}, LABELS).loss


def test_without_labels_an_array_is_a_batch():
    named = orlop.Trainer(classifier(), "model", output="y")
    for x in X[:4], X[4:]:
        named.step({"x": x})
    for data in [X, [X[:4], X[4:]], ([x] for x in (X[:4], X[4:]))]:
        trainer = orlop.Trainer(classifier(), "model", output="y")
        trainer.fit(data, batch_size=4, shuffle=False)
        assert trainer.export() == named.export()


def test_a_list_of_rows_may_end_in_a_batch_of_one():
    from_rows, from_array = (orlop.Trainer(classifier(), "mse") for _ in range(2))
    from_rows.fit({"x": list(X)}, list(X[:, :4]), batch_size=5)
    from_array.fit({"x": X}, X[:, :4], batch_size=5)
    assert from_rows.export() == from_array.export()


def test_shuffling_keeps_each_sample_with_its_label():
    def orders(seed):
        seen = []

        def look(progress, feeds, labels, predictions):
            np.testing.assert_array_equal(feeds["x"][:, 0], labels[:, 0])
            assert predictions.shape == labels.shape
            seen.extend(labels[:, 0])

        numbers = np.arange(50, dtype=np.float32)[:, None]
        trainer = orlop.Trainer(classifier(), "mse", seed=seed)
        trainer.fit(
            {"x": numbers.repeat(5, 1)},
            numbers.repeat(4, 1),
            epochs=2,
            batch_size=8,
            after_forward=look,
        )
        assert sorted(seen[:50]) == sorted(seen[50:]) == list(range(50))
        return tuple(seen[:50]), tuple(seen[50:])

    assert orders(1) == orders(1)
    assert len({*orders(1), *orders(2)}) == 4


@pytest.mark.parametrize(
    "validation",
    [
        {"validation": ({"x": X}, LABELS), "validation_batch_size": 4},
        {"validation": fetch, "validation_samples": 6},
        {"validation": BATCHES},
        {"validation": (X, LABELS)},
    ],
    ids=["arrays", "callable", "iterable", "bare arrays"],
)
def test_the_periods(validation):
    trainer = orlop.Trainer(classifier(), lr=0.1)
    displayed = []

    def check(progress):
        assert progress.loss == pytest.approx(classifier_gradients(trainer.parameters())[0])

    history = trainer.fit(
        {"x": X},
        LABELS,
        steps=5,
        batch_size=1,
        evaluation_period=2,
        display_period=2,
        display=displayed.append,
        after_evaluation=check,
        **validation,
    )
    assert [(each.step, each.is_evaluation) for each in history] == [
        (2, True),
        (4, True),
        (5, True),
    ]
    assert [(each.step, each.samples) for each in displayed] == [(2, 2), (4, 2)]


def test_a_schedule_ends_with_the_loop():
    rates = []
    trainer = orlop.Trainer(classifier(), lr=1, schedule="linear")
    trainer.fit(
        {"x": X},
        LABELS,
        epochs=4,
        batch_size=4,
        drop_last=True,
        display=lambda p: rates.append(p.lr),
    )
    assert rates == [0.75, 0.5, 0.25, 0]


def test_a_callback_may_use_the_trainer_but_not_start_a_loop():
    trainer = orlop.Trainer(classifier())
    exports = []

    def after_epoch(progress):
        exports.append(trainer.export())
        trainer.lr = 0
        with pytest.raises(orlop.InvalidArgumentError, match="in a loop already"):
            trainer.fit(BATCHES)

    trainer.fit(BATCHES, epochs=3, after_epoch=after_epoch)
    assert exports == [trainer.export()] * 3


CALLBACKS = {"after_forward": 1, "display": 1, "after_evaluation": 2, "after_epoch": 2}


@pytest.mark.parametrize(("callback", "steps"), CALLBACKS.items())
@pytest.mark.parametrize("how", ["STOP", "exception", "Ctrl-C"])
def test_a_stopped_loop_goes_on_where_it_was(callback, steps, how):
    def stop(*_):
        if how == "Ctrl-C":
            signal.raise_signal(signal.SIGINT)
        return 1 / 0 if how == "exception" else orlop.STOP

    settings = {"epochs": 3, "batch_size": 4, "validation": BATCHES}
    trainer, unbroken = orlop.Trainer(classifier()), orlop.Trainer(classifier())
    raised = {"exception": ZeroDivisionError, "Ctrl-C": KeyboardInterrupt}.get(how)
    with pytest.raises(raised) if raised else contextlib.nullcontext():
        trainer.fit({"x": X}, LABELS, **settings, **{callback: stop})
    assert trainer.step_count == steps
    for each in (trainer, unbroken):
        each.fit({"x": X}, LABELS, **settings)
    assert trainer.export() == unbroken.export()


@pytest.mark.parametrize("is_stream", [False, True])
def test_ctrl_c_at_any_moment_loses_nothing(is_stream):
    """A timer stands for the key, and mostly strikes inside a step."""
    x, labels = array("f32[512,256]"), np.arange(512) % 256
    inputs = {"x": x, "w": const("f32[256,256]"), "ratio": const(np.float32(0.5))}
    inputs |= {name: const(np.ones(256, np.float32)) for name in ("scale", "b", "mean", "var")}
    nodes = [
        node("MatMul", "x w", "h"),
        node("BatchNormalization", "h scale b mean var", "n"),
        node("Dropout", "n ratio", "y"),
    ]
    model = graph(nodes, inputs, dynamic=True).model
    data = list(zip(np.split(x, 4), np.split(labels, 4), strict=True)) if is_stream else (x, labels)
    trainer, unbroken = (orlop.Trainer(model, accumulation=3, threads=1) for _ in range(2))
    gc.collect()  # or a finalizer from an earlier test might swallow an interrupt
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for milliseconds in range(1, 30):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, milliseconds / 1000)
                trainer.fit(data, epochs=10**4, validation=data)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    epochs = trainer.position.epoch + 2
    for each in (trainer, unbroken):
        each.fit(data, epochs=epochs, validation=data)
    assert trainer.export() == unbroken.export()


def test_the_position_can_be_set():
    trainer = orlop.Trainer(classifier())
    trainer.position = (4, 2)
    [epoch] = trainer.fit({"x": X}, LABELS)
    assert (epoch.epoch, epoch.samples, trainer.position.epoch) == (5, 4, 5)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"data": {"x": X}, "labels": LABELS[:5]}, ValueError, r"\[6, 5\]"),
        ({"data": {"x": X[:0]}, "labels": LABELS[:0]}, ValueError, "not empty"),
        ({"data": {"x": X}}, ValueError, "labels for 'y' are missing"),
        ({"data": BATCHES, "labels": LABELS}, ValueError, "bring their own"),
        ({"data": BATCHES, "samples": 6}, ValueError, "only with a callable"),
        ({"data": BATCHES, "shuffle": True}, ValueError, "cannot be shuffled"),
        ({"data": BATCHES, "epochs": 0}, ValueError, "at least 1"),
        ({"data": BATCHES, "batch_size": -1}, ValueError, "at least 1"),
        ({"data": iter(BATCHES), "epochs": 2}, ValueError, "only once"),
        ({"data": [(X, LABELS)], "labels": LABELS}, ValueError, "bring their own"),
        ({"data": [(X, X, LABELS)]}, TypeError, r"inputs \['x'\] and then the labels .* not 3"),
        ({"data": [3]}, TypeError, "dict of feeds"),
        ({"data": X}, TypeError, r"then the labels \['y'\], not 1"),
        ({"data": BATCHES, "progress": "loud"}, ValueError, "'bar' or 'lines'"),
        ({"data": [({"x": X * np.nan}, LABELS)]}, ArithmeticError, "NaN"),
        ({"data": [({"x": X}, {object()})]}, ValueError, "expected"),
        ({"data": fetch}, IndexError, "out of bounds"),
    ],
)
def test_bad_loops(arguments, error, message):
    with pytest.raises(error, match=message):
        orlop.Trainer(classifier()).fit(**arguments)


def test_the_loop_leaks_no_python_objects():
    trainer = orlop.Trainer(classifier())
    callbacks = dict.fromkeys(CALLBACKS, lambda *_: None)

    def blocks_after(epochs):
        trainer.fit({"x": X}, LABELS, epochs=epochs, validation=BATCHES, **callbacks)
        trainer.fit({"x": X}, LABELS)  # the trainer keeps the latest history
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(100)
    assert blocks_after(1100) - before < 300
