"""What the loop tells: its history, its bar or lines, and its log."""

import fcntl
import itertools
import json
import math
import os
import pickle
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
import types

import numpy as np
import pytest

import orlop
from orlop import _bar
from trainer_support import LABELS, X, classifier

BATCHES = [(X[:4], LABELS[:4]), (X[4:], LABELS[4:])]


def fit(data=BATCHES, **settings):
    return orlop.Trainer(classifier(), lr=0.1).fit(data, **settings)


def on_screen(text):
    """The lines that stay, once each carriage return has had its effect."""
    lines = []
    for line in text.split("\n"):
        shown = ""
        for piece in line.split("\r"):
            shown = piece + shown[len(piece) :]
        lines.append(shown.rstrip())
    return [line for line in lines if line]


@pytest.fixture
def slow_batches(monkeypatch):
    """Batches that each take ten seconds by the display's clock."""
    now = [0.0]
    monkeypatch.setattr(_bar, "time", types.SimpleNamespace(monotonic=lambda: now[0]))

    class Batches:
        def __iter__(self):
            for _ in range(4):
                now[0] += 10
                yield X[:5], LABELS[:5]

        def __len__(self):
            return 4

    return Batches()


def test_the_history_is_a_table():
    history = fit(steps=5, validation=(X, LABELS))
    first, second, _ = history.validation_loss
    assert history.loss == [history[1].loss, history[3].loss]
    assert (first, second) == (history[0].loss, history[2].loss)
    assert [each.step for each in history.batches] == [1, 2, 3, 4, 5]
    assert history.to_dict() == {
        "epoch": [1, 2, 3],
        "step": [2, 4, 5],
        "loss": [*history.loss, history.batches[-1].loss],
        "validation_loss": history.validation_loss,
        "lr": [0.1] * 3,
    }
    header, row, *_ = str(history).splitlines()
    assert header.split() == list(history.to_dict()) and len(header) == len(row)
    assert row.split() == ["1", "2", f"{history.loss[0]:.4g}", f"{first:.4g}", "0.1"]
    assert pickle.loads(pickle.dumps(history)).to_dict() == history.to_dict()


def test_the_table_leaves_out_what_there_is_not():
    assert "validation" not in str(fit())
    columns = fit(validation=BATCHES, evaluation_period=1).to_dict()
    assert columns["step"] == [1, 2] and math.isnan(columns["loss"][0])
    assert str(orlop.Trainer(classifier()).history) == "History([])"


def test_a_file_or_a_pipe_gets_nothing_unasked(capfd):
    fit()
    assert capfd.readouterr() == ("", "")


def test_a_loop_that_is_done_already_says_so(capsys):
    trainer = orlop.Trainer(classifier())
    for is_done in False, True:
        trainer.fit(BATCHES, epochs=2, progress=True)
        assert ("nothing to train" in capsys.readouterr().err) == is_done


def test_lines(slow_batches, capsys):
    history = fit(slow_batches, epochs=2, validation=BATCHES, progress=True)
    lines = capsys.readouterr().err.split("\n")
    assert lines[1] == f"epoch 1/2  loss {history.batches[1].loss:.4g}  lr 0.1  0.50/s  1:00 left"
    losses = f"loss {history.loss[1]:.4g}  validation loss {history.validation_loss[1]:.4g}"
    assert lines[-2:] == [f"epoch 2/2  step 8  {losses}  lr 0.1  40.0 s", ""]


def test_the_bar(slow_batches, capsys):
    def note(_):
        print("note", file=sys.stderr)

    history = fit(slow_batches, epochs=2, progress="bar", after_epoch=note)
    text = capsys.readouterr().err
    loss = history.batches[4].loss
    assert f"epoch 2/2  [#####{'-' * 15}]  25%  loss {loss:.4g}  lr 0.1  0.50/s  0:30 left" in text
    assert on_screen(text) == [
        f"epoch 1/2  step 4  loss {history.loss[0]:.4g}  lr 0.1  40.0 s",
        "note",
        f"epoch 2/2  step 8  loss {history.loss[1]:.4g}  lr 0.1  40.0 s",
        "note",
    ]


def test_an_endless_stream_goes_by_its_steps(slow_batches, capsys):
    endless = itertools.chain.from_iterable(itertools.repeat(slow_batches))
    history = fit(endless, steps=10, progress="bar")
    text = capsys.readouterr().err
    assert re.search(r"step 5/10  \[#{10}-{10}\]  loss .* 0:50 left", text)
    loss = np.mean([each.loss for each in history.batches])
    assert on_screen(text) == [f"epoch 1  step 10/10  loss {loss:.4g}  lr 0.1  1:40"]


@pytest.mark.parametrize(
    ("settings", "has_bar"), [({}, True), ({"progress": False}, False), ({"display": id}, False)]
)
def test_a_notebook_gets_the_bar_on_stdout(settings, has_bar, monkeypatch, capsys):
    shell = types.SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    fit(**settings)
    out, err = capsys.readouterr()
    assert ("\repoch 1/1  [" in out, err) == (has_bar, "")


INTERRUPTED = """
import sys, numpy as np, orlop
x = np.random.default_rng(0).standard_normal((1000, 5), np.float32)
labels = np.arange(1000) % 4
trainer, unbroken = orlop.Trainer(sys.argv[1]), orlop.Trainer(sys.argv[1])
try:
    trainer.fit(x, labels, epochs=10**6, batch_size=1)
except KeyboardInterrupt:
    assert trainer.history.batches
    epochs = trainer.position.epoch + 2
    for each in trainer, unbroken:
        each.fit(x, labels, epochs=epochs, batch_size=1, progress=False)
    print("went on:", trainer.export() == unbroken.export())
"""


def test_ctrl_c_on_a_narrow_terminal(build_dir, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(classifier().SerializeToString())
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 50, 0, 0))
    environment = os.environ | {"PYTHONPATH": str(build_dir / "python"), "TERM": "xterm"}
    command = [sys.executable, "-c", INTERRUPTED, path]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as child:
        os.close(theirs)
        text = b""
        try:
            while b"epoch 2/" not in text:
                text += os.read(ours, 4096)
            child.send_signal(signal.SIGINT)
            while not re.search(rb"went on: .*\n", text):
                text += os.read(ours, 4096)
        finally:
            child.kill()
            os.close(ours)
    bars = [piece for piece in text.decode().split("\r") if "%" in piece]
    assert bars and max(map(len, bars)) < 50
    *lines, last = on_screen(text.decode())
    assert last == "went on: True"
    assert all(re.match(r"epoch \d+/1000000  step \d+  loss", line) for line in lines)


def test_the_log(tmp_path):
    folder = tmp_path / "new" / "run"
    history = fit(validation=BATCHES, log_dir=folder)
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    assert [(each["series"], each["step"], each["values"]) for each in records] == [
        *[("train", each.step, {"loss": each.loss, "lr": 0.1}) for each in history.batches],
        ("validation", 2, {"loss": history.validation_loss[0]}),
        ("epoch", 2, {"loss": history.loss[0]}),
    ]
    (events,) = folder.glob("events.out.tfevents.*")
    assert b"validation/loss" in events.read_bytes()
    with pytest.raises(orlop.FileError):
        fit(log_dir=events)
