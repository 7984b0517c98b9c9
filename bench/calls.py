"""What one timed call does in each kind of job, and its inputs. All engines get the same."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import decoding
from engines import Engine
from jobs import Job
from timing import CALLS_IN_SERIES, ROUNDS
from workloads import Feeds, make_feeds, make_labels

SERIES = 1 + ROUNDS  # the first is checked, and the others are timed


def sentence_lengths(shortest: int) -> list[int]:
    """No length comes twice, and each series jumps about in nearly the same range."""
    stride = 7  # coprime with the number of calls, so that each place comes once
    jumps = [stride * call % CALLS_IN_SERIES for call in range(CALLS_IN_SERIES)]
    return [shortest + series + SERIES * jump for series in range(SERIES) for jump in jumps]


def typical_feeds(job: Job) -> Feeds:
    """The feeds of one call. Where shapes change, it is one of middling size."""
    random = np.random.default_rng(0)
    middle = SERIES * CALLS_IN_SERIES // 2
    match job.kind:
        case "gemm":
            return {name: random.standard_normal(job.shape, dtype=np.float32) for name in "ab"}
        case "table":
            return {"X": random.standard_normal(job.shape, dtype=np.float32)}
        case "lengths":
            return make_feeds((job.shape[0], job.shape[1] + middle))
        case "decoding":
            batch, prompt = job.shape
            token = make_feeds((batch, 1))["input_ids"]
            return decoding.step_feeds(token, decoding.zeroed_cache(batch, prompt + middle))
    return make_feeds(job.shape)


def make_inputs(job: Job) -> Any:
    """What `start` needs. It is made beforehand, so that no measurement includes it."""
    match job.kind:
        case "training":
            # Inputs keep meeting new labels: a memorised batch would leave subnormal gradients.
            # The two counts are coprime, so no pair comes back before all have come.
            feeds = [make_feeds(job.shape, seed) for seed in range(8)]
            labels = [make_labels(job.shape[0], seed) for seed in range(61)]
            first = (feeds[0], labels[0])  # comes twice, so that the second loss shows the update
            return itertools.chain([first], zip(itertools.cycle(feeds), itertools.cycle(labels)))
        case "lengths":
            batch, shortest = job.shape
            return iter([make_feeds((batch, length)) for length in sentence_lengths(shortest)])
        case "decoding":
            return make_feeds(job.shape)["input_ids"]
    return typical_feeds(job)


def start(engine: Engine, job: Job, inputs: Any) -> Callable[[], Any]:
    """Loads the model. Each call of the result makes one run or one training step."""
    if job.kind == "training":
        assert engine.trainer
        step = engine.trainer(job)
        return lambda: step(*next(inputs))
    assert engine.session
    run = engine.session(job)
    if job.kind == "decoding":
        return partial(next, decoding.generate(run, inputs, SERIES * CALLS_IN_SERIES))
    if job.kind == "lengths":
        return lambda: run(next(inputs))[-1]
    # The last output is a classifier's probabilities, and any other model's only one.
    return lambda: run(inputs)[-1]
