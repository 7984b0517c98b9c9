"""What the watched process does. Its file holds the function's arguments, and then its result."""

import pickle
import sys
import time
from pathlib import Path

import orlop


def infer(path, x, names, limit=0, from_buffer=False):
    source = path.read_bytes() if from_buffer else path
    started = time.perf_counter()
    session = orlop.InferenceSession(source, orlop.SessionOptions(memory_limit=limit))
    seconds = time.perf_counter() - started
    return seconds, [session.run([name], {"h0": x})[0] for name in names]


def train(path, x, labels, steps, rate, target, limit):
    trainer = orlop.Trainer(
        path,
        loss="cross_entropy",
        optimizer="sgd",
        lr=rate,
        trainable=["head"],
        sess_options=orlop.SessionOptions(memory_limit=limit),
    )
    losses = [trainer.step({"h0": x}, labels) for _ in range(steps)]
    trainer.export(target)
    return losses


if __name__ == "__main__":
    exchange = Path(sys.argv[2])
    function = {"infer": infer, "train": train}[sys.argv[1]]
    exchange.write_bytes(pickle.dumps(function(**pickle.loads(exchange.read_bytes()))))
