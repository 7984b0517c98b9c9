"""Drives the distilgpt2 of hub_exports.py, which takes and gives its keys and values."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from workloads import Feeds

LAYERS, HEADS, HEAD_WIDTH = 6, 12, 64


def zeroed_cache(batch: int, length: int) -> list[np.ndarray]:
    return [np.zeros((batch, HEADS, length, HEAD_WIDTH), np.float32)] * (2 * LAYERS)


def step_feeds(ids: np.ndarray, past: list[np.ndarray]) -> Feeds:
    mask = np.ones((len(ids), past[0].shape[2] + ids.shape[1]), np.int64)
    cache = {f"past_{index}": x for index, x in enumerate(past)}
    return {"input_ids": ids, "attention_mask": mask, **cache}


def generate(
    run: Callable[[Feeds], Sequence[np.ndarray]], ids: np.ndarray, count: int
) -> Iterator[np.ndarray]:
    """Greedy decoding, from the session's own cache. Yields each step's last logits."""
    past = zeroed_cache(len(ids), 0)
    for _ in range(count):
        logits, *past = run(step_feeds(ids, past))
        ids = logits[:, -1:].argmax(-1)
        yield logits[:, -1]
