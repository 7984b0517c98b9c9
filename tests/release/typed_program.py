"""A user's program, which test_wheel.py runs, and checks with `mypy --strict` against the wheel."""

from pathlib import Path
from typing import assert_type

import numpy as np

import orlop

x = np.eye(2, dtype=np.float32)
y = np.array([[3], [-2]], np.float32)

options = orlop.SessionOptions()
options.intra_op_num_threads = 1
trainer = orlop.Trainer(Path("line.onnx"), loss="mse", lr=0.1, sess_options=options)
assert_type(trainer.step({"x": x}, y), float)
history = trainer.fit(x, y, epochs=2, validation=({"x": x}, y))
assert_type(trainer.fit([(x, y)], progress=False).loss, list[float])
assert_type(history[-1].loss, float)
model = assert_type(trainer.export(), bytes)

session = orlop.InferenceSession(model, options, providers=["CPUExecutionProvider"])
name = assert_type(session.get_inputs()[0].name, str)
(predicted,) = session.run(None, {name: x})
assert predicted.shape == y.shape


def mistakes() -> None:
    """Under --strict, an `ignore` that hides no error is itself one."""
    orlop.InferenceSession(3)  # type: ignore[arg-type]
    trainer.fit({"x": x}, y, epochs="2")  # type: ignore[arg-type]
